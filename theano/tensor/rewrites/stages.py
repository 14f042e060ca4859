"""The decorators that enter a rewrite in a stage of ``optdb``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, overload

from theano.compile.mode import optdb
from theano.gof.hints import TypeVar
from theano.gof.opt import LocalOptimizer, Optimizer

Rewrite = TypeVar("Rewrite", bound=LocalOptimizer | Optimizer)


class _Registrar(Protocol):
    @overload
    def __call__(
        self, lopt: Rewrite, *tags: str, name: str | None = None, **options: bool
    ) -> Rewrite: ...
    @overload
    def __call__(
        self, lopt: str, *tags: str, name: str | None = None, **options: bool
    ) -> Callable[[Rewrite], Rewrite]: ...


def _registrar(*stages: str) -> _Registrar:
    def register(lopt: Any, *tags: str, name: str | None = None, **options: bool) -> Any:
        """Enter a rewrite in this stage of FAST_RUN. Given only tags, return such a decorator."""
        if isinstance(lopt, str):
            return lambda rewrite: register(rewrite, lopt, *tags, name=name, **options)
        for stage in stages:
            optdb[stage].register(name or lopt.__name__, lopt, "fast_run", *tags, **options)
        return lopt

    return register


register_canonicalize = register_useless = _registrar("canonicalize")
register_stabilize = _registrar("stabilize")
#: Forms are matched on the graph as written, and again once it has been simplified.
register_stable_form = _registrar("stable_forms", "stabilize")
register_specialize = _registrar("specialize")
register_uncanonicalize = _registrar("uncanonicalize")
#: For rewrites that tidy up after others.
register_everywhere = _registrar("canonicalize", "stabilize", "specialize", "uncanonicalize")

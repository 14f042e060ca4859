"""The decorators that enter a rewrite in a stage of ``optdb``."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from theano.compile.mode import optdb


def _registrar(*stages: str) -> Callable[..., Any]:
    def register(lopt: Any, *tags: str, name: str | None = None, **options: Any) -> Any:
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

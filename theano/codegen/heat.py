"""When the second tier writes and compiles: once the general path has spent what that costs.

The work for one routine is a generator, its *life*, which calls advance as they count. So no call
waits for the compiler, and no thread of ours touches a graph.
"""

from __future__ import annotations

import inspect
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from theano.codegen.toolchain import builtin_toolchain, for_short_rows
from theano.configdefaults import config
from theano.gof import compiler
from theano.gof.hints import TypeVar
from theano.gof.kernels import Kernel, Toolchain, compile_kernels, compile_meanwhile
from theano.native import runtime

#: The most sets of shapes that get code of their own, in one function or one loop.
MOST_VARIANTS = 4
# What writing costs for a node or an item; what a compiler takes to start, and for a line.
_WRITING, _STARTING, _COMPILING = 1e-4, 0.04, 2e-4
# The compiler usually has a core to itself, so only this share of its time is lost.
_FELT = 0.25

Answer = TypeVar("Answer")


class Compiler(NamedTuple):
    """The flags as they were when a function was linked."""

    toolchain: Toolchain
    is_eager: bool
    raises: bool

    def kernel(self, source: str) -> Kernel:
        """Return the kernel of `source`, which walks rows."""
        return Kernel(source, for_short_rows(self.toolchain))

    def routine(self, source: str) -> Kernel:
        """Return the kernel of `source`, which stands for a stretch of steps."""
        return Kernel(source, self.toolchain)

    def seconds_before_writing(self, size: int) -> float:
        """Return the overhead that the general path must have had, for so many nodes or items."""
        return 0 if self.is_eager else size * _WRITING

    def seconds_before_compiling(self, kernels: Sequence[Kernel]) -> float:
        """Return the same for starting the compiler. What is in the cache is used at once."""
        lines = sum(kernel.source.count("\n") for kernel in kernels if not kernel.loaded("run"))
        return 0 if self.is_eager or not lines else _FELT * (_STARTING + lines * _COMPILING)

    def compiling(self, kernels: Sequence[Kernel]) -> Iterator[None]:
        """Yield for as long as the compiler is at work."""
        if self.is_eager:
            compile_kernels(kernels)
        else:
            yield from compile_meanwhile(kernels)

    def advance(self, life: Iterator[Answer], otherwise: Answer) -> Answer:
        """Return the next answer of `life`. A fault of ours there must not spoil a call."""
        if inspect.isgenerator(life) and life.gi_running:  # in another thread
            return otherwise
        try:
            return next(life, otherwise)
        except Exception as error:
            if self.raises:
                raise
            compiler.warn_once(f"Some code stays on the general path, and is slower: {error!r}")
            return otherwise


def current_compiler() -> Compiler | None:
    """Return the compiler of the second tier, or None if there is to be none."""
    if config.second_tier == "off" or runtime is None or not compiler.command():
        return None
    is_eager, raises = config.second_tier == "eager", config.on_opt_error == "raise"
    return Compiler(builtin_toolchain(uses_float16=False), is_eager, raises)

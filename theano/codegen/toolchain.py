"""How loops are compiled: for this processor, vectorised, and without fast-math."""

from __future__ import annotations

import functools
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from theano import system
from theano.gof import cc, cmodule, compiler, zig
from theano.gof.kernels import Toolchain
from theano.native import probe
from theano.scalar.base import ScalarOp, libm_functions, prelude

_COMMON = [
    "-fopenmp-simd",
    "-fno-trapping-math",
    "-ffp-contract=off",  # a fused a * b - a * b would not be zero
    "-fno-asynchronous-unwind-tables",
]
_GCC = [
    "-fno-tree-sink",  # a call moved into one arm of a switch cannot be vectorised
    "-fno-tree-pre",  # nor can a comparison
    "-fno-tree-vrp",  # nor the _Bool that this makes of an int which it knows to be 0 or 1
    # GCC 12 errs when it packs single items into vectors. It takes a true comparison of bytes for
    # -1, and with AVX-512 a shuffle of doubles such as 0 1 2 4 4 5 6 7 for one within pairs.
    "-fno-tree-slp-vectorize",
    *("-fschedule-insns", "-fsched-pressure"),  # interleaves the chains of a long body
    # These passes take a tenth of the time, and find nothing in code that has no calls or jumps.
    # -fno-expensive-optimizations would drop vzeroupper, and stall the caller's SSE code on Intel.
    *("-fno-gcse", "-fno-thread-jumps", "-fno-code-hoisting"),
    *("-fno-schedule-insns2", "-fno-ipa-cp", "-fno-ipa-sra", "-fno-ipa-icf"),
]
# After a long body, a round of half vectors keeps GCC 12's combiner busy for up to minutes.
_NO_HALF_VECTORS = "--param=vect-epilogues-nomask=0"
# What is inlined takes about as long to compile as so many characters of a loop.
_INLINED, _INLINED_EFFORT = re.compile(r"DEFINE_FOLD|\b(?:exp|log|tanh|vector_)\w*\("), 1500


@functools.cache
def _headers() -> str:
    return prelude() + Path(__file__).with_name("folds.h").read_text()


class _Tuned(Toolchain):
    """Adds the arguments that depend on what the compiler is and links.

    Asking it takes as long as a small kernel, so it is asked only if the likely answer fails.
    """

    def effort(self, source: str) -> int:
        return len(source) + _INLINED_EFFORT * len(_INLINED.findall(source))

    def _given(self, facts: probe.CompilerFacts) -> tuple[str, ...]:
        flags = [f"-DVECTOR_MATH={facts.vector_math}", *([] if facts.is_clang else _GCC)]
        given = [word for word in self.arguments if word != _NO_HALF_VECTORS or not facts.is_clang]
        return (*flags, *given, *facts.libraries)

    def hoped_arguments(self) -> tuple[str, ...] | None:
        is_gcc_likely = sys.platform == "linux" and not zig.is_zig(self.command)
        if not is_gcc_likely or probe.was_asked(self.identity, self.arguments):
            return None
        # These two make a wrong guess fail.
        return (*self._given(probe.likely_facts()), "-DEXPECTS_GCC", "-Wl,--no-undefined")

    def sure_arguments(self) -> tuple[str, ...]:
        return self._given(probe.facts_of(self.command, self.identity, self.arguments))


def builtin_toolchain(uses_float16: bool) -> Toolchain:
    """Return the toolchain for loops of built-in ops."""
    arguments = [*compiler.base_arguments(), *_COMMON]
    arguments += ["-mprefer-vector-width=512"] * system.IS_X86_64
    # The compiler's own idea of these differs from the library's, which every tier must agree with.
    # Nor could the sincos that it would make of two calls be vectorised.
    arguments += [f"-fno-builtin-{name}{f}" for name in libm_functions() for f in ("", "f")]
    arguments += compiler.user_arguments()
    # Old compilers lack _Float16. In a batch of their own, such loops fail without the others.
    arguments += ["-DUSES_FLOAT16"] * uses_float16
    preamble = (
        f"/* {' '.join(_GCC)} */\n#define EXPORT\n{_headers()}"  # so the cache's key has them
    )
    return _Tuned(preamble, "c", tuple(arguments), compiler.command(), compiler.identity())


def for_short_rows(toolchain: Toolchain) -> Toolchain:
    """Return a built-in `toolchain` as it must be for a loop whose body spells out a whole row."""
    return toolchain._replace(arguments=(*toolchain.arguments, _NO_HALF_VECTORS))


def foreign_toolchain(ops: Sequence[ScalarOp]) -> Toolchain:
    """Return the toolchain for a loop that holds these scalar ops of users."""
    export = '#define EXPORT extern "C" __attribute__((visibility("default")))'
    versions = [op.c_code_cache_version() for op in ops]
    preamble = "\n".join(
        [cc.preamble(ops), _headers(), export, f"#define VERSIONS {cmodule.digest(versions)}"]
    )
    arguments = (*cc.arguments_for(ops), "-ffp-contract=off")
    return Toolchain(
        preamble, "c++", arguments, compiler.command(), compiler.identity(), False, all(versions)
    )

"""How loops are compiled: for this processor, vectorised, and without fast-math."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from typing import Any

from theano.gof import cc, cmodule, compiler
from theano.gof.kernels import Toolchain
from theano.native import probe
from theano.scalar.base import prelude

_COMMON = [
    "-fopenmp-simd",
    "-fno-trapping-math",
    "-ffp-contract=off",  # a fused a * b - a * b would not be zero
    "-fno-asynchronous-unwind-tables",
]
_GCC = [
    "-fno-tree-sink",  # a call moved into one arm of a switch cannot be vectorised
    "-fno-tree-pre",  # nor can a comparison
    *(f"-fno-builtin-{name}" for name in ("sin", "cos", "sinf", "cosf")),  # nor can sincos
    *("-fschedule-insns", "-fsched-pressure"),  # interleaves the chains of a long body
]


def vector_math() -> int:
    """Return the minor version of a glibc whose vector math library we can use, or 0."""
    return probe.facts().vector_math


def builtin_toolchain(uses_float16: bool) -> Toolchain:
    """Return the toolchain for loops of built-in ops."""
    facts = probe.facts()
    arguments = [*compiler.base_arguments(), *_COMMON, *([] if facts.is_clang else _GCC)]
    arguments += ["-mprefer-vector-width=512"] * (platform.machine() == "x86_64")
    arguments += [f"-DVECTOR_MATH={facts.vector_math}", *compiler.user_arguments()]
    arguments += facts.libraries
    # Old compilers lack _Float16. In a batch of their own, such loops fail without the others.
    arguments += ["-DUSES_FLOAT16"] * uses_float16
    preamble = f"#define EXPORT\n{prelude()}"
    return Toolchain(preamble, "c", tuple(arguments), compiler.command(), compiler.identity())


def foreign_toolchain(ops: Sequence[Any]) -> Toolchain:
    """Return the toolchain for a loop that holds these scalar ops of users."""
    export = '#define EXPORT extern "C" __attribute__((visibility("default")))'
    versions = [op.c_code_cache_version() for op in ops]
    preamble = "\n".join(
        [cc.preamble(ops), prelude(), export, f"#define VERSIONS {cmodule.digest(versions)}"]
    )
    arguments = (*cc.arguments_for(ops), "-ffp-contract=off")
    return Toolchain(
        preamble, "c++", arguments, compiler.command(), compiler.identity(), False, all(versions)
    )

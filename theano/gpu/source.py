"""The text of kernels, which is the same for CUDA and OpenCL."""

from __future__ import annotations

import functools
from pathlib import Path

from theano.scalar.base import C_TYPES, libm_functions

# What scalar expressions use of the compiler's own functions, beyond the rows that are libm's.
_BUILT_IN = "ceil copysign fabs floor fmod rint round sqrt trunc".split()
_HERE = Path(__file__).parent


@functools.cache
def preamble() -> str:
    """Return what precedes every kernel."""
    names = [*_BUILT_IN, *libm_functions()]
    lines = [(_HERE / "kernels" / "dialect.h").read_text()]
    lines += [f"#define __builtin_{name}{f} {name}{f}" for name in names for f in ("", "f")]
    # OpenCL has one name for each function, whatever the type.
    lines += [
        "#ifdef __OPENCL_VERSION__",
        *(f"#define {name}f {name}" for name in names),
        "#endif",
    ]
    lines += [(_HERE.parent / "scalar" / name).read_text() for name in ("prelude.h", "gamma.h")]
    return "\n".join(lines)


@functools.cache
def from_file(name: str, dtype: str) -> str:
    """Return the kernels of a file in ``kernels``, for items of `dtype`, which they call T.

    An argument of that dtype is given as a WIDE, of 64 bits.
    """
    mad, wide = (
        ("fma(a, b, c)", "double") if "float" in dtype else ("((a) * (b) + (c))", "npy_int64")
    )
    return (
        f"#define T {C_TYPES[dtype]}\n#define WIDE {wide}\n#define MAD(a, b, c) {mad}\n"
        + (_HERE / "kernels" / f"{name}.cu").read_text()
    )

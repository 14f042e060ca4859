"""The error of the math functions in generated loops, in ulps, against mpmath.

``python -m theano.tests.scalar.accuracy COUNT`` prints it for each way of compiling them.
"""

import functools
import platform
import shutil
import sys

import mpmath
import numpy as np

import theano
import theano.tensor as T
from theano.tests.support import python_nodes

# Each function's exact form, and the ulps that it may be off by.
FUNCTIONS = {
    "exp": (mpmath.exp, 1.5),
    "log": (mpmath.log, 1),
    "log1p": (mpmath.log1p, 2),
    "tanh": (mpmath.tanh, 3),
    "sqrt": (mpmath.sqrt, 0.5),
    "sigmoid": (lambda x: 1 / (1 + mpmath.exp(-x)), 3),
    "softplus": (lambda x: mpmath.log1p(mpmath.exp(x)), 3),
    "exp2": (lambda x: 2**x, 4),
    "log2": (lambda x: mpmath.log(x, 2), 4),
    "pow": (lambda x, y: x**y, 4),
    "arctan2": (mpmath.atan2, 4),
    "erfc": (lambda x: mpmath.erfc(max(-99, min(x, 99))), 4),
    **{
        name: (getattr(mpmath, name), 4) for name in "expm1 log10 sin cos tan sinh cosh erf".split()
    },
    **{
        f"arc{name}": (getattr(mpmath, f"a{name}"), 4)
        for name in "sin cos tan sinh cosh tanh".split()
    },
}
_SCALAR_CALLS = "-UVECTOR_MATH -DVECTOR_MATH=0"
#: Ways to compile, as flags.
VARIANTS = {"default": {}, "no libmvec": {"gcc.cxxflags": _SCALAR_CALLS}}
if platform.machine() == "x86_64":
    VARIANTS["SSE2 only"] = {"gcc.cxxflags": "-march=x86-64"}
if shutil.which("clang++"):
    VARIANTS["Clang"] = {"cxx": "clang++"}
if theano.configdefaults.find_program("zig"):
    VARIANTS["Zig"] = {"cxx": "zig", "gcc.cxxflags": ""}


def arguments(dtype, count):
    """Return two vectors, with all pairs of edge cases, any bits at all, and the usual ranges."""
    rng, info, each = np.random.default_rng(0), np.finfo(dtype), count // 6
    edges = [0, np.inf, np.nan, 1, 2, 0.5, info.max, info.tiny, info.smallest_subnormal]
    edges += [np.log(info.max), np.log(info.smallest_subnormal), 1 - info.epsneg, np.pi]
    edges = np.array([*edges, *np.negative(edges)], dtype)
    vectors = []
    for corners in np.meshgrid(edges, edges):
        any_bits = np.frombuffer(rng.bytes(2 * each * info.dtype.itemsize), dtype)
        spreads = [rng.uniform(-limit, limit, each).astype(dtype) for limit in (1, 5, 110, 760)]
        with np.errstate(invalid="ignore"):  # multiplying makes signalling NaNs quiet
            vectors.append(np.concatenate([corners.ravel(), any_bits * 1, *spreads]))
    return vectors


def apply(name, x, y):
    function = getattr(T, name, None) or getattr(T.nnet, name)
    return function(x, y) if name in ("pow", "arctan2") else function(x)


def _compute(dtype, count, linker):
    x, y = T.vector(dtype=dtype), T.vector(dtype=dtype)
    outputs = [apply(name, x, y) for name in FUNCTIONS]
    function = theano.function([x, y], outputs, theano.Mode(linker, None))
    assert linker == "py" or not python_nodes(function), "the loops were not compiled"
    with np.errstate(all="ignore"):
        return dict(zip(FUNCTIONS, function(*arguments(dtype, count))))


@functools.cache
def _references(dtype, count):
    """Return NumPy's results, and the exact ones where arguments and result are ordinary."""
    usual, exact = _compute(dtype, count, "py"), {}
    for name, (function, _) in FUNCTIONS.items():
        args = np.array(arguments(dtype, count)[: 1 + (name in ("pow", "arctan2"))])
        ordinary = np.isfinite([*args, usual[name]]).all(0) & (args != 0).all(0)
        # The sigmoid's exponential overflows where its result would be subnormal.
        ordinary &= name != "sigmoid" or usual[name] >= np.finfo(dtype).tiny
        with mpmath.workprec(100):
            exact[name] = {
                k: function(*map(mpmath.mpf, args[:, k].tolist())) for k in np.flatnonzero(ordinary)
            }
    return usual, exact


def errors(dtype, count, flags):
    """Return each function's largest error. A wrong infinity, NaN or sign counts as infinite."""
    with theano.change_flags(flags):
        results = _compute(dtype, count, "cvm")
    (usual, exact), info, worst = _references(dtype, count), np.finfo(dtype), {}
    for name, got in results.items():
        want, found = usual[name], [0.0]
        for k, (value, other) in enumerate(zip(got.tolist(), want.tolist())):
            if k in exact[name] and np.isfinite(value):
                exponent = max(mpmath.frexp(exact[name][k])[1] - 1, info.minexp)
                found.append(
                    float(mpmath.ldexp(abs(exact[name][k] - value), info.nmant - exponent))
                )
            elif not np.isclose(
                value, other, 4 * info.eps, info.tiny * (name == "sigmoid"), equal_nan=True
            ):
                found.append(np.inf)
        signs_agree = ((np.signbit(got) == np.signbit(want)) | np.isnan(want)).all()
        worst[name] = max(found) if signs_agree else np.inf
    return worst


def main(count):
    table = [errors(dtype, count, flags) for flags in VARIANTS.values() for dtype in "fd"]
    print(f"{'float32, float64':18}" + "".join(f"{variant:>16}" for variant in VARIANTS))
    for name in FUNCTIONS:
        print(f"{name:18}" + "".join(f"{column[name]:8.3g}" for column in table))
    return any(column[name] > most for column in table for name, (_, most) in FUNCTIONS.items())


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1])))

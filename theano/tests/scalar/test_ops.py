"""Every scalar op, through Elemwise: C and NumPy code against a reference, dtypes and gradients."""

import numpy as np
import pytest
import scipy.special as sp

import theano
import theano.tensor as T
from theano import scalar, system
from theano.scalar.base import public_ops
from theano.scalar.dtypes import all_dtypes
from theano.tests.support import (
    AS_WRITTEN_IN_C,
    PYTHON,
    assert_close,
    declare,
    python_nodes,
    sample,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "error:Some loops will run")


def gamma(x):
    """SciPy's values at the poles depend on its version."""
    is_pole = (x < 0) & (x == np.round(x))
    return np.where(x == 0, 1 / x, sp.gamma(np.where(is_pole, np.nan, x)))


def named(module, names):
    return {name: getattr(module, name) for name in names.split()}


# The references. The number of inputs is that of the op, or two.
ANALYTIC = named(
    np,
    "exp exp2 expm1 log log2 log10 log1p sqrt sin cos tan arcsin arccos arctan sinh cosh tanh "
    "arcsinh arccosh arctanh",
) | {"inv": np.reciprocal, "true_div": np.divide, "pow": np.power}
REAL = (
    named(np, "arctan2 deg2rad rad2deg")
    | named(sp, "erf erfc erfcx erfinv erfcinv psi i0 i1")
    | {"gamma": gamma}
    | {"sigmoid": sp.expit, "softplus": lambda x: np.logaddexp(0, x)}
    | {"xlogx": lambda x: sp.xlogy(x, x), "xlogy0": lambda x, y: sp.xlogy(x, np.where(x, y, 1))}
    | {"gammaln": lambda x: sp.gammaln(np.where(np.isinf(x), np.inf, x))}
    | {"j0": lambda x: sp.j0(x.clip(-1e300, 1e300)), "j1": lambda x: sp.j1(x.clip(-1e300, 1e300))}
    | {"tri_gamma": lambda x: sp.polygamma(1, x)}
)
# These have no gradient for their order, which is at the given position.
WITH_ORDER = {name: (f, 0) for name, f in named(sp, "gammainc gammaincc jv iv polygamma").items()}
WITH_ORDER["chi2sf"] = (lambda x, k: sp.chdtrc(k, x), 1)
RING = named(np, "conj real imag") | {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "neg": np.negative,
    "sqr": np.square,
    "abs_": np.abs,
    "identity": np.copy,
    "second": lambda x, y: y,
    "switch": np.where,
    "eq": np.equal,
    "neq": np.not_equal,
    "isnan": np.isnan,
    "isinf": np.isinf,
}
ORDERED = named(np, "maximum minimum") | {
    # NumPy 2.0 rounds integers as floats.
    **{
        name: lambda x, name=name: x if x.dtype.kind in "biu" else getattr(np, name)(x)
        for name in ("ceil", "floor", "trunc")
    },
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
    "sgn": np.sign,
    "int_div": np.floor_divide,
    "mod": np.remainder,
    "round_half_to_even": np.round,
    "clip": np.clip,
}
BITS = {"and_": np.bitwise_and, "or_": np.bitwise_or, "xor": np.bitwise_xor, "invert": np.invert}
# Any other function is held against the function of NumPy or SciPy that its row names.
_LISTED = ANALYTIC | REAL | WITH_ORDER | RING | ORDERED | BITS
REAL |= {
    name: op.on_arrays
    for name, op in public_ops.items()
    if isinstance(op, scalar.FloatFunction) and name not in _LISTED
}
FLOATS = [0.0, -0.0, 0.3, -0.7, 0.5, 1, -1, 1.5, 2.5, -2.5, 7, np.inf, -np.inf, np.nan]


def op_named(name):
    op = getattr(scalar, name)
    return T.Elemwise(op), op.nin if op.nin > 0 else 2


def corners(dtype):
    """Return three vectors, of which the first two hold every pair of some hard numbers."""
    kind, numbers = np.dtype(dtype).kind, FLOATS
    if kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        numbers = [n for n in (low, low + 1, -7, -1, 0, 1, 2, 7, high) if n >= low]
    numbers = np.array([0, 1] if kind == "b" else numbers, dtype)
    first, second = (grid.ravel() for grid in np.meshgrid(numbers, numbers))
    return first, second, np.roll(first, 3)


def compare(table, arrays, wide=None):
    """Run all the ops of `table` in one function. References compute in the dtype `wide`."""
    inputs = [declare(array) for array in arrays]
    outputs = {name: op(*inputs[:n]) for name in table for op, n in [op_named(name)]}
    exact = [array.astype(wide or array.dtype) for array in arrays]
    for mode in (PYTHON, AS_WRITTEN_IN_C):
        results = theano.function(inputs, outputs, mode, on_unused_input="ignore")(*arrays)
        for name, got in results.items():
            assert got.dtype == outputs[name].dtype, name
            wanted = table[name](*exact[: op_named(name)[1]]).astype(got.dtype)
            if got.dtype.kind in "biu":
                np.testing.assert_array_equal(got, wanted, name)
            else:
                error = 30 * np.finfo(got.dtype).eps
                # Microsoft's j1(7), which is near a zero, is off by ten times eps.
                least = error if name == "j1" and system.IS_WINDOWS else error / 10
                np.testing.assert_allclose(got, wanted, error, least, err_msg=name)


def without(table, names):
    return {name: f for name, f in table.items() if name not in names.split()}


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_functions_of_floats(dtype):
    compare(ANALYTIC | REAL, corners(dtype), "float64")
    compare(REAL, [sample(37, dtype=dtype, seed=k) for k in range(2)], "float64")


def test_our_own_special_functions_over_their_range():
    sizes = np.concatenate([np.logspace(-150, 150, 601), np.linspace(0.01, 30, 3000)])
    x, near_root = T.dvector(), 1.4616321449683622 + np.logspace(-6, 0, 50)
    f = theano.function([x], [T.psi(x), T.tri_gamma(x), T.erfcx(x)], AS_WRITTEN_IN_C)
    assert not python_nodes(f)
    below_zero = 0.0037 - np.linspace(0.01, 26, 2600)
    for points, floor in [(sizes, 0), (near_root, 0), (below_zero, 1e-14)]:
        wanted = sp.psi(points), sp.polygamma(1, points), sp.erfcx(points)
        np.testing.assert_allclose(f(points), wanted, 2e-13, floor)


def test_functions_with_an_order():
    order, x = np.array([1.0, 2, 3]), np.array([0.5, 1, 4])
    for name, (reference, position) in WITH_ORDER.items():
        op, step = op_named(name)[0], -1 if position else 1
        compare({name: reference}, [order, x][::step])
        T.verify_grad(lambda v, op=op, step=step: op(*[order, v][::step]), [x], mode=PYTHON)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_arithmetic_of_floats(dtype):
    compare(RING | ORDERED, corners(dtype))


@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint8", "uint64"])
def test_arithmetic_of_integers_wraps(dtype):
    x, y, z = corners(dtype)
    compare(without(RING | ORDERED | BITS, "int_div mod"), [x, y, z])
    compare({"int_div": np.floor_divide, "mod": np.remainder}, [x[y != 0], y[y != 0]])
    compare({"pow": np.power}, [x, y % 9])


def test_booleans():
    table = without(RING | ORDERED | BITS, "sub neg sgn int_div mod round_half_to_even")
    compare(table, corners("bool"))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_numbers(dtype):
    arrays = [sample(9, dtype=dtype, seed=k) for k in range(3)]
    compare(ANALYTIC | RING | {"angle": np.angle}, arrays, "complex128")


@pytest.mark.parametrize("pair", [("int64", "uint64"), ("int8", "uint8"), ("uint32", "int32")])
def test_signed_against_unsigned(pair):
    arrays = [grid.ravel() for grid in np.meshgrid(*(np.unique(corners(d)[0]) for d in pair))]
    table = {name: (RING | ORDERED)[name] for name in ("lt", "ge", "eq", "add", "maximum")}
    compare(table, arrays)


@pytest.mark.parametrize("name", ANALYTIC | REAL | RING | ORDERED)
def test_gradient(name):
    op, count = op_named(name)
    point = [np.array(p) for p in ([0.3, 0.8, 0.6], [0.7, 0.35, 0.13], [0.9, 0.6, 0.75])][:count]
    point = [p + (name == "arccosh") for p in point]
    T.verify_grad(lambda *v: op(*v).astype("float64"), point, 1, mode=PYTHON)


@pytest.mark.parametrize("source", ["bool", "int64", "uint8", "float16", "float64"])
def test_casts(source):
    array = np.array([0, 1, 2.7, 100]).astype(source)
    x = declare(array)
    for got in theano.function([x], [x.astype(d) for d in all_dtypes], AS_WRITTEN_IN_C)(array):
        assert_close(got, array.astype(got.dtype))


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
def test_corners_without_a_reference(mode):
    x, n = T.dvector(), T.lvector()
    f = theano.function([x, n], [T.round_half_away_from_zero(x), n**-1, T.complex(x, -x)], mode)
    values = np.array([0.5, -2.5, 0.49999999999999994])
    rounded, inverse, number = f(values, [1, -1, 1])
    assert (rounded.tolist(), inverse.tolist()) == ([1, -3, 0], [1, -1, 1])
    with pytest.raises(ValueError, match="negative integer power"):
        f(values, [1, 2])
    assert_close(number, values * (1 - 1j))
    for divide in (T.int_div, T.mod):
        g = theano.function([n], divide(1, n), mode)
        assert g(np.zeros(0, "int64")).size == 0
        with pytest.raises(ZeroDivisionError):
            g([1, 0])


@pytest.mark.parametrize(
    "op, inputs, wanted",
    [
        (T.add, "int8 uint8", "int16"),
        (T.add, "int32 float32", "float64"),
        (T.add, "int16 float32", "float32"),
        (T.mul, "float64 complex64", "complex128"),
        (T.true_div, "int8 int8", "float64"),
        (T.exp, "int8", "float32"),
        (T.exp, "int32", "float64"),
        (T.abs_, "complex64", "float32"),
        (T.switch, "float64 int8 int16", "int16"),
        (T.lt, "float32 int8", "int8"),
        (T.sub, "bool bool", TypeError),
        (T.and_, "float32 int8", TypeError),
        (T.or_, "int64 uint64", TypeError),
        (T.lt, "complex64 int8", "int8"),
        (T.erf, "complex64", "complex64"),
        (T.erfinv, "complex64", TypeError),
        (T.jv, "complex64 float32", TypeError),
        (T.mod, "complex64 int8", NotImplementedError),
        (T.exp, "int8 int8", TypeError),
    ],
)
def test_dtypes(op, inputs, wanted):
    variables = [T.vector(dtype=dtype) for dtype in inputs.split()]
    if isinstance(wanted, str):
        assert op(*variables).dtype == wanted
    else:
        with pytest.raises(wanted):
            op(*variables)


def test_lone_scalars():
    a, b = scalar.float64("a"), scalar.int8("b")
    out = scalar.exp(a) * b - 1
    assert_close(theano.function([a, b], [out, theano.grad(out, a)])(0, 3), [2, 3])

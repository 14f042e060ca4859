"""Where a value is finite and its derivative can be stored, the gradient is accurate, by mpmath."""

import itertools

import mpmath as mp
import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal

import theano
import theano.tensor as T
from theano.tensor import xlogx

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
cases = pytest.mark.parametrize
dtypes = cases("dtype", ["float32", "float64"])
MODES = {"as written": theano.Mode("py", None), "default": None}
modes = cases("mode", MODES)


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workprec(200):
        yield


def bell(x):
    return 2 / mp.sqrt(mp.pi) * mp.exp(-x * x)


def erfcx_slope(x):
    if x > 1:  # the same, with nothing that cancels
        return -mp.hyperu(1.5, 1.5, x * x) * x / mp.sqrt(mp.pi)
    return 2 * x * mp.exp(x * x) * mp.erfc(x) - bell(0)


def erfcinv(x):
    start = float(scipy.special.erfcinv(max(float(x), 1e-300)))
    return mp.findroot(lambda z: mp.log(mp.erfc(z) / x), start)


def density(k, x):
    return x ** (k - 1) * mp.exp(-x) / mp.gamma(k) if x >= 0 else mp.mpf(0)


SLOPES = {
    "exp(x)": mp.exp,
    "exp2(x)": lambda x: 2**x * mp.log(2),
    "expm1(x)": mp.exp,
    "log(x)": lambda x: 1 / x,
    "log2(x)": lambda x: 1 / (x * mp.log(2)),
    "log10(x)": lambda x: 1 / (x * mp.log(10)),
    "log1p(x)": lambda x: 1 / (1 + x),
    "sqrt(x)": lambda x: 1 / (2 * mp.sqrt(x)),
    "inv(x)": lambda x: -1 / x**2,
    "sqr(x)": lambda x: 2 * x,
    "abs(x)": lambda x: mp.sign(x),
    "sin(x)": mp.cos,
    "cos(x)": lambda x: -mp.sin(x),
    "tan(x)": lambda x: 1 / mp.cos(x) ** 2,
    "sinh(x)": mp.cosh,
    "cosh(x)": mp.sinh,
    "arcsin(x)": lambda x: 1 / mp.sqrt(1 - x * x),
    "arccos(x)": lambda x: -1 / mp.sqrt(1 - x * x),
    "arctan(x)": lambda x: 1 / (1 + x * x),
    "arcsinh(x)": lambda x: 1 / mp.sqrt(1 + x * x),
    "arccosh(x)": lambda x: 1 / mp.sqrt(x * x - 1),
    "arctanh(x)": lambda x: 1 / (1 - x * x),
    "deg2rad(x)": lambda x: mp.pi / 180,
    "rad2deg(x)": lambda x: 180 / mp.pi,
    "softplus(x)": lambda x: 1 / (1 + mp.exp(-x)),
    "log1mexp(x)": lambda x: -1 / mp.expm1(-x),
    "erfcx(x)": erfcx_slope,
    "erfcinv(x)": lambda x: -1 / bell(erfcinv(x)),
    **{f"x ** {y}": lambda x, y=y: y * x ** (y - 1) for y in (-2, -0.5, 0.125, 0.5, 1, 2, 2.5, 3)},
    "x ** 0": lambda x: mp.mpf(0),
}
# These may be off by as much again as the rounding of x changes them.
SENSITIVE = {
    "erf(x)": bell,
    "erfc(x)": lambda x: -bell(x),
    "erfinv(x)": lambda x: 1 / bell(mp.erfinv(x)),
    "xlogx(x)": lambda x: 1 + mp.log(x),
    "gamma(x)": lambda x: mp.gamma(x) * mp.psi(0, x),
    "gammaln(x)": lambda x: mp.psi(0, x),
    "psi(abs(x))": lambda x: mp.psi(1, abs(x)) * (x / abs(x)),
    "tri_gamma(abs(x))": lambda x: mp.psi(2, abs(x)) * (x / abs(x)),
    "i0(x)": lambda x: mp.besseli(1, x),
    "i1(x)": lambda x: (mp.besseli(0, x) + mp.besseli(2, abs(x))) / 2,
    "j0(clip(x, -1e3, 1e3))": lambda x: -mp.besselj(1, x) if abs(x) < 1e3 else mp.mpf(0),
    "j1(clip(x, -1e3, 1e3))": lambda x: mp.besselj(1, x, 1) if abs(x) < 1e3 else mp.mpf(0),
    **{f"gammainc({k}, x)": lambda x, k=k: density(k, x) for k in (0.5, 1, 2, 20, 700)},
    "gammaincc(3, x)": lambda x: -density(3, x),
    **{f"chi2sf(x, {k})": lambda x, k=k: -density(k / 2, x / 2) / 2 for k in (1, 2, 5)},
}
# These are made from the result, which is all that a loop stores, so their error is absolute.
SATURATING = {
    "tanh(x)": lambda x: 1 / mp.cosh(x) ** 2,
    "sigmoid(x)": lambda x: 1 / (2 * mp.cosh(x / 2)) ** 2,
}
PAIRS = {
    "arctan2(x, y)": lambda x, y: (y / (x * x + y * y), -x / (x * x + y * y)),
    "angle(complex(y, x))": lambda x, y: (y / (x * x + y * y), -x / (x * x + y * y)),
    "abs(complex(x, y))": lambda x, y: (x / mp.hypot(x, y), y / mp.hypot(x, y)),
    "x / y": lambda x, y: (1 / y, -x / y**2),
    "x ** y": lambda x, y: (y and y * x ** (y - 1), x**y * mp.log(x) if x else y and 0 / (y > 0)),
    "xlogy0(x, y)": lambda x, y: (mp.log(y), x / y),
}
NAMES = {**vars(T), **vars(T.nnet), "xlogx": xlogx.xlogx, "xlogy0": xlogx.xlogy0, "abs": abs}
NAMES["log1mexp"] = theano.scalar.log1mexp


def extremes(dtype):
    """Return numbers around where they, or their squares, leave the range of `dtype`."""
    info = np.finfo(dtype)
    sizes = [0, *(float(info.max) ** p for p in (-0.98, -0.7, -0.52, -0.3, 0.3, 0.52, 0.7, 0.999))]
    sizes += [1e-5, 0.1, 0.3, 1 - info.epsneg, 1, 1 + info.eps, 1.9, 2, 2.5, 6, 9, 20, 80, 690]
    return np.array([*sizes, *np.negative(sizes[1:])], dtype)


def exactly(function, *point):
    """Return `function` at `point`, or None at a pole."""
    try:
        return function(*(mp.mpmathify(x) for x in point))
    except (ZeroDivisionError, ValueError):
        return None


def is_near(got, exact, dtype, slack=0):
    """Tell whether `got` is within 16 roundings of `exact`, or that is not a number to store."""
    info = np.finfo(dtype)
    if exact is None or not abs(exact) <= info.max or (mp.im(exact) and info.dtype == dtype):
        return True
    # Fewer digits are left of a subnormal, and some library functions give none.
    return abs(exact - got.item()) <= 16 * float(info.eps) * (abs(exact) + slack) + float(info.tiny)


def evaluate(text, mode, *arrays):
    """Return the value of `text`, and its gradients."""
    inputs = [T.TensorType(a.dtype.name, [False] * a.ndim)() for a in arrays]
    value = eval(text, {**NAMES, **dict(zip("xy", inputs))})
    outputs = [value, *T.grad(T.real(value).sum(), inputs)]
    return theano.function(inputs, outputs, MODES[mode])(*arrays)


@modes
@dtypes
@cases("text", SLOPES | SENSITIVE | SATURATING)
def test_functions_of_one_number(text, dtype, mode):
    slope, points, wrong = (SLOPES | SENSITIVE | SATURATING)[text], extremes(dtype), []
    with theano.change_flags(floatX=dtype):
        values, found = evaluate(text, mode, points)
    assert found.dtype == dtype and np.isfinite(values).sum() > 5
    for x, got in zip(points[np.isfinite(values)].tolist(), found[np.isfinite(values)]):
        exact, slack = exactly(slope, x), 0.1 * (text in SATURATING and (x > 0 or "tanh" in text))
        if text in SENSITIVE and exact is not None and mp.isfinite(exact):
            slack = abs(slope(x * (1 - mp.mpf(2) ** -80)) - exact) * 2**80
        if not is_near(got, exact, dtype, slack):
            wrong.append((x, got, mp.nstr(exact, 17)))
    assert not wrong


@modes
@dtypes
@cases("text", PAIRS)
def test_functions_of_two_numbers(text, dtype, mode):
    xs, ys = (grid.ravel() for grid in np.meshgrid(extremes(dtype), extremes(dtype)))
    values, *found = evaluate(text, mode, xs, ys)
    wrong, is_judged = [], np.isfinite(values) & ((abs(ys) < 1e3) | (text != "x ** y"))
    for k in np.flatnonzero(is_judged):
        slopes = exactly(PAIRS[text], xs[k].item(), ys[k].item()) or ()
        # The two parts of a complex quotient share one error.
        slack = max(map(abs, slopes), default=0) if "complex" in text else 0
        for exact, got in zip(slopes, found):
            if not is_near(got[k], exact, dtype, slack):
                wrong.append((xs[k], ys[k], got[k], mp.nstr(exact, 17)))
    assert not wrong and is_judged.sum() > 300


COMPLEX = "exp expm1 log log1p sqrt sin cos tan sinh cosh erf erfc erfcx gamma".split()
INVERSES = "arcsin arccos arctan arcsinh arccosh arctanh".split()


def reference(name):
    if name == "erfcx":
        return lambda z: mp.exp(z * z) * mp.erfc(z)
    return getattr(mp, name.replace("arc", "a"))


@modes
@cases("name", COMPLEX + INVERSES)
def test_complex_arguments_in_every_quadrant(name, mode):
    parts = [0.3, -0.3, 1.7, -1.7, 4.5, -4.5, *[1e200, -1e200] * (name in INVERSES)]
    points = np.array([complex(a, b) for a in parts for b in parts])
    _, found = evaluate(f"{name}(x)", mode, points)
    with mp.workprec(3000 if name in INVERSES else 200):
        step = mp.mpf(2) ** -70
        wanted = [complex(mp.diff(reference(name), z, h=step)) for z in points.tolist()]
    assert_allclose(found, np.conj(wanted), 1e-12, 1e-307)


@modes
@cases("name", INVERSES)
def test_the_sign_of_a_zero_picks_the_side_of_a_cut(name, mode):
    ends = [(2.0, 0.0), (2.0, -0.0), (-2.0, 0.0), (-2.0, -0.0), (0.5, 0.0), (0.5, -0.0)]
    points = np.array([complex(*pair[::step]) for pair in ends for step in (1, -1)])
    beside = points + 1e-12 * (np.copysign(1, points.real) + 1j * np.copysign(1, points.imag))
    assert_allclose(*(evaluate(f"{name}(x)", mode, at)[1] for at in (points, beside)), 1e-9)


@cases("name", ["erf", "erfc", "erfcx", "gamma", "psi", "jv", "iv"])
@cases("dtype", ["complex64", "complex128"])
def test_special_functions_of_complex_numbers(name, dtype):
    z, order = T.vector(dtype=dtype), [2] * name.endswith("v")
    points = np.array([0.5 + 0.5j, -1.5 + 2j, -3j], dtype)
    found = getattr(T, name)(*order, z).eval({z: points})
    assert found.dtype == dtype
    assert_allclose(found, getattr(scipy.special, name)(*order, points), 1e-5)


def product_slopes(row):
    return [mp.fprod(row[:k] + row[k + 1 :]) for k in range(len(row))]


def norm_slopes(order):
    def slopes(row):
        size = mp.norm(row, 1) and mp.fsum(abs(x) ** order for x in row) ** (1 / mp.mpf(order))
        return [x and mp.sign(x) * (abs(x) / size) ** (order - 1) for x in row]

    return slopes


def std_slopes(row):
    centred = [x - mp.fsum(row) / len(row) for x in row] if len(set(row)) > 1 else [0] * len(row)
    return [slope / mp.sqrt(len(row)) for slope in norm_slopes(2)(centred)]


REDUCTIONS = {
    "x.prod(1)": product_slopes,
    "x.std(1)": std_slopes,
    "x.var(1)": lambda row: [2 * (x - mp.fsum(row) / len(row)) / len(row) for x in row],
    "x.mean(1)": lambda row: [1 / mp.mpf(len(row))] * len(row),
    "x.max(1)": lambda row: [mp.mpf(x == max(row)) / row.count(max(row)) for x in row],
    **{f"x.norm({order}, 1)": norm_slopes(order) for order in (1, 2, 4)},
}


@modes
@dtypes
@cases("text", REDUCTIONS)
def test_reductions(text, dtype, mode):
    large = 2.0 ** int(0.7 * np.finfo(dtype).maxexp)
    items = [0, 3 / large, -1 / large, 1.5, -2, large, -3 * large]
    rows = np.array(list(itertools.product(items, repeat=3)), dtype)
    values, found = evaluate(text, mode, rows)
    assert np.isfinite(values).all() or "prod" in text or "var" in text
    wrong = []
    for row, slopes in zip(rows[np.isfinite(values)], found[np.isfinite(values)]):
        with mp.workprec(2500):
            wanted = REDUCTIONS[text]([mp.mpf(x) for x in row.tolist()])
        slack = 0 if "prod" in text else max(map(abs, wanted))
        if not all(is_near(got, exact, dtype, slack) for got, exact in zip(slopes, wanted)):
            wrong.append((row, slopes))
    assert not wrong


@cases(
    "text",
    ["(abs(x) ** 2).sum()", "(abs(x * 1j) ** 2).sum()", "x.norm(2) ** 2", "(x * 1j).norm(2) ** 2"],
)
def test_squared_sizes_curve_at_zero(text):
    x = T.dvector()
    hessian = T.hessian(eval(text), x)
    assert_allclose(hessian.eval({x: [0, 3]}), 2 * np.eye(2), atol=1e-14)


@dtypes
def test_norms_and_deviations_keep_their_range_and_their_usual_bits(dtype):
    x, data = T.matrix(dtype=dtype), np.array([[3, -4], [5, 12], [0, 0]], dtype)
    f = theano.function([x], [x.norm(2, 1), x.std(1), x.norm(-2, 1), x.norm(2, 0, True).T[:, 0]])
    usual = f(data)
    assert_array_equal(usual[:2], [[5, 13, 0], [3.5, 3.5, 0]])
    assert_allclose(usual[2], [2.4, 60 / 13, 0], 1e-6)
    for power in (-0.8, 0.8):
        scale = 2.0 ** int(power * np.finfo(dtype).maxexp)
        for got, wanted in zip(f(data * scale), usual):
            assert got.dtype == dtype
            assert_allclose(got / scale, wanted, 8 * np.finfo(dtype).eps)
    assert_array_equal(f(np.zeros((2, 0), dtype))[0], [0, 0])
    assert_array_equal(f(np.array([[np.inf, 1], [np.nan, 1]], dtype))[0], [np.inf, np.nan])


def test_mixed_second_derivatives_where_one_operand_is_zero():
    x, y = T.dscalars("x", "y")
    for cost in (y**x, xlogx.xlogy0(x, y)):
        assert_allclose(T.grad(T.grad(cost, y), x).eval({x: 0, y: 4}), 0.25)


@cases("text", ["cumprod(x, 1)[:, 0]", "x.prod(1)[0]", "log(x).max(1)[0]", "x.std(1)[0]"])
def test_a_reduction_that_is_left_out_has_a_gradient_of_zero(text):
    found = evaluate(text, "default", np.array([[2.0, 3.0], [0.0, np.inf]]))[1]
    assert np.isfinite(found).all() and found[1, 1] == 0

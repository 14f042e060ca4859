"""NumPy's vocabulary: the same call on variables and on arrays, with seeded shapes and options."""

import numpy as np
import pytest
import scipy.special

import theano
import theano.tensor as T
from theano.tests.support import (
    AS_WRITTEN_IN_C,
    FAST,
    PYTHON,
    assert_close,
    check,
    check_gradient,
    declare,
    op_names,
    python_nodes,
    same_bits,
    sample,
    strided,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
cases = pytest.mark.parametrize
#: Rewrites and the runtime, without the wait for the compiler.
OPTIMIZED = theano.Mode("py", "fast_run")


def agree(call, *arrays, gradient=True, modes=(PYTHON, OPTIMIZED)):
    """Hold ``call(T, *variables)`` and ``call(np, *variables)`` against ``call(np, *arrays)``."""
    inputs, wanted = [declare(a) for a in arrays], call(np, *arrays)
    is_one = not isinstance(wanted, (list, tuple))
    for xp, mode in zip((np, T), modes):
        outputs = call(xp, *inputs)
        outputs = [outputs] if is_one else list(outputs)
        function = theano.function(inputs, outputs, mode, on_unused_input="ignore")
        results = function(*map(strided, arrays))
        for var, got, want in zip(outputs, results, [wanted] if is_one else wanted, strict=True):
            assert got.dtype == var.dtype
            assert got.dtype == np.asarray(want).dtype or np.asarray(want).dtype == bool
            assert_close(got, want)
    if gradient:
        check_gradient(lambda *v: parts(call(T, *v)), *arrays)


def parts(results):
    results = results if isinstance(results, (list, tuple)) else [results]
    return [p for x in results for p in ((x.real, x.imag) if "complex" in x.dtype else [x])]


def lengths(rng, ndim, low=1):
    return [int(n) for n in rng.integers(low, 4, ndim)]


# Functions of each item

UNARY = "abs acos acosh asin asinh atan atanh negative positive reciprocal rint sign".split()
UNARY += "isfinite signbit logical_not nan_to_num".split()
BINARY = """atan2 subtract multiply divide floor_divide remainder equal not_equal less less_equal
    greater greater_equal copysign nextafter logaddexp logical_and logical_or logical_xor""".split()
HARD = [0.0, -0.0, 0.5, -1, 2.5, 1e-30, 700, -3e4, np.inf, -np.inf, np.nan]


def each_function(xp, x, y):
    return [getattr(xp, n)(x) for n in UNARY] + [getattr(xp, n)(x, y) for n in BINARY]


@cases("dtype", ["float32", "float64"])
def test_functions_of_each_item_at_hard_numbers(dtype):
    x, y = (v.ravel() for v in np.meshgrid(*[np.array(HARD, dtype)] * 2))
    agree(each_function, x, y, gradient=False, modes=(PYTHON, AS_WRITTEN_IN_C))


@cases("dtype", ["float16", "float32", "float64"])
def test_signs_and_neighbours_are_exact(dtype):
    x, y = (v.ravel() for v in np.meshgrid(*[np.array(HARD, dtype)] * 2))
    a, b = declare(x), declare(y)
    results = theano.function([a, b], [T.copysign(a, b), T.nextafter(a, b)], FAST)(x, y)
    assert same_bits(results[0], np.copysign(x, y)) and same_bits(results[1], np.nextafter(x, y))


def test_slopes_of_each_item():
    x, y = sample(5, low=0.1, high=0.9), sample(5, seed=1)
    check_gradient(lambda x, y: [T.copysign(y, x - 0.5), T.logaddexp(x, y), T.abs(y)], x, y)
    check_gradient(lambda x: [T.acos(x), T.reciprocal(x), T.nextafter(x, 9.0), T.nan_to_num(x)], x)
    a, b = T.dvectors(2)
    slopes = theano.function([a, b], T.grad(T.logaddexp(a, b).sum(), [a, b]), PYTHON)
    assert_close(slopes([-np.inf, 1e4, 3], [-np.inf, -np.inf, 3]), [[0.5, 1, 0.5], [0.5, 0, 0.5]])


@cases("dtype", ["int8", "uint16", "int64", "uint64"])
def test_shifts(dtype):
    limits = np.iinfo(dtype)
    numbers = np.array(
        [n for n in (limits.min, -1, 0, 1, 7, 33, 64, limits.max) if n >= limits.min], dtype
    )

    def call(xp, x, y):
        shifted = [xp.bitwise_left_shift(x, y), xp.bitwise_right_shift(x, y), x << y, x >> y]
        return [*shifted, xp.bitwise_invert(x), xp.isfinite(x), xp.signbit(x)]

    agree(call, *np.meshgrid(numbers, numbers), modes=(PYTHON, AS_WRITTEN_IN_C))


def test_a_shifted_range_does_not_wrap():
    assert (1 << T.arange(40)).eval().tolist() == [2**k for k in range(40)]


def test_clip_is_still_the_op_of_its_nodes():
    x = T.dvector()
    assert T.clip(x, 0, 1).owner.op == T.clip == x.clip(min=0, max=1).owner.op


# Everything else that takes tensors of any shape

CALLS = {
    "expand_dims": lambda xp, x, a, b: [xp.expand_dims(x, a), xp.expand_dims(x, (a, -1))],
    "moveaxis": lambda xp, x, a, b: [xp.moveaxis(x, a, -1), xp.moveaxis(x, (a, b), (1, 0))],
    "permute": lambda xp, x, a, b: [xp.permute_dims(x, (a, b, 3 - a - b)), xp.matrix_transpose(x)],
    "flip": lambda xp, x, a, b: [xp.flip(x), xp.flip(x, a), xp.flip(x, (a, b))],
    "squeeze": lambda xp, x, a, b: xp.squeeze(x[:1, :, :1], (0, 2)),
    "join": lambda xp, x, a, b: [xp.concat([x, x], axis=a), xp.concat([x, x[0]], axis=None)],
    "stack": lambda xp, x, a, b: [xp.hstack([x, x]), xp.vstack([x[0, 0], x[0]]), xp.append(x, x)],
    "ravel": lambda xp, x, a, b: [xp.ravel(x), xp.atleast_1d(x), xp.atleast_2d(x[0, 0])],
    "split": lambda xp, x, a, b: xp.split(xp.concat([x, x * 2], axis=a), 2, axis=a),
    "unstack": lambda xp, x, a, b: xp.unstack(xp.stack([x, x * 2], axis=a), axis=a),
    "broadcast_to": lambda xp, x, a, b: xp.broadcast_to(x[:, :1], (2, x.shape[0], 4, x.shape[2])),
    "broadcast_arrays": lambda xp, x, a, b: xp.broadcast_arrays(x[:1], x[:, :1], x[0, 0]),
    "meshgrid": lambda xp, x, a, b: xp.meshgrid(
        x[0, 0], x[0, :, 0], x[:, 0, 0], sparse=a == 0, indexing="xy" if b else "ij"
    ),
    "full_like": lambda xp, x, a, b: [xp.full_like(x, 0.1), xp.full_like(x, 3, "int32")],
    "astype": lambda xp, x, a, b: xp.astype(x * 9, "int16"),
    "linspace": lambda xp, x, a, b: xp.linspace(x[0], x[0, 0] * 3, 4, b > 0, True, axis=a),
    "count_nonzero": lambda xp, x, a, b: xp.count_nonzero(x > 0, (a, b), keepdims=True),
    "median": lambda xp, x, a, b: [xp.median(x), xp.median(x, (a, b), keepdims=True)],
    "vecdot": lambda xp, x, a, b: [xp.vecdot(x, x * x, axis=a), xp.vecdot(x * 1j, x[0, 0])],
    "cross": lambda xp, x, a, b: xp.cross(
        *(xp.stack([x, x**k, 1 / (3 + x)], a) for k in (2, 3)), axis=a
    ),
    "cumulative_sum": lambda xp, x, a, b: xp.cumulative_sum(x, axis=a, include_initial=b > 0),
    "cumulative_prod": lambda xp, x, a, b: xp.cumulative_prod(x, axis=a, include_initial=b > 0),
    "diff": lambda xp, x, a, b: xp.diff(x, 2, a, prepend=0.5, append=x),
    "clip": lambda xp, x, a, b: [
        xp.clip(x, None, 1),
        xp.clip(x, 0, None),
        xp.clip(x, -1, x[0] ** 2),
    ],
    "round": lambda xp, x, a, b: [xp.round(x, 1), xp.round(x * 99, decimals=-1)],
    "trace": lambda xp, x, a, b: xp.trace(x, 1, a, b),
    "spread": lambda xp, x, a, b: [xp.var(x, a, correction=0.5), xp.ptp(x, b, keepdims=True)],
    "unique": lambda xp, x, a, b: xp.unique(xp.rint(x) + 0, True, True, True),
    "unique_all": lambda xp, x, a, b: xp.unique_all(xp.rint(x)),
    "unique_counts": lambda xp, x, a, b: xp.unique_counts(xp.rint(x)),
    "unique_inverse": lambda xp, x, a, b: xp.unique_inverse(xp.rint(x)),
    "unique_values": lambda xp, x, a, b: xp.sort(xp.unique_values(x)),
    "isin": lambda xp, x, a, b: xp.isin(xp.rint(x), xp.rint(x[0, 0]), invert=a > 0),
    "vector_norm": lambda xp, x, a, b: [
        xp.linalg.vector_norm(x, axis=(a, b), ord=n) for n in (0, 1, 3, np.inf)
    ],
    "norm": lambda xp, x, a, b: [
        xp.linalg.norm(x, n, (a, b), True) for n in (None, "fro", 1, -np.inf)
    ],
    "diagonal": lambda xp, x, a, b: [xp.linalg.diagonal(x, offset=a - 1), xp.linalg.trace(x)],
}


@cases("name", CALLS)
def test_against_numpy(name):
    if name in ("unstack", "cumulative_sum", "cumulative_prod") and not hasattr(np, name):
        pytest.skip("NumPy has this from 2.1")
    rng = np.random.default_rng(list(name.encode()))
    for turn in range(3):
        x, (a, b, _) = sample(*lengths(rng, 3, 2 - turn % 2)), rng.permutation(3).tolist()
        agree(lambda xp, x, a=a, b=b: CALLS[name](xp, x, a, b), x, gradient=turn == 0)


def test_sets_with_nan_and_without_items():
    for x in (np.array([2, np.nan, 2, np.nan, -1]), np.zeros(0)):
        agree(lambda xp, x: [*xp.unique_counts(x), xp.isin(x, x), xp.median(x)], x, gradient=False)


@cases("seed", range(3))
def test_sorting_downwards_is_stable(seed):
    x = sample(3, 40, dtype="int32", seed=seed)
    assert_close(T.argsort(x, descending=True, stable=True).eval(), np.argsort(-x, stable=True))
    assert_close(T.sort(x, 0, descending=True).eval(), -np.sort(-x, 0))


@cases("num", [0, 1, 2, 7])
@cases("dtype", [None, "float32", "int32"])
def test_linspace(num, dtype):
    n = T.lscalar()
    for endpoint in (True, False):
        f = theano.function([n], T.linspace(-3.1, 20, n, endpoint, dtype=dtype), PYTHON)
        assert same_bits(f(num), np.linspace(-3.1, 20, num, endpoint, dtype=dtype))


def test_float32_stays_float32():
    x = T.fmatrix()
    results = [T.linspace(0, x[0, 0]), T.logsumexp(x, b=0.5), T.pad(x, 1, constant_values=0.1)]
    results += [
        T.pad(x, 1, "linear_ramp"),
        T.median(x),
        T.einsum("ij,->i", x, 2),
        T.logaddexp(x, 0),
    ]
    with theano.change_flags(floatX="float32"):
        results += [T.linspace(0, 0.1), T.empty(3), T.empty_like(x), T.asarray(0.1)]
    assert {result.dtype for result in results} == {"float32"}
    assert T.empty_like(x).eval({x: np.ones((2, 3), "float32")}).shape == (2, 3)


@cases("axis", [None, 0, -1, (0, 2)])
def test_logsumexp(axis):
    x, b = sample(3, 2, 4), sample(4, low=0.1)
    check(lambda x: T.logsumexp(x, axis), lambda x: scipy.special.logsumexp(x, axis), x)
    check_gradient(lambda x, b: T.logsumexp(x, axis, b, True), x, b)
    x, b[0] = x * 1e3, 0
    x[0], x[1, 0, 1] = -np.inf, np.inf
    for weights in (None, b):
        got = theano.function([], T.logsumexp(x, axis, weights), PYTHON)()
        part = x if weights is None else np.where(b, x, -np.inf) + np.log(b)
        assert_close(got, scipy.special.logsumexp(part, axis))


# Padding

PADS = [(mode, {}) for mode in "constant edge wrap reflect symmetric linear_ramp".split()]
PADS += [(mode, {}) for mode in "maximum minimum mean median".split()]
PADS += [
    ("constant", {"constant_values": ((1, 2), (3, 4))}),
    ("constant", {"constant_values": 7}),
    ("linear_ramp", {"end_values": (5, -3)}),
    ("mean", {"stat_length": (2, 9)}),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {"reflect_type": "odd"}),
]


@cases("mode, options", PADS)
def test_pad(mode, options):
    rng = np.random.default_rng(list(mode.encode()))
    x = sample(3, 2)
    agree(lambda xp, x: xp.pad(x, ((4, 1), (0, 2)), mode, **options), x)
    for dtype in ("float64", "int32"):
        var, widths = T.matrix(dtype=dtype), T.lmatrix()
        f = theano.function([var, widths], T.pad(var, widths, mode, **options), PYTHON)
        for _ in range(12):
            x, given = sample(*lengths(rng, 2), dtype=dtype, high=99), rng.integers(0, 9, (2, 2))
            assert_close(f(x, given), np.pad(x, given, mode, **options))


def test_the_spellings_of_widths():
    x, n = sample(2, 3), T.constant(2) + 0
    for widths in (2, (1, 2), [[1], [2]], [(1, 2)], np.array([3]), 0):
        assert_close(T.pad(x, widths).eval(), np.pad(x, widths))
    assert_close(T.pad(x, {-1: (1, n)}, "edge").eval(), np.pad(x, ((0, 0), (1, 2)), "edge"))


def test_a_range_does_not_wrap_and_a_mask_stays_one():
    steps, x = np.arange(0, 127, 42), T.dvector()
    for mode, options in [
        ("constant", {"constant_values": 1000}),
        ("constant", {"constant_values": (1000, 0)}),
        ("constant", {}),
        ("linear_ramp", {"end_values": 1000}),
        ("reflect", {"reflect_type": "odd"}),
        ("maximum", {}),
    ]:
        squares = T.pad(T.arange(0, 127, 42), 3, mode, **options) ** 2
        assert_close(squares.eval(), np.pad(steps, 3, mode, **options) ** 2)
    assert T.full_like(T.arange(2), 1000).eval().tolist() == [1000, 1000]
    for mode in ("constant", "edge"):
        mask = T.pad(x[1:] > 2, (1, 0), mode) & T.full_like(x > 0, True)
        assert x[mask].eval({x: [5, 1, 7]}).tolist() == [7]


def test_padding_runs_in_c():
    x = T.dmatrix()
    padded = [T.pad(x, 2, mode) for mode in ("constant", "reflect", "edge")]
    slope = T.grad(sum((p**2).sum() for p in padded), x)
    assert not python_nodes(theano.function([x], slope, FAST))


# Products


@cases("seed", range(24))
def test_matmul(seed):
    rng = np.random.default_rng(seed)
    stack, (m, k, n) = lengths(rng, 3, 2), lengths(rng, 3, int(seed % 6 > 0))

    def shape(core):
        ndim = rng.integers(1, 6)
        return (
            [k] if ndim == 1 else [s if rng.random() < 0.7 else 1 for s in stack[5 - ndim :]] + core
        )

    def call(xp, *given):
        if seed % 2 and isinstance(given[0], T.Variable):
            given = [
                T.patternbroadcast(v, [s == 1 for s in a.shape]) for v, a in zip(given, arrays)
            ]
        return xp.matmul(*given)

    arrays = sample(*shape([m, k])), sample(*shape([k, n]), seed=1)
    agree(call, *arrays)


def test_a_stack_is_one_native_product():
    a, b = sample(2, 3, 4, 5), sample(2, 1, 6, 5)
    check(lambda a, b: a @ b.mT, lambda a, b: a @ b.mT, a, b)
    x, y = declare(a), declare(b)
    assert op_names(theano.function([x, y], x @ y, FAST))["BatchedDot"] == 1
    key = y.mT
    assert T.grad((x @ key).sum(), key).eval({x: a, y: b}).shape == (2, 1, 5, 6)


@cases("seed", range(40))
def test_einsum(seed):
    rng = np.random.default_rng(seed)
    sizes, dots = dict(zip("abcDe", lengths(rng, 5, 1 + seed % 2))), lengths(rng, 2, 2)
    terms, arrays = [], []
    for k in range(rng.integers(1, 5)):
        letters = "".join(rng.choice(list(sizes), rng.integers(0, 4)))
        shape, place = [sizes[c] for c in letters], rng.integers(len(letters) + 1)
        if seed % 3 == 0 and rng.random() < 0.7:
            letters = f"{letters[:place]}...{letters[place:]}"
            shape[place:place] = dots[rng.integers(3) :]
        terms.append(letters)
        arrays.append(sample(*shape, seed=k, dtype="int32" if seed % 10 == 9 else "float64"))
    used = sorted(set("".join(terms)) - {"."})
    result = "".join(rng.permutation(used)[: rng.integers(len(used) + 1)])
    subscripts = ",".join(terms) + (f"->{result[:1]}...{result[1:]}" if seed % 4 else "")
    agree(lambda xp, *v: xp.einsum(subscripts, *v), *arrays)


def test_einsum_takes_lists_constants_and_paths():
    a, b, c = sample(2, 3), sample(4, 3, 1), sample(5, 2)
    agree(lambda xp, a, c: xp.einsum(a, [0, ...], c, [30, 0], [..., 30]), a, c)
    for optimize in (False, "greedy", ["einsum_path", (0, 2), (0, 1)]):
        agree(lambda xp, a, c, o=optimize: xp.einsum("ij,kjl,li->kl", a, b, c, optimize=o), a, c)
    agree(lambda xp, x, y: xp.einsum("...ij,...jk", x, y), sample(1, 2, 3), sample(4, 3, 2))


def test_einsum_orders_its_products():
    a, b, v = T.dmatrix(), T.dmatrix(), T.dvector()
    f = theano.function([a, b, v], T.einsum("ij,jk,k->i", a, b, v), FAST)
    assert not python_nodes(f)
    products = [n.outputs[0] for n in f.maker.fgraph.apply_nodes if isinstance(n.op, T.Dot)]
    assert [x.broadcastable.count(False) for x in products] == [1, 1]


# The extensions

MATRIX_CALLS = [
    lambda la, a: [la.cholesky(a @ a.T), la.cholesky(a @ a.T, upper=True), la.inv(a), la.det(a)],
    lambda la, a: [*la.slogdet(a), la.solve(a, a[0]), la.matrix_power(a, 3), la.outer(a[0], a[1])],
    lambda la, a: [la.eigh(a).eigenvalues, la.eigvalsh(a, "U"), la.eigvals(a + a.T).real.sum()],
    lambda la, a: [*la.qr(a), la.svdvals(a), la.svd(a).S, la.pinv(a), la.pinv(a[:2], rtol=1e-3)],
    lambda la, a: [la.matrix_rank(la.outer(a[0], a[1])), la.matrix_rank(a, rtol=0.9), la.norm(a)],
    lambda la, a: [la.matrix_norm(a, ord=n) for n in ("nuc", 2, -2, -1)],
]


@cases("call", MATRIX_CALLS)
def test_linalg(call):
    agree(lambda xp, a: call(xp.linalg, a), sample(3, 3) + 3 * np.eye(3))


@cases("name", "fft ifft rfft irfft hfft ihfft fftn ifftn rfftn irfftn".split())
def test_fourier_transforms(name):
    rng = np.random.default_rng(list(name.encode()))
    is_real = name in ("rfft", "ihfft", "rfftn")
    for turn, norm in enumerate([None, "ortho", "forward", "backward"]):
        n, axis = int(rng.integers(2, 9)) if turn else None, int(rng.integers(-2, 2))
        where = (n and (3, n), (axis, axis ^ 1)) if name.endswith("n") else (n, axis)

        def call(xp, x, y, where=where, norm=norm):
            return getattr(np.fft, name)(x if is_real else x + 1j * y, *where, norm)

        agree(call, sample(4, 5), sample(4, 5, seed=1), gradient=turn == 1)
    assert getattr(np.fft, name)(T.fmatrix()).dtype in ("float32", "complex64")


@cases("n", [1, 4, 5])
def test_frequencies(n):
    fft = T.vector().__array_namespace__().fft
    assert_close(fft.fftfreq(n, d=0.1).eval(), np.fft.fftfreq(n, 0.1))
    assert_close(fft.rfftfreq(n, d=0.1, device=None).eval(), np.fft.rfftfreq(n, 0.1))
    agree(lambda xp, x: [np.fft.fftshift(x), np.fft.ifftshift(x, 1)], sample(3, n))


# Refusals


@cases(
    "build, error, words",
    [
        (lambda x: T.einsum("ij,jk", x), ValueError, "for 2 operands"),
        (lambda x: T.einsum("i", x), ValueError, "do not fit"),
        (lambda x: T.einsum("i1", x), ValueError, "only letters"),
        (lambda x: T.einsum("ij->ii", x), ValueError, "distinct letters"),
        (lambda x: T.einsum("...j->j", x), ValueError, "lack the ellipsis"),
        (lambda x: T.einsum("ii", x), ValueError, "differ in length"),
        (lambda x: T.einsum("ij,ijk", x, T.ones((3, 2, 4))), ValueError, "differ in length"),
        (lambda x: T.ones((2, 3, 2, 2)) @ T.ones((3, 2, 2, 2)), ValueError, "broadcast"),
        (lambda x: x[None] @ x[None], ValueError, "not aligned"),
        (lambda x: x @ 2, TypeError, "scalar"),
        (lambda x: T.pad(x, -1), ValueError, "negative"),
        (lambda x: T.pad(x, x.shape[0] - 3), ValueError, "negative"),
        (lambda x: T.pad(x, (1, 2, 3)), ValueError, "3 entries"),
        (lambda x: T.pad(x, 1.5), TypeError, "integer"),
        (lambda x: T.pad(x, 1, "mirror"), ValueError, "one of"),
        (lambda x: T.pad(x, 1, "edge", end_values=1), ValueError, "does not take"),
        (lambda x: T.pad(x[:0], 1, "wrap"), IndexError, "out of bounds"),
        (lambda x: T.linspace(0, 1, x.shape[0] - 3), ValueError, "negative"),
        (lambda x: T.moveaxis(x, (0, 1), 0), ValueError, "destinations"),
        (lambda x: T.unstack(x), ValueError, "not known"),
        (lambda x: T.unstack(x, num=1)[0], AssertionError, "shape"),
        (lambda x: T.squeeze(x, 0), ValueError, "must be 1"),
        (lambda x: T.split(x, 2, axis=1)[0], ValueError, "cannot split"),
        (lambda x: T.broadcast_to(x, (3, 3)), ValueError, "broadcast"),
        (lambda x: T.cross(x.T, x.T), ValueError, "three"),
        (lambda x: T.vecdot(x, x[:, :1]), ValueError, "length|mismatch"),
    ],
)
def test_bad_input_is_named(build, error, words):
    x = T.dmatrix("x")
    with pytest.raises(error, match=words):
        theano.function([x], build(x), OPTIMIZED, on_unused_input="ignore")(np.ones((2, 3)))

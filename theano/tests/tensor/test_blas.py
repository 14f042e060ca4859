import itertools

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor.blas import BLAS_DTYPES, Gemm, Gemv, Ger
from theano.tests.support import AS_WRITTEN_IN_C, FAST, PYTHON, assert_close, check, sample, strided

# As (m, k, n). The thin kernel has tiles of 6 rows and 8 to 64 columns, takes 256 terms at a time,
# and leaves to the BLAS a shortest side of 1 or above 128.
SIZES = [
    *itertools.product(
        [0, 1, 2, 5, 6, 7, 13], [0, 1, 3], [0, 1, 2, 7, 8, 9, 15, 17, 33, 63, 64, 65]
    ),
    *itertools.product([7, 32], [255, 256, 257, 515], [3, 130]),
    *[(128, 129, 131), (129, 129, 131), (1001, 40, 20), (33, 70, 1001), (700, 500, 1)],
]


def padded(array):
    """Return `array` as a view inside a larger one, which is NaN around it."""
    return np.pad(array, 1, constant_values=np.nan)[1:-1, 1:-1]


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
def test_sizes_and_layouts(dtype):
    z, x, y = (T.matrix(dtype=dtype) for _ in range(3))
    outputs = [T.dot(x, y), Gemm(True)(z, 0.5, x, y, -2)]
    f = theano.function(
        [theano.In(z, mutable=True), x, y], outputs, AS_WRITTEN_IN_C, accept_inplace=True
    )
    layouts = [
        *itertools.product([np.array, np.asfortranarray], repeat=3),
        *[[padded] * 3, [strided] * 3],
    ]
    for m, k, n in SIZES:
        # Small integers make every sum exact.
        c, a, b = (sample(*shape, dtype=dtype).round() for shape in [(m, n), (m, k), (k, n)])
        wanted = [a @ b, 0.5 * (a @ b) - 2 * c]
        for layout in layouts:
            got = f(*[arrange(array.copy()) for arrange, array in zip(layout, (c, a, b))])
            assert np.array_equal(got, wanted), (m, k, n, layout)


@pytest.mark.parametrize(
    "left, right",
    [
        ((3,), (3,)),
        ((0,), (0,)),
        ((2, 3), (3,)),
        ((3,), (3, 2)),
        ((2, 0), (0,)),
        ((2, 3), (3, 4)),
        ((), (2, 3)),
        ((2, 3, 2), (3, 2, 4)),
    ],
)
@pytest.mark.parametrize("dtype", ["float64", "complex64", "int32"])
def test_dot(left, right, dtype):
    arrays = sample(*left, dtype=dtype), sample(*right, dtype=dtype, seed=1)
    check(T.dot, np.dot, *arrays, in_c=dtype != "int32")


def test_mixed_dtypes():
    check(T.dot, np.dot, sample(2, 3, dtype="int8"), sample(3, 2, dtype="float32"))


def test_an_operand_with_a_stride_of_zero():
    x, y, array = T.dmatrix(), T.dvector(), np.broadcast_to(sample(4), (4, 4))
    f = theano.function([x, y], [T.dot(x, x), T.dot(x.T, x), T.dot(y, x)])
    for got, left in zip(f(array, array[:, 0]), [array, array.T, array[:, 0]]):
        assert_close(got, left @ array)


@pytest.mark.parametrize("dtype", BLAS_DTYPES)
@pytest.mark.parametrize("m, n", [(3, 5), (0, 2), (2, 0), (1, 1), (301, 403)])
def test_gemv_and_ger(dtype, m, n):
    check(
        lambda a, u, v: [Gemv()(u, 2, a, v, -1), Ger()(a, 2, u, v)],
        lambda a, u, v: [2 * a @ v - u, a + 2 * np.outer(u, v)],
        *(sample(*shape, dtype=dtype).round() for shape in [(m, n), (m,), (n,)]),
        gradient=False,
    )


@pytest.mark.parametrize("axes", [0, 1, [[0, -1], [1, 0]]])
def test_tensordot(axes):
    check(
        lambda a, b: T.tensordot(a, b, axes),
        lambda a, b: np.tensordot(a, b, axes),
        sample(2, 3),
        sample(3, 2),
    )


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
def test_nan_and_mismatches(mode):
    z, x = T.dmatrices("z", "x")
    f = theano.function([z, x], Gemm()(z, 1, x, x, 0), mode)
    assert f(np.full((2, 2), np.nan), np.eye(2)).tolist() == [[1, 0], [0, 1]]
    assert np.isnan(f(np.eye(2), [[0, np.nan], [0, 0]])[0]).all()
    for shapes in [((2, 3), (2, 3)), ((1, 2), (2, 2))]:
        with pytest.raises(ValueError):
            f(*map(np.ones, shapes))


def among_nans(rng, dtype, *shape):
    """Small whole numbers, whose sums are exact, in a drawn layout inside an array of NaN."""
    is_turned, margin = rng.random() < 0.5, rng.choice([0, 3])
    *count, rows, columns = shape
    rows, columns = (columns, rows) if is_turned else (rows, columns)
    x = np.full((*count, rows, columns + margin), np.nan, dtype)[..., :columns]
    x[:] = rng.integers(-3, 4, x.shape)
    return x.swapaxes(-1, -2) if is_turned else x


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_way_to_compute_a_thin_product(dtype):
    rng, (x, y, z) = np.random.default_rng(0), [T.matrix(dtype=dtype) for _ in range(3)]
    plain = theano.function([x, y], T.dot(x, y), mode=FAST)
    added = theano.function([x, y, z], 3 * z + 2 * T.dot(x, y), mode=FAST)
    shapes = [(2, 3, 70001), (9, 1500, 900), (7000, 5, 40), (5, 7000, 40), (5000, 70, 300)]
    shapes += [(m, n, k) for m in (139, 40001) for n in (2, 3, 8, 16, 17) for k in (2, 5, 8, 9)]
    for _ in range(300):
        sides = [rng.integers(2, 10), rng.integers(2, 40), 2 ** rng.uniform(1, 11)]
        sides[1] *= rng.choice([1, 11])
        shapes.append(rng.permutation(sides).astype(int))
    for m, n, k in shapes:
        a, b, c = (among_nans(rng, dtype, *shape) for shape in [(m, k), (k, n), (m, n)])
        np.testing.assert_array_equal(added(a, b, c), 3 * c + 2 * (a @ b), str((m, n, k)))
        a[-1, -2], b[:, 0] = np.inf, 1  # which only one row may feel, and only once
        got = plain(a, b)
        np.testing.assert_array_equal(got[:-1], a[:-1] @ b, str((m, n, k)))
        assert got[-1, 0] == np.inf


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_outer_products(dtype):
    rng, (x, y) = np.random.default_rng(0), [T.matrix(dtype=dtype) for _ in range(2)]
    f = theano.function([x, y], T.dot(x, y), mode=FAST)
    for m, n in [(m, n) for m in (2, 9, 700) for n in (31, 32, 65, 1003)] * 4:
        a, b = among_nans(rng, dtype, m, 1), among_nans(rng, dtype, 1, n)
        np.testing.assert_array_equal(f(a, b), a * b, str((m, n)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_stacks_of_thin_products(dtype):
    rng, (x, y) = np.random.default_rng(1), [T.tensor3(dtype=dtype) for _ in range(2)]
    f = theano.function([x, y], T.batched_dot(x, y), mode=FAST)
    for _ in range(100):
        count, m, n, k = (2 ** rng.uniform(0, 7, 4)).astype(int)
        a, b = among_nans(rng, dtype, count, m, k), among_nans(rng, dtype, count, k, n)
        np.testing.assert_array_equal(f(a, b), a @ b, str((count, m, n, k)))

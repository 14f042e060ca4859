import numpy as np
import pytest
import scipy.sparse as sp

import theano
import theano.tensor as T
from theano import sparse as S
from theano.tests.sparse.support import check, declare, dense, matrix
from theano.tests.support import FAST, assert_close, op_names, python_nodes, sample

formats = pytest.mark.parametrize("format", ["csr", "csc"])


@formats
@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape, density", [((90, 60), 0.6), ((30, 4000), 0.02), ((4000, 30), 0.02), ((20_000, 4), 0.1)]
)
def test_kernels_for_any_width_and_any_number_of_threads(
    format, dtype, shape, density, monkeypatch
):
    value = matrix(format, *shape, dtype=dtype, density=density)
    x, y, z = declare(value), T.matrix(dtype=dtype), T.matrix(dtype=dtype)
    outputs = [S.dot(x, y), z - 2 * S.structured_dot(x, y), S.sampling_dot(z, y, x)]
    functions = []
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        functions.append(theano.function([x, y, z], outputs, FAST))
    assert op_names(functions[0]).keys() >= {"CompressedProduct", "SampledProduct"}
    for width in (0, 1, 3, 8, 14, 127):
        a, b, c = value.toarray(), *(sample(n, width, dtype=dtype) for n in shape[::-1])
        one, three = (map(dense, f(value, b, c)) for f in functions)
        for got, again, want in zip(one, three, [a @ b, c - 2 * a @ b, a * (c @ b.T)]):
            assert_close(got, want, 1e-3 if dtype == "float32" else None)
            np.testing.assert_array_equal(got, again)


def test_training_step_is_in_c_and_in_place():
    value, start = matrix("csr", 3, 4), sample(4, 2)
    x, w = declare(value), theano.shared(start)
    cost = (theano.dot(x, w) ** 2).sum()
    step = theano.function([x], cost, FAST, {w: w - 0.01 * T.grad(cost, w)})
    assert [type(node.op) for node in python_nodes(step)] == [S.CSMProperties]
    memory = w.get_value(borrow=True)
    step(value)
    assert w.get_value(borrow=True) is memory
    assert_close(memory, start - 0.02 * value.T @ (value @ start))


def test_products_that_are_left_alone():
    x = matrix("csr", 3, 4, dtype="int32")
    assert op_names(check(S.dot, np.dot, x, sample(4, 2, dtype="int32")))["Dot"] == 1
    x = matrix("csr", 3, 4)
    f = check(lambda x, y, b: x @ y + b, lambda x, y, b: x @ y + b, x, sample(4, 2), sample(2))
    assert [n.nin for n in f.maker.fgraph.apply_nodes if "Compressed" in str(n.op)] == [5]


def test_inverse_pairs_vanish():
    f = check(lambda x: -S.neg(x.T.T), np.array, matrix("csr", 3, 4))
    assert op_names(f) == {"DeepCopyOp": 1}
    assert op_names(check(lambda x: -x.T, lambda x: -x.T, matrix("csr", 3, 4)))["Neg"] == 1


def test_chain_of_structured_functions_builds_one_matrix():
    f = check(lambda x: S.sin(S.sqr(x)), lambda x: np.sin(x * x), matrix("csr", 3, 4))
    assert op_names(f)["WithData"] == op_names(f)["Merged"] == 1


@pytest.mark.parametrize(
    "cost",
    [
        lambda p, u: S.sp_sum(S.sqr(S.sampling_dot(u, u, p) - p)),
        lambda p, u: S.sp_sum(-S.sampling_dot(u, u, p).T * 2.0, 1).sum(),
        lambda p, u: S.sp_sum(S.sampling_dot(u, u, p) * p, 0).sum(),
        lambda p, u: S.dot(S.row_scale(p, u[:, 0]), u).sum(),
    ],
)
def test_nothing_is_made_dense(cost):
    p, u = S.csr_dmatrix(), T.dmatrix()
    f = theano.function([p, u], T.grad(cost(p, u), u), FAST)
    assert not op_names(f).keys() & {"Spread", "SparseFromDense", "DenseFromSparse", "Dot22"}
    assert f(sp.eye(10**6, format="csr"), np.ones((10**6, 1))).shape == (10**6, 1)
    small = S.as_sparse(matrix("csr", 3, 3))
    T.verify_grad(lambda u: cost(small, u), [sample(3, 2)], 1, mode=FAST)

"""The runtime's linear algebra against ``perform``, and the second tier against the runtime."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor import nlinalg, slinalg
from theano.tensor.linalg.systems import MATRIX_STRUCTURES, SolveDefinite, slogdet
from theano.tests.codegen.test_second_tier import Pair
from theano.tests.support import PYTHON, declare, python_nodes, sample, strided


def everything(a, b):
    definite = a.dot(a.T)
    solves = [slinalg.Solve(s, lower) for s in MATRIX_STRUCTURES[:4] for lower in (False, True)]
    return [
        *(solve(a, right) for solve in solves for right in (b, b[:, 0])),
        slinalg.solve_lower_triangular(a.T, b),
        SolveDefinite()(definite, b),
        slinalg.cholesky(definite),
        slinalg.Cholesky(lower=False)(definite),
        nlinalg.matrix_inverse(a),
        nlinalg.det(a[::-1]),
        *slogdet(a[::-1]),
    ]


def system(n, dtype):
    a = sample(n, n) / n**0.5 + np.diag(np.linspace(1.5, 2, n))
    return a.astype(dtype), sample(n, 40 if n > 99 else 3, dtype=dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("n", [1, 2, 5, 12, 13, 150])
def test_the_runtime_agrees_with_perform(n, dtype):
    a, b = system(n, dtype)
    inputs = [declare(a), declare(b)]
    fast, plain = (theano.function(inputs, everything(*inputs), m) for m in ("FAST_RUN", PYTHON))
    assert not theano.config.cxx or not python_nodes(fast)
    for layout in (np.array, np.asfortranarray, strided):
        for k, (got, want) in enumerate(zip(fast(layout(a), layout(b)), plain(a, b))):
            error = 2000 * np.finfo(dtype).eps
            np.testing.assert_allclose(got, want, error, error * abs(want).max(), err_msg=str(k))


@pytest.mark.parametrize("n", [3, 20])
def test_rows_are_exchanged(n):
    a, b = T.dmatrix(), T.dvector()
    matrix, right = np.roll(np.eye(n), 1, 0) + 1e-20 * np.eye(n), sample(n)
    x, size = theano.function([a, b], [slinalg.solve(a, b), nlinalg.det(a)])(matrix, right)
    np.testing.assert_allclose(x, np.roll(right, -1))
    assert size == (-1) ** (n - 1)


@pytest.mark.parametrize("n", [2, 20])
def test_what_is_not_plain_has_the_usual_answer_or_error(n):
    a, zeros = T.dmatrix(), np.zeros((n, n))
    for result in (slinalg.solve(a, a), slinalg.cholesky(a), nlinalg.matrix_inverse(a)):
        f = theano.function([a], result)
        assert f(zeros[:0, :0]).shape == (0, 0)
        for bad in (zeros, np.ones((n, n + 1))):
            with pytest.raises(np.linalg.LinAlgError):
                f(bad)
    f = theano.function([a], [nlinalg.det(a), *slogdet(a), slinalg.Cholesky(on_error="nan")(a)])
    *numbers, factor = f(zeros)
    assert numbers == [0, 0, -np.inf] and np.isnan(factor).all()
    assert np.isclose(f(np.diag(np.repeat([1e200, 1e-200], n // 2)))[0], 1)


@pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
@pytest.mark.parametrize(("n", "dtype"), [(2, "float64"), (4, "float32"), (7, "float64")])
def test_routines_have_the_same_bits_and_leave_errors_to_the_runtime(n, dtype):
    a, b = system(n, dtype)
    pair = Pair(everything, a, b)
    assert pair.second.fn.bound.shortcuts[0]
    pair(a[::-1].copy() + a / 9, b)
    with pytest.raises(np.linalg.LinAlgError):
        pair.second(0 * a, b)


@pytest.mark.parametrize("rank", [0, 1, 2, 4])
def test_the_third_derivative_of_a_determinant_at_any_rank(rank):
    weights = sample(2, 4, 4)

    def second(x):
        first = (T.grad(nlinalg.det(x), x) * weights[0]).sum()
        return T.grad(first, x) * weights[1]

    T.verify_grad(second, [sample(4, 4)[:, :rank] @ sample(4, 4, seed=1)[:rank]], mode=PYTHON)


def test_a_stored_solve_reads_the_triangle_that_its_structure_names():
    op = slinalg.Solve("lower_triangular")
    op.lower = False  # as format version 1 has it in gradients
    a, b = T.dmatrices("a", "b")
    values = np.tril(np.arange(1.0, 10).reshape(3, 3)), np.ones((3, 2))
    np.testing.assert_allclose(theano.function([a, b], op(a, b))(*values), np.linalg.solve(*values))

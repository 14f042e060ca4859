"""Stacks of matrices against NumPy, and the runtime against ``perform``."""

import numpy as np
import pytest
import scipy.linalg

import theano
import theano.tensor as T
from theano.gof.graph import nodes_in_order
from theano.scan_module import Scan
from theano.tensor import nlinalg, slinalg
from theano.tensor.linalg.systems import Cofactors, MatrixInverse, SolveDefinite
from theano.tests.support import PYTHON, declare, python_nodes, sample, strided

QUICK = theano.Mode("py", "fast_compile")


def definite(*stack, n=3, dtype="float64"):
    a = sample(*stack, n, n) / n**0.5
    return (a @ a.swapaxes(-1, -2) + np.eye(n) + a / 8).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_runtime_agrees_with_perform(dtype):
    a, b = T.tensor4(dtype=dtype), T.tensor4(dtype=dtype)
    kinds = "general", "symmetric", "lower_triangular", "upper_triangular"
    results = [
        *(slinalg.Solve(kind)(a, right) for kind in kinds for right in (b, b[..., 0])),
        SolveDefinite()(a, b),
        *(slinalg.Cholesky(lower)(a) for lower in (True, False)),
        nlinalg.matrix_inverse(a),
        Cofactors()(a),
        nlinalg.det(a[..., ::-1]),
        *T.linalg.slogdet(a[..., ::-1]),
    ]
    fast = theano.function([a, b], results, theano.Mode("cvm", None))
    plain = theano.function([a, b], results, PYTHON)
    assert not theano.config.cxx or not python_nodes(fast)
    for stack, n in [((2, 3), n) for n in (0, 1, 2, 3, 5, 13, 40)] + [((0, 2), 3), ((9, 7), 12)]:
        x, y = definite(*stack, n=n, dtype=dtype), sample(*stack, n, 4, dtype=dtype)
        wanted = plain(x, y)
        for layout in (np.array, np.asfortranarray, strided):
            for got, want in zip(fast(layout(x), layout(y)), wanted):
                error = 2000 * np.finfo(dtype).eps
                assert got.shape == want.shape
                np.testing.assert_allclose(got, want, error, error * abs(want).max(initial=0))


def test_one_bad_matrix():
    a, values = T.dtensor3(), definite(4)
    values[2] = 0
    np.testing.assert_allclose(T.linalg.det(a).eval({a: values}), np.linalg.det(values))
    factors = slinalg.Cholesky(on_error="nan")(a).eval({a: values})
    assert np.isnan(factors).all((1, 2)).tolist() == [False, False, True, False]
    for result in (T.linalg.inv(a), T.linalg.cholesky(a), T.linalg.solve(a, a)):
        with pytest.raises(np.linalg.LinAlgError):
            result.eval({a: values})
    with pytest.raises(ValueError, match="stacks differ"):
        slinalg.solve(a, a[1:]).eval({a: definite(4)})


FUNCTIONS = {
    "cholesky": lambda xp, a: xp.cholesky(a),
    "det": lambda xp, a: xp.det(a),
    "slogdet": lambda xp, a: xp.slogdet(a)[1],
    "inv": lambda xp, a: xp.inv(a),
    "pinv": lambda xp, a: xp.pinv(a[..., 1:]),
    "solve": lambda xp, a: xp.solve(a, a[..., 1:] ** 2),
    "solve a vector": lambda xp, a: xp.solve(a, a[0, 0, 0]),
    "solve by one matrix": lambda xp, a: xp.solve(a[0, 0], a),
    "solve, broadcast": lambda xp, a: xp.solve(a[:, :1], a[0]),
    "eigh": lambda xp, a: xp.eigh(a)[1] ** 2 * xp.eigvalsh(a)[..., None],
    "qr": lambda xp, a: xp.qr(a[..., 1:])[0] + xp.qr(a, "r")[..., 1:],
    "svd": lambda xp, a: xp.svd(a)[0] ** 2 + xp.svd(a, compute_uv=False)[..., None],
    "matrix_power": lambda xp, a: xp.matrix_power(a, -3) + xp.matrix_power(a, 0),
    "norm": lambda xp, a: xp.norm(a, "nuc", (-2, -1)),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_shapes_and_gradients(name):
    values, step = definite(2, 4), 1e-6 * sample(2, 4, 3, 3)
    a = declare(values)
    result, wanted = FUNCTIONS[name](T.linalg, a), FUNCTIONS[name](np.linalg, values)
    weights = sample(*wanted.shape)
    gradient = T.grad((result * weights).sum(), a)
    assert not any(isinstance(node.op, Scan) for node in nodes_in_order((), [gradient]))
    results = [result, gradient, T.Rop(result, a, T.as_tensor_variable(step))]
    got, slope, change = theano.function([a], results, QUICK)(values)
    np.testing.assert_allclose(got, wanted, 1e-9, 1e-12)
    up, down = (FUNCTIONS[name](np.linalg, values + sign * step) for sign in (1, -1))
    np.testing.assert_allclose((slope * step).sum(), ((up - down) * weights).sum() / 2, 1e-5)
    np.testing.assert_allclose(change, (up - down) / 2, 1e-5, 1e-12)
    assert tuple(theano.function([a], result.shape, PYTHON)(values)) == wanted.shape


def test_ops_that_go_through_the_stack_in_python():
    a, values = T.dtensor3(), definite(2)
    results = [slinalg.expm(a), nlinalg.det((4 * a).astype("int64")), T.linalg.eigvals(a)]
    f = theano.function([a], results, QUICK)
    wanted = scipy.linalg.expm(values), np.linalg.det(np.trunc(4 * values))
    for got, want in zip(f(values), [*wanted, np.linalg.eigvals(values + 0j)]):
        np.testing.assert_allclose(got, want)
    assert [x.shape for x in f(values[:0])] == [(0, 3, 3), (0,), (0, 3)]


def test_rewrites():
    a, values = T.dtensor3(), definite(2, n=20)
    product = theano.vmap(lambda x: T.dot(x**2, nlinalg.matrix_inverse(x).T))(a)
    f = theano.function([a], [product, T.log(nlinalg.det(1e30 * a))], PYTHON.including("fast_run"))
    assert not any(isinstance(node.op, MatrixInverse) for node in f.maker.fgraph.apply_nodes)
    wanted = values**2 @ np.linalg.inv(values).swapaxes(1, 2), np.linalg.slogdet(1e30 * values)[1]
    for got, want in zip(f(values), wanted):
        np.testing.assert_allclose(got, want)

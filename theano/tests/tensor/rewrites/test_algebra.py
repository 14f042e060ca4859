import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import (
    FAST,
    UNFUSED,
    rewritten,
    sample,
)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "exponent, stays",
    [(n, False) for n in (0, 1, 2, 7, 10, -1, -2, 0.5, -0.5)] + [(11, True), (1.5, True)],
)
def test_powers(exponent, stays, dtype):
    assert ("Pow" in rewritten(lambda x: x**exponent, sample(3, dtype=dtype, low=0.5))) == stays


def test_powers_of_integers():
    array = np.array([-1, 2, 100], "int8")
    assert "Pow" not in rewritten(lambda x: x**3, array)
    assert "Pow" not in rewritten(lambda x: x**2.0, array)
    assert "Pow" in rewritten(lambda x: x**-1, np.sign(array))


@pytest.mark.parametrize(
    "build, op, left",
    [
        (lambda x, y: x * x, "Mul", 0),
        (lambda x, y: x * y, "Mul", 1),
        (lambda x, y: T.switch(1, x[0], y), "Switch", 0),
        (lambda x, y: T.switch(0, x, y), "Switch", 0),
        (lambda x, y: T.switch(x > 0, y[0], y[0]), "Switch", 0),
        (lambda x, y: T.switch(x > 0, x, y), "Switch", 1),
        (lambda x, y: T.alloc(x[0], y.shape[0], 4).sum(), "Alloc", 0),
        (lambda x, y: T.alloc(x, 4, 3).sum(), "Alloc", 1),
    ],
)
def test_what_is_left(build, op, left):
    assert rewritten(build, sample(3), sample(3, seed=1))[op] == left


@pytest.mark.parametrize("dtype, last", [("float64", "Mul"), ("int8", "Sum")])
def test_a_factor_leaves_a_sum_unless_it_could_wrap(dtype, last):
    s, x = T.scalar(dtype=dtype), T.vector(dtype=dtype)
    f = theano.function([s, x], (s * x).sum(), UNFUSED)
    op = f.maker.fgraph.outputs[0].owner.op
    assert type(op if last == "Sum" else op.scalar_op).__name__ == last
    assert f(2, [100, 1]) == (202 if last == "Mul" else -54)


def test_an_empty_sum_of_infinities_is_zero():
    s, x = T.dscalar(), T.dvector()
    assert theano.function([s, x], T.alloc(s, x.shape[0]).sum(), FAST)(np.inf, []) == 0


def test_increments_are_chained():
    def gradient(x):
        return T.grad(T.sin(x[1:]).sum() + T.sin(x[[0, 0]]).sum(), x)

    def sets(x):
        return T.set_subtensor(x[1:], 1) + T.set_subtensor(x[:1], 2)

    ops = rewritten(gradient, sample(3))
    assert (ops["Add"], ops["Alloc"]) == (0, 1)
    assert rewritten(sets, sample(3))["Add"] == 1


def test_a_constant_takes_the_dtype_of_a_result_of_floats():
    def constant_dtype(x):
        (node,) = theano.function([x], 5 * x, mode=UNFUSED).maker.fgraph.apply_nodes
        return node.inputs[0].dtype

    assert constant_dtype(T.dscalar()) == "float64"
    assert constant_dtype(T.lscalar()) == "int8"

"""RopLop_checker, a base class for tests of users' ``R_op`` and ``grad``, and its own tests."""

from __future__ import annotations

import unittest
from typing import Any

import numpy as np

import theano
import theano.tensor as T
from theano.misc.doubleop import DoubleOp
from theano.tests import unittest_tools


class BreakRop(theano.compile.ViewOp):
    """The identity, without derivatives."""

    def grad(self, inputs: list[Any], output_grads: list[Any]) -> list[Any]:
        return [theano.gradient.grad_undefined(self, 0, inputs[0])]

    def R_op(self, inputs: list[Any], eval_points: list[Any]) -> list[Any]:
        raise ValueError("BreakRop has no R_op")


break_op = BreakRop()


class RopLop_checker(unittest.TestCase):
    """Compares ``Rop`` and ``Lop`` with a Jacobian that is built from gradients, row by row.

    Write the expression to check in terms of the vector `x`, of shape `in_shape`, or of the matrix
    `mx`, of shape `mat_in_shape`.
    """

    def setUp(self) -> None:
        self.rng = np.random.RandomState(unittest_tools.seed_rng())
        self.x, self.v = T.vectors("x", "v")
        self.mx, self.mv = T.matrices("mx", "mv")
        self.in_shape = (5 + self.rng.randint(3),)
        self.mat_in_shape = (5 + self.rng.randint(3), 5 + self.rng.randint(3))

    def check_rop_lop(self, y: Any, out_shape: tuple[int, ...]) -> None:
        """Check `y`, an expression of ``self.x`` whose shape is `out_shape`."""
        self._check(y, self.x, self.in_shape, out_shape)

    def check_mat_rop_lop(self, y: Any, out_shape: tuple[int, ...]) -> None:
        """Check `y`, an expression of ``self.mx`` whose shape is `out_shape`."""
        self._check(y, self.mx, self.mat_in_shape, out_shape)

    def check_nondiff_rop(self, y: Any) -> None:
        """Check that ``Rop`` refuses `y`, an expression of ``self.x``."""
        with self.assertRaises((ValueError, TypeError), msg=f"Rop accepted {y}"):
            T.Rop(y, self.x, self.v)

    def _check(self, y: Any, x: Any, in_shape: Any, out_shape: Any) -> None:
        point, right = (self.rng.uniform(size=in_shape).astype(x.dtype) for _ in range(2))
        left = np.asarray(self.rng.uniform(size=out_shape), y.dtype)
        v, u, k = x.type("v"), y.type("u"), T.lscalar("k")
        value, forward, backward = theano.function(
            [x, v, u], [y, T.Rop(y, x, v), T.Lop(y, x, u)], on_unused_input="ignore"
        )(point, right, left)
        self.assertEqual(value.shape, tuple(out_shape), "out_shape is not the shape of y")
        row = theano.function([x, k], T.grad(y.flatten()[k], x), on_unused_input="ignore")
        jacobian = np.array([row(point, i).ravel() for i in range(value.size)])
        self.assertEqual(forward.shape, value.shape, "Rop has the wrong shape")
        unittest_tools.assert_allclose(jacobian @ right.ravel(), forward.ravel())
        unittest_tools.assert_allclose(left.ravel() @ jacobian, backward.ravel())


class TestTheChecker(RopLop_checker):
    def test_accepts_right_derivatives(self) -> None:
        self.check_rop_lop(T.tanh(DoubleOp()(self.x)), self.in_shape)
        self.check_mat_rop_lop((self.mx**2).sum(axis=0), self.mat_in_shape[1:])

    def test_refuses_a_wrong_rop(self) -> None:
        class Wrong(DoubleOp):
            def R_op(self, inputs: list[Any], eval_points: list[Any]) -> list[Any]:
                return eval_points

        self.assertRaises(AssertionError, self.check_rop_lop, Wrong()(self.x), self.in_shape)

    def test_nondifferentiable(self) -> None:
        self.check_nondiff_rop(break_op(self.x))
        self.assertRaises(AssertionError, self.check_nondiff_rop, 2 * self.x)

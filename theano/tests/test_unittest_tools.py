import subprocess
import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests import unittest_tools as utt


class Transpose(theano.Op):
    """Right for a square matrix, whatever `honest` is."""

    __props__ = ("honest",)
    itypes = otypes = [T.dmatrix]

    def __init__(self, honest):
        self.honest = honest

    def perform(self, node, inputs, output_storage):
        output_storage[0][0] = inputs[0].T.copy()

    def infer_shape(self, node, shapes):
        return [shapes[0][::-1] if self.honest else shapes[0]]

    def grad(self, inputs, output_grads):
        return [output_grads[0].T if self.honest else output_grads[0]]


class TestInferShapeTester(utt.InferShapeTester):
    def check(self, honest, shape):
        x = T.dmatrix()
        self._compile_and_check([x], [Transpose(honest)(x)], [np.ones(shape)], Transpose)

    def test_tells_right_from_wrong(self):
        self.check(True, (2, 3))
        with pytest.raises(AssertionError, match="inferred shape"):
            self.check(False, (2, 3))

    def test_warns_of_equal_lengths(self):
        with pytest.warns(UserWarning, match="equal lengths"):
            self.check(False, (2, 2))


def test_verify_grad():
    utt.verify_grad(Transpose(True), [np.eye(2)])
    with pytest.raises(utt.verify_grad.E_grad):
        utt.verify_grad(Transpose(False), [np.eye(2)])


def test_seeds():
    assert (utt.fetch_seed(0), utt.fetch_seed("random"), utt.seed_rng("5")) == (0, None, 5)
    assert np.random.rand() == np.random.RandomState(5).rand()
    with theano.change_flags({"unittests.rseed": "x"}), pytest.raises(ValueError, match="'x'"):
        utt.fetch_seed()


def test_assert_allclose():
    utt.assert_allclose(np.zeros(2, "float32"), 1e-6)
    utt.assert_allclose(val1=1, val2=1.1, rtol=0.2)
    for pair in [(0.0, 1e-6), (np.nan, np.nan), ([1, 2], [1, 3])]:
        with pytest.raises(AssertionError):
            utt.assert_allclose(*pair)
    with theano.change_flags({"tensor.cmp_sloppy": 1}):
        utt.assert_allclose(0.0, 1e-6)


def test_mock_random_state():
    assert utt.MockRandomState(0.5).rand(2).tolist() == [0.5, 0.5]
    assert [utt.MockRandomState(v).randint(3, 7).item() for v in (0, 1)] == [3, 6]


def test_imports_without_pytest():
    code = "import sys; sys.modules['pytest'] = None; import theano.tests.unittest_tools"
    subprocess.run([sys.executable, "-c", code], check=True)

"""Files that four releases of the original saved, by ``write_training.py``."""

import io
import lzma
import pickle
from pathlib import Path

import numpy as np
import pytest

import theano
import theano.sparse
import theano.tensor as T
from theano.misc import pkl_utils

RELEASES = ["0.6.0", "0.7.0", "0.8.2", "1.0.5"]
QUICK = theano.Mode("py", "fast_run")


def read(release):
    with lzma.open(Path(__file__).with_name(f"training-{release}.xz.pkl")) as file:
        return dict(pickle.load(file))


SAVED = {release: read(release) for release in RELEASES}
CASES = [(release, text) for release in RELEASES for text in SAVED[release]]


def load(release, text):
    """What was loaded must be ours through and through, so it is saved and loaded once more."""
    return pickle.loads(pickle.dumps(pkl_utils.load(io.BytesIO(SAVED[release][text]))))


@pytest.mark.parametrize("release, text", [case for case in CASES if "(" in case[1]])
def test_a_cost_and_its_gradients_are_what_they_were(release, text):
    file = io.BytesIO(SAVED[release][text])
    inputs, outputs = pickle.loads(pickle.dumps(pkl_utils.load(file)))
    values, wanted = pkl_utils.load(file)
    results = theano.function(inputs, outputs, QUICK, on_unused_input="ignore")(*values)
    for got, want in zip(results, wanted, strict=True):
        assert (got.dtype, got.shape) == (want.dtype, want.shape)
        np.testing.assert_allclose(got, want, 1e-6, 1e-9)


@pytest.mark.parametrize("release, text", [case for case in CASES if "reference" in case[1]])
def test_a_reference_to_a_function_or_an_op_can_be_called(release, text):
    function, value, want = load(release, text)
    np.testing.assert_allclose(
        theano.function([], function(T.constant(value)), QUICK)(), want, 1e-6
    )


@pytest.mark.parametrize("release", RELEASES)
def test_a_training_function_goes_on_with_its_draws(release):
    train, weights = load(release, "function")
    for states, after in load(release, "calls"):
        np.testing.assert_allclose(train([[2.0, 0.5], [0.5, 3.0]]), states, 1e-6)
        np.testing.assert_allclose(weights.get_value(), after)


@pytest.mark.parametrize("release", RELEASES)
def test_a_sparse_shared_variable_opens(release):
    matrix = load(release, "sparse")
    assert theano.sparse.dot(matrix, np.ones(2)).eval().tolist() == [2, 7]

import numpy as np
import pytest

from theano.tensor.random.bernoulli import draw_binomial
from theano.tests.support import sample

SIZE = (40, 50)
EDGES = np.resize([0, 1, 0.5, 1e-20, 1 - 1e-16], 50)
# Each is the very number that is drawn, so rounding decides.
TIES = np.random.RandomState(3).random_sample(SIZE)
PROBABILITIES = [0.3, 0.5, 0.8, EDGES, TIES, sample(*SIZE, dtype="float32", low=0, high=1)]


@pytest.mark.parametrize("n", [1, 2])
@pytest.mark.parametrize("p", PROBABILITIES)
def test_samples_and_state_are_numpys(n, p):
    ours, theirs = np.random.RandomState(3), np.random.RandomState(3)
    got = draw_binomial(ours, np.asarray(n), np.asarray(p), SIZE)
    np.testing.assert_array_equal(got, theirs.binomial(n, p, SIZE))
    assert (got.dtype == bool) == (n == 1 and p is not TIES)
    assert ours.rand() == theirs.rand()


@pytest.mark.parametrize("p", [-0.1, 1.1, np.nan, [0.5, 0.5]])
def test_errors_are_numpys(p):
    with pytest.raises(ValueError):
        draw_binomial(np.random.RandomState(3), np.asarray(1), np.asarray(p), SIZE)

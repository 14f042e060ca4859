"""FAST_RUN agrees with unoptimized Python on random graphs."""

import pytest

from theano.tests.random_graphs import check_seed


@pytest.mark.parametrize("seed", range(150))
def test_optimizing_keeps_results(seed):
    check_seed(seed)

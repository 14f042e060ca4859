"""Every linker and optimizer agrees with unoptimized Python on random graphs."""

import pytest

from theano.tests.random_graphs.trial import check_seed


@pytest.mark.parametrize("seed", range(400))
def test_compiling_keeps_results(seed):
    check_seed(seed, generated=0.25)

"""Rewrites and derivatives stay finite and accurate at hostile values."""

import pytest

from theano.tests.hostile_graphs.trial import check_seed


@pytest.mark.parametrize("first", range(0, 200, 20))
def test_rewrites_obey_the_rule(first):
    for seed in range(first, first + 20):
        check_seed(seed, generated=0.1)

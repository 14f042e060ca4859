"""Everyday expressions give NumPy's answers."""

import pytest

from theano.tests.random_programs.trial import check_seed


@pytest.mark.parametrize("first", range(0, 1000, 50))
def test_the_same_text_gives_the_same_values(first):
    for seed in range(first, first + 50):
        check_seed(seed, generated=0.04)

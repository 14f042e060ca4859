"""Random updates of shared variables: working in place changes neither results nor failures."""

import random

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, PYTHON, UNFUSED, assert_close, sample

STEPS = [
    lambda a, b, i: a + b,
    lambda a, b, i: a.T,
    lambda a, b, i: a[::-1],
    lambda a, b, i: a - 0.5 * T.dot(b, b.T),
    lambda a, b, i: a + T.outer(b[0], a[1]),
    lambda a, b, i: T.inc_subtensor(a[i], b[:2]),
    lambda a, b, i: T.set_subtensor(a[1:], b[:-1]),
    lambda a, b, i: a - b.sum(1, keepdims=True),
]


def history(seed, mode):
    """Return the results and the states after three calls, of which the second may fail."""
    rng, x, i = random.Random(seed), T.dmatrix(), T.lvector()
    states = [theano.shared(sample(3, 3, seed=k)) for k in range(3)]
    pool = [*states, x]
    for _ in range(rng.randint(1, 7)):
        pool.append(rng.choice(STEPS)(*rng.choices(pool, k=2), i))
    updates = {state: rng.choice(pool[-4:]) for state in states}
    inputs = [theano.In(x, mutable=rng.random() < 0.5), i]
    f = theano.function(inputs, rng.choice(pool), mode, updates, on_unused_input="ignore")
    seen = []
    for rows in ([0, 0], [1, 9], [2, 1]):
        try:
            seen.append(f(sample(3, 3, seed=7), rows))
        except IndexError:
            seen.append(np.full((3, 3), np.nan))
        seen += [state.get_value() for state in states]
    return seen


@pytest.mark.parametrize("seed", range(40))
def test_every_mode_agrees(seed):
    wanted = history(seed, PYTHON)
    for mode in (FAST, UNFUSED, theano.Mode("vm_nogc", "fast_run")):
        assert_close(history(seed, mode), wanted, 1e-7)

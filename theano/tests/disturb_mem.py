"""Helps to find code whose results depend on the addresses of objects."""

import random

_kept = []


def disturb_mem():
    """Allocate a random number of objects, so that later ones get other addresses."""
    _kept[:] = [[None] * n for n in range(random.SystemRandom().randrange(100, 300))]

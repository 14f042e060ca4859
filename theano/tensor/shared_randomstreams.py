"""Random variables that draw from NumPy's generator, and keep its state between calls."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import TypeAlias, cast

import numpy as np

from theano.compile.sharedvalue import SharedVariable, shared, shared_constructor
from theano.gof.graph import Variable
from theano.gof.hints import Array
from theano.gof.pickling import Versioned
from theano.tensor import raw_random
from theano.tensor.random.seeds import hashed_seed

Seed: TypeAlias = int | np.integer | Sequence[int] | Array | None


class RandomStateSharedVariable(SharedVariable):
    """A shared ``numpy.random.RandomState``."""


@shared_constructor
def randomstate_constructor(
    value: object,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
) -> RandomStateSharedVariable:
    """Share a ``numpy.random.RandomState``."""
    if not isinstance(value, np.random.RandomState):
        raise TypeError("it is not a RandomState")
    value = value if borrow else copy.deepcopy(value)
    return RandomStateSharedVariable(
        name, raw_random.random_state_type, value, strict, allow_downcast
    )


def _seeder(seed: Seed) -> np.random.RandomState:
    """Return ``RandomState(seed)``, also for the integers that it refuses."""
    if isinstance(seed, (int, np.integer)) and not 0 <= int(seed) < 2**32:
        seed = hashed_seed(seed, 8)
    return np.random.RandomState(seed)


def _next_generator(seeder: np.random.RandomState) -> np.random.RandomState:
    return np.random.RandomState(int(seeder.randint(2**30)))


class RandomStreams(raw_random.RandomStreamsBase, Versioned):
    """Makes random variables, each with a generator of its own that derives from `seed`.

    A variable's ``rng`` is its shared generator, and its ``update`` the pair that advances it.
    """

    def __init__(self, seed: Seed = None) -> None:
        self.state_updates: list[tuple[SharedVariable, Variable]] = []
        self.default_instance_seed = seed
        self.gen_seedgen = _seeder(seed)

    def updates(self) -> list[tuple[SharedVariable, Variable]]:
        """Return the pair of a state and its next value for each variable made so far."""
        return list(self.state_updates)

    def seed(self, seed: Seed = None) -> None:
        """Restart all variables, present and future, from `seed`; by default the first seed."""
        self.gen_seedgen = _seeder(self.default_instance_seed if seed is None else seed)
        for state, _ in self.state_updates:
            state.set_value(_next_generator(self.gen_seedgen), borrow=True)

    def gen(
        self, op: raw_random.Distribution, *args: object, **kwargs: object
    ) -> raw_random.Sample:
        """Return the sample of ``op(state, *args, **kwargs)``, for a new shared state."""
        state = shared(_next_generator(self.gen_seedgen), borrow=True)
        state.tag.is_rng = True
        state.default_update, sample = cast("list[raw_random.Sample]", op(state, *args, **kwargs))
        sample.rng, sample.update = state, (state, state.default_update)
        self.state_updates.append(sample.update)
        return sample

    def __getitem__(self, item: SharedVariable) -> np.random.RandomState:
        """Return the generator inside `item`, the ``rng`` of a variable."""
        return cast("np.random.RandomState", item.get_value(borrow=True))

    def __setitem__(self, item: SharedVariable, val: np.random.RandomState) -> None:
        """Make `item`, the ``rng`` of a variable, draw from `val`."""
        item.set_value(val, borrow=True)

"""The steps of the runtime's ``Tape``, in the order and the forms of ``native/vm/tape.c``."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np

from theano.gof.hints import Cell
from theano.gpu.layout import phantom

TapeStep: TypeAlias = tuple[object, ...]
Cells: TypeAlias = Iterable[Cell]


def move(targets: Cells, sources: Cells) -> TapeStep:
    """Copy references."""
    return 0, tuple(targets), tuple(sources)


def clear(cells: Cells) -> TapeStep:
    """Empty `cells`."""
    return 1, tuple(cells)


def same(cell: Cell, reference: Callable[[], object]) -> TapeStep:
    """Stop unless `cell` holds the object of a weak `reference`."""
    return 2, cell, reference


def shaped(cell: Cell, model: np.ndarray) -> TapeStep:
    """Stop unless `cell` holds an array with the shape and the dtype of `model`."""
    return 3, cell, phantom(model.shape, None, model.dtype)


def equal(cell: Cell, model: np.ndarray) -> TapeStep:
    """Stop unless `cell` holds the same bits as `model`."""
    return 4, cell, np.array(model, order="C")


def run(
    thunk: Callable[[], object], inputs: Cells, sources: Cells, outputs: Cells, targets: Cells
) -> TapeStep:
    """Call `thunk` with `sources` in its cells `inputs`, and take its `outputs` to `targets`."""
    return 5, thunk, tuple(inputs), tuple(sources), tuple(outputs), tuple(targets)


def send(cell: Cell, word: int) -> TapeStep:
    """Make the array in `cell` contiguous, and put its address in a `word`."""
    return 6, cell, word


def receive(cell: Cell, model: np.ndarray, word: int) -> TapeStep:
    """Fill `cell` with an array like `model`, copied from the address in a `word`."""
    return 7, cell, phantom(model.shape, None, model.dtype), word


def calls(positions: Iterable[int], leaving: int, lock: object) -> TapeStep:
    """Make the calls that begin at these words, and stop if one fails.

    The call at `leaving`, unless that is -1, undoes the first, and is made last in any case.
    """
    return 8, np.fromiter(positions, "int64"), leaving, lock

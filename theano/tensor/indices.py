"""The index of ``x[index]``, split into a fixed description and its symbolic parts.

A description is a tuple with an entry for each part of the index: an int, None for a new axis, a
`Slice`, `SCALAR` or `ARRAY`. The last two, also within a slice, stand for the next input. An
Ellipsis stands for no axis. It is kept only where it parts index arrays, so that their axes move.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Sequence
from types import EllipsisType
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from theano.gof.graph import Constant, Variable
from theano.gof.hints import Array
from theano.gof.nativeop import Parameter
from theano.scalar import logic
from theano.scalar.dtypes import KIND
from theano.scalar.types import Scalar
from theano.scalar.weak import is_truth
from theano.tensor.methods import Index
from theano.tensor.shape import as_integer, require, shape_i
from theano.tensor.type_other import as_python
from theano.tensor.var import Tensor, as_tensor_variable, constant, holds_variables

SCALAR, ARRAY = "scalar", "array"
_LIMIT = 2**63 - 1


class TooManyIndices(IndexError, ValueError):
    """An index has more entries than the tensor has axes."""


class Slice(NamedTuple):
    """A slice that can be hashed. Each part is None, an int or `SCALAR`."""

    start: int | str | None = None
    stop: int | str | None = None
    step: int | str | None = None


Entry: TypeAlias = int | str | Slice | EllipsisType | None
Description: TypeAlias = tuple[Entry, ...]
#: What `result_axes` says of one axis.
ResultAxis: TypeAlias = tuple[int, slice] | list[tuple[int, int]] | None


def described(idx_list: Iterable[object]) -> Description:
    """Return a description that may have been written with slices and Scalar types."""

    def part(value: Any) -> Any:
        return SCALAR if isinstance(value, Scalar) else value

    return tuple(
        Slice(*map(part, (e.start, e.stop, e.step))) if isinstance(e, slice) else part(e)
        for e in idx_list
    )


def filled(description: Description, values: Iterable[object]) -> tuple[Any, ...]:
    """Return the index that `description` stands for, given the `values` of its inputs."""
    remaining = iter(values)

    def part(value: Any) -> Any:
        return next(remaining) if isinstance(value, str) else value

    return tuple(
        slice(*[part(p) for p in e]) if isinstance(e, Slice) else part(e) for e in description
    )


def for_numpy(description: Description, values: Sequence[Array]) -> tuple[Any, ...]:
    """Return the index for NumPy. The final Ellipsis keeps a single item an array."""
    for value in values:
        if value.dtype == "uint64" and value.ndim and (value > _LIMIT).any():
            raise IndexError(f"index {value.max()} is out of bounds")
    index = filled(description, [v if v.ndim else min(int(v), _LIMIT) for v in values])
    return index if ... in description else (*index, ...)


def _number(value: Any, inputs: list[Tensor], role: str) -> int | str:
    if isinstance(value, Constant) and getattr(value.type, "ndim", None) == 0:
        value = value.data[()]
    if isinstance(value, Variable):
        inputs.append(as_integer(value, role))
        return SCALAR
    try:
        return max(-_LIMIT, min(operator.index(value), _LIMIT))
    except TypeError:
        raise TypeError(f"{role} must be an integer, got {value!r}") from None


def _as_part(part: object) -> Any:
    """Turn a list or an array into a variable."""
    if isinstance(part, (bool, np.bool_)):
        raise TypeError("a lone boolean cannot be an index")
    if isinstance(part, (list, tuple, range, np.ndarray)):
        empty = not holds_variables(part) and np.size(part) == 0
        is_untyped = empty and not isinstance(part, np.ndarray)
        return constant(part, dtype="int64") if is_untyped else as_tensor_variable(part)
    return as_python(part)


def _is_mask(part: object) -> bool:
    return isinstance(part, Variable) and is_truth(part)


def _mask_indices(x: Tensor, first: int, mask: Tensor) -> Sequence[Tensor]:
    if mask.ndim == 0:
        raise TypeError('a lone truth value cannot be an index; for 0 or 1, use astype("int64")')
    fits = [logic.eq(shape_i(mask, k), shape_i(x, first + k)) for k in range(mask.ndim)]
    message = "a boolean index must have the shape of the axes that it indexes"
    return require(mask, IndexError, message, *fits).nonzero()


def _expanded(x: Tensor, index: Index) -> Iterator[Any]:
    """Yield the parts of `index`, with the Ellipsis spelled out and masks as integer arrays."""
    is_sequence = isinstance(index, tuple) or (
        isinstance(index, list)
        and any(p is None or p is ... or isinstance(p, slice) for p in index)
    )
    parts = [
        _as_part(part) for part in (cast("Sequence[Index]", index) if is_sequence else [index])
    ]
    widths = [0 if p is None or p is ... else p.ndim if _is_mask(p) else 1 for p in parts]
    if sum(widths) > x.ndim:
        raise TooManyIndices(
            f"too many indices: {x} has {x.ndim} dimensions, but {sum(widths)} were indexed"
        )
    if sum(p is ... for p in parts) > 1:
        raise IndexError("an index can have only one ellipsis")
    axis = 0
    for part, width in zip(parts, widths):
        if part is ...:
            width = x.ndim - sum(widths)
            yield from [slice(None)] * width if width else [part]
        else:
            yield from _mask_indices(x, axis, part) if _is_mask(part) else [part]
        axis += width


def split_index(x: Tensor, index: Index) -> tuple[Description, list[Tensor]]:
    """Return the description of `index`, as written in ``x[index]``, and its symbolic inputs."""
    entries: list[Entry] = []
    inputs: list[Tensor] = []
    for part in _expanded(x, index):
        if part is None or part is ...:
            entries.append(part)
        elif isinstance(part, slice):
            bounds = (part.start, part.stop, part.step)
            entry = Slice(
                *[b if b is None else _number(b, inputs, "a bound of a slice") for b in bounds]
            )
            if entry.step == 0:
                raise ValueError("slice step cannot be zero")
            entries.append(entry)
        elif isinstance(part, Variable) and getattr(part.type, "ndim", None):
            part = cast("Tensor", part)
            if KIND[part.dtype] not in "iu":
                raise TypeError(
                    f"an array of indices must hold integers, but {part} is a {part.type}"
                )
            entries.append(ARRAY)
            inputs.append(part)
        else:
            entries.append(_number(part, inputs, "an index"))
    plain: list[Entry] = [entry for entry in entries if entry is not ...]
    if array_position(tuple(plain)) <= array_position(tuple(entries)):
        entries = plain
    # After an Ellipsis they count, since that would otherwise take their axes.
    while entries and entries[-1] == Slice() and ... not in entries:
        entries.pop()
    return tuple(entries), inputs


def array_position(description: Description) -> int:
    """Return how many axes of the result precede those of the index arrays.

    As in NumPy, they stay in place if the arrays and integers are adjacent, and else go first.
    """
    picks = [k for k, entry in enumerate(description) if isinstance(entry, (int, np.integer, str))]
    return picks[0] if ARRAY in description and picks[-1] - picks[0] == len(picks) - 1 else 0


def result_axes(description: Description, ndim: int, inputs: Sequence[Tensor]) -> list[ResultAxis]:
    """Say what each axis of the result is.

    That is None for a new one, ``(axis, slice)`` for a part of an axis of x, or a list of the
    ``(position, axis)`` of those index arrays among `inputs` that are not broadcastable along it.
    """
    axes: list[ResultAxis] = []
    source = 0
    for entry, part in zip(description, filled(description, inputs)):
        if entry is None or isinstance(entry, Slice):
            axes.append(None if entry is None else (source, part))
        source += entry not in (None, ...)
    axes += [(axis, slice(None)) for axis in range(source, ndim)]
    arrays = [(k, x) for k, x in enumerate(inputs) if x.ndim]
    rank, position = max((x.ndim for _, x in arrays), default=0), array_position(description)
    axes[position:position] = [
        [(k, x.ndim + d) for k, x in arrays if x.ndim + d >= 0 and not x.broadcastable[d]]
        for d in range(-rank, 0)
    ]
    return axes


def native_params(description: Description, sets: bool = False) -> dict[str, Parameter]:
    """Return the parameters of the runtime's operations on indices."""
    entries: list[str] = []
    numbers: list[int | str | None] = []
    for entry in description:
        if isinstance(entry, Slice):
            entries.append("slice")
            numbers += entry
        elif entry is not ...:
            entries.append(
                "new_axis" if entry is None else "array" if entry == ARRAY else "integer"
            )
            numbers += entry, None, None
    return {
        "sets": sets,
        "position": array_position(description),
        "count": len(entries),
        "entries": entries,
        "sources": [
            "omitted" if n is None else "input" if isinstance(n, str) else "constant"
            for n in numbers
        ],
        "constants": [0 if n is None or isinstance(n, str) else n for n in numbers],
    }


def index_text(description: Description, inputs: Iterable[Variable | str]) -> list[Variable | str]:
    """Return the index as pieces of text, with `inputs` where they belong."""
    pieces: list[Variable | str] = []
    for part in filled(description, inputs):
        bounds = (
            [part.start, ":", part.stop, *([] if part.step is None else [":", part.step])]
            if isinstance(part, slice)
            else ["None" if part is None else "..." if part is ... else part]
        )
        pieces += [
            ", ",
            *(b if isinstance(b, Variable) else str(b) for b in bounds if b is not None),
        ]
    return pieces[1:]


def check_bounds(x: np.ndarray, index: tuple[Any, ...]) -> None:
    """Refuse an index array out of bounds, which NumPy before 2.3 allows if the result is empty."""
    entries = [entry for entry in index if entry is not None]
    skipped = [slice(None)] * (x.ndim - len(entries) + 1)
    entries = [part for entry in entries for part in (skipped if entry is ... else [entry])]
    lengths = [len(range(n)[e]) for n, e in zip(x.shape, entries) if isinstance(e, slice)]
    if all(lengths):
        return
    arrays = {axis: np.asarray(e) for axis, e in enumerate(entries) if not isinstance(e, slice)}
    for axis, array in arrays.items() if all(a.size for a in arrays.values()) else ():
        for k in (int(array.min()), int(array.max())):
            if not -x.shape[axis] <= k < x.shape[axis]:
                raise IndexError(
                    f"index {k} is out of bounds for axis {axis} with size {x.shape[axis]}"
                )

"""The many forms in which `scan` takes its arguments, and in which a step gives its results."""

from __future__ import annotations

import operator
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from theano.gof.graph import Variable
from theano.gof.utils import as_list, as_pairs
from theano.scalar.operators import TensorLike
from theano.tensor.var import Tensor, as_tensor_variable


class until:
    """Returned last by a step, this ends the loop after a step in which `condition` holds."""

    def __init__(self, condition: TensorLike) -> None:
        self.condition = as_tensor_variable(condition)
        if self.condition.ndim:
            raise TypeError(
                f"the condition of until must be a scalar, but {self.condition} is a "
                f"{self.condition.type}"
            )


class Tapped(NamedTuple):
    """A sequence or an initial state, the offsets at which a step reads it, and its `label`.

    An output that is not fed back has no `taps`, and then its `var` is None, and is never read.
    """

    var: Tensor
    taps: list[int]
    label: str


def listed(value: object) -> list[Any]:
    """Return None as no items, and a single item as a list."""
    return [] if value is None else as_list(value)


def as_variable(value: object) -> Tensor:
    """Return a variable as it is, and anything else as a tensor."""
    return cast("Tensor", value) if isinstance(value, Variable) else as_tensor_variable(value)


def _as_array(value: object) -> Tensor:
    return as_tensor_variable(value) if hasattr(value, "_as_TensorVariable") else as_variable(value)


def label_of(role: str, position: int, var: object) -> str:
    """Return how errors refer to an argument."""
    name = getattr(var, "name", None)
    return f"{role} {position}{f' ({name})' if name else ''} of scan"


def _tapped(given: object, key: str, role: str, position: int, default: int) -> Tapped:
    entry = given if isinstance(given, Mapping) else {key: given}
    value = entry.get(key)
    label = label_of(role, position, value)
    # "inplace" offered memory for a state, which the loop now finds by itself.
    if unknown := sorted(entry.keys() - {key, "taps", "inplace"}):
        raise TypeError(f"{label} takes the keys {key!r} and 'taps', not {unknown}")
    taps = [operator.index(tap) for tap in listed(entry.get("taps"))]
    if value is None and taps:
        raise ValueError(f"{label} has taps, but no {key!r}")
    return Tapped(
        cast("Tensor", None) if value is None else _as_array(value),
        taps or [default] * (value is not None),
        label,
    )


def read_sequences(sequences: object) -> list[Tapped]:
    """Return the `sequences` of `scan`."""
    found = [_tapped(entry, "input", "sequence", k, 0) for k, entry in enumerate(listed(sequences))]
    for var, _, label in found:
        if var is None or not getattr(var, "ndim", 0):
            raise TypeError(f"{label} must have at least one dimension")
    return found


def read_states(outputs_info: object) -> list[Tapped]:
    """Return the `outputs_info` of `scan`. An output that is not fed back has no taps."""
    found = [
        _tapped(entry, "initial", "output", k, -1) for k, entry in enumerate(listed(outputs_info))
    ]
    for var, taps, label in found:
        if any(tap >= 0 for tap in taps):
            raise ValueError(f"the taps of {label} must be negative, got {taps}")
        if taps not in ([], [-1]) and not var.ndim:
            raise TypeError(
                f"with the taps {taps}, the initial state of {label} needs a first axis for the "
                "past steps"
            )
    return found


def _are_updates(value: object) -> bool:
    is_pairs = isinstance(value, (list, tuple)) and all(
        isinstance(p, (list, tuple)) and len(p) == 2 and hasattr(p[0], "container") for p in value
    )
    return isinstance(value, Mapping) or (is_pairs and bool(value))


def read_step(
    returned: Any,
) -> tuple[list[Tensor], list[tuple[Variable, object]], Tensor | None]:
    """Return the outputs, the updates and the condition, or None, that a step has returned."""
    parts = [returned] if _are_updates(returned) else list(listed(returned))
    stop = parts.pop().condition if parts and isinstance(parts[-1], until) else None
    updates = [pair for part in parts if _are_updates(part) for pair in as_pairs(part)]
    outputs = [item for part in parts if not _are_updates(part) for item in listed(part)]
    if any(isinstance(item, until) for item in outputs):
        raise ValueError("until must be the last thing that a step returns")
    return [_as_array(item) for item in outputs], updates, stop

"""Names that earlier releases gave to ops, where we build the result from other ops.

An instance is called as the op was. It never appears in a graph.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, ClassVar

from theano.gof.graph import Symbolic
from theano.tensor import creation, cumulative, diagonals, picking, repeating, statistics
from theano.tensor.shape import flatten


@dataclass(frozen=True)
class Recipe:
    """Passes its fields to `function`, by name, behind the inputs."""

    function: ClassVar[Any]

    def __call__(self, *inputs: Any) -> Symbolic:
        return type(self).function(*inputs, **vars(self))


def _recipe(name: str, function: Any, **defaults: Any) -> Any:
    members = {
        "function": function,
        "__annotations__": dict.fromkeys(defaults, Any),
        "__doc__": f"Calls `{function.__name__}`.",
        "__module__": __name__,
    }
    return dataclass(frozen=True)(type(name, (Recipe,), members | defaults))


Flatten = _recipe("Flatten", flatten, outdim=1)
Tile = _recipe("Tile", repeating.tile, ndim=None)
Mean = _recipe("Mean", statistics.mean, axis=None)
Choose = _recipe("Choose", picking.choose, mode="raise")
PermuteRowElements = _recipe("PermuteRowElements", picking.permute_row_elements)
RepeatOp = _recipe("RepeatOp", repeating.repeat, axis=None)
CumsumOp = _recipe("CumsumOp", cumulative.cumsum, axis=None)
CumprodOp = _recipe("CumprodOp", cumulative.cumprod, axis=None)
DiffOp = _recipe("DiffOp", cumulative.diff, n=1, axis=-1)
Bartlett = _recipe("Bartlett", creation.bartlett)
FillDiagonal = _recipe("FillDiagonal", diagonals.fill_diagonal)
FillDiagonalOffset = _recipe("FillDiagonalOffset", diagonals.fill_diagonal_offset)

"""Names that earlier releases gave to ops, where we build the result from other ops.

An instance is called as the op was. It never appears in a graph.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import ClassVar

from theano.gof.graph import Variable
from theano.tensor import creation, cumulative, diagonals, picking, repeating, statistics
from theano.tensor.shape import flatten
from theano.tensor.var import Tensor


class Recipe:
    """Passes its options, which `defaults` lists, to `function` by name, behind the inputs."""

    function: ClassVar[Callable[..., Tensor]]
    defaults: ClassVar[dict[str, object]]

    def __init__(self, *args: object, **options: object) -> None:
        names = list(self.defaults)
        if len(args) > len(names) or not set(options) <= set(names[len(args) :]):
            raise TypeError(f"{type(self).__name__} takes the options {names}, each at most once")
        vars(self).update(self.defaults | dict(zip(names, args)) | options)

    def __call__(self, *inputs: object) -> Tensor:
        return type(self).function(*inputs, **vars(self))

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(type(self))


def recipe(
    name: str, function: Callable[..., Variable | Sequence[Variable]], **defaults: object
) -> type[Recipe]:
    """Return the class `name`, as one of the caller's module, whose instances call `function`."""
    home = sys._getframe(1).f_globals["__name__"]
    doc = f"``{name}(...)`` is called like an op, and builds its result with `{function.__name__}`."
    if defaults:
        options = ", ".join(f"{option}={value!r}" for option, value in defaults.items())
        doc += f" Its options default to ``{options}``."
    members = {"function": function, "defaults": defaults, "__doc__": doc, "__module__": home}
    return type(name, (Recipe,), members)


Flatten = recipe("Flatten", flatten, outdim=1)
Tile = recipe("Tile", repeating.tile, ndim=None)
Mean = recipe("Mean", statistics.mean, axis=None)
Choose = recipe("Choose", picking.choose, mode="raise")
PermuteRowElements = recipe("PermuteRowElements", picking.permute_row_elements)
RepeatOp = recipe("RepeatOp", repeating.repeat, axis=None)
CumsumOp = recipe("CumsumOp", cumulative.cumsum, axis=None)
CumprodOp = recipe("CumprodOp", cumulative.cumprod, axis=None)
DiffOp = recipe("DiffOp", cumulative.diff, n=1, axis=-1)
Bartlett = recipe("Bartlett", creation.bartlett)
FillDiagonal = recipe("FillDiagonal", diagonals.fill_diagonal)
FillDiagonalOffset = recipe("FillDiagonalOffset", diagonals.fill_diagonal_offset)

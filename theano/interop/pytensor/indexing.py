"""The rows of ``x[index]``, and of the ops that write there."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pytensor.graph import basic as theirs

from theano.gof.graph import Constant, Variable
from theano.interop.pytensor.table import plain_rows, row
from theano.interop.pytensor.types import in_dtype
from theano.tensor.subtensor import getitem, inc_subtensor
from theano.tensor.type import is_tensor
from theano.tensor.type_other import make_slice
from theano.tensor.var import Tensor


def _plain(part: Variable) -> object:
    """Return None and slices as themselves."""
    if is_tensor(part) or not isinstance(part, Constant):
        return part
    return part.data


def _index(node: theirs.Apply, inputs: Sequence[Variable]) -> tuple[Any, ...]:
    """In ``idx_list``, whatever is not None or a slice stands for the next input."""
    parts = iter([_plain(x) for x in inputs])
    if not hasattr(node.op, "idx_list"):
        return tuple(parts)

    def filled(entry: object) -> object:
        if isinstance(entry, slice):
            return slice(*map(filled, (entry.start, entry.stop, entry.step)))
        return None if entry is None else next(parts)

    return tuple(map(filled, node.op.idx_list))


@row("Subtensor AdvancedSubtensor AdvancedSubtensor1")
def _read(node: theirs.Apply, x: Tensor, *inputs: Variable) -> Tensor:
    return getitem(x, _index(node, inputs))


@row("IncSubtensor AdvancedIncSubtensor AdvancedIncSubtensor1")
def _write(node: theirs.Apply, x: Tensor, y: Tensor, *inputs: Variable) -> Tensor:
    part, sets = getitem(x, _index(node, inputs)), node.op.set_instead_of_inc
    if getattr(node.op, "ignore_duplicates", False) and not sets:
        y, sets = part + y, True
    return inc_subtensor(part, in_dtype(y, x.dtype), set_instead_of_inc=sets)


plain_rows({"MakeSlice": lambda *bounds: make_slice(*map(_plain, bounds))})

"""Helpers for code that works with tensors and their values."""

from __future__ import annotations

import hashlib
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from theano.compile.function import function
from theano.compile.mode import Mode
from theano.configdefaults import config
from theano.gof.fg import FunctionGraph
from theano.gof.hints import TypeVar
from theano.tensor.shape import ShapeReader, shape
from theano.tensor.type import is_tensor
from theano.tensor.var import Tensor

Key = TypeVar("Key")


def _asarray(
    a: object, dtype: str | np.dtype | type, order: Literal["C", "F", "A", "K"] | None = None
) -> np.ndarray:
    """Return `a` as an array of `dtype`, which may be "floatX".

    Of two types that are laid out alike, such as long and long long, it has the one asked for.
    """
    dtype = np.dtype(config.floatX if str(dtype) == "floatX" else dtype)
    array = np.asarray(a, dtype, order)
    return array if array.dtype.num == dtype.num else array.view(dtype)


def hash_from_ndarray(data: np.ndarray) -> str:
    """Return a digest of the items, shape and dtype of an array."""
    layout = repr((data.shape, data.dtype.descr)).encode()
    return hashlib.sha256(layout + data.tobytes()).hexdigest()


def hash_from_dict(d: Mapping[Key, object]) -> int:
    """Return a hash of a dict, whose values may be lists. Only an OrderedDict's order counts."""
    items = [(key, tuple(value) if isinstance(value, list) else value) for key, value in d.items()]
    return hash(tuple(items) if isinstance(d, OrderedDict) else frozenset(items))


def shape_of_variables(
    fgraph: FunctionGraph, input_shapes: Mapping[Tensor, Sequence[int]]
) -> dict[Tensor, tuple[int, ...]]:
    """Return the shape of each tensor in `fgraph`, given those of its inputs, by inference."""
    if strangers := [var for var in input_shapes if var not in fgraph.inputs]:
        raise ValueError(
            f"{strangers[0]} is not an input of the graph; was that built with clone=False?"
        )
    given = {var: var.type() for var in input_shapes}
    tensors = [var for var in fgraph.variables if is_tensor(var)]
    measure = function(
        list(given.values()),
        [shape(var) for var in tensors],
        givens=given,
        mode=Mode("py", "fast_run").excluding("fusion", "inplace"),
        accept_inplace=True,
        on_unused_input="ignore",
    )
    inferred = measure.maker.fgraph
    for var, stand_in in zip(given, inferred.inputs):
        if not all(
            isinstance(getattr(user, "op", None), ShapeReader)
            for user, _ in inferred.uses[stand_in]
        ):
            raise ValueError(f"a shape in the graph cannot be told without the values of {var}")
    blanks = [np.broadcast_to(np.zeros((), var.dtype), input_shapes[var]) for var in given]
    return {var: tuple(found.tolist()) for var, found in zip(tensors, measure(*blanks))}

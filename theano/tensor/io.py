"""Reading a tensor from a file while a function runs."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from theano.gof.graph import Apply, Constant, Symbolic, Variable
from theano.gof.op import Cell, Op
from theano.gof.type import generic
from theano.scalar.dtypes import dtype_name
from theano.tensor.type import TensorType


class LoadFromDisk(Op):
    """The array in a ``.npy`` file. With `mmap_mode` "c", only the parts that are used are read."""

    __props__ = ("dtype", "broadcastable", "mmap_mode")

    def __init__(self, dtype: Any, broadcastable: Iterable[Any], mmap_mode: Any = None) -> None:
        if mmap_mode not in (None, "c"):
            raise ValueError(f'mmap_mode must be None or "c", got {mmap_mode!r}')
        self.dtype, self.broadcastable = dtype_name(dtype), tuple(map(bool, broadcastable))
        self.mmap_mode = mmap_mode

    def make_node(self, path: Any) -> Apply:  # type: ignore[override]
        path = path if isinstance(path, Variable) else Constant(generic, path)
        return Apply(self, [path], [TensorType(self.dtype, self.broadcastable)()])

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        (path,) = inputs
        array = np.load(path, self.mmap_mode, allow_pickle=False)
        if not isinstance(array, np.ndarray):
            array.close()
            raise ValueError(f"{path} is an archive, not a .npy file")
        if array.dtype.name != self.dtype:
            raise TypeError(f"{path} holds {array.dtype}, not {self.dtype}")
        output_storage[0][0] = node.outputs[0].type.filter(np.asarray(array, self.dtype))

    def do_constant_folding(self, node: Apply) -> bool:
        # The file may change between calls.
        return False


def load(path: Any, dtype: Any, broadcastable: Iterable[Any], mmap_mode: Any = None) -> Symbolic:
    """Return the array in the ``.npy`` file `path`, a name or a variable of ``Generic`` type."""
    return LoadFromDisk(dtype, broadcastable, mmap_mode)(path)

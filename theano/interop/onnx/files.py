"""Writing a model, with its weights inside it or, if they are too large, in a file beside it."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import onnx

from theano.gof.files import replacing, write_whole
from theano.gof.hints import Array, FilePath
from theano.interop.onnx.net import code_of

#: Protobuf cannot hold 2 GiB. The margin is for the names and shapes of the arrays.
LARGEST_FILE = 2**31 - 2**26
_SMALLEST_OUTSIDE = 1024
_PAGE = 4096


def _raw(array: Array) -> memoryview:
    return np.ascontiguousarray(array, array.dtype.newbyteorder("<")).reshape(-1).view("u1").data


def _pieces(arrays: Mapping[str, Array]) -> Iterator[memoryview | bytes]:
    """Yield the content of a file of weights. Each starts on a page, so that it can be mapped."""
    for array in arrays.values():
        yield _raw(array)
        yield bytes(-array.nbytes % _PAGE)


def save(model: onnx.ModelProto, arrays: Mapping[str, Array], path: FilePath) -> None:
    """Add `arrays` to `model` as its initializers, and write it."""
    fits = model.ByteSize() + sum(array.nbytes for array in arrays.values()) <= LARGEST_FILE
    outside = {name: x for name, x in arrays.items() if not fits and x.nbytes >= _SMALLEST_OUTSIDE}
    # Named by its content, the file never takes the place of the weights of an earlier model.
    digest = hashlib.sha256()
    for piece in _pieces(outside):
        digest.update(piece)
    weights, offset = Path(f"{os.fsdecode(path)}.{digest.hexdigest()[:12]}.data"), 0
    for name, array in arrays.items():
        tensor = model.graph.initializer.add(
            name=name, data_type=code_of(array.dtype.name), dims=array.shape
        )
        if name not in outside:
            tensor.raw_data = bytes(_raw(array))
            continue
        tensor.data_location = onnx.TensorProto.EXTERNAL
        for key, value in dict(location=weights.name, offset=offset, length=array.nbytes).items():
            tensor.external_data.add(key=key, value=str(value))
        offset += array.nbytes + -array.nbytes % _PAGE
    content, is_new = model.SerializeToString(), bool(outside) and not weights.exists()
    if outside:
        with replacing(weights) as file:
            file.writelines(_pieces(outside))
    try:
        write_whole(path, content)
    except BaseException:
        if is_new:
            weights.unlink()
        raise

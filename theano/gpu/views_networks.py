"""cuDNN's recurrent networks and spatial transformer, as ordinary graphs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias, cast

import numpy as np

from theano import tensor as T
from theano.compile.sharedvalue import SharedVariable
from theano.gof.hints import DTypeLike
from theano.gof.utils import as_list
from theano.gpu.array import Value
from theano.gpu.type import GpuArrayVariable, as_gpuarray_variable
from theano.gradient.derivatives import check_choice
from theano.scalar.dtypes import dtype_name
from theano.scalar.operators import TensorLike
from theano.scan_module.frontend import scan
from theano.tensor.shape import require
from theano.tensor.var import Tensor

#: Given each gate's terms from the input and from the state, and the states, returns the next.
Cell: TypeAlias = Callable[..., list[Tensor]]


def _lstm(given: list[Tensor], own: list[Tensor], h: Tensor, c: Tensor) -> list[Tensor]:
    entering, keeping, new, leaving = (a + b for a, b in zip(given, own))
    c = T.nnet.sigmoid(keeping) * c + T.nnet.sigmoid(entering) * T.tanh(new)
    return [T.nnet.sigmoid(leaving) * T.tanh(c), c]


def _gru(given: list[Tensor], own: list[Tensor], h: Tensor) -> list[Tensor]:
    resetting, keeping = (T.nnet.sigmoid(given[k] + own[k]) for k in range(2))
    return [(1 - keeping) * T.tanh(given[2] + resetting * own[2]) + keeping * h]


#: For each mode, its number of gates and its cell.
_CELLS: dict[str, tuple[int, Cell]] = {
    "rnn_relu": (1, lambda given, own, h: [T.nnet.relu(given[0] + own[0])]),
    "rnn_tanh": (1, lambda given, own, h: [T.tanh(given[0] + own[0])]),
    "lstm": (4, _lstm),
    "gru": (3, _gru),
}


class _Place(NamedTuple):
    """Where the matrices, of `width` columns, and the biases of all a layer's gates begin."""

    matrices: Tensor | int
    width: Tensor | int
    biases: Tensor | int


class RNNBlock:
    """Recurrent layers whose `rnn_mode` is "rnn_relu", "rnn_tanh", "lstm" or "gru".

    With the `input_mode` "skip", the first layer adds its input as it is. Each direction of a
    "bidirectional" layer counts as a layer of the parameters and of the states, forward first.
    One vector has all the matrices, layer by layer, and then all the biases.
    """

    def __init__(
        self,
        dtype: DTypeLike,
        hidden_size: int,
        num_layers: int,
        rnn_mode: str,
        input_mode: str = "linear",
        direction_mode: str = "unidirectional",
        context_name: str | None = None,
    ) -> None:
        if min(hidden_size, num_layers) < 1:
            raise ValueError(f"needs units and layers, got {hidden_size} and {num_layers}")
        self.dtype, self.context_name = dtype_name(dtype), context_name
        self.hidden_size, self.num_layers = hidden_size, num_layers
        self.rnn_mode = check_choice("rnn_mode", rnn_mode, *_CELLS)
        self.input_mode = check_choice("input_mode", input_mode, "linear", "skip")
        both = "unidirectional", "bidirectional"
        self._directions = 1 + both.index(check_choice("direction_mode", direction_mode, *both))
        self._rows = _CELLS[self.rnn_mode][0] * hidden_size

    def _layout(self, inputs: Tensor | int) -> tuple[list[tuple[_Place, _Place]], Tensor | int]:
        """Return each layer's places for its input and for its state, and the size of all."""
        hidden, directions = self.hidden_size, self._directions
        first = [inputs if self.input_mode == "linear" else 0, hidden]
        later = [directions * hidden, hidden] * (self.num_layers - 1)
        widths, starts = first * directions + later * directions, list["Tensor | int"]([0])
        for width in widths:
            starts.append(starts[-1] + self._rows * width)
        places = [_Place(starts[k], n, starts[-1] + k * self._rows) for k, n in enumerate(widths)]
        return list(zip(places[::2], places[1::2])), starts[-1] + len(places) * self._rows

    def get_param_size(self, input_size: Sequence[int]) -> int:
        """Return the length of the parameters, for steps of the shape ``(batch, inputs)``."""
        return cast("int", self._layout(int(input_size[1]))[1])

    def split_params(self, w: SharedVariable, layer: int, input_size: Sequence[int]) -> list[Value]:
        """Return views of `w`: a matrix and a bias for each gate, for the input and then the state.

        A matrix has a row for each input. The gates of an LSTM are the input, forget, cell and
        output gates; those of a GRU are the reset, update and new gates.
        """
        places, size = self._layout(int(input_size[1]))
        flat = cast("Value", w.get_value(borrow=True, return_internal_type=True))
        if flat.shape != (size,):
            raise ValueError(f"the parameters must have the shape ({size},), got {flat.shape}")
        if not 0 <= layer < len(places):
            raise ValueError(f"layer must be from 0 to {len(places) - 1}, got {layer}")
        hidden, views = self.hidden_size, list[Value]()
        for matrices, width, biases in cast("Sequence[Sequence[int]]", places[layer]):
            for row in range(0, self._rows, hidden):
                matrix = flat[matrices + row * width :][: hidden * width].reshape(hidden, width)
                views += matrix.T, flat[biases + row :][:hidden]
        return views

    def _affine(self, w: Tensor, place: _Place) -> Callable[[Tensor], Tensor]:
        rows, (start, width, biases) = self._rows, place
        bias = w[biases : biases + rows]
        if isinstance(width, int) and not width:
            return lambda x: T.concatenate([x] * (rows // self.hidden_size), -1) + bias
        matrix = w[start : start + rows * width].reshape((rows, width)).T
        return lambda x: T.dot(x, matrix) + bias

    def _run(
        self, given: Tensor, own: Callable[[Tensor], Tensor], states: list[Tensor]
    ) -> list[Tensor]:
        """Return each state at every step."""
        n, cell = self.hidden_size, _CELLS[self.rnn_mode][1]

        def step(row: Tensor, *now: Tensor) -> list[Tensor]:
            gates = ([x[:, k : k + n] for k in range(0, self._rows, n)] for x in (row, own(now[0])))
            return [T.patternbroadcast(x, (False, False)) for x in cell(*gates, *now)]

        initial = [T.patternbroadcast(x, (False, False)) for x in states]
        return cast("list[Tensor]", as_list(scan(step, given, initial)[0]))

    def apply(
        self, w: TensorLike, x: TensorLike, hx: TensorLike, cx: TensorLike | None = None
    ) -> list[GpuArrayVariable]:
        """Return the last layer's outputs, the final `hx` and, for an LSTM, the final `cx`.

        `x` is by ``(time, batch, input)``, and the states are by ``(layer, batch, unit)``.
        """
        if (cx is None) == (self.rnn_mode == "lstm"):
            raise ValueError("an LSTM needs cx, and no other mode takes it")
        flat, y, *states = (
            T.as_tensor_variable(v).astype(self.dtype) for v in (w, x, hx, cx) if v is not None
        )
        if [v.ndim for v in (flat, y, *states)] != [1, 3, *[3] * len(states)]:
            raise TypeError("the parameters must be a vector, and x and the states have 3 axes")
        places, size = self._layout(y.shape[2])
        why = "the length of the parameters is not what get_param_size gives for this input"
        flat = require(flat, ValueError, why, T.eq(flat.shape[0], size))
        shape = len(places), y.shape[1], self.hidden_size
        why = f"a state must have the shape ({len(places)}, batch, {self.hidden_size})"
        states = [
            require(s, ValueError, why, *(T.eq(s.shape[k], n) for k, n in enumerate(shape)))
            for s in states
        ]
        finals = []
        for first in range(0, len(places), self._directions):
            outputs = []
            for layer, step in zip(range(first, first + self._directions), (1, -1)):
                entering, own = (self._affine(flat, place) for place in places[layer])
                histories = self._run(entering(y)[::step], own, [s[layer] for s in states])
                outputs.append(histories[0][::step])
                finals.append([history[-1] for history in histories])
            y = T.concatenate(outputs, 2)
        results = [y, *(T.stack(list(layers)) for layers in zip(*finals))]
        return [as_gpuarray_variable(v, self.context_name) for v in results]


def _neighbours(position: Tensor, length: Tensor) -> list[tuple[Tensor, Tensor, Tensor]]:
    """For the pixels on either side of `position`: the index, if it is inside, and the weight."""
    position = (position + 1) * (length - 1).astype(position.dtype) / 2
    below = T.floor(position)
    return [
        (T.switch(inside, at, 0).astype("int64"), inside, weight)
        for at, weight in ((below, 1 - (position - below)), (below + 1, position - below))
        for inside in [(at >= 0) & (at < length)]
    ]


def spatial_transform(
    img: TensorLike, theta: TensorLike, scale_width: float = 1, scale_height: float = 1
) -> Tensor:
    """Sample each image, by ``(image, channel, row, column)``, where its 2 by 3 `theta` says.

    That maps ``(x, y, 1)`` of the result to ``(x, y)`` of the image, both from -1 to 1 between the
    centres of the corner pixels. Sampling is bilinear, with zeros outside. Sizes are rounded up.
    """
    images, maps = T.as_tensor_variable(img), T.as_tensor_variable(theta)
    if (images.ndim, maps.ndim) != (4, 3):
        raise TypeError(f"img needs 4 axes and theta 3, got {images.type} and {maps.type}")
    count, channels, height, width = (images.shape[k] for k in range(4))
    fits = [T.eq(maps.shape[k], n) for k, n in enumerate((count, 2, 3))]
    maps = require(maps, ValueError, "theta must have the shape (images, 2, 3)", *fits)
    maps = maps.astype(dtype := np.result_type(images.dtype, maps.dtype, "float32").name)
    ys, xs = (
        (2.0 * T.arange(n) / T.maximum(n - 1, 1).astype("float64") - 1).astype(dtype)
        for length, scale in ((height, scale_height), (width, scale_width))
        for n in [T.ceil(length.astype("float64") * scale).astype("int64")]
    )
    x, y = (
        maps[:, k, 0, None, None] * xs
        + maps[:, k, 1, None, None] * ys[:, None]
        + maps[:, k, 2, None, None]
        for k in range(2)
    )
    pixels = images.dimshuffle(0, 2, 3, 1).reshape((count * height * width, channels))
    firsts = (T.arange(count) * height)[:, None, None]
    terms = [
        T.switch((is_row & is_column)[..., None], pixels[(firsts + row) * width + column], 0)
        * (down * across)[..., None]
        for row, is_row, down in _neighbours(y, height)
        for column, is_column, across in _neighbours(x, width)
    ]
    return sum(terms[1:], terms[0]).dimshuffle(0, 3, 1, 2).astype(images.dtype)

"""Pooling: the maximum, sum or average of each window over the last axes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import ClassVar, TypeAlias

import numpy as np

from theano.configdefaults import config
from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected
from theano.scalar import logic, spans
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.shape import FirstInputOnly, lengths_of, shape_vector
from theano.tensor.signal.windows import Windows, pooled_length
from theano.tensor.static import uniform_value
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant
from theano.tensor.widening import Moves

# In the order of the GPU's kernels.
MODES = ("max", "sum", "average_inc_pad", "average_exc_pad")
_POOL, _SPREAD, _COLLECT = "pool", "spread", "collect"
_NATIVE_AXES = 3
#: A length for each axis: of a window, a stride, a padding or a shape.
PerAxis: TypeAlias = Sequence[int | Tensor] | Tensor | Array
#: The window, the stride and the padding.
Settings: TypeAlias = tuple[PerAxis, PerAxis | None, PerAxis | None]


def _known(vector: Tensor, ndim: int) -> list[int | Tensor]:
    """Return the items of `vector`: numbers where they are known, and else variables."""
    items = [(n, uniform_value(n)) for n in lengths_of(vector, ndim)]
    return [n.astype("int64") if value is None else int(value) for n, value in items]


def _accumulator(x: np.ndarray) -> str:
    return {"f": "float64", "u": "uint64"}.get(x.dtype.kind, "int64")


class BasePool(NativeOp[Tensor]):
    """The base of ops whose inputs are the images, other arrays, and a window, stride and pad."""

    __props__ = ("ignore_border", "mode", "ndim")
    role: ClassVar[str]

    def __init__(
        self,
        ignore_border: bool = False,
        mode: str = "max",
        ndim: int = 2,
        openmp: bool | None = None,
    ) -> None:
        if mode not in MODES:
            raise ValueError(f"the mode of pooling must be one of {MODES}, not {mode!r}")
        if ndim < 1:
            raise ValueError(f"cannot pool over {ndim} axes")
        self.ignore_border, self.mode, self.ndim = bool(ignore_border), mode, ndim
        self.openmp = openmp

    def _settings(
        self, ws: TensorLike, stride: TensorLike | None, pad: TensorLike | None
    ) -> list[Tensor]:
        given = ws, ws if stride is None else stride, (0,) * self.ndim if pad is None else pad
        vectors = [
            shape_vector(value, f"the {name} of a pooling")
            for name, value in zip(("window", "stride", "padding"), given)
        ]
        known = [_known(vector, self.ndim) for vector in vectors]
        window, steps, pads = ([n for n in items if isinstance(n, int)] for items in known)
        if min(window + steps, default=1) < 1 or min(pads, default=0) < 0:
            raise ValueError(
                "a window and a stride must be positive, and a padding not negative; got "
                f"{known[0]}, {known[1]} and {known[2]}"
            )
        if any(pads) and not self.ignore_border:
            raise NotImplementedError("pooling with padding needs ignore_border=True")
        if len(pads) == len(window) == self.ndim and any(p >= w for p, w in zip(pads, window)):
            raise NotImplementedError(f"the padding {pads} must be less than the window {window}")
        return [
            constant(items, dtype="int64") if len(numbers) == self.ndim else vector
            for vector, items, numbers in zip(vectors, known, (window, steps, pads))
        ]

    def _node(
        self,
        given: list[TensorLike],
        ws: TensorLike,
        stride: TensorLike | None,
        pad: TensorLike | None,
    ) -> Apply[Tensor]:
        x, *others = arrays = [as_tensor_variable(a) for a in given]
        if x.ndim < self.ndim or KIND[x.dtype] == "c" or any(a.ndim != x.ndim for a in others):
            raise TypeError(
                f"{self} needs real tensors of one rank, at least {self.ndim}; got "
                f"{[a.type for a in arrays]}"
            )
        dtype = upcast(*[a.dtype for a in arrays])
        pooled = x.broadcastable[: -self.ndim] + (False,) * self.ndim
        out = TensorType(dtype, x.broadcastable if self.role == _SPREAD else pooled)()
        inputs = [a.astype(dtype) for a in arrays] + self._settings(ws, stride, pad)
        return Apply(self, inputs, [out])

    def _windows(self, inputs: list[Array]) -> Windows:
        windows = Windows(inputs[0].shape, inputs[-3:], self.ndim, self.ignore_border)
        for k, array in enumerate(inputs[1:-3], 1):
            shape = inputs[0].shape if (self.role, k) == (_COLLECT, 2) else windows.shape
            if array.shape != shape:
                raise ValueError(f"input {k} of this pooling must have the shape {shape}")
        return windows

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        fits = node.outputs[-1].dtype in ("float32", "float64") and self.ndim <= 3
        return DeviceCall("pool", [*[DEVICE] * (node.nin - 3), HOST]) if fits else None

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        if node.outputs[0].dtype not in ("float32", "float64") or self.ndim > _NATIVE_AXES:
            return None
        return NativeCall(
            "pooling",
            role=self.role,
            mode=self.mode,
            ndim=self.ndim,
            ignore_border=self.ignore_border,
        )

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        if any(stacked[-3:]):
            return None
        return self(*stacks.all_stacked(inputs[:-3], stacked[:-3]), *inputs[-3:])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[self.role == _COLLECT]]


class Pool(Moves, FirstInputOnly, BasePool):
    """Pools the last `ndim` axes. The inputs are the images, and a window, stride and padding."""

    role = _POOL

    keeps_truth = property(lambda self: self.mode == "max")
    span = property(lambda self: spans.union if self.mode == "max" else spans.unknown)

    def make_node(
        self,
        x: TensorLike,
        ws: TensorLike,
        stride: TensorLike | None = None,
        pad: TensorLike | None = None,
    ) -> Apply[Tensor]:
        x = as_tensor_variable(x)
        if self.mode != "max" and KIND[x.dtype] in "biu":
            x = x.astype(x.sum().dtype if self.mode == "sum" else upcast(x.dtype, config.floatX))
        return self._node([x], ws, stride, pad)

    @staticmethod
    def out_shape(
        imgshape: PerAxis,
        ws: PerAxis | None = None,
        ignore_border: bool = False,
        stride: PerAxis | None = None,
        pad: PerAxis | None = None,
        ndim: int = 2,
        ds: PerAxis | None = None,
        st: PerAxis | None = None,
        padding: PerAxis | None = None,
    ) -> list[int | Tensor]:
        """Return the shape of the result for images of the shape `imgshape`."""
        ws, stride, pad = _respelled(ws, stride, pad, ds, st, padding)
        lengths = list(imgshape)
        if len(lengths) < ndim:
            raise TypeError(f"the shape {imgshape} has fewer than {ndim} lengths")
        stride, pad = ws if stride is None else stride, (0,) * ndim if pad is None else pad
        return lengths[:-ndim] + [
            pooled_length(n, ws[k], stride[k], pad[k], ignore_border)
            for k, n in enumerate(lengths[-ndim:])
        ]

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, windows = inputs[0], self._windows(inputs)
        is_float = x.dtype.kind == "f"
        if self.mode == "max":
            lowest = -np.inf if is_float else x.min(initial=0)
            result = np.full(windows.shape, lowest, x.dtype)
        else:
            result = np.zeros(windows.shape, _accumulator(x))
        for pooled, image in windows.taps():
            part = result[pooled]
            combine = np.maximum if self.mode == "max" else np.add
            combine(part, x[image], out=part, dtype=result.dtype, casting="unsafe")
        if self.mode.startswith("average"):
            result = result / windows.divisors(self.mode)
        output_storage[0][0] = result.astype(x.dtype, copy=False)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        ws, stride, pad = (_known(vector, self.ndim) for vector in node.inputs[1:])
        return [self.out_shape(shapes[0], ws, self.ignore_border, stride, pad, self.ndim)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return self.L_op(inputs, [self(*inputs)], output_grads)

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        x, *settings = inputs
        if self.mode == "max":
            op = MaxPoolGrad(self.ignore_border, self.ndim, self.openmp)
            return [op(x, *outputs, *output_grads, *settings), *disconnected(3)]
        average = AveragePoolGrad(self.ignore_border, self.mode, self.ndim)
        return [average(x, *output_grads, *settings), *disconnected(3)]


class _OfMaxima(BasePool):
    """The base of the two derivatives of a maximum. Of items that tie, the first wins."""

    def make_node(
        self,
        x: TensorLike,
        maxout: TensorLike,
        gz: TensorLike,
        ws: TensorLike,
        stride: TensorLike | None = None,
        pad: TensorLike | None = None,
    ) -> Apply[Tensor]:
        return self._node([x, maxout, gz], ws, stride, pad)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        x, maxima, given = inputs[:3]
        result = np.zeros((x if self.role == _SPREAD else maxima).shape, x.dtype)
        is_open = np.ones(maxima.shape, bool)
        for pooled, image in self._windows(inputs).taps():
            wins = is_open[pooled] & ((x[image] >= maxima[pooled]) | np.isnan(x[image]))
            is_open[pooled] &= ~wins
            to, source = (image, pooled) if self.role == _SPREAD else (pooled, image)
            result[to] += np.where(wins, given[source], x.dtype.type(0))
        output_storage[0][0] = result

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The result is a step function of the images, so that gradient is zero."""
        return [[True], [False], [True], [False], [False], [False]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        x, maxima, _, *settings = inputs
        other = DownsampleFactorMaxGradGrad if self.role == _SPREAD else MaxPoolGrad
        op = other(self.ignore_border, ndim=self.ndim, openmp=self.openmp)
        gradient = op(x, maxima, *output_grads, *settings)
        return [x.zeros_like(), *disconnected(1), gradient, *disconnected(3)]


class MaxPoolGrad(_OfMaxima):
    """Sends the gradient `gz` of each window to the first item of `x` that equals its `maxout`."""

    role = _SPREAD

    def __init__(self, ignore_border: bool, ndim: int = 2, openmp: bool | None = None) -> None:
        super().__init__(ignore_border, "max", ndim, openmp)


class DownsampleFactorMaxGradGrad(_OfMaxima):
    """Takes `gz` at the first item of each window of `x` that equals its `maxout`."""

    role = _COLLECT

    def __init__(
        self, ignore_border: bool, mode: str = "max", ndim: int = 2, openmp: bool | None = None
    ) -> None:
        if mode != "max":
            raise ValueError(f"this is a derivative of the mode 'max', not of {mode!r}")
        super().__init__(ignore_border, mode, ndim, openmp)


class AveragePoolGrad(BasePool):
    """Shares the gradient `gz` of each sum or average between the items of its window."""

    role = _SPREAD

    def __init__(self, ignore_border: bool, mode: str = "average_inc_pad", ndim: int = 2) -> None:
        if mode == "max":
            raise ValueError("the gradient of the mode 'max' is MaxPoolGrad")
        super().__init__(ignore_border, mode, ndim)

    def make_node(
        self,
        x: TensorLike,
        gz: TensorLike,
        ws: TensorLike,
        stride: TensorLike | None = None,
        pad: TensorLike | None = None,
    ) -> Apply[Tensor]:
        return self._node([x, gz], ws, stride, pad)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        (x, given), windows = inputs[:2], self._windows(inputs)
        shares = given if self.mode == "sum" else given / windows.divisors(self.mode)
        result = np.zeros(x.shape, _accumulator(shares))
        for pooled, image in windows.taps():
            result[image] += shares[pooled]
        output_storage[0][0] = result.astype(x.dtype, copy=False)

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The images only give their shape, so that gradient is zero."""
        return [[True], [True], [False], [False], [False]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        op = Pool(self.ignore_border, self.mode, self.ndim)
        return [inputs[0].zeros_like(), op(*output_grads, *inputs[2:]), *disconnected(3)]


def _is_zero(n: object) -> bool:
    return not isinstance(n, Variable) and n == 0


def _respelled(
    ws: PerAxis | None,
    stride: PerAxis | None,
    pad: PerAxis | None,
    ds: PerAxis | None,
    st: PerAxis | None,
    padding: PerAxis | None,
) -> Settings:
    """Return the window, stride and padding, each of which has a new name and an old one."""
    if padding is not None and isinstance(pad, (tuple, list)) and all(map(_is_zero, pad)):
        pad = None
    names = ("ws or ds", "stride or st", "pad or padding")
    pairs = list(zip((ws, stride, pad), (ds, st, padding)))
    for name, (new, old) in zip(names, pairs):
        if new is not None and old is not None:
            raise ValueError(f"give either {name}, not both")
    window, stride, pad = (old if new is None else new for new, old in pairs)
    if window is None:
        raise ValueError("pooling needs a window, ws")
    return window, stride, pad


def _pooled(
    input: TensorLike, ndim: int, ignore_border: bool | None, mode: str, settings: Settings
) -> Tensor:
    x = as_tensor_variable(input)
    if x.ndim < ndim:
        raise NotImplementedError(f"cannot pool over {ndim} axes of {x}, a {x.type}")
    return Pool(bool(ignore_border), mode, ndim)(x, *settings)


def pool_2d(
    input: TensorLike,
    ws: PerAxis | None = None,
    ignore_border: bool | None = None,
    stride: PerAxis | None = None,
    pad: PerAxis | None = (0, 0),
    mode: str = "max",
    ds: PerAxis | None = None,
    st: PerAxis | None = None,
    padding: PerAxis | None = None,
) -> Tensor:
    """Pool windows of the shape `ws`, which are `stride` apart, over the last two axes.

    `mode` is "max", "sum", "average_inc_pad" or "average_exc_pad". Windows that reach over the
    end are kept unless `ignore_border`. `ds`, `st` and `padding` are older names.

    >>> T.signal.pool.pool_2d(np.arange(8.0).reshape(2, 4), (2, 2), ignore_border=True).eval()
    array([[5., 7.]])
    """
    return _pooled(input, 2, ignore_border, mode, _respelled(ws, stride, pad, ds, st, padding))


def pool_3d(
    input: TensorLike,
    ws: PerAxis | None = None,
    ignore_border: bool | None = None,
    stride: PerAxis | None = None,
    pad: PerAxis | None = (0, 0, 0),
    mode: str = "max",
    ds: PerAxis | None = None,
    st: PerAxis | None = None,
    padding: PerAxis | None = None,
) -> Tensor:
    """The same as `pool_2d`, over the last three axes."""
    return _pooled(input, 3, ignore_border, mode, _respelled(ws, stride, pad, ds, st, padding))


def max_pool_2d_same_size(input: TensorLike, patch_size: PerAxis) -> Tensor:
    """Return `input` with zeros everywhere but at the largest items of each whole patch."""
    x = as_tensor_variable(input)
    maxima = AveragePoolGrad(True, "sum")(x, pool_2d(x, patch_size, True), patch_size)
    return logic.switch(logic.eq(x, maxima) | logic.isnan(x), maxima, maxima.zeros_like())

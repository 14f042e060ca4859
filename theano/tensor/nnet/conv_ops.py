"""The convolution and its two gradients. Each is differentiated by the other two."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np

from theano.gof.facts import DEVICE, HOST, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.utils import overrides
from theano.gradient.markers import disconnected
from theano.scalar import logic
from theano.scalar.base import conjugate
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.nnet import conv_shapes
from theano.tensor.nnet.conv_numpy import Geometry
from theano.tensor.nnet.conv_shapes import BorderMode, LengthT, ShapeHint, Steps
from theano.tensor.shape import lengths_of, require, shape_i, shape_vector
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Computes

FORWARD, BACK_TO_IMAGES, BACK_TO_FILTERS = range(3)
_DIRECTION_NAMES = ("forward", "images", "filters")
_MOST_AXES = 3
#: The two operands and the result, in each direction.
_ARRAYS = (
    ("images", "filters", "result"),
    ("filters", "result", "images"),
    ("images", "result", "filters"),
)


def _codes(hint: tuple[int | None, ...], count: int) -> list[int]:
    return [-1 if n is None else n for n in hint] + [-1] * (count - len(hint))


class BaseAbstractConv(NativeOp[Tensor]):
    """What the three convolutions over `convdim` axes share. `nnet.conv2d` explains the options.

    `imshp` and `kshp` are hints for the shapes of the images and the filters. They are checked.
    """

    __props__ = (
        "convdim",
        "border_mode",
        "subsample",
        "filter_flip",
        "imshp",
        "kshp",
        "filter_dilation",
        "num_groups",
        "unshared",
        "winograd",
    )
    #: Whether filters of 3 by 3 may use Winograd's method, which rounds more. A rewrite sets this.
    winograd = False
    #: Whether it uses threads, if a program has said.
    openmp: bool | None
    direction: ClassVar[int]
    #: The widest vectors that the kernels may use. Tests lower it, to reach the other kernels.
    vector_bytes: ClassVar[int] = 64

    def __init__(
        self,
        convdim: int,
        imshp: ShapeHint | None = None,
        kshp: ShapeHint | None = None,
        border_mode: BorderMode = "valid",
        subsample: Steps | None = None,
        filter_flip: bool = True,
        filter_dilation: Steps | None = None,
        num_groups: int = 1,
        unshared: bool = False,
    ) -> None:
        if convdim not in range(1, _MOST_AXES + 1):
            raise ValueError(f"a convolution has 1, 2 or 3 axes, not {convdim}")
        if unshared and convdim != 2:
            raise NotImplementedError("only a convolution over 2 axes can be unshared")
        self.convdim, self.filter_flip, self.unshared = convdim, bool(filter_flip), bool(unshared)
        self.imshp = conv_shapes.read_hint(imshp, convdim + 2, "the shape of the images")
        filter_rank = convdim * (1 + self.unshared) + 2
        self.kshp = conv_shapes.read_hint(kshp, filter_rank, "the shape of the filters")
        self.border_mode = conv_shapes.read_border(border_mode, convdim)
        self.subsample = conv_shapes.read_steps(subsample, convdim, "subsample")
        self.filter_dilation = conv_shapes.read_steps(filter_dilation, convdim, "filter_dilation")
        (self.num_groups,) = conv_shapes.read_steps([num_groups], 1, "num_groups")

    def sibling(self, direction: int) -> BaseAbstractConv:
        """Return the op that has the same options, for `direction`."""
        options = self._props_dict()
        del options["winograd"]
        if self.convdim in _BY_RANK:
            del options["convdim"]
        return _BY_RANK.get(self.convdim, _OF_ANY_RANK)[direction](**options)

    def _operands(self, **given: TensorLike) -> list[Tensor]:
        """Return the arrays, whose names say what they are, in one dtype that holds their sums."""
        variables = [as_tensor_variable(x) for x in given.values()]
        for name, var in zip(given, variables):
            rank = len(self.kshp if name == "filters" else self.imshp)
            if var.ndim != rank:
                raise TypeError(
                    f"the {name} of this convolution must have {rank} axes, but {var} is a "
                    f"{var.type}"
                )
        dtype = upcast(*[var.dtype for var in variables])
        dtype = "int64" if KIND[dtype] in "biu" and dtype != "uint64" else dtype
        return [var.astype(dtype) for var in variables]

    def _node(self, arrays: list[Tensor], leading: list[bool], *shape: TensorLike) -> Apply[Tensor]:
        vectors = [shape_vector(lengths) for lengths in shape]
        for vector in vectors:
            lengths_of(vector, self.convdim)
        out = TensorType(arrays[0].dtype, leading + [False] * self.convdim)()
        return Apply(self, arrays + vectors, [out])

    def _space(self, var: Tensor) -> list[Tensor]:
        return [shape_i(var, axis) for axis in range(var.ndim - self.convdim, var.ndim)]

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        """Return the result, by NumPy."""
        raise NotImplementedError

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        if len(inputs) == 3 and len(inputs[2]) != self.convdim:
            raise ValueError(
                f"the shape must have {self.convdim} entries, one for each axis of space"
            )
        wide = [x.astype("float32") if x.dtype == "float16" else x for x in inputs]
        output_storage[0][0] = np.ascontiguousarray(self.compute(*wide), node.outputs[0].dtype)

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        fits = node.outputs[-1].dtype in ("float32", "float64") and not self.unshared
        return DeviceCall("convolve", [DEVICE, DEVICE, HOST]) if fits else None

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        if node.outputs[0].dtype not in ("float32", "float64"):
            return None
        space = self.convdim
        borders = conv_shapes.borders_by_axis(self.border_mode, space)
        pads = [conv_shapes.padding(0 if isinstance(b, str) else b, 1) for b in borders]
        return NativeCall(
            "conv",
            direction=_DIRECTION_NAMES[self.direction],
            groups=self.num_groups,
            flip=self.filter_flip,
            unshared=self.unshared,
            winograd=self.winograd,
            vector_bytes=self.vector_bytes,
            space=space,
            strides=self.subsample,
            dilations=self.filter_dilation,
            borders=[str(b) if b in ("half", "full") else "given" for b in borders],
            before=[before for before, _ in pads],
            after=[after for _, after in pads],
            image_hint=_codes(self.imshp, 2 + space),
            filter_hint=_codes(self.kshp, 2 + space * (1 + self.unshared)),
        )

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        """One operand and the result share an axis that the other lacks. The items join it."""
        if any(stacked[2:]) or all(stacked[:2]):
            return None
        axes = {
            "images": {"examples": 0, "inputs": 1},
            "filters": {"outputs": 0, "inputs": len(self.kshp) - self.convdim - 1},
            "result": {"examples": 0, "outputs": 1},
        }
        k, names, op = int(stacked[1]), _ARRAYS[self.direction], copy.copy(self)
        (role,) = axes[names[k]].keys() & axes[names[2]].keys()
        stack, axis, groups = inputs[k], axes[names[k]][role], self.num_groups
        count, own = shape_i(stack, 0), shape_i(stack, 1 + axis)
        length, checks = own, []
        if groups > 1 and role == "inputs":  # a filter has those of one group
            length = own * groups if names[k] == "filters" else own // groups
        elif groups > 1 and role == "outputs":
            checks.append(logic.eq(own % groups, 0))
        for name, attribute in ("images", "imshp"), ("filters", "kshp"):
            hint = list(getattr(self, attribute))
            if role in axes[name] and (wanted := hint[axes[name][role]]) is not None:
                checks.append(logic.eq(own if name == names[k] else length, wanted))
                hint[axes[name][role]] = None
                setattr(op, attribute, tuple(hint))
        message = f"the {names[k]} do not fit the shapes and groups given to the convolution"
        is_channel = role != "examples"  # interleaved, they stay in their groups
        whole = stacks.merged(require(stack, ValueError, message, *checks), axis, is_channel)
        result = op(*inputs[:k], whole, *inputs[k + 1 :])
        return stacks.parted(result, count, length, axes[names[2]][role], is_channel)

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """A shape is not connected."""
        return [[k < 2] for k in range(len(node.inputs))]

    def __str__(self) -> str:
        plain = BaseAbstractConv(self.convdim)._props_dict()
        options = [f"{k}={v!r}" for k, v in self._props_dict().items() if v != plain[k]]
        return type(self).__name__ + (f"{{{', '.join(options)}}}" if options else "")


class AbstractConv(Computes, BaseAbstractConv):
    """Convolves images with filters."""

    direction = FORWARD

    def make_node(self, img: TensorLike, kern: TensorLike) -> Apply[Tensor]:
        x, w = self._operands(images=img, filters=kern)
        return self._node([x, w], [x.broadcastable[0], w.broadcastable[0]])

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        x, w = inputs
        return Geometry(self, x.shape, w.shape).forward(x, w)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        options = self.border_mode, self.subsample, self.filter_dilation
        return [conv_shapes.get_conv_output_shape(shapes[0], shapes[1], *options)]

    def _gradients(self, x: Tensor, w: Tensor, gz: Tensor, space: Lengths) -> list[Tensor]:
        return [
            self.sibling(BACK_TO_IMAGES)(conjugate(w), gz, space),
            self.sibling(BACK_TO_FILTERS)(conjugate(x), gz, self._space(w)),
        ]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        """Programs call this with images that have no value, so the hints give their size."""
        (x, w), hints = inputs, self.imshp[-self.convdim :]
        space = [own if hint is None else hint for hint, own in zip(hints, self._space(x))]
        return self._gradients(x, w, output_grads[0], space)

    def L_op(
        self, inputs: list[Tensor], outputs: list[Tensor], output_grads: list[Tensor]
    ) -> Sequence[Variable]:
        if overrides(self, AbstractConv, "grad"):
            return self.grad(inputs, output_grads)
        x, w = inputs
        return self._gradients(x, w, output_grads[0], self._space(x))


class AbstractConv_gradInputs(BaseAbstractConv):
    """The gradient of the images, whose last lengths are `shape`: a transposed convolution."""

    direction = BACK_TO_IMAGES

    def make_node(
        self,
        kern: TensorLike,
        topgrad: TensorLike,
        shape: TensorLike,
        add_assert_shape: bool = True,
    ) -> Apply[Tensor]:
        w, y = self._operands(filters=kern, result=topgrad)
        has_one_channel = w.broadcastable[-self.convdim - 1] and self.num_groups == 1
        return self._node([w, y], [y.broadcastable[0], has_one_channel], shape)

    def _shape(
        self, w: Sequence[LengthT], y: Sequence[LengthT], space: Sequence[LengthT]
    ) -> tuple[LengthT, ...]:
        channels = w[-self.convdim - 1]
        return y[0], channels if self.num_groups == 1 else channels * self.num_groups, *space  # type: ignore[arg-type]

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        w, y, space = inputs
        shape = self._shape(w.shape, y.shape, space.tolist())
        return Geometry(self, shape, w.shape, y.shape).back_to_images(w, y)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [self._shape(shapes[0], shapes[1], lengths_of(node.inputs[2], self.convdim))]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (w, y, _), (gx,) = inputs, output_grads
        gw = self.sibling(BACK_TO_FILTERS)(gx, conjugate(y), self._space(w))
        return [gw, self.sibling(FORWARD)(gx, conjugate(w)), *disconnected(1)]


class AbstractConv_gradWeights(BaseAbstractConv):
    """The gradient of the filters, whose last lengths are `shape`."""

    direction = BACK_TO_FILTERS

    def make_node(
        self, img: TensorLike, topgrad: TensorLike, shape: TensorLike, add_assert_shape: bool = True
    ) -> Apply[Tensor]:
        x, y = self._operands(images=img, result=topgrad)
        places = [False] * self.convdim * self.unshared
        return self._node([x, y], [y.broadcastable[1], *places, x.broadcastable[1]], shape)

    def _shape(
        self, x: Sequence[LengthT], y: Sequence[LengthT], space: Sequence[LengthT]
    ) -> tuple[LengthT, ...]:
        channels = x[1] if self.num_groups == 1 else x[1] // self.num_groups
        return y[1], *(y[2:] if self.unshared else ()), channels, *space  # type: ignore[arg-type]

    def compute(self, *inputs: np.ndarray) -> np.ndarray:
        x, y, space = inputs
        shape = self._shape(x.shape, y.shape, space.tolist())
        return Geometry(self, x.shape, shape, y.shape).back_to_filters(x, y)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [self._shape(shapes[0], shapes[1], lengths_of(node.inputs[2], self.convdim))]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        (x, y, _), (gw,) = inputs, output_grads
        gx = self.sibling(BACK_TO_IMAGES)(gw, conjugate(y), self._space(x))
        return [gx, self.sibling(FORWARD)(conjugate(x), gw), *disconnected(1)]


class _OfFixedRank(BaseAbstractConv):
    """The base of the classes whose name says how many axes they convolve."""

    rank: ClassVar[int]

    def __init__(
        self,
        imshp: ShapeHint | None = None,
        kshp: ShapeHint | None = None,
        border_mode: BorderMode = "valid",
        subsample: Steps | None = None,
        filter_flip: bool = True,
        filter_dilation: Steps | None = None,
        num_groups: int = 1,
        unshared: bool = False,
    ) -> None:
        options = border_mode, subsample, filter_flip, filter_dilation, num_groups, unshared
        super().__init__(self.rank, imshp, kshp, *options)


class AbstractConv2d(_OfFixedRank, AbstractConv):
    """`AbstractConv` over two axes."""

    rank = 2


class AbstractConv2d_gradInputs(_OfFixedRank, AbstractConv_gradInputs):
    """`AbstractConv_gradInputs` over two axes."""

    rank = 2


class AbstractConv2d_gradWeights(_OfFixedRank, AbstractConv_gradWeights):
    """`AbstractConv_gradWeights` over two axes."""

    rank = 2


class AbstractConv3d(_OfFixedRank, AbstractConv):
    """`AbstractConv` over three axes."""

    rank = 3


class AbstractConv3d_gradInputs(_OfFixedRank, AbstractConv_gradInputs):
    """`AbstractConv_gradInputs` over three axes."""

    rank = 3


class AbstractConv3d_gradWeights(_OfFixedRank, AbstractConv_gradWeights):
    """`AbstractConv_gradWeights` over three axes."""

    rank = 3


_OF_ANY_RANK = AbstractConv, AbstractConv_gradInputs, AbstractConv_gradWeights
_BY_RANK: dict[int, Sequence[Callable[..., BaseAbstractConv]]] = {
    2: (AbstractConv2d, AbstractConv2d_gradInputs, AbstractConv2d_gradWeights),
    3: (AbstractConv3d, AbstractConv3d_gradInputs, AbstractConv3d_gradWeights),
}

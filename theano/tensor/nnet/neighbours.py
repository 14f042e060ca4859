"""The patches of images, as the rows of a matrix."""

from __future__ import annotations

import math
from collections.abc import Sequence
from types import EllipsisType

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.markers import disconnected
from theano.scalar import logic
from theano.scalar.dtypes import upcast
from theano.scalar.operators import TensorLike
from theano.tensor import stacks
from theano.tensor.nnet.conv_shapes import LengthT
from theano.tensor.shape import (
    FirstInputOnly,
    checked_lengths,
    lengths_of,
    shape,
    shape_vector,
    unbroadcast,
)
from theano.tensor.static import is_one
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable
from theano.tensor.widening import Moves

MODES = ("valid", "ignore_borders", "wrap_centered", "half", "full")


def _lengths(value: TensorLike, count: int, role: str) -> Tensor:
    vector = shape_vector(value, role)
    lengths_of(vector, count)
    return vector


class Patches(FirstInputOnly, NativeOp[Tensor]):
    """The base of the two ops that move items between images and patches, placed by `mode`."""

    __props__ = ("mode",)

    def __init__(self, mode: str = "valid") -> None:
        if mode not in MODES:
            raise NotImplementedError(f"the mode must be one of {MODES}, not {mode!r}")
        self.mode = mode

    def _inputs(
        self, x: TensorLike, ndim: int, patch: TensorLike, step: TensorLike | None
    ) -> list[Tensor]:
        x = as_tensor_variable(x)
        if x.ndim != ndim:
            raise TypeError(f"{self} needs a tensor with {ndim} axes, but {x} is a {x.type}")
        step = patch if step is None else step
        return [x, _lengths(patch, 2, "the shape of a patch"), _lengths(step, 2, "a step")]

    def _padding(self, patch: LengthT) -> LengthT:
        return patch - 1 if self.mode == "full" else patch // 2 * (self.mode in MODES[2:])

    def _positions(self, n: int, patch: int, step: int) -> np.ndarray:
        """Return where each item of each patch is along an axis. The padding is at `n`."""
        if n < 0 or min(patch, step) < 1:
            raise ValueError(f"cannot take patches of length {patch}, {step} apart, from {n} items")
        room, wraps = n + 2 * self._padding(patch) - patch, self.mode == "wrap_centered"
        fits = patch % 2 and patch <= n if wraps else room >= 0 and room % step == 0
        if not fits and self.mode != "ignore_borders":
            raise TypeError(
                f"patches of length {patch}, {step} apart, do not fit {n} items in this mode"
            )
        at = np.arange(0, room + 1, step)[:, None] + np.arange(patch) - self._padding(patch)
        return at % n if wraps else np.where((at >= 0) & (at < n), at, n)

    def _index(
        self, images: Sequence[int], patch: Array, step: Array
    ) -> tuple[tuple[EllipsisType, Array, Array], tuple[int, ...]]:
        """Return the index of the patches, in images padded by one, and the shape it gives."""
        if (len(images), len(patch), len(step)) != (4, 2, 2):
            raise ValueError("a patch and a step have 2 lengths, and images have 4")
        rows, columns = map(self._positions, images[2:], patch.tolist(), step.tolist())
        index = (..., rows[:, None, :, None], columns[:, None, :])
        return index, (*images[:2], len(rows), len(columns), *patch.tolist())


class Images2Neibs(Moves, Patches):
    """The op of `images2neibs`."""

    def make_node(
        self, ten4: TensorLike, neib_shape: TensorLike, neib_step: TensorLike | None = None
    ) -> Apply[Tensor]:
        inputs = self._inputs(ten4, 4, neib_shape, neib_step)
        return Apply(self, inputs, [TensorType(inputs[0].dtype, [False, False])()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        index, lengths = self._index(inputs[0].shape, *inputs[1:])
        patches = np.pad(inputs[0], [(0, 0), (0, 0), (0, 1), (0, 1)])[index]
        output_storage[0][0] = patches.reshape(math.prod(lengths[:4]), math.prod(lengths[4:]))

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("neighbours", mode=self.mode, adds_back=False)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        x, patch, step = inputs
        if any(stacked[1:]):
            return None
        count, *images = stacks.lengths(x)
        return stacks.parted(
            self(stacks.merged(x), patch, step), count, self._shape(images, patch, step)[0]
        )

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [self._shape(shapes[0], *node.inputs[1:])]

    def _shape(self, images: Dims, *vectors: Tensor) -> list[Tensor]:
        patch, step = ([n.astype("int64") for n in lengths_of(v, 2)] for v in vectors)
        rows, columns = (
            logic.maximum((n + 2 * self._padding(p) - p) // s + 1, 0)
            for n, p, s in zip(images[2:], patch, step)
        )
        return [images[0] * images[1] * rows * columns, patch[0] * patch[1]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        x, patch, step = inputs
        return [Neibs2Images(self.mode)(*output_grads, patch, step, shape(x)), *disconnected(2)]


class Neibs2Images(Patches):
    """Adds patches to images of zeros, where `Images2Neibs` would take them from."""

    def make_node(
        self,
        neibs: TensorLike,
        neib_shape: TensorLike,
        neib_step: TensorLike,
        original_shape: TensorLike,
    ) -> Apply[Tensor]:
        inputs = self._inputs(neibs, 2, neib_shape, neib_step)
        images = _lengths(original_shape, 4, "the shape of the images")
        out = TensorType(inputs[0].dtype, map(is_one, lengths_of(images, 4)))()
        return Apply(self, [*inputs, images], [out])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        rows, images = inputs[0], inputs[3].tolist()
        index, lengths = self._index(images, *inputs[1:3])
        count, size = math.prod(lengths[:4]), math.prod(lengths[4:])
        if rows.shape != (count, size):
            raise ValueError(f"such images have {count} patches of {size} items")
        padded = np.zeros(np.add(images, [0, 0, 1, 1]), rows.dtype)
        np.add.at(padded, index, rows.reshape(lengths))  # type: ignore[arg-type]
        output_storage[0][0] = padded[:, :, :-1, :-1].copy()

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        if node.outputs[0].dtype in ("bool", "float16"):
            return None
        return NativeCall("neighbours", mode=self.mode, adds_back=True)

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        rows, patch, step, images = inputs
        if any(stacked[1:]):
            return None
        count, (batch, *others) = stacks.count_of(inputs, stacked), checked_lengths(images, 4)
        whole = self(stacks.merged(rows), patch, step, [count * batch, *others])
        return stacks.parted(whole, count, batch)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [lengths_of(node.inputs[3], 4)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        return [Images2Neibs(self.mode)(*output_grads, *inputs[1:3]), *disconnected(3)]


def images2neibs(
    ten4: TensorLike,
    neib_shape: TensorLike,
    neib_step: TensorLike | None = None,
    mode: str = "valid",
) -> Tensor:
    """Return a row for each patch of the last two axes of `ten4`.

    Patches are `neib_step` apart; by default they just touch. They must cover the images exactly
    in the mode "valid", and so they must after padding with zeros in the modes "half" and "full".
    "ignore_borders" leaves out what is left over. "wrap_centered" centres patches of odd lengths on
    every `neib_step`-th item, and wraps around the borders.
    """
    return Images2Neibs(mode)(ten4, neib_shape, neib_step)


def neibs2images(
    neibs: TensorLike, neib_shape: TensorLike, original_shape: TensorLike, mode: str = "valid"
) -> Tensor:
    """Return the images whose touching patches are `neibs`. What no patch covers is zero."""
    images = Neibs2Images(mode)(neibs, neib_shape, None, original_shape)
    if mode != "ignore_borders":
        return images
    # The originals joined on borders of floatX, and programs count on the type that gave.
    return unbroadcast(images.astype(upcast(images.dtype, config.floatX)), *range(4))

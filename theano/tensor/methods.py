"""The methods that make a symbolic tensor resemble an array.

Most call the function of ``theano.tensor`` that has their name.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Literal, TypeAlias, cast, overload

import numpy as np

from theano.gof.graph import Variable
from theano.gof.hints import Array, DTypeLike
from theano.scalar.operators import NotConvertible, Operators, TensorLike
from theano.tensor.numpy_calls import NumpyCalls, tensor_function

if TYPE_CHECKING:
    from theano.gof.op import Op
    from theano.tensor.type import TensorType
    from theano.tensor.var import Tensor

Axis: TypeAlias = int | np.integer | Variable
#: One axis, several, or None for all.
Axes: TypeAlias = Axis | Iterable[Axis] | None
#: What may stand between the brackets of ``x[...]``.
Index: TypeAlias = TensorLike | slice | EllipsisType | None | Sequence["Index"]


class _tensor_py_operators(Operators["Tensor"], NumpyCalls):
    """What tensor variables, constants and shared variables have in common."""

    type: TensorType

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.type.broadcastable)

    @property
    def broadcastable(self) -> tuple[bool, ...]:
        """For each axis, whether it is known to have length one."""
        return self.type.broadcastable

    @property
    def shape(self) -> Tensor:
        """The symbolic shape."""
        return tensor_function("shape")(self)

    @property
    def size(self) -> Tensor:
        """The number of items."""
        return self.shape[0] if self.ndim == 1 else self.shape.prod()

    @property
    def T(self) -> Tensor:
        """This with its axes reversed."""
        return self.transpose()

    @property
    def mT(self) -> Tensor:
        """This with its last two axes exchanged."""
        return tensor_function("matrix_transpose")(self)

    @property
    def real(self) -> Tensor:
        """The real part."""
        return tensor_function("real")(self)

    @property
    def imag(self) -> Tensor:
        """The imaginary part."""
        return tensor_function("imag")(self)

    def dimshuffle(self, *pattern: Axis | str | Iterable[Axis | str]) -> Tensor:
        """Return a view with these axes, where "x" is a new one. Only broadcastable axes may go."""
        order = (
            pattern[0]
            if len(pattern) == 1 and isinstance(pattern[0], (list, tuple, range, np.ndarray))
            else pattern
        )
        return cast("Op[Tensor]", tensor_function("DimShuffle")(self.broadcastable, order))(self)

    def transpose(self, *axes: Axes) -> Tensor:
        """Return a view with the axes permuted; by default, reversed."""
        one_argument = len(axes) == 1 and not isinstance(axes[0], (int, np.integer))
        return tensor_function("transpose")(self, axes[0] if one_argument else axes or None)

    def reshape(
        self, shape: TensorLike, *more: TensorLike | None, ndim: int | None = None
    ) -> Tensor:
        """Return these items in another shape: its lengths, or a sequence of them and `ndim`."""
        if (
            more
            and not isinstance(shape, (list, tuple, range))
            and np.ndim(cast("Array", shape)) == 0
        ):
            return tensor_function("reshape")(self, (shape, *more), ndim)
        options = {} if ndim is None else {"ndim": ndim}
        return tensor_function("reshape")(self, shape, *more, **options)

    def flatten(self, ndim: int = 1) -> Tensor:
        """Keep the first ``ndim - 1`` axes and merge the rest."""
        return tensor_function("flatten")(self, ndim)

    def ravel(self) -> Tensor:
        """Return the items as a vector."""
        return self.flatten()

    def dot(self, right: TensorLike) -> Tensor:
        """Return the product with `right`, as ``numpy.dot`` defines it."""
        return tensor_function("dot")(self, right)

    def __matmul__(self, other: TensorLike) -> Tensor:
        try:
            return tensor_function("matmul")(self, other)
        except NotConvertible:
            return NotImplemented

    def __rmatmul__(self, other: TensorLike) -> Tensor:
        return tensor_function("matmul")(other, self)

    def clip(
        self,
        a_min: TensorLike | None = None,
        a_max: TensorLike | None = None,
        **bounds: TensorLike | None,
    ) -> Tensor:
        """Return the items, limited to a range. The bounds are also called `min` and `max`."""
        return tensor_function("clip")(self, a_min, a_max, **bounds)

    def compress(self, a: TensorLike, axis: Axis | None = None) -> Tensor:
        """Return the slices along `axis` at which the vector `a` is not zero, as NumPy does."""
        return tensor_function("compress")(a, self, axis)

    def fill(self, value: TensorLike) -> Tensor:
        """Return `value` in this shape."""
        return tensor_function("fill")(self, value)

    def copy(self, name: str | None = None) -> Tensor:
        """Return a new variable with the same value."""
        result = tensor_function("tensor_copy")(self)
        result.name = name
        return result

    def __getitem__(self, index: Index) -> Tensor:
        return tensor_function("getitem")(self, index)

    def __setitem__(self, index: Index, value: TensorLike) -> None:
        raise TypeError(
            "a symbolic tensor cannot be assigned to; use set_subtensor(x[index], value)"
        )

    def __iter__(self) -> Iterator[Tensor]:
        try:
            length = cast("int", tensor_function("get_vector_length")(self))
        except (TypeError, ValueError):
            raise TypeError(
                f"cannot iterate over {self}: it is not a vector of known length"
            ) from None
        return (self[i] for i in range(length))

    def _as_ScalarVariable(self) -> Variable:
        return tensor_function("scalar_from_tensor")(self)

    def get_scalar_constant_value(
        self, elemwise: bool = True, only_process_constants: bool = False, max_recur: int = 10
    ) -> Array:
        """Return the one number that this is known to hold, or raise NotScalarConstantError."""
        find = tensor_function("get_scalar_constant_value")
        return cast("Array", find(self, elemwise, only_process_constants, max_recur))

    @overload
    def nonzero(self, return_matrix: Literal[False] = False) -> tuple[Tensor, ...]: ...
    @overload
    def nonzero(self, return_matrix: Literal[True]) -> Tensor: ...
    def nonzero(self, return_matrix: bool = False) -> Tensor | tuple[Tensor, ...]:
        """Return the indices of the items that are not zero: a vector per axis, or a matrix."""
        return tensor_function("nonzero")(self, return_matrix)

    # Reductions. `axis` is one axis, several, or None for all.

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        keepdims: bool = False,
        acc_dtype: DTypeLike | None = None,
    ) -> Tensor:
        """Return the sum, accumulated in `acc_dtype`, by default the widest of its kind."""
        return tensor_function("sum")(self, axis, dtype, keepdims, acc_dtype)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        keepdims: bool = False,
        acc_dtype: DTypeLike | None = None,
        no_zeros_in_input: bool = False,
    ) -> Tensor:
        """Return the product, with the dtypes of `sum`."""
        return tensor_function("prod")(self, axis, dtype, keepdims, acc_dtype, no_zeros_in_input)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        keepdims: bool = False,
        acc_dtype: DTypeLike | None = None,
    ) -> Tensor:
        """Return the mean; of integers, as a float64."""
        return tensor_function("mean")(self, axis, dtype, keepdims=keepdims, acc_dtype=acc_dtype)

    def var(self, axis: Axes = None, *args: int, **options: int) -> Tensor:
        """Return the variance. The options are `ddof`, `keepdims` and `corrected`."""
        return tensor_function("var")(self, axis, *args, **options)

    def std(self, axis: Axes = None, *args: int, **options: int) -> Tensor:
        """Return the standard deviation, with the options of `var`."""
        return tensor_function("std")(self, axis, *args, **options)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the largest item."""
        return tensor_function("max")(self, axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the smallest item."""
        return tensor_function("min")(self, axis, keepdims)

    def argmax(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the position of the first largest item."""
        return tensor_function("argmax")(self, axis, keepdims)

    def argmin(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the position of the first smallest item."""
        return tensor_function("argmin")(self, axis, keepdims)

    def all(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Tell whether no item is zero."""
        return tensor_function("all")(self, axis, keepdims)

    def any(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Tell whether some item is not zero."""
        return tensor_function("any")(self, axis, keepdims)

    def norm(self, L: float, axis: Axes = None, keepdims: bool = False) -> Tensor:
        """Return the `L`-norm."""
        return tensor_function("norm")(self, L, axis, keepdims)

    def ptp(self, axis: Axes = None) -> Tensor:
        """Return the largest item less the smallest."""
        return tensor_function("ptp")(self, axis)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike | None = None
    ) -> Tensor:
        """Return the sum along a diagonal; by default, the main one of the first two axes."""
        return tensor_function("trace")(self, offset, axis1, axis2, dtype)

    def cumsum(self, axis: Axis | None = None) -> Tensor:
        """Return the running sum along `axis`; by default, of the flattened items."""
        return tensor_function("cumsum")(self, axis)

    def cumprod(self, axis: Axis | None = None) -> Tensor:
        """Return the running product along `axis`; by default, of the flattened items."""
        return tensor_function("cumprod")(self, axis)

    # Moving and picking items.

    def squeeze(self, axis: Axes = None) -> Tensor:
        """Return a view without the axes `axis`, of length one, or else the broadcastable ones."""
        return tensor_function("squeeze")(self, axis)

    def swapaxes(self, axis1: int, axis2: int) -> Tensor:
        """Return a view with two axes exchanged."""
        return tensor_function("swapaxes")(self, axis1, axis2)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Tensor:
        """Return a diagonal of two axes, as the last axis of the result."""
        return tensor_function("diagonal")(self, offset, axis1, axis2)

    def take(self, indices: TensorLike, axis: Axis | None = None, mode: str = "raise") -> Tensor:
        """Return the slices at `indices` along `axis`, or those of the flattened items."""
        return tensor_function("take")(self, indices, axis, mode)

    def choose(self, choices: TensorLike, out: None = None, mode: str = "raise") -> Tensor:
        """Return, at each place, the item of the choice whose number is held there."""
        return tensor_function("choose")(self, choices, out, mode)

    def repeat(self, repeats: TensorLike, axis: Axis | None = None) -> Tensor:
        """Repeat each item along `axis`, by one count or by its own."""
        return tensor_function("repeat")(self, repeats, axis)

    def sort(self, axis: Axis | None = -1, kind: str = "quicksort", order: None = None) -> Tensor:
        """Return the items sorted along `axis`, or flattened if that is None."""
        return tensor_function("sort")(self, axis, kind, order)

    def argsort(
        self, axis: Axis | None = -1, kind: str = "quicksort", order: None = None
    ) -> Tensor:
        """Return the positions along `axis` that would sort the items."""
        return tensor_function("argsort")(self, axis, kind, order)

    def searchsorted(
        self, v: TensorLike, side: str = "left", sorter: TensorLike | None = None
    ) -> Tensor:
        """Return where each of `v` would go in this sorted vector."""
        return tensor_function("searchsorted")(self, v, side, sorter)

    def nonzero_values(self) -> Tensor:
        """Return the items that are not zero, as a vector."""
        return tensor_function("nonzero_values")(self)

    def transfer(self, target: str) -> Tensor:
        """Return this on the device `target`, such as "cpu"."""
        return tensor_function("transfer")(self, target)

    # Functions of each item.

    def round(self, mode: str | int | None = None, *, decimals: int = 0) -> Tensor:
        """Round to `decimals` places: "half_away_from_zero" or "half_to_even", or by dialect."""
        return tensor_function("round")(self, mode, decimals=decimals)

    def ceil(self) -> Tensor:
        """Round up."""
        return tensor_function("ceil")(self)

    def floor(self) -> Tensor:
        """Round down."""
        return tensor_function("floor")(self)

    def trunc(self) -> Tensor:
        """Round towards zero."""
        return tensor_function("trunc")(self)

    def sqrt(self) -> Tensor:
        """Return the square root."""
        return tensor_function("sqrt")(self)

    def exp(self) -> Tensor:
        """Return e to this power."""
        return tensor_function("exp")(self)

    def exp2(self) -> Tensor:
        """Return 2 to this power."""
        return tensor_function("exp2")(self)

    def expm1(self) -> Tensor:
        """Return ``exp(x) - 1``, accurately near zero."""
        return tensor_function("expm1")(self)

    def log(self) -> Tensor:
        """Return the natural logarithm."""
        return tensor_function("log")(self)

    def log2(self) -> Tensor:
        """Return the logarithm to base 2."""
        return tensor_function("log2")(self)

    def log10(self) -> Tensor:
        """Return the logarithm to base 10."""
        return tensor_function("log10")(self)

    def log1p(self) -> Tensor:
        """Return ``log(1 + x)``, accurately near zero."""
        return tensor_function("log1p")(self)

    def sin(self) -> Tensor:
        """Return the sine."""
        return tensor_function("sin")(self)

    def arcsin(self) -> Tensor:
        """Return the inverse sine."""
        return tensor_function("arcsin")(self)

    def sinh(self) -> Tensor:
        """Return the hyperbolic sine."""
        return tensor_function("sinh")(self)

    def arcsinh(self) -> Tensor:
        """Return the inverse hyperbolic sine."""
        return tensor_function("arcsinh")(self)

    def cos(self) -> Tensor:
        """Return the cosine."""
        return tensor_function("cos")(self)

    def arccos(self) -> Tensor:
        """Return the inverse cosine."""
        return tensor_function("arccos")(self)

    def cosh(self) -> Tensor:
        """Return the hyperbolic cosine."""
        return tensor_function("cosh")(self)

    def arccosh(self) -> Tensor:
        """Return the inverse hyperbolic cosine."""
        return tensor_function("arccosh")(self)

    def tan(self) -> Tensor:
        """Return the tangent."""
        return tensor_function("tan")(self)

    def arctan(self) -> Tensor:
        """Return the inverse tangent."""
        return tensor_function("arctan")(self)

    def tanh(self) -> Tensor:
        """Return the hyperbolic tangent."""
        return tensor_function("tanh")(self)

    def arctanh(self) -> Tensor:
        """Return the inverse hyperbolic tangent."""
        return tensor_function("arctanh")(self)

    def deg2rad(self) -> Tensor:
        """Convert degrees to radians."""
        return tensor_function("deg2rad")(self)

    def rad2deg(self) -> Tensor:
        """Convert radians to degrees."""
        return tensor_function("rad2deg")(self)

    def conj(self) -> Tensor:
        """Return the complex conjugate."""
        return tensor_function("conj")(self)

    conjugate = conj

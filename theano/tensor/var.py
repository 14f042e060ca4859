"""Tensor variables and constants, with the methods that make them resemble arrays."""

from __future__ import annotations

import functools
import hashlib
import types
from collections.abc import Iterator
from typing import Any

import numpy as np

from theano.configdefaults import config
from theano.gof.graph import Apply, Constant, Symbolic, Variable
from theano.gof.trace import add_tag_trace, warn_user
from theano.scalar import spans
from theano.scalar.dtypes import KIND, convert, is_literal
from theano.scalar.operators import NotConvertible, Operators
from theano.scalar.types import Scalar, ScalarConstant
from theano.scalar.weak import LITERAL, Weak, as_truth, marked, weak_of
from theano.tensor.numpy_calls import NumpyCalls, tensor_function
from theano.tensor.type import TensorType

# Each of these methods is the function of the same name, with the variable as first argument.
_METHODS = """
    all any arccos arccosh arcsin arcsinh arctan arctanh argmax argmin ceil conj cos cosh deg2rad
    exp exp2 expm1 floor log log10 log1p log2 max mean min norm prod ptp rad2deg round sin sinh sqrt
    squeeze std sum swapaxes tan tanh trunc var get_scalar_constant_value argsort choose cumprod
    cumsum diagonal nonzero nonzero_values repeat searchsorted sort take trace transfer
""".split()


class _Method:
    """A function of ``theano.tensor``, bound to a variable."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        function = tensor_function(self.name)
        return function if instance is None else types.MethodType(function, instance)


class _tensor_py_operators(Operators, NumpyCalls):
    """What tensor variables, constants and shared variables have in common."""

    ndim = property(lambda self: len(self.type.broadcastable), doc="The number of axes.")
    broadcastable = property(lambda self: self.type.broadcastable, doc="The broadcast pattern.")
    shape = property(lambda self: tensor_function("shape")(self), doc="The symbolic shape.")
    size = property(
        lambda self: self.shape[0] if self.ndim == 1 else self.shape.prod(),
        doc="The number of items.",
    )
    T = property(lambda self: self.transpose(), doc="This with its axes reversed.")
    real = property(lambda self: tensor_function("real")(self), doc="The real part.")
    imag = property(lambda self: tensor_function("imag")(self), doc="The imaginary part.")
    conjugate = _Method("conj")

    def dimshuffle(self, *pattern: Any) -> Symbolic:
        """Return a view with these axes, where "x" is a new one. Only broadcastable axes may go."""
        order = (
            pattern[0]
            if len(pattern) == 1 and isinstance(pattern[0], (list, tuple, range, np.ndarray))
            else pattern
        )
        return tensor_function("DimShuffle")(self.broadcastable, order)(self)

    def transpose(self, *axes: Any) -> Symbolic:
        """Return a view with the axes permuted; by default, reversed."""
        one_argument = len(axes) == 1 and not isinstance(axes[0], (int, np.integer))
        return tensor_function("transpose")(self, axes[0] if one_argument else axes or None)

    def reshape(self, shape: Any, *more: Any, ndim: int | None = None) -> Symbolic:
        """Return these items in another shape: its lengths, or a sequence of them and `ndim`."""
        if more and not isinstance(shape, (list, tuple, range)) and np.ndim(shape) == 0:
            return tensor_function("reshape")(self, (shape, *more), ndim)
        options = {} if ndim is None else {"ndim": ndim}
        return tensor_function("reshape")(self, shape, *more, **options)

    def flatten(self, ndim: int = 1) -> Symbolic:
        """Keep the first ``ndim - 1`` axes and merge the rest."""
        return tensor_function("flatten")(self, ndim)

    def ravel(self) -> Symbolic:
        """Return the items as a vector."""
        return self.flatten()

    def dot(self, right: Any) -> Symbolic:
        """Return the product with `right`, as ``numpy.dot`` defines it."""
        return tensor_function("dot")(self, right)

    def __matmul__(self, other: Any) -> Symbolic:
        try:
            return tensor_function("matmul")(self, other)
        except NotConvertible:
            return NotImplemented

    def __rmatmul__(self, other: Any) -> Symbolic:
        return tensor_function("matmul")(other, self)

    def clip(self, a_min: Any, a_max: Any) -> Symbolic:
        """Return the items, limited to a range."""
        return tensor_function("clip")(self, a_min, a_max)

    def compress(self, a: Any, axis: Any = None) -> Symbolic:
        """Return the slices along `axis` at which the vector `a` is not zero, as NumPy does."""
        return tensor_function("compress")(a, self, axis)

    def fill(self, value: Any) -> Symbolic:
        """Return `value` in this shape."""
        return tensor_function("fill")(self, value)

    def copy(self, name: str | None = None) -> Symbolic:
        """Return a new variable with the same value."""
        result = tensor_function("tensor_copy")(self)
        result.name = name
        return result

    def __getitem__(self, index: Any) -> Symbolic:
        return tensor_function("getitem")(self, index)

    def __setitem__(self, index: Any, value: Any) -> None:
        raise TypeError(
            "a symbolic tensor cannot be assigned to; use set_subtensor(x[index], value)"
        )

    def __iter__(self) -> Iterator[Symbolic]:
        try:
            length = tensor_function("get_vector_length")(self)
        except (TypeError, ValueError):
            raise TypeError(
                f"cannot iterate over {self}: it is not a vector of known length"
            ) from None
        return (self[i] for i in range(length))


for _name in _METHODS:
    setattr(_tensor_py_operators, _name, _Method(_name))


class TensorVariable(_tensor_py_operators, Variable):
    """A symbolic array."""

    def __init__(
        self, type: Any, owner: Any = None, index: int | None = None, name: str | None = None
    ) -> None:
        super().__init__(type, owner, index, name)
        if config.warn_float64 != "ignore" and type.dtype == "float64":
            _report_float64()


def _report_float64() -> None:
    message = "a float64 tensor variable was created while the flag warn_float64 is set"
    if config.warn_float64 == "raise":
        raise TypeError(message)
    warn_user(message)
    if config.warn_float64 == "pdb":
        breakpoint()


class TensorConstant(_tensor_py_operators, Constant):
    """A symbolic array whose value is fixed."""

    def signature(self) -> Any:
        data = self.data
        content = (
            data.tobytes()
            if data.nbytes <= 256
            else hashlib.sha256(np.ascontiguousarray(data).data).digest()
        )
        return self.type, data.shape, content

    def __str__(self) -> str:
        if (
            self.name is None
            and self.data.ndim
            and self.data.size
            and (self.data == (first := self.data[(0,) * self.ndim])).all()
        ):
            return f"TensorConstant{{{self.data.shape} of {first}}}"
        return super().__str__()


TensorType.Variable, TensorType.Constant = TensorVariable, TensorConstant
AsTensorError = NotConvertible


@functools.lru_cache(64)
def _name_of(dtype: np.dtype) -> str:
    return dtype.name  # which NumPy puts together anew each time


def constant(
    x: Any, name: str | None = None, ndim: int | None = None, dtype: Any = None
) -> Symbolic:
    """Return a copy of `x` as a constant. Its axes of length one are broadcastable."""
    if isinstance(x, Variable) and not isinstance(x, Constant):
        raise TypeError(f"a constant needs a value, but {x} is symbolic")
    try:
        value = convert(x.data if isinstance(x, Constant) else x, dtype)
    except ValueError as error:
        raise NotConvertible(
            f"cannot convert this {type(x).__name__} to a tensor: {error}"
        ) from None
    if (kind := _name_of(value.dtype)) not in KIND:
        raise NotConvertible(f"cannot convert {x!r:.80} to a tensor")
    if ndim is not None:
        if value.shape[: max(value.ndim - ndim, 0)].count(1) < value.ndim - ndim:
            raise ValueError(f"a value of shape {value.shape} cannot be given {ndim} dimensions")
        value = value.reshape(((1,) * ndim + value.shape)[value.ndim :])
    result = add_tag_trace(
        TensorConstant(TensorType(kind, [n == 1 for n in value.shape]), value, name)
    )
    if dtype is not None:
        return result
    if is_literal(x):
        return marked(result, Weak(LITERAL, result.dtype, spans.of_number(value.item())))
    if isinstance(x, Constant):
        return marked(result, weak_of(x))
    return as_truth(result) if result.dtype == "uint8" and np.asarray(x).dtype == bool else result


def _implicit_constant(x: Any, name: str | None, ndim: int | None) -> Symbolic:
    """Nobody holds this constant, so a float that it rounds can be made anew in a wider dtype."""
    result = constant(x, name, ndim)
    if name is None and is_literal(x) and result.dtype == "float32" and result.data.item() != x:
        result.tag.weak = result.tag.weak._replace(unrounded=float(x))
    return result


def holds_variables(x: Any) -> bool:
    """Tell whether `x` is a list or tuple with a variable somewhere in it."""
    return isinstance(x, (list, tuple)) and any(
        isinstance(v, Variable) or holds_variables(v) for v in x
    )


def as_tensor_variable(x: Any, name: str | None = None, ndim: int | None = None) -> Symbolic:
    """Return `x` as a tensor variable, with `ndim` axes if that is given."""
    if isinstance(x, Apply):
        x = x.default_output()
    if not isinstance(getattr(x, "type", None), TensorType):
        if hasattr(x, "_as_TensorVariable"):
            x = x._as_TensorVariable()
        elif holds_variables(x):
            x = tensor_function("stack")(list(x))
        elif not isinstance(x, Variable) or isinstance(x, ScalarConstant):
            return _implicit_constant(x, name, ndim)
        elif isinstance(x.type, Scalar):
            x = tensor_function("tensor_from_scalar")(x)
        else:
            raise NotConvertible(f"cannot convert {x}, a {x.type}, to a tensor")
    if ndim is None or ndim == x.type.ndim:
        return x
    if not all(x.broadcastable[: max(x.ndim - ndim, 0)]):
        raise ValueError(f"{x}, a {x.type}, cannot be given {ndim} dimensions")
    return x.dimshuffle([*["x"] * ndim, *range(x.ndim)][x.ndim :])


as_tensor = as_tensor_variable

"""Ops that turn uniform samples into outcomes, for each row of a matrix of probabilities."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gradient.backward import zero_gradient
from theano.gradient.markers import disconnected
from theano.scalar.dtypes import KIND, dtype_name
from theano.scalar.operators import TensorLike
from theano.tensor.shape import as_integer
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

_FLOATS = ("float32", "float64")


def _running_sums(p: np.ndarray) -> np.ndarray:
    """Return the running sums of each row of weights, from which an outcome must be possible."""
    with np.errstate(over="ignore", invalid="ignore"):
        sums = p.cumsum(1)
    totals = sums[:, -1] if p.shape[1] else np.zeros(len(p))
    if (wrong := ~((p >= 0).all(1) & (totals > 0) & (totals < np.inf))).any():
        raise ValueError(
            f"row {wrong.argmax()} of the probabilities has one that is negative or not finite, "
            "or too few above 0"
        )
    return sums


def _pick(sums: np.ndarray, u: np.ndarray) -> np.ndarray:
    """Return each row's first outcome whose sum exceeds the share `u` of the total, or is it."""
    totals = sums[:, -1:]
    outcomes: Array = (~((sums > u[:, None] * totals) | (sums == totals))).sum(1)
    return outcomes


class FromUniform(NativeOp[Tensor]):
    """The base of these ops. Draw k of row i uses the uniform sample at ``k * rows + i``.

    A row holds weights, which need not add up to 1.
    """

    def __init__(self, odtype: DTypeLike) -> None:
        self.odtype = odtype if odtype == "auto" else dtype_name(odtype)

    def _node(
        self, pvals: TensorLike, unis: TensorLike, n: TensorLike, auto_dtype: str | None = None
    ) -> Apply[Tensor]:
        pvals, unis = as_tensor_variable(pvals), as_tensor_variable(unis)
        if (pvals.ndim, unis.ndim) != (2, 1) or "c" in (KIND[pvals.dtype], KIND[unis.dtype]):
            raise TypeError(
                f"{self} needs a real matrix and a real vector, not {pvals.type} and {unis.type}"
            )
        dtype = (auto_dtype or pvals.dtype) if self.odtype == "auto" else self.odtype
        out = TensorType(dtype, [pvals.broadcastable[0], False]).make_variable()
        return Apply(self, [pvals, unis, as_integer(n, "the number of draws")], [out])

    @staticmethod
    def _operands(pvals: Array, unis: Array, n: Array) -> tuple[np.ndarray, np.ndarray]:
        """Return a float64 copy of the probabilities, and a row of uniform samples per draw."""
        if n < 0 or len(unis) != len(pvals) * int(n):
            raise ValueError(
                f"{len(unis)} uniform samples do not give {n} draws for {len(pvals)} rows"
            )
        return pvals.astype("float64"), unis.reshape(int(n), len(pvals))

    @staticmethod
    def _has_c_code(node: Apply[Tensor]) -> bool:
        floats = all(x.dtype in _FLOATS for x in node.inputs[:2])
        return floats and node.outputs[0].dtype in (*_FLOATS, "int32", "int64")

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The number of draws is a size."""
        return [[True], [True], [False]]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        # The outcomes are step functions.
        return [*map(zero_gradient, inputs[:2]), *disconnected(1)]


class MultinomialFromUniform(FromUniform):
    """How often each outcome occurs in `n` draws. The dtype "auto" is that of the probabilities."""

    __props__ = ("odtype",)

    def make_node(self, pvals: TensorLike, unis: TensorLike, n: TensorLike = 1) -> Apply[Tensor]:
        return self._node(pvals, unis, n)

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        p, draws = self._operands(*inputs)
        counts = np.zeros(p.shape, "int64")
        sums = _running_sums(p) if draws.size else p
        for u in draws if draws.size else ():
            counts += _pick(sums, u)[:, None] == np.arange(p.shape[1])
        output_storage[0][0] = counts.astype(node.outputs[0].dtype)

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("multinomial") if self._has_c_code(node) else None

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [shapes[0]]


class ChoiceFromUniform(FromUniform):
    """The outcomes of `n` draws, which differ unless `replace`. The dtype "auto" is int64."""

    __props__ = ("odtype", "replace")

    def __init__(self, odtype: DTypeLike, replace: bool = False) -> None:
        super().__init__(odtype)
        self.replace = bool(replace)

    def make_node(self, pvals: TensorLike, unis: TensorLike, n: TensorLike = 1) -> Apply[Tensor]:
        return self._node(pvals, unis, n, "int64")

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        p, draws = self._operands(*inputs)
        if not self.replace and len(draws) > p.shape[1]:
            raise ValueError(
                f"cannot draw {len(draws)} of {p.shape[1]} outcomes without replacement"
            )
        chosen = np.empty((len(p), len(draws)), node.outputs[0].dtype)
        for k, u in enumerate(draws if draws.size else ()):
            if k == 0 or not self.replace:
                sums = _running_sums(p)
            chosen[:, k] = outcomes = _pick(sums, u)
            if not self.replace:
                p[np.arange(len(p)), outcomes] = 0
        output_storage[0][0] = chosen

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return (
            NativeCall("choice_from_uniform", replace=self.replace)
            if self._has_c_code(node)
            else None
        )

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][0], node.inputs[2].astype("int64")]]


MultinomialWOReplacementFromUniform = ChoiceFromUniform

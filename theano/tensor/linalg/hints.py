"""Promises about a matrix, on which rewrites may rely. Nothing checks them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeGuard

from theano.compile.copies import Identity
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell
from theano.gof.nativeop import NativeCall
from theano.gof.opt import Optimizer
from theano.gof.toolbox import AlreadyThere, Bookkeeper
from theano.scalar.operators import TensorLike
from theano.tensor.linalg.base import as_matrix
from theano.tensor.var import Tensor, as_tensor_variable


class Hint(Identity[Tensor]):
    """Returns its input, of which it promises the keywords, such as ``symmetric=True``."""

    # Not a ViewOp, since those are removed before the hint could be noted.
    __props__ = ("hints",)
    view_map = {0: [0]}

    def __init__(self, **kwargs: object) -> None:
        self.hints = tuple(sorted(kwargs.items()))

    def make_node(self, x: TensorLike) -> Apply[Tensor]:
        return super().make_node(as_tensor_variable(x))

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        output_storage[0][0] = inputs[0]

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        return NativeCall("view")

    def batching_rule(
        self, node: Apply[Tensor], inputs: Sequence[Tensor], stacked: Sequence[bool]
    ) -> Tensor | None:
        # A hint speaks of the last two axes.
        return self(inputs[0]) if node.inputs[0].ndim > 1 else inputs[0]


def psd(v: TensorLike) -> Tensor:
    """Return the matrix `v`, with the promise that it is symmetric and positive semi-definite."""
    return Hint(psd=True, symmetric=True)(as_matrix(v, "psd"))


def is_hint_node(node: Apply) -> TypeGuard[Apply[Variable, Hint]]:
    """Tell whether `node` is a `Hint`."""
    return isinstance(node.op, Hint)


class HintsFeature(Bookkeeper):
    """Keeps a graph's hints as ``fgraph.hints_feature``, and passes them to replacements."""

    def __init__(self) -> None:
        self.hints: dict[Variable, dict[str, object]] = {}

    def add_hint(self, r: Variable, k: str, v: object) -> None:
        """Record that the property `k` of the variable `r` is `v`."""
        self.hints.setdefault(r, {})[k] = v

    def on_attach(self, function_graph: FunctionGraph) -> None:
        if hasattr(function_graph, "hints_feature"):
            raise AlreadyThere(type(self).__name__)
        vars(function_graph)["hints_feature"] = self
        super().on_attach(function_graph)

    def on_detach(self, function_graph: FunctionGraph) -> None:
        delattr(function_graph, "hints_feature")

    def on_import(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        for key, value in node.op.hints if is_hint_node(node) else ():
            self.add_hint(node.outputs[0], key, value)

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | str,
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        for key, value in self.hints.get(r, {}).items():
            self.add_hint(new_r, key, value)


class HintsOptimizer(Optimizer):
    """Attaches a `HintsFeature` to a graph."""

    def apply(self, fgraph: FunctionGraph) -> None:
        fgraph.attach_feature(HintsFeature())


def hints(variable: Variable) -> dict[str, object]:
    """Return what has been promised of `variable`."""
    feature = getattr(getattr(variable, "fgraph", None), "hints_feature", None)
    own = variable.owner.op.hints if variable.owner and is_hint_node(variable.owner) else ()
    return {**(feature.hints.get(variable, {}) if feature else {}), **dict(own)}


def is_psd(v: Tensor) -> bool:
    """Tell whether `v` is promised to be positive semi-definite."""
    return bool(hints(v).get("psd"))


def is_symmetric(v: Tensor) -> bool:
    """Tell whether `v` is promised to be symmetric."""
    return bool(hints(v).get("symmetric")) or is_psd(v)

"""Shape inference: the shape of a result, from the shapes of the inputs, without computing it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeAlias, cast, overload

from theano.compile.builders import inner_shapes
from theano.compile.substitute import Substitution
from theano.configdefaults import config
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Variable, nodes_in_order, postorder
from theano.gof.laziness import certain_inputs
from theano.gof.opt import Replacements, local_optimizer
from theano.gof.trace import warn_user
from theano.scalar.casts import Second
from theano.tensor.elemwise import Elemwise, scalar_op_of
from theano.tensor.rewrites.matching import fitted, made_by
from theano.tensor.rewrites.stages import register_everywhere
from theano.tensor.shape import Shape, Shape_i, ShapeReader, as_integer, make_vector, shape_i
from theano.tensor.static import uniform_value
from theano.tensor.var import Dims, Tensor, constant

#: The lengths of a variable, or None if it is not an array.
KnownShape: TypeAlias = tuple[Tensor, ...] | None


class ShapeError(Exception):
    """Raised by ``infer_shape`` when it cannot tell the shape of this node's outputs."""


def _own_lengths(var: Variable) -> KnownShape:
    ndim = getattr(var.type, "ndim", None) if hasattr(var.type, "broadcastable") else None
    return None if ndim is None else tuple(shape_i(var, axis) for axis in range(ndim))


def _value_inputs(var: Variable) -> Sequence[Variable]:
    if var.owner is None or isinstance(var.owner.op, ShapeReader):
        return ()
    return certain_inputs(var.owner)[type(scalar_op_of(var)) is Second :]


class ShapeFeature:
    """The lengths of variables, as int64 scalars. They are inferred on demand, and remembered.

    The variables that `outputs` need are computed anyway, so reading one's length is preferred to
    doing arithmetic for it.
    """

    def __init__(self, outputs: Sequence[Variable] = ()) -> None:
        self._outputs = outputs
        self._needed: set[Variable] | None = None
        self._known: dict[Variable, KnownShape] = {}

    @overload
    def __getitem__(self, var: Tensor) -> tuple[Tensor, ...]: ...
    @overload
    def __getitem__(self, var: Variable) -> KnownShape: ...
    def __getitem__(self, var: Variable) -> KnownShape:
        """Return the lengths of `var`, or None if it is not an array."""
        if var not in self._known:
            for pending in postorder([var], self._unknown_inputs):
                if pending not in self._known:
                    self._infer(pending)
        return self._known[var]

    @property
    def shape_of(self) -> ShapeFeature:
        """The lengths of each variable, by indexing."""
        return self

    def same_shape(self, x: Tensor, y: Tensor) -> bool:
        """Tell whether `x` and `y` are known to have one shape."""
        pairs = zip(self[x] or (), self[y] or ())
        return x.ndim == y.ndim and all(
            a is b or (isinstance(a, Constant) and a.equals(b)) for a, b in pairs
        )

    def _unknown_inputs(self, var: Variable) -> list[Variable]:
        if var.owner is None or not hasattr(var.owner.op, "infer_shape"):
            return []
        return [x for x in var.owner.inputs if x not in self._known]

    def _infer(self, var: Variable) -> None:
        node = var.owner
        shapes = self._ask_op(node) if node and hasattr(node.op, "infer_shape") else None
        if node is None or shapes is None:
            self._known[var] = _own_lengths(var)
            return
        given = {n for x in node.inputs for n in (x, *(self._known[x] or ()))}
        for out, lengths in zip(node.outputs, shapes):
            if lengths is None:
                self._known[out] = _own_lengths(out)
            else:
                self._known[out] = tuple(
                    self._cheapest(out, axis, n, given) for axis, n in enumerate(lengths)
                )

    def _ask_op(self, node: Apply) -> list[list[Tensor] | None] | None:
        try:
            shapes = node.op.infer_shape(node, [self._known[x] for x in node.inputs])
            return [
                _checked(out, lengths) for out, lengths in zip(node.outputs, shapes, strict=True)
            ]
        except (ShapeError, NotImplementedError):
            return None
        except Exception as error:
            message = f"the infer_shape of {node.op} failed: {error!r}"
            if config.on_shape_error == "raise":
                raise ShapeError(message) from error
            warn_user(message)
            return None

    def _cheapest(self, var: Variable, axis: int, length: Tensor, given: set[Variable]) -> Tensor:
        if (pattern := getattr(var.type, "broadcastable", None)) and pattern[axis]:
            return length if isinstance(length, Constant) else constant(1, dtype="int64")
        if length in given or not made_by(length, Elemwise):
            return length
        if (value := uniform_value(length)) is not None:
            return constant(value, dtype="int64")
        if self._needed is None:
            self._needed = set(postorder(self._outputs, _value_inputs))
        return Shape_i(axis)(var) if var in self._needed else length


def _checked(var: Variable, lengths: Any) -> list[Tensor] | None:
    """Return what ``infer_shape`` said of `var`, as int64 scalars."""
    if lengths is None or not hasattr(var.type, "ndim"):
        return None
    items = (
        [lengths[k] for k in range(var.type.ndim)] if hasattr(lengths, "owner") else list(lengths)
    )
    if len(items) != var.type.ndim:
        raise ValueError(f"it gave {len(items)} lengths for a {var.type}")
    return [as_integer(n, "a length").astype("int64") for n in items]


@inner_shapes.fill
def shapes_from_outside(
    inputs: Sequence[Variable],
    outputs: Sequence[Variable],
    values: Sequence[Variable | None],
    shapes: Sequence[Dims | None],
) -> list[Sequence[Variable] | None]:
    """Return the shapes of the `outputs` of an inner graph in terms of the graph around it.

    `values` and `shapes` are those of its `inputs`, or None where they are not to be relied on.
    A shape that takes more than these and arithmetic on scalars is None.
    """
    feature = ShapeFeature()
    known = {x: value for x, value in zip(inputs, values) if value is not None}
    for x, shape in zip(inputs, shapes):
        known.update(zip(feature[x] or (), shape or ()))
    outer = {x: shape for x, shape in zip(inputs, shapes) if shape}
    for node in nodes_in_order((), outputs):
        if isinstance(node.op, (Shape, Shape_i)) and (shape := outer.get(node.inputs[0])):
            length = make_vector(*shape) if isinstance(node.op, Shape) else shape[node.op.i]
            if length.type == node.out.type:
                known[node.out] = length

    def parents(var: Variable) -> Sequence[Variable]:
        return () if var in known or var.owner is None else var.owner.inputs

    def is_at_hand(var: Variable) -> bool:
        is_cheap = (
            var.owner is not None
            and getattr(var.type, "ndim", 2) <= 1
            and hasattr(var.owner.op, "infer_shape")
        )
        return var in known or isinstance(var, Constant) or is_cheap

    rebuild = Substitution(known, False, copy_nodes=True)
    results: list[Sequence[Variable] | None] = []
    for out in outputs:
        lengths: Sequence[Variable] | None = feature[out]
        is_known = lengths is not None and all(map(is_at_hand, postorder(lengths, parents)))
        results.append(tuple(map(rebuild, lengths or ())) if is_known else None)
    return results


def track_shapes(fgraph: FunctionGraph) -> None:
    """Give `fgraph` a new ``shape_feature``; what an earlier stage inferred may be out of date."""
    vars(fgraph)["shape_feature"] = ShapeFeature(fgraph.outputs)


def shapes_in(node: Apply) -> ShapeFeature:
    """Return the ``shape_feature`` of the graph of `node`, for a rewrite that tracks shapes."""
    feature: ShapeFeature = vars(node.fgraph)["shape_feature"]
    return feature


@register_everywhere("ShapeOpt")
@local_optimizer([Shape, Shape_i], requirements=[track_shapes])
def local_shape_to_shape_i(node: Apply[Tensor, Shape | Shape_i]) -> Replacements:
    """f(x).shape -> an expression of the lengths of x."""
    (x,), (out,) = node.inputs, node.outputs
    lengths = shapes_in(node)[cast("Variable", x)]  # it may be of any type
    if lengths is None:
        return None
    if isinstance(node.op, Shape):
        return [fitted(make_vector(*lengths), out)]
    length = lengths[node.op.i]
    is_same = (
        made_by(length, Shape_i) and length.owner.op == node.op and length.owner.inputs[0] is x
    )
    return None if is_same else [length]

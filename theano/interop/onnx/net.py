"""The ONNX graph that is being written, and its values, on which operators add nodes."""

from __future__ import annotations

import contextlib
from collections import ChainMap, Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, TypeAlias

import numpy as np
import onnx
from onnx import helper, numpy_helper

from theano.gof.graph import Variable
from theano.gof.hints import Array
from theano.interop.onnx import kernels

Operand: TypeAlias = "Value | float"
Shape: TypeAlias = tuple[int | None, ...]

#: A constant of at most so many items is merged with its equals, and may be folded.
_FEW = 64
#: Protobuf reads 100 levels of messages, and a graph within a node takes three.
_DEEPEST = 30
_OPSETS = [helper.make_opsetid("", kernels.OPSET)]


class Inexpressible(Exception):
    """Says why the node at hand has no form in ONNX."""


def code_of(dtype: str) -> int:
    """Return ONNX's number for a dtype."""
    if np.dtype(dtype).kind not in "biuf":
        raise Inexpressible(f"ONNX's operators do not take {dtype}")
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def _operator(name: str, reflected: bool = False) -> Callable[[Value, Operand], Value]:
    def method(self: Value, other: Operand) -> Value:
        return op(name, *((self.like(other), self) if reflected else (self, self.like(other))))

    return method


class Value:
    """A tensor of the model. `shape` has the lengths that are fixed, and is None for any rank.

    A small constant is `known`. The operands of an operator must have one dtype.
    """

    __array_ufunc__ = None

    def __init__(
        self, name: str, dtype: str, shape: Shape | None, known: Array | None = None
    ) -> None:
        self.name, self.dtype, self.shape, self.known = name, dtype, shape, known

    __add__, __radd__ = _operator("Add"), _operator("Add", True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", True)
    __lt__, __le__ = _operator("Less"), _operator("LessOrEqual")
    __gt__, __ge__ = _operator("Greater"), _operator("GreaterOrEqual")
    __and__, __or__, equals = _operator("And"), _operator("Or"), _operator("Equal")
    at_least, at_most = _operator("Max"), _operator("Min")

    def __neg__(self) -> Value:
        return op("Neg", self)

    def __abs__(self) -> Value:
        return self if self.kind in "bu" else op("Abs", self)

    def __invert__(self) -> Value:
        return op("Not", self)

    def __floordiv__(self, other: Operand) -> Value:
        """Divide integers by a positive one."""
        other = self.like(other)
        if self.known is not None and other.known is not None:
            return const(self.known // other.known, self.dtype)
        return self if other.is_all(1) else (self - op("Mod", self, other)) / other

    def __bool__(self) -> bool:
        raise TypeError("a value of an ONNX model has no truth until the model runs")

    @property
    def kind(self) -> str:
        """NumPy's letter for the kind of dtype."""
        return np.dtype(self.dtype).kind

    def like(self, other: Operand) -> Value:
        """Return `other`, a number as a constant of this dtype."""
        return other if isinstance(other, Value) else const(other, self.dtype)

    def is_all(self, number: float) -> bool:
        """Tell whether every item is known to be `number`."""
        return self.known is not None and bool((self.known == number).all())

    def astype(self, dtype: str) -> Value:
        """Convert as NumPy does."""
        if dtype == self.dtype:
            return self
        if self.known is not None:
            return const(self.known.astype(dtype), dtype)
        if self.kind == "f" and dtype in ("int8", "int16", "uint8", "uint16", "uint32"):
            return self.astype("int64").astype(dtype)  # only between integers does a cast wrap
        return op("Cast", self, to=code_of(dtype))

    def info(self) -> onnx.ValueInfoProto:
        """Return the declaration."""
        return helper.make_tensor_value_info(self.name, code_of(self.dtype), self.shape)


class Net:
    """The `nodes` of the innermost open graph, the `arrays` of all, and each variable's value."""

    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.arrays: dict[str, Array] = {}
        self.values: ChainMap[Variable, Value] = ChainMap()
        self.made: ChainMap[Hashable, list[Value]] = ChainMap()
        self.constants: dict[Hashable, Value] = {}
        self._names: set[str] = set()
        self._counts: Counter[str] = Counter()

    def name(self, wish: str) -> str:
        """Return a new name: `wish`, with a number if that is taken."""
        name = wish = wish.encode(errors="replace").decode()
        while name in self._names:
            self._counts[wish] += 1
            name = f"{wish}_{self._counts[wish]}"
        self._names.add(name)
        return name

    def stored(self, wish: str, array: Array) -> Value:
        """Return a new initializer."""
        value = Value(self.name(wish), array.dtype.name, array.shape)
        self.arrays[value.name] = array
        return value

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """Let operators add their nodes here."""
        token = _current.set(self)
        try:
            with np.errstate(all="ignore"):
                yield
        finally:
            _current.reset(token)

    def subgraph(
        self, inputs: Sequence[Value], build: Callable[[], Sequence[Value]]
    ) -> tuple[onnx.GraphProto, list[Value]]:
        """Return the graph that `build` writes, which may read outer values, and its results."""
        if len(self.made.maps) > _DEEPEST:
            raise Inexpressible(f"a file can nest only {_DEEPEST} conditions and loops")
        outer = self.nodes, self.values, self.made
        self.nodes, self.values, self.made = [], self.values.new_child(), self.made.new_child()
        results = [self.copied(value, self.name("result")) for value in build()]
        given, made = ([value.info() for value in side] for side in (inputs, results))
        graph = helper.make_graph(self.needed(results), self.name("graph"), given, made)
        self.nodes, self.values, self.made = outer
        return graph, results

    def copied(self, value: Value, name: str) -> Value:
        """Return `value` under `name`: each result of a graph needs a node of its own."""
        self.nodes.append(helper.make_node("Identity", [value.name], [name]))
        return Value(name, value.dtype, value.shape)

    def needed(self, results: Sequence[Value]) -> list[onnx.NodeProto]:
        """Return the nodes that lead to `results`."""
        wanted, kept = {value.name for value in results}, []
        for node in reversed(self.nodes):
            if wanted.intersection(node.output):
                kept.append(node)
                wanted.update(names_read(node))
        return kept[::-1]


_current: ContextVar[Net] = ContextVar("net")
net = _current.get


def names_read(node: onnx.NodeProto) -> Iterator[str]:
    """Yield the inputs of `node` and of the nodes inside it."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from names_read(inner)


def const(data: object, dtype: str = "int64") -> Value:
    """Return a constant."""
    array = np.asarray(data).astype(dtype, copy=False)
    if array.size > _FEW:
        return net().stored("constant", array)
    key = dtype, array.shape, array.tobytes()
    if key not in net().constants:
        value = net().constants[key] = net().stored("constant", array)
        value.known = array
    return net().constants[key]


def _inferred(node: onnx.NodeProto, inputs: Sequence[Value]) -> list[Value]:
    """Return the results of `node`, with the types that the operator's definition gives them."""
    types = {x.name: x.info().type for x in inputs}
    data = {x.name: numpy_helper.from_array(x.known) for x in inputs if x.known is not None}
    schema = onnx.defs.get_schema(node.op_type, kernels.OPSET)
    try:
        found = onnx.shape_inference.infer_node_outputs(schema, node, types, data, None, _OPSETS)
    except onnx.shape_inference.InferenceError as error:
        raise Inexpressible(f"its operands do not fit together ({str(error).strip()})") from None
    results = []
    for name in node.output:
        kind = found[name].tensor_type
        shape = tuple(n.dim_value if n.HasField("dim_value") else None for n in kind.shape.dim)
        dtype = helper.tensor_dtype_to_np_dtype(kind.elem_type).name
        results.append(Value(name, dtype, shape if kind.HasField("shape") else None))
    return results


def _added(name: str, inputs: Sequence[Value], count: int, options: dict[str, Any]) -> list[Value]:
    key = name, *(x.name for x in inputs), repr(options)
    if key not in net().made:
        outputs = [net().name(name) for _ in range(count)]
        node = helper.make_node(name, [x.name for x in inputs], outputs, **options)
        net().made[key] = _inferred(node, inputs)
        net().nodes.append(node)
    return net().made[key]


def ops(name: str, *inputs: Value, count: int, **attributes: object) -> list[Value]:
    """Return the `count` results of ONNX's operator `name`, in a dtype that has a kernel."""
    operands = kernels.OPERANDS.get(name, range(len(inputs)))
    dtype = inputs[operands[0]].dtype
    working = kernels.STAND_INS.get(name, {}).get(dtype)
    given = [x.astype(working) if working and k in operands else x for k, x in enumerate(inputs)]
    if name in kernels.FOLDS and all(x.known is not None for x in given):
        folded = np.asarray(kernels.FOLDS[name](*(x.known for x in given), **attributes))
        first, rest = const(folded, folded.dtype.name), []
    else:
        first, *rest = _added(name, given, count, attributes)
    return [first.astype(dtype) if working and name not in kernels.OWN_DTYPE else first, *rest]


def op(name: str, *inputs: Value, **attributes: object) -> Value:
    """Return the only result of ONNX's operator `name`."""
    return ops(name, *inputs, count=1, **attributes)[0]


def _common(a: Shape | None, b: Shape | None) -> Shape | None:
    return None if a is None or b is None else tuple(m if m == n else None for m, n in zip(a, b))


def choose(
    condition: Value, then: Callable[[], Sequence[Value]], otherwise: Callable[[], Sequence[Value]]
) -> list[Value]:
    """Return the values that one of two functions writes. Only the chosen ones are computed."""
    (yes, firsts), (no, seconds) = net().subgraph([], then), net().subgraph([], otherwise)
    results = [
        Value(net().name("If"), a.dtype, _common(a.shape, b.shape)) for a, b in zip(firsts, seconds)
    ]
    names = [value.name for value in results]
    net().nodes.append(
        helper.make_node("If", [condition.name], names, then_branch=yes, else_branch=no)
    )
    return results


def loop(
    count: Value,
    initials: Sequence[Value],
    step: Callable[..., tuple[Value | None, Sequence[Value]]],
) -> list[Value]:
    """Return the last states of a loop, and then its stacks.

    `step` is called with the number of the step and the states. It returns whether to go on, or
    None, and the next states followed by the values to stack.
    """
    number, going = Value(net().name("step"), "int64", ()), Value(net().name("going"), "bool", ())
    states = [Value(net().name("state"), x.dtype, _any_lengths(x.shape)) for x in initials]

    def body() -> list[Value]:
        goes_on, values = step(number, *states)
        return [going if goes_on is None else goes_on, *values]

    graph, (_, *made) = net().subgraph([number, going, *states], body)
    shapes = [x.shape for x in states]
    shapes += [None if x.shape is None else (None, *x.shape) for x in made[len(states) :]]
    results = [Value(net().name("Loop"), x.dtype, shape) for x, shape in zip(made, shapes)]
    inputs = [x.name for x in (count, const(True, "bool"), *initials)]
    net().nodes.append(helper.make_node("Loop", inputs, [x.name for x in results], body=graph))
    return results


def _any_lengths(shape: Shape | None) -> Shape | None:
    return None if shape is None else (None,) * len(shape)

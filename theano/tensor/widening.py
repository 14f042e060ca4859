"""Gives the result of weak operands a dtype that loses nothing; see ``scalar.weak``.

Applying an op comes here. The op says which of its inputs are `operands`, and by its ``span`` how
large the result can be. If the usual dtype is too narrow for that, the weak operands are cast.
Beside a float that the user chose, they count as the dtype that the manual gives them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, cast

from theano.configdefaults import config
from theano.configparser import change_flags
from theano.gof.graph import Apply
from theano.gof.op import Op, applied_node
from theano.scalar import spans
from theano.scalar.dtypes import KIND, int_dtypes, upcast
from theano.scalar.spans import Span
from theano.scalar.weak import (
    COUNT,
    LITERAL,
    NUMBER,
    TRUTH,
    Weak,
    dtype_of,
    marked,
    passed_on,
    weak_of,
)
from theano.tensor.var import Tensor, as_tensor_variable

_REAL_PARTS = {"complex64": "float32", "complex128": "float64"}


#: Given the spans of an op's operands, returns that of its result.
SpanRule: TypeAlias = Callable[..., Span]


class Computes:
    """A mixin for ops whose result is made from the inputs at `operand_range`, in their dtype."""

    operand_range = slice(None)
    span: SpanRule = staticmethod(spans.unknown)

    def operands(self, inputs: Sequence[object]) -> slice | None:
        """Return `operand_range`."""
        return self.operand_range


class Moves(Computes):
    """A mixin for ops whose result holds items of their first input, or of other operands."""

    operand_range = slice(1)
    span: SpanRule = staticmethod(spans.union)
    keeps_truth = True


class Copies(Moves):
    """A mixin for ops that move items without looking at them, and add none of their own."""

    def copied_inputs(self, node: Apply[Tensor], index: int) -> dict[int, Tensor]:
        """Return the operands."""
        return dict(list(enumerate(node.inputs))[self.operand_range])


class Views:
    """A mixin for ops whose results are views of their first input."""

    def copied_inputs(self, node: Apply[Tensor], index: int) -> dict[int, Tensor]:
        """Return the first input."""
        return {0: node.inputs[0]}


class Application:
    """`op`, about to be applied to `inputs`, of which those at `positions` are its operands."""

    def __init__(
        self, op: Op, inputs: list[Any], positions: range, options: dict[str, object]
    ) -> None:
        self.op, self.inputs, self.positions, self.options = op, inputs, positions, options
        self.weak: dict[int, Weak] = {}
        self.chosen: list[str] = []
        convert = getattr(op, "as_operand", as_tensor_variable)
        for k in positions:
            x = inputs[k] = convert(inputs[k])
            if record := weak_of(x):
                self.weak[k] = record
            else:
                self.chosen.append(x.type.dtype)

    def _node(self, changes: dict[int, Tensor] | None = None) -> Apply[Tensor]:
        inputs = [changes.get(k, x) for k, x in enumerate(self.inputs)] if changes else self.inputs
        return cast("Apply[Tensor]", self.op.make_node(*inputs, **self.options))

    def _casts(self, dtype: str, positions: Iterable[int]) -> dict[int, Tensor]:
        """Return these operands in `dtype`, which a real one meets as its real part."""
        casts = {}
        for k in positions:
            x = self.inputs[k]
            target = dtype if KIND[x.dtype] == "c" else _REAL_PARTS.get(dtype, dtype)
            if x.dtype != target:
                casts[k] = x.astype(target)
        return casts

    def _in_dtype(self, node: Apply[Tensor], dtype: str) -> Apply[Tensor]:
        """Return `node`, or else another whose result has `dtype`."""
        if node.outputs[0].dtype != dtype:
            return self._node(self._casts(dtype, self.weak))
        rounded = [k for k, record in self.weak.items() if record.unrounded is not None]
        if rounded and dtype in ("float64", "complex128"):
            return self._node(self._casts(dtype, rounded))
        return node

    def _trial(self, has_chosen_float: bool) -> tuple[Apply[Tensor], str]:
        """Return a first node, and the dtype that the manual gives its result."""
        narrow = {
            k: marked(self.inputs[k].type.clone(dtype=record.nominal).make_variable(), record)
            for k, record in self.weak.items()
            if record.nominal != self.inputs[k].type.dtype
        }
        if not narrow:
            node = self._node()
            return node, node.outputs[0].dtype
        with change_flags(compute_test_value="off"):
            nominal = self._node(narrow).outputs[0].dtype
        if KIND[nominal] in "biu":
            return self._node(), nominal
        # Left as it is, a widened integer would make even this trial a float64.
        dtype = nominal if has_chosen_float else upcast(nominal, config.floatX)
        return self._node(self._casts(dtype, self.weak)), nominal

    def _comparison(self) -> Apply[Tensor]:
        """As in NumPy, a literal is compared in the dtype of the float that it meets."""
        literals = [k for k, record in self.weak.items() if record.role == LITERAL]
        others = [x.dtype for k, x in enumerate(self.inputs) if k not in literals]
        if len(others) != 1 or not literals:
            return self._node()
        (k,), (dtype,) = literals, others
        common = upcast(dtype, self.inputs[k].dtype)
        if self.weak[k].unrounded is not None and common in ("float64", "complex128"):
            return self._node(self._casts(common, literals))
        is_narrower = KIND[dtype] in "fc" and common != dtype and bool(self.chosen)
        return self._node(self._casts(dtype, literals) if is_narrower else None)

    def node(self) -> Apply[Tensor]:
        """Return the node, with a record on its results if they are weak too."""
        if not self.weak:
            return self._node()
        if self.op.gives_truth:
            return self._comparison()
        roles = {record.role for record in self.weak.values()}
        only_truths = roles == {TRUTH} and not self.chosen
        if only_truths:
            self.op = self.op.for_truths()
        if "uint64" in self.chosen:  # a signed operand would make the result a float
            positive = [
                k for k, r in self.weak.items() if KIND[r.nominal] == "i" and r.span.low >= 0
            ]
            for k, unsigned in self._casts("uint64", positive).items():
                self.inputs[k] = unsigned
                del self.weak[k]
            if not self.weak:
                return self._node()
        has_chosen_float = any(KIND[dtype] in "fc" for dtype in self.chosen)
        node, nominal = self._trial(has_chosen_float)
        # As in NumPy, literals and truth values leave a narrow integer to wrap.
        if has_chosen_float or (self.chosen and roles <= {LITERAL, TRUTH}):
            return self._in_dtype(node, nominal)
        if nominal == "bool":
            return node
        role = COUNT if roles & {TRUTH, COUNT} and not self.chosen else NUMBER
        return self._widened(node, nominal, TRUTH if only_truths and self.op.keeps_truth else role)

    def _widened(self, node: Apply[Tensor], nominal: str, role: str) -> Apply[Tensor]:
        operands = [
            self.weak[k].span if k in self.weak else spans.of_dtype(self.inputs[k].dtype)
            for k in self.positions
        ]
        rule: SpanRule = getattr(self.op, "span", spans.unknown)
        dtype = node.outputs[0].dtype
        span = rule(*operands) if all(each.grain for each in operands) else spans.UNKNOWN
        if KIND[nominal] in "iu":
            dtype, span = _integer_for(span, dtype if KIND[dtype] in "iu" else "int64")
            # As a uint64 it would turn into a float beside any signed integer.
            nominal = dtype if nominal == "uint64" else nominal
        else:
            is_exact = rule is spans.union or all(s.fits(dtype) for s in (span, *operands))
            if dtype != nominal or not is_exact:
                dtype, span = upcast(nominal, config.floatX), spans.UNKNOWN
            role = NUMBER
        node = self._in_dtype(node, dtype)
        if node.outputs[0].dtype == dtype:
            marked(node.outputs[0], record_for(dtype, Weak(role, nominal, span)))
        return node


def _integer_for(span: Span, least: str) -> tuple[str, Span]:
    """Return the first integer dtype from `least` on that holds `span`, and the span in it."""
    wider = [dtype for dtype in int_dtypes if upcast(dtype, least) == dtype]
    for dtype in (least, *wider):
        if span.fits(dtype):
            return dtype, span
    if span.low == span.high:
        raise OverflowError(f"the integer {span.low} does not fit in 64 bits; compute with floats")
    return "int64", spans.of_dtype("int64")


def record_for(dtype: str, record: Weak) -> Weak | None:
    """Return `record` for a variable of `dtype`, unless that could never have to be widened."""
    is_widest = dtype == "int64" or (KIND[dtype] in "fc" and upcast(dtype, config.floatX) == dtype)
    return None if is_widest and dtype == record.nominal and record.role == NUMBER else record


def widened(var: Tensor) -> Tensor:
    """Return `var` in a dtype that has room for whatever may be computed from it, if it is weak."""
    record = weak_of(var)
    if record is None:
        return var
    dtype = upcast(var.dtype, config.floatX) if KIND[var.dtype] in "fc" else "int64"
    wide = Weak(
        NUMBER,
        upcast(record.nominal, "int8") if var.dtype == "bool" else record.nominal,
        spans.of_dtype(dtype),
    )
    return marked(var.astype(dtype), record_for(dtype, wide))


class _Gathering(Moves, Op[Tensor]):
    """Stands for any op that puts items of all its inputs into one result."""

    operand_range = slice(None)

    def make_node(self, *inputs: Tensor) -> Apply[Tensor]:
        dtype = upcast(*(x.dtype for x in inputs))
        return Apply(self, inputs, [inputs[0].type.clone(dtype=dtype).make_variable()])


def together(parts: Sequence[Tensor]) -> tuple[list[Tensor], Weak | None]:
    """Return `parts` in one dtype, and the record of a variable that holds items of them all."""
    (result,) = _Gathering().node_for(*parts).outputs
    dtype, record = result.dtype, weak_of(result)
    return [x if x.dtype == dtype else marked(x.astype(dtype), record) for x in parts], record


@applied_node.fill
def _applied_node(op: Op, inputs: Sequence[object], options: dict[str, object]) -> Apply:
    part = op.operands(inputs)
    if part is not None:
        return Application(op, list(inputs), range(len(inputs))[part], options).node()
    node = op.make_node(*inputs, **options)
    for result, source in node.op.item_sources(node):
        if (record := passed_on(source)) and dtype_of(result) == dtype_of(source):
            marked(result, record)
    return node

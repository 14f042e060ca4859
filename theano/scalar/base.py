"""ScalarOp, which users subclass, and TableOp, of which each built-in scalar op is a row."""

from __future__ import annotations

import functools
import importlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast, overload

import numpy as np

from theano.gof.graph import Apply, Constant, Variable, VariableT
from theano.gof.hints import Array, Cell, Thunk
from theano.gof.op import CellMap, Op
from theano.gof.utils import Hook, MethodNotDefined, as_list, overrides
from theano.scalar import spans
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import Numeric, Operators, R, TensorLike, ops
from theano.scalar.types import Scalar, as_scalar
from theano.scalar.weak import dtype_of

#: Applies a scalar op to each item of some tensors.
elementwise: Hook[..., Numeric] = Hook("elementwise")
#: Maps the types of an op's inputs to those of its outputs.
TypeRule: TypeAlias = Callable[..., Sequence[Scalar]]
#: What a function of NumPy gives for arrays: a scalar, if they have no axes.
Items: TypeAlias = Array | np.generic
#: The gradient for the only input, or that for each.
Slopes: TypeAlias = Variable | Sequence[Variable]
OpType = TypeVar("OpType", bound="ScalarOp")

#: The ops that are also functions of ``theano.tensor``, by name.
public_ops: dict[str, ScalarOp] = {}

C_TYPES = {name: f"npy_{name}" for name in KIND} | {
    "float16": "_Float16",
    "complex64": "float _Complex",
    "complex128": "double _Complex",
}


_HEADERS = "prelude.h", "vector_math.h", "libm.h", "gamma.h"


class Failure(NamedTuple):
    """Why an operation on integers has no result. `status` is the runtime's number for it."""

    status: int
    error: type[Exception]
    message: str


FAILURES = DIVIDED_BY_ZERO, NEGATIVE_POWER = (
    Failure(1, ZeroDivisionError, "integer division or modulo by zero"),
    Failure(4, ValueError, "an integer to a negative integer power is a fraction; use a float"),
)


def libm_functions() -> dict[str, TableOp]:
    """Return the built-in ops that are functions of the C library, by their names there."""
    rows = [op for op in vars(ops).values() if isinstance(op, TableOp)]
    return {op.c_name: op for op in rows if op.c_name and not op.c_name.startswith("__")}


@functools.cache
def prelude() -> str:
    """Return the C declarations that the expressions of built-in ops rely on."""
    headers = [Path(__file__).with_name(name).read_text() for name in _HEADERS]
    declarations = [
        f"LIBM({name}, {'v' * op.nin}, {op.vector_since}, {'above' if op.needs_one else 'below'})\n"
        for name, op in libm_functions().items()
    ]
    return "".join([*headers, *declarations])


def c_cast(value: str, source: str, target: str) -> str:
    """Return the C expression `value`, of the dtype `source`, converted to `target`."""
    if source == target:
        return value
    if target == "bool":
        return f"(npy_bool)({value} != 0)"
    if KIND[source] == "f" and KIND[target] == "u":
        return f"({C_TYPES[target]})float_to_unsigned({value})"
    return f"({C_TYPES[target]}){value}"


class ScalarOp(Op[Numeric]):
    """An operation on numbers. Called on tensors, it applies to each of their items.

    A subclass supplies `impl`, and may supply ``grad`` and ``c_code``. `output_types_preference`
    maps the types of the inputs to a list of those of the outputs.
    """

    nin, nout = -1, 1
    name: str | None = None
    output_types_preference: TypeRule | None = None
    #: ``(name, inputs, outputs)`` of a NumPy or SciPy function that does the same on arrays.
    nfunc_spec: tuple[str, int, int] | None = None
    #: Which inputs are the operands when it is applied to tensors, and the rule for their spans.
    item_operands: slice | None = slice(None)
    span: Any = spans.unknown
    #: Whether the result is one of the operands, chosen without looking at them.
    only_copies = False

    def __init__(
        self, output_types_preference: TypeRule | None = None, name: str | None = None
    ) -> None:
        if output_types_preference is not None:
            if not callable(output_types_preference):
                raise TypeError(
                    f"output_types_preference must be callable, got {output_types_preference!r}"
                )
            self.output_types_preference = output_types_preference
        self.name = name

    # Type checkers also see these signatures for the functions of ``theano.tensor``. Without a
    # variable to go by, the result is a scalar here and a tensor there.
    @overload
    def __call__(self, x: Operators[R], /, *others: TensorLike) -> R: ...
    @overload
    def __call__(self, x: TensorLike, y: Operators[R], /, *others: TensorLike) -> R: ...
    @overload
    def __call__(
        self, x: TensorLike, y: TensorLike, z: Operators[R], /, *others: TensorLike
    ) -> R: ...
    @overload
    def __call__(self, *inputs: object, **kwargs: object) -> Any: ...
    def __call__(self, *inputs: object, **kwargs: object) -> Numeric:
        for var in inputs:
            if isinstance(var, Variable) and not isinstance(var.type, Scalar):
                return elementwise(self, *inputs, **kwargs)
        return super().__call__(*inputs, **kwargs)

    def is_truth_in_c(self, operands: Sequence[bool]) -> bool:
        """Tell whether the C result is 0 or 1, given which of the `operands` are."""
        return False

    def in_dialect(self) -> ScalarOp:
        """Return the variant of this op that ``config.compat`` asks for."""
        return self

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        """Return the types of the outputs."""
        if self.output_types_preference is None:
            raise NotImplementedError(f"{self} needs output_types or an output_types_preference")
        return self.output_types_preference(*types)

    def make_node(self, *inputs: object) -> Apply[Numeric]:
        if len(inputs) != self.nin and not (self.nin < 0 and inputs):
            raise TypeError(
                f"{self} takes {self.nin if self.nin > 0 else 'some'} inputs, got {len(inputs)}"
            )
        scalars = [as_scalar(x) for x in inputs]
        types = self.output_types([x.type for x in scalars])
        return Apply(self, scalars, [t.make_variable() for t in types])

    def impl(self, *inputs: Any) -> Any:
        """Compute the result for these numbers."""
        raise MethodNotDefined(f"{self} has no impl")

    def compute(self, arrays: Sequence[Array], dtypes: Sequence[str]) -> list[np.ndarray]:
        """Compute the outputs, of `dtypes`, for each item of `arrays`. A result may be an input."""
        if self.nfunc_spec:
            results = function_named(self.nfunc_spec[0])(*arrays)
        else:
            results = np.frompyfunc(self.impl, len(arrays), self.nout)(*arrays)
        results = [results] if self.nout == 1 else results
        return [np.asarray(r).astype(dtype, copy=False) for r, dtype in zip(results, dtypes)]

    def perform(
        self, node: Apply[Numeric], inputs: list[np.generic], output_storage: list[Cell]
    ) -> None:
        for cell, out, value in zip(output_storage, node.outputs, as_list(self.impl(*inputs))):
            cell[0] = np.asarray(value).astype(out.dtype)[()]

    def _identity(self) -> tuple[object, ...]:
        props = self._props() if hasattr(self, "__props__") else ()
        return type(self), self.output_types_preference, props

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, ScalarOp) and self._identity() == other._identity()
        )

    def __hash__(self) -> int:
        return hash(type(self))

    def __str__(self) -> str:
        return self.name or type(self).__name__

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1,)


class UnaryScalarOp(ScalarOp):
    """A scalar op of one input."""

    nin = 1


class BinaryScalarOp(ScalarOp):
    """A scalar op of two inputs."""

    nin = 2


def function_named(name: str) -> Callable[..., Any]:
    """Return the function with this dotted name, or NumPy's with this plain one."""
    module, _, attribute = name.rpartition(".")
    function: Callable[..., Any] = getattr(importlib.import_module(module or "numpy"), attribute)
    return function


class TableOp(ScalarOp):
    """A built-in scalar op, given by a row of facts.

    `ufunc` is its function on arrays, or the name of one. `c_expr` is its C expression, or one for
    each string of dtype kinds; in it, ``{f}`` and ``{c}`` make the name of a function of libm.
    Both get their operands in the `working_dtypes`.
    """

    ufunc: Any
    c_expr: str | dict[str, str] | None = None
    #: The function of the C library that it calls, if it is one.
    c_name: str | None = None
    #: The minor version of the glibc from which that has forms for vectors: 22, 35, or 0 for none.
    vector_since = 0
    #: Whether that is slow for arguments below one, so that spare lanes must hold others.
    needs_one = False
    #: Whether a header's macro ``DEFINE_<name>_<dtype>`` must precede the C expression.
    needs_definition = False
    #: Whether its result is one of its operands, chosen by a condition.
    chooses = False
    #: The kinds of input that it accepts.
    kinds = "biufc"
    #: The infix or prefix operator with which ``pp`` writes it.
    symbol: str | None = None
    #: Its time in a vectorised loop, in additions.
    cost = 1
    #: Whether `pullback` multiplies by a derivative, which must be conjugated if it is complex.
    is_holomorphic = False
    #: What `c_failure` finds.
    failure: Failure

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        for given in types:
            if KIND[given.dtype] not in self.kinds:
                raise TypeError(f"{self} is not defined for {given.dtype}")
        return super().output_types(types)

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        """Return the dtypes to which inputs of `dtypes` are converted, for the output `out`."""
        if KIND[out] in "biu" and any(KIND[dtype] == "f" for dtype in dtypes):
            out = upcast(*dtypes)  # only the result is cut when it is written over an integer
        return ["float32" if out == "float16" else out] * len(dtypes)

    def on_arrays(self, *arrays: np.ndarray) -> Items:
        """Compute the result from operands in the working dtypes."""
        ufunc: str | Callable[..., Items] = type(self).ufunc
        return (function_named(ufunc) if isinstance(ufunc, str) else ufunc)(*arrays)

    def pullback(self, gz: Numeric, z: Numeric, *inputs: Numeric) -> Slopes:
        """Return the gradients of the `inputs`, given the output `z` and its gradient `gz`."""
        raise MethodNotDefined(f"{self} has no gradient")

    def runs_on_device(self, dtypes: Sequence[str]) -> bool:
        """Tell whether a GPU's languages have what the C expression for these inputs uses."""
        return True

    def c_failure(self, names: Sequence[str], out: str) -> str | None:
        """Return the C condition under which there is no result, if there is one."""
        return None

    def c_expression(self, names: Sequence[str], dtypes: Sequence[str], out: str) -> str | None:
        """Return the C expression of the result, or None if there is none for these dtypes."""
        working = self.working_dtypes(dtypes, out)
        kind, template = KIND[working[-1]], self.c_template(len(names))
        if isinstance(template, dict):
            template = next((text for kinds, text in template.items() if kind in kinds), None)
        if template is None:
            return None
        operands = [
            f"({c_cast(*each)})" if each[1] != each[2] else each[0]
            for each in zip(names, dtypes, working)
        ]
        single = working[-1] in ("float32", "complex64")
        text = template.format(*operands, f="f" * single, c="c" * (kind == "c"))
        return f"({text}) != 0" if out == "bool" else text

    def c_template(self, count: int) -> str | dict[str, str] | None:
        """Return `c_expr` for `count` operands."""
        return self.c_expr

    def _compute(self, arrays: Sequence[Array], dtype: str) -> np.ndarray:
        arrays = [np.asarray(a) for a in arrays]
        working = self.working_dtypes([a.dtype.name for a in arrays], dtype)
        result = self.on_arrays(*(a.astype(w, copy=False) for a, w in zip(arrays, working)))
        return np.asarray(result).astype(dtype, copy=False)

    def compute(self, arrays: Sequence[Array], dtypes: Sequence[str]) -> list[np.ndarray]:
        if overrides(self, TableOp, "impl"):
            return super().compute(arrays, dtypes)
        return [self._compute(arrays, dtypes[0])]

    @classmethod
    def st_impl(cls, *inputs: Any) -> Any:
        """Compute the result for these numbers, in double precision, without an instance."""
        arrays = [np.asarray(x, "float64") for x in inputs]
        return np.asarray(object.__new__(cls).on_arrays(*arrays))[()]

    def impl(self, *inputs: Any) -> Any:
        (out,) = self.output_types([Scalar(np.asarray(x).dtype) for x in inputs])
        return self._compute(inputs, out.dtype)[()]

    def grad(self, inputs: list[Numeric], output_grads: list[Numeric]) -> Sequence[Variable]:
        return self._gradients(inputs, self(*inputs), output_grads[0])

    def L_op(
        self, inputs: list[Numeric], outputs: list[Numeric], output_grads: list[Numeric]
    ) -> Sequence[Variable]:
        if overrides(self, TableOp, "grad"):
            return self.grad(inputs, output_grads)
        return self._gradients(inputs, outputs[0], output_grads[0])

    def _gradients(self, inputs: list[Numeric], z: Numeric, gz: Numeric) -> Sequence[Variable]:
        # Arithmetic on an integer input could overflow, and on a narrow float lose digits.
        working = self.working_dtypes([x.dtype for x in inputs], z.dtype)
        operands = [
            x.astype(z.dtype) if w != x.dtype and KIND[w] in "fc" else x
            for x, w in zip(inputs, working)
        ]
        return self._pulled_back(gz, z, operands)

    def _pulled_back(self, gz: Numeric, z: Numeric, operands: list[Numeric]) -> Sequence[Variable]:
        if self.is_holomorphic and KIND[z.dtype] == "c":
            return [conjugate(g) for g in as_list(self.pullback(conjugate(gz), z, *operands))]
        return as_list(self.pullback(gz, z, *operands))

    def make_thunk(
        self,
        node: Apply[Numeric],
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        # A module of its own for one lone number would take longer to compile than it could save.
        return super().make_thunk(node, storage_map, compute_map, no_recycling, impl or "py")

    def c_support_code(self) -> str | list[str]:
        return prelude()

    def c_code(
        self,
        node: Apply[Numeric],
        name: str,
        inputs: list[str],
        outputs: list[str],
        sub: dict[str, str],
    ) -> str:
        out = node.outputs[0].dtype
        expression = self.c_expression(inputs, [x.dtype for x in node.inputs], out)
        if expression is None:
            raise MethodNotDefined(f"{self} has no C code for {out}")
        code = f"{outputs[0]} = {expression};"
        if failure := self.c_failure(inputs, out):
            error = (
                f'PyErr_SetString(PyExc_{self.failure.error.__name__}, "{self.failure.message}");'
            )
            code = f"if ({failure}) {{ {error} {sub['fail']} }} {code}"
        return code


def conjugate(x: VariableT) -> VariableT:
    """Return the complex conjugate of `x`, which is `x` itself unless it is complex.

    The gradient for a complex number holds the slopes along its real and imaginary parts, so the
    chain rule multiplies by the conjugate of each derivative.
    """
    return cast("VariableT", ops.conj(x)) if dtype_of(x).startswith("complex") else x


def literal_value(var: Variable) -> Any:
    """Return the NumPy scalar that `var` is, if it is a constant of one item; otherwise None."""
    while var.owner is not None and var.owner.op.only_moves_axes:
        var = var.owner.inputs[0]
    if isinstance(var, Constant) and all(getattr(var.type, "broadcastable", ())):
        return np.ravel(var.data)[0]
    return None


def like(z: Numeric, value: float) -> np.generic:
    """Return `value` as a NumPy scalar with the dtype of `z`."""
    number: np.generic = np.dtype(z.dtype).type(value)
    return number


def register(op: OpType, is_public: bool = True) -> OpType:
    """Enter `op` in the registry `ops`, under its name, and if it `is_public`, in ``tensor``."""
    setattr(ops, str(op), op)
    if is_public:
        public_ops[str(op)] = op
    return op

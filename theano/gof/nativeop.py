"""The base of built-in ops, which run in the native runtime."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from theano.configdefaults import config, thread_count
from theano.gof.graph import Apply, V, Variable
from theano.gof.hints import Array, Cell
from theano.gof.kernels import Kernel
from theano.gof.op import CellMap, Op, R
from theano.gof.utils import MethodNotDefined
from theano.native import runtime

Parameter = int | str | bytes | Sequence[int] | Sequence[str] | Callable[..., object] | None


class NativeCall:
    """One of the runtime's operations, and the parameters that its C file declares by `PARAMS`."""

    def __init__(self, kind: str, /, **params: Parameter) -> None:
        self.kind, self.params = kind, params


class NativeThunk(Protocol):
    """One of the runtime's operations, bound to its parameters and to the cells of a node."""

    inputs: list[Cell]
    outputs: list[Cell]
    lazy: bool

    def __call__(self) -> None: ...

    def apply(self, *inputs: Array) -> tuple[Array, ...]:
        """Return the outputs for these inputs, and leave the cells empty."""


class TypeCode(NamedTuple):
    """C templates with which a built-in op handles a user's type. `per_axis` checks one axis."""

    code: str
    version: tuple[object, ...]
    support: str | Callable[[Apply, str], str] = ""
    per_axis: str = ""


_type_code: dict[tuple[str, type], TypeCode] = {}


def register_type_code(op_name: str, type_class: type, code: TypeCode) -> None:
    """Have the op class `op_name` use `code` where its first input's type is a `type_class`."""
    if not isinstance(type_class, type):
        raise TypeError(f"C code is registered for the class of a type, not for {type_class!r}")
    _type_code[op_name, type_class] = code


def type_code(node: Apply) -> TypeCode | None:
    """Return the code that was registered for the op and the first input of `node`, if any."""
    if not (_type_code and node.inputs):
        return None
    return _type_code.get((type(node.op).__name__, type(node.inputs[0].type)))


def layout_of(var: Variable) -> tuple[int, int, int] | None:
    """Return the type of `var` as the runtime wants it, or None if it cannot hold such values."""
    layout = var.type.array_layout()
    if layout is None or runtime is None or len(layout[1]) > runtime.MAX_DIMS:
        return None
    typenum, pattern = layout
    return typenum, len(pattern), sum(flag << axis for axis, flag in enumerate(pattern))


class NativeOp(Op[V, R]):
    """An op that names an operation of the runtime in `native_call`, and also has `perform`."""

    respects_commits = True

    def native_call(self, node: Apply[V]) -> NativeCall | None:
        """Return how the runtime computes `node`, or None if it cannot."""
        raise NotImplementedError

    def kernel(self, node: Apply[V]) -> Kernel | None:
        """Return the generated code that `native_call` will need, so it can be built in a batch."""
        return None

    def may_fail_midway(self, node: Apply[V]) -> bool:
        """Tell whether an error can arise after writing has begun."""
        return False

    def can_commit(self, node: Apply[V]) -> bool:
        is_held = all(map(layout_of, [*node.inputs, *node.outputs]))
        return is_held and not self.may_fail_midway(node) and self.has_kernel(node)

    def has_kernel(self, node: Apply[V]) -> bool:
        """Tell, without compiling anything, whether there is a `native_call`."""
        return self.native_call(node) is not None

    def parallel_size(self, node: Apply[V]) -> int:
        """Return the fewest items for which a loop of `node` uses threads."""
        return int(config.openmp_elemwise_minsize)

    def native_thunk(self, node: Apply[V], storage_map: CellMap) -> NativeThunk | None:
        """Return the runtime's thunk for `node`, or None."""
        variables = [*node.inputs, *node.outputs]
        layouts = [layout_of(var) for var in variables]
        call = self.native_call(node) if all(layouts) else None
        if call is None:
            return None
        overwrites = {
            len(node.inputs) + out: inputs[0]
            for out, inputs in getattr(self, "destroy_map", {}).items()
        }
        slots = [
            (storage_map[var], layouts[k], overwrites.get(k, -1)) for k, var in enumerate(variables)
        ]
        openmp = getattr(self, "openmp", None)
        threads = thread_count() if (config.openmp if openmp is None else openmp) else 1
        limit = self.parallel_size(node)
        thunk: NativeThunk = runtime.Thunk(
            call.kind, slots, len(node.inputs), call.params, threads, limit
        )
        return thunk

    def c_context(self, node: Apply[V]) -> object:
        if type_code(node):
            return None
        thunk = self.native_thunk(node, {var: [None] for var in [*node.inputs, *node.outputs]})
        if thunk is None:
            raise MethodNotDefined(f"{self} has no C code for {[var.type for var in node.inputs]}")
        return thunk.apply

    def c_code(
        self, node: Apply[V], name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        if own := type_code(node):
            names = {**vars(self), **sub, "iname": inputs[0], "oname": outputs[0], "name": name}
            names["shape"] = inputs[-1]
            axes = [axis for axis, flag in getattr(self, "flags", ()) if flag]
            return "\n".join(
                [*(own.per_axis % {**names, "axis": a} for a in axes), own.code % names]
            )
        arguments = "".join(f"(PyObject*){variable}, " for variable in inputs)
        stores = "".join(
            f"Py_XSETREF({out}, (PyArrayObject*)Py_NewRef(PyTuple_GET_ITEM(results, {k})));\n"
            for k, out in enumerate(outputs)
        )
        return (
            f"PyObject* results = PyObject_CallFunctionObjArgs({sub['context']}, "
            f"{arguments}NULL);\n"
            f"if (!results) {sub['fail']}\n{stores}Py_DECREF(results);"
        )

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1,)

    def c_support_code_apply(self, node: Apply[V], name: str) -> str:
        support = own.support if (own := type_code(node)) else ""
        return support(node, name) if callable(support) else support

    def c_code_cache_version_apply(self, node: Apply[V]) -> tuple[object, ...]:
        return own.version if (own := type_code(node)) else self.c_code_cache_version()

"""The base of built-in ops, which run in the native runtime."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from theano.configdefaults import config, thread_count
from theano.gof.graph import Apply, Symbolic
from theano.gof.kernels import Kernel
from theano.gof.op import CellMap, Op
from theano.gof.utils import MethodNotDefined
from theano.native import runtime


class NativeCall(NamedTuple):
    """One of the runtime's operations, and its integer parameters."""

    kind: str
    params: Sequence[int] = ()


def layout_of(var: Symbolic) -> tuple[int, int, int] | None:
    """Return the type of `var` as the runtime wants it, or None if it cannot hold such values."""
    layout = var.type.array_layout()
    if layout is None or runtime is None or len(layout[1]) > runtime.MAX_DIMS:
        return None
    typenum, pattern = layout
    return typenum, len(pattern), sum(flag << axis for axis, flag in enumerate(pattern))


class NativeOp(Op):
    """An op that names an operation of the runtime in `native_call`, and also has `perform`."""

    def native_call(self, node: Apply) -> NativeCall | None:
        """Return how the runtime computes `node`, or None if it cannot."""
        raise NotImplementedError

    def kernel(self, node: Apply) -> Kernel | None:
        """Return the generated code that `native_call` will need, so it can be built in a batch."""
        return None

    def may_fail_midway(self, node: Apply) -> bool:
        """Tell whether an error can arise after writing has begun."""
        return False

    def native_thunk(self, node: Apply, storage_map: CellMap) -> Any:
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
        limit = config.openmp_elemwise_minsize
        return runtime.Thunk(call.kind, slots, len(node.inputs), list(call.params), threads, limit)

    def c_context(self, node: Apply) -> Any:
        thunk = self.native_thunk(node, {var: [None] for var in [*node.inputs, *node.outputs]})
        if thunk is None:
            raise MethodNotDefined(f"{self} has no C code for {[var.type for var in node.inputs]}")
        return thunk.apply

    def c_code(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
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

    def c_code_cache_version(self) -> tuple[Any, ...]:
        return (1,)

"""ScalarLoop: a loop whose body is arithmetic on scalars, generated as one C function."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from theano.gof.cwriter import CWriter
from theano.gof.graph import Apply, Constant, Symbolic, nodes_in_order
from theano.gof.kernels import NAME, Kernel
from theano.gof.nativeop import NativeCall, NativeOp
from theano.gof.op import CellMap
from theano.native import runtime
from theano.scalar.base import C_TYPES
from theano.scan_module.body import Body, Iteration
from theano.scan_module.stepping import Loop
from theano.tensor.elemwise import scalar_op_of
from theano.tensor.loops.op import can_generate
from theano.tensor.loops.scalar_code import assignment, c_literal, has_c_code, is_builtin
from theano.tensor.loops.toolchain import builtin_toolchain
from theano.tensor.type import TensorType

_STOPPED = 3  # as in native/scan/scalar_scan.c


def is_scalar_body(body: Body) -> bool:
    """Tell whether C can be written for the whole of `body`."""
    nodes = nodes_in_order((), body.outputs())
    for var in [*body.inputs(), *body.outputs(), *(x for node in nodes for x in node.inputs)]:
        if not isinstance(var.type, TensorType) or var.ndim or var.dtype.startswith("complex"):
            return False
    for node in nodes:
        op = scalar_op_of(node.outputs[0])
        if not (
            is_builtin(op)
            and has_c_code(op, tuple(x.dtype for x in node.inputs), node.outputs[0].dtype)
        ):
            return False
    return can_generate() and len(body.inputs()) + len(body.outputs()) < runtime.MAX_OPERANDS


def _source(body: Body) -> str:
    w, inputs = CWriter(), body.inputs()
    names = {var: f"v{k}" for k, var in enumerate(inputs)}

    def name(var: Symbolic) -> str:
        return f"({c_literal(var.data[()])})" if isinstance(var, Constant) else names[var]

    def item(k: int, var: Symbolic, t: str) -> str:
        return f"*({C_TYPES[var.dtype]} *)(at{k} + {t} * step{k})"

    with w.block(
        f"EXPORT npy_intp {NAME}run(char *const *data, const npy_intp *step, npy_intp n, int "
        "*status)"
    ):
        for k in range(len(inputs) + len(body.emits)):
            w.line(f"char *at{k} = data[{k}]; npy_intp step{k} = step[{k}];")
        for k, var in enumerate(inputs):
            w.line(f"{C_TYPES[var.dtype]} v{k} = {item(k, var, '0')};")
        w.line("npy_intp t = 0; int failed = 0;")
        with w.block("while (t < n)"):
            for k, var in enumerate(body.rows):
                w.line(f"v{k} = {item(k, var, 't')};")
            for node in nodes_in_order((), body.outputs()):
                (out,), dtypes = node.outputs, [x.dtype for x in node.inputs]
                target = names[out] = f"v{len(names)}"
                code = assignment(
                    node.op.scalar_op, target, [*map(name, node.inputs)], dtypes, out.dtype, target
                )
                w.line(f"{C_TYPES[out.dtype]} {target}; {code}")
            w.line("if (failed) { *status = failed; return t; }")
            for k, emit in enumerate(body.emits, len(inputs)):
                w.line(f"{item(k, emit.value, 't')} = {name(emit.value)};")
            w.line(f"int stops = {'0' if body.stop is None else name(body.stop)} != 0;")
            for k, carry in enumerate(body.carries):
                w.line(f"{C_TYPES[carry.var.dtype]} next{k} = {name(carry.next)};")
            w.line(
                " ".join(f"{names[carry.var]} = next{k};" for k, carry in enumerate(body.carries))
            )
            w.line(f"t++; if (stops) {{ *status = {_STOPPED}; break; }}")
        for k, carry in enumerate(body.carries, len(body.rows)):
            w.line(f"{item(k, carry.var, '0')} = v{k};")
        w.line("return t;")
    return str(w)


class ScalarLoop(Iteration, NativeOp):
    """The same as `Loop`, for a body that `is_scalar_body` and keeps every row or only the last."""

    def kernel(self, node: Apply) -> Kernel | None:
        if not can_generate():
            return None
        source = _source(self.body)
        return Kernel(source, builtin_toolchain("_Float16" in source))

    def native_call(self, node: Apply) -> NativeCall | None:
        body, kernel = self.body, self.kernel(node)
        address = kernel.address("run") if kernel else None
        params: Sequence[int] = [
            len(body.rows),
            len(body.carries),
            body.reverse,
            body.stop is not None,
        ]
        return (
            NativeCall("scalar_scan", [address, *params, *(emit.kept for emit in body.emits)])
            if address
            else None
        )

    def has_kernel(self, node: Apply) -> bool:
        return True

    def may_fail_midway(self, node: Apply) -> bool:
        return True

    def make_py_thunk(
        self, node: Apply, storage_map: CellMap, compute_map: CellMap, no_recycling: Any
    ) -> Any:
        return Loop(self.body).make_thunk(node, storage_map, compute_map, no_recycling)

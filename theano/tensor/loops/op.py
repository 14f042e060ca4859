"""The base of ops that run as one generated loop."""

from __future__ import annotations

import functools
from typing import NamedTuple, cast

from theano.codegen import printer
from theano.codegen.heat import current_compiler
from theano.codegen.program import Map, Program
from theano.codegen.routine import Routine, View
from theano.codegen.rows import Rows
from theano.codegen.short_rows import ShortRows, offer
from theano.codegen.small import inline_program
from theano.codegen.toolchain import builtin_toolchain, foreign_toolchain
from theano.configdefaults import ELEMWISE_MINSIZE, config
from theano.gof import compiler
from theano.gof.facts import EITHER, DeviceCall
from theano.gof.graph import Apply
from theano.gof.kernels import Kernel
from theano.gof.nativeop import NativeCall, NativeOp, Parameter
from theano.native import runtime
from theano.tensor.var import Tensor


class CompiledLoop(NamedTuple):
    """A program's kernel, and the runtime's parameters that follow the kernel's addresses."""

    kernel: Kernel
    rows: Rows
    params: dict[str, Parameter]
    short_rows: ShortRows | None


def can_generate() -> bool:
    """Tell whether loops can be compiled and run here."""
    return runtime is not None and bool(compiler.command())


def _params(rows: Rows) -> dict[str, Parameter]:
    """Return the parameters of the runtime's ``loop``, other than the addresses."""
    program = rows.program
    not_empty = {axis for fold in rows.folds.values() if fold.needs_items for axis in fold.over}
    folds = [rows.accumulated.get(s.step) for s in program.stores]
    identities = [fold.identity().tobytes() if fold else b"" for fold in folds]
    return dict(
        depth=program.depth,
        folds=bool(rows.folds),
        whole_rows=rows.whole_rows,
        row_scratch=rows.row_scratch(),
        uses_python=bool(rows.labels),
        weight=program.weight(),
        must_not_be_empty=sum(1 << axis for axis in not_empty),
        axes=[axis for axes in program.operand_axes() for axis in axes],
        fold_sizes=[len(identity) for identity in identities],
        fold_casts=[bool(fold and fold.acc_dtype != fold.dtype) for fold in folds],
        fold_identities=b"".join(identity.ljust(16, b"\0") for identity in identities),
    )


@functools.lru_cache(maxsize=4096)
def _compile(program: Program, settings: tuple[object, ...]) -> CompiledLoop | None:
    """`settings` stands for the flags that the toolchain reads."""
    too_wide = len(program.loads()) + len(program.stores) > runtime.MAX_OPERANDS
    if too_wide or not program.has_c_code():
        return None
    rows = Rows(program)
    source = printer.source(rows.functions())
    foreign = [cast("Map", program.steps[k]).op for k in rows.labels]
    toolchain = foreign_toolchain(foreign) if foreign else builtin_toolchain("_Float16" in source)
    short_rows = offer(rows, current_compiler())
    return CompiledLoop(Kernel(source, toolchain), rows, _params(rows), short_rows)


class LoopOp(NativeOp[Tensor]):
    """An op that describes itself as a Program."""

    def program(self, node: Apply[Tensor]) -> Program | None:
        """Return the loop that computes `node`, or None if it is not one."""
        raise NotImplementedError

    def _compiled(self, node: Apply[Tensor]) -> CompiledLoop | None:
        program = self.program(node) if can_generate() else None
        flags = config.cmodule
        settings = (
            config.cxx,
            config.gcc.cxxflags,
            flags.debug,
            flags.remove_gxx_opt,
            config.second_tier,
        )
        return program and _compile(program, settings)

    def kernel(self, node: Apply[Tensor]) -> Kernel | None:
        compiled = self._compiled(node)
        return compiled and compiled.kernel

    def native_call(self, node: Apply[Tensor]) -> NativeCall | None:
        compiled = self._compiled(node)
        run = compiled and compiled.kernel.address("run")
        if not compiled or not run:
            return None
        finish = compiled.kernel.address("finish") if compiled.rows.accumulated else 0
        more = compiled.short_rows
        return NativeCall(
            "loop", kernel=run, finish=finish or 0, short_rows=more, **compiled.params
        )

    def has_kernel(self, node: Apply[Tensor]) -> bool:
        program = self.program(node)
        return program is not None and program.has_c_code()

    def device_call(self, node: Apply[Tensor]) -> DeviceCall | None:
        return DeviceCall("loop", [EITHER]) if self.program(node) else None

    def inline(self, node: Apply[Tensor], code: Routine, *inputs: View) -> list[View] | None:
        program = self.program(node)
        return program and inline_program(code, program, inputs, [x.ndim for x in node.outputs])

    def parallel_size(self, node: Apply[Tensor]) -> int:
        size: int = config.openmp_elemwise_minsize
        program = self.program(node)
        # The default suits the cheapest loops. A user's own number is taken at its word.
        return size // program.weight() if program and size == ELEMWISE_MINSIZE else size

    def may_fail_midway(self, node: Apply[Tensor]) -> bool:
        program = self.program(node)
        return program is not None and program.may_fail()

"""The base of ops that run as one generated loop."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import NamedTuple

from theano.configdefaults import ELEMWISE_MINSIZE, config
from theano.gof import compiler
from theano.gof.facts import EITHER, DeviceCall
from theano.gof.graph import Apply, Variable
from theano.gof.kernels import Kernel
from theano.gof.nativeop import NativeCall, NativeOp, Parameter
from theano.native import runtime
from theano.tensor.loops import short_rows
from theano.tensor.loops.emit import LoopWriter
from theano.tensor.loops.program import Fold, Map, Program
from theano.tensor.loops.scalar_code import has_c_code, is_builtin
from theano.tensor.loops.toolchain import builtin_toolchain, foreign_toolchain


class Compiled(NamedTuple):
    """A program's kernel, and the runtime's parameters that follow the kernel's addresses."""

    kernel: Kernel
    writer: LoopWriter
    params: dict[str, Parameter]


def can_generate() -> bool:
    """Tell whether loops can be compiled and run here."""
    return runtime is not None and bool(compiler.command())


def step_has_c(program_steps: tuple, step: object) -> bool:
    """Tell whether C can be written for `step`, one of `program_steps`."""
    if isinstance(step, Map):
        return has_c_code(step.op, tuple(program_steps[a].dtype for a in step.args), step.dtype)
    if isinstance(step, Fold):
        return step.identity() is not None and has_c_code(
            step.op, (step.acc_dtype,) * 2, step.acc_dtype
        )
    return True


def _params(writer: LoopWriter) -> dict[str, Parameter]:
    """Return the parameters of the runtime's ``loop``, other than the addresses."""
    program = writer.program
    not_empty = {axis for fold in writer.folds.values() if fold.needs_items for axis in fold.over}
    folds = [writer.folds[s.step] if s.step in writer.accumulated else None for s in program.stores]
    identities = [fold.identity().tobytes() if fold else b"" for fold in folds]
    return dict(
        depth=program.depth,
        whole_rows=writer.whole_rows,
        row_scratch=writer.row_scratch(),
        uses_python=bool(writer.foreign),
        weight=program.weight(),
        must_not_be_empty=sum(1 << axis for axis in not_empty),
        axes=[axis for operand in (*program.loads(), *program.stores) for axis in operand.axes],  # type: ignore[attr-defined]
        fold_sizes=[len(identity) for identity in identities],
        fold_casts=[bool(fold and fold.acc_dtype != fold.dtype) for fold in folds],
        fold_identities=b"".join(identity.ljust(16, b"\0") for identity in identities),
    )


@functools.lru_cache(maxsize=4096)
def _compile(program: Program, settings: tuple) -> Compiled | None:
    """`settings` stands for the flags that the toolchain reads."""
    too_wide = len(program.loads()) + len(program.stores) > runtime.MAX_OPERANDS
    if too_wide or not all(step_has_c(program.steps, step) for step in program.steps):
        return None
    writer = LoopWriter(program)
    source = writer.source()
    foreign = [program.steps[k].op for k in writer.foreign]
    toolchain = foreign_toolchain(foreign) if foreign else builtin_toolchain("_Float16" in source)
    return Compiled(Kernel(source, toolchain), writer, _params(writer))


class LoopOp(NativeOp):
    """An op that describes itself as a Program."""

    def program(self, node: Apply) -> Program | None:
        """Return the loop that computes `node`, or None if it is not one."""
        raise NotImplementedError

    def _compiled(self, node: Apply) -> Compiled | None:
        program = self.program(node) if can_generate() else None
        flags = config.cmodule
        settings = config.cxx, config.gcc.cxxflags, flags.debug, flags.remove_gxx_opt
        return program and _compile(program, settings)

    def kernel(self, node: Apply) -> Kernel | None:
        compiled = self._compiled(node)
        return compiled and compiled.kernel

    def native_call(self, node: Apply) -> NativeCall | None:
        compiled = self._compiled(node)
        run = compiled and compiled.kernel.address("run")
        if not compiled or not run:
            return None
        finish = compiled.kernel.address("finish") if compiled.writer.accumulated else 0
        short_rows.offer(run, compiled.writer, compiled.kernel.toolchain)
        return NativeCall("loop", kernel=run, finish=finish or 0, **compiled.params)

    def has_kernel(self, node: Apply) -> bool:
        program = self.program(node)
        return bool(program) and all(step_has_c(program.steps, step) for step in program.steps)

    def device_call(self, node: Apply) -> DeviceCall | None:
        return DeviceCall("loop", [EITHER]) if self.program(node) else None

    def shaping_inputs(self, node: Apply) -> Sequence[Variable] | None:
        return ()

    def parallel_size(self, node: Apply) -> int:
        size, program = config.openmp_elemwise_minsize, self.program(node)
        # The default suits the cheapest loops. A user's own number is taken at its word.
        return size // program.weight() if program and size == ELEMWISE_MINSIZE else size

    def may_fail_midway(self, node: Apply) -> bool:
        program = self.program(node)
        steps = [step for step in program.steps if isinstance(step, (Map, Fold))] if program else []
        return any(
            not is_builtin(step.op) or step.op.c_failure(["x", "y"], step.dtype) for step in steps
        )

"""Writes the C of a loop: one vectorised pass over each row for each stage of the program.

``native/tensor/loop.c`` describes the two functions that are written, and calls them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from theano.gof.cwriter import CWriter
from theano.gof.kernels import NAME
from theano.scalar import arithmetic, logic
from theano.scalar.base import C_TYPES, c_cast
from theano.scalar.dtypes import KIND
from theano.tensor.loops.program import Fold, Literal, Load, Map, Program
from theano.tensor.loops.scalar_code import assignment, c_literal, is_builtin, support_code

ARGUMENTS = "char *const *data, const npy_intp *step, npy_intp rows, npy_intp n, char *scratch"
# The folds that OpenMP may spread over the lanes of a vector.
_REDUCTIONS = {
    arithmetic.Add: "+",
    arithmetic.Mul: "*",
    logic.AND: "&",
    logic.OR: "|",
    logic.XOR: "^",
    logic.Maximum: "max",
    logic.Minimum: "min",
}
_CONNECTIVES = logic.AND, logic.OR, logic.XOR


class LoopWriter:
    """The source of one program, and what the runtime must know to call it.

    Step k is the C variable ``v<k>``. It is computed once per row unless it is `varying`.
    """

    def __init__(self, program: Program) -> None:
        self.program, self.steps = program, program.steps
        self.whole_rows, self.stages = program.whole_rows(), program.stages()
        self.last = program.depth - 1
        self.varying: list[bool] = []
        for step in self.steps:
            along_row = isinstance(step, Load) and self.last >= 0 and step.axes[-1] >= 0
            self.varying.append(
                along_row or (isinstance(step, Map) and any(self.varying[a] for a in step.args))
            )
        self.folds = {k: step for k, step in enumerate(self.steps) if isinstance(step, Fold)}
        self.foreign = [
            k
            for k, step in enumerate(self.steps)
            if hasattr(step, "op") and not is_builtin(step.op)
        ]
        #: The folds whose accumulators the runtime keeps between calls of the kernel.
        self.accumulated = {
            k
            for k, fold in self.folds.items()
            if not (self.whole_rows and fold.over == (self.last,))
        }
        self.kept = self._kept()
        self.truths: set[int] = set()
        for k, step in enumerate(self.steps):
            if isinstance(step, Map) and k not in self.foreign:
                combines = isinstance(step.op, _CONNECTIVES) and self.truths.issuperset(step.args)
                if combines or isinstance(step.op, logic.Predicate):
                    self.truths.add(k)
        self.w = CWriter()

    def ctype(self, k: int) -> str:
        """Return the C type of step `k`. A truth is an int: bytes would make the vectors longer."""
        return "int" if k in self.truths else C_TYPES[self.steps[k].dtype]

    def _pass_of(self, k: int) -> int:
        return self.stages[k] - (k in self.folds)

    def _kept(self) -> list[int]:
        """Return the computed steps that a later pass needs, and so get a row of scratch memory."""
        later = {
            a
            for k, step in enumerate(self.steps)
            for a in getattr(step, "args", ())
            if self._pass_of(k) > self.stages[a]
        }
        return sorted(k for k in later if self.varying[k] and isinstance(self.steps[k], Map))

    def row_scratch(self) -> int:
        """Return the bytes of scratch memory per item of a row."""
        return sum(np.dtype(self.steps[k].dtype).itemsize for k in self.kept)

    def source(self) -> str:
        """Return the C."""
        w = self.w
        for k in self.foreign:
            step = self.steps[k]
            dtypes = (
                [step.acc_dtype] * 2
                if k in self.folds
                else [self.steps[a].dtype for a in step.args]
            )
            w.line(
                support_code(step.op, dtypes, getattr(step, "acc_dtype", step.dtype), f"step{k}")
            )
        with w.block(f"EXPORT int {NAME}run({ARGUMENTS})"):
            w.line("int failed = 0;")
            offset = 0
            for k in self.kept:
                ctype = C_TYPES[self.steps[k].dtype]
                w.line(f"{ctype} *kept{k} = ({ctype} *)(scratch + (n + 63) / 64 * {64 * offset});")
                offset += np.dtype(self.steps[k].dtype).itemsize
            with w.block("for (npy_intp r = 0; r < rows; r++)" if self.last >= 0 else ""):
                self._write_row()
            w.line("return failed;")
        if self.accumulated:
            self._write_finish()
        return str(w)

    def _write_row(self) -> None:
        loads = self.program.loads()
        pointers = [(f"in{load.position}", load.dtype) for load in loads]
        for position, store in enumerate(self.program.stores):
            step = self.steps[store.step]
            pointers.append(
                (f"out{position}", step.acc_dtype if store.step in self.accumulated else step.dtype)
            )
        for operand, (name, dtype) in enumerate(pointers):
            address = (
                f"data[{operand}] + r * step[{operand}]" if self.last >= 0 else f"data[{operand}]"
            )
            self.w.line(f"{C_TYPES[dtype]} *{name} = ({C_TYPES[dtype]} *)({address});")
        for stage in range(max(self.stages) + 1):
            now = [k for k in range(len(self.steps)) if self._pass_of(k) == stage]
            once = [k for k in now if not self.varying[k] and k not in self.folds]
            self._write_steps(once, "0")
            self._write_pass(
                [k for k in now if self.varying[k]], [k for k in now if k in self.folds]
            )

    def _write_steps(self, positions: list[int], item: str) -> None:
        """Compute the steps, and only then store them, as an output may overwrite an input."""
        for k in positions:
            step, declaration = self.steps[k], f"{self.ctype(k)} v{k}"
            if isinstance(step, Load):
                self.w.line(f"{declaration} = in{step.position}[{item}];")
            elif isinstance(step, Literal):
                self.w.line(f"{declaration} = {c_literal(step.value())};")
            elif isinstance(step, Map):
                names, dtypes = (
                    [f"v{a}" for a in step.args],
                    [self.steps[a].dtype for a in step.args],
                )
                self.w.line(
                    f"{declaration}; "
                    f"{assignment(step.op, f'v{k}', names, dtypes, step.dtype, f'step{k}')}"
                )
            else:
                self.w.line(f"{declaration} = {c_cast(f'total{k}', step.acc_dtype, step.dtype)};")
        for position, store in enumerate(self.program.stores):
            if store.step in positions:
                self.w.line(f"out{position}[{item}] = v{store.step};")

    def _write_pass(self, positions: list[int], folds: list[int]) -> None:
        used = {a for k in [*positions, *folds] for a in getattr(self.steps[k], "args", ())}
        # Loads belong to the first stage, but are made wherever they are needed.
        computed = [k for k in positions if isinstance(self.steps[k], Map)]
        earlier = sorted(k for k in used if self.varying[k] and k not in computed)
        if not computed and not folds:
            return
        w, along = self.w, [k for k in folds if self.last in self.folds[k].over]
        clauses = [self._begin_fold(k) for k in along]
        if not self.foreign and None not in clauses:
            fails = any(
                self.steps[k].op.c_failure(["x", "y"], self.steps[k].dtype) for k in computed
            )
            # Clang starts the lanes of a maximum from the largest finite number, not from infinity.
            is_extreme = any(map(self.watches_nan, along))
            w.line("#ifndef __clang__" * is_extreme)
            w.line(f"#pragma omp simd{' reduction(|:failed)' * fails}{''.join(map(str, clauses))}")
            w.line("#endif" * is_extreme)
        with w.block("for (npy_intp i = 0; i < n; i++)"):
            for k in earlier:
                row = f"kept{k}" if k in self.kept else f"in{self.steps[k].position}"
                w.line(f"{C_TYPES[self.steps[k].dtype]} v{k} = {row}[i];")
            self._write_steps(computed, "i")
            for k in computed:
                w.line(f"kept{k}[i] = v{k};" if k in self.kept else "")
            for k in folds:
                self._write_fold(k, k in along)
        for k in along:
            w.line(f'if (nan{k}) total{k} = __builtin_nan("");' if self.watches_nan(k) else "")
            if k in self.accumulated:
                w.line(self.combine(k, f"{self._accumulator(k)}[0]", f"total{k}"))
        self._write_steps([k for k in along if k not in self.accumulated], "0")

    def _operator(self, k: int) -> str | None:
        fold = self.folds[k]
        operator = _REDUCTIONS.get(type(fold.op))
        return (
            None
            if fold.acc_dtype == "float16" or (fold.acc_dtype == "bool" and operator == "+")
            else operator
        )

    def watches_nan(self, k: int) -> bool:
        """A vector maximum ignores NaN, so that is looked for apart."""
        return self._operator(k) in ("max", "min") and KIND[self.folds[k].acc_dtype] == "f"

    def _begin_fold(self, k: int) -> str | None:
        """Declare the total of a fold along the row, and return its OpenMP clause, if any."""
        fold = self.folds[k]
        self.w.line(f"{C_TYPES[fold.acc_dtype]} total{k} = {c_literal(np.real(fold.identity()))};")
        self.w.line(f"int nan{k} = 0;" if self.watches_nan(k) else "")
        operator = self._operator(k)
        return (
            operator
            and f" reduction({operator}:total{k})" + f" reduction(|:nan{k})" * self.watches_nan(k)
        )

    def _write_fold(self, k: int, along_row: bool) -> None:
        fold, (arg,) = self.folds[k], self.folds[k].args
        self.w.line(
            f"{C_TYPES[fold.acc_dtype]} item{k} = "
            f"{c_cast(f'v{arg}', self.steps[arg].dtype, fold.acc_dtype)};"
        )
        if not along_row:
            self.w.line(self.combine(k, f"{self._accumulator(k)}[i]", f"item{k}"))
        elif self._operator(k) in ("max", "min"):
            beats = ">" if self._operator(k) == "max" else "<"
            self.w.line(f"total{k} = item{k} {beats} total{k} ? item{k} : total{k};")
            self.w.line(f"nan{k} |= item{k} != item{k};" if self.watches_nan(k) else "")
        elif self._operator(k):
            self.w.line(f"total{k} {self._operator(k)}= item{k};")
        else:
            self.w.line(self.combine(k, f"total{k}", f"item{k}"))

    def _accumulator(self, k: int) -> str:
        return f"out{[store.step for store in self.program.stores].index(k)}"

    def combine(self, k: int, target: str, item: str) -> Any:
        """Return the statement that folds `item` into `target` as step `k` does."""
        fold = self.folds[k]
        statement = assignment(
            fold.op, target, ["so_far", item], [fold.acc_dtype] * 2, fold.acc_dtype, f"step{k}"
        )
        return f"{{ {C_TYPES[fold.acc_dtype]} so_far = {target}; {statement} }}"

    def _write_finish(self) -> None:
        w, arguments = (
            self.w,
            "int output, char *to, const char *from, npy_intp count, npy_intp blocks",
        )
        with w.block(f"EXPORT int {NAME}finish({arguments})"):
            with w.block("for (npy_intp i = 0; i < count; i++)"):
                for position, store in enumerate(self.program.stores):
                    if store.step not in self.accumulated:
                        continue
                    fold = self.folds[store.step]
                    with w.block(f"if (output == {position})"):
                        ctype = C_TYPES[fold.acc_dtype]
                        w.line(f"{ctype} *parts = ({ctype} *)from + i, total = parts[0];")
                        with w.block("for (npy_intp b = 1; b < blocks; b++)"):
                            w.line(self.combine(store.step, "total", "parts[b * count]"))
                        w.line(
                            f"(({C_TYPES[fold.dtype]} *)to)[i] = "
                            f"{c_cast('total', fold.acc_dtype, fold.dtype)};"
                        )
            w.line("return 0;")

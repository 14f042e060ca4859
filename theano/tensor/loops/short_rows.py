"""A second kernel for a loop that turns out to have many short rows.

A row of three items cannot fill a vector. This kernel is written for one length of row: it spells
out each item, and the vector goes across rows. The runtime asks for it when it meets such a shape.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence

import numpy as np

from theano.gof.cwriter import CWriter
from theano.gof.kernels import NAME, Kernel, Toolchain
from theano.native import runtime
from theano.scalar import arithmetic, logic
from theano.scalar.base import C_TYPES, c_cast
from theano.tensor.loops.emit import ARGUMENTS, LoopWriter
from theano.tensor.loops.program import Fold, Literal, Load, Map
from theano.tensor.loops.scalar_code import assignment, c_literal

# More would take longer to compile than they are likely to save.
_MOST_STATEMENTS = 250
_NAN = '(float)__builtin_nan("")'
_loops: dict[int, tuple[LoopWriter, Toolchain]] = {}


class ShortRowWriter:
    """Writes `loop` for rows of `n` items. Unless ``moves[k]``, operand k is the same for all."""

    def __init__(self, loop: LoopWriter, n: int, moves: Sequence[bool]) -> None:
        self.loop, self.steps, self.n, self.moves = loop, loop.steps, n, moves
        self.first_output = len(loop.program.loads())
        # Sums down the columns are best left as one vector along the row, if it fills one.
        self.across = n < 4 or not any(_spans_row(loop, k) for k in loop.accumulated)
        self.w = CWriter()

    def _items(self, k: int) -> range:
        return range(self.n if _spans_row(self.loop, k) else 1)

    def _value(self, k: int, i: int) -> str:
        return f"v{k}_{i if _spans_row(self.loop, k) else 0}"

    def _cell(self, operand: int, k: int, i: int) -> str:
        width, ctype = len(self._items(k)), C_TYPES[_stored_dtype(self.loop, k)]
        # GCC can shuffle only some widths into vectors. If it cannot see that the items are
        # neighbours, it moves them one by one instead of giving up.
        # And stores that it sees as neighbours make it repeat a row's own work for each item.
        is_seen = width in (2, 3, 4, 8) and (
            operand < self.first_output or not self.loop.whole_rows
        )
        hidden = " * unit" * (self.across and not is_seen)
        return f"(({ctype} *)p{operand})[{f'r * {width} + ' * self.moves[operand]}{i}{hidden}]"

    def source(self) -> str:
        """Return the C."""
        w, stores = self.w, list(enumerate(self.loop.program.stores, self.first_output))
        sums = {
            f"sum{s.step}_{i}": (s.step, self._cell(operand, s.step, i))
            for operand, s in stores
            for i in self._items(s.step)
            if not self.moves[operand]
        }
        fixed = [
            k
            for k, s in enumerate(self.steps)
            if isinstance(s, Load) and not self.moves[s.position]
        ]
        with w.block(f"EXPORT int {NAME}run({ARGUMENTS})"):
            w.line(" ".join(f"char *p{k} = data[{k}];" for k in range(len(self.moves))))
            w.line('npy_intp unit = 1; __asm__("" : "+r"(unit));')
            for name, (k, _) in sums.items():
                w.line(f"{C_TYPES[self.steps[k].acc_dtype]} {name} = 0;")
            for k in fixed:
                self._write_step(k)
            if self.across:
                w.line("#pragma omp simd" + "".join(f" reduction(+:{name})" for name in sums))
            with w.block("for (npy_intp r = 0; r < rows; r++)"):
                for k in (k for k in range(len(self.steps)) if k not in fixed):
                    self._write_step(k)
                # Only now, as an output may overwrite an input.
                for operand, store in stores:
                    self._write_store(operand, store.step)
            for name, (_, cell) in sums.items():
                w.line(f"{cell} += {name};")
            w.line("return 0;")
        return str(w)

    def _write_step(self, k: int) -> None:
        step = self.steps[k]
        for i in self._items(k):
            name = self._value(k, i)
            ctype = C_TYPES[step.acc_dtype] if k in self.loop.accumulated else self.loop.ctype(k)
            declaration = f"{ctype} {name}"
            if isinstance(step, Load):
                self.w.line(f"{declaration} = {self._cell(step.position, k, i)};")
            elif isinstance(step, Literal):
                self.w.line(f"{declaration} = {c_literal(step.value())};")
            elif isinstance(step, Map):
                names = [self._value(a, i) for a in step.args]
                dtypes = [self.steps[a].dtype for a in step.args]
                code = assignment(step.op, name, names, dtypes, step.dtype, "")
                self.w.line(f"{declaration}; {code}")
            else:
                total = self._write_total(k, [i] if _spans_row(self.loop, k) else range(self.n))
                cast = c_cast(total, step.acc_dtype, _stored_dtype(self.loop, k))
                self.w.line(f"{declaration} = {cast};")

    def _write_total(self, k: int, items: Sequence[int]) -> str:
        fold, total = self.steps[k], f"total{k}_{items[0]}"
        (arg,), dtype = fold.args, fold.acc_dtype
        self.w.line(f"{C_TYPES[dtype]} {total} = {c_literal(fold.identity())};")
        values = [f"({c_cast(self._value(arg, i), self.steps[arg].dtype, dtype)})" for i in items]
        if not self.loop.watches_nan(k):
            self.w.line(" ".join(self.loop.combine(k, total, value) for value in values))
            return total
        # The op's own test for NaN, repeated, would become branches.
        beats = ">" if type(fold.op) is logic.Maximum else "<"
        self.w.line(" ".join(f"{total} = {v} {beats} {total} ? {v} : {total};" for v in values))
        self.w.line(f"{total} += ({' | '.join(f'({v} != {v})' for v in values)}) ? {_NAN} : -0.f;")
        return total

    def _write_store(self, operand: int, k: int) -> None:
        for i in self._items(k):
            cell, value = self._cell(operand, k, i), self._value(k, i)
            if not self.moves[operand]:
                self.w.line(f"sum{k}_{i} += {value};")
            elif k in self.loop.accumulated:
                self.w.line(self.loop.combine(k, cell, value))
            else:
                self.w.line(f"{cell} = {value};")


def _spans_row(loop: LoopWriter, k: int) -> bool:
    """Tell whether step `k` has a value for each item of a row."""
    return loop.last not in loop.folds[k].over if k in loop.folds else loop.varying[k]


def _stored_dtype(loop: LoopWriter, k: int) -> str:
    return loop.steps[k].acc_dtype if k in loop.accumulated else loop.steps[k].dtype


def _is_plain(loop: LoopWriter) -> bool:
    """Tell whether every step is ours, cannot fail, and has a dtype that vectors hold."""
    dtypes = {getattr(s, name, "") for s in loop.steps for name in ("dtype", "acc_dtype")}
    computed = [step for step in loop.steps if isinstance(step, (Map, Fold))]
    return not (
        loop.foreign
        or dtypes & {"float16", "complex64", "complex128"}
        or any(step.op.c_failure(["x", "y"], step.dtype) for step in computed)
    )


def offer(address: int, loop: LoopWriter, toolchain: Toolchain) -> None:
    """Let the runtime ask for other forms of the kernel of `loop`, which is at `address`."""
    _loops[address] = loop, toolchain


def _find(address: int, n: int, row_bytes: tuple[int, ...]) -> int:
    """Return the address of a kernel for rows of `n` items, so many bytes apart, or else 0."""
    kernel = _short_kernel(address, n, row_bytes)
    return (kernel and kernel.address("run")) or 0


@functools.lru_cache(maxsize=4096)
def _short_kernel(address: int, n: int, row_bytes: tuple[int, ...]) -> Kernel | None:
    loop, toolchain = _loops[address]
    loads = [k for k, step in enumerate(loop.steps) if isinstance(step, Load)]
    operands = [*loads, *(store.step for store in loop.program.stores)]
    # Longer rows fill a vector, and only lose time in reducing it.
    is_worthwhile = (n < 8 or loop.folds) and n * sum(loop.varying) <= _MOST_STATEMENTS
    if not (is_worthwhile and _is_plain(loop)):
        return None
    for position, (k, gap) in enumerate(zip(operands, row_bytes)):
        dtype, step = np.dtype(_stored_dtype(loop, k)), loop.steps[k]
        is_sum = k in loop.accumulated and type(step.op) is arithmetic.Add and dtype.kind != "b"
        if gap != dtype.itemsize * (n if _spans_row(loop, k) else 1):
            if gap or not (position < len(loads) or is_sum):
                return None
    source = ShortRowWriter(loop, n, [gap != 0 for gap in row_bytes]).source()
    return Kernel(source, toolchain)


if runtime is not None:
    runtime.on_short_rows(_find)

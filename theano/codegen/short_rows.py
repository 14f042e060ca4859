"""The second tier's kernel for a loop over many short rows.

A row of three items cannot fill a vector. For one length of row, `small` spells out each item, and
the vector goes across rows. The runtime asks for such a kernel as it counts these rows.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from theano.codegen import folds, ir, padded_rows, printer
from theano.codegen.heat import MOST_VARIANTS, Compiler
from theano.codegen.program import Map
from theano.codegen.routine import Routine, View
from theano.codegen.rows import DATA, NARROW, PARAMETERS, ROWS, Rows
from theano.codegen.small import Evaluation
from theano.gof.kernels import NAME
from theano.scalar.base import ScalarOp

# More would take longer to compile than they are likely to save.
_MOST_STATEMENTS = 400
# What a row costs the general kernel beyond its arithmetic.
_SECONDS_PER_ROW = 1e-8
# Rows join a common accumulator one by one. Only a heavier body repays computing them apart first.
_HEAVY, _ROWS_AT_ONCE = 4, 64

#: Some items for each of some operands.
_Items = Mapping[int, Sequence[ir.Expr]]


class _Hoisting(Routine):
    """Computes before the loops what follows from the `fixed` variables alone.

    The compiler leaves cheap steps in a loop, and one without a vector form spoils all of it.
    """

    def __init__(self) -> None:
        super().__init__({}, unrolls=True)
        self.fixed: set[ir.Expr] = set()

    def compute(self, op: ScalarOp, args: Sequence[ir.Expr], dtype: str, label: str = "") -> ir.Var:
        if not all(isinstance(x, ir.Const) or x in self.fixed for x in args):
            return super().compute(op, args, dtype, label)
        blocks, self.blocks = self.blocks, self.blocks[:1]
        self.fixed.add(var := super().compute(op, args, dtype, label))
        self.blocks = blocks
        return var


class _RowWriter:
    """Writes `rows` for `n` items in each. Unless ``moves[k]``, operand k is the same for all."""

    def __init__(self, rows: Rows, n: int, moves: Sequence[bool]) -> None:
        self.rows, self.n, self.moves, self.code = rows, n, moves, _Hoisting()
        self.operands, self.inputs = rows.operands(), len(rows.program.loads())
        self.widths = [n if rows.varying[k] else 1 for k in self.operands]
        pointers = [
            ir.Address(ir.Item(DATA, position), 0, f"{rows.stored_dtype(k)}*")
            for position, k in enumerate(self.operands)
        ]
        self.pointers = [self.code.let(pointer, "p") for pointer in pointers]
        has_common = not all(moves[self.inputs :])
        # Outside vectors a choice is a branch, which the data make hard to foresee.
        branches = any(isinstance(x, Map) and getattr(x.op, "chooses", False) for x in rows.steps)
        #: Whether rows go one at a time, so that a vector can only lie along a row.
        self.is_serial = has_common and not branches and rows.program.weight() <= _HEAVY
        self.unit = self.code.let(ir.Call("unknown_one", [], ir.INDEX), "unit")
        is_mixed = any(x.dtype not in NARROW for k, x in enumerate(rows.steps) if rows.varying[k])
        #: The operands that pass through ints, or the compiler would spell out 32 rows at a time.
        self.narrow = [
            position
            for position, k in enumerate(self.operands)
            if is_mixed and moves[position]
            if k not in rows.accumulated and rows.steps[k].dtype in NARROW
        ]
        #: For each of those, the array that holds the batch of rows from `first` on.
        self.stages: dict[int, ir.Var] = {}
        self.first: ir.Value = 0

    def _items(self, position: int, row: ir.Value) -> list[ir.Item]:
        width = self.widths[position]
        # GCC can shuffle only some widths into vectors. If it cannot see that the items are
        # neighbours, it moves them one by one instead of giving up.
        # And stores that it sees as neighbours make it repeat a row's own work for each item.
        is_seen = width in (2, 3, 4, 8) and (position < self.inputs or not self.rows.whole_rows)
        is_seen |= self.is_serial
        start, stride = row * (width * self.moves[position]), 1 if is_seen else self.unit
        if stage := self.stages.get(position):
            place = ir.Binary("-", row, self.first)
            return [ir.Item(stage, place + i * _ROWS_AT_ONCE) for i in range(width)]
        return [ir.Item(self.pointers[position], start + i * stride) for i in range(width)]

    def _move_stages(self, positions: Sequence[int], stop: ir.Var) -> None:
        """Fill the stages of inputs, or empty those of outputs."""
        for position in positions:
            with self.code.loop(stop, self.first) as row:
                for i, staged in enumerate(self._items(position, row)):
                    item = ir.Item(self.pointers[position], row * self.widths[position] + i)
                    self.code.set(*((staged, item) if position < self.inputs else (item, staged)))

    def _loaded(self, position: int, row: ir.Value) -> View:
        shape = [1] * self.rows.last + [self.widths[position]]
        view = self.code.new(self.pointers[position].dtype[:-1], shape)
        items = [self.code.load_as(item, view.dtype) for item in self._items(position, row)]
        view.buffer.held = dict(enumerate(items))
        return view

    def _write_row(self, row: ir.Var, fixed: dict[int, View]) -> dict[int, list[ir.Expr]]:
        """Compute a row and store it. Return what it has for the accumulators that all share."""
        rows, code = self.rows, self.code
        inputs = [fixed.get(k) or self._loaded(k, row) for k in range(self.inputs)]
        evaluation = Evaluation(code, rows.program, [1] * rows.last + [self.n])
        evaluation.run(inputs, list(rows.accumulated))
        shared = {}
        for position, k in list(enumerate(self.operands))[self.inputs :]:
            value, width = evaluation.values[k], self.widths[position]
            items = [code.load(value, (*[0] * rows.last, i)) for i in range(width)]
            if not self.moves[position]:
                shared[position] = items
                continue
            for target, item in zip(self._items(position, row), items):
                fold = rows.accumulated.get(k)
                code.set(target, folds.combined(code, fold, target, item) if fold else item)
        return shared

    def _accumulate(self, totals: _Items, items: _Items) -> None:
        for position, own in totals.items():
            fold = self.rows.accumulated[self.operands[position]]
            for total, item in zip(own, items[position]):
                folds.accumulate_alone(self.code, fold, total, item)

    def _write_in_batches(self, fixed: dict[int, View], totals: _Items) -> None:
        """Compute some rows in lanes, and then fold them into any `totals` one by one."""
        code = self.code
        waiting = {
            p: [code.local(t.dtype, _ROWS_AT_ONCE) for t in own] for p, own in totals.items()
        }
        self.stages = {p: code.local("int32", self.widths[p] * _ROWS_AT_ONCE) for p in self.narrow}
        with code.repeated(ROWS, step=_ROWS_AT_ONCE) as first:
            self.first = first
            stop = code.let(ir.Call("smaller_index", [first + _ROWS_AT_ONCE, ROWS], ir.INDEX))
            self._move_stages([p for p in self.narrow if p < self.inputs], stop)
            with code.repeated(stop, first, in_lanes=True) as row:
                for position, items in self._write_row(row, fixed).items():
                    for array, item in zip(waiting[position], items):
                        code.set(ir.Item(array, row - first), ir.cast(item, array.dtype[:-1]))
            self._move_stages([p for p in self.narrow if p >= self.inputs], stop)
            with code.loop(stop - first) as i:
                self._accumulate(
                    totals, {p: [ir.Item(a, i) for a in own] for p, own in waiting.items()}
                )

    def functions(self) -> list[ir.Definition | ir.Helper]:
        """Return the IR."""
        code = self.code
        fixed = {k: self._loaded(k, 0) for k in range(self.inputs) if not self.moves[k]}
        code.fixed.update(item for view in fixed.values() for item in view.buffer.held.values())
        common = [p for p in range(self.inputs, len(self.operands)) if not self.moves[p]]
        totals = {p: [code.let(item, "total") for item in self._items(p, 0)] for p in common}
        if (common or self.narrow) and not self.is_serial:
            self._write_in_batches(fixed, totals)
        else:
            with code.repeated(ROWS, in_lanes=not common) as row:
                self._accumulate(totals, self._write_row(row, fixed))
        for position in common:
            for target, total in zip(self._items(position, 0), totals[position]):
                code.set(target, total)
        code.add(ir.Return(0))
        return code.functions(f"{NAME}run", PARAMETERS, "int")


class ShortRows:
    """Makes the kernels of one loop. The runtime calls it, and gets an address or else 0."""

    def __init__(self, rows: Rows, compiler: Compiler) -> None:
        self.rows, self.compiler = rows, compiler
        self._lives: dict[tuple[int, tuple[int, ...]], Iterator[int]] = {}
        self._found: dict[tuple[int, tuple[int, ...]], int] = {}
        self._seconds = 0.0

    def __call__(self, n: int, gaps: tuple[int, ...], counted: int) -> int:
        """`counted` more rows have passed. The latest have `n` items, `gaps` bytes apart."""
        self._seconds += counted * _SECONDS_PER_ROW
        key = n, gaps
        if key not in self._found and (key in self._lives or self._fits(n, gaps)):
            life = self._lives.setdefault(key, self._life(n, [gap != 0 for gap in gaps]))
            if address := self.compiler.advance(life, 0):
                self._found[key] = address
        return self._found.get(key, 0)

    def _fits(self, n: int, gaps: Sequence[int]) -> bool:
        rows = self.rows
        # Longer rows fill a vector, and only lose time in folding it.
        is_worthwhile = (n < 8 or rows.folds) and n * sum(rows.varying) <= _MOST_STATEMENTS
        is_padded = padded_rows.suits(rows, n, [gap != 0 for gap in gaps])
        if not (is_worthwhile or is_padded) or len(self._lives) >= MOST_VARIANTS:
            return False
        for position, (k, gap) in enumerate(zip(rows.operands(), gaps)):
            dense = np.dtype(rows.stored_dtype(k)).itemsize * (n if rows.varying[k] else 1)
            may_stay = position < len(rows.program.loads()) or k in rows.accumulated
            if gap != dense and (gap or not may_stay):
                return False
        return True

    def _life(self, n: int, moves: Sequence[bool]) -> Iterator[int]:
        compiler, is_padded = self.compiler, padded_rows.suits(self.rows, n, moves)
        size = len(self.rows.steps) * (1 if is_padded else n)
        while self._seconds < compiler.seconds_before_writing(size):
            yield 0
        writer = padded_rows.PaddedRows if is_padded else _RowWriter
        source = printer.source(writer(self.rows, n, moves).functions())
        kernel = compiler.kernel(source)
        while self._seconds < compiler.seconds_before_compiling([kernel]):
            yield 0
        yield from (0 for _ in compiler.compiling([kernel]))
        yield kernel.loaded("run") or 0


def offer(rows: Rows, compiler: Compiler | None) -> ShortRows | None:
    """Return the maker of kernels for `rows`, if vectors can hold each of its steps."""
    is_plain = rows.program.is_plain() and not rows.program.may_fail()
    return ShortRows(rows, compiler) if compiler and is_plain and rows.last >= 0 else None

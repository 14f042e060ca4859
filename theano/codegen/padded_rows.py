"""The second tier's kernel for a few short rows at a time, as in a sum over a middle axis.

Such rows are too few to run in groups or to fill a vector across them. So each is padded to a
vector with the start of the next, whose results are dropped.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.codegen import folds, ir
from theano.codegen.program import Map, Number
from theano.codegen.rows import DATA, NARROW, PARAMETERS, ROWS, Rows
from theano.gof.kernels import NAME

_VECTOR_BYTES = 16


def suits(rows: Rows, n: int, moves: Sequence[bool]) -> bool:
    """Tell whether rows of `n` items can be padded. Unless ``moves[k]``, all share operand k."""
    inputs = len(rows.program.loads())
    return (
        n > 2
        and not any(rows.last in fold.over for fold in rows.folds.values())
        and all(
            rows.varying[k] or (position < inputs and not moves[position])
            for position, k in enumerate(rows.operands())
        )
    )


class PaddedRows:
    """Writes `rows` for `n` items in each, given that this `suits` them."""

    def __init__(self, rows: Rows, n: int, moves: Sequence[bool]) -> None:
        self.rows, self.n, self.moves, self.w = rows, n, moves, ir.Writer()
        self.lanes = 1 << (n - 1).bit_length()
        self.operands, self.inputs = rows.operands(), len(rows.program.loads())
        self.dtypes = [rows.stored_dtype(k) for k in self.operands]
        #: Whether an operand's lanes are held in ints, as they would not fill the least vector.
        self.is_wide = [
            dtype in NARROW and self.lanes * np.dtype(dtype).itemsize < _VECTOR_BYTES
            for dtype in self.dtypes
        ]
        self.starts = [self.w.let(ir.Item(DATA, p), "p") for p in range(len(self.operands))]

    def _row(self, position: int, row: ir.Value) -> ir.Address:
        dtype = self.dtypes[position]
        start = row * (self.n * np.dtype(dtype).itemsize * self.moves[position])
        return ir.Address(self.starts[position], start, f"{dtype}*")

    def _local(self, position: int) -> ir.Var:
        dtype = "int32" if self.is_wide[position] else self.dtypes[position]
        return self.w.local(dtype, self.lanes)

    def _padded(self, position: int, row: ir.Value) -> ir.Var:
        """Return a copy of a row, with its last item repeated."""
        w = self.w
        array, items = self._local(position), w.let(self._row(position, row))
        lanes = [ir.Item(items, min(i, self.n - 1)) for i in range(self.lanes)]
        w.add(ir.Call("FILL_AT_ONCE", [array, *lanes], "void"))
        return array

    def _store(self, position: int, row: ir.Value, array: ir.Var) -> None:
        w, dtype, items = self.w, self.dtypes[position], self._row(position, row)
        if self.is_wide[position]:
            for i in range(self.n):
                w.set(ir.Item(items, i), ir.Item(array, i))
        else:
            size = self.n * np.dtype(dtype).itemsize
            w.add(ir.Call("__builtin_memcpy", [items, array, size], "void"))

    def _compute(self, values: dict[int, ir.Expr], varying: bool) -> None:
        for k, step in enumerate(self.rows.steps):
            if isinstance(step, Number) and not varying:
                values[k] = ir.Const(step.value(), step.dtype)
            elif isinstance(step, Map) and self.rows.varying[k] == varying:
                values[k] = self.w.compute(step.op, [values[a] for a in step.args], step.dtype)

    def functions(self) -> list[ir.Definition | ir.Helper]:
        """Return the IR."""
        rows, w, operands = self.rows, self.w, dict(enumerate(self.operands))
        outputs = {p: k for p, k in operands.items() if p >= self.inputs}
        read = [p for p, k in operands.items() if p < self.inputs or k in rows.accumulated]
        values: dict[int, ir.Expr] = {
            operands[p]: w.let(ir.Item(self._row(p, 0)))
            for p in read
            if not rows.varying[operands[p]]
        }
        self._compute(values, varying=False)
        # Nothing may be read beyond the last row.
        lasts = {p: self._padded(p, ROWS - 1) for p in read if operands[p] not in values}
        with w.loop(ROWS) as row:
            moving = [p for p in lasts if self.moves[p]]
            copies = {p: self._padded(p, row) for p in moving if self.is_wide[p]}
            sources = {p: w.let(self._row(p, row)) for p in moving if p not in copies}
            with w.when(ir.Binary("==", row + 1, ROWS)):
                for p, source in sources.items():
                    w.set(source, lasts[p])
            results = {p: self._local(p) for p in outputs if self.moves[p]}
            with w.loop(self.lanes, in_lanes=True) as i:
                arrays = lasts | sources | copies
                given = {p: w.load_as(ir.Item(x, i), self.dtypes[p]) for p, x in arrays.items()}
                values |= {operands[p]: x for p, x in given.items() if p < self.inputs}
                self._compute(values, varying=True)
                for p, k in outputs.items():
                    fold = rows.accumulated.get(k)
                    x = (
                        folds.combined(w, fold, given[p], values[fold.args[0]])
                        if fold
                        else values[k]
                    )
                    w.set(ir.Item((lasts | results)[p], i), x)
            for p, array in results.items():
                self._store(p, row, array)
        for p in sorted(outputs.keys() - results.keys()):
            self._store(p, 0, lasts[p])
        w.add(ir.Return(0))
        return w.functions(f"{NAME}run", PARAMETERS, "int")

"""The original's loop, which kept each state in a buffer, as one of ours."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import theano.tensor as T
from theano.compile.substitute import Substitution
from theano.gof.graph import Variable
from theano.scan_module.body import Arguments, Body, Carry, Emit, Results, conformed_to, row_of
from theano.scan_module.op import Scan
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.legacy.records import Record

_LABEL = "a state of a saved scan"


class _Window:
    """The rows of a `buffer` that one step touches: it reads some `taps`, and writes some `slots`.

    All rows but the last are carried. An ordinary state then gains a row; a gradient's state, which
    is written over rows that it also reads, takes the next row of the buffer.
    """

    def __init__(self, buffer: Tensor, taps: Sequence[int], slots: Sequence[int]) -> None:
        self.buffer, first = buffer, min(taps)
        self.reads, self.writes = [k - first for k in taps], [k - first for k in slots]
        self.depth = max(self.reads + self.writes)
        self.rows = [row_of(buffer) for _ in range(self.depth + 1)]

    def after(self, results: Iterator[Tensor]) -> list[Tensor]:
        """Return the rows as a step leaves them."""
        written = {k: next(results).astype(self.buffer.dtype) for k in self.writes}
        return [conformed_to(row.type, written.get(k, row)) for k, row in enumerate(self.rows)]


def restored_loop(op: Record, n_steps: Tensor, *inputs: Tensor) -> list[Tensor]:
    """Return the outputs of the saved Scan `op`."""
    given, n_steps, both = iter(inputs), T.as_tensor_variable(n_steps), op.n_mit_mot
    sequences, buffers, shared, _ = (
        [*islice(given, n)] for n in (op.n_seqs, len(op.tap_array), op.n_shared_outs, op.n_nit_sot)
    )
    invariants = list(given)
    slots = [*op.mit_mot_out_slices, *[[0]] * (len(buffers) - both)]
    windows = [_Window(*each) for each in zip(buffers, op.tap_array, slots)]
    rows = [*map(row_of, sequences)]
    states, fixed = [x.type() for x in shared], [x.type() for x in invariants]
    values = [*rows, *(w.rows[k] for w in windows for k in w.reads), *states, *fixed]
    pairs = [(old, conformed_to(old.type, new)) for old, new in zip(op.inputs, values, strict=True)]
    results: Iterator[Any] = map(Substitution(pairs, True, copy_nodes=True), op.outputs)

    afters = [window.after(results) for window in windows]
    emitted = [after[0 if k < both else -1] for k, after in enumerate(afters)]
    emitted += islice(results, op.n_nit_sot)
    carries = [Carry(*pair, _LABEL) for w, a in zip(windows, afters) for pair in zip(w.rows, a[1:])]
    carries += [Carry(var, conformed_to(var.type, next(results)), None) for var in states]
    rows += [window.rows[-1] for window in windows[:both]]
    sequences += [window.buffer[window.depth :] for window in windows[:both]]
    initials = [window.buffer[k] for window in windows for k in range(window.depth)]
    emits = tuple(Emit(value, "an output of a saved scan") for value in emitted)
    body = Body(tuple(rows), tuple(carries), tuple(fixed), emits, next(results, None))
    arguments = Arguments[Variable](
        n_steps, [x[:n_steps] for x in sequences], [*initials, *shared], [*invariants]
    )
    loop = cast("Results[Tensor]", Scan(body, op.truncate_gradient, op.name).run(arguments))

    finals, filled = iter(loop.finals), []
    for k, (window, stack) in enumerate(zip(windows, loop.stacks)):
        lasts, buffer, depth = [*islice(finals, window.depth)], window.buffer, window.depth
        parts = [stack, *map(T.shape_padleft, lasts), buffer[loop.steps + depth :]]
        filled.append(T.concatenate(parts if k < both else [buffer[:depth], stack]))
    return [*filled, *loop.stacks[len(windows) :], *finals]

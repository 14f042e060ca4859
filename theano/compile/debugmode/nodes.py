"""Runs one node in every way that it can run, and checks what each does."""

from __future__ import annotations

import inspect
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from theano.compile.debugmode.errors import (
    BadDestroyMap,
    BadThunkOutput,
    BadViewMap,
    InvalidValueError,
)
from theano.compile.debugmode.values import (
    agree,
    agree_but_for_noise,
    contrast,
    disturbed,
    is_inexact,
    share_memory,
    snapshot,
)
from theano.compile.monitormode import is_uninitialised, numbers_in
from theano.configdefaults import STORAGE_KINDS, config
from theano.gof.cc import runs_in_c
from theano.gof.destroyhandler import destroyed_positions
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.hints import Array
from theano.gof.nativeop import NativeOp
from theano.gof.op import CellMap, Op, thunk_for
from theano.gof.trace import warn_user
from theano.gof.utils import MethodNotDefined

if TYPE_CHECKING:
    from theano.compile.debugmode.mode import DebugMode

_RUBBISH = 66


def needed_positions(node: Apply, value_of: Callable[[Variable], object]) -> list[int]:
    """Return the positions of the inputs that `node` reads, given how to get its condition."""
    if (branches := node.op.branch_inputs(node)) is None:
        return list(range(len(node.inputs)))
    chosen = branches[bool(value_of(node.inputs[0]))]
    return [k for k, var in enumerate(node.inputs) if k == 0 or var in chosen]


def check_value(var: Variable, value: object, where: str, must_be_finite: bool) -> None:
    """Raise InvalidValueError unless `value` is one that `var` may have."""
    if not var.type.is_valid_value(value):
        problem = f"does not fit its type, {var.type}: {var.type.value_validity_msg(value)}"
    elif must_be_finite and not all(np.isfinite(array).all() for array in numbers_in(value)):
        problem = "holds NaN or an infinity; DebugMode(check_isfinite=False) allows that"
    else:
        return
    raise InvalidValueError(f"{where} {problem}", r=var, v=value)


def _old_memory(kind: str, broadcastable: Sequence[bool], model: Array) -> Iterator[np.ndarray]:
    """Yield arrays of one `kind` that an op might find where its output goes."""
    shape = model.shape

    def rubbish(lengths: Sequence[int], order: Literal["C", "F"] = "C") -> np.ndarray:
        return np.full(lengths, _RUBBISH, model.dtype, order)

    if kind in ("c_contiguous", "f_contiguous"):
        yield rubbish(shape, "C" if kind == "c_contiguous" else "F")
    elif kind == "strided":
        varied = min(len(shape), config.DebugMode.check_preallocated_output_ndim)
        for steps in itertools.product((-2, -1, 1, 2), repeat=varied):
            steps = (1,) * (len(shape) - varied) + steps
            whole = rubbish([n * abs(step) for n, step in zip(shape, steps)])
            yield whole[tuple([slice(None, None, step) for step in steps])] if steps else whole
    elif kind == "wrong_size":
        for axis, change in itertools.product(range(len(shape)), (1, -1)):
            if not broadcastable[axis] and shape[axis] + change >= 0:
                yield rubbish([n + change * (k == axis) for k, n in enumerate(shape)])


class _Run:
    """One implementation of a node, bound to `cells`, and checked against the op's promises."""

    def __init__(self, node: Apply, cells: CellMap, impl: str | None, must_be_finite: bool) -> None:
        self.node, self.cells = node, cells
        self.thunk = thunk_for(node, cells, {var: [True] for var in cells}, [], impl)
        self.holds_others = hasattr(self.thunk, "parts")
        self.in_c = not self.holds_others and runs_in_c(inspect.unwrap(self.thunk))
        self.name = f"the {'C' if self.in_c else 'Python'} code of {node.op}"
        self.must_be_finite = must_be_finite and not is_uninitialised(node.outputs[0])

    def __call__(self, before: dict[int, object]) -> list[object]:
        """Run, and return the outputs. `before` has a copy of each input that is read."""
        given = {k: self.cells[self.node.inputs[k]][0] for k in before}
        self.thunk()
        results = [self.cells[var][0] for var in self.node.outputs]
        self._check_inputs(given, before)
        for k, (var, value) in enumerate(zip(self.node.outputs, results)):
            check_value(var, value, f"Output {k} of {self.name}", self.must_be_finite)
            self._check_aliases(k, given, results)
        return results

    def _check_inputs(self, given: dict[int, object], before: dict[int, object]) -> None:
        node = self.node
        allowed = [given[k] for k in destroyed_positions(node.op)]
        for k, value in given.items():
            var = node.inputs[k]
            if agree(var, before[k], value, True):
                continue
            if any(value is other or share_memory(var, value, other) for other in allowed):
                continue
            error = BadDestroyMap(
                f"Input {k} was changed by {self.name}, but is not in its destroy_map."
                + contrast("before", before[k], "after", value),
                node=node,
                idx=k,
                old_val=before[k],
                new_val=snapshot(value),
            )
            if isinstance(value, np.ndarray) and value.shape == getattr(before[k], "shape", None):
                value[...] = before[k]  # it may be the caller's array, or a shared variable's
            raise error

    def _check_aliases(self, k: int, given: dict[int, object], results: list[object]) -> None:
        node, var, value = self.node, self.node.outputs[k], results[k]
        maps = (getattr(node.op, name, {}) for name in ("view_map", "destroy_map"))
        declared = [given[i] for links in maps for i in links.get(k, ()) if i in given]
        if any(value is other or share_memory(var, value, other) for other in declared):
            return
        others = {f"input {i}": other for i, other in given.items()}
        others.update((f"output {j}", other) for j, other in enumerate(results[:k]))
        for name, other in others.items():
            if share_memory(var, value, other):
                raise BadViewMap(
                    f"Output {k} of {self.name} shares memory with {name}, which neither its "
                    "view_map nor its destroy_map says.",
                    node=node,
                    output_idx=k,
                )
        is_array = isinstance(value, np.ndarray) and value.size > 0
        if declared and is_array and config.DebugMode.warn_input_not_reused and _is_users(node.op):
            warn_user(f"Output {k} of {self.name} is declared to reuse an input, and does not.")


def _is_users(op: Op) -> bool:
    """Built-in ops copy where they cannot view, and choose their strides freely."""
    module = type(op).__module__
    return not isinstance(op, NativeOp) and (
        not module.startswith("theano.") or module.startswith("theano.tests.")
    )


class CheckedThunk:
    """Runs `node` on its cells as any other mode would, and again on copies to compare.

    `values` has a copy of each variable computed so far in this call; the outputs are added.
    """

    lazy = False

    def __init__(
        self, node: Apply, cells: CellMap, values: dict[Variable, object], mode: DebugMode
    ) -> None:
        self.node, self.values, self.mode = node, values, mode
        self.inputs, self.outputs = (
            [cells[v] for v in side] for side in (node.inputs, node.outputs)
        )
        impl = None if mode.check_c_code else "py"
        self.main = _Run(node, cells, impl, mode.check_isfinite)
        self.parts = [self.main.thunk]
        kinds = [] if self.main.holds_others else mode.check_preallocated_output.split(":")
        self.kinds = STORAGE_KINDS if "ALL" in kinds else list(filter(None, kinds))
        self.reference = self._apart("py") if self.main.in_c and mode.check_py_code else None
        self.repeat = self._apart(impl) if self.kinds else None
        self.previous: list[object] = [None] * len(node.outputs)

    def _apart(self, impl: str | None) -> _Run:
        cells: CellMap = {var: [None] for var in (*self.node.inputs, *self.node.outputs)}
        return _Run(self.node, cells, impl, self.mode.check_isfinite)

    def _value(self, var: Variable) -> object:
        return (
            var.data if isinstance(var, Constant) and var not in self.values else self.values[var]
        )

    def _inputs_before(self) -> dict[int, object]:
        before = {}
        for k in needed_positions(self.node, self._value):
            var, now = self.node.inputs[k], self.inputs[k][0]
            if var not in self.values:
                self.values[var] = snapshot(now)
            before[k] = self.values[var]
            if not agree(var, before[k], now, True):
                raise BadDestroyMap(
                    f"Input {k} of {self.node.op} was overwritten before it was read. An earlier "
                    "node changed it, through a view or in place."
                    + contrast("computed", before[k], "found", now),
                    node=self.node,
                    idx=k,
                )
        return before

    def _on_copies(
        self, run: _Run, before: dict[int, object], old: dict[int, object]
    ) -> list[object]:
        for k, value in before.items():
            run.cells[self.node.inputs[k]][0] = snapshot(value)
        for k, var in enumerate(self.node.outputs):
            run.cells[var][0] = old.pop(k, None)  # C code reuses only what nothing else holds
        return run(before)

    def __call__(self) -> None:
        before, initial, expected = self._inputs_before(), [c[0] for c in self.outputs], None
        for cell in self.outputs:
            cell[0] = None
        if self.reference:
            try:
                expected = self._on_copies(self.reference, before, {})
            except MethodNotDefined:
                self.reference = None
        results = self.main(before)
        if self.reference and expected:
            rounded = [
                self._rounded_apart(k, *pair, before)
                for k, pair in enumerate(zip(expected, results))
            ]
            self._compare(self.reference.name, expected, self.main.name, results, rounded)
            self._compare_strides(expected, results)
        results = [snapshot(value) for value in results]
        self.values.update(zip(self.node.outputs, results))
        for run, kind in itertools.product(filter(None, [self.repeat, self.reference]), self.kinds):
            for old in self._offers(kind, initial, results):
                found = self._on_copies(run, before, old)
                usual = results if run is self.repeat else expected or results
                self._compare(run.name, usual, f"the same, given {kind} memory", found)
        self.previous = results

    def _offers(
        self, kind: str, initial: list[object], results: list[object]
    ) -> Iterator[dict[int, object]]:
        op = self.node.op
        aliased = {*getattr(op, "view_map", ()), *getattr(op, "destroy_map", ())}
        for k, var in enumerate(self.node.outputs):
            if k in aliased:
                continue
            if kind in ("initial", "previous"):
                old = (initial if kind == "initial" else self.previous)[k]
                yield from [] if old is None else [{k: snapshot(old)}]
            elif layout := var.type.array_layout():
                for array in _old_memory(kind, layout[1], np.asarray(results[k])):
                    yield {k: array}

    def _rounded_apart(self, k: int, a: Any, b: object, before: dict[int, object]) -> bool:
        """Tell whether two values of output `k` differ as those of sums in another order do."""
        var, reference = self.node.outputs[k], self.reference
        if not (reference and is_inexact(a)) or agree(var, a, b):
            return False
        # Noise would also excuse a wrong side of a step, as in rounding, so the gap must be small.
        arrays = numbers_in([a, *before.values()])
        size = max(abs(x[np.isfinite(x)]).max(initial=0) for x in arrays)
        limit = np.finfo(a.dtype).eps ** 0.5 * size

        def noisy(rng: np.random.Generator) -> object:
            noise = {self.node.inputs[i]: disturbed(x, rng) for i, x in before.items()}
            return self._on_copies(reference, {i: noise[self.node.inputs[i]] for i in before}, {})[
                k
            ]

        return agree_but_for_noise(var, a, b, noisy, limit)

    def _compare(
        self,
        first: str,
        a: list[object],
        second: str,
        b: list[object],
        excused: Sequence[bool] | None = None,
    ) -> None:
        for k, var in enumerate(self.node.outputs):
            if not (is_uninitialised(var) or (excused and excused[k])) and not agree(
                var, a[k], b[k]
            ):
                raise BadThunkOutput(
                    f"Two runs of {self.node.op} disagree on output {k}."
                    + contrast(first, a[k], second, b[k]),
                    r=var,
                    thunk1=first,
                    val1=a[k],
                    thunk2=second,
                    val2=b[k],
                )

    def _compare_strides(self, expected: list[object], results: list[object]) -> None:
        op, level = self.node.op, self.mode.require_matching_strides
        if (
            not level
            or not _is_users(op)
            or getattr(op, "view_map", getattr(op, "destroy_map", None))
        ):
            return
        for k, (a, b) in enumerate(zip(expected, results)):
            if isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and a.size:
                if any(n > 1 and s != t for n, s, t in zip(a.shape, a.strides, b.strides)):
                    message = (
                        f"Output {k} of {op} has strides {a.strides} in Python, {b.strides} in C."
                    )
                    if level == 2:
                        raise BadThunkOutput(message, r=self.node.outputs[k], val1=a, val2=b)
                    warn_user(message)

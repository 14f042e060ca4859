"""Records what the optimizer replaces, and checks at run time that each value was kept.

A replaced variable keeps its owner, so it can still be computed. Its ancestors may have been
replaced since, which changes nothing as long as those later rewrites were right. So the edits are
checked from the last to the first, and the first mismatch met is truly that rewrite's.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from theano.compile.debugmode.errors import BadOptimization
from theano.compile.debugmode.nodes import needed_positions
from theano.compile.debugmode.values import (
    agree,
    agree_but_for_noise,
    contrast,
    disturbed,
)
from theano.compile.inner import HasInnerGraph
from theano.compile.monitormode import is_uninitialised
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.laziness import certain_inputs
from theano.gof.op import evaluate
from theano.gof.toolbox import Feature
from theano.gof.trace import format_trace, trace_of
from theano.gof.tree import debugprint

_UNKNOWN = object()


class GraphEdit(NamedTuple):
    """For `reason`, input `position` of `client` went from `old` to `new`."""

    client: Apply | Literal["output"]
    position: int
    old: Variable
    new: Variable
    reason: object


def _kind(item: object) -> str:
    op = getattr(getattr(item, "owner", item), "op", None)
    return type(getattr(op, "scalar_op", op)).__name__ if op else "a leaf"


def _reason_text(reason: object) -> str:
    """A rewrite may be registered under another name than its function's."""
    own = getattr(reason, "__name__", None)
    return str(reason) if own in (None, str(reason)) else f"{reason} ({own})"


class EditLog(Feature):
    """Keeps each edit of a graph that is not undone."""

    def __init__(self) -> None:
        self.edits: list[GraphEdit] = []

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        if reason == "revert":
            self.edits.pop()
        else:
            self.edits.append(GraphEdit(node, i, r, new_r, reason))

    def steps(self) -> list[str]:
        """Describe the edits in words that do not depend on addresses."""
        return [
            f"{_reason_text(e.reason)}: {_kind(e.old)} -> {_kind(e.new)}, "
            f"as input {e.position} of {'the outputs' if e.client == 'output' else _kind(e.client)}"
            for e in self.edits
        ]


class _Evaluator:
    """Computes variables on demand, from the `values` that are known.

    With `rng`, it disturbs each result by about as much as rounding does.
    """

    def __init__(
        self, values: dict[Variable, object], rng: np.random.Generator | None = None
    ) -> None:
        self.values, self.rng = dict(values), rng
        # A node that was merged into another must not run again: it might print, or draw.
        # One with an inner graph does, since only then is that run as it was written.
        self.results = {
            self._key(node): [values[out] for out in node.outputs]
            for node in dict.fromkeys(var.owner for var in values if var.owner)
            if not isinstance(node.op, HasInnerGraph)
        }

    def _key(self, node: Apply) -> tuple[object, ...]:
        return node.op, *[id(self.values.get(var, var)) for var in node.inputs]

    def has_read(self, client: Apply | Literal["output"], position: int) -> bool:
        """Tell whether `client` has been computed, and needed its input at `position` for that."""
        if client == "output":
            return True
        if self.values.get(client.outputs[0], _UNKNOWN) is _UNKNOWN:
            return False
        return position in needed_positions(client, self)

    def __call__(self, root: Variable) -> Any:
        values, stack = self.values, [root]
        while stack:
            var, node = stack[-1], stack[-1].owner
            if var in values:
                stack.pop()
            elif node is None:
                values[var] = var.data if isinstance(var, Constant) else _UNKNOWN
            elif missing := [x for x in certain_inputs(node) if x not in values]:
                stack += missing
            else:
                needed = [node.inputs[k] for k in needed_positions(node, values.__getitem__)]
                if missing := [x for x in needed if x not in values]:
                    stack += missing
                else:
                    values.update(zip(node.outputs, self._outputs(node, needed)))
        return values[root]

    def _outputs(self, node: Apply, needed: list[Variable]) -> Sequence[object]:
        key, unknown = self._key(node), [_UNKNOWN] * len(node.outputs)
        if any(self.values[x] is _UNKNOWN for x in needed):
            return unknown
        if key not in self.results:
            try:
                with np.errstate(all="ignore"):
                    results = evaluate(node, [self.values.get(x) for x in node.inputs])
            except Exception:
                return unknown  # a rewrite may spare work that would have failed
            self.results[key] = [disturbed(x, self.rng) if self.rng else x for x in results]
        return self.results[key]


def _is_more_accurate(
    edit: GraphEdit, old: object, new: object, values: dict[Variable, object]
) -> bool:
    """Tell whether `old` differs from `new` only where it overflowed, or was lost to rounding."""

    def noisy(rng: np.random.Generator) -> object:
        inputs = (var for var in values if not var.owner and not isinstance(var, Constant))
        return _Evaluator({var: disturbed(values[var], rng) for var in inputs}, rng)(edit.old)

    return agree_but_for_noise(edit.new, old, new, noisy, a_may_overflow=True)


def _is_only_trimmed(edit: GraphEdit, value_of: _Evaluator) -> bool:
    """Tell whether the new value has another shape, and yet gives its client the same results."""
    client = edit.client
    if client == "output" or np.shape(value_of(edit.old)) == np.shape(value_of(edit.new)):
        return False
    inputs = [*client.inputs[: edit.position], edit.old, *client.inputs[edit.position + 1 :]]
    pairs = zip(client.clone_with_new_inputs(inputs).outputs, client.outputs)
    return all(
        value_of(old) is not _UNKNOWN and agree(new, value_of(old), value_of(new))
        for old, new in pairs
    )


def check_edits(edits: list[GraphEdit], values: dict[Variable, object]) -> None:
    """Raise BadOptimization if an edit changed a value, given the `values` of a whole call."""
    value_of, checked = _Evaluator(values), set()
    for edit in reversed(edits):
        if getattr(edit.reason, "is_approximate", False):
            return  # the earlier edits have felt its effect
        if (edit.old, edit.new) in checked or not value_of.has_read(edit.client, edit.position):
            continue
        old, new = value_of(edit.old), value_of(edit.new)
        if (
            old is _UNKNOWN
            or new is _UNKNOWN
            or is_uninitialised(edit.old)
            or is_uninitialised(edit.new)
        ):
            continue
        if isinstance(new, np.ndarray) and agree(edit.new, np.asarray(old), new, exactly=True):
            value_of.values[edit.old] = new  # so that its other users are found to have run
        if isinstance(new, np.ndarray) or isinstance(old, np.ndarray):
            old, new = np.asarray(old), np.asarray(new)
        if agree(edit.new, old, new) or _is_more_accurate(edit, old, new, values):
            checked.add((edit.old, edit.new))
            continue
        if _is_only_trimmed(edit, value_of):
            continue
        graphs = [debugprint(var, depth=6, file="str") for var in (edit.old, edit.new)]
        raise BadOptimization(
            f"The rewrite {_reason_text(edit.reason)} changed a value."
            + contrast("before", old, "after", new)
            + "\nGraph before:\n{}Graph after:\n{}".format(*graphs)
            + format_trace(trace_of(edit.old)),
            reason=edit.reason,
            old_r=edit.old,
            new_r=edit.new,
            old_r_val=old,
            new_r_val=new,
            old_graph=graphs[0],
            new_graph=graphs[1],
        )

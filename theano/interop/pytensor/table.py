"""The table of PyTensor's ops, and the walk that translates a graph by it.

A row takes a node of PyTensor's and our variables for its inputs. It returns ours for the outputs,
or None to leave the node to its own ``perform``. The files beside this one hold the rows.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from pytensor.graph import basic as theirs
from pytensor.graph.op import Op as TheirOp
from pytensor.graph.traversal import toposort
from pytensor.scalar import ScalarOp

from theano.gof.graph import Variable
from theano.gof.hints import TypeVar
from theano.gof.op import outputs_of
from theano.gof.utils import as_list
from theano.interop.pytensor.foreign import Performed, PerformedOnItems
from theano.interop.pytensor.types import conformed, constant_for, with_lengths
from theano.scan_module.batching import traced
from theano.tensor.elemwise import elemwise_of

Row: TypeAlias = Callable[..., Variable | Sequence[Variable] | None]
RowT = TypeVar("RowT", bound=Row)
#: By the name of the class, since classes move between PyTensor's modules from release to release.
ROWS: dict[str, Row] = {}
#: These packages have classes of the same names as ``tensor`` has, so their rows have a prefix.
_PREFIXED = "scalar", "sparse", "xtensor", "typed_list"
#: A subclass that has one of these computes something else than its base.
_IMPLEMENTATIONS = "perform", "impl", "make_thunk"
#: The properties that the rows heed, or that cannot change a result. An op with another is from a
#: later release, and a row that ignored the property could be wrong.
_KNOWN_PROPERTIES = frozenset(
    """UPLO acc_dtype as_view assume_a assumptions axis axis1 axis2 b_ndim can_be_replaced_by_ninf
    compute_uv core_op destroyhandler_tolerate_aliased destructive driver dtype exc_type fgraph
    format full_matrices hermitian i idx_list ignore_duplicates initial inplace inplace_pattern
    input_ndim inverse kind len_splits lower mode msg n_axes n_inputs n_outs ndim new_order
    no_zeros_in_input o_type offset order out_type overwrite_a overwrite_b scalar_op
    set_instead_of_inc side signature start_axis unit_diagonal upcast_discrete_output view
    """.split()
)


def row(names: str) -> Callable[[RowT], RowT]:
    """Return a decorator that enters a row for the classes with these `names`."""

    def enter(function: RowT) -> RowT:
        ROWS.update(dict.fromkeys(names.split(), function))
        return function

    return enter


def plain_rows(functions: dict[str, Callable[..., Any]]) -> None:
    """Enter rows for ops without options, from our functions of their inputs."""
    for names, function in functions.items():
        row(names)(lambda node, *inputs, function=function: function(*inputs))


@functools.cache
def _row_of_class(kind: type) -> Row | None:
    for base in kind.__mro__:
        library, package, *_ = *base.__module__.split("."), ""
        name = f"{package}.{base.__name__}" if package in _PREFIXED else base.__name__
        if library in ("pytensor", "pymc") and name in ROWS:
            # An inner graph says all that its op does.
            properties = () if name == "OpFromGraph" else getattr(kind, "__props__", ())
            return ROWS[name] if _KNOWN_PROPERTIES.issuperset(properties) else None
        if any(method in vars(base) for method in _IMPLEMENTATIONS):
            return None
    return None


def row_of(op: TheirOp) -> Row | None:
    """Return the row of `op`, if it has one."""
    kind: type = type(op)
    return _row_of_class(kind)


def by_row(node: theirs.Apply, inputs: Sequence[Variable]) -> list[Variable] | None:
    """Return the outputs of `node` as its row gives them, or None if there is no such row."""
    function = row_of(node.op)
    results = function and function(node, *inputs)
    if results is None:
        return None
    pairs = zip(as_list(results), node.outputs, strict=True)
    return [conformed(result, out.type) for result, out in pairs]


def _performed(node: theirs.Apply, inputs: Sequence[Variable]) -> list[Variable]:
    if isinstance(node.op, ScalarOp):
        on_items = PerformedOnItems(node.op, [out.type.dtype for out in node.outputs])
        return list(outputs_of(elemwise_of(on_items), *inputs))
    results = outputs_of(Performed(node), *inputs)
    return [with_lengths(result, out.type) for result, out in zip(results, node.outputs)]


def translated(
    inputs: Sequence[theirs.Variable], outputs: Sequence[theirs.Variable], given: Sequence[Variable]
) -> list[Any]:
    """Return our variables for PyTensor's `outputs`, where those `given` stand for its `inputs`.

    Call it while ``not_recording``, so that no dtype is widened.
    """
    ours = {var: conformed(x, var.type) for var, x in zip(inputs, given, strict=True)}

    def value(var: theirs.Variable) -> Variable:
        if var not in ours:
            ours[var] = constant_for(var)
        return ours[var]

    for node in toposort(outputs, blockers=inputs):
        operands = [value(x) for x in node.inputs]
        results = by_row(node, operands) or _performed(node, operands)
        for out, result in zip(node.outputs, results):
            ours[out] = traced(result, out)
    return [value(out) for out in outputs]

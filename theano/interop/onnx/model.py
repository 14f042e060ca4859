"""``export``: the inputs, weights and outputs of a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from onnx import helper

from theano.compile.io import In, Out
from theano.compile.sharedvalue import SharedVariable
from theano.compile.substitute import Substitution
from theano.configparser import change_flags
from theano.gof import graph
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Constant, Variable, nodes_in_order
from theano.gof.hints import FilePath, Pairs
from theano.gof.subjects import inner_subject
from theano.gof.trace import not_recording
from theano.gof.utils import as_list
from theano.interop.onnx import kernels
from theano.interop.onnx.files import save
from theano.interop.onnx.net import Inexpressible, Net, Value, code_of, names_read
from theano.interop.onnx.table import refusal
from theano.interop.onnx.walk import layout, simplified, values_of
from theano.version import version


class Names(NamedTuple):
    """What a model calls its inputs and its outputs, in the order in which they were given."""

    inputs: list[str]
    outputs: list[str]


_STATELESS = "a model for inference keeps no state between runs"


def _input(given: Variable | In) -> tuple[Variable, str | None]:
    if isinstance(given, In):
        if given.update is not None:
            raise refusal(f"The update of {given.variable}", _STATELESS, given.update)
        return given.variable, given.name
    if not isinstance(given, Variable) or isinstance(given, (Constant, SharedVariable)):
        raise TypeError(
            f"an input must be a variable that is neither constant nor shared, got {given!r}"
        )
    return given, given.name


def _output(given: object) -> Variable:
    var = given.variable if isinstance(given, Out) else given
    if not isinstance(var, Variable):
        raise TypeError(f"an output must be a variable, got {given!r}")
    return var


def _names(net: Net, inputs: list[str | None], outputs: list[str | None]) -> Names:
    """Give each wish to the first that has it, before any name is made up."""
    wishes = [*inputs, *outputs]
    granted = {wishes.index(wish): net.name(wish) for wish in dict.fromkeys(wishes) if wish}
    defaults = [f"input_{k}" for k in range(len(inputs))]
    defaults += [f"output_{k}" for k in range(len(outputs))]
    names = [granted.get(k) or net.name(wishes[k] or other) for k, other in enumerate(defaults)]
    return Names(names[: len(inputs)], names[len(inputs) :])


def _refuse_draws(outputs: Sequence[Variable]) -> None:
    pending = nodes_in_order((), outputs)
    for node in pending:
        if node.op.may_draw and (inner := inner_subject(node)):
            pending += inner.nodes()
        elif node.op.may_draw or node.op.draws_anew:
            reason = "export the deterministic form of the model, or make the noise an input"
            raise refusal(f"The random draw {node.op}", reason, node.outputs[-1])


def _layout(var: Variable, role: str) -> tuple[str, tuple[bool, ...]]:
    try:
        return layout(var)
    except Inexpressible as reason:
        raise refusal(f"The {role} {var}", reason, var) from None


def _bind_weights(net: Net, fgraph: FunctionGraph, shared: Sequence[SharedVariable]) -> None:
    for var, inner in zip(shared, fgraph.inputs[len(fgraph.inputs) - len(shared) :]):
        if not fgraph.uses[inner]:
            continue
        if (update := getattr(var, "default_update", None)) is not None:
            site = update if isinstance(update, Variable) else var
            raise refusal(f"The default_update of {var}", _STATELESS, site)
        dtype, _ = _layout(var, "shared variable")
        array = np.asarray(var.get_value(borrow=True), dtype)
        net.values[inner] = net.stored(var.name or "weight", array)


def export(
    inputs: Sequence[Variable | In],
    outputs: Variable | Out | Sequence[Variable | Out] | Mapping[str, Variable | Out],
    path: FilePath,
    *,
    givens: Pairs[Variable, Variable] | None = None,
) -> Names:
    """Write the ONNX model that computes `outputs` from `inputs`, and return their names in it.

    Shared variables become weights, with the values that they have now. Every length of an input
    stays symbolic, unless its axis is broadcastable. If something cannot be exported, `ExportError`
    names it and the line that made it, and `path` is left as it was.

    :param outputs: a variable or a list of them; or a dict, whose keys name them.
    :param givens: pairs of a variable and what to use in its place, as for ``function``.
    """
    if not isinstance(inputs, (list, tuple)):
        raise TypeError(f"the inputs must be a list of variables, got {inputs!r}")
    wishes = dict(map(_input, inputs))
    if len(wishes) < len(inputs):
        raise ValueError("a variable is listed twice among the inputs")
    results = [
        *map(_output, outputs.values() if isinstance(outputs, Mapping) else as_list(outputs))
    ]
    if not results:
        raise ValueError("a model needs at least one output")
    net = Net()
    titles = [*map(str, outputs)] if isinstance(outputs, Mapping) else [x.name for x in results]
    names = _names(net, list(wishes.values()), list(titles))
    quiet = change_flags(compute_test_value="off", warn_float64="ignore")
    with quiet, not_recording(), net.writing():
        results = list(map(Substitution(givens, True, list(wishes)), results))
        shared = [x for x in graph.inputs(results, wishes) if isinstance(x, SharedVariable)]
        fgraph = simplified([*wishes, *shared], results)
        _refuse_draws(fgraph.outputs)
        declared = []
        for var, inner, name in zip(wishes, fgraph.inputs, names.inputs):
            dtype, pattern = _layout(var, "input")
            net.values[inner] = Value(name, dtype, tuple(1 if flag else None for flag in pattern))
            shape = [1 if flag else f"{name}_{axis}" for axis, flag in enumerate(pattern)]
            declared.append(helper.make_tensor_value_info(name, code_of(dtype), shape))
        _bind_weights(net, fgraph, shared)
        for var in fgraph.outputs:
            if var.owner is None:
                _layout(var, "output")
        values = list(map(net.copied, values_of(fgraph.outputs), names.outputs))
    nodes = net.needed(values)
    model = helper.make_model(
        helper.make_graph(nodes, "theano", declared, [value.info() for value in values]),
        opset_imports=[helper.make_opsetid("", kernels.OPSET)],
        ir_version=kernels.IR_VERSION,
        producer_name="Theano",
        producer_version=version,
    )
    read = {name for node in nodes for name in names_read(node)}
    save(model, {name: array for name, array in net.arrays.items() if name in read}, path)
    return names

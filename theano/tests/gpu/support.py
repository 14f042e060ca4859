"""Switches a device on and off, and compares what it computes with the host's results."""

import contextlib

import numpy as np

import theano
from theano.compile.inner import HasInnerGraph
from theano.compile.sharedvalue import shared_constructor
from theano.gpu import contexts, use
from theano.gpu.transfer import move_to_gpu
from theano.gpu.type import GpuOp, Transfer, gpu_shared
from theano.tests.support import PYTHON, assert_close, declare, same_bits

MODE = theano.compile.FAST_RUN
#: How often `check` calls a function.
CALLS = 5


@contextlib.contextmanager
def using(context):
    """Make `context` the default device for a while."""
    contexts.reg_context(None, context)
    use("gpu")
    try:
        yield
    finally:
        move_to_gpu.is_on = False
        shared_constructor(gpu_shared, remove=True)
        del contexts._contexts[None]


def all_nodes(function):
    """Return the nodes of `function`, with those of its loops."""
    nodes = list(function.fn.nodes)
    for node in nodes:
        if isinstance(node.op, HasInnerGraph):
            nodes += node.fgraph.plan.inner[node].fgraph.toposort()
    return nodes


def inner_transfers(function):
    """Return the transfers that neither take an input nor give an output."""
    graph = function.maker.fgraph
    return [
        node
        for node in all_nodes(function)
        if isinstance(node.op, Transfer)
        and not (node.inputs[0] in graph.inputs or node.outputs[0] in graph.outputs)
    ]


def check(build, *arrays, mode=MODE, stays=True):
    """Compare ``build(*variables)`` on the device with ``perform``, and return its function."""
    inputs = [declare(array) for array in arrays]
    outputs = build(*inputs)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    host, device = (theano.function(inputs, outputs, mode=m) for m in (PYTHON, mode))
    with np.errstate(all="ignore"):
        wanted = host(*arrays)
    first = device(*arrays)
    for got, want in zip(first, wanted, strict=True):
        assert got.dtype == want.dtype
        assert_close(got, want)
    # The second call is recorded, and the others are replayed; in the end as a graph.
    for _ in range(CALLS - 1):
        assert all(map(same_bits, device(*arrays), first))
    assert any(isinstance(node.op, GpuOp) for node in all_nodes(device))
    assert not (stays and inner_transfers(device)), inner_transfers(device)
    return device


def with_gradients(build):
    """Extend `build` by the gradients, for its float inputs, of the squares of its result."""

    def extended(*inputs):
        result = build(*inputs)
        floats = [x for x in inputs if x.dtype.startswith("float")]
        return [result, *theano.grad((result**2).sum(), floats)]

    return extended

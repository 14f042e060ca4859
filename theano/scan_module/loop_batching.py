"""A loop for a whole batch: one loop, whose step works on stacks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import cast

from theano.configparser import change_flags
from theano.gof.graph import Variable
from theano.scan_module.body import Arguments, Body, Results, conformed_to, stack_type
from theano.scan_module.stacking import Batch
from theano.tensor.axes import swapaxes
from theano.tensor.shape import shape_i
from theano.tensor.stacks import repeated
from theano.tensor.type import is_tensor
from theano.tensor.var import Tensor


def batched_loop(
    body: Body,
    inputs: Sequence[Variable],
    stacked: Sequence[bool],
    run: Callable[[Body, Arguments], Results],
) -> list[Variable] | None:
    """Return the results of the loop over `body`, unless items may stop at different steps."""
    if stacked[0]:
        return None
    count = shape_i(inputs[list(stacked).index(True)], 0)
    inner_count, old = count.type(), body.inputs()
    varying = {var for var, is_stacked in zip(old, stacked[1:]) if is_stacked}
    while True:  # a state varies once a step makes it depend on anything that does
        if not all(map(is_tensor, varying)):
            return None
        new = [stack_type(var)(var.name) if var in varying else var for var in old]
        batch = Batch(inner_count, zip(old, new))
        with change_flags(compute_test_value="off"):
            outputs = batch(body.outputs())
        grown = {c.var for c, x in zip(body.carries, outputs) if x.type != c.next.type}
        if grown <= varying:
            break
        varying |= grown
    if body.stop is not None and outputs[-1].ndim:
        return None
    for k, carry in enumerate(body.carries):
        if carry.var in varying:
            with change_flags(compute_test_value="off"):
                outputs[k] = conformed_to(stack_type(carry.var), *batch.stacks([carry.next]))
    given, flags = body.arguments(cast("Sequence[Tensor]", inputs)), body.arguments(stacked)
    arguments = Arguments[Variable](
        given.n_steps,
        [swapaxes(x, 0, 1) if flag else x for x, flag in zip(given.sequences, flags.sequences)],
        [
            repeated(x, count) if carry.var in varying and not flag else x
            for carry, x, flag in zip(body.carries, given.initials, flags.initials)
        ],
        [*given.invariants, count],
    )
    results = run(body.with_graph([*new, inner_count], outputs), arguments)
    results.stacks = [
        swapaxes(stack, 0, 1) if stack.ndim > stack_type(emit.value).ndim else stack
        for emit, stack in zip(body.emits, cast("list[Tensor]", results.stacks))
    ]
    return results.flat()

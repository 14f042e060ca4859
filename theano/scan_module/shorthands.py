"""The common forms of `scan`. Their arguments mean what its own do."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from theano.compile.mode import ModeLike
from theano.gof.graph import Variable
from theano.gradient.matrices import for_each_index
from theano.scalar import logic
from theano.scalar.operators import TensorLike
from theano.scan_module.arguments import listed, read_sequences, read_states
from theano.scan_module.frontend import BuiltLoop, Looped, build_loop, one_or_list, scan
from theano.scan_module.sequences import FirstRows
from theano.tensor import math
from theano.tensor.creation import arange
from theano.tensor.shape import as_integer, require, shape_i
from theano.tensor.var import Tensor
from theano.updates import OrderedUpdates

Step = Callable[..., object]


def map(
    fn: Step,
    sequences: object,
    non_sequences: object = None,
    truncate_gradient: int = -1,
    go_backwards: bool = False,
    mode: ModeLike = None,
    name: str | None = None,
) -> Looped:
    """Apply `fn` to each row. Return the stacked results and the updates."""
    return scan(
        fn, sequences, None, non_sequences, None, truncate_gradient, go_backwards, mode, name
    )


def _lasts(loop: BuiltLoop) -> list[Tensor]:
    return [stack[-1] if last is None else last for stack, last in zip(loop.stacks, loop.lasts)]


def reduce(
    fn: Step,
    sequences: object,
    outputs_info: object,
    non_sequences: object = None,
    go_backwards: bool = False,
    mode: ModeLike = None,
    name: str | None = None,
) -> Looped:
    """Return the last outputs alone, which are the initial states after no step, and updates."""
    loop = build_loop(
        fn, sequences, outputs_info, non_sequences, None, go_backwards, mode=mode, name=name
    )
    return one_or_list(_lasts(loop)), loop.updates


def foldl(
    fn: Step,
    sequences: object,
    outputs_info: object,
    non_sequences: object = None,
    mode: ModeLike = None,
    name: str | None = None,
) -> Looped:
    """The same as `reduce`, from the first row to the last."""
    return reduce(fn, sequences, outputs_info, non_sequences, False, mode, name)


def foldr(
    fn: Step,
    sequences: object,
    outputs_info: object,
    non_sequences: object = None,
    mode: ModeLike = None,
    name: str | None = None,
) -> Looped:
    """The same as `reduce`, from the last row to the first."""
    return reduce(fn, sequences, outputs_info, non_sequences, True, mode, name)


def scan_checkpoints(
    fn: Step,
    sequences: object = None,
    outputs_info: object = None,
    non_sequences: object = None,
    name: str = "checkpointscan_fn",
    n_steps: TensorLike | None = None,
    save_every_N: int = 10,
    padding: bool = True,
) -> Looped:
    """A `scan` whose outputs have a row for every `save_every_N` steps and for the last one.

    The gradient computes the steps in between again, and so needs less memory. There can be no
    taps. `padding` is not needed: the last stretch is simply shorter.
    """
    tapped, states = read_sequences(sequences), read_states(outputs_info)
    if any(s.taps != [0] for s in tapped) or any(s.taps not in ([], [-1]) for s in states):
        raise ValueError("scan_checkpoints does not support taps")
    if save_every_N < 1 or (n_steps is None and not tapped):
        raise ValueError(
            "scan_checkpoints needs a positive save_every_N, and a sequence or n_steps"
        )
    count = (
        math.smallest(*[shape_i(s.var, 0) for s in tapped])
        if n_steps is None
        else as_integer(n_steps, "n_steps")
    )
    count = require(count, ValueError, "scan_checkpoints cannot go backwards", count >= 0)
    wholes, passed = [FirstRows(s.label)(s.var, count) for s in tapped], listed(non_sequences)

    def stretch(start: Tensor, *rest: Tensor) -> tuple[list[Tensor], OrderedUpdates]:
        given = iter(rest)
        initials = [next(given) if state.taps else None for state in states]
        parts = [next(given)[start:] for _ in wholes]
        loop = build_loop(
            fn,
            parts,
            initials,
            list(given),
            logic.minimum(count - start, save_every_N),
            name=f"{name}_inner",
        )
        return _lasts(loop), loop.updates

    starts = arange(0, count, save_every_N, dtype="int64")
    return scan(
        stretch, starts, [state.var for state in states], [*wholes, *passed], name=f"{name}_outer"
    )


@for_each_index.fill
def _for_each_index(
    fn: Callable[[Variable], Sequence[Variable]], count: Variable
) -> list[Variable]:
    # Every row must see the same random draws.
    loop = build_loop(fn, arange(count, dtype="int64"), None, None, default_updates=False)
    return list(loop.stacks)

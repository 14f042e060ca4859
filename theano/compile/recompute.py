"""Blocks whose inner values are computed again for the gradient, instead of being kept for it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Container, Sequence
from typing import ParamSpec, TypeVar, cast

from theano.compile.builders import OpFromGraph
from theano.compile.draws import replaying
from theano.compile.sharedvalue import SharedVariable
from theano.gof.graph import Constant, Variable, new_nodes, postorder
from theano.gof.op import outputs_of
from theano.gof.utils import as_list
from theano.gradient.backward import has_holes, with_holes
from theano.gradient.markers import is_disconnected, is_null

Arguments = ParamSpec("Arguments")
Results = TypeVar("Results", bound=Variable | Sequence[Variable])


def _enclosed(
    kind: type[OpFromGraph],
    results: Sequence[object],
    is_inside: Callable[[Variable], bool],
    name: str,
) -> dict[Variable, Variable]:
    """Return, for those of `results` that are inside, the output of one node that computes them."""
    variables = [x for x in results if isinstance(x, Variable)]
    outputs = [
        x
        for x in dict.fromkeys(variables)
        if is_inside(x) and not (is_null(x) or is_disconnected(x))
    ]
    if not outputs:
        return {}
    reached = postorder(outputs, lambda x: x.owner.inputs if x.owner and is_inside(x) else ())
    inputs = [x for x in reached if not (is_inside(x) or isinstance(x, (Constant, SharedVariable)))]
    return dict(
        zip(
            outputs,
            outputs_of(kind(inputs, outputs, inline=kind is Recomputed, name=name), *inputs),
        )
    )


class Block(OpFromGraph):
    """A graph that must stay one node, also for a batch, since that is what saves memory."""

    def enclosing(self, results: Sequence[Variable], made: Container[object]) -> list[Variable]:
        """Return `results`, with the nodes in `made` inside one node of this kind."""
        enclosed = _enclosed(type(self), results, lambda x: x.owner in made, self.name or "block")
        return [enclosed.get(x, x) for x in results]


class Rerun(Block):
    """The gradient of a `Recomputed` graph."""


class Recomputed(Block):
    """An inlined graph whose gradient is one node, which runs the graph again inside.

    So no rewrite merges the two runs, and the second waits until the outputs' gradients are there.
    """

    def L_op_for(
        self,
        wanted: list[int],
        inputs: list[Variable],
        outputs: list[Variable],
        output_grads: list[Variable],
    ) -> list[Variable]:
        if self.draws_anew:
            raise NotImplementedError(
                "a sparse draw cannot be made again for the gradient; make it outside the block"
            )
        with new_nodes() as made:
            gradients = super().L_op_for(wanted, inputs, outputs, output_grads)
        with replaying():
            enclosed = _enclosed(
                Rerun, gradients, lambda x: x.owner in made, name=f"grad_of_{self.name}"
            )
        return [with_holes(enclosed.get(g, g), has_holes(g)) for g in gradients]


def recompute(fn: Callable[Arguments, Results]) -> Callable[Arguments, Results]:
    """Return `fn`, such that a gradient keeps only its inputs, and computes its inside again.

    That trades a second forward pass for the memory of the block's activations. `fn` returns a
    variable, or a list or tuple of them. It takes any arguments, and may use shared variables,
    other variables and random streams, whose draws are the same both times.

    >>> block = theano.recompute(lambda x: T.tanh(T.tanh(x)))
    >>> x = T.dscalar()
    >>> T.grad(block(block(x)), x).eval({x: 0})
    array(1.)
    """
    name = getattr(fn, "__name__", "block")

    @functools.wraps(fn)
    def block(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Results:
        with new_nodes() as made:
            results = fn(*args, **kwargs)
        listed = cast("list[Variable]", as_list(results))
        if not all(isinstance(x, Variable) for x in listed):
            raise TypeError(
                f"a recomputed block must return variables, but {name} gave {results!r}"
            )
        enclosed = _enclosed(Recomputed, listed, lambda x: x.owner in made, name=name)
        outputs = [enclosed.get(x, x) for x in listed]
        if isinstance(results, Variable):
            return cast("Results", outputs[0])
        rebuild: Callable[..., Results] = getattr(results, "_make", type(results))
        return rebuild(outputs)

    return block

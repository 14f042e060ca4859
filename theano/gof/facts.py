"""What an op can say of itself, beyond how it is computed and differentiated."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from theano.gof.graph import Apply, Variable
from theano.gof.pickling import Stored

if TYPE_CHECKING:
    from theano.gof.fg import FunctionGraph

#: Where an input must be. One of a single item that may be on EITHER side is not moved.
HOST, DEVICE, EITHER = "host", "device", "either"


class Stacked(NamedTuple):
    """A value that has a first axis more: one item of it for each step, or each case."""

    var: Variable


class OnDevice(NamedTuple):
    """How a device computes a node: the name of one of its kernels, and where the inputs are.

    The last of `places` also holds for all further inputs.
    """

    kernel: str
    places: Sequence[str] = (HOST,)

    def places_of(self, node: Apply) -> list[str]:
        """Return the place of each input of `node`."""
        return [self.places[min(k, len(self.places) - 1)] for k in range(len(node.inputs))]


class Facts(Stored):
    """The questions that rewrites and back ends ask an op. Each default is the safe answer."""

    #: Whether the result has the items of the only input, with axes added, dropped or permuted.
    only_moves_axes = False
    #: Whether the op applies its ``scalar_op`` to each item.
    is_elementwise = False
    #: Whether a function may be given None for the first input.
    takes_none = False
    #: Whether the result is whatever its memory held.
    leaves_uninitialised = False
    #: Whether the result depends on the shape of the first input, and not on its items.
    reads_only_shape = False
    #: Whether the op may draw from a random state, and so answers `next_state`.
    may_draw = False

    @property
    def draws_anew(self) -> bool:
        """Whether the op draws without a state, so that its result differs in each run."""
        return False

    def same_items_as(self, node: Apply) -> Variable | int | None:
        """Return a variable or a number that every item of the result is an item of."""
        return None

    def known_items(self, node: Apply) -> list[Variable | None] | None:
        """Return a scalar, or None, for each item of the resulting vector, if its length shows."""
        return None

    def next_state(self, node: Apply, position: int) -> Variable | None:
        """Return the input at `position` after the draws of `node`, if it is a random state."""
        return None

    def branch_inputs(self, node: Apply) -> tuple[Sequence[Variable], Sequence[Variable]] | None:
        """Return the inputs needed if the first is zero and if it is not, unless all always are."""
        return None

    def steps_in(self, history: Variable, depth: int) -> Variable | None:
        """Return the stack that follows `depth` initial rows in the result `history`."""
        return None

    def twin_key(self, node: Apply) -> object:
        """Return what is equal for the nodes that the op's ``merged`` can turn into one."""
        return None

    def notation(self, node: Apply) -> list[str | Variable] | None:
        """Return the pieces in which ``pp`` writes `node`, unless that is as a call."""
        return None

    def locate_failure(self, node: Apply, inputs: Sequence[object]) -> object:
        """Return the trace of the part of `node` that cannot take `inputs`, if it has parts."""
        return None

    def batched(self, node: Apply, *inputs: Variable | Stacked) -> Variable | None:
        """Return the stack of the results for all items of the `Stacked` inputs, in one go."""
        return None

    def on_device(self, node: Apply) -> OnDevice | None:
        """Return how a GPU computes `node`."""
        return None

    def can_commit(self, node: Apply) -> bool:
        """Tell whether `node` can be checked in full before it writes, and then cannot fail."""
        return False

    def shaping_inputs(self, node: Apply) -> Sequence[Variable] | None:
        """Return the inputs whose values the preparation of `node` reads, if it can be repeated.

        While those and all shapes stay the same, a loop prepares the node once for all steps.
        """
        return None

    def compile_inner(self, node: Apply) -> FunctionGraph | None:
        """Optimize and return the graph that `node` runs, if it holds one."""
        return None

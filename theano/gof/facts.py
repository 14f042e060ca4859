"""What an op can say of itself, beyond how it is computed and differentiated."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from theano.gof.graph import Apply, V, Variable
from theano.gof.hints import Array, Generic
from theano.gof.pickling import Stored
from theano.gof.trace import Stack

if TYPE_CHECKING:
    from theano.gof.fg import FunctionGraph

#: Where an input must be. One of a single item that may be on EITHER side comes as it is.
HOST, DEVICE, EITHER = "host", "device", "either"
# The answers that restate what a method computes.
_RESTATEMENTS = {
    "perform": ("batching_rule", "simpler", "device_call", "inline"),
    **dict.fromkeys(("grad", "L_op", "R_op"), ("batching_rule", "simpler")),
}


class DeviceCall(NamedTuple):
    """How a device computes a node: by which `kernel`, and with the inputs in which `places`.

    `kernel` is the name of one of the device's own, or a function of the node and the values of its
    inputs. The last of `places` also holds for all further inputs.
    """

    kernel: str | Callable[..., object]
    places: Sequence[str] = (HOST,)

    def places_of(self, node: Apply) -> list[str]:
        """Return the place of each input of `node`."""
        return [self.places[min(k, len(self.places) - 1)] for k in range(len(node.inputs))]


class Facts(Stored, Generic[V]):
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
    #: Whether a call stays all or nothing although the op overwrites a shared variable.
    respects_commits = False
    #: Whether the op may draw from a random state, and so answers `next_state`.
    may_draw = False

    @property
    def draws_anew(self) -> bool:
        """Whether the op draws without a state, so that its result differs in each run."""
        return False

    def same_items_as(self, node: Apply[V]) -> V | Array | None:
        """Return a variable or a number that every item of the result is an item of."""
        return None

    def known_items(self, node: Apply[V]) -> Sequence[V | None] | None:
        """Return a scalar, or None, for each item of the resulting vector, if its length shows."""
        return None

    def next_state(self, node: Apply[V], position: int) -> Variable | None:
        """Return the input at `position` after the draws of `node`, if it is a random state."""
        return None

    def branch_inputs(self, node: Apply[V]) -> tuple[Sequence[Variable], Sequence[Variable]] | None:
        """Return the inputs needed if the first is zero and if it is not, unless all always are."""
        return None

    def steps_in(self, history: V, depth: int) -> V | None:  # type: ignore[misc]
        """Return the stack that follows `depth` initial rows in the result `history`."""
        return None

    def twin_key(self, node: Apply[V]) -> Hashable:
        """Return what is equal for the nodes that the op's ``merged`` can turn into one."""
        return None

    def notation(self, node: Apply[V]) -> Sequence[str | Variable] | None:
        """Return the pieces in which ``pp`` writes `node`, unless that is as a call."""
        return None

    def locate_failure(self, node: Apply[V], inputs: Sequence[object]) -> list[Stack] | None:
        """Return the trace of the part of `node` that cannot take `inputs`, if it has parts."""
        return None

    def batching_rule(
        self, node: Apply[V], inputs: Sequence[V], stacked: Sequence[bool]
    ) -> V | Sequence[V] | None:
        """Return the stack of the results of `node`, in one go; a list of them if it has several.

        The `inputs` that are `stacked` have a first axis more than those of `node`, with an item
        for each result. At least one is. A result without that axis holds for all the items.
        """
        return None

    def leaves_loops(self, node: Apply[V], stacked: Sequence[bool]) -> bool:
        """Tell whether a loop should use `batching_rule`: it is quicker, in little memory."""
        return False

    def simpler(self, node: Apply[V]) -> Sequence[V] | None:
        """Return the results of `node` by other ops, with the same values and derivatives."""
        return None

    def device_call(self, node: Apply[V]) -> DeviceCall | None:
        """Return how a GPU computes `node`."""
        return None

    def can_commit(self, node: Apply[V]) -> bool:
        """Tell whether `node` can be checked in full before it writes, and then cannot fail."""
        return False

    def inline(self, node: Apply[V], code: Any, *inputs: Any, **nothing: Any) -> object:
        """Write `node` into the Routine `code`, from the Views of its inputs. See ``codegen``.

        Return the View of the result, or a list of them, which must hold the very bits that the
        node computes otherwise. This is only asked for shapes for which it has run without error.
        """
        return None

    def compile_inner(self, node: Apply[V]) -> FunctionGraph | None:
        """Optimize and return the graph that `node` runs, if it holds one."""
        return None

    def __init_subclass__(cls, **options: object) -> None:
        super().__init_subclass__(**options)
        # A user's subclass with its own ``perform`` or derivative may compute something else.
        if re.match(r"theano\.(?!tests)", cls.__module__):
            return
        for method, restatements in _RESTATEMENTS.items():
            for name in restatements if method in vars(cls) else ():
                if name not in vars(cls) and str(getattr(cls, name).__module__).startswith(
                    "theano."
                ):
                    setattr(cls, name, getattr(Facts, name))

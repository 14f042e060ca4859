"""Lets plain ``pickle.load`` open the shared variables that the original Theano saved."""

from __future__ import annotations

import pickle
from contextvars import ContextVar
from typing import Any

from theano.compile.sharedvalue import SharedVariable
from theano.gof.container import Container
from theano.gof.pickling import adopt_unversioned

#: The unpickler that is reading a file of the original's, if any.
reader: ContextVar[Any] = ContextVar("reader", default=None)


def without_internals(state: dict[str, Any]) -> dict[str, Any]:
    """Return the attributes of an old variable, but for those that only the original understood."""
    if "tag" in state:
        for name in ("trace", "values_eq_approx", "unique_value"):
            vars(state["tag"]).pop(name, None)
    return {k: v for k, v in state.items() if k not in ("auto_name", "cached", "fgraph", "clients")}


@adopt_unversioned.fill
def _adopt(obj: object, state: object) -> None:
    if reader.get() is not None and isinstance(state, dict):  # of a library's own subclass
        reader.get().is_old = True
    elif not (isinstance(obj, (SharedVariable, Container)) and isinstance(state, dict)):
        raise pickle.UnpicklingError(
            f"this {type(obj).__name__} has no format version, so the original Theano saved it; "
            "open the file with theano.misc.pkl_utils.load"
        )
    vars(obj).update(without_internals(state))

"""An ordered mapping from shared variables to their next values."""

from __future__ import annotations

from collections import OrderedDict
from typing import Any

from theano.compile.sharedvalue import SharedVariable
from theano.gof.hints import Pairs
from theano.gof.utils import as_pairs


class OrderedUpdates(OrderedDict[SharedVariable, Any]):
    """Updates for ``theano.function``. Combining two that disagree on a variable is an error."""

    def __setitem__(self, key: SharedVariable, value: object) -> None:
        if not isinstance(key, SharedVariable):
            raise TypeError(f"the keys of OrderedUpdates must be shared variables, got {key!r}")
        super().__setitem__(key, value)

    def update(self, other: Pairs[SharedVariable, object] | None = None) -> None:  # type: ignore[override]
        """Add the pairs of `other`."""
        for key, value in as_pairs(other):
            if self.setdefault(key, value) is not value:
                raise KeyError(f"{key} already has another update")

    def __add__(self, other: Pairs[SharedVariable, object]) -> OrderedUpdates:
        combined = OrderedUpdates(self)
        combined.update(other)
        return combined

    def __radd__(self, other: Pairs[SharedVariable, object]) -> OrderedUpdates:
        return OrderedUpdates(as_pairs(other)) + self

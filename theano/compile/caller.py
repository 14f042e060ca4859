"""The base class of Function: from the runtime, or else the same protocol in Python."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from theano.gof.hints import Cell
from theano.native import runtime


class PythonCaller:
    """Stores arguments in cells, runs a VM, and returns its results."""

    trust_input = False
    fn: Any

    if TYPE_CHECKING:

        def _bind(
            self, args: tuple[object, ...], kwargs: Mapping[str, object] | None
        ) -> tuple[object, ...]: ...
        def _call_for_subset(
            self, args: tuple[object, ...], kwargs: Mapping[str, Any]
        ) -> object: ...
        def _filter(self, slot: int, value: object) -> object: ...

    def _link(
        self,
        cells: list[Cell],
        arguments: list[tuple[object, bool, bool]],
        outputs: list[Cell],
        single: bool,
        pack: Callable[[list[object]], object] | None,
        absent: object,
    ) -> None:
        self._calling = cells, arguments, outputs, single, pack, absent
        self._lock = threading.RLock()

    def __call__(*args: Any, **kwargs: object) -> Any:
        self = args[0]  # an input may be named self
        if "output_subset" in kwargs:
            return self._call_for_subset(args[1:], kwargs)
        cells, arguments, outputs, single, pack, absent = self._calling
        given = [(i, v) for i, v in enumerate(self._bind(args[1:], kwargs)) if v is not absent]
        with self._lock:
            former = {i: cells[i][0] for i, _ in given}
            try:
                for i, value in given:
                    cells[i][0] = value if self.trust_input else self._filter(i, value)
                results = self.fn()
                former = {i: value for i, value in former.items() if arguments[i][2]}
            finally:
                for i, value in former.items():
                    cells[i][0] = value
                for cell in outputs:
                    cell[0] = None
        return results[0] if single else pack(results) if pack else results


if TYPE_CHECKING:
    Caller = PythonCaller
else:
    Caller = runtime.Caller if runtime else PythonCaller

"""A buffer for generated C, in which the Python nests as the C does."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager


class CWriter:
    """Collects lines, indented by the blocks that are open."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._indent = ""

    def line(self, code: str) -> None:
        """Add `code`, unless it is empty."""
        if code:
            self._lines.append(self._indent + code)

    @contextmanager
    def block(self, head: str = "", tail: str = "") -> Iterator[None]:
        """Put what is written meanwhile between braces."""
        self.line(f"{head} {{".lstrip())
        self._indent += "    "
        yield
        self._indent = self._indent[:-4]
        self.line("}" + tail)

    def __str__(self) -> str:
        return "\n".join(self._lines) + "\n"

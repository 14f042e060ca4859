"""Docstrings for single objects, such as the op ``exp``, that are no part of their state."""

from __future__ import annotations


class _Texts:
    """Stands as the ``__doc__`` of a class, and answers for it and for each described instance."""

    def __init__(self, of_class: str | None) -> None:
        self.of_class = of_class
        # By identity, since ops and types compare by value. Each is kept, so its id stays its own.
        self.of_instances: dict[int, tuple[object, str]] = {}

    def __get__(self, instance: object, owner: type | None = None) -> str | None:
        entry = self.of_instances.get(id(instance))
        return entry[1] if entry else self.of_class


def describe(thing: object, text: str) -> None:
    """Make ``help(thing)`` show `text`. An attribute would be pickled and copied; this is not."""
    kind = type(thing)
    texts = vars(kind)["__doc__"]
    if not isinstance(texts, _Texts):
        kind.__doc__ = texts = _Texts(texts)  # type: ignore[assignment]
    texts.of_instances[id(thing)] = thing, text

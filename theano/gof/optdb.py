"""Databases of optimizers, and the queries that build a pipeline from their tags."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any, TypeAlias

from theano.gof.opt import (
    EquilibriumOptimizer,
    FailureCallback,
    LocalOptGroup,
    LocalOptimizer,
    Optimizer,
    SeqOptimizer,
)

#: What a database holds.
Entry: TypeAlias = "Optimizer | LocalOptimizer | DB"


class Query:
    """Selects the entries with any tag of `include`, all of `require` and none of `exclude`.

    `subquery` maps the name of a nested database to the query for it; by default it gets this one.
    `extra_optimizations` are ``(optimizer, position)`` pairs added to the outermost sequence.
    """

    def __init__(
        self,
        include: Iterable[str],
        require: Iterable[str] | None = None,
        exclude: Iterable[str] | None = None,
        subquery: dict[str, Query] | None = None,
        position_cutoff: float | None = math.inf,
        extra_optimizations: Iterable[tuple[Optimizer, float]] | None = None,
    ) -> None:
        self.include, self.require = frozenset(include), frozenset(require or ())
        self.exclude, self.subquery = frozenset(exclude or ()), dict(subquery or {})
        self.position_cutoff = math.inf if position_cutoff is None else position_cutoff
        self.extra_optimizations = list(extra_optimizations or ())

    def _with(self, **changes: Any) -> Query:
        return Query(**{**vars(self), **changes})

    def including(self, *tags: str) -> Query:
        """Return this query, also selecting `tags`."""
        return self._with(include=self.include | set(tags), exclude=self.exclude - set(tags))

    def excluding(self, *tags: str) -> Query:
        """Return this query, without the entries that have any of `tags`."""
        return self._with(exclude=self.exclude | set(tags))

    def requiring(self, *tags: str) -> Query:
        """Return this query, keeping only the entries that have all of `tags`."""
        return self._with(require=self.require | set(tags))

    def register(self, *optimizations: tuple[Optimizer, float]) -> Query:
        """Return this query with further ``(optimizer, position)`` pairs."""
        return self._with(extra_optimizations=[*self.extra_optimizations, *optimizations])

    def stopping_at(self, position: float) -> Query:
        """Return this query without the entries from `position` on."""
        return self._with(position_cutoff=min(position, self.position_cutoff))

    def selects(self, tags: set[str]) -> bool:
        """Tell whether an entry with `tags` is wanted."""
        return bool(tags & self.include) and self.require <= tags and not tags & self.exclude

    def __repr__(self) -> str:
        parts = (
            f"{side}={sorted(getattr(self, side))}" for side in ("include", "require", "exclude")
        )
        return f"Query({', '.join(parts)})"


class DB:
    """Named optimizers and nested databases. An entry's name and its database's are tags of it."""

    name: str | None = None

    def __init__(self) -> None:
        self._entries: dict[str, Entry] = {}
        self._tags: dict[str, set[str]] = {}

    def _add(self, name: str, obj: Entry, tags: Iterable[str]) -> None:
        if not isinstance(obj, (DB, Optimizer, LocalOptimizer)):
            raise TypeError(f"cannot register {obj!r}: it is neither an optimizer nor a database")
        if name in self._entries:
            raise ValueError(f"an optimizer named {name!r} is already registered here")
        obj.name = name
        self._entries[name], self._tags[name] = obj, {name, *tags}

    def register(self, name: str, obj: Entry, *tags: str) -> None:
        """Add an optimizer or a database."""
        self._add(name, obj, tags)

    def add_tags(self, name: str, *tags: str) -> None:
        """Give the entry `name` further tags."""
        self._tags[name].update(tags)

    def remove_tags(self, name: str, *tags: str) -> None:
        """Take tags away from the entry `name`."""
        self._tags[name].difference_update(tags)

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __contains__(self, name: str) -> bool:
        return name in self._entries

    def query(self, *tags: Any, **kwtags: Query) -> Any:
        """Build the optimizer for a Query, or tags: ``+include``, ``&require``, ``-exclude``."""
        if tags and isinstance(tags[0], Query):
            if len(tags) > 1 or kwtags:
                raise TypeError("a Query must be the only argument of query")
            return self._build(tags[0])
        for tag in tags:
            if tag[:1] not in ("+", "&", "-"):
                raise ValueError(f"the tag {tag!r} must start with +, & or -")
        include, require, exclude = ([t[1:] for t in tags if t[0] == sign] for sign in "+&-")
        return self._build(Query(include, require, exclude, kwtags))

    def _selected(self, query: Query) -> dict[str, Any]:
        chosen = {}
        for name, entry in self._entries.items():
            if query.selects(self._tags[name] | {self.name or name}):
                if isinstance(entry, DB):
                    inner = query._with(position_cutoff=None, extra_optimizations=None)
                    entry = entry.query(query.subquery.get(name, inner))
                    entry.name = name
                chosen[name] = entry
        return chosen

    def _build(self, query: Query) -> Any:
        return list(self._selected(query).values())


class EquilibriumDB(DB):
    """Rewrites that are applied together until none fires."""

    def __init__(self, ignore_newtrees: bool = True, tracks_on_change_inputs: bool = False) -> None:
        super().__init__()

    def register(
        self, name: str, obj: Entry, *tags: str, final_opt: bool = False, cleanup: bool = False
    ) -> None:
        """Add a rewrite or a pass. Every pass runs again after the rewrites have settled."""
        self._add(name, obj, tags)

    def _build(self, query: Query) -> EquilibriumOptimizer:
        return EquilibriumOptimizer(super()._build(query), EquilibriumOptimizer.warn_inplace)


class LocalGroupDB(DB):
    """Rewrites of which the first that applies to a node is used."""

    def _build(self, query: Query) -> LocalOptGroup:
        return LocalOptGroup(*super()._build(query))


class SequenceDB(DB):
    """Passes that run in the order of their positions."""

    def __init__(self, failure_callback: FailureCallback | None = SeqOptimizer.warn) -> None:
        super().__init__()
        self.failure_callback = failure_callback
        self.__position__: dict[str, float] = {}

    def register(self, name: str, obj: Entry, position: float | str, *tags: str) -> None:  # type: ignore[override]
        """Add a pass or a database at `position`, which may be "last"."""
        if position == "last":
            position = max(self.__position__.values(), default=-1) + 1
        position = float(position)
        self._add(name, obj, tags)
        self.__position__[name] = position

    def _build(self, query: Query) -> SeqOptimizer:
        steps = [(step, self.__position__[name]) for name, step in self._selected(query).items()]
        steps = sorted(steps + query.extra_optimizations, key=lambda pair: pair[1])
        kept = [step for step, position in steps if position < query.position_cutoff]
        return SeqOptimizer(kept, failure_callback=self.failure_callback)

"""Rewrites that are described, not programmed."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, Literal, TypeAlias

import numpy as np

from theano.gof.graph import Apply, Constant, Variable, postorder
from theano.gof.op import Op
from theano.gof.opt import LocalOptGroup, LocalOptimizer, Replacements, Track

#: See `PatternSub`.
Pattern: TypeAlias = Sequence[Any] | dict[str, Any] | str | complex | Variable
_Bound: TypeAlias = dict[str, Variable]


class OpSub(LocalOptimizer):
    """Applies `op2` where `op1` was applied. With `transfer_tags`, the tags are kept."""

    def __init__(self, op1: Op, op2: Op, transfer_tags: bool = True) -> None:
        self.op1, self.op2, self.transfer_tags = op1, op2, transfer_tags

    def tracks(self) -> Sequence[Track]:
        return [self.op1]

    def transform(self, node: Apply) -> Replacements:
        if node.op != self.op1:
            return None
        twin = self.op2.make_node(*node.inputs)
        if self.transfer_tags:
            for old, new in zip([node, *node.outputs], [twin, *twin.outputs]):
                new.tag = copy.copy(old.tag)
        return twin.outputs

    def __str__(self) -> str:
        return self.name or f"{self.op1} -> {self.op2}"


class OpRemove(LocalOptimizer):
    """Puts the inputs of `op` in the place of its outputs."""

    def __init__(self, op: Op) -> None:
        self.op = op

    def tracks(self) -> Sequence[Track]:
        return [self.op]

    def transform(self, node: Apply) -> Replacements:
        return node.inputs[: len(node.outputs)] if node.op == self.op else None

    def __str__(self) -> str:
        return self.name or f"{self.op}(x) -> x"


def _text(pattern: Pattern) -> str:
    if isinstance(pattern, dict):
        return _text(pattern["pattern"])
    if isinstance(pattern, (list, tuple)):
        return f"{pattern[0]}({', '.join(map(_text, pattern[1:]))})"
    return str(pattern)


def _names(pattern: Pattern) -> set[str]:
    if isinstance(pattern, dict):
        if "pattern" not in pattern:
            raise KeyError(f"a dict in a pattern needs the key 'pattern': {pattern}")
        return _names(pattern["pattern"])
    if isinstance(pattern, (list, tuple)):
        return {name for part in pattern[1:] for name in _names(part)}
    return {pattern} if isinstance(pattern, str) else set()


def _holds_only(var: Variable, number: object) -> bool:
    while var.owner and var.owner.op.only_moves_axes:
        var = var.owner.inputs[0]
    # A longer array would also decide the shape of the result.
    return isinstance(var, Constant) and np.size(var.data) == 1 and bool(var.data == number)


class PatternSub(LocalOptimizer):
    """Replaces what matches `in_pattern` by `out_pattern`.

    A pattern is a tuple of an op and a pattern for each input; a string, which stands for one
    variable wherever it recurs; a number or a variable; or a dict with a "pattern", and perhaps
    a "constraint" on the variable and "allow_multiple_clients".

    :param allow_multiple_clients: also match inner results that something else uses.
    :param skip_identities_fn: given a variable that does not match, returns one to try instead.
    :param pdb: start the debugger at each match.
    :param tracks: the ops to start from. Given such a node, `get_nodes` returns those to match.
    :param values_eq_approx: how DebugMode compares the old value with the new.
    """

    def __init__(
        self,
        in_pattern: Pattern,
        out_pattern: Pattern,
        allow_multiple_clients: bool = False,
        skip_identities_fn: Callable[[Variable], Variable | None] | None = None,
        name: str | None = None,
        pdb: bool = False,
        tracks: Sequence[Track] = (),
        get_nodes: Callable[[Apply], Sequence[Apply | Literal["output"]]] | None = None,
        values_eq_approx: Callable[[Any, Any], bool] | None = None,
    ) -> None:
        root = in_pattern.get("pattern") if isinstance(in_pattern, dict) else in_pattern
        if not isinstance(root, (list, tuple)) or not root:
            raise TypeError(
                f"in_pattern must be a tuple that starts with an op, got {in_pattern!r}"
            )
        if unbound := sorted(_names(out_pattern) - _names(in_pattern)):
            raise ValueError(f"out_pattern uses {', '.join(unbound)}, which in_pattern lacks")
        if bool(tracks) != bool(get_nodes):
            raise ValueError("give both tracks and get_nodes, or neither")
        self.in_pattern, self.out_pattern, self.op = in_pattern, out_pattern, root[0]
        self.allow_multiple_clients, self.skip = allow_multiple_clients, skip_identities_fn
        self.name, self.pdb, self._tracks, self.get_nodes = name, pdb, tracks, get_nodes
        self.values_eq_approx, self.__name__ = values_eq_approx, str(self)

    def tracks(self) -> Sequence[Track]:
        return self._tracks or [self.op]

    def transform(self, node: Apply) -> Replacements:
        if self.get_nodes is None:
            return self._rewrite(node)
        for candidate in self.get_nodes(node):
            if candidate != "output" and (new := self._rewrite(candidate)):
                return {old: var for old, var in zip(candidate.outputs, new) if var is not None}
        return None

    def _rewrite(self, node: Apply) -> list[Variable | None] | None:
        bound = self._match(self.in_pattern, node.out, {}, True) if node.op == self.op else None
        if bound is None:
            return None
        if self.pdb:
            breakpoint()
        built = self._build(self.out_pattern, bound)
        try:
            new = node.out.type.filter_variable(built)
        except TypeError:
            return None  # the rule does not hold for these types
        if self.values_eq_approx:
            new.tag.values_eq_approx = self.values_eq_approx
        return [new if out is node.out else None for out in node.outputs]

    def _match(
        self, pattern: Pattern, var: Variable, bound: _Bound, may_share: bool
    ) -> _Bound | None:
        """Return `bound` with the names that the match adds, or None."""
        found = self._match_here(pattern, var, bound, may_share)
        if (
            found is None
            and self.skip
            and (other := self.skip(var)) is not None
            and other is not var
        ):
            return self._match(pattern, other, bound, may_share)
        return found

    def _match_here(
        self, pattern: Pattern, var: Variable, bound: _Bound, may_share: bool
    ) -> _Bound | None:
        if isinstance(pattern, str):
            return {**bound, pattern: var} if bound.get(pattern, var) is var else None
        if isinstance(pattern, dict):
            if "constraint" in pattern and not pattern["constraint"](var):
                return None
            may_share = pattern.get("allow_multiple_clients", may_share)
            return self._match_here(pattern["pattern"], var, bound, may_share)
        if isinstance(pattern, Variable):
            same = pattern is var or (isinstance(pattern, Constant) and pattern.equals(var))
            return bound if same else None
        if not isinstance(pattern, (list, tuple)):
            return bound if _holds_only(var, pattern) else None
        node = var.owner
        if node is None or node.op != pattern[0] or len(node.inputs) != len(pattern) - 1:
            return None
        if not may_share and var.fgraph and len(var.clients) > 1:
            return None
        for part, operand in zip(pattern[1:], node.inputs):
            if (more := self._match(part, operand, bound, self.allow_multiple_clients)) is None:
                return None
            bound = more
        return bound

    def _build(self, pattern: Pattern, bound: dict[str, Variable]) -> object:
        if isinstance(pattern, (list, tuple)):
            return pattern[0](*[self._build(part, bound) for part in pattern[1:]])
        if isinstance(pattern, Constant):
            return pattern.clone()
        return bound[pattern] if isinstance(pattern, str) else pattern

    def __str__(self) -> str:
        return self.name or f"{_text(self.in_pattern)} -> {_text(self.out_pattern)}"


def pre_greedy_local_optimizer(*args: Any) -> Variable:
    """Given rewrites and a variable outside any FunctionGraph, return it rewritten from the leaves.

    Each node is offered to the rewrites once. A FunctionGraph may come first, and is not used.
    """
    rewrites, out = args[-2:]
    built: dict[Variable, Variable] = {}
    for old in postorder([out], lambda v: v.owner.inputs if v.owner and not v.fgraph else ()):
        if old.owner is None or old.fgraph or old in built:
            continue
        node = old.owner.clone_with_new_inputs([built.get(x, x) for x in old.owner.inputs])
        results = node.outputs
        for rewrite in rewrites:
            if found := LocalOptGroup(rewrite).transform(node):
                new = map(dict(found.items()).get, results) if hasattr(found, "items") else found
                results = [x if y is None else y for x, y in zip(results, new)]
                if results[0].owner is None or (node := results[0].owner).outputs != results:
                    break
        built.update(zip(old.owner.outputs, results))
    return built.get(out, out)

"""Copies of a graph in which some variables are replaced."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import cast, overload

from theano.compile.sharedvalue import SharedVariable
from theano.gof.graph import Variable, VariableT, postorder
from theano.gof.hints import Pairs
from theano.gof.utils import as_list, as_pairs, collector_paused


class Substitution:
    """Rebuilds variables with the `pairs` replaced, all at once, and remembers what it has built.

    Unless `strict`, a replacement may have another type. The walk stops at `inputs`.
    """

    def __init__(
        self,
        pairs: Pairs[Variable, object] | None,
        strict: bool,
        inputs: Iterable[Variable] = (),
        copy_nodes: bool = False,
        copy_leaves: bool = False,
    ) -> None:
        self.strict, self.copy_nodes, self.copy_leaves = strict, copy_nodes, copy_leaves
        self.built: dict[Variable, Variable] = {}
        for old, new in as_pairs(pairs):
            if not isinstance(old, Variable):
                raise TypeError(f"only a Variable can be replaced, got {old!r}")
            if old in self.built:
                raise ValueError(f"{old} is given two replacements")
            try:
                if strict or not isinstance(new, Variable):
                    new = old.type.filter_variable(new)
                self.built[old] = new
            except TypeError as error:
                raise TypeError(f"Cannot replace {old}: {error}") from None
        for var in inputs:
            self.built.setdefault(var, var)

    def __call__(self, root: VariableT) -> VariableT:
        built = self.built

        def parents(var: Variable) -> list[Variable]:
            return [v for v in var.owner.inputs if v not in built] if var.owner else []

        roots: list[Variable] = [] if root in built else [root]
        for var in postorder(roots, parents):
            node = var.owner
            if node is None:
                built[var] = var.clone() if self.copy_leaves else var
            elif var not in built:
                inputs = [built[parent] for parent in node.inputs]
                changed = self.copy_nodes or any(a is not b for a, b in zip(inputs, node.inputs))
                twin = node.clone_with_new_inputs(inputs, self.strict) if changed else node
                for old, new in zip(node.outputs, twin.outputs):
                    built.setdefault(old, new)
        return cast("VariableT", built[root])


@overload
def clone(
    output: VariableT,
    replace: Pairs[Variable, object] | None = ...,
    strict: bool = ...,
    share_inputs: bool = ...,
    copy_inputs: bool | None = ...,
) -> VariableT: ...
@overload
def clone(
    output: Sequence[VariableT],
    replace: Pairs[Variable, object] | None = ...,
    strict: bool = ...,
    share_inputs: bool = ...,
    copy_inputs: bool | None = ...,
) -> list[VariableT]: ...
def clone(
    output: Variable | Sequence[Variable],
    replace: Pairs[Variable, object] | None = None,
    strict: bool = True,
    share_inputs: bool = True,
    copy_inputs: bool | None = None,
) -> Variable | Sequence[Variable]:
    """Return a copy of `output`, a variable or a list, with the pairs of `replace` swapped in.

    Unless `strict`, replacements may have other types. Unless `share_inputs`, the inputs and the
    replacements are copied too, and shared variables then still share their values. `copy_inputs`
    is the older name of `share_inputs`.

    >>> x, y = T.dscalars("x", "y")
    >>> theano.clone(x + 1, replace={x: 2 * y}).eval({y: 3})
    array(7.)
    """
    share = share_inputs if copy_inputs is None else copy_inputs
    with collector_paused():
        rebuild = Substitution(replace, strict, copy_nodes=True, copy_leaves=not share)
        if not share:
            _copy_replacements(rebuild)
        results = [rebuild(var) for var in as_list(output)]
        if not share:
            _copy_default_updates(rebuild)
    return results if isinstance(output, (list, tuple)) else results[0]


def _copy_replacements(rebuild: Substitution) -> None:
    """Let the replacements be copies too, over the same copied inputs as the rest."""
    plain = Substitution(None, rebuild.strict, copy_nodes=True, copy_leaves=True)
    copies = {old: plain(new) for old, new in rebuild.built.items()}
    leaves = {var: twin for var, twin in plain.built.items() if var.owner is None}
    rebuild.built = {**leaves, **copies}


def _copy_default_updates(rebuild: Substitution) -> None:
    """Give each copied shared variable a copy of its default update."""
    done: set[Variable] = set()
    while more := [
        v
        for v in rebuild.built
        if isinstance(v, SharedVariable) and hasattr(v, "default_update") and v not in done
    ]:
        done.update(more)
        for var in more:
            twin, update = rebuild.built[var], var.default_update
            if (
                isinstance(twin, SharedVariable)
                and twin.container is var.container
                and update is not None
            ):
                twin.default_update = rebuild(update) if isinstance(update, Variable) else update

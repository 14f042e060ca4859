"""Whether two graphs compute the same thing in the same way."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from theano.gof.graph import Constant, Variable, ancestors, postorder
from theano.gof.hints import Pairs
from theano.gof.utils import as_pairs


class _Numbering:
    """Gives one number to the variables that are built alike. A key of `aliases` is its value."""

    def __init__(self, aliases: Mapping[Variable, Variable]) -> None:
        self.aliases = aliases
        self.forms: dict[Hashable, int] = {}

    def __call__(self, root: Variable, aliased: bool = True) -> int:
        aliases = self.aliases if aliased else {}
        numbers: dict[Variable, int] = {}

        def parents(var: Variable) -> Sequence[Variable]:
            return var.owner.inputs if var.owner and var not in aliases else ()

        for var in postorder([root], parents):
            if var in aliases:
                numbers[var] = self(aliases[var], False)
                continue
            if var.owner is not None:
                form: Hashable = (
                    var.owner.op,
                    var.index,
                    var.type,
                    *[numbers[x] for x in var.owner.inputs],
                )
            else:
                form = (var.signature() if isinstance(var, Constant) else var,)
            numbers[var] = self.forms.setdefault(form, len(self.forms))
        return numbers[root]


def equal_computations(
    xs: Sequence[Variable],
    ys: Sequence[Variable],
    in_xs: Sequence[Variable] | None = None,
    in_ys: Sequence[Variable] | None = None,
) -> bool:
    """Tell whether each of `xs` is built as its partner in `ys` is.

    Each of `in_xs` counts as its partner in `in_ys`. Other inputs must be the very same variables.
    """
    in_xs, in_ys = in_xs or (), in_ys or ()
    if len(xs) != len(ys):
        raise ValueError(f"cannot compare {len(xs)} expressions with {len(ys)}")
    for var in (*xs, *ys):
        if not isinstance(var, Variable):
            raise TypeError(f"only variables can be compared, got {var!r}")
    if [var.type for var in in_xs] != [var.type for var in in_ys]:
        return False
    number = _Numbering(dict(zip(in_xs, in_ys)))
    return all(number(x) == number(y, False) for x, y in zip(xs, ys))


def is_same_graph(
    var1: Variable,
    var2: Variable,
    givens: Pairs[Variable, object] | None = None,
    debug: bool = False,
) -> bool:
    """Tell whether two variables are built alike, once the pairs of `givens` are replaced in both.

    `debug` has no effect: there is one method of comparing.
    """
    for var in (var1, var2):
        if not isinstance(var, Variable):
            raise TypeError(f"only variables can be compared, got {var!r}")
    used = set(ancestors([var1, var2]))
    pairs = [(old, old.type.filter_variable(new)) for old, new in as_pairs(givens) if old in used]
    number = _Numbering(dict(pairs))
    return number(var1) == number(var2)


def is_same_graph_with_merge(
    var1: Variable,
    var2: Variable,
    givens: Pairs[Variable, object] | None = None,
) -> bool:
    """The same as `is_same_graph`."""
    return is_same_graph(var1, var2, givens)

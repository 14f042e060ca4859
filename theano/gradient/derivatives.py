"""The functions that users call to differentiate."""

from __future__ import annotations

import functools
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, TypeAlias, cast, overload

from theano.gof.graph import Constant, V, Variable, VariableT, inputs, postorder
from theano.gof.trace import creation_site, warn_user
from theano.gof.type import Typed
from theano.gof.utils import as_list, collector_paused
from theano.gradient.backward import (
    Backward,
    added,
    conformed,
    is_discrete,
    summed_by_key,
    zero_gradient,
)
from theano.gradient.forward import Forward
from theano.gradient.markers import (
    DisconnectedInputError,
    disconnected_type,
    is_disconnected,
    is_null,
    refuse_null,
)

Variables: TypeAlias = Variable | Sequence[Variable]


def format_as(use_list: bool, use_tuple: bool, outputs: object) -> object:
    """Return `outputs` as a list, as a tuple, or as its only item."""
    if use_list or use_tuple:
        return (list if use_list else tuple)(as_list(outputs))
    (only,) = as_list(outputs)
    return only


def like(model: object, outputs: Sequence[object]) -> Any:
    """Return `outputs` in the form of `model`: a list, a tuple or a single item."""
    return format_as(isinstance(model, list), isinstance(model, tuple), outputs)


def check_choice(name: str, value: str, *choices: str) -> str:
    """Return `value` in lower case, or raise unless it is one of `choices`."""
    if str(value).lower() not in choices:
        raise ValueError(f"{name} must be one of {choices}, got {value!r}")
    return str(value).lower()


def variable_list(values: object, role: str) -> list[Variable]:
    """Return a variable, or a sequence of them, as a list."""
    items: list[Any] = as_list(values)
    for value in items:
        if not isinstance(value, Variable):
            raise TypeError(f"{role} must be a Variable or a list of them, got {value!r}")
    return items


def _seeds(
    cost: Variable | None, known_grads: Mapping[VariableT, Variable] | None
) -> dict[Variable, Variable]:
    seeds: dict[Variable, Variable] = {}
    for var, seed in (known_grads or {}).items():
        variable_list([var, seed], "each key and value of known_grads")
        if is_disconnected(seed):
            continue
        if not is_null(seed):
            if is_discrete(seed) or getattr(seed, "ndim", None) != getattr(var, "ndim", None):
                raise TypeError(f"a {seed.type} cannot be the gradient for {var}, a {var.type}")
            seed = conformed(var, seed)
        seeds[var] = seed
    if cost is None and known_grads is None:
        raise TypeError("grad needs a cost, known_grads or both")
    if cost is not None:
        if getattr(cost, "ndim", None) != 0 or not isinstance(cost, Variable):
            raise TypeError(f"the cost must be a scalar, got {getattr(cost, 'type', cost)}")
        if getattr(cost.type, "dtype", "").startswith("complex"):
            raise TypeError("the cost must be real; differentiate its real or imaginary part")
        if cost not in seeds:
            seeds[cost] = cast("Any", cost.type).unit_gradient(cost)
    return seeds


@overload
def grad(
    cost: Variable | None,
    wrt: Typed[V],
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
    add_names: bool = ...,
    known_grads: Mapping[VariableT, Variable] | None = ...,
    return_disconnected: str = ...,
    null_gradients: str = ...,
) -> V: ...
@overload
def grad(
    cost: Variable | None,
    wrt: Sequence[Typed[V]],
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
    add_names: bool = ...,
    known_grads: Mapping[VariableT, Variable] | None = ...,
    return_disconnected: str = ...,
    null_gradients: str = ...,
) -> list[V]: ...
def grad(
    cost: Variable | None,
    wrt: object,
    consider_constant: Iterable[Variable] | None = None,
    disconnected_inputs: str = "raise",
    add_names: bool = True,
    known_grads: Mapping[VariableT, Variable] | None = None,
    return_disconnected: str = "zero",
    null_gradients: str = "raise",
) -> object:
    """Return the gradient of the scalar `cost` for each of `wrt`, in the form of `wrt`.

    :param consider_constant: variables through which nothing flows back.
    :param disconnected_inputs: "raise", "warn" or "ignore", if `cost` does not depend on one.
    :param add_names: name the result ``(dcost/dx)`` if both have names.
    :param known_grads: gradients that are already known, by variable, and that replace what would
        flow back to those variables; `cost` may then be None.
    :param return_disconnected: what such a gradient is: "zero", "None" or "Disconnected".
    :param null_gradients: "raise", or "return" a marker, if a gradient is undefined.

    >>> x = T.dscalar("x")
    >>> theano.grad(x**2, x).eval({x: 3})
    array(6.)
    """
    return _gradients(
        cost, wrt, consider_constant, disconnected_inputs, add_names, known_grads,
        return_disconnected, null_gradients, known=known_grads or (),
    )  # fmt: skip


def value_and_grad(
    cost: VariableT, wrt: object, *options: Any, **keywords: Any
) -> tuple[VariableT, Any]:
    """Return `cost` and its gradient for `wrt`, which share their work. See `grad`."""
    return cost, grad(cost, cast("Any", wrt), *options, **keywords)


def _gradients(
    cost: Variable | None,
    wrt: object,
    consider_constant: Iterable[Variable] | None,
    disconnected_inputs: str,
    add_names: bool,
    given: Mapping[VariableT, Variable] | None,
    return_disconnected: str = "zero",
    null_gradients: str = "raise",
    known: Collection[Variable] = (),
) -> object:
    """The same as `grad`. Only the gradients `given` for the variables `known` are complete."""
    policy = check_choice("disconnected_inputs", disconnected_inputs, "raise", "warn", "ignore")
    absent = check_choice(
        "return_disconnected", return_disconnected, "zero", "none", "disconnected"
    )
    check_choice("null_gradients", null_gradients, "raise", "return")
    variables = variable_list(wrt, "wrt")
    constants = variable_list(
        [] if consider_constant is None else list(consider_constant), "consider_constant"
    )
    results: list[Variable | None] = []
    with collector_paused():
        seeds = _seeds(cost, given)
        backward, ordered = Backward(seeds, variables, constants, known), _InputOrder(cost)
        for var in variables:
            if var not in backward.terms:
                _report_disconnected(var, policy)
                results.append(_stand_in_for_disconnected(var, absent))
                continue
            result = backward.total(var) or zero_gradient(var)
            if null_gradients == "raise":
                refuse_null(result, "for {}", var)
            result = ordered(var, result)
            if add_names and cost is not None and cost.name and var.name and result.owner:
                result.name = f"(d{cost.name}/d{var.name})"
            results.append(result)
    return like(wrt, results)


def _is_free(var: Variable) -> bool:
    return var.owner is None and not isinstance(var, Constant) and not hasattr(var, "container")


class _InputOrder:
    """Makes ``graph.inputs`` list the free inputs of a gradient as it lists those of the cost.

    Libraries number the rows of a Hessian by one list and its columns by the other. The walk takes
    first operands first, so the lists agree if those lead from the gradient to the cost.
    """

    def __init__(self, cost: Variable | None) -> None:
        self.cost, self.leads = cost, {cost: True}

    @functools.cached_property
    def matters(self) -> bool:
        """Whether the cost has several free inputs."""
        return self.cost is not None and sum(map(_is_free, inputs([self.cost]))) > 1

    def __call__(self, var: Variable, gradient: Variable) -> Variable:
        if not (_is_free(var) and hasattr(gradient.type, "after") and self.matters):
            return gradient
        path, step = [], gradient
        while step not in self.leads and step.owner and step.owner.inputs:
            path.append(step)
            step = step.owner.inputs[0]
        self.leads |= dict.fromkeys(path, found := self.leads.get(step, False))
        return gradient if found else gradient.type.after(self.cost, gradient)


def _report_disconnected(var: Variable, policy: str) -> None:
    message = (
        f"grad was asked for the gradient for {var}, but the cost does not depend on its values. "
        f"Pass disconnected_inputs='ignore' to get zeros.{creation_site(var)}"
    )
    _report(message, policy)


def _report(message: str, policy: str) -> None:
    if policy == "raise":
        raise DisconnectedInputError(message)
    if policy == "warn":
        warn_user(message)


def _stand_in_for_disconnected(var: Variable, choice: str) -> Variable | None:
    return (
        zero_gradient(var)
        if choice == "zero"
        else None
        if choice == "none"
        else disconnected_type()
    )


def _eval_points(variables: list[Variable], given: object) -> list[Variable]:
    values: list[object] = as_list(given)
    if len(values) != len(variables):
        raise ValueError(f"there are {len(variables)} variables but {len(values)} eval_points")
    points = [
        p if isinstance(p, Variable) else var.type.filter_variable(p)
        for var, p in zip(variables, values)
    ]
    for k, (var, point) in enumerate(zip(variables, points)):
        if getattr(var, "ndim", None) != getattr(point, "ndim", None):
            raise ValueError(f"eval_point {k} is a {point.type}, but {var} is a {var.type}")
    return points


@overload
def Lop(
    f: Variables,
    wrt: Typed[V],
    eval_points: object,
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
) -> V: ...
@overload
def Lop(
    f: Variables,
    wrt: Sequence[Typed[V]],
    eval_points: object,
    consider_constant: Iterable[Variable] | None = ...,
    disconnected_inputs: str = ...,
) -> list[V]: ...
def Lop(
    f: Variables,
    wrt: object,
    eval_points: object,
    consider_constant: Iterable[Variable] | None = None,
    disconnected_inputs: str = "raise",
) -> object:
    """Return `eval_points` times the Jacobian of `f` for `wrt`, in the form of `wrt`."""
    outputs = variable_list(f, "f")
    known = summed_by_key(zip(outputs, _eval_points(outputs, eval_points)))
    return _gradients(None, wrt, consider_constant, disconnected_inputs, True, known)


@overload
def Rop(
    f: Typed[V],
    wrt: Variables,
    eval_points: object,
    disconnected_outputs: str = ...,
    return_disconnected: str = ...,
) -> V: ...
@overload
def Rop(
    f: Sequence[Typed[V]],
    wrt: Variables,
    eval_points: object,
    disconnected_outputs: str = ...,
    return_disconnected: str = ...,
) -> list[V]: ...
def Rop(
    f: object,
    wrt: Variables,
    eval_points: object,
    disconnected_outputs: str = "raise",
    return_disconnected: str = "zero",
) -> object:
    """Return the Jacobian of `f` for `wrt` times `eval_points`, in the form of `f`.

    The options say what happens to a result that does not depend on `wrt`, as those of `grad` do.
    """
    policy = check_choice("disconnected_outputs", disconnected_outputs, "raise", "warn", "ignore")
    absent = check_choice(
        "return_disconnected", return_disconnected, "zero", "none", "disconnected"
    )
    outputs, variables = variable_list(f, "f"), variable_list(wrt, "wrt")
    points = zip(variables, _eval_points(variables, eval_points))
    with collector_paused():
        forward = Forward(outputs, summed_by_key((var, conformed(var, p)) for var, p in points))
    # The gradient of a linear cost depends on no value, but it is computed from `wrt` all the same.
    results: list[Variable | None] = []
    reached = set(variables)
    if not forward.depends.issuperset(outputs):
        for var in postorder(outputs, lambda v: v.owner.inputs if v.owner else ()):
            reached.update([var] if var.owner and not reached.isdisjoint(var.owner.inputs) else [])
    for out in outputs:
        if out in forward.depends or out in reached:
            results.append(forward.tangents.get(out) or zero_gradient(out))
            continue
        message = (
            f"Rop was asked for the derivative of {out}, which does not depend on wrt. "
            "Pass disconnected_outputs='ignore' to get zeros."
        )
        _report(message + creation_site(out), policy)
        results.append(_stand_in_for_disconnected(out, absent))
    return like(f, results)


def subgraph_grad(
    wrt: Variables,
    end: Variables,
    start: Mapping[VariableT, Variable] | None = None,
    cost: Variable | None = None,
    details: bool = False,
) -> tuple[Any, ...]:
    """Differentiate the part of a graph that lies after the variables `end`.

    The gradient comes from `cost`, from `start`, a map from variables to their gradients, or from
    both. Return the gradients for `wrt` and those for `end`, which can start the next part. With
    `details`, also return the share of `start` and that of `cost` in the former.
    """
    wrt, end = variable_list(wrt, "wrt"), variable_list(end, "end")
    if start is None and cost is None:
        raise TypeError("subgraph_grad needs a cost, start or both")
    options: dict[str, Any] = {"consider_constant": end, "disconnected_inputs": "ignore"}
    from_start = None if start is None else grad(None, wrt + end, known_grads=start, **options)
    from_cost = None if cost is None else grad(cost, wrt + end, **options)
    total = (
        [added(pair) for pair in zip(from_start, from_cost)]
        if from_start and from_cost
        else from_start or from_cost or []
    )
    shares = [part and part[: len(wrt)] for part in (from_start, from_cost)]
    return (total[: len(wrt)], total[len(wrt) :], *shares[: 2 * bool(details)])

"""``theano.function``: from what the user writes to a complete list of inputs and outputs."""

from __future__ import annotations

import copy
import pickle
from collections import deque
from collections.abc import Hashable, Iterable, Mapping, Sequence

from theano.compile.draws import Draws, is_advance
from theano.compile.function_module import Function, ProfileLike
from theano.compile.io import In, InputLike, Out, Outputs, as_input, checked_update
from theano.compile.maker import FunctionMaker
from theano.compile.mode import ModeLike
from theano.compile.sharedvalue import SharedVariable
from theano.compile.substitute import Substitution
from theano.gof.files import replacing
from theano.gof.graph import Constant, Variable, compile_for_eval, postorder
from theano.gof.hints import FilePath, Pairs, TypeVar
from theano.gof.privacy import omitting_tags
from theano.gof.utils import as_list, as_pairs, collector_paused

Key = TypeVar("Key", bound=Hashable)


def function(
    inputs: Sequence[InputLike],
    outputs: Outputs | Mapping[Key, Variable | Out] | None = None,
    mode: ModeLike = None,
    updates: Pairs[Variable, object] | None = None,
    givens: Pairs[Variable, object] | None = None,
    no_default_updates: bool | Sequence[Variable] = False,
    accept_inplace: bool = False,
    name: str | None = None,
    rebuild_strict: bool = True,
    allow_input_downcast: bool | None = None,
    profile: ProfileLike = None,
    on_unused_input: str | None = None,
) -> Function:
    """Compile a callable that computes `outputs` from `inputs`.

    :param inputs: a list of variables or of `In`.
    :param outputs: a variable or `Out`, or a list or dict of them. The result has the same form.
    :param mode: a `Mode` or its name.
    :param updates: pairs of a shared variable and its next value. They take effect together,
        after the outputs are computed, and only if the call succeeds.
    :param givens: pairs of a variable and what to use in its place.
    :param no_default_updates: True, or the shared variables whose ``default_update`` to skip.
    :param accept_inplace: allow ops that overwrite their inputs in the graph as given.
    :param name: shown in errors.
    :param rebuild_strict: if False, `givens` may change types.
    :param allow_input_downcast: allow conversions of arguments that lose precision. With None,
        only a Python float may be narrowed, to ``floatX``.
    :param profile: True, a title or a `ProfileStats`, to measure the function in ``f.profile``;
        by default ``config.profile``.
    :param on_unused_input: "raise", "warn" or "ignore"; by default ``config.on_unused_input``.

    >>> x = T.dvector("x")
    >>> theano.function([x], 2 * x)([1, 2])
    array([2., 4.])
    """
    keys: list[Hashable] | None = None
    if isinstance(outputs, Mapping):
        keys, outputs = list(outputs), list(outputs.values())
    return pfunc(
        inputs, outputs, mode, updates, givens, no_default_updates, accept_inplace, name,
        rebuild_strict, allow_input_downcast, profile, on_unused_input, keys,
    )  # fmt: skip


def pfunc(
    params: Sequence[InputLike],
    outputs: Outputs | None = None,
    mode: ModeLike = None,
    updates: Pairs[Variable, object] | None = None,
    givens: Pairs[Variable, object] | None = None,
    no_default_updates: bool | Sequence[Variable] = False,
    accept_inplace: bool = False,
    name: str | None = None,
    rebuild_strict: bool = True,
    allow_input_downcast: bool | None = None,
    profile: ProfileLike = None,
    on_unused_input: str | None = None,
    output_keys: list[Hashable] | None = None,
) -> Function:
    """The same as `function`, with the keys of a dict of outputs given apart."""
    if not isinstance(params, (list, tuple)):
        raise TypeError(f"the inputs of a function must be a list, even of one; got {params!r}")
    if not isinstance(no_default_updates, (bool, list, tuple)):
        raise TypeError("no_default_updates must be True, False or a list of shared variables")
    with collector_paused():
        inputs = [_explicit_input(spec, allow_input_downcast) for spec in params]
        rebuild = Substitution(givens, rebuild_strict, [spec.variable for spec in inputs])
        for spec in inputs:
            if spec.update is not None:
                spec.update = checked_update(spec.variable, rebuild(spec.update))
        results = [_output(out, rebuild) for out in _listed(outputs)]
        roots = [out.variable for out in results]
        roots += [spec.update for spec in inputs if spec.update is not None]
        inputs += _shared_inputs(
            roots, inputs, checked_updates(updates), no_default_updates, rebuild
        )
        form = results if isinstance(outputs, (list, tuple)) else next(iter(results), None)
        return FunctionMaker(
            inputs, form, mode, accept_inplace, on_unused_input, output_keys, name, profile
        ).create()


def function_dump(
    filename: FilePath,
    inputs: Sequence[InputLike],
    outputs: Outputs | Mapping[Key, Variable | Out] | None = None,
    mode: ModeLike = None,
    updates: Pairs[Variable, object] | None = None,
    givens: Pairs[Variable, object] | None = None,
    no_default_updates: bool | Sequence[Variable] = False,
    accept_inplace: bool = False,
    name: str | None = None,
    rebuild_strict: bool = True,
    allow_input_downcast: bool | None = None,
    profile: ProfileLike = None,
    on_unused_input: str | None = None,
    extra_tag_to_remove: str | Sequence[str] | None = None,
) -> None:
    """Pickle the arguments of `function`, so that ``function(**loaded)`` repeats a compilation.

    The tags named in `extra_tag_to_remove`, such as "test_value", are left out.
    """
    arguments = dict(locals(), updates=updates and as_pairs(updates))
    arguments["givens"] = givens and as_pairs(givens)
    del arguments["filename"], arguments["extra_tag_to_remove"]
    with omitting_tags(as_list(extra_tag_to_remove or [])), replacing(filename) as file:
        pickle.dump(arguments, file)


def _explicit_input(spec: InputLike, allow_downcast: bool | None) -> In:
    spec = copy.copy(as_input(spec))
    if isinstance(spec.variable, SharedVariable):
        raise TypeError(
            f"The shared variable {spec.variable} cannot be an input: it brings its own value. "
            "To use another value in this function, replace it through givens."
        )
    if isinstance(spec.variable, Constant):
        raise TypeError(f"The constant {spec.variable} cannot be an input.")
    if spec.allow_downcast is None:
        spec.allow_downcast = allow_downcast
    return spec


def _listed(outputs: Outputs | None) -> list[Variable | Out]:
    return [] if outputs is None else as_list(outputs)


def _output(spec: Variable | Out, rebuild: Substitution) -> Out:
    spec = spec if isinstance(spec, Out) else Out(spec)
    return Out(rebuild(spec.variable), spec.borrow)


def checked_updates(updates: Pairs[Variable, object] | None) -> dict[Variable, Variable]:
    """Return pairs of a shared variable and its next value as a dict, each of the right type."""
    checked: dict[Variable, Variable] = {}
    for variable, update in as_pairs(updates):
        if not isinstance(variable, SharedVariable):
            raise TypeError(f"only a shared variable can be updated, and {variable!r} is not one")
        if variable in checked:
            raise ValueError(f"the shared variable {variable} has two updates")
        checked[variable] = checked_update(variable, update)
    return checked


def _shared_inputs(
    roots: list[Variable],
    explicit: Iterable[In],
    updates: dict[Variable, Variable],
    no_default_updates: bool | Sequence[Variable],
    rebuild: Substitution,
) -> list[In]:
    """Return an input for each shared variable that is updated, or that something needs."""
    stop = {spec.variable for spec in explicit}
    skipped = () if isinstance(no_default_updates, bool) else set(no_default_updates)
    found: list[In] = []
    pending, seen = deque([*roots, *updates]), set(stop)
    draws, states = Draws(), deque[In]()

    def parents(var: Variable) -> list[Variable]:
        if var.owner is None:
            return []
        draws.add(var.owner)
        return [v for v in var.owner.inputs if v not in seen]

    while pending or states:
        if not pending:  # every draw is known by now
            for spec in [states.popleft() for _ in range(len(states))]:
                assert spec.update is not None
                state, stated = spec.variable, rebuild(spec.update)
                # The caller's own update holds, if it comes from a draw of this graph.
                holds = state in updates and stated.owner in draws.readers(state)
                advanced = None if holds else draws.after(state)
                spec.update = stated if advanced is None else advanced
                pending.append(spec.update)
        root = pending.popleft()
        for var in postorder([] if root in seen else [root], parents):
            seen.add(var)
            if not isinstance(var, SharedVariable):
                continue
            update = updates.get(var)
            if update is None and no_default_updates is not True and var not in skipped:
                default = getattr(var, "default_update", None)
                update = None if default is None else checked_update(var, default)
            is_state = is_advance(var, update)
            if update is not None and not is_state:
                pending.append(update := rebuild(update))
            found.append(In(var, value=var.container, update=update, borrow=True, shared=True))
            if is_state:
                states.append(found[-1])
    return found


@compile_for_eval.fill
def _compile_for_eval(inputs: list[Variable], output: Variable) -> Function:
    return function(inputs, output)


def rebuild_collect_shared(
    outputs: Outputs | None,
    inputs: Iterable[Variable] | None = None,
    replace: Pairs[Variable, object] | None = None,
    updates: Pairs[Variable, object] | None = None,
    rebuild_strict: bool = True,
    copy_inputs_over: bool = True,
    no_default_updates: bool | Sequence[Variable] = False,
) -> tuple[list[Variable], Outputs, Sequence[object]]:
    """Copy a graph as `function` does, and return its inputs, its outputs and a list of four.

    Those are the map from each variable to its copy, the updates as a dict and as pairs, and the
    shared variables. Unless `copy_inputs_over`, the inputs are copied too.
    """
    rebuild = Substitution(
        replace, rebuild_strict, copy_nodes=True, copy_leaves=not copy_inputs_over
    )
    given = [rebuild(var) for var in inputs or ()]
    results = [
        _output(out, rebuild) if isinstance(out, Out) else rebuild(out) for out in _listed(outputs)
    ]
    roots = [out.variable if isinstance(out, Out) else out for out in results]
    shared = _shared_inputs(
        roots, map(In, given), checked_updates(updates), no_default_updates, rebuild
    )
    changes = {spec.variable: spec.update for spec in shared if spec.update is not None}
    found = [rebuild.built, changes, list(changes.items()), [spec.variable for spec in shared]]
    is_single = outputs is not None and not isinstance(outputs, (list, tuple))
    return given, results[0] if is_single else results, found

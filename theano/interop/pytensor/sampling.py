"""A PyMC model, compiled for the sampler nutpie."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

import numpy as np

from theano.gof.hints import Array
from theano.interop.pytensor.linker import mode

if TYPE_CHECKING:
    from nutpie.sample import CompiledModel
    from pymc import Model
    from pytensor.compile import Function

_LOCK = threading.Lock()


def _for_one_chain(function: Function) -> Callable[[Array], list[Array]]:
    """Return a copy of `function` of one argument, which runs without PyTensor's Python code."""
    with _LOCK:  # each chain asks from a thread of its own
        own = function.copy()
    cell, run = own.input_storage[0].storage, own.vm

    def call(x: Array) -> list[Array]:
        cell[0] = x
        results: list[Array] = run()
        return results

    return call


def compile_for_nutpie(model: Model, var_names: Collection[str] | None = None) -> CompiledModel:
    """Return the PyMC `model`, compiled by Theano, as ``nutpie.sample`` takes it.

    The trace has the variables `var_names`, or else all that are not observed. ``pm.set_data``
    takes effect in the next run, if the shapes of those variables stay the same.
    """
    import pandas
    from nutpie.compiled_pyfunc import from_pyfunc
    from pymc.initial_point import make_initial_point_fn
    from pymc.pytensorf import compile, join_nonshared_inputs

    if model.discrete_value_vars:
        raise ValueError(f"nutpie cannot sample the discrete {model.discrete_value_vars}")
    values = model.value_vars
    transformed = {x.name for x in values} - set(model.named_vars)
    recorded = [x for x in model.unobserved_value_vars if x.name not in transformed]
    if var_names is not None:
        if unknown := set(var_names) - {x.name for x in recorded}:
            raise ValueError(f"the model has no unobserved variables named {sorted(unknown)}")
        recorded = [x for x in recorded if x.name in var_names]
    names = [x.name for x in recorded]

    jittered = make_initial_point_fn(
        model=model, jitter_rvs=set(model.free_RVs), return_transformed=True
    )
    point = jittered(0)

    def raveled(point: dict[str, Array]) -> Array:
        return np.concatenate([np.ravel(point[x.name]) for x in values], dtype="float64")

    def initial_point(seed: int) -> Array:
        with _LOCK:
            return raveled(jittered(seed))

    with model:
        options = {"ravel_inputs": True, "initial_point": point, "mode": mode}
        density = model.logp_dlogp_function(**options)._pytensor_function
        outputs, joined = join_nonshared_inputs(point, recorded, values)
        expansion = compile([joined], outputs, mode=mode, on_unused_input="ignore")
    dtype = joined.dtype
    examples = expansion(raveled(point).astype(dtype))

    def make_density() -> Callable[[Array], tuple[float, Array]]:
        call = _for_one_chain(density)

        def logp_and_gradient(x: Array) -> tuple[float, Array]:
            logp, gradient = call(np.asarray(x, dtype))
            return float(logp), np.ascontiguousarray(gradient, "float64")

        return logp_and_gradient

    def make_expansion(*seeds_and_chain: int) -> Callable[[Array], dict[str, Array]]:
        call = _for_one_chain(expansion)
        return lambda x: {
            name: np.asarray(value, "float64", order="C")
            for name, value in zip(names, call(np.asarray(x, dtype)))
        }

    coords = {
        dim: range(int(model.dim_lengths[dim].eval(mode=mode))) if labels is None else labels
        for dim, labels in model.coords.items()
    }
    return from_pyfunc(
        raveled(point).size,
        make_density,
        make_expansion,
        [np.dtype("float64")] * len(names),
        [np.shape(value) for value in examples],
        names,
        coords={dim: pandas.Index(labels) for dim, labels in coords.items()},
        dims={name: dims for name, dims in model.named_vars_to_dims.items() if name in names},
        make_initial_point_fn=initial_point,
    )

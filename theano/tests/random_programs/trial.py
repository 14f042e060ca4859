"""One random program, run by Theano and compared with NumPy."""

import random
import re
import types

import numpy as np

import theano
import theano.tensor as T
from theano.ifelse import ifelse
from theano.tests.random_programs.text import Program

_SPELLINGS = {
    "multiply": T.mul,
    "subtract": T.sub,
    "equal": T.eq,
    "not_equal": T.neq,
    "sign": T.sgn,
}


def _written(whole, index, value):
    # NumPy would truncate a value that the array cannot hold, so the program asks for room first.
    return T.set_subtensor(_with_room(whole, value)[index], value)


def _with_room(whole, value):
    return T.switch(True, whole, T.as_tensor(value).flatten()[:1].max())


THEANO = {
    "np": np,
    "T": types.SimpleNamespace(**vars(T) | _SPELLINGS),
    "written": _written,
    "added": lambda whole, index, value: T.inc_subtensor(_with_room(whole, value)[index], value),
    "loop": lambda step, items, state: theano.scan(step, items, state)[0],
    "choice": lambda condition, a, b: ifelse(condition, T.switch(1, a, b), T.switch(0, a, b)),
}


def _results(program, compiles):
    inputs = {
        name: T.TensorType(value.dtype.name, [False] * value.ndim)(name)
        for name, value in program.inputs.items()
    }
    scope = THEANO | program.constants | inputs
    for name, text in program.lines.items():
        scope[name] = T.as_tensor(eval(text, scope))
    with theano.change_flags(cxx=theano.config.cxx if compiles else ""):
        outputs = [scope[name] for name in program.lines]
        function = theano.function(list(inputs.values()), outputs, on_unused_input="ignore")
        return dict(zip(program.lines, function(*program.inputs.values())))


def _is_ill_conditioned(program, name, error):
    """Tell whether rounding alone can move each item of this line by about its `error`."""
    rng, spread = np.random.default_rng(0), 0
    for _ in range(30):
        other = program.perturbed(rng)[name]
        spread = np.maximum(spread, abs(other * 1.0 - program.values[name]))
    return name in program.rounded and bool(np.all(error <= 4 * spread))


def check_seed(seed, generated=1.0):
    """Raise AssertionError unless Theano agrees with NumPy; return what the program covered."""
    program, rng = Program(seed), random.Random(seed)
    compiles, compat = rng.random() < generated, "0.7" if rng.random() < 0.8 else "1.0"
    flags = {"compat": compat, "on_opt_error": "raise", "on_shape_error": "raise"}
    try:
        with theano.change_flags(**flags), np.errstate(all="ignore"):
            results = _results(program, compiles)
    except Exception as error:
        raise AssertionError(f"compat={compat}\n{program}\nraised {error!r:.300}") from None
    traits = [f"compat {compat}", *["compiled"] * compiles]
    for name, got in results.items():
        want = program.values[name]
        story = f"compat={compat}\n{program}\n{name} is {got.dtype}"
        assert got.shape == want.shape, f"{story} of shape {got.shape}, not {want.shape}"
        error = abs(got.astype("float64") - want)
        error = np.where(error <= 1e-14 * abs(want * 1.0), 0, error)
        if error.any():
            assert _is_ill_conditioned(program, name, error), f"{story}, off by {error.max()}"
            return [*traits, "stopped at a value that rounding decides"]
    return traits + sorted(set(re.findall("loop|arange|written|added|choice", str(program))))

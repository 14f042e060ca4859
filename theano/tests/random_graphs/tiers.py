"""Runs random graphs with and without the second tier, which must agree to the bit.

``python -m theano.tests.random_graphs.tiers FIRST COUNT`` tries so many seeds. The calls change
their values, layouts and shapes, so that some fail, and Ctrl-C comes at random moments. A call that
fails must change nothing, and one that is interrupted nothing or all.
"""

import signal
import sys
import warnings
from collections import Counter

import numpy as np

import theano
from theano.tests.random_graphs.trial import Trial
from theano.tests.support import ctrl_c_after, routines_of, same_bits, strided


def _shaken(x, rng):
    if x.dtype.kind == "f":
        odd = rng.choice([0.0, -0.0, np.inf, np.nan, 1.0], x.shape)
        return np.where(rng.random(x.shape) < 0.03, odd, x * rng.normal(1, 0.3, x.shape))
    return np.where(rng.random(x.shape) < 0.1, x + rng.integers(-3, 4, x.shape), x)


def _shorter(x, rng):
    return x[:-1] if x.ndim and len(x) > 1 else x


def _calls(given, rng):
    """Yield the arguments of each call. A variant is ready at the third like one."""
    same, views = (lambda x, rng: x), (lambda x, rng: strided(x))
    changes = [same] * 3 + [_shaken] * 3 + [views] * 4 + [_shorter] * 4 + [_shaken, same]
    for change in changes:
        changed = {
            var: np.asarray(change(x, rng)).astype(x.dtype, copy=False) for var, x in given.items()
        }
        yield changed, strided if change is views else np.array


def _outcome(function, free, shared, given, layout):
    for var, state in shared.items():
        state.set_value(layout(given[var]), borrow=True)
    try:
        results = function(*[layout(given[var]) for var in free])
    except Exception as error:
        results = [np.array(type(error).__name__)]
        for var, state in shared.items():
            assert same_bits(state.get_value(), given[var]), "a failed call has changed a state"
    return [*results, *(state.get_value() for state in shared.values())]


def _interrupt(function, free, shared, given, rng):
    """Press Ctrl-C while calls repeat. Return the states that the last one left."""
    arguments, before = [given[var] for var in free], {var: given[var] for var in shared}
    presses, is_calling = [], False

    def press(*_):
        presses.append(1)
        raise KeyboardInterrupt

    try:
        with ctrl_c_after(rng.uniform(1e-4, 1e-3), press):
            while not presses:  # NumPy drops what the __len__ of a sparse matrix raises
                for var, state in shared.items():
                    state.set_value(before[var])
                is_calling = True
                function(*map(np.array, arguments))
                is_calling = False
    except KeyboardInterrupt:
        return [state.get_value() for state in shared.values()] if is_calling else None


def _check_interrupts(trial, sides, rng):
    given, (_, _, shared) = trial.graph.given(), sides[1]
    general = _outcome(*sides[0], given, np.array)
    if np.asarray(general[0]).dtype.kind == "U" or not hasattr(signal, "setitimer"):
        return []
    wholes = [given[var] for var in shared], general[len(general) - len(shared) :]
    left = [states for _ in range(8) if (states := _interrupt(*sides[1], given, rng)) is not None]
    for states in left:
        is_whole = any(all(map(same_bits, states, whole)) for whole in wholes)
        trial._expect(is_whole, f"Ctrl-C left the states {states}")
    again = _outcome(*sides[1], given, np.array)
    trial._expect(all(map(same_bits, general, again)), f"after Ctrl-C a call gave {again}")
    return ["Ctrl-C"] * bool(left) + ["Ctrl-C with updates"] * bool(left and shared)


def check_seed(seed):
    """Compare the tiers on the graph of this seed. Return words for what that covered."""
    strict = theano.change_flags(on_opt_error="raise", on_shape_error="raise")
    with warnings.catch_warnings(), np.errstate(all="ignore"), strict:
        warnings.simplefilter("ignore")
        trial, sides, traits = Trial(seed, generated=0), [], set()
        trial.compiles, trial.linker = True, "cvm_nogc" if seed % 5 == 0 else "cvm"
        for tier in ("off", "eager"):
            values = trial.graph.values
            shared = {
                v: theano.shared(values[v], broadcastable=v.broadcastable) for v in trial.updates
            }
            with theano.change_flags(second_tier=tier):
                free, function = trial._compile(shared, threads=False)
            sides.append((function, free, shared))
        for k, call in enumerate(_calls(trial.graph.given(), np.random.default_rng(seed))):
            general, second = (_outcome(*side, *call) for side in sides)
            agree = len(general) == len(second) and all(map(same_bits, general, second))
            trial._expect(agree, f"call {k} gave {second}, and not {general}")
            traits.update(["a failed call"] * (np.asarray(general[0]).dtype.kind == "U"))
        traits.update(_check_interrupts(trial, sides, np.random.default_rng(seed)))
        shortcuts, loops = routines_of(function)
        return [*traits, *["a shortcut"] * bool(shortcuts), *["a whole loop"] * bool(loops)]


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    traits, failed = Counter(), 0
    for seed in range(first, first + count):
        try:
            traits.update(check_seed(seed))
        except AssertionError as error:
            failed += 1
            print(f"--- {error}", flush=True)
    print(f"{failed} of {count} graphs failed; {dict(traits)}")
    sys.exit(failed > 0)

"""Judges the gradient of one random cost."""

import random
import warnings
from typing import NamedTuple

import numpy as np

import theano
import theano.tensor as T
from theano.tests.random_slopes.cases import Case
from theano.tests.random_slopes.names import LEVELS, total

_STEP, _HUGE = 2e-6, 1e9
_AS_WRITTEN = theano.Mode("py", None)
_OPTIMIZED_SHARE = 0.1


class Verdict(NamedTuple):
    """The `outcome` is "right", or begins with "skipped" or "wrong"."""

    outcome: str
    case: Case
    detail: str = ""

    def __str__(self):
        return "\n    ".join([f"{self.outcome} {self.detail}", *self.case.lines])


def build(seed):
    """Return an empty case, and its parameters."""
    parameters = {**{name: T.dmatrix(name) for name in "xyz"}, "s": T.dscalar("s")}
    return Case(random.Random(seed), parameters), list(parameters.values())


def _point_and_directions(seed):
    """z has ties and zeros. The first direction parts them; in the second, they move as one."""
    rng = np.random.default_rng(seed)
    z = rng.permuted(LEVELS)
    point = [*rng.uniform(-1.5, 1.5, (2, 4, 4)), z, np.array(0.75)]
    apart = [rng.normal(size=value.shape) for value in point]
    return point, [apart, [*apart[:2], np.sin(2 * z), apart[3]]]


def differences(f, point, direction, centre):
    """Return the slopes of `f` along `direction`, their tolerance, and where it is smooth.

    That is where the differences to the left and to the right, at two steps each, agree.
    """
    near_left, near_right, far_left, far_right = (
        (f(*[p + k * _STEP * d for p, d in zip(point, direction)]) - centre) / (k * _STEP)
        for k in (-1, 1, -2, 2)
    )
    left, right = 2 * near_left - far_left, 2 * near_right - far_right
    slope = (2 * (near_left + near_right) - (far_left + far_right) / 2) / 3
    tolerance = 1e-5 * abs(slope) + 1e-7 * (1 + abs(centre))
    is_smooth = (abs(left - right) <= tolerance) & (abs(near_left - far_left) <= 1e3 * tolerance)
    return slope, 3 * tolerance, is_smooth


def _has_kink(inputs, values, point, direction):
    """Tell whether a step is not smooth, so that the chain rule need not hold."""
    inner = [value.tag.inner_step for value in values if hasattr(value.tag, "inner_step")]
    f = theano.function(inputs, [*values, *inner], _AS_WRITTEN, on_unused_input="ignore")
    centre = np.array(f(*point))
    is_smooth = differences(lambda *at: np.array(f(*at)), point, direction, centre)[2]
    return (np.isfinite(centre) & ~is_smooth).any()


def _overflows(inputs, case, point):
    """Tell whether a value that was not meant to be singular is too large for differences."""
    # One at a time, since a later step may refuse an infinite value.
    steps = (
        theano.function(inputs, value, _AS_WRITTEN, on_unused_input="ignore")
        for value in case.values
        if value not in case.singular
    )
    return not all((abs(f(*point)) < _HUGE).all() for f in steps)


def _judge(seed, case, inputs, generated):
    gradients = T.grad(case.grow(), inputs, disconnected_inputs="ignore")
    share = case.rng.random()
    how = "py" if share >= generated else "cvm", "fast_run"
    how = how if share < generated + _OPTIMIZED_SHARE else ("py", None)
    case.traits.add("linker {}, optimizer {}".format(*how))
    last = theano.function(inputs, case.values[-1], _AS_WRITTEN, on_unused_input="ignore")

    def f(*at):
        return total(last(*at))

    point, directions = _point_and_directions(seed)
    try:
        centre = f(*point)
    except ValueError:
        if not _overflows(inputs, case, point):
            raise
        centre = np.inf
    if not abs(centre) < _HUGE:
        return Verdict("skipped: huge or undefined", case)
    found = theano.function(inputs, gradients, theano.Mode(*how), on_unused_input="ignore")(*point)
    if [np.shape(g) for g in found] != [p.shape for p in point]:
        return Verdict("wrong: shape", case)
    for direction in directions:
        wanted, tolerance, is_smooth = differences(f, point, direction, centre)
        if not is_smooth:
            continue
        got = sum((g * d)[d != 0].sum() for g, d in zip(found, direction))
        if abs(got - wanted) <= tolerance:
            return Verdict("right", case)
        if _overflows(inputs, case, point):
            return Verdict("skipped: huge or undefined", case)
        if not _has_kink(inputs, case.values, point, direction):
            outcome = "wrong: slope" if np.isfinite(got) else "wrong: not finite"
            return Verdict(outcome, case, f"{got} for {wanted}, with {how}")
    return Verdict("skipped: not smooth", case)


def check_seed(seed, generated=0.0):
    """Return the verdict on one cost. `generated` is the chance that its loops are compiled."""
    case, inputs = build(seed)
    with np.errstate(all="ignore"), warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        try:
            return _judge(seed, case, inputs, generated)
        except Exception as error:
            is_refusal = isinstance(error, (theano.gradient.NullTypeGradError, NotImplementedError))
            if is_refusal and "second order" in case.traits:
                return Verdict("skipped: no second derivative", case)
            return Verdict("wrong: error", case, f"{type(error).__name__}: {error}"[:200])

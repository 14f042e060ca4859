"""Helpers for testing your own ops. They need only ``unittest``."""

from __future__ import annotations

import unittest
from collections.abc import Sequence
from typing import Any

import numpy as np

import theano
from theano.configdefaults import config
from theano.gof.trace import warn_user

# For each precision, (rtol, atol) at each level of the flag tensor.cmp_sloppy.
_TOLERANCES = {
    "float16": [(1e-3, 1e-3), (5e-3, 5e-3), (1e-2, 1e-2)],
    "float32": [(1e-5, 1e-5), (1e-4, 1e-4), (1e-3, 5e-4)],
    "float64": [(1e-5, 1e-8), (1e-4, 1e-4), (1e-4, 1e-4)],
}


def fetch_seed(pseed: int | str | None = None) -> int | None:
    """Return `pseed`, or else the flag ``unittests.rseed``; None if that is "random"."""
    seed = config.unittests.rseed if pseed is None else pseed
    if seed in ("random", ""):
        return None
    try:
        return int(seed)
    except ValueError:
        raise ValueError(f"a seed must be an integer or 'random', got {seed!r}") from None


def seed_rng(pseed: int | str | None = None) -> int | None:
    """Seed NumPy's global generator with ``fetch_seed(pseed)``, and return that."""
    seed = fetch_seed(pseed)
    np.random.seed(seed)
    return seed


def verify_grad(
    op: Any, pt: Sequence[Any], n_tests: int = 2, rng: Any = None, *args: Any, **kwargs: Any
) -> None:
    """The same as ``theano.gradient.verify_grad``, with `rng` seeded by `fetch_seed` by default."""
    rng = np.random.RandomState(fetch_seed()) if rng is None else rng
    theano.gradient.verify_grad(op, pt, n_tests, rng, *args, **kwargs)


verify_grad.E_grad = theano.gradient.GradientError  # type: ignore[attr-defined]


class WrongValue(AssertionError):
    """Two arrays that should agree do not."""


def assert_allclose(
    expected: Any = None,
    value: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    *,
    val1: Any = None,
    val2: Any = None,
) -> None:
    """Raise WrongValue unless two arrays agree to the precision of the coarser.

    They are broadcast together, and NaN equals nothing. `val1` and `val2` are their older names.
    """
    given = [x for x in (expected, val1, value, val2) if x is not None]
    if len(given) != 2:
        raise TypeError(f"assert_allclose compares two values, got {len(given)}")
    wanted, got = np.broadcast_arrays(*given)
    precisions = [x.real.dtype.name for x in (wanted, got)]
    levels = _TOLERANCES[next((p for p in _TOLERANCES if p in precisions), "float64")]
    relative, absolute = levels[config.tensor.cmp_sloppy]
    rtol, atol = relative if rtol is None else rtol, absolute if atol is None else atol
    try:
        np.testing.assert_allclose(got, wanted, rtol, atol, False)
    except AssertionError as error:
        raise WrongValue(f"Expected another value.{error}") from None


class InferShapeTester(unittest.TestCase):
    """A test case that can check an op's ``infer_shape``, in `mode` or else the default mode."""

    mode: Any = None

    def setUp(self) -> None:
        seed_rng()
        self.mode = theano.compile.get_mode(self.mode).including("canonicalize", "ShapeOpt")

    def _compile_and_check(
        self,
        inputs: Sequence[Any],
        outputs: Sequence[Any],
        numeric_inputs: Sequence[Any],
        cls: Any,
        excluding: Sequence[str] | None = None,
        warn: bool = True,
        check_topo: bool = True,
    ) -> None:
        """Check that the shapes of `outputs` are right and, if `check_topo`, need no op of `cls`.

        `excluding` are tags of rewrites to leave out. With `warn`, an input with two equal
        lengths, which could hide a mix-up, gives a warning.
        """
        for var, value in zip(inputs, numeric_inputs) if warn else ():
            flags = getattr(var, "broadcastable", ())
            lengths = [n for n, flag in zip(getattr(value, "shape", ()), flags) if not flag]
            if len(set(lengths)) < len(lengths):
                warn_user(f"{var} has equal lengths, {lengths}, which could hide a mix-up of axes")
        mode = theano.compile.get_mode(self.mode).excluding(*excluding or ())
        values, shapes = (
            theano.function(list(inputs), results, mode, on_unused_input="ignore")
            for results in (list(outputs), [out.shape for out in outputs])
        )
        if check_topo:
            computing, measuring = (
                any(isinstance(node.op, cls) for node in f.maker.fgraph.apply_nodes)
                for f in (values, shapes)
            )
            self.assertFalse(measuring, f"{cls} is computed only to find a shape")
            self.assertTrue(computing, f"the outputs are computed without {cls}")
        for value, shape in zip(values(*numeric_inputs), shapes(*numeric_inputs)):
            self.assertEqual(tuple(shape), np.shape(value), "the inferred shape is wrong")


class MockRandomState:
    """Stands in for a ``RandomState``. Each draw lies the fraction `val` along its range."""

    def __init__(self, val: float) -> None:
        self.val = val

    def rand(self, *shape: int) -> np.ndarray:
        """Return an array of `val`."""
        return np.full(shape, self.val, "float64")

    def uniform(self, low: float = 0.0, high: float = 1.0, size: Any = None) -> np.ndarray:
        """Return an array of one number between `low` and `high`."""
        return np.full(() if size is None else size, low + self.val * (high - low), "float64")

    def randint(self, minval: int, maxval: int | None = None, size: Any = 1) -> np.ndarray:
        """Return an array of one integer from `minval` to before `maxval`."""
        low, high = (0, minval) if maxval is None else (minval, maxval)
        return np.full(size, min(low + int(self.val * (high - low)), high - 1))

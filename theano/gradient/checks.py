"""Checks a symbolic gradient against finite differences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from theano.compile.copies import deep_copy_op
from theano.compile.function import function
from theano.compile.function_module import Function
from theano.compile.mode import ModeLike
from theano.compile.sharedvalue import shared
from theano.compile.substitute import clone
from theano.gof.destroyhandler import destroyed_positions
from theano.gof.graph import Variable, nodes_in_order
from theano.gof.hints import Array
from theano.gof.utils import as_list
from theano.gradient.derivatives import grad

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# For each dtype: the step, and the tolerance of verify_grad.
_PRECISION = {"float16": (1e-1, 5e-2), "float32": (3e-3, 1e-2), "float64": (1e-6, 1e-4)}


class GradientError(Exception):
    """A symbolic gradient differs from its numerical estimate."""

    def __init__(
        self, arg: int, err_pos: int, abs_err: float, rel_err: float, abs_tol: float, rel_tol: float
    ) -> None:
        super().__init__(arg, err_pos, abs_err, rel_err, abs_tol, rel_tol)
        self.arg, self.err_pos, self.abs_err, self.rel_err = arg, err_pos, abs_err, rel_err
        self.abs_tol, self.rel_tol = abs_tol, rel_tol

    def __str__(self) -> str:
        return (
            f"the gradient for argument {self.arg} is wrong at item {self.err_pos}: absolute error "
            f"{self.abs_err:g} (allowed {self.abs_tol:g}), relative {self.rel_err:g} (allowed "
            f"{self.rel_tol:g})"
        )


def _coarsest(dtypes: Sequence[object]) -> tuple[float, float]:
    return max(_PRECISION.get(str(dtype), _PRECISION["float64"]) for dtype in dtypes)


class numeric_grad:
    """Estimates the gradient, `gf`, of the scalar function `f` at `pt` by central differences."""

    def __init__(
        self,
        f: Callable[..., Any],
        pt: ArrayLike | Sequence[ArrayLike],
        eps: float | None = None,
        out_type: str | None = None,
    ) -> None:
        single = not isinstance(pt, (list, tuple))
        point = [np.array(p) for p in as_list(pt)]
        eps = eps or _coarsest([out_type, *(p.dtype for p in point)])[0]
        estimates = [np.zeros(p.shape) for p in point]
        for value, estimate in zip(point, estimates):
            for index in np.ndindex(*value.shape):
                centre, ends = value[index], []
                for step in (eps, -eps):
                    value[index] = centre + step
                    ends.append((float(value[index]), float(f(*[p.copy() for p in point]))))
                value[index] = centre
                estimate[index] = (ends[0][1] - ends[1][1]) / (ends[0][0] - ends[1][0])
        self.gf: Any = estimates[0] if single else estimates

    @staticmethod
    def abs_rel_err(a: Array, b: Array) -> tuple[Array, Array]:
        """Return ``|a - b|``, and that divided by ``|a| + |b|``."""
        error = np.asarray(abs(a - b))
        return error, np.asarray(error / np.maximum(abs(a) + abs(b), 1e-8))

    def abs_rel_errors(self, g_pt: Sequence[Array]) -> list[tuple[Array, Array]]:
        """Return `abs_rel_err` between each of `g_pt` and its estimate."""
        given, wanted = ([np.shape(g) for g in side] for side in (g_pt, self.gf))
        if given != wanted:
            raise ValueError(f"the gradients have shapes {given}, but the arguments have {wanted}")
        return [self.abs_rel_err(a, b) for a, b in zip(g_pt, self.gf)]

    def max_err(
        self, g_pt: Sequence[Array], abs_tol: float, rel_tol: float
    ) -> tuple[int, int, float, float]:
        """Return the argument, position, absolute and relative error of the worst item."""
        worst, score = (0, 0, 0.0, 0.0), -1.0
        for arg, (absolute, relative) in enumerate(self.abs_rel_errors(g_pt)):
            scores = np.nan_to_num(np.minimum(absolute / abs_tol, relative / rel_tol), nan=np.inf)
            if scores.size and scores.max() > score:
                at, score = int(scores.argmax()), scores.max()
                worst = arg, at, float(absolute.flat[at]), float(relative.flat[at])
        return worst


def _compiled(inputs: Sequence[Variable], outputs: Sequence[Variable], mode: ModeLike) -> Function:
    """Compile a graph in which each op that works in place is given a copy to overwrite."""
    outputs = clone(outputs)
    for node in nodes_in_order((), outputs):
        for k in destroyed_positions(node.op):
            node.inputs[k] = deep_copy_op.make_node(node.inputs[k]).out
    return function(inputs, outputs, mode, accept_inplace=True, on_unused_input="ignore")


def verify_grad(
    fun: Callable[..., Any],
    pt: Sequence[ArrayLike],
    n_tests: int = 2,
    rng: np.random.RandomState | np.random.Generator | None = None,
    eps: float | None = None,
    out_type: str | None = None,
    abs_tol: float | None = None,
    rel_tol: float | None = None,
    mode: ModeLike = None,
    cast_to_output_type: bool = False,
    no_debug_ref: bool = True,
) -> None:
    """Raise GradientError unless the gradient of `fun` at `pt` matches finite differences.

    The output is reduced to a scalar by `n_tests` random projections drawn from `rng`. An item
    fails if it exceeds both tolerances. `no_debug_ref` has no effect.
    """
    point = [np.array(p) for p in pt]
    for position, value in enumerate(point):
        if value.dtype.name not in _PRECISION:
            raise TypeError(f"verify_grad needs floats, but argument {position} is {value.dtype}")
    rng = np.random.RandomState(0) if rng is None else rng
    inputs = [shared(p, broadcastable=[n == 1 for n in p.shape]).type() for p in point]
    output = fun(*inputs)
    if isinstance(output, (list, tuple)):
        raise NotImplementedError("verify_grad checks one output at a time")
    step, tolerance = _coarsest([output.dtype, out_type, *(p.dtype for p in point)])
    abs_tol, rel_tol = abs_tol or tolerance, rel_tol or tolerance
    evaluate = _compiled(inputs, [output], mode)
    weights = output.type.clone(dtype=output.dtype if cast_to_output_type else "float64")()
    gradients = grad((output * weights).sum(), inputs, disconnected_inputs="ignore")
    differentiate = _compiled([*inputs, weights], gradients, mode)
    shape = np.shape(evaluate(*point)[0])
    for _ in range(n_tests):
        w = np.asarray(rng.uniform(0.5, 1.5, shape), weights.dtype)
        estimate = numeric_grad(lambda *p, w=w: (evaluate(*p)[0] * w).sum(), point, eps or step)
        arg, position, absolute, relative = estimate.max_err(
            differentiate(*point, w), abs_tol, rel_tol
        )
        if not (absolute <= abs_tol or relative <= rel_tol):
            raise GradientError(arg, position, absolute, relative, abs_tol, rel_tol)


verify_grad.E_grad = GradientError  # type: ignore[attr-defined]

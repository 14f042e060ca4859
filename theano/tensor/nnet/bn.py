"""Batch normalisation."""

from __future__ import annotations

from collections.abc import Iterable

from theano.gof.graph import Variable
from theano.gradient.barriers import disconnected_grad
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import math
from theano.tensor.axes import insert_axes, some_axes
from theano.tensor.shape import addbroadcast, require, shape_i
from theano.tensor.var import Tensor, as_tensor_variable, constant

_LEAST_EPSILON = 1e-5


def _axes(axes: str | Iterable[int], ndim: int) -> tuple[int, ...]:
    named = {"per-activation": (0,), "spatial": (0, *range(2, ndim))}
    chosen = named.get(axes, ()) if isinstance(axes, str) else tuple(axes)
    if not chosen:
        raise ValueError(f"axes must be one of {list(named)}, or some numbers; got {axes!r}")
    return some_axes(chosen, ndim)


def _lined_up(x: Tensor, axes: tuple[int, ...], **parameters: TensorLike | None) -> list[Tensor]:
    """Return the parameters with the rank of `x`. They may come with `axes` or without."""
    results = []
    for name, value in parameters.items():
        var = as_tensor_variable(value)
        if var.ndim not in (x.ndim, x.ndim - len(axes)):
            raise ValueError(
                f"to normalise a {x.type} over the axes {axes}, {name} must have {x.ndim} or "
                f"{x.ndim - len(axes)} axes, but it is a {var.type}"
            )
        results.append(addbroadcast(var, *axes) if var.ndim == x.ndim else insert_axes(var, axes))
    return results


def _number(value: float | Tensor, model: Tensor) -> Tensor:
    """Return `value` in a dtype that does not widen `model`."""
    dtype = model.dtype if KIND[model.dtype] == "f" else "float64"
    return value.astype(dtype) if isinstance(value, Variable) else constant(value, dtype=dtype)


def _inverse_deviation(variance: Tensor, epsilon: float | Tensor) -> Tensor:
    if not isinstance(epsilon, Variable) and float(epsilon) < _LEAST_EPSILON * (1 - 1e-6):
        raise ValueError(f"epsilon must be at least {_LEAST_EPSILON}, not {epsilon}")
    return math.inv(math.sqrt(variance + _number(epsilon, variance)))


def batch_normalization(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mean: TensorLike,
    std: TensorLike,
    mode: str = "low_mem",
) -> Tensor:
    """Return ``(inputs - mean) * gamma / std + beta``. Both modes give one fused loop."""
    if mode not in ("low_mem", "high_mem"):
        raise ValueError(f"mode must be 'low_mem' or 'high_mem', not {mode!r}")
    return (as_tensor_variable(inputs) - mean) * (as_tensor_variable(gamma) / std) + beta


def batch_normalization_train(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    axes: str | Iterable[int] = "per-activation",
    epsilon: float | Tensor = 1e-4,
    running_average_factor: float | Tensor = 0.1,
    running_mean: TensorLike | None = None,
    running_var: TensorLike | None = None,
) -> tuple[Tensor, ...]:
    """Normalise `inputs` by their own mean and variance over `axes`; scale and shift them.

    `axes` is "per-activation" (the first), "spatial" (all but the second), or some numbers. Return
    the result, the mean and the inverse of the standard deviation. If `running_mean` and
    `running_var` are given, their next values follow, moved by `running_average_factor`.
    """
    x = as_tensor_variable(inputs)
    axes = _axes(axes, x.ndim)
    if (running_mean is None) != (running_var is None):
        raise ValueError("give both running_mean and running_var, or neither")
    scale, shift = _lined_up(x, axes, gamma=gamma, beta=beta)
    dtype = upcast(x.dtype, scale.dtype, shift.dtype)
    # In float16, the square of a deviation of 256 would overflow.
    x = x.astype("float32" if dtype == "float16" else dtype)
    mean = x.mean(axes, keepdims=True)
    # These formulas hold for any centre. With a constant one, the gradient of the mean comes from
    # sums that are taken anyway, and needs no pass of its own over the images.
    centre = disconnected_grad(mean)
    offset = mean - centre
    variance = math.sqr(x - centre).mean(axes, keepdims=True) - math.sqr(offset)
    inverse = _inverse_deviation(variance, epsilon)
    scale = scale * inverse
    statistics = [mean, inverse]
    if running_mean is not None:
        count = math.mul(1, *[shape_i(x, axis) for axis in axes])
        why = "a running variance needs more than one value for each mean"
        count = require(count, ValueError, why, math.gt(count, 1))
        unbiased = variance * _number(count / (count - 1), variance)
        olds = _lined_up(x, axes, running_mean=running_mean, running_var=running_var)
        for old, new in zip(olds, (mean, unbiased)):
            factor = _number(running_average_factor, old)
            statistics.append(old * (1 - factor) + new * factor)
    models = [
        as_tensor_variable(v) for v in (gamma, gamma, running_mean, running_var)[: len(statistics)]
    ]
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    shaped = [v if m.ndim == x.ndim else v.dimshuffle(kept) for v, m in zip(statistics, models)]
    results = [(x - centre) * scale + (shift - offset * scale), *shaped]
    if dtype == "float16":
        return tuple(v.astype(upcast(dtype, m.dtype)) for v, m in zip(results, [shift, *models]))
    return tuple(results)


def batch_normalization_test(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mean: TensorLike,
    var: TensorLike,
    axes: str | Iterable[int] = "per-activation",
    epsilon: float | Tensor = 1e-4,
) -> Tensor:
    """The same as the result of `batch_normalization_train`, with a given mean and variance."""
    x = as_tensor_variable(inputs)
    gamma, beta, mean, var = _lined_up(
        x, _axes(axes, x.ndim), gamma=gamma, beta=beta, mean=mean, var=var
    )
    return (x - mean) * (gamma * _inverse_deviation(var, epsilon)) + beta

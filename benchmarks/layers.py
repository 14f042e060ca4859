"""The parts of a transformer beside their formulas by hand, and what `theano.recompute` saves.

Each time is that of the value and the gradients, in float32, at the sizes of GPT-2.
"""

from __future__ import annotations

import timeit
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np

import theano
import theano.tensor as T

BATCH, STEPS, WIDTH, HEADS, WORDS, LAYERS = 4, 128, 768, 12, 50257, 6
rng = np.random.default_rng(0)


def normal(*shape: int) -> np.ndarray:
    return rng.standard_normal(shape, "float32")


def norm_by_hand(x: Any, gain: Any, shift: Any) -> Any:
    centred = x - x.mean(1, keepdims=True)
    return centred / T.sqrt((centred**2).mean(1, keepdims=True) + 1e-5) * gain + shift


def attention_by_hand(*parts: Any) -> Any:
    q, k, v = (x.reshape((BATCH * HEADS, STEPS, -1)) for x in parts)
    mask = np.triu(np.full((STEPS, STEPS), -1e4, "float32"), 1)
    scores = T.batched_dot(q, k.dimshuffle(0, 2, 1)) * (WIDTH // HEADS) ** -0.5 + mask
    weights = T.nnet.softmax(scores.reshape((-1, STEPS))).reshape(scores.shape)
    return T.batched_dot(weights, v).reshape(parts[0].shape)


def with_gradients(form: Callable[..., Any], arrays: list[np.ndarray]) -> Callable[[], Any]:
    inputs = [T.TensorType(a.dtype, [False] * a.ndim)() for a in arrays]
    cost = (form(*inputs) ** 2).sum()
    slopes = T.grad(cost, [x for x in inputs if x.dtype == "float32"])
    function = theano.function(inputs, [cost, *slopes])
    return lambda: function(*arrays)


def seconds(step: Callable[[], Any]) -> float:
    return min(timeit.repeat(step, number=1, repeat=7))


def compare_layers() -> None:
    rows = BATCH * STEPS
    for name, ours, by_hand, arrays in [
        (
            "gelu",
            T.nnet.gelu,
            lambda h: h * (1 + T.erf(h * 0.5**0.5)) / 2,
            [normal(rows, 4 * WIDTH)],
        ),
        (
            "gelu, tanh",
            lambda h: T.nnet.gelu(h, "tanh"),
            lambda h: h * (1 + T.tanh(0.79788456 * (h + 0.044715 * h**3))) / 2,
            [normal(rows, 4 * WIDTH)],
        ),
        (
            "layer_norm",
            T.nnet.layer_norm,
            norm_by_hand,
            [normal(rows, WIDTH), normal(WIDTH), normal(WIDTH)],
        ),
        (
            "attention",
            lambda *parts: T.nnet.attention(*parts, causal=True),
            attention_by_hand,
            list(normal(3, BATCH, HEADS, STEPS, WIDTH // HEADS)),
        ),
        (
            "cross_entropy",
            T.nnet.cross_entropy,
            lambda z, y: -T.log(T.nnet.softmax(z))[T.arange(y.shape[0]), y],
            [normal(rows, WORDS), rng.integers(WORDS, size=rows)],
        ),
    ]:
        steps = [with_gradients(form, arrays) for form in (ours, by_hand)]
        np.testing.assert_allclose(steps[0]()[0], steps[1]()[0], 1e-4)
        print(f"{name:14} {seconds(steps[0]) / seconds(steps[1]):.2f} of the time by hand")


def block(x: Any, up: Any, down: Any) -> Any:
    heads = T.nnet.layer_norm(x).reshape((BATCH, STEPS, HEADS, -1)).swapaxes(1, 2)
    x = x + T.nnet.attention(heads, heads, heads, causal=True).swapaxes(1, 2).reshape(x.shape)
    return x + T.nnet.gelu(T.nnet.layer_norm(x) @ up) @ down


def time_and_peak(layer: Callable[..., Any]) -> np.ndarray:
    """Measure a step of gradient descent on a stack of `layer`."""
    x = h = T.ftensor3()
    shapes = [(WIDTH, 4 * WIDTH), (4 * WIDTH, WIDTH)] * LAYERS
    weights = [theano.shared(normal(*shape) / 50) for shape in shapes]
    for up, down in zip(weights[::2], weights[1::2]):
        h = layer(h, up, down)
    slopes = T.grad((h**2).mean(), weights)
    step = theano.function([x], updates=[(w, w - 1e-4 * g) for w, g in zip(weights, slopes)])
    data = normal(BATCH, STEPS, WIDTH)
    tracemalloc.start()
    step(data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return np.array([seconds(lambda: step(data)), peak])


if __name__ == "__main__":
    theano.config.floatX = "float32"
    compare_layers()
    time, memory = time_and_peak(theano.recompute(block)) / time_and_peak(block)
    print(f"recompute      {time:.2f} of the time and {memory:.2f} of a call's peak memory")

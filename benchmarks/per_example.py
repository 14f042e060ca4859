#!/usr/bin/env python3
"""Per-example gradients by `theano.vmap`, beside JAX's ``jit(vmap(grad))``.

    per_example.py [PYTHON_WITH_JAX]

Each network has two tasks, in float32: to return the gradients of all examples, and to return their
sum after each is clipped to a norm of 1. Each system runs in a process of its own. A time is the
median of the calls in one second, after a second of calls. The results must agree.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

BATCH = 64
#: The shape of an example and of each layer's weights. Pooling follows each convolution.
NETWORKS = {
    "perceptron": [(784,), (784, 256), (256, 256), (256, 10)],
    "lenet": [(1, 28, 28), (20, 1, 5, 5), (50, 20, 5, 5), (800, 100), (100, 10)],
    "convnet": [(3, 32, 32), (32, 3, 3, 3), (64, 32, 3, 3), (64, 64, 3, 3), (256, 10)],
}
Step = Callable[[], Any]


def loss(xp: Any, convolve: Any, pool: Any, params: Any, x: Any, label: Any) -> Any:
    for k, (w, b) in enumerate(zip(params[::2], params[1::2])):
        x = xp.maximum(x, 0) if k else x
        if w.ndim == 4:
            x = pool(convolve(x[None], w))[0] + b[:, None, None]
        else:
            x = xp.dot(x.flatten(), w) + b
    return xp.log(xp.exp(x - x.max()).sum()) + x.max() - x[label]


def clipped_sum(xp: Any, gradients: list[Any]) -> list[Any]:
    norms = xp.sqrt(sum((g**2).sum(tuple(range(1, g.ndim))) for g in gradients))
    return [xp.tensordot(1 / xp.maximum(norms, 1), g, 1) for g in gradients]


def by_theano(params: list[np.ndarray], xs: np.ndarray, labels: np.ndarray, clips: bool) -> Step:
    import theano
    import theano.tensor as T
    from theano.tensor.signal.pool import pool_2d

    def gradient(x: Any, label: Any) -> Any:
        layers = (
            lambda x, w: T.nnet.conv2d(x, w, filter_flip=False),
            lambda x: pool_2d(x, (2, 2), True),
        )
        return T.grad(loss(T, *layers, shared, x, label), shared)

    shared = [theano.shared(p) for p in params]
    inputs = [T.TensorType(a.dtype, [False] * a.ndim)() for a in (xs, labels)]
    gradients = theano.vmap(gradient)(*inputs)
    function = theano.function(inputs, clipped_sum(T, gradients) if clips else gradients)
    return lambda: function(xs, labels)


def by_jax(params: list[np.ndarray], xs: np.ndarray, labels: np.ndarray, clips: bool) -> Step:
    import jax
    import jax.numpy as jnp
    from jax import lax

    def convolve(x: Any, w: Any) -> Any:
        return lax.conv(x, w, (1, 1), "VALID")

    def pool(x: Any) -> Any:
        return lax.reduce_window(x, -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID")

    @jax.jit
    def function(*given: Any) -> Any:
        gradient = jax.grad(lambda *one: loss(jnp, convolve, pool, *one))
        gradients = jax.vmap(gradient, (None, 0, 0))(*given)
        return clipped_sum(jnp, gradients) if clips else gradients

    given = jax.device_put((params, xs, labels))
    return lambda: jax.block_until_ready(function(*given))


def job(network: str) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    rng, params = np.random.default_rng(0), []
    example, *layers = NETWORKS[network]
    for shape in layers:
        width = shape[0] if len(shape) == 4 else shape[1]
        params += [rng.standard_normal(shape) * (width / np.prod(shape)) ** 0.5, np.zeros(width)]
    xs, labels = rng.standard_normal((BATCH, *example), "float32"), rng.integers(10, size=BATCH)
    return [p.astype("float32") for p in params], xs, labels.astype("int32")


def timed(step: Step) -> dict[str, float]:
    walls, cpus, end = [], [], time.perf_counter() + 1
    while time.perf_counter() < end:
        wall, cpu = time.perf_counter(), time.process_time()
        step()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return {"wall": statistics.median(walls), "cpu": statistics.mean(cpus)}


def measure(system: str) -> dict[str, dict[str, float]]:
    figures = {}
    for network in NETWORKS:
        for task in ("all", "clipped"):
            step = {"theano": by_theano, "jax": by_jax}[system](*job(network), task == "clipped")
            size = sum(float(np.square(np.asarray(g, "float64")).sum()) for g in step())
            timed(step)
            figures[f"{network}, {task}"] = {**timed(step), "size": size}
    return figures


def main() -> int:
    if sys.argv[1:2] == ["--measure"]:
        print(json.dumps(measure(sys.argv[2])))
        return 0
    pythons = {"theano": sys.executable, "jax": (sys.argv[1:] or [sys.executable])[0]}
    ours, theirs = (
        json.loads(subprocess.check_output([python, __file__, "--measure", system]))
        for system, python in pythons.items()
    )
    print(f"{'ms a call':22}{'theano':>9}{'jax':>9}{'ratio':>7}{'of CPU time':>13}")
    for name, a in ours.items():
        b = theirs[name]
        times = f"{a['wall'] * 1e3:9.2f}{b['wall'] * 1e3:9.2f}"
        print(f"{name:22}{times}{a['wall'] / b['wall']:7.2f}{a['cpu'] / b['cpu']:13.2f}")
        np.testing.assert_allclose(a["size"], b["size"], 1e-3, err_msg="the results differ")
    return 0


if __name__ == "__main__":
    sys.exit(main())

"""Other shapes, dtypes and models than the main workloads': ``run.py --module variety``."""

from __future__ import annotations

import numpy as np
from workloads import Job, normal, rng


def perceptron(batch: int, sizes: list[int], dtype: str) -> Job:
    """Dense layers of these `sizes`, with rectifiers between them."""

    def fn(xp, *values):
        *params, x, y = values
        for k in range(0, len(params), 2):
            x = xp.dot(xp.relu(x) if k else x, params[k]) + params[k + 1]
        return xp.nll(x, y)

    shapes = [shape for m, n in zip(sizes, sizes[1:]) for shape in ((m, n), (n,))]
    params = [normal(*shape, scale=shape[0] ** -0.5, dtype=dtype) for shape in shapes]
    data = [normal(batch, sizes[0], dtype=dtype), rng.randint(sizes[-1], size=batch)]
    return Job("train", fn, data, params)


def wide_mlp() -> Job:
    """Layers of 1,024 units on batches of 256: bound by large products."""
    return perceptron(256, [1024, 1024, 1024, 100], "float32")


def deep_mlp() -> Job:
    """Ten layers of 64 units in float64, on batches of 32."""
    return perceptron(32, [64] * 10 + [10], "float64")


def online_mlp() -> Job:
    """One example at a time through 784-300-10."""
    return perceptron(1, [784, 300, 10], "float32")


def attention() -> Job:
    """A transformer block: 8 sequences of 128, 4 heads of 32, layer normalisation."""
    batch, length, heads, width = 8, 128, 4, 128

    def norm(xp, x):
        centred = x - xp.mean(x, 1)
        return centred / xp.sqrt(xp.mean(centred**2, 1) + np.float32(1e-5))

    def fn(xp, wq, wk, wv, wo, w1, w2, x):
        def split(a):
            return a.reshape((batch, length, heads, -1)).swapaxes(1, 2).reshape((-1, length, 32))

        q, k, v = (split(xp.dot(norm(xp, x), w)) for w in (wq, wk, wv))
        scores = xp.bmm(q, k.swapaxes(1, 2)) * np.float32(32**-0.5)
        weights = xp.softmax(scores.reshape((-1, length))).reshape((-1, length, length))
        mixed = xp.bmm(weights, v).reshape((batch, heads, length, -1)).swapaxes(1, 2)
        x = x + xp.dot(mixed.reshape((-1, width)), wo)
        return ((x + xp.dot(xp.relu(xp.dot(norm(xp, x), w1)), w2)) ** 2).mean()

    shapes = [(width, width)] * 4 + [(width, 4 * width), (4 * width, width)]
    params = [normal(*shape, scale=0.05) for shape in shapes]
    return Job("train", fn, [normal(batch * length, width)], params)


def words() -> Job:
    """A language model: embeddings of four words, then a softmax over 10,000."""

    def fn(xp, table, w, v, context, y):
        return xp.nll(xp.dot(xp.tanh(xp.dot(table[context].reshape((64, -1)), w)), v), y)

    params = [normal(*shape, scale=0.05) for shape in [(10000, 64), (256, 128), (128, 10000)]]
    return Job("train", fn, [rng.randint(10000, size=(64, 4)), rng.randint(10000, size=64)], params)


def resnet() -> Job:
    """A strided stem and a bottleneck block, on 8 colour images of 64x64."""

    def fn(xp, stem, narrow, middle, widen, w, x, y):
        x = xp.relu(xp.conv(x, stem, 2, 3, 1))
        h = xp.relu(xp.conv(xp.relu(xp.conv(x, narrow)), middle, 1, 1, 1))
        return xp.nll(xp.dot(xp.relu(x + xp.conv(h, widen)).mean((2, 3)), w), y)

    shapes = [(128, 3, 7, 7), (32, 128, 1, 1), (32, 32, 3, 3), (128, 32, 1, 1), (128, 10)]
    params = [normal(*shape, scale=0.05) for shape in shapes]
    return Job("train", fn, [normal(8, 3, 64, 64), rng.randint(10, size=8)], params)


def mobile() -> Job:
    """Two depthwise separable layers, one strided, on 16 maps of 64 channels of 28x28."""

    def fn(xp, d1, p1, d2, p2, x):
        x = xp.relu(xp.conv(xp.conv(x, d1, 1, 1, 64), p1))
        return (xp.conv(xp.conv(x, d2, 2, 1, 128), p2) ** 2).mean()

    shapes = [(64, 1, 3, 3), (128, 64, 1, 1), (128, 1, 3, 3), (256, 128, 1, 1)]
    return Job("train", fn, [normal(16, 64, 28, 28)], [normal(*s, scale=0.1) for s in shapes])


def rnn() -> Job:
    """A plain recurrent layer of 50 units in float64, on one sequence of 500 steps."""

    def fn(xp, w, u, xs, h0):
        states = xp.scan(lambda x, h: (xp.tanh(xp.dot(x, w) + xp.dot(h, u)),), xs, [h0])
        return (states[0] ** 2).mean()

    params = [normal(n, 50, scale=0.1, dtype="float64") for n in (20, 50)]
    return Job("train", fn, [normal(500, 20, dtype="float64"), np.zeros(50)], params)


def mixture() -> Job:
    """The likelihood of 5,000 points in 4 dimensions under 8 Gaussians: short inner axes."""

    def fn(xp, means, log_sd, x):
        z = (x[:, None] - means) * xp.exp(-log_sd)
        return xp.log(xp.exp((-0.5 * z**2 - log_sd).sum(2)).sum(1)).sum()

    params = [normal(8, 4, scale=0.3, dtype="float64") for _ in range(2)]
    return Job("grad", fn, [normal(5000, 4, dtype="float64")], params)


def nbody() -> Job:
    """The energy of 500 points in space, and the forces."""

    def fn(xp, x):
        return (1 / xp.sqrt(((x[:, None] - x[None]) ** 2).sum(2) + 0.1)).sum()

    return Job("grad", fn, [], [normal(500, 3, dtype="float64")])


def columns() -> Job:
    """Standardise the columns of a matrix of 4,096 by 256."""

    def fn(xp, x):
        centred = x - xp.mean(x, 0)
        return centred / xp.sqrt(xp.mean(centred**2, 0))

    return Job("eval", fn, [normal(4096, 256)])


def stencil() -> Job:
    """One step of diffusion on a grid of 1,000 by 1,000."""

    def fn(xp, u):
        around = u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]
        return u[1:-1, 1:-1] + np.float32(0.1) * (around - 4 * u[1:-1, 1:-1])

    return Job("eval", fn, [normal(1000, 1000)])


def symmetric() -> Job:
    """A matrix of 1,000 by 1,000 plus its transpose."""
    return Job("eval", lambda xp, a: a + a.T, [normal(1000, 1000)])


def waves() -> Job:
    """Sines, cosines and a selection, on 300,000 doubles."""

    def fn(xp, a, b):
        return xp.where(a > b, xp.sin(a) * xp.cos(b), xp.sqrt(a * a + b * b))

    return Job("eval", fn, [normal(300000, dtype="float64") for _ in range(2)])


def factors() -> Job:
    """Matrix factorisation from 20,000 ratings: gathers and scatters of rows."""

    def fn(xp, u, v, i, j, r):
        return (((u[i] * v[j]).sum(1) - r) ** 2).mean()

    data = [rng.randint(2000, size=20000), rng.randint(1000, size=20000), normal(20000)]
    return Job("train", fn, data, [normal(2000, 32), normal(1000, 32)])


ALL = [wide_mlp, deep_mlp, online_mlp, attention, words, resnet, mobile, rnn, mixture, nbody]
ALL += [columns, stencil, symmetric, waves, factors]

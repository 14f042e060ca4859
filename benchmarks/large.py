"""Two networks at their published sizes, with random weights: memory matters as much as time."""

from __future__ import annotations

import numpy as np
from models import normalise, weights
from workloads import Job, normal, rng

f32 = np.float32


def resnet50() -> Job:
    """ResNet-50 on 8 images of 224x224, trained by gradient descent."""
    blocks, channels = [], 64
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for index in range(count):
            blocks.append((channels, width, 2 if index == 0 and width > 64 else 1))
            channels = 4 * width
    filters = [(64, 3, 7, 7)]
    for before, width, _ in blocks:
        filters += [(width, before, 1, 1), (width, width, 3, 3), (4 * width, width, 1, 1)]
        filters += [(4 * width, before, 1, 1)] * (before != 4 * width)
    params = weights((channels, 1000))
    for shape in filters:
        # Small gains and a small loss keep the first steps tame, so that results can be compared.
        params += [*weights(shape), np.full(shape[0], 0.3, f32), normal(shape[0], scale=0.1)]

    def fn(xp, last, *rest):
        *params, x, y = rest
        take = iter(params).__next__

        def layer(x, stride=1, pad=0):
            return xp.batch_norm(xp.conv(x, take(), stride, pad), take(), take())

        x = xp.max_pool(xp.relu(layer(x, 2, 3)), 3, 2, 1)
        for before, width, stride in blocks:
            h = layer(xp.relu(layer(xp.relu(layer(x)), stride, 1)))
            x = xp.relu(h + (x if before == 4 * width else layer(x, stride)))
        return xp.nll(xp.dot(x.mean((2, 3)), last), y) * f32(0.01)

    return Job("train", fn, [normal(8, 3, 224, 224), rng.randint(1000, size=8)], params)


def gpt2() -> Job:
    """Six layers of GPT-2, whose output shares its embedding, on 4 texts of 128 tokens; Adam."""
    batch, steps, n, heads, words = 4, 128, 768, 12, 50257

    def fn(xp, table, places, *rest):
        *params, tokens, targets, mask = rest
        take = iter(params).__next__

        def norm(x):
            return normalise(xp, x, 1) * take()[None] + take()[None]

        def dense(x):
            return xp.dot(x, take()) + take()[None]

        def split(a):
            a = xp.transpose(a.reshape((batch, steps, heads, -1)), 0, 2, 1, 3)
            return a.reshape((batch * heads, steps, -1))

        x = (table[tokens].reshape((batch, steps, n)) + places[None]).reshape((-1, n))
        for _ in range(6):
            a = dense(norm(x))
            q, k, v = (split(a[:, i * n : (i + 1) * n]) for i in range(3))
            scores = xp.bmm(q, xp.transpose(k, 0, 2, 1)) * f32(64**-0.5) + mask[None]
            a = xp.bmm(xp.softmax(scores.reshape((-1, steps))).reshape((-1, steps, steps)), v)
            a = xp.transpose(a.reshape((batch, heads, steps, -1)), 0, 2, 1, 3)
            x = x + dense(a.reshape((-1, n)))
            h = dense(norm(x))
            x = x + dense(h * (1 + xp.tanh(f32(0.79788456) * (h + f32(0.044715) * h**3))) / 2)
        return xp.nll(xp.dot(norm(x), table.T), targets)

    def gain():
        return [np.ones(n, f32), np.zeros(n, f32)]

    def affine(a, b):
        return [normal(a, b, scale=0.02), np.zeros(b, f32)]

    params = affine(words, n)[:1] + affine(steps, n)[:1]
    for _ in range(6):
        params += [*gain(), *affine(n, 3 * n), *affine(n, n)]
        params += [*gain(), *affine(n, 4 * n), *affine(4 * n, n)]
    data = [rng.randint(words, size=batch * steps) for _ in range(2)]
    return Job("adam", fn, [*data, np.triu(np.full((steps, steps), -1e4, f32), 1)], params + gain())


ALL = [resnet50, gpt2]

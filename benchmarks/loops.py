"""Further recurrent workloads, for ``run.py --module loops``."""

from __future__ import annotations

import numpy as np
from workloads import Job, garch, lstm, normal


def gru() -> Job:
    """A GRU of 128 units over 50 steps, batches of 32."""
    n = 128

    def fn(xp, w, u, v, b, xs, h0):
        def step(x, h):
            drive = xp.dot(x, w) + b
            gates = xp.sigmoid(drive[:, : 2 * n] + xp.dot(h, u))
            reset, update = gates[:, :n], gates[:, n:]
            proposal = xp.tanh(drive[:, 2 * n :] + xp.dot(reset * h, v))
            return (update * h + (1 - update) * proposal,)

        return (xp.scan(step, xs, [h0])[0] ** 2).mean()

    params = [*(normal(n, k * n, scale=0.05) for k in (3, 2, 1)), normal(3 * n)]
    return Job("train", fn, [normal(50, 32, n), normal(32, n)], params)


def hmm() -> Job:
    """The forward pass of a hidden Markov model of 8 states over 1,000 steps, and its gradient."""
    n = 8

    def fn(xp, logits, means, ys, start, zero):
        moves = xp.softmax(logits)

        def step(y, belief, _):
            joint = xp.dot(belief, moves) * xp.exp(-0.5 * (y - means) ** 2)
            return joint / joint.sum(), xp.log(joint.sum())

        return xp.scan(step, ys, [start, zero])[1].sum()

    data = [normal(1000, dtype="float64"), np.full(n, 1 / n), np.asarray(0.0)]
    return Job("grad", fn, data, [normal(n, n, dtype="float64"), normal(n, dtype="float64")])


ALL = [lstm, gru, garch, hmm]

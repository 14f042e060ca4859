"""What the ranks run, as ``python -m theano.tests.distributed.jobs NAME...``."""

import os
import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import distributed as D
from theano.configdefaults import thread_count
from theano.tensor import io
from theano.tests.support import FAST, assert_close, op_names, sample

RANK, SIZE = D.rank(), D.size()


def trained(data, seed, is_parallel):
    parameters = w, v, b = [theano.shared(sample(*s, seed=seed)) for s in ((3, 3000), (3000,), ())]
    x = T.dmatrix()
    cost = ((T.tanh(T.dot(x[:, :3], w)).dot(v) / 100 + b - x[:, 3]) ** 2).mean()
    gradients = T.grad(cost, parameters)
    if is_parallel:
        D.synchronize(parameters)
        gradients = D.average_gradients(gradients, x.shape[0] if len(data) % SIZE else None)
    step = theano.function([x], [], FAST, [(p, p - 0.1 * g) for p, g in zip(parameters, gradients)])
    assert op_names(step)["Collective"] == is_parallel
    for _ in range(5):
        step(D.shard(data) if is_parallel else data)
    return [p.get_value() for p in parameters]


def train():
    for data in (sample(8, 4), sample(3, 4)):
        for got, want in zip(trained(data, RANK, True), trained(data, 0, False)):
            assert_close(got, want)


def collectives():
    x, own = T.dvector(), np.array([RANK + 1.0])
    total = SIZE * (SIZE + 1) / 2
    outputs = [
        *(D.allreduce(x, op) for op in ("sum", "mean", "max", "min")),
        *D.allreduce([T.constant([RANK + 1], dtype="int32"), x[::-1]]),
        D.broadcast(x, SIZE - 1),
        T.grad((D.allreduce(x) * own).sum(), x),
        T.grad((D.broadcast(x) * own).sum(), x),
    ]
    wanted = [total, total / SIZE, SIZE, 1, total, total, SIZE, total, 0 if RANK else total]
    way = -1 if RANK % 2 else 1
    for mode in ("FAST_RUN", "FAST_COMPILE"):
        assert theano.function([x], outputs[::way], mode)(own)[::way] == wanted


def cores():
    assert thread_count() == max(len(os.sched_getaffinity(0)) // SIZE, 1)


def messages():
    x, peer, value = T.dmatrix(), RANK ^ 1, sample(300, 300)
    mode = theano.Mode(theano.gof.link.VM_Linker(use_cloop=True, schedule=io.mpi_schedule))
    sent = [io.send(x.T, peer, 1), io.send(x + 1, peer, 2)]
    received = [io.recv((300, 300), "float64", peer, tag) * 2 for tag in (2, 1)]
    f = theano.function([x], sent + received, mode)
    for scale in (1, 2):
        want = scale * (value + peer)
        assert_close(f(scale * (value + RANK))[2:], [2 * want + 2, 2 * want.T])
    if RANK % 2:
        theano.function([], io.send(np.ones(2), peer, 3))()
    else:
        with pytest.raises(ValueError, match="expected 24 bytes"):
            io.recv((3,), "float64", peer, 3).eval()


def fail():
    if RANK == 1:
        raise KeyError("only this rank fails")
    io.recv((), "float64", 1, 0).eval()


def leave():
    if RANK == 1:
        sys.exit()
    D.allreduce(1.0).eval()


def disagree():
    D.allreduce(np.ones(2 + RANK)).eval()


if __name__ == "__main__":
    for name in sys.argv[1:]:
        globals()[name]()
    print("finished")

"""What the ranks run, as ``python -m theano.tests.distributed.jobs NAME...``."""

import gc
import os
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import theano
import theano.tensor as T
from theano import distributed as D
from theano.configdefaults import cpu_quota, thread_count
from theano.distributed import collectives as collective_ops
from theano.tensor import io
from theano.tensor import messages as transfers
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
    assert thread_count() == max(min(len(os.sched_getaffinity(0)), cpu_quota() or 1e9) // SIZE, 1)
    libraries = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    assert {pool["num_threads"] for pool in libraries} == {thread_count()}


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


def dtypes():
    x = T.dvector()
    narrow = [np.full(2, 127, "int8"), np.full(2, 255, "uint8"), np.ones(2, "bool")]
    for value in [*narrow, np.full(2, 2**31 - 1, "int32"), np.full(2, 8192, "float16")]:
        assert (D.allreduce(value).eval() == SIZE * float(value[0])).all()
        for mean in (D.allreduce(value, "mean"), D.average_gradients(value, 300.5)):
            assert (mean.eval() == value).all()
    assert D.allreduce(np.int64(2**62), "mean").eval() == 2**62
    assert D.average_gradients(x > 0, 200 if RANK else 0.5).eval({x: [RANK]}) == pytest.approx(
        200 * (SIZE - 1) / (200 * (SIZE - 1) + 0.5)
    )
    for dtype in ("bool", "uint8", "uint64", "int8", "float16", "float32", "float64"):
        special = [np.nan, -np.nan, -np.inf] if dtype[0] == "f" else []
        rows = np.array([[-1, *(v if r == k else 1 - r for v in special for k in (0, 1)), -r]
                         for r in range(SIZE)]).astype(dtype)  # fmt: skip
        for op in ("max", "min"):
            got = D.allreduce(theano.shared(rows[RANK]), op).eval()
            np.testing.assert_array_equal(got, getattr(rows, op)(0), strict=True)


def other_kinds():
    world, peer = transfers.mpi().COMM_WORLD, RANK ^ 1
    wrong = [np.ones((2, 3), "int64"), np.ones((3, 2)), np.ones((2, 4)), np.ones((2, 6), "float32")]
    right = [np.ones((2, 3), dtype) for dtype in ("bool", "float16", "complex64")] + [np.ones(0)]
    if RANK % 2:
        for value in wrong + right:
            io.send(theano.shared(value), peer, 4).eval()
        for count in (2, 3, 1):
            world.Send(np.ones(count), peer, 5)
        io.send(np.ones(2), peer, 6).eval()
        return
    for value in wrong:
        with pytest.raises(ValueError, match=f"sent one of {value.dtype}"):
            io.recv((2, 3), "float64", peer, 4).eval()
    for value in right:
        assert (io.recv(value.shape, value.dtype, peer, 4).eval() == value).all()
    assert io.recv((2,), "float64", peer, 5).eval().tolist() == [1, 1]
    for complaint in ("sent more", "sent fewer"):
        with pytest.raises(ValueError, match=complaint):
            io.recv((2,), "float64", peer, 5).eval()
    world.Recv(bare := np.zeros(2), peer, 6)
    world.Recv(label := bytearray(21), peer, world.Get_attr(transfers.mpi().TAG_UB) - 6)
    assert bare.tolist() == [1, 1] and label == b"float64 of shape (2,)"


def failed_call():
    world, peer, i = transfers.mpi().COMM_WORLD, RANK ^ 1, T.lscalar()
    mode = theano.Mode(theano.gof.link.VM_Linker(use_cloop=True, schedule=io.mpi_schedule))
    transfer = io.send(T.ones(100) * i, peer, 7) if RANK % 2 else io.recv((100,), float, peer, 7)
    f = theano.function([i], [transfer, T.arange(3)[i]], mode)
    for sent, is_early in [(1, False), (2, True)]:
        if RANK % 2 and is_early:
            f(sent)
        world.Barrier()
        if not RANK % 2:
            with pytest.raises(IndexError):
                f(7)
        gc.collect()
        unrelated = [np.zeros(100) for _ in range(50)]
        world.Barrier()
        if RANK % 2 and not is_early:
            f(sent)
        world.Barrier()
        assert not np.any(unrelated) and (RANK % 2 or (f(0)[0] == sent).all())


def in_pieces():
    transfers.MOST_BYTES = collective_ops.MOST_BYTES = 100
    value = sample(7, 11)
    assert_close([D.allreduce(value, "mean").eval(), D.broadcast(value + RANK).eval()], [value] * 2)
    if RANK % 2:
        io.send(value, RANK - 1, 8).eval()
    else:
        assert_close(io.recv(value.shape, "float64", RANK + 1, 8).eval(), value)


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

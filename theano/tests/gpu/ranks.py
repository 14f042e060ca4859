"""What each rank of ``test_ranks.py`` runs."""

import warnings

import numpy as np

import theano
import theano.tensor as T
from theano import distributed as D
from theano.gpu import open_device
from theano.tests.gpu.stand_in.values import sharing_memory
from theano.tests.gpu.support import MODE, using


def exchange(mode=MODE):
    w, x = theano.shared(np.zeros((3, 2))), T.dmatrix()
    first, second = D.allreduce([x * 2, x.T * 3])
    f = theano.function([x], [second, D.broadcast(x, 1)], updates={w: w + first}, mode=mode)
    base = np.arange(6.0).reshape(3, 2)
    for step in range(1, 6):
        second, third = f(base * step + D.rank())
        assert np.array_equal(second, (2 * step * base.T + 1) * 3)
        assert np.array_equal(third, base * step + 1)
    assert np.array_equal(w.get_value(), 60 * base + 10)
    return f


def branch():
    """A tape that gave up on one rank would make its exchange twice."""
    x = T.dvector()
    total = D.allreduce(x * 2)
    f = theano.function([x], theano.ifelse.ifelse(total[0] > x[1], total, -total), mode=MODE)
    for bound in (0, 0, 0, 9 * D.rank(), 0):
        assert f([1, bound])[0] == (-4 if bound else 4)


def main():
    device = open_device("opencl0:0")
    with using(context := sharing_memory(device)):
        calls, f = context.stand_in.calls, exchange()
        assert (calls.count("ncclAllReduce"), calls.count("ncclBroadcast")) == (10, 5)
        assert f.fn._latest.native.runs
        try:
            f(np.ones((3, 2))) if D.rank() else D.allreduce(np.arange(3)).eval()
        except RuntimeError as error:
            print(error)
        branch()
        calls.clear()
        exchange(MODE.excluding("gpu") if D.rank() else MODE)
        assert not calls
    with using(context := sharing_memory(device)), warnings.catch_warnings(record=True) as given:
        context.identity = lambda: b"the same"
        exchange()
        assert not any("nccl" in name for name in context.stand_in.calls)
        assert sum("share a GPU" in str(warning.message) for warning in given) == 1
    print("finished")


if __name__ == "__main__":
    main()

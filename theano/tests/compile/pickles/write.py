"""Writes the samples of the current pickle format, which every later release must load.

Run it when ``FORMAT_VERSION`` is raised or a program is added. It never replaces a sample.
"""

import pickle
from pathlib import Path

import numpy as np

import theano
import theano.tensor as T
from theano.gof.pickling import FORMAT_VERSION
from theano.tests.compile.pickles import programs


def graph():
    x, w, y = T.dmatrix("x"), T.dmatrix("w"), T.lvector("y")
    p = T.nnet.softmax(T.dot(T.tanh(x[:, 1:]), w))
    cost = -T.log(p[T.arange(y.shape[0]), y]).mean() + T.maximum(w, 0).sum()
    return [x, w, y], [cost, T.grad(cost, w), p.argmax(1)]


def shared():
    row = theano.shared(np.array([[1, 2]], "float32"), "row", broadcastable=(True, False))
    count = theano.shared(3, "count")
    count.default_update = count + 1
    return row, count, theano.shared({"any": "object"})


def function():
    x, rate, total = T.dvector("x"), T.dscalar("rate"), theano.shared(np.ones(2), "total")
    inputs, mode = [x, theano.In(rate, value=2)], theano.compile.FAST_RUN.excluding("inplace")
    return theano.function(inputs, {"sum": total.sum()}, mode, {total: total + rate * x}), total


def variable():
    return T.frow("x")


if __name__ == "__main__":
    theano.config.traceback.limit = 0  # keeps this machine's paths out of the samples
    for build in (variable, graph, shared, function):
        path = Path(__file__).with_name(f"{build.__name__}_{FORMAT_VERSION}.pkl")
        if not path.exists():
            path.write_bytes(pickle.dumps(build(), protocol=4))
    for build in programs.ALL:
        path = Path(__file__).with_name(f"{build.__name__}_{FORMAT_VERSION}.pkl")
        if not path.exists():
            path.write_bytes(pickle.dumps(programs.sample(build), protocol=4))

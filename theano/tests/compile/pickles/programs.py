"""Small programs of each family that users store. `run` calls one.

The stored samples name `Model` and `_steep`, which must therefore stay in this module.
"""

import pickle

import numpy as np
import scipy.sparse

import theano
import theano.tensor as T
from theano import sparse, typed_list
from theano.compile import Method, Module
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tensor.signal import downsample, pool


def ramp(*shape):
    return np.sin(np.arange(1.0, 1 + np.prod(shape))).reshape(shape)


ARGUMENT = ramp(4, 4)


def _trained(x, cost, w, *outputs, updates=()):
    """A training step, so that the ops of the gradient are stored too."""
    updates = [*dict(updates).items(), (w, w - T.grad(cost, w) / 8)]
    return theano.function([x], [cost, T.grad(cost, x), *outputs], updates=updates)


def scan():
    x, w, count = T.dmatrix("x"), theano.shared(ramp(4, 4), "w"), theano.shared(0, "count")

    def step(row, older, old):
        new = T.tanh(T.dot(old, w) + row * older)
        return [new, new.sum()], {count: count + 1}

    (states, sums), updates = theano.scan(step, x, [{"initial": x[:2], "taps": [-2, -1]}, None])
    doubled, _ = theano.scan(
        lambda v: (2 * v, theano.scan_module.until(v > 9)), outputs_info=x[0, 0], n_steps=20
    )
    cost = states[-1].sum() + (sums**2).sum() + doubled[-1]
    return _trained(x, cost, w, doubled, count, updates=updates)


def condition():
    x, w = T.dmatrix("x"), theano.shared(0.5, "w")
    a, b = ifelse(w > 0, [x * w, 9 * w], [T.exp(x), w**2])
    return _trained(x, a.sum() + b, w)


def op_from_graph():
    x, a, b, w = *T.dmatrices("x", "a", "b"), theano.shared(ramp(4), "w")
    layer = theano.OpFromGraph([a, b], [T.tanh(T.dot(a, b) + w)])
    steep = theano.OpFromGraph([a], [a**2], inline=True, grad_overrides=_steep)
    return _trained(x, steep(layer(x, layer(x, x))).sum(), w)


def _steep(inputs, gradients):
    return [3 * gradients[0]]


def convolution():
    x, w = T.dmatrix("x"), theano.shared(ramp(2, 1, 3, 3), "w")
    images = x.reshape((1, 1, 4, 4))
    maps = T.nnet.conv2d(images, w, border_mode="half", filter_flip=False)
    one = T.ones((1, 2, 1, 1), "float64")
    parts = [
        downsample.max_pool_2d(T.nnet.relu(maps), (2, 2)),
        pool.pool_2d(maps, (3, 3), True, (2, 2), (1, 1), "average_exc_pad"),
        T.nnet.conv2d(images, w, border_mode="full", subsample=(2, 1)),
        T.nnet.conv3d(images[:, :, None], w[:, :, None]),
        T.nnet.bn.batch_normalization_train(maps, one, one, "spatial")[0][..., 0],
    ]
    return _trained(x, sum(T.tanh(part).sum() for part in parts), w)


def _drawing(streams, **options):
    x, w = T.dmatrix("x"), theano.shared(ramp(4), "w")
    kept = streams.binomial(x.shape, p=0.5, dtype="float64", **options)
    noisy, updates = theano.map(lambda row: row * w + streams.normal((4,), dtype="float64"), x)
    chosen = streams.multinomial(pvals=T.nnet.softmax(x), **options)
    others = streams.uniform((3,), dtype="float64"), chosen
    return _trained(x, (kept * noisy**2).sum(), w, *others, updates=updates)


def random_streams():
    return _drawing(RandomStreams(1))


def mrg_streams():
    return _drawing(MRG_RandomStreams(1), nstreams=4)  # the default state is large


def sparse_matrices():
    x, w = T.dmatrix("x"), theano.shared(ramp(4, 2), "w")
    links = theano.shared(scipy.sparse.csr_matrix(np.triu(ramp(4, 4))), "links")
    both = sparse.csr_from_dense(x) * links + links.T
    cost = sparse.structured_dot(both, w).sum() + sparse.dot(links, x).var() + sparse.sp_sum(both)
    return _trained(x, cost, w, sparse.dense_from_sparse(sparse.vstack([both, links[1:3]])))


def typed_lists():
    x = T.dmatrix("x")
    rows = typed_list.make_list([x[0], x[1]]).append(x[2, :2]).insert(0, x[3]).reverse()
    rows = rows.extend(rows[:1]).remove(x[1])
    return theano.function([x], [rows[0], rows[2], typed_list.length(rows), rows.count(x[2, :2])])


def linear_algebra():
    x, w = T.dmatrix("x"), theano.shared(ramp(4), "w")
    a = T.dot(x, x.T) + T.eye(4)
    solved = T.slinalg.solve_lower_triangular(T.slinalg.cholesky(a), w)
    cost = (solved**2).sum() + T.log(T.nlinalg.det(a)) + T.nlinalg.matrix_inverse(a).trace()
    return _trained(x, cost, w, T.nlinalg.eigh(a)[0], T.sort(x).cumsum(0), T.gammaln(a.diagonal()))


class Model(Module):
    def __init__(self):
        super().__init__()
        x, self.random, self.layers = T.dmatrix("x"), RandomStreams(1), [Module(w=T.dvector("w"))]
        w = self.layers[0].w
        self.step = Method([x], [T.dot(x, w)], {w: w + self.random.uniform((4,), dtype="float64")})

    def _instance_run(self, obj, x):
        return [*obj.step(x), obj.layers[0].w]


def module():
    return Model().make(layers=[{"w": ramp(4)}])


ALL = [
    scan,
    condition,
    op_from_graph,
    convolution,
    random_streams,
    mrg_streams,
    sparse_matrices,
    typed_lists,
    linear_algebra,
    module,
]


def run(program):
    """Return the results of one call."""
    return [np.array(value) for value in getattr(program, "run", program)(ARGUMENT)]


def sample(build):
    """Return the pickle of a program that has run once, and the results of its next two calls."""
    run(program := build())
    return pickle.dumps(program, protocol=4), [run(program), run(program)]

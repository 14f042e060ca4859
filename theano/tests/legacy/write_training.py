"""Writes ``training-<release>.pkl``, for ``xz``. Run it with an original Theano, 0.6 to 1.0.5.

The flags ``cxx=,optimizer=fast_compile`` keep it small. It has training graphs with the values
that the original gave them, references to functions and ops, and compiled functions.
"""

import gc
import importlib
import os
import pickle
import sys

import numpy as np
import scipy.sparse

import theano
import theano.sparse
import theano.tensor as T
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shared_randomstreams import RandomStreams

# Each is saved with the gradient of its sum of squares, in the releases that can compute both.
COSTS = """
    scan(lambda r, h: T.tanh(r + h.dot(s)), x, x[0])[0]
    scan(lambda r, h: T.tanh(r + h.dot(s)), x, x[0], go_backwards=True)[0][-1]
    scan(lambda h: T.sin(h.dot(s)), None, x, n_steps=5, truncate_gradient=2)[0][-1]
    scan(lambda a, b: T.sin(a * b), None, [dict(initial=x, taps=[-2, -1])], n_steps=4)[0]
    scan(lambda a, b: a * b, None, [dict(initial=T.tile(x, [2, 1]), taps=[-4, -2])], n_steps=5)[0]
    theano.map(lambda r: scan(lambda a, t: t * a + 1, r, s[0, 0])[0], x)[0]; conv2d(images, w)
    conv2d(images, w, border_mode="full")
    conv2d(images, w, (2, 2, 5, 5), (3, 2, 2, 2), subsample=(2, 2))
    conv2d(images, w, (2, 2, 5, 5), (3, 2, 2, 2), border_mode="full", subsample=(2, 3))
    T.nnet.conv.conv2d(images, w, (2, 2, 5, 5), (3, 2, 2, 2), "full", (2, 2))
    conv2d(images, w, border_mode="half", filter_flip=False, filter_dilation=(2, 1))
    T.nnet.conv3d(T.shape_padright(images), T.shape_padright(w)); pool(images, (2, 2))
    pool(images, (2, 2), True, (1, 2)); T.nnet.neighbours.images2neibs(w, (1, 2))
    pool(images, (2, 2), True, (2, 2), (1, 1), "average_inc_pad")
    pool(images, (3, 2), True, mode="sum"); T.nnet.bn.batch_normalization_train(x, s[:1], s[1:])[0]
    T.nnet.bn.batch_normalization(x, s, s, s, x)
    T.nnet.bn.batch_normalization_test(x, s[:1], s[1:], s[:1], x[:1])
    T.nnet.bn.batch_normalization(x, s, s, s, x, "high_mem"); T.nnet.softsign(x); T.nnet.elu(x - 1)
    T.nnet.crossentropy_softmax_1hot_with_bias(x, s[0], i)[0]
    T.nnet.categorical_crossentropy(T.nnet.softmax(x), i); T.nnet.hard_sigmoid(x)
    T.nnet.logsoftmax(x); x.max(0) + x.prod(1) + x.var(); x[i] + x[i, i]; T.concatenate([x, s])
    T.sort(x); T.tile(x, [1, 2]); T.extra_ops.cumsum(x, 0) + T.extra_ops.diff(x[0]).sum()
    T.extra_ops.repeat(x, 2, 0); T.tensordot(x, w, [[0], [1]]); T.batched_dot(w[0], w[1])
    linalg.eigh(x)[0]; linalg.det(x) * linalg.matrix_inverse(x); linalg.trace(x); linalg.pinv(x)
    T.slinalg.cholesky(x.dot(x)); T.slinalg.solve(x, s); T.erf(x) ** s; T.fft.rfft(x)
    S.structured_dot(sparse, x); S.dot(sparse, x); S.dense_from_sparse(sparse.T * x + sparse)
    S.sp_sum(S.structured_dot(sparse, S.csr_from_dense(x)), 0)
    T.extra_ops.fill_diagonal(x, s[0, 0]); theano.OpFromGraph([x], [T.exp(x) * x])(s)
    T.permute_row_elements(x, i)
"""
REFERENCES = """
    T.tanh T.nnet.sigmoid T.nnet.softmax T.nnet.softplus T.mean T.nnet.relu T.sqr T.max T.abs_
    T.nnet.hard_sigmoid linalg.matrix_inverse T.shape
"""


def module(*names):
    for name in names:
        try:
            return importlib.import_module("theano." + name)
        except ImportError:
            pass


def dumps(obj, protocol=2):
    """Each case has its own pickle, which holds none of the original's text or code, nor a path."""
    for item in gc.get_objects():
        if isinstance(item, (theano.Op, theano.gof.utils.scratchpad)):
            for key in ("__doc__", "func_codes", "func_files", "code_sections", "trace", "_c_code"):
                vars(item).pop(key, None)
    return pickle.dumps(obj, protocol)


def main():
    sys.setrecursionlimit(50000)
    for name in "slinalg fft nnet.bn nnet.corr nnet.neighbours extra_ops".split():
        module("tensor." + name)
    pools = module("tensor.signal.pool", "tensor.signal.downsample")
    rng = np.random.RandomState(0)
    x, i, images = inputs = [T.dmatrix("x"), T.lvector("i"), T.dtensor4("images")]
    values = [np.array([[2.0, 0.5], [0.5, 3.0]]), [1, 0], rng.rand(2, 2, 5, 5)]
    s, w = theano.shared(rng.rand(2, 2), "s"), theano.shared(rng.rand(3, 2, 2, 2), "w")
    sparse = theano.shared(scipy.sparse.csr_matrix([[0.0, 2], [3, 4]]), "sparse")
    names = dict(globals(), x=x, i=i, images=images, s=s, w=w, sparse=sparse, conv2d=T.nnet.conv2d)
    names["scan"], names["pool"] = theano.scan, getattr(pools, "pool_2d", None) or pools.max_pool_2d
    names["S"] = theano.sparse
    names["linalg"] = module("tensor.nlinalg", "sandbox.linalg.ops")
    mode = theano.Mode("py", "fast_compile" if theano.__version__.startswith("0.8") else None)
    saved = []
    for text in filter(None, map(str.strip, COSTS.replace("\n", ";").split(";"))):
        try:
            out = eval(text, names)
            slopes = T.grad((out**2).sum(), [x, images, s, w], disconnected_inputs="ignore")
            graph = dumps((inputs, [out] + slopes))
            run = theano.function(inputs, [out] + slopes, mode, on_unused_input="ignore")
            saved.append((text, graph + pickle.dumps((values, run(*values)), 2)))
        except Exception as error:
            print("left out: " + text + ": " + repr(error)[:70])
    for text in REFERENCES.split():
        try:
            item = eval(text, names)
            want = theano.function([x], item(x), mode)(values[0])
            saved.append(("reference " + text, dumps((item, values[0], want))))
        except Exception:
            print("left out: " + text)

    noise, streams = RandomStreams(3), MRG_RandomStreams(3)

    def step(row, h):
        drawn = 0 if theano.__version__.startswith("0.7") else noise.uniform((2,))  # unpicklable
        return T.tanh(row + h.dot(s)) + drawn + streams.uniform((2,), nstreams=2)

    states, updates = theano.scan(step, x, x[0])
    plain = theano.scan(lambda row, h: T.tanh(row + h.dot(s)), x, x[0])[0]
    updates[s] = s - 0.1 * T.grad(plain.sum(), s)
    train = theano.function([x], states, theano.Mode("py", "fast_compile"), updates, name="train")
    release = theano.__version__.split("-")[0].split("+")[0]
    path = os.path.join(os.path.dirname(os.path.abspath(__file__)), "training-%s.pkl" % release)  # noqa: UP031
    saved.append(("sparse", dumps(sparse, 0)))
    saved.append(("function", dumps((train, s))))
    saved.append(("calls", dumps([(train(values[0]), s.get_value()) for _ in "ab"])))
    with open(path, "wb") as file:
        pickle.dump([(text, bytearray(data)) for text, data in saved], file, 2)


if __name__ == "__main__":
    main()

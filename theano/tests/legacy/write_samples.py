"""Writes the sample files beside it. Run it with the original Theano 1.0.5, and no compiler."""

import gc
import os
import pickle
import sys

import numpy as np

import theano
import theano.tensor as T
import theano.tensor.slinalg
from theano.ifelse import ifelse
from theano.misc import pkl_utils
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tensor.signal.pool import pool_2d

EXPRESSIONS = """
    x.T.astype("float32") + 1; x.sum(0) * x.prod(); x.max(1) + x.argmax(0); x.min() / x.mean()
    T.all(x > 0) | T.any(x); x.dot(s); x[1:k, ::-1]; x[k - 1]; x[i]; x[i, i]; x[:, i]; x[x > 1]
    images[i, :, i]; T.set_subtensor(x[1:], 1); T.inc_subtensor(x[i], 1); x.reshape((k, -1))
    T.inc_subtensor(x[i, i], 1); T.concatenate([x.flatten(), x.shape]); T.zeros((k, 2)) + T.eye(k)
    T.arange(k); T.unbroadcast(x[None, :, :], 0); T.specify_shape(x, (2, 2)); T.nnet.softmax(x)
    T.nnet.logsoftmax(x); T.nnet.softplus(T.nnet.sigmoid(x)); T.nnet.relu(x); T.sort(x)
    T.argsort(x, 0); T.cumsum(x, 0); T.repeat(x, i, 0); T.tile(x, 2); T.nonzero(x)[1]; T.diag(x[0])
    T.diag(x); T.tril(x); T.batched_dot(images[0], images[1]); T.nlinalg.det(x); T.gammaln(x)
    T.nlinalg.matrix_inverse(x); T.slinalg.cholesky(x); T.slinalg.solve(x, s); T.round(x) // 2
    T.split(x, [1, 1], 2)[1]; ifelse(k, x, 2 * x); theano.gradient.grad_clip(x, -1, 1)
    T.opt.Assert()(x, k); T.switch(x > 1, T.maximum(x, 2), x.copy()); T.clip(x, 0, 1)
    T.grad(T.nnet.categorical_crossentropy(T.nnet.softmax(x), i).sum(), x)
    T.nnet.conv2d(images, images[:, :, :2, :2], border_mode="full"); pool_2d(images, (2, 2), True)
    theano.scan(lambda r, a: [a + r.dot(s), 2 * r], x, [x[0], None])[0][0]
    theano.scan(lambda a, b: a + b, None, [dict(initial=x, taps=[-2, -1])], n_steps=k + 2)[0]
    theano.scan(lambda a: (a * 2, theano.scan_module.until(a.sum() > 9)), None, x, n_steps=9)[0]
    MRG_RandomStreams(1).normal((2, 2), nstreams=4)
    MRG_RandomStreams(1).multinomial(pvals=T.nnet.softmax(x), nstreams=4)
    RandomStreams(1).normal((2,)); RandomStreams(1).permutation(n=4)
"""


def save(name, write):
    # The files hold data alone: none of the original's text or code, and no paths.
    for item in gc.get_objects():
        if isinstance(item, (theano.Op, theano.gof.utils.scratchpad)):
            for key in ("__doc__", "func_codes", "code_sections", "trace"):
                vars(item).pop(key, None)
    with open(os.path.join(os.path.dirname(os.path.abspath(__file__)), name), "wb") as file:
        write(file)


def main():
    sys.setrecursionlimit(50000)
    x, i, k, images = inputs = [T.dmatrix("x"), T.lvector("i"), T.lscalar("k"), T.dtensor4()]
    values = [np.array([[2.0, 0.5], [0.5, 3.0]]), [1, 0], 2, np.arange(64.0).reshape(2, 2, 4, 4)]
    s = theano.shared(np.arange(4.0).reshape(2, 2), "s")
    names = dict(globals(), x=x, i=i, k=k, images=images, s=s, ifelse=ifelse, pool_2d=pool_2d)
    texts = [text.strip() for text in EXPRESSIONS.replace("\n", ";").split(";") if text.strip()]
    outputs = [eval(text, names) for text in texts]
    mode = theano.Mode("py", theano.gof.Query(["fast_compile"]))
    results = theano.function(inputs, outputs, mode, no_default_updates=True)(*values)
    graphs = dict(inputs=inputs, values=values, cases=list(zip(texts, outputs, results)))
    save("graphs.pkl", lambda file: pkl_utils.dump(graphs, file, 2))

    streams = [MRG_RandomStreams(7), RandomStreams(7)]
    draws = [each.uniform((2,)) for each in streams]
    step = theano.function([theano.In(k, value=1)], s * k, updates=[(s, s + 1)], name="step")
    save("model.pkl", lambda file: pickle.dump((s, step, streams, draws), file, 2))
    save("parameters.pkl", lambda file: pickle.dump([s, theano.shared(3)], file, 0))
    save("unknown.pkl", lambda file: pickle.dump(T.nlinalg.pinv(x), file, 2))


if __name__ == "__main__":
    main()

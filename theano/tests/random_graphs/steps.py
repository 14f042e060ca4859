"""The expressions from which random graphs are put together."""

import numpy as np

import theano
import theano.tensor as T
from theano import sparse
from theano.ifelse import ifelse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor import nlinalg, nnet, slinalg
from theano.tensor.nnet.neighbours import images2neibs
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tensor.signal.pool import pool_2d

# Each step is an expression of earlier results a, b and c, a constant k, an axis of a, an index
# array i, a basic index s and a truth value t. One that does not apply to these is dropped.
_TENSOR = """
    a + b; a - b; a * b; a + b; a * b; a / b; -a; a + k; k - a; a * k; a / k; k / a; a ** 2; a ** k
    T.add(a, b, c); T.mul(a, b, k); (a + b) - b; (a * b) / b; abs(a); T.sqr(a); T.inv(a)
    T.sqrt(abs(a)); T.exp(a); T.tanh(a); T.log(1 + abs(a)); T.log(1 + T.exp(a)); T.exp(a) - 1
    T.sin(a); T.log(a); nnet.sigmoid(a); b / (1 + T.exp(a)); T.log(1 - nnet.sigmoid(a))
    nnet.sigmoid(-a) * T.exp(a); T.log(T.exp(a) + T.exp(b)); T.log(T.exp(a).sum(axis))
    nnet.softmax(a); T.log(nnet.softmax(a)); T.maximum(a, b); T.minimum(a, k)
    T.switch(a > b, a, c); T.clip(a, -1, 1); a < b; a // b; a % b; a.astype("float64")
    a.astype("float32"); a.astype("int32"); a.zeros_like(); a.ones_like(); T.fill(a, b); a.sum()
    a.sum(axis); a.sum(-1, keepdims=True); a.sum(axis, keepdims=True); a.mean(axis); a.mean()
    a - a.max(-1, keepdims=True); a.max(axis); a.min(axis); a.prod(axis); a.var(axis); a.any(axis)
    a - a.mean(axis, keepdims=True); a.argmax(axis); (a * k).sum(axis); a.sum(-1)[..., None] * b
    a.T; T.shape_padleft(a); T.shape_padright(a); T.shape_padaxis(a, axis); a.swapaxes(axis, -1)
    T.squeeze(a); T.unbroadcast(a, axis); a.flatten(); a.flatten(2); a.reshape(b.shape)
    a.reshape((-1, 1)); a.reshape(a.shape); a.shape; a.shape[axis]; a.size; T.arange(a.shape[axis])
    T.alloc(a, 3, *a.shape); T.zeros(a.shape) + b; T.alloc(k, *a.shape)
    T.concatenate([a, b], axis); T.stack([a, b]); T.specify_shape(a, b.shape); a[s]; a[s]; a[:, s]
    a[s, None]; a[i]; a[:, i]; a[i, i]; a[s][s]; a[: b.shape[0]]; a[a.shape[0] - 1]
    T.inc_subtensor(a[s], b); T.set_subtensor(a[s], b); T.inc_subtensor(a[s], b[s])
    T.set_subtensor(a[:, s], k); T.inc_subtensor(a[i], b[i]); T.set_subtensor(a[i], b)
    c - k * T.inc_subtensor(a.zeros_like()[i], b[i]); T.dot(a, b); T.dot(a, b.T); c + T.dot(a, b)
    k * c - k * T.dot(a.T, b); c + T.outer(a, b); c - T.dot(a, b).T / 2; T.tensordot(a, b, 1)
    T.cumsum(a, axis); T.cumprod(a, axis); T.repeat(a, 2, axis); T.tile(a, 2); T.roll(a, 1, axis)
    T.sort(a, axis); a.take(i, axis); a.take(3 * i, axis, "wrap"); a[(a > 0).astype("bool")]
    a[T.nonzero(a > k)]; T.diag(a); a.diagonal(); T.tril(a); T.eye(a.shape[0]) * b; a.trace()
    T.batched_dot(a, b); T.split(a, [1, a.shape[0] - 1], 2)[1]; T.extra_ops.diff(a, axis=axis)
    T.concatenate([a, b], axis)[s]; (a + b)[s]; T.exp(a)[s]; T.dot(a, b)[s]
    T.alloc(a, 3, *a.shape)[s]; T.concatenate([T.concatenate([a, b]), c])
    T.set_subtensor(a[s], b[s])[s]; a.T[s]; a[s][:, s]; T.inc_subtensor(T.zeros(a.shape)[s], b[s])
    a + T.alloc(k, *a.shape); a.flatten().reshape(a.shape)
    T.choose(a > 0, [b, c]); (a < b) * 1 + 0
    theano.gradient.zero_grad(a); T.log(1.0 + (a < b)); T.erf(a); T.expm1(a); T.log1p(abs(a))
    T.arctan2(a, b); T.cos(a); T.floor(a); T.sgn(a); T.eq(a, b); a & b; ~a; a.std(axis); a.all()
    a.norm(2); T.argsort(a, axis); T.argmin(a); T.fill_diagonal(a, k)
    T.extra_ops.to_one_hot(i + 1, 3); T.log(T.erfc(a)); 1 + T.erf(a); T.log(1 - T.erf(a / 9))
    T.extra_ops.bincount(i + 1); T.inc_subtensor(a[i, i], k); T.inc_subtensor(a[:, i], b[:, i])
    T.fft.rfft(a); T.fft.irfft(T.fft.rfft(a)); abs(T.complex(a, b) * k); a[i][s]; a[s, i]
    T.exp(a) / T.exp(a).sum(axis, keepdims=True); T.gammaln(1 + abs(a)); a.astype("int8")
"""
_NNET = """
    nnet.conv2d(image(a), image(b)[:2, :, :2, :2], filter_flip=t)
    nnet.conv2d(image(a), image(b)[:, :, :3, :3], border_mode="half", subsample=(1 + t, 1))
    nnet.conv2d(image(a), image(b)[:3, :, :2, :3], border_mode="full", filter_dilation=(1, 1 + t))
    nnet.conv3d(image(a)[None], image(b)[None, :, :1, :2, :2]); pool_2d(image(a), (2, 2), t)
    pool_2d(image(a), (2, 3), True, (1, 2), (1, 1), "average_inc_pad" if t else "average_exc_pad")
    pool_2d(a, (1, 2), t, mode="sum"); images2neibs(image(a), (2, 2), (1, 1)); nnet.relu(a)
    nnet.relu(a, 0.1); nnet.elu(a); nnet.softplus(a); nnet.hard_sigmoid(a); nnet.logsoftmax(a)
    nnet.softmax(T.dot(a, b.T) + c); nnet.categorical_crossentropy(nnet.softmax(a[i]), abs(i))
    nnet.binary_crossentropy(nnet.sigmoid(a), b > 0); -T.log(nnet.softmax(a[i]))[T.arange(3), i]
    nnet.bn.batch_normalization_train(a, a[:1], b[:1])[0]
"""
_LINALG = """
    nlinalg.det(a); nlinalg.matrix_inverse(positive(a)).dot(b); slinalg.cholesky(positive(a))
    slinalg.solve(positive(a), b); T.log(nlinalg.det(positive(a))); nlinalg.eigh(positive(a))[0]
    slinalg.solve_lower_triangular(slinalg.cholesky(positive(a)), b); slinalg.kron(a, b[:2])
    nlinalg.svd(a, compute_uv=False)[0]; nlinalg.matrix_power(a, 2); slinalg.expm(T.tanh(a))
    nlinalg.trace(T.dot(a, b)); nlinalg.matrix_inverse(positive(a)).T
"""
_SPARSE = """
    sparse.dot(thin(a, t), b); sparse.dot(b, thin(a, t).T); sparse.structured_dot(thin(a, t), b.T)
    c - k * sparse.dot(thin(a, t), b); thin(a, t) + b; dense(thin(a, t) * b); dense(thin(a, t)[1:])
    dense(thin(a, t) - thin(b, True)); dense(thin(a, t) * thin(b, t)); dense(thin(a, t).T * k)
    sparse.sp_sum(thin(a, t), axis); dense(sparse.true_dot(thin(a, t), thin(b, t).T))
    dense(sparse.vstack([thin(a, t), thin(b, t)])); dense(sparse.tanh(thin(a, t)))
    dense(sparse.sampling_dot(a, b, thin(c, t))); dense(sparse.col_scale(thin(a, t), b[0]))
"""
_SCAN = """
    theano.map(lambda r: T.tanh(r) * b, a)[0]; theano.scan(lambda r, h: h / 2 + r, a, b[0])[0]
    theano.scan(lambda r, h: T.tanh(h * r + c), a, b[0], go_backwards=t)[0][s]
    theano.scan(lambda h: T.tanh(T.dot(h, b)), None, a, n_steps=3)[0][-1]
    theano.scan(lambda p, q: p - q * k, None, dict(initial=a[:2], taps=[-2, -1]), n_steps=4)[0]
    theano.map(lambda p, q: p * q, dict(input=a, taps=[-1, 0]))[0]; theano.reduce(T.add, a, a[0])[0]
    theano.scan(lambda h: (h / 2, theano.scan_module.until(h.sum() < 0.7)), None, a, n_steps=5)[0]
    theano.map(lambda r: ifelse(r.sum() > 0, r, -2 * r), a)[0]
"""
_IFELSE = """
    ifelse(c.sum() > 0, a, b); ifelse(c.sum() > 0, T.tanh(a), a * 2); ifelse(i[0], a[s], a[s] + k)
    T.add(*ifelse(i[1], [a, b], [a + 1, b * b])); ifelse(i[2], ifelse(i[0], a, -a), T.exp(a))
"""
_RANDOM = """
    a * MRG_RandomStreams(1).binomial(a.shape, p=0.5, dtype=a.dtype, nstreams=6)
    a + MRG_RandomStreams(2).uniform(a.shape, nstreams=6); a + RandomStreams(3).normal(a.shape)
"""
#: Each family's share of the attempts, and its expressions.
FAMILIES = {
    name: (share, [step.strip() for line in text.split("\n") for step in line.split(";") if line])
    for name, share, text in [
        ("tensor", 84, _TENSOR),
        ("nnet", 4, _NNET),
        ("linalg", 4, _LINALG),
        ("sparse", 4, _SPARSE),
        ("scan", 1.5, _SCAN),
        ("ifelse", 2, _IFELSE),
        ("random", 1, _RANDOM),
    ]
}
CONSTANTS = [0, 1, -1, 2, 3, 0.5, -0.5, 0.1, np.float32(1), np.float64(1), np.int64(2)]
SLICES = [
    0,
    -1,
    *(
        slice(*bounds)
        for bounds in [
            (None,),
            (1, None),
            (-1,),
            (2,),
            (None, None, -1),
            (None, None, 2),
            (-2, 9),
            (2, 0, -1),
        ]
    ),
]

NAMES = dict(
    theano=theano,
    T=T,
    nnet=nnet,
    nlinalg=nlinalg,
    slinalg=slinalg,
    sparse=sparse,
    ifelse=ifelse,
    pool_2d=pool_2d,
    images2neibs=images2neibs,
    MRG_RandomStreams=MRG_RandomStreams,
    RandomStreams=RandomStreams,
    dense=sparse.dense_from_sparse,
    image=lambda a: T.shape_padleft(a, 4 - a.ndim),
    positive=lambda a: a.dot(a.T) + T.eye(a.shape[0], dtype=a.dtype),
    thin=lambda a, by_rows: (sparse.csr_from_dense if by_rows else sparse.csc_from_dense)(
        a * (a > 0)
    ),
)

"""A use of each op, for `test_vmap_rules`, and the reasons why some ops have no rule."""

import numpy as np

import theano
import theano.tensor as T
from theano import gradient
from theano.compile.copies import OutputGuard, deep_copy_op, view_op
from theano.scalar import Composite, float64
from theano.tensor import blas, blas_c, extra_ops, fft, fourier, inplace, nlinalg, nnet, slinalg
from theano.tensor.linalg import factors, functions, hints, spectra, systems
from theano.tensor.nnet import blocksparse, bn, conv_ops, ctc, neighbours
from theano.tensor.shape import Assert
from theano.tensor.signal.pool import pool_2d
from theano.tensor.sort import argtopk, topk


def real(*shape):
    return lambda rng: rng.normal(size=shape)


def index(n, *shape, low=None):
    return lambda rng: np.asarray(rng.integers(-n if low is None else low, n, shape))


def definite(rng):
    a = rng.normal(size=(3, 3))
    return a @ a.T + np.diag([1.0, 4, 9])


def convolution(rank=2, **options):
    def convolve(x, w):
        return conv_ops.AbstractConv(rank, **options).sibling(conv_ops.FORWARD)(x, w)

    return convolve


def two_results(x, y):
    a, b = float64("a"), float64("b")
    return T.Elemwise(Composite([a, b], [a + b, a * b]))(x, y)


def barriers(x):
    steered = gradient.grad_clip(x, -0.1, 0.1) * gradient.grad_scale(x, 3)
    return steered * gradient.zero_grad(x) * gradient.disconnected_grad(x)


def symbolic(n):
    return theano.shared(np.array(n))


V, M, S, CUBE = real(3), real(3, 4), real(), real(3, 4, 3)
BLOCKS = real(2, 2, 4), real(3, 2, 5, 4), real(2, 3, 5), index(3, 2, 3), index(2, 2, 2)
#: A function, and what makes each of its arguments. Any of these may differ between the items.
CASES = {
    "elementwise": (lambda x, y, s: T.clip(x * y, -1, s) + T.exp(s) / 2, M, real(4), S),
    "two results": (two_results, V, V),
    "reductions": (
        lambda x: [x.sum(0), x.prod(), x.max(1), x.min(), x.argmax(), T.logsumexp(x, 1)],
        M,
    ),
    "more reductions": (
        lambda x: [
            *T.max_and_argmax(x, [0, 2]),
            (x > 0).all(1),
            (x > 0).any(0),
            T.CAReduce(theano.scalar.add, 1)(x),
            T.elemwise.CAReduceDtype(theano.scalar.mul, 1)(x),
        ],
        CUBE,
    ),
    "reshape": (
        lambda x: [x.reshape((-1, 1, 2)), x.flatten(), x.reshape(symbolic([2, -1]), 2), x.T],
        M,
    ),
    "checks": (
        lambda x, s: [
            T.specify_shape(x, (3, 4)),
            Assert()(x, s < 9, x.shape[0] > 0),
            T.addbroadcast(x[: symbolic(1)], 0),
        ],
        M,
        S,
    ),
    "alloc": (lambda x, s: [T.alloc(x, 2, 1, 3), T.alloc(s, 2), T.tile(x, 2), x.repeat(2)], V, S),
    "make_vector": (lambda a, b: T.stack([a, b, a * b]), S, S),
    "join": (
        lambda x, y: [T.join(k, x, y) for k in (0, -1, symbolic(-2), symbolic(1))],
        M,
        M,
    ),
    "slices": (lambda x: [x[1:, None, ::-2, -1], x[symbolic(1) :], x[[2, 0, 2]]], CUBE),
    "one index": (lambda x, i: [x[i], x[1:, i], x[i, :, i], x[0, None, i]], CUBE, index(3)),
    "index arrays": (
        lambda x, i, j: [x[i], x[i, :, j], x[:, i, j], x[1, :, i], x[:, i, ..., j]],
        CUBE,
        index(3, 5),
        index(3, 2, 1),
    ),
    "updates": (
        lambda x, y, i: [T.set_subtensor(x[1:, i], y), T.inc_subtensor(x[i], y[0], inplace=False)],
        CUBE,
        V,
        index(3),
    ),
    "updates by arrays": (
        lambda x, y, i: [
            T.set_subtensor(x[i], y),
            T.inc_subtensor(x[i, :, i], y[:, 0]),
            T.set_subtensor(x[:, i, 0], y[0, 0]),
        ],
        CUBE,
        real(4, 3),
        index(3, 5),
    ),
    "dot": (
        lambda x, y, v: [x.dot(y), x.T.dot(v), v.dot(x), v.dot(v), blas.Dot22()(y, x)],
        M,
        real(4, 3),
        V,
    ),
    "batched_dot": (T.batched_dot, CUBE, real(3, 3, 2)),
    "einsum": (lambda x, y: T.einsum("abc,ab->ca", x, y), CUBE, M),
    "sort": (lambda x: [T.sort(x), T.argsort(x, 0), T.sort(x, symbolic(-2))], M),
    "topk": (lambda x: [topk(x, 2), argtopk(x, -2, 0)], M),
    "cumulative": (lambda x: [x.cumsum(), x.cumprod(1), T.diff(x)], M),
    "diagonals": (lambda x: [x.diagonal(1, -1, 0), T.diag(x[0, 0], -1), T.tril(x)], CUBE),
    "bands": (lambda k: [T.eye(3, 4, k), T.tri(3, 4, k)], index(5)),
    "searchsorted": (lambda v: extra_ops.searchsorted(np.arange(-2.0, 2), v), M),
    "transforms": (lambda x: [fft.rfft(x), abs(fourier.fft(x, 3, -2)), abs(fft.fftn(x))], CUBE),
    "barriers": (barriers, V),
    "copies": (lambda x: extra_ops.cpu_contiguous(deep_copy_op(view_op(x))), V),
    "graphs": (lambda x, y: theano.recompute(lambda a: T.tanh(a * y) * a)(x), V, V),
    "softmax": (
        lambda x, y: [nnet.categorical_crossentropy(nnet.softmax(x), y), nnet.logsoftmax(x[0])],
        M,
        index(4, 3, low=0),
    ),
    "batch norm": (lambda x, g: bn.batch_normalization_train(x, g, g), M, real(4)),
    "pooling": (
        lambda x: [pool_2d(x, (2, 2), True), pool_2d(x, (2, 2), False, mode="average_exc_pad")],
        CUBE,
    ),
    "neighbours": (lambda x: neighbours.images2neibs(x, (2, 2), (1, 2)), real(2, 1, 3, 4)),
    "convolution": (
        convolution(imshp=(2, 4, 4, 3), kshp=(6, 2, 2, 2), border_mode=1, num_groups=2),
        real(2, 4, 4, 3),
        real(6, 2, 2, 2),
    ),
    "convolution, 1 axis": (
        convolution(1, subsample=(2,), filter_dilation=(2,), border_mode="half"),
        real(2, 2, 6),
        real(3, 2, 3),
    ),
    "convolution, 3 axes": (
        convolution(3, filter_flip=False),
        real(1, 2, 3, 2, 2),
        real(2, 2, 2, 1, 2),
    ),
    "convolution, unshared": (convolution(unshared=True), real(2, 2, 3, 2), real(3, 2, 1, 2, 2, 2)),
    "blocks": (blocksparse.sparse_block_gemv, *BLOCKS),
    "solve": (
        lambda a, b: [slinalg.solve(a, b), systems.SolveDefinite()(a, b[:, 0])],
        definite,
        M,
    ),
    "determinants": (lambda a: [nlinalg.det(a), *systems.slogdet(a)], definite),
    "inverses": (lambda a: [nlinalg.matrix_inverse(hints.psd(a)), nlinalg.pinv(a[1:])], definite),
    "cholesky": (slinalg.cholesky, definite),
    "qr": (lambda a: [*nlinalg.qr(a), nlinalg.qr(a, "r")], M),
    "svd": (lambda a: nlinalg.svd(a, False), M),
    "eigenvalues": (lambda a, b: [*nlinalg.eigh(a), slinalg.eigvalsh(a, b)], definite, definite),
    "eig": (lambda a: nlinalg.eig(a)[0], definite),
}
#: These are checked without gradients.
VALUES_ONLY = {
    "in place": (lambda x, y: inplace.add_inplace(2 * x, y), V, V),
    "guards": (lambda x: [gradient.undefined_grad(x), OutputGuard()(2 * x)], V),
    "accumulations": (
        lambda z, v, s: [
            blas.gemm(z, s, z, z.T.dot(z), 2.0),
            *(op(v, 2.0, z, z[0], s) for op in (blas.gemv, blas_c.CGemv(False))),
            *(op(z, s, v, z[0]) for op in (blas.ger, blas_c.CGer(False))),
        ],
        M,
        V,
        S,
    ),
    "ctc": (
        lambda x, *rest: [costs := ctc.ctc(x, *rest), T.grad(costs.sum(), x)],
        real(5, 2, 3),
        index(3, 2, 2, low=1),
        index(6, 2, low=3),
    ),
    "expm": (slinalg.expm, real(3, 3)),
    "composed": (
        lambda a, b: [
            factors.CholeskyGrad()(a, slinalg.cholesky(a), b),
            spectra.EighGrad()(a, *nlinalg.eigh(a), b[0], b),
            *spectra.EigvalshGrad()(a, b, b[0]),
            functions.TensorInv(1)(a),
            functions.TensorSolve()(a, b[0]),
        ],
        definite,
        definite,
    ),
}
#: These need a loop over the items.
LOOPS = {
    "lengths": (
        lambda x, n: [x[:n].sum(), T.arange(n).sum(), T.alloc(x, n, 3).sum(), x.repeat(n).sum()],
        V,
        index(4, low=0),
    ),
    "masks": (lambda x: [x[x > 0].sum(), extra_ops.Unique()(x).sum()], V),
    "searchsorted in each": (lambda x: extra_ops.searchsorted(T.sort(x), 0.0), V),
    "lstsq": (lambda a, b: nlinalg.lstsq()(a.T, b, -1)[0], M, real(4)),
}
#: The ops without a rule that the cases reach, by the reason.
WITHOUT_RULE = {
    "values decide the shape": "ARange AllocEmpty Nonzero RepeatedPositions Unique lstsq",
    "not of tensors": "MakeSlice SliceBounds ScalarFromTensor TensorFromScalar Default",
    "its effect is wanted for each item": "LoadFromDisk MPIRecv MPIRecvWait MPISend MPISendWait",
    "each item has a draw of its own": "RandomFunction mrg_uniform PackState UnpackState",
    "SciPy takes one matrix at a time": "ExpmGrad",
    "only in optimized graphs": "Fused Pivoted WithFactors",
    "runs the user's function": "FromFunctionOp",
    "never in a graph": "_Gathering DialectElemwise Clipping",
}

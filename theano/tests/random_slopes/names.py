"""The names that the text of a case may use. Every value between two steps is a 4 by 4 matrix."""

# ruff: noqa: F401

import importlib

import numpy as np

import theano
import theano.sparse as S
import theano.tensor as T
from theano.ifelse import ifelse
from theano.misc import doubleop
from theano.sandbox.linalg import psd
from theano.scan_module.history import History
from theano.tensor import extra_ops, fft, nlinalg, nnet, slinalg, xlogx
from theano.tensor.nnet import abstract_conv, blocksparse, bn, ctc, neighbours
from theano.tensor.signal import pool

GRID = np.arange(16).reshape(4, 4)
WEIGHTS = np.cos(1 + 2.3 * GRID)
#: Few distinct values, so that there are ties along both axes and in every window.
LEVELS = np.array([[1, 1, 0, -1], [1, 1, 0, 0], [-1, 0.5, 0.5, 0.5], [0, 0.5, -1, 0.5]])
MASK = np.array([[1.0, 0, 1, 0], [0, 1, 1, 0], [0, 0, 0, 0], [1, 1, 0, 1]])
#: Zero in the first row, which the cost then leaves out.
KEPT = 1.0 * (GRID >= 4)
SPREAD = np.diag([6.0, 12, 18, 24])


def fit(x):
    """Return the items of `x` as a 4 by 4 matrix, repeated or cut short."""
    x = x.flatten()
    return x[GRID % x.shape[0]]


def total(x):
    """Return a real number that depends on each item of `x` in its own way."""
    if "complex" not in str(x.dtype):
        return (x * WEIGHTS).sum()
    weighted = (x * (WEIGHTS + 1j * WEIGHTS.T)).sum()
    return T.real(weighted) if isinstance(x, theano.Variable) else weighted.real


def slope(f, x):
    """Return a gradient, whose own gradient is one of second order."""
    x = T.tensor_copy(x)
    inner = f(x)
    result = T.grad(total(inner**2), x, disconnected_inputs="ignore")
    result.tag.inner_step = inner
    return result


def tame(x):
    """Return a matrix whose eigenvalues are far from zero and from each other."""
    return x / (1 + abs(x) ** 2) + SPREAD


def definite(x):
    """Return a Hermitian matrix of that kind."""
    x = tame(x)
    return x + T.conj(x.T)


def scan(*args, **options):
    return theano.scan(*args, **options)[0]


def plus_earlier(rows):
    """Add to each row of a scan the one before it, from the buffer that old programs reach for."""
    return rows + rows.owner.inputs[0][:-1]


recompute = theano.recompute


def packed(f, *inputs, **options):
    """Return ``f(*inputs)``, as one op."""
    inner = [x.type() for x in inputs]
    return theano.OpFromGraph(inner, [f(*inner)], **options)(*inputs)


def fused(x, y):
    a, b = theano.scalar.float64(), theano.scalar.float64()
    return T.Elemwise(theano.scalar.Composite([a, b], [a * theano.scalar.sin(b)]))(x, y)


def fourier(*args):
    """Imported late, so that the other steps also run on releases that lack it."""
    return importlib.import_module("theano.tensor.fourier").fft(*args)


def csr(x):
    return S.csr_from_dense(x * MASK)


def csc(x):
    return S.csc_from_dense(x * MASK.T)


def image(x, channels=1):
    return x.reshape((1, channels, 4 // channels, 4))


def kernels(x, channels=1):
    return x.reshape((4 // channels, channels, 2, 2))


def volume(x):
    return x.reshape((1, 1, 2, 2, 4))


def scalar_op(name):
    return T.Elemwise(getattr(theano.scalar, name))


NAMES = dict(globals())

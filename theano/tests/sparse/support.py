"""Sample matrices, and the checks that every sparse op goes through."""

import numpy as np
import scipy.sparse as sp

import theano
from theano import sparse
from theano.sparse import values
from theano.tensor.rewrites.shapes import ShapeFeature
from theano.tests import support
from theano.tests.support import FAST, PYTHON, assert_close, sample


def matrix(format, *shape, dtype="float64", seed=0, density=0.5):
    """Return a seeded matrix of positive entries."""
    mask = sample(*shape, low=0, high=1, seed=seed + 100) < density
    return values.CLASSES[format](sample(*shape, dtype=dtype, low=1, high=5, seed=seed) * mask)


def messy(x):
    """Return `x` as a SciPy array with int64 indices, backwards, and each entry in two parts."""
    lines = np.tile(values.positions(x)[values.MAJOR_AXIS[x.format]], 2)
    order = np.lexsort((-np.tile(x.indices, 2), lines))
    part = (x.data / 4).astype(x.dtype)
    result = getattr(sp, f"{x.format}_array")(x.shape, dtype=x.dtype)
    result.data = np.concatenate([part, x.data - part])[order]
    result.indices = np.tile(x.indices, 2)[order].astype("int64")
    result.indptr = 2 * x.indptr.astype("int64")
    return result


def dense(x):
    return x.toarray() if sp.issparse(x) else x


def declare(x):
    return sparse.matrix(x.format, dtype=x.dtype) if sp.issparse(x) else support.declare(x)


def parts(x):
    return [a.tolist() for a in ((x.data, x.indices, x.indptr) if sp.issparse(x) else (x,))]


def check(build, reference, *given, gradient=None):
    """Check values, types and shapes against dense arithmetic. Return the optimized function.

    `gradient` is "regular" or "structured", to check that too, along with `Rop`.
    """
    inputs = [declare(x) for x in given]
    out, want = build(*inputs), reference(*map(dense, given))
    for mode in (PYTHON, FAST):
        function = theano.function(inputs, out, mode, on_unused_input="ignore")
        for arguments in (
            given,
            [(messy if sp.issparse(x) else support.strided)(x) for x in given],
        ):
            before = list(map(parts, arguments))
            got = function(*arguments)
            assert out.type.is_valid_value(got)
            assert_close(dense(got), want)
            assert list(map(parts, arguments)) == before
    lengths = theano.function(inputs, list(ShapeFeature()[out]), PYTHON, on_unused_input="ignore")
    assert lengths(*given) == list(np.shape(want))
    if gradient:
        rng = np.random.RandomState(0)
        sparse.verify_grad_sparse(build, given, gradient == "structured", 1, rng, mode=PYTHON)
        check_derivatives(inputs, out, given)
    return function


def check_derivatives(inputs, out, given):
    """Gradients survive optimization and duplicates, and `Rop` is their transpose."""
    out = sparse.DenseFromSparse(False)(out) if sparse._is_sparse_variable(out) else out
    weights = sample(*dense(out.eval(dict(zip(inputs, given)))).shape, seed=7)
    gradients = theano.grad((out * weights).sum(), inputs)
    forward = (theano.Rop(out, inputs, inputs) * weights).sum()
    plain, fast = (theano.function(inputs, [forward, *gradients], m) for m in (PYTHON, FAST))
    slope, *wanted = map(dense, plain(*given))
    assert_close(slope, sum((g * dense(x)).sum() for g, x in zip(wanted, given)))
    results = fast(*[messy(x) if sp.issparse(x) else x for x in given])
    for got, want in zip(results, [slope, *wanted], strict=True):
        assert_close(dense(got), want)

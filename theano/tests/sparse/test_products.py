"""Products that are large enough to be shared between threads."""

import pytest
import scipy.sparse

import theano
import theano.tensor as T
from theano import sparse
from theano.tests.support import assert_close, sample


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("width", [1, 3])
def test_long_lines_times_few_columns(format, width):
    matrix = scipy.sparse.random(301, 503, 0.3, format, random_state=0)
    x, y, z = sparse.matrix(format, dtype="float64"), *T.dmatrices(2)
    f = theano.function([x, y, z], [sparse.structured_dot(x, y), z - 2 * sparse.dot(x, y)])
    right, start = sample(503, width), sample(301, width)
    assert_close(f(matrix, right, start), [matrix @ right, start - 2 * (matrix @ right)])

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

import theano
import theano.tensor as T
from theano import sparse as S
from theano.tests.sparse.support import matrix, messy
from theano.tests.support import FAST, PYTHON, assert_close, sample


def test_filter_converts_without_loss():
    x = matrix("csr", 3, 4, dtype="float32")
    assert S.csr_fmatrix.filter(x, strict=True) is x
    for given in (x, x.tocsc(), x.tocoo(), x.tolil(), x.tobsr(), messy(x), x.toarray()):
        got = S.csr_dmatrix.filter(given)
        assert (type(got), got.dtype, got.indices.dtype) == (sp.csr_matrix, "float64", "int32")
        assert S.csr_dmatrix.values_eq_approx(got, x.astype("float64"))
        assert not S.csr_dmatrix.values_eq_approx(got, 2 * got)
    with pytest.raises(TypeError, match="loss of precision"):
        S.csr_fmatrix.filter(got)
    with pytest.raises(TypeError, match="strict"):
        S.csc_fmatrix.filter(x, strict=True)


BROKEN = {
    "large index": ([0, 3], [0, 1, 2]),
    "negative index": ([0, -1], [0, 1, 2]),
    "falling indptr": ([0, 1], [0, 5, 2]),
    "long indptr": ([0, 1], [0, 1, 2, 2]),
    "short indptr": ([0, 1], [0, 2]),
    "indptr beyond the data": ([0, 1], [0, 1, 3]),
    "negative start": ([0, 1], [-1, 1, 2]),
    "too many indices": ([0, 1, 1], [0, 1, 3]),
}


@pytest.mark.parametrize("name", BROKEN)
def test_malformed_structure_is_refused(name):
    value, x = sp.csr_matrix(np.eye(2, 3)), S.csr_dmatrix()
    value.indices, value.indptr = (np.array(part, "int32") for part in BROKEN[name])
    for use in (theano.function([x], -x), theano.shared, S.as_sparse, S.csc_dmatrix.filter):
        with pytest.raises(ValueError, match="malformed"):
            use(value)
    parts = [T.dvector(), T.ivector(), T.ivector()]
    for built in (S.CSR(*parts, (2, 3)), S.CSC(*parts, (3, 2)).T):
        for mode in (PYTHON, FAST):
            with pytest.raises(ValueError, match="malformed"):
                f = theano.function(parts, S.dot(built, sample(3, 2)), mode)
                f(value.data, value.indices, value.indptr)


def test_lengths_beyond_32_bits():
    x, far = S.csr_dmatrix(), 2**32 + 5
    value = sp.csr_matrix(([2.0, 3.0], [1, far], [0, 1, 2]), (2, far + 1))
    y = S.sqr(x) * 2.0 + x
    assert theano.function([x], [y[1, far], y.sum(), y.shape[1]])(value) == [21, 31, far + 1]
    with pytest.raises(OverflowError, match="int32"):
        S.csm_indices(x).eval({x: value})


def test_shared_matrix_is_trained_pickled_and_not_aliased():
    value, y = matrix("csc", 3, 4), sample(4, 2)
    w = theano.shared(value)
    step = theano.function([], w.T, updates={w: w - 0.5 * T.grad(theano.dot(w, y).sum(), w)})
    step().data[:] = 0
    want = value.toarray() - 0.5 * y.sum(1) * (value.toarray() != 0)
    assert_close(w.get_value().toarray(), want)
    assert_close(pickle.loads(pickle.dumps(step))().toarray(), want.T)
    assert theano.shared(value, borrow=True).get_value(borrow=True) is value


def test_sparse_matrix_in_a_loop():
    x, v = S.csr_dmatrix(), T.dvector()
    steps, _ = theano.scan(lambda v, x: theano.dot(x, v) / 4, None, v, x, n_steps=10)
    value, start = matrix("csr", 3, 3), sample(3)
    power = np.linalg.matrix_power(value.toarray() / 4, 10)
    got = theano.function([x, v], [steps[-1], T.grad(steps[-1].sum(), v)])(value, start)
    assert_close(got, [power @ start, power.sum(0)])

    def last(x):
        return theano.scan(lambda v, x: theano.dot(x, v), None, start, x, n_steps=3)[0][-1]

    S.verify_grad_sparse(last, [value], True, 1)


def test_loaded_on_demand():
    script = """if True:
        import sys, theano, theano.tensor
        names = "scipy mpi4py theano.sparse theano.typed_list theano.distributed"
        assert not sys.modules.keys() & {*names.split(), "theano.compile.module"}
        import scipy.sparse
        assert theano.dot(theano.shared(scipy.sparse.eye(2)), [1.0, 2.0]).ndim == 1
        assert theano.typed_list.length and theano.Module and theano.distributed.size() == 1
        assert "mpi4py" not in sys.modules
    """
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_dense_matrix_times_a_sparse_one_by_the_operator():
    x, y, dense, thin = T.dmatrix(), S.csr_dmatrix(), sample(2, 3), matrix("csr", 3, 4)
    assert_close((x @ y).eval({x: dense, y: thin}), dense @ thin.toarray())

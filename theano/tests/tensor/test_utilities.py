"""Loading, transfers, hashes, in-place ops and the names of earlier releases."""

import pickle
from collections import OrderedDict

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tensor import inplace, sources, utils
from theano.tests.support import AS_WRITTEN_IN_C, PYTHON, assert_close, check, sample


@pytest.mark.parametrize("mmap_mode", [None, "c"])
def test_load(tmp_path, mmap_mode):
    name, path = str(tmp_path / "data.npy"), theano.Variable(theano.Generic())
    f = theano.function([path], T.load(path, "int64", [False], mmap_mode) * 2)
    fixed = theano.function([], T.load(name, "int64", [False], mmap_mode).sum())
    for length in (3, 4):
        np.save(name, np.arange(length))
        assert f(name).tolist() == [0, 2, 4, 6][:length]
        assert fixed() == sum(range(length))
        assert np.load(name).tolist() == list(range(length))
    for wrong in (np.ones(2), np.ones((2, 2), "int64")):
        np.save(name, wrong)
        with pytest.raises(TypeError):
            f(name)
    with pytest.raises(ValueError, match="mmap_mode"):
        T.load(path, "int64", [False], "r+")


@pytest.mark.parametrize("mode", [PYTHON, theano.compile.FAST_RUN])
def test_default(mode):
    x, y, fallback = T.dvector(), T.dvector(), np.ones(2)
    f = theano.function([x, y], [T.default(x, y), 2 * T.default(x, y)], mode=mode)
    for f.trust_input in (False, True):
        assert np.array_equal(f(np.array([3.0]), fallback), [[3], [6]])
        results = f(None, fallback)
        assert np.array_equal(results, [[1, 1], [2, 2]])
        assert not np.shares_memory(results[0], fallback)


def test_transfer(monkeypatch):
    monkeypatch.setattr(sources, "_transfers", [])
    x, moved = T.vector(), T.vector()
    T.register_transfer(lambda var, target: moved if target == "there" else None)
    assert (x.transfer("cpu"), x.transfer("there")) == (x, moved)
    with pytest.raises(ValueError, match="elsewhere"):
        x.transfer("elsewhere")


def test_hashes():
    a = np.arange(4)
    others = [a, a + 1, a.reshape(2, 2), a.astype("uint64")]
    assert utils.hash_from_ndarray(np.repeat(a, 2)[::2]) == utils.hash_from_ndarray(others[0])
    assert len(set(map(utils.hash_from_ndarray, others))) == len(others)
    assert utils.hash_from_ndarray(a) == utils.hash_from_ndarray(a.copy())
    assert utils.hash_from_dict({1: [2], 3: 4}) == utils.hash_from_dict({3: 4, 1: (2,)})
    assert utils.hash_from_dict(OrderedDict(a=1, b=2)) != utils.hash_from_dict(
        OrderedDict(b=2, a=1)
    )


def test_asarray():
    assert utils._asarray(np.ones(2, np.longlong), "int64").dtype.num == np.dtype("int64").num
    assert utils._asarray([1], "floatX").dtype == theano.config.floatX


def test_shape_of_variables():
    x = T.dmatrix("x")
    y = x[512:]
    z = T.dot(y.T, y)
    shapes = utils.shape_of_variables(theano.FunctionGraph([x], [z], clone=False), {x: (10**6, 9)})
    assert (shapes[x], shapes[y], shapes[z]) == ((10**6, 9), (10**6 - 512, 9), (9, 9))
    v = T.dvector("v")
    with pytest.raises(ValueError, match="values of v"):
        utils.shape_of_variables(theano.FunctionGraph([v], v.nonzero(), clone=False), {v: (3,)})


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
@pytest.mark.parametrize("name", ["add", "lt", "maximum", "second", "true_div"])
def test_inplace(name, mode):
    x, y, a, b = T.fvector(), T.dvector(), sample(3, dtype="float32"), sample(3, seed=1)
    want, out = getattr(T, name)(a, b).eval(), getattr(inplace, f"{name}_inplace")(x, y)
    theano.function([theano.In(x, mutable=True), y], out, mode=mode, accept_inplace=True)(a, b)
    assert_close(a, want.astype("float32"))


@pytest.mark.parametrize("mode", [PYTHON, AS_WRITTEN_IN_C])
def test_alloc_empty(mode):
    n = T.iscalar()
    empty = T.AllocEmpty("float32")(1, n)
    assert empty.type == T.frow
    f = theano.function([n], T.set_subtensor(empty[:], 2), mode=mode)
    assert f(3).tolist() == [[2, 2, 2]]
    with pytest.raises(ValueError, match="negative"):
        f(-1)


@pytest.mark.parametrize("axis", [None, 1, (0, 2)])
def test_max_and_argmax(axis):
    data = sample(2, 3, 4)
    check(T.MaxAndArgmax(axis), lambda x: [x.max(axis), T.argmax(x, axis).eval()], data)


def test_earlier_names():
    x, rows, data = T.dmatrix(), T.lvector(), sample(2, 3, 2)
    assert x[rows].owner.op == T.AdvancedSubtensor1()
    assert T.set_subtensor(x[rows], 0).owner.op == T.advanced_set_subtensor1
    check(T.Flatten(2), lambda a: a.reshape(2, 6), data)
    check(lambda a: T.extra_ops.RepeatOp(axis=1)(a, 2), lambda a: a.repeat(2, 1), data)
    check(T.extra_ops.DiffOp(1, 0), lambda a: np.diff(a, 1, 0), data)
    assert pickle.loads(pickle.dumps(T.Flatten(2))) == T.Flatten(outdim=2)
    with pytest.raises(TypeError, match="outdim"):
        T.Flatten(axis=2)
    check(
        lambda z, a, v: T.blas_c.CGemv(False)(z, 2.0, a, v, 0.5),
        lambda z, a, v: 0.5 * z + 2 * a @ v,
        *(sample(2), sample(2, 3), sample(3)),
        gradient=False,
    )


def test_functions_of_these_ops_can_be_pickled():
    x, i = T.dmatrix(), T.lvector()
    outputs = [
        *T.split(x.cumprod(0), [1, 2], 2),
        *(x.repeat(i, 0), i.choose(x), T.topk(x, 2), T.fft.rfft(x), T.diag(x.diagonal())),
        T.batched_dot(x, T.eye(x.shape[0])),
    ]
    f, given = theano.function([x, i], outputs), (sample(3, 3), [2, 0, 1])
    for got, want in zip(pickle.loads(pickle.dumps(f))(*given), f(*given), strict=True):
        assert_close(got, want)


def test_helpers_for_writers_of_ops():
    x, i = T.dmatrix(), T.lscalar()
    assert T.makeKeepDims(x, x.sum(1), 1).type == T.dcol
    assert (T.extract_constant(T.constant(2) + 1), T.extract_constant(i)) == (3, i)
    node = x[i:, 2].owner
    assert T.subtensor.get_idx_list(node.inputs, node.op.idx_list) == (slice(i, None), 2)
    assert T.is_flat(x, 2) and not T.is_flat(x)

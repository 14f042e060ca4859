import copy
import pickle
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

import theano
import theano.tensor as T
from theano.gof import pickling
from theano.tests.compile.pickles import programs, write
from theano.tests.support import assert_close, sample


@pytest.fixture(params=[*range(1, pickling.FORMAT_VERSION + 1), "protocol 0", "deepcopy"])
def load(request):
    """Gives the sample with some name: as stored in each format, or made and copied now."""

    def get(name):
        if request.param == "deepcopy":
            return copy.deepcopy(getattr(write, name)())
        if request.param == "protocol 0":
            return pickle.loads(pickle.dumps(getattr(write, name)(), 0))
        path = Path(write.__file__).with_name(f"{name}_{request.param}.pkl")
        return pickle.loads(path.read_bytes())

    return get


def test_variable(load):
    x = load("variable")
    assert (x.name, x.type, x.owner) == ("x", T.frow, None)
    assert x.T.eval({x: [[1, 2]]}).tolist() == [[1], [2]]


def test_graph(load):
    x, w, y = sample(4, 3), sample(2, 5), [0, 4, 2, 2]
    hidden = np.tanh(x[:, 1:])
    p = softmax(hidden @ w, axis=1)
    inputs, outputs = load("graph")
    gradient_now = T.grad(outputs[0], inputs[1])
    cost, gradient, best, again = theano.function(inputs, [*outputs, gradient_now])(x, w, y)
    assert_close(cost, -np.log(p[range(4), y]).mean() + w[w > 0].sum())
    assert_close([gradient, again], [hidden.T @ (p - np.eye(5)[y]) / 4 + (w > 0)] * 2)
    assert_close(best, p.argmax(1))


def test_shared(load):
    row, count, anything = load("shared")
    assert (row.type, row.get_value().tolist()) == (T.frow, [[1, 2]])
    assert [count.eval(), count.eval(), anything.get_value()] == [3, 4, {"any": "object"}]


def test_function(load):
    f, total = load("function")
    assert [f([1, 2]), f([1, 1], rate=1)] == [{"sum": 2}, {"sum": 8}]
    assert total.get_value().tolist() == [4, 6]


@pytest.mark.parametrize("version", [*range(1, pickling.FORMAT_VERSION + 1), "now"])
@pytest.mark.parametrize("build", programs.ALL, ids=lambda build: build.__name__)
def test_a_stored_program_goes_on_where_it_was(build, version):
    path = Path(write.__file__).with_name(f"{build.__name__}_{version}.pkl")
    data, calls = programs.sample(build) if version == "now" else pickle.loads(path.read_bytes())
    program = pickle.loads(data)
    for results in calls:
        for got, want in zip(programs.run(program), results, strict=True):
            assert_close(got, want)


def test_functions_in_one_pickle_share_their_state():
    s = theano.shared(0)
    step, read = theano.function([], updates={s: s + 1}), theano.function([], s)
    step2, read2 = pickle.loads(pickle.dumps((step, read)))
    step2()
    assert (read2(), read()) == (1, 0)


def test_a_later_format_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pickling, "FORMAT_VERSION", pickling.FORMAT_VERSION + 1)
        data = pickle.dumps(T.dscalar())
    with pytest.raises(pickle.UnpicklingError, match="later release"):
        pickle.loads(data)


@pytest.mark.parametrize("state", [{"name": "x"}, ("cvm", "fast_run")])
def test_the_state_of_the_original_is_refused(state):
    with pytest.raises(pickle.UnpicklingError, match="original Theano"):
        T.dscalar().__setstate__(state)


def test_unpickle_function_flag():
    data = pickle.dumps(write.function())
    with theano.change_flags(unpickle_function=False):
        f, total = pickle.loads(data)
    assert f is None and total.get_value().tolist() == [1, 1]

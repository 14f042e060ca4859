import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import typed_list
from theano.tests.support import FAST, PYTHON
from theano.typed_list import TypedListType

vectors = TypedListType(T.dvector)
P, Q, R = [1.0], [2.0, 3.0], []


@pytest.mark.parametrize(
    "build, want",
    [
        (lambda l, v: l.append(v), [P, Q, R, Q]),
        (lambda l, v: l.extend(l[:1]), [P, Q, R, P]),
        (lambda l, v: l.insert(-1, v), [P, Q, Q, R]),
        (lambda l, v: l.remove(v), [P, R]),
        (lambda l, v: l.reverse(), [R, Q, P]),
        (lambda l, v: l[l.ind(v) :: -1], [Q, P]),
        (lambda l, v: typed_list.make_list([l[-2] * 2, l[1], v, v]), [[4, 6], Q, Q, Q]),
    ],
)
def test_results_are_new_lists_of_new_arrays(build, want):
    l, v = vectors(), T.dvector()
    for mode in (PYTHON, FAST):
        f = theano.function([l, v], build(l, v), mode, on_unused_input="ignore")
        given = [np.array(item) for item in (P, Q, R)]
        got = pickle.loads(pickle.dumps(f))(given, given[1])
        assert [item.tolist() for item in got] == want
        for item in got:
            item[...] = 0
        assert [item.tolist() for item in given] == [P, Q, R]


def test_queries_and_errors():
    l, v = vectors(), T.dvector()
    f = theano.function([l, v], [typed_list.length(l), l.count(v), l.ind(v)])
    assert f([P, Q, Q, R], Q) == [4, 2, 1]
    with pytest.raises(ValueError, match="not in the list"):
        f([P], Q)
    with pytest.raises(TypeError, match="item 1 of the list"):
        f([P, [Q]], Q)
    with pytest.raises(IndexError):
        l[3].eval({l: [P]})
    for wrong in (lambda: l.append(T.fvector()), lambda: l[0.5], lambda: list(l)):
        with pytest.raises(TypeError):
            wrong()


def test_nested_types():
    nested = TypedListType(T.dvector, 1)
    assert nested == TypedListType(vectors) != vectors and nested.get_depth() == 1
    x = nested()
    assert x.count(x[0]).eval({x: [[P], [P, Q], [P]]}) == 2

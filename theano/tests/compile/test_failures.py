"""A failed call names the user's line, and changes nothing."""

import numpy as np
import pytest

import theano
import theano.tensor as T

u, v, m, i = T.dvector("u"), T.dvector("v"), T.dmatrix("m"), T.lvector("i")
INPUTS = [u, v, m, i]
GOOD = [np.ones(2), np.ones(2), np.ones((2, 2)), np.array([1, 1])]
BAD = [np.ones(2), np.ones(3), np.ones((2, 2)), np.array([0, 7])]


class Interrupt(theano.Op):
    itypes = otypes = [T.dvector]

    def perform(self, node, inputs, output_storage):
        if len(inputs[0]) == 3:
            raise KeyboardInterrupt
        output_storage[0][0] = inputs[0].copy()


FAILURES = [
    (lambda: u + v, "u + v", ValueError),
    (lambda: T.dot(m, v), "T.dot(m, v)", ValueError),
    (lambda: u[i], "u[i]", IndexError),
    (lambda: T.inc_subtensor(u[i], 1), "T.inc_subtensor(u[i], 1)", IndexError),
    (lambda: 1 // i, "1 // i", ZeroDivisionError),
    (lambda: v.reshape((2, 1)), "v.reshape((2, 1))", ValueError),
]


@pytest.mark.parametrize("mode", ["FAST_RUN", "FAST_COMPILE"])
@pytest.mark.parametrize("build, source, error", FAILURES, ids=[case[1] for case in FAILURES])
def test_the_line_is_named_and_nothing_changes(mode, build, source, error):
    a, b, c = (theano.shared(np.ones((2, 2))) for _ in "abc")
    updates = {a: a * 2, b: b + T.dot(m, m), c: T.inc_subtensor(c[0], 1)}
    f = theano.function(INPUTS, T.tanh(build()).sum(), mode, updates, on_unused_input="ignore")
    with pytest.raises(error) as caught:
        f(*BAD)
    assert source in str(caught.value) and "Inputs shapes" in str(caught.value)
    assert [s.get_value().sum() for s in updates] == [4, 4, 4]
    f(*GOOD)
    assert [s.get_value().sum() for s in updates] == [8, 12, 6]


@pytest.mark.parametrize("linker", ["cvm", "vm"])
@pytest.mark.parametrize(
    "update, error",
    [
        (lambda s: s + v, ValueError),
        (lambda s: s + T.dot(m, v), ValueError),
        (lambda s: T.inc_subtensor(s[i], 1), IndexError),
        (lambda s: T.inc_subtensor(T.inc_subtensor(s[0], 1)[i], 1), IndexError),
        (lambda s: s + 1 // i, ZeroDivisionError),
        (lambda s: s + Interrupt()(v).sum(), KeyboardInterrupt),
    ],
)
def test_an_update_that_fails(linker, update, error):
    before, s, after = (theano.shared(np.ones(2)) for _ in range(3))
    updates = {before: before + 1, s: update(s), after: after * 2}
    f = theano.function(INPUTS, None, theano.Mode(linker), updates, on_unused_input="ignore")
    with pytest.raises(error):
        f(*BAD)
    assert [each.get_value().tolist() for each in updates] == [[1, 1]] * 3


def test_high_verbosity_prints_the_graph():
    f = theano.function([u, v], u + v)
    with theano.change_flags(exception_verbosity="high"):
        with pytest.raises(ValueError, match=r"Debugprint(.|\n)*\|v "):
            f(*BAD[:2])

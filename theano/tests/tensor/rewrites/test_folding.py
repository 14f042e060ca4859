import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST, op_names, rewritten, sample


def test_constants_are_folded():
    assert rewritten(lambda x: x + T.exp(T.constant([1.0, 2.0])).sum(), sample(3)) == {"Add": 1}


def test_shared_variables_are_not():
    assert "Exp" in rewritten(lambda x: x + T.exp(theano.shared(1.0)), sample(3))


def test_a_large_allocation_is_not():
    assert "Alloc" not in op_names(theano.function([], T.ones(3), FAST))
    assert "Alloc" in op_names(theano.function([], T.ones(1000), FAST))


def test_an_error_waits_for_the_call():
    f = theano.function([], T.constant(1) // 0, FAST)
    with pytest.raises(ZeroDivisionError):
        f()

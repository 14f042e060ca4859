"""A replacement that a feature refuses is tried once, and the optimizer goes on."""

import theano
import theano.tensor as T


def test_a_copy_that_protects_an_input_stays():
    x = T.dvector()
    f = theano.function([x], T.inc_subtensor(x.copy()[0], 1, inplace=True), accept_inplace=True)
    given = f([0, 0])
    assert f(given).tolist() == [2, 0] and given.tolist() == [1, 0]

import subprocess
import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.compile import predefined_linkers
from theano.tests.support import assert_close, sample


@pytest.mark.parametrize("linker", predefined_linkers)
def test_every_linker_trains_and_recovers(linker):
    x, i, w = T.dmatrix("x"), T.lvector("i"), theano.shared(sample(3, 2))
    y = T.tanh(T.dot(x, w))
    f = theano.function([x, i], y[i], theano.Mode(linker), {w: w - 0.1 * T.dot(x.T, y)})
    weights, got, wanted = w.get_value(), [], []
    for data in (sample(4, 3), sample(4, 3, seed=1), sample(7, 3)):
        with pytest.raises(IndexError):
            f(data, [9])
        got.append(f(data, [1, -1]))
        hidden = np.tanh(data @ weights)
        wanted.append(hidden[[1, -1]])
        weights = weights - 0.1 * data.T @ hidden
    assert_close(got, wanted)
    assert_close(w.get_value(), weights)


@pytest.mark.parametrize("linker", predefined_linkers)
def test_a_graph_without_nodes(linker):
    x = T.dscalar()
    run = predefined_linkers[linker].accept(theano.FunctionGraph([x], [x])).make_function()
    assert run(2.0) == 2


class OldStyle(theano.Op):
    itypes = otypes = [T.dscalar]

    def make_thunk(self, node, storage_map, compute_map, no_recycling):
        def thunk():
            storage_map[node.out][0] = storage_map[node.inputs[0]][0] + 1

        return thunk


@pytest.mark.parametrize("linker", ["py", "cvm"])
def test_make_thunk_without_impl(linker):
    x = T.dscalar()
    assert theano.function([x], OldStyle()(x) * 2, theano.Mode(linker))(1) == 4


def test_the_c_linker_needs_c_code():
    x = T.dscalar()
    with pytest.raises(theano.gof.MethodNotDefined, match="OldStyle"):
        theano.function([x], OldStyle()(x), theano.Mode("c"))


def test_without_a_compiler():
    x = T.dmatrix()
    with theano.change_flags(cxx=""):
        f = theano.function([x], T.exp(x.T).sum(0), "FAST_RUN")
    assert_close(f(sample(2, 3)), np.exp(sample(2, 3)).sum(1))


def test_without_the_runtime():
    code = """if True:
        import sys
        sys.modules["theano.native._runtime"] = None
        import theano, theano.tensor as T
        x, total = T.dvector(), theano.shared(0.0)
        f = theano.function([x], total, "FAST_RUN", {total: total + T.dot(x, x[::-1])})
        print(f([1, 2]), f([1, 2]))
    """
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "0.0 4.0\n" and done.stderr.count("runtime is not built") == 1

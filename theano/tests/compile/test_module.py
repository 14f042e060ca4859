import pickle

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.compile import External, Member, Method, Module, module
from theano.tensor.shared_randomstreams import RandomStreams


class Counter(Module):
    def __init__(self):
        super().__init__()
        self.total, self.step = T.dvector(), T.dscalar()
        self.add = Method(self.step, self.total, {self.total: self.total + self.step})

    def _instance_twice(self, obj, step):
        obj.add(step)
        obj.add(step)


def test_instances_share_nothing():
    m, start = Counter(), np.zeros(2)
    m.notes = [1]
    one, other = m.make(total=start), m.make(total=start, mode="FAST_COMPILE")
    before = one.total
    one.twice(2)
    one.notes.append(2)
    assert one.total.tolist() == [4, 4] and one.step is None and other.notes == [1]
    assert not (start.any() or before.any() or other["total"].any())


def test_lists_and_dicts_nest_and_pickle():
    m = Module(layers=[Counter()], named={"a": (T.dscalar(), 3), "b": Counter()})
    m.layers.append(m.named["b"])
    m.layers[0].parent = m
    m.read = Method([], m.layers[0].total + m.layers[1].total + m.named["a"][0])
    made = m.make(layers=[{"total": [1]}, {"total": [10]}], named={"a": [100, 4]})
    twin = pickle.loads(pickle.dumps(made))
    twin.layers[-1].twice(1)
    twin.named["a"][0] = 200
    assert (made.read(), twin.read(), list(made.named["a"])) == ([111], [213], [100, 4])
    assert twin.layers[1] is twin.named["b"] and twin.layers[0].parent is twin


def test_member_that_is_an_argument_can_be_updated():
    m = Module(x=Member(T.dscalar()))
    m.store = Method(m.x, None, {m.x: 2 * m.x})
    made = m.make()
    made.store(x=3)
    assert made.x == 6


def test_shared_variables_and_random_streams():
    m = Module(calls=theano.shared(0), random=RandomStreams(1))
    m.draw = Method([], m.random.uniform(()), [(m.calls, m.calls + 1)])
    made, draws = m.make(), []
    for _ in range(2):
        made.random.seed(5)
        draws.append([made.draw(), made.draw()])
    assert draws[0] == draws[1] and draws[0][0] != draws[0][1]
    assert made.calls == m.calls.get_value() == 4


def test_own_component_takes_part_in_the_passes():
    class Reader(module.Component):
        def __init__(self, var):
            self.var = var

        def build(self, mode, memo):
            return lambda: memo[self.var].value

    x = T.dscalar()
    assert Module(read=Reader(x), x=x).make(x=2).read() == 2


def test_errors():
    with pytest.raises(KeyError, match="totl"):
        Counter().make(totl=[0])
    with pytest.raises(TypeError, match="symbolic"):
        Counter().add(1)
    with pytest.raises(TypeError, match="nothing computes"):
        Member(T.dscalar() + 1)
    for mode in ("FAST_RUN", "FAST_COMPILE"):
        with pytest.raises(ValueError, match="total has no value"):
            Counter().make(mode=mode).add(1)
    m = Module(outside=External(T.dscalar()))
    m.read = Method([], m.outside)
    with pytest.raises(module.AllocationError, match="outside"):
        m.make()

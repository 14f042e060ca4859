"""The plan of a call, and the facts that ops give to it and to the back ends."""

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.ifelse import ifelse
from theano.tests.support import DEBUGGING, routines_of

pytestmark = pytest.mark.skipif(DEBUGGING, reason="DebugMode checks each node on its own")


def names(nodes):
    return [type(node.op).__name__ for node in nodes]


@pytest.mark.parametrize("linker", ["cvm", "vm", "py"])
def test_every_linker_follows_the_same_plan(linker):
    w, x = theano.shared(np.ones(3)), T.dvector()
    f = theano.function([x], w.dot(x), theano.Mode(linker, "fast_run"), {w: w - x})
    plan = f.fn.plan
    assert names(plan.nodes) == ["Dot", "Elemwise"] and plan.first_commit == 1
    assert plan.steps[1].states == (plan.fgraph.inputs[1],) and plan.is_overwritten == [False, True]
    with pytest.raises(ValueError):
        f([1.0, 2])
    assert f([1.0, 2, 3]) == 6 and w.get_value().tolist() == [0, -1, -2]


def test_an_update_that_may_fail_midway_or_is_read_again_is_no_commit():
    k, n, w = theano.shared(np.array([4, 6])), T.lscalar(), theano.shared(np.ones(2))
    f = theano.function([n], (w * 2).dot(w * 2), "FAST_RUN", {k: k // n, w: w * 2})
    assert f.fn.plan.first_commit == len(f.fn.plan.steps) and not any(f.fn.plan.is_overwritten)


def test_a_buffer_lives_as_long_as_its_views():
    x = T.dmatrix()
    plan = theano.function([x], T.sort(T.sort(x).T).sum(), theano.Mode("py", None)).fn.plan
    assert names(plan.nodes) == ["SortOp", "DimShuffle", "SortOp", "Sum"]
    first, view, second, total = (node.out for node in plan.nodes)
    assert plan.buffer(view) is first
    assert plan.lifetimes() == {first: range(3), second: range(2, 4), total: range(3, 4)}


def test_branches_and_inner_graphs_are_part_of_the_plan():
    x, c = T.dvector(), T.bscalar()
    loop = theano.scan(lambda v, s: v * s, x, x[0])[0]
    plan = theano.function([x, c], ifelse(c, loop, x), "FAST_RUN").fn.plan
    ((scan, inner),) = plan.inner.items()
    (needs,) = (step.needs for step in plan.steps if step.needs)
    position = plan.nodes.index(scan)
    assert plan.steps[position].is_lazy and position in needs[1] and position not in needs[0]
    assert inner.fgraph.is_inner and len(list(plan.nested())) == 3


class Backwards(theano.Op):
    __props__, ranks = (), []

    def make_node(self, x):
        return theano.Apply(self, [x], [x.type()])

    def perform(self, node, inputs, output_storage):
        self.ranks.append(inputs[0].ndim)
        output_storage[0][0] = inputs[0][..., ::-1].copy()

    def leaves_loops(self, node, stacked):
        return True

    def batching_rule(self, node, inputs, stacked):
        return self(*inputs)

    def inline(self, node, code, x):
        return code.copy(x.sliced(-1, x.shape[-1] - 1, x.shape[-1], step=-1))


def test_a_users_op_is_batched_by_its_rule():
    x = T.dmatrix()
    f = theano.function([x], theano.map(Backwards(), x)[0], "FAST_RUN")
    Backwards.ranks.clear()
    assert f([[1, 2], [3, 4]]).tolist() == [[2, 1], [4, 3]] and Backwards.ranks == [2]


@pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
def test_a_users_op_is_written_inline():
    x = T.dvector()
    states = theano.scan(lambda s: Backwards()(s) + 1, outputs_info=x, n_steps=101)[0]
    with theano.change_flags(second_tier="eager"):
        f = theano.function([x], states[-1], "FAST_RUN")
    Backwards.ranks.clear()
    assert f([0, 10]).tolist() == [111, 101]
    assert routines_of(f)[1] == 1 and len(Backwards.ranks) < 5

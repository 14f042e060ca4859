"""The batching rule of every op against a Python loop, for any mix of stacked and plain inputs."""

import functools
import importlib
import itertools
import pkgutil
from unittest import mock

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gof.graph import nodes_in_order
from theano.gof.utils import as_list
from theano.scan_module import Scan
from theano.scan_module.body import stack_type
from theano.scan_module.stacking import Batch
from theano.tests.random_graphs.graphs import Graph
from theano.tests.scan_module.vmap_cases import CASES, LOOPS, VALUES_ONLY, WITHOUT_RULE
from theano.tests.support import PYTHON

EVERY = CASES | VALUES_ONLY | LOOPS


def declared(value):
    return T.TensorType(value.dtype.name, [False] * value.ndim)()


def slopes(results, inputs):
    reals = [x for x in inputs if x.dtype == "float64"]
    terms = [T.sin(y).sum() for y in results if y.dtype == "float64"]
    return T.grad(T.add(*terms), reals, disconnected_inputs="ignore") if terms and reals else []


class Case:
    """A function with its gradients among its results, so that their ops are mapped too."""

    def __init__(self, name):
        self.name, (self.plain, *self.makers) = name, EVERY[name]
        self.rng = np.random.default_rng(list(name.encode()))
        self.items = [declared(make(self.rng)) for make in self.makers]
        self.mixes = list(itertools.product((0, None), repeat=len(self.items)))[:-1]
        if len(self.mixes) > 7:
            self.mixes = [m for m in self.mixes if m.count(0) in (1, len(m))]

    def fn(self, *inputs):
        inputs = [x.copy() for x in inputs]
        results = as_list(self.plain(*inputs))
        return results if self.name in VALUES_ONLY else results + slopes(results, inputs)

    def compiled(self, inputs, fn, again):
        results = fn(*inputs)
        results += slopes(results, inputs) if again else []
        options = dict(on_unused_input="ignore", accept_inplace=True)
        return theano.function(inputs, results, PYTHON, **options)

    def has_rules(self):
        """The gradient of the filters has two stacks for operands, and is quickest in a loop."""
        return self.name not in LOOPS and "convolution" not in self.name


def loops_in(f):
    return any(isinstance(node.op, Scan) for node in f.maker.fgraph.apply_nodes)


def same(got, wanted):
    assert got.dtype == wanted.dtype and got.shape == wanted.shape
    np.testing.assert_allclose(got, wanted, 1e-7, 1e-9)


@pytest.mark.parametrize("name", EVERY)
def test_values_and_gradients(name):
    case = Case(name)
    again = name not in VALUES_ONLY
    one, count = case.compiled(case.items, case.fn, again), len(case.fn(*case.items))
    for mix in case.mixes:
        values = [
            make(case.rng) if axis is None else np.stack([make(case.rng) for _ in range(2)])
            for make, axis in zip(case.makers, mix)
        ]
        whole = case.compiled([*map(declared, values)], theano.vmap(case.fn, mix), again)
        assert not (case.has_rules() and loops_in(whole))
        rows = [one(*(v if a is None else v[k] for v, a in zip(values, mix))) for k in range(2)]
        wanted = [np.stack(parts) for parts in zip(*rows)]
        axes = [a for x, a in zip(case.items, mix) if x.dtype == "float64"]
        # An input that all items share has the sum of their gradients.
        wanted[count:] = [g.sum(0) if a is None else g for g, a in zip(wanted[count:], axes)]
        for got, want in zip(whole(*values), wanted, strict=True):
            same(got, want)
        if case.has_rules():
            empty = whole(*(v if a is None else v[:0] for v, a in zip(values, mix)))
            assert [x.shape for x in empty[:count]] == [x[:0].shape for x in wanted[:count]]


@pytest.mark.parametrize("name", EVERY)
def test_nested_along_other_axes(name):
    case = Case(name)
    outer, inner = (case.mixes[k] for k in case.rng.integers(len(case.mixes), size=2))
    values, items = [], []
    for make, first, second in zip(case.makers, outer, inner):
        shape = [1 if first is None else 2, 1 if second is None else 3]
        table = np.array([[make(case.rng) for _ in range(shape[1])] for _ in range(shape[0])])
        items.append(np.broadcast_to(table, (2, 3, *table.shape[2:])))
        table = np.moveaxis(table, 0, -1)
        table = table[..., 0] if first is None else table
        values.append(table[0, ...] if second is None else table)
    last = [None if axis is None else -1 for axis in outer]
    nested = theano.vmap(theano.vmap(case.fn, inner, -1), last)
    one = case.compiled(case.items, case.fn, False)
    rows = [one(*(np.array(x[i, j]) for x in items)) for i in range(2) for j in range(3)]
    results = case.compiled([*map(declared, values)], nested, False)(*values)
    for got, parts in zip(results, zip(*rows), strict=True):
        same(got, np.moveaxis(np.reshape(parts, (2, 3, *parts[0].shape)), 1, -1))


def subclasses(kind):
    return {kind}.union(*map(subclasses, kind.__subclasses__()))


def test_every_op_has_a_rule_that_is_tested_or_a_reason():
    for module in pkgutil.walk_packages(T.__path__, "theano.tensor."):
        importlib.import_module(module.name)
    reached, lift = set(), Batch._lift

    def noting(batch, node):
        if any(map(batch._varies, node.inputs)):
            if batch._by_rule(node) is not None or node.op.simpler(node) is not None:
                reached.update(type(node.op).__mro__)
        lift(batch, node)

    def twice(case, *inputs):
        results = case.fn(*inputs)
        return results + ([] if case.name in VALUES_ONLY else slopes(results, inputs))

    with mock.patch.object(Batch, "_lift", noting):
        for case in map(Case, CASES | VALUES_ONLY):
            for mix in case.mixes if "convolution" in case.name else case.mixes[:1]:
                inputs = [x if a is None else T.shape_padleft(x) for x, a in zip(case.items, mix)]
                theano.vmap(functools.partial(twice, case), mix)(*inputs)
    packages = "theano.tensor.", "theano.gradient.", "theano.compile."
    ops = {k for k in subclasses(theano.Op) if k.__module__.startswith(packages)}
    ops -= subclasses(theano.scalar.ScalarOp)
    lacking = {k.__name__ for k in ops - reached} - {"MPIOp"}
    assert lacking == set(" ".join(WITHOUT_RULE.values()).split())


@pytest.mark.parametrize("name", [name for name in CASES if "convolution" in name])
def test_a_convolution_of_one_stack_needs_no_loop(name):
    case = Case(name)
    for mix in (0, None), (None, 0):
        inputs = [x if a is None else T.shape_padleft(x) for x, a in zip(case.items, mix)]
        nodes = nodes_in_order((), [theano.vmap(case.plain, mix)(*inputs)])
        assert not any(isinstance(node.op, Scan) for node in nodes)


@pytest.mark.parametrize(
    "name", ["join", "updates", "dot", "softmax", "convolution", "solve", "svd"]
)
def test_test_values(name):
    case = Case(name)
    values = [np.stack([make(case.rng)] * 2) for make in case.makers]
    with theano.change_flags(compute_test_value="raise"):
        results = theano.vmap(case.fn)(*map(theano.shared, values))
    for result, wanted in zip(results, theano.function([], results, PYTHON)()):
        same(np.asarray(result.tag.test_value), wanted)


def check_random_graph(seed, mode=PYTHON):
    graph, rng = Graph(seed), np.random.default_rng(seed)
    if any("RandomStreams" in line for line in graph.log):
        return False
    mapped = [x for x in graph.inputs if rng.random() < 0.6] or graph.inputs[:1]
    mapped += [graph.index] * (seed % 2)
    shared = [x for x in (*graph.inputs, graph.index) if x not in mapped]
    results = graph.pool[-3:]
    rows = [[np.array(graph.values[x]), np.flip(graph.values[x]).copy()] for x in mapped]
    fixed = [graph.values[x] for x in shared]
    one = theano.function(mapped + shared, results, PYTHON, on_unused_input="ignore")
    try:
        wanted = [np.stack(parts) for parts in zip(*(one(*row, *fixed) for row in zip(*rows)))]
    except (ValueError, IndexError, ArithmeticError):  # the flipped values do not suit the graph
        return False
    stacks = [stack_type(x)() for x in mapped]
    whole = theano.vmap(lambda *items: theano.clone(results, list(zip(mapped, items))))(*stacks)
    f = theano.function(stacks + shared, whole, mode, on_unused_input="ignore")
    for got, want in zip(f(*map(np.stack, rows), *fixed), wanted):
        assert got.dtype == want.dtype and got.shape == want.shape
        np.testing.assert_allclose(got, want, 1e-3, 1e-4)
    return True


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_graphs():
    assert sum(map(check_random_graph, range(60))) > 40


def test_stable_forms_stay():
    x, y = T.dmatrix(), T.lvector()
    losses = theano.vmap(lambda a, k: -T.log(T.stack([T.nnet.softmax(a)[0, k], 1.0])).sum())(x, y)
    mode = theano.Mode("py", "fast_run")
    value, slope = theano.function([x, y], [losses, T.grad(losses.sum(), x)], mode)([[0, 900]], [0])
    assert value.tolist() == [900] and slope.tolist() == [[-1, 1]]


@pytest.mark.parametrize(
    "fn, error",
    [
        (lambda x, i: x[i + 3], IndexError),
        (lambda x, i: T.set_subtensor(x[i - 4], 0), IndexError),
        (lambda x, i: T.opt.Assert()(x, i), AssertionError),
        (lambda x, i: T.specify_shape(x, [4]), AssertionError),
        (lambda x, i: x.reshape((2, -1)), ValueError),
        (lambda x, i: x.reshape(theano.shared(np.array([3, 1])), 1), ValueError),
        (lambda x, i: T.sort(x, theano.shared(-2)), ValueError),
        (lambda x, i: T.nnet.conv2d(*[x.reshape((1, 1, 1, 3))] * 2, (2, 1, 1, 3)), ValueError),
    ],
)
def test_errors_stay(fn, error):
    x, i = T.dmatrix(), T.lvector()
    f = theano.function([x, i], theano.vmap(fn)(x, i), PYTHON, on_unused_input="ignore")
    with pytest.raises(error):
        f(np.ones((2, 3)), [0, 1])


def test_a_subclass_with_its_own_gradient_has_no_rule():
    class UnitGradient(theano.compile.ViewOp):
        def grad(self, inputs, output_grads):
            return [output_grads[0] / output_grads[0].sum()]

    x = T.dmatrix()
    slope = T.grad(theano.vmap(UnitGradient())(x).sum(), x)
    assert any(isinstance(node.op, Scan) for node in nodes_in_order((), [slope]))
    np.testing.assert_allclose(theano.function([x], slope, PYTHON)(np.ones((3, 2))), 0.5)

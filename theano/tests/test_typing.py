"""What a user's type checker makes of a script."""

import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.gof.graph import applies
from theano.tensor.var import Tensor

SCRIPT = """
import numpy as np
import theano
import theano.tensor as T

def layer(x: T.TensorVariable, w: T.TensorVariable) -> T.TensorVariable:
    return T.tanh(T.dot(x, w) + 1)

class Double(theano.Op[T.TensorVariable]):
    __props__ = ()

    def make_node(self, x: T.TensorVariable) -> theano.Apply[T.TensorVariable]:
        return theano.Apply(self, [x], [x.type()])

x, (a, b) = T.matrix("x"), T.dvectors("a", "b")
w = theano.shared(np.random.default_rng(0).normal(size=(3, 3)))
cost = (layer(x, w)[0, ::2] * 2.0).sum() + Double()(a).mean(axis=0)
slope = theano.grad(cost, w)
slope = slope * T.constant(0.1)
f = theano.function([x, a], cost, updates=[(w, w - slope)])
node = cost.owner
assert node is not None
print(node.outputs[0].ndim, node.op.perform, x.dimshuffle(1, "x", 0).T, w.get_value().shape)

node.outpts  # wrong
node.op.perfrom  # wrong
x.dimshufle  # wrong
T.exp(x).dimshufle  # wrong
T.switch(x > 0, 1, 2).dimshuffle(1, 0) + T.add(1, w).ndmi  # wrong
x.sum(keep_dims=True)  # wrong
theano.funtion  # wrong
T.dot(x, w).mena()  # wrong
(x + w).shap  # wrong
x[0].nidm  # wrong
b.type.dtpye  # wrong
w.get_vaule()  # wrong
w.get_value().shpae  # wrong
slope.get_value()  # wrong
theano.grad(cost, [x, w])[0].smu()  # wrong
"""


def test_mypy_reports_the_wrong_lines_and_no_others(tmp_path):
    pytest.importorskip("mypy")
    (tmp_path / "script.py").write_text(SCRIPT)
    # On the search path a package counts as installed, so it is read only if it has py.typed.
    result = subprocess.run(
        [sys.executable, "-m", "mypy", "--config-file=", "--cache-dir", os.devnull, "script.py"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(Path(theano.__file__).parent.parent)},
        capture_output=True,
        text=True,
    )
    reported = {int(n) for n in re.findall(r"(?m)^script.py:(\d+): error", result.stdout)}
    wrong = {n for n, line in enumerate(SCRIPT.splitlines(), 1) if line.endswith("# wrong")}
    assert reported == wrong, result.stdout + result.stderr


def test_the_right_lines_run():
    exec(SCRIPT[: SCRIPT.index("node.outpts")], {})


def test_every_method_of_a_tensor_is_a_function_with_a_docstring():
    for name in dir(Tensor):
        member = inspect.getattr_static(Tensor, name)
        assert name.startswith("_") or (inspect.isfunction(member) or isinstance(member, property))
        assert name.startswith("_") or member.__doc__


def test_the_third_argument_of_the_method_mean_is_keepdims():
    assert T.matrix().mean(0, None, True).broadcastable == (True, False)


def test_constants_and_shared_variables_are_tensors_but_not_tensor_variables():
    for x in T.constant(1), theano.shared(np.ones(2)):
        assert isinstance(x, Tensor) and not isinstance(x, T.TensorVariable)


def test_the_operators_mix_into_a_users_class_in_either_order():
    for bases in (theano.Variable, Tensor), (Tensor, theano.Variable):
        assert (type("V", bases, {})(T.dvector) + 1).sum().ndim == 0


def test_applies():
    x = T.vector()
    assert applies(x.sum().owner, T.Sum) and applies(x.sum().owner, (T.Max, T.Sum))
    assert not any(applies(node, T.Max) for node in (x.sum().owner, x.owner, "output"))

"""The names, weights and refusals of ``export``, and the files that it leaves."""

import os
import sys

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano import sparse
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.blas import Dot
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.interop.onnx.support import ExportError, Served, agree, export, onnx, session
from theano.tests.support import sample

from theano.interop.onnx import files  # isort: skip

x = T.dmatrix("x")


def test_names_are_kept_and_made_distinct():
    inputs = [T.dvector(name) for name in [None, "x", "x", "x_1", "input_0", "é /<b>", "Add"]]
    total = T.add(*(k * var for k, var in enumerate(inputs)), theano.shared(1.0, "x"))
    served = Served(inputs, [total, total, inputs[1], T.constant(2.5)])
    assert served.names.inputs == ["input_0_1", "x", "x_2", "x_1", "input_0", "é /<b>", "Add"]
    assert served.names.outputs == ["output_0", "output_1", "x_3", "output_3"]
    assert served.names == tuple(
        [value.name for value in side]
        for side in (served.model.graph.input, served.model.graph.output)
    )
    assert served(*[[1.0]] * 7) == [22, 22, 1, 2.5]


def test_lengths_are_symbolic_and_shared_variables_are_weights():
    row, w = T.drow("row"), theano.shared(sample(3, 2), "w")
    w.set_value(sample(2, 3, seed=1).T, borrow=True)
    served = Served([x, theano.In(row, name="bias")], {"scores": x.dot(w) + row + w.sum()})
    shapes = {value.name: value.shape for value in served.session.get_inputs()}
    assert shapes == {"x": ["x_0", "x_1"], "bias": [1, "bias_1"]}
    assert served.names.outputs == ["scores"]
    (stored,) = [t for t in served.model.graph.initializer if t.dims == [3, 2]]
    assert stored.name == "w" and (onnx.numpy_helper.to_array(stored) == w.get_value()).all()


def test_givens_switch_the_noise_off():
    training = T.bscalar("training")
    noisy = theano.ifelse.ifelse(training, x * MRG_RandomStreams(1).uniform(x.shape), x)
    assert Served([x], noisy, givens={training: np.int8(0)})([[2.0]]) == [2]


class Twice(Dot):
    def perform(self, node, inputs, output_storage):
        output_storage[0][0] = 2 * np.dot(*inputs)


def counted():
    calls = theano.shared(0.0, "calls")
    calls.default_update = calls + 1
    return calls


own = theano.as_op([T.dmatrix], [T.dmatrix])(np.flipud)


@pytest.mark.parametrize(
    "build, message",
    [
        (lambda: own(x + 1) * 2, "flipud.* no operator"),
        (lambda: Twice()(x, x), "Twice"),
        (lambda: theano.map(lambda r: T.slinalg.expm(T.diag(r)), x)[0], "Expm"),
        (lambda: x + RandomStreams(1).normal(x.shape), "random draw"),
        (lambda: x * MRG_RandomStreams(1).binomial(x.shape), "random draw"),
        (lambda: theano.map(lambda r: r + RandomStreams(1).normal(r.shape), x)[0], "random draw"),
        (lambda: abs(T.complex(x, x)), "complex"),
        (lambda: sparse.sp_sum(sparse.csr_from_dense(x)), "SparseFromDense"),
        (lambda: T.concatenate([x, x], x.shape[0] % 2), "axis is not a constant"),
    ],
)
def test_a_refusal_names_the_op_and_its_line_and_leaves_no_file(build, message, tmp_path):
    with pytest.raises(ExportError, match=message) as caught:
        export([x], build(), tmp_path / "model.onnx")
    assert f'test_export.py", line {build.__code__.co_firstlineno},' in str(caught.value)
    assert not os.listdir(tmp_path)


def test_updates_and_bad_arguments_are_refused(tmp_path):
    def refused(error, message, inputs, outputs):
        with pytest.raises(error, match=message):
            export(inputs, outputs, tmp_path / "model.onnx")

    refused(ExportError, r"(?s)default_update of calls.*calls \+ 1", [x], x * counted())
    refused(ExportError, "update of x", [theano.In(x, update=x + 1)], x)
    refused(ExportError, "input z .*complex", [z := T.zvector("z")], z)
    refused(theano.gof.MissingInputError, "x", [], x + 1)
    refused(TypeError, "must be a list", x, x)
    refused(TypeError, "neither constant nor shared", [counted()], x)
    refused(TypeError, "must be a variable", [x], [x, None])
    refused(ValueError, "twice", [x, x], x)
    refused(ValueError, "at least one", [x], [])
    assert not os.listdir(tmp_path)


def test_the_file_is_repeatable_and_holds_nothing_else_of_the_users(tmp_path):
    with theano.change_flags(compute_test_value="raise"):
        v = T.dvector("v")
        v.tag.test_value = np.frombuffer(b"a secret" * 2)
        for name in "ab":
            export([v], theano.map(T.tanh, v)[0], tmp_path / name)
    content = (tmp_path / "a").read_bytes()
    assert content == (tmp_path / "b").read_bytes()
    assert not any(word in content for word in (b"secret", b".py", os.fsencode(tmp_path.name)))


@pytest.mark.parametrize("is_large", [False, True])
def test_a_failed_write_keeps_the_old_model(is_large, tmp_path, monkeypatch):
    def replace(draft, target, real=os.replace):
        if target.endswith(".onnx"):
            raise OSError("no space left")
        real(draft, target)

    monkeypatch.setattr(files, "LARGEST_FILE", 1000 if is_large else files.LARGEST_FILE)
    w, path = theano.shared(np.ones((2, 300))), tmp_path / "model.onnx"
    export([x], x.dot(w), path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    monkeypatch.setattr(os, "replace", replace)
    for scale in (1, 2):
        w.set_value(w.get_value() * scale)
        with pytest.raises(OSError, match="no space"):
            export([x], -x.dot(w), path)
        assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_large_weights_go_into_a_file_that_moves_with_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "LARGEST_FILE", 1000)
    a, b, given = sample(2, 301), sample(301, 3, seed=1), sample(4, 2)
    (tmp_path / "here").mkdir()
    export([x], x.dot(theano.shared(a)).dot(theano.shared(b)) + 1, tmp_path / "here" / "m.onnx")
    moved = (tmp_path / "here").rename(tmp_path / "there") / "m.onnx"
    assert len(os.listdir(moved.parent)) == 2 and moved.stat().st_size < 1000
    onnx.checker.check_model(moved)
    agree(session(moved).run(None, {"x": given}), [given @ a @ b + 1])


def test_a_graph_deeper_than_the_stack():
    deep = x
    for _ in range(sys.getrecursionlimit() + 100):
        deep = T.sin(deep)
    assert Served([x], deep).operators.count("Sin") == sys.getrecursionlimit() + 100

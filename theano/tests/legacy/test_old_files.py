"""Files that the original Theano 1.0.5 saved, by ``write_samples.py``, and our own archives."""

import io
import pickle
import sys
from pathlib import Path

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.misc import pkl_utils
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tests.support import assert_close

S = np.arange(4.0).reshape(2, 2)


def read(name, load=pkl_utils.load):
    with open(Path(__file__).with_name(name), "rb") as file:
        return load(file)


def archived(obj, **options):
    pkl_utils.dump(obj, file := io.BytesIO(), **options)
    file.seek(0)
    return file


def test_graphs_compute_what_they_did():
    saved = pickle.loads(pickle.dumps(read("graphs.pkl")))
    texts, outputs, wanted = zip(*saved["cases"])
    results = theano.function(saved["inputs"], list(outputs))(*saved["values"])
    for text, got, want in zip(texts, results, wanted):
        assert got.dtype == want.dtype, text
        np.testing.assert_allclose(got, want, 1e-6, 1e-12, err_msg=text)


def test_a_function_and_streams_go_on_where_they_were():
    s, step, streams, draws = read("model.pkl")
    assert_close([step(), step(k=2), s.get_value()], [S, 2 * (S + 1), S + 2])
    for old, draw, new in zip(streams, draws, [MRG_RandomStreams([7] * 6), RandomStreams(7)]):
        assert_close(draw.eval(), new.uniform((2,)).eval())
        assert_close(old.uniform((3,)).eval(), new.uniform((3,)).eval())


@pytest.mark.parametrize(
    "load", [pickle.load, pkl_utils.load, lambda f: pkl_utils.CompatUnpickler(f).load()]
)
def test_shared_variables_open_by_every_means(load):
    s, count = read("parameters.pkl", load)
    theano.function([], [], updates={s: s * count})()
    assert s.name == "s" and s.get_value().tolist() == (3 * S).tolist()


def test_what_cannot_be_restored_is_named():
    data = Path(__file__).with_name("unknown.pkl").read_bytes().replace(b"Pinv", b"Pair")
    with pytest.raises(pickle.UnpicklingError, match="nlinalg.MatrixPair"):
        pkl_utils.load(io.BytesIO(data))


@pytest.mark.parametrize(
    "module, prefix", [("sandbox.cuda.var", "CudaNdarray"), ("gpuarray.type", "GpuArray")]
)
def test_parameters_of_a_gpu_come_to_the_cpu(module, prefix):
    # No file from a real GPU is at hand, so this one has the CPU's classes renamed.
    data = Path(__file__).with_name("parameters.pkl").read_bytes()
    data = data.replace(b"tensor.sharedvar\nTensorShared", f"{module}\n{prefix}Shared".encode())
    data = data.replace(b"tensor.type\nTensorType", f"{module}\n{prefix}Type".encode())
    assert prefix.encode() in data
    assert_close((pkl_utils.load(io.BytesIO(data))[0] + 1).eval(), S + 1)


def test_an_archive_names_its_arrays_and_keeps_them_shared():
    w, twin, odd = theano.shared(S, "w"), theano.shared(S + 1, "w"), theano.shared(S, "../pkl")
    x = T.dscalar("auto_name")
    file = archived([w, twin, odd, S, S, theano.function([x], w * x)])
    arrays = np.load(file)
    assert arrays.files == ["w", "w_2", "_pkl", "array_0", "pkl"] and (arrays["w_2"] == S + 1).all()
    file.seek(0)
    w, _, _, first, second, f = pkl_utils.load(file)
    w.set_value(S + 5)
    assert first is second and (f(2) == 2 * (S + 5)).all()


def test_names_can_be_required():
    def strict(archive):
        return pkl_utils.PersistentSharedVariableID(archive, False, False)

    for variables in ([theano.shared(S)], [theano.shared(S, "w"), theano.shared(S, "w")]):
        with pytest.raises(ValueError, match="name"):
            archived(variables, persistent_id=strict)


def test_an_archive_of_format_1_opens():
    w, f = read("archive-1.pkl")
    assert_close([f(2), w.get_value()], [2 * S, S + 2])


def test_pickles_follow_one_another_in_a_file():
    file = io.BytesIO(pickle.dumps(1) + Path(__file__).with_name("parameters.pkl").read_bytes() * 2)
    assert pkl_utils.load(file) == 1
    assert [pkl_utils.load(file)[0].name for _ in range(2)] == ["s", "s"] and not file.read()


def test_strip_pickler_leaves_out_tags():
    x = T.dscalar()
    x.tag.test_value, x.tag.secret, x.tag.kept = 1.0, 2, 3
    pkl_utils.StripPickler(file := io.BytesIO(), 2, ["secret"]).dump(x)
    assert vars(pickle.loads(file.getvalue()).tag) == {"kept": 3} and x.tag.secret == 2


def instance(module, name, state):
    return b"c%s\n%s\n)\x81%sb" % (module, name, state)


def restored_beside_a_variable(item):
    """Load a pickle, in the original's format, of a variable and `item`; return the item."""
    kind = instance(
        b"theano.tensor.type", b"TensorType", b"}U\x05dtypeU\x07float64sU\rbroadcastable)s"
    )
    state = b"}U\x04type" + kind + b"sU\x04nameNsU\tauto_nameU\x06auto_1s"
    x = instance(b"theano.tensor.var", b"TensorVariable", state)
    return pkl_utils.load(io.BytesIO(b"\x80\x02" + x + item + b"\x86."))[1]


def test_old_pickle_may_hold_an_elementwise_op():
    """A layer keeps its nonlinearity, such as T.tanh, as an attribute."""
    rule = b"U\x17output_types_preferencectheano.scalar.basic\nupgrade_to_float\ns"
    scalar = instance(b"theano.scalar.basic", b"Tanh", b"}U\x04nameU\x04tanhs" + rule)
    state = b"}U\tscalar_op" + scalar + b"sU\x0finplace_pattern}s"
    tanh = restored_beside_a_variable(instance(b"theano.tensor.elemwise", b"Elemwise", state))
    np.testing.assert_allclose(tanh(T.constant(np.float64(0.5))).eval(), np.tanh(0.5))


def test_old_variable_without_an_automatic_name_loads():
    """Release 0.6 gave its variables no `auto_name`."""
    kind = instance(
        b"theano.tensor.type", b"TensorType", b"}U\x05dtypeU\x07float64sU\rbroadcastable)s"
    )
    x = instance(b"theano.tensor.var", b"TensorVariable", b"}U\x04type" + kind + b"sU\x04nameNs")
    assert pkl_utils.load(io.BytesIO(b"\x80\x02" + x + b".")).type == T.dscalar


def test_an_op_alone_opens_and_an_unknown_class_is_named():
    softmax = b"\x80\x02ctheano.tensor.nnet.nnet\nSoftmax\n)\x81."
    assert pkl_utils.load(io.BytesIO(softmax)) == T.nnet.softmax_op
    with pytest.raises(pickle.UnpicklingError, match="tensor.nnet.nnet.Hardmax"):
        pkl_utils.load(io.BytesIO(softmax.replace(b"Soft", b"Hard")))


def test_an_attribute_that_our_op_lacks_is_not_dropped():
    saved = instance(b"theano.tensor.nnet.nnet", b"Softmax", b"}U\x04axisK\x00s")
    with pytest.raises(pickle.UnpicklingError, match="Softmax.*axis"):
        restored_beside_a_variable(saved)


class Subclass(T.TensorVariable):
    pass


def test_a_variable_of_a_librarys_class_and_references_to_classes_open(monkeypatch):
    monkeypatch.setitem(sys.modules, "library", sys.modules[__name__])
    data = Path(__file__).with_name("unknown.pkl").read_bytes()
    data = data.replace(b"theano.tensor.var\nTensorVariable", b"library\nSubclass")
    inverse = pkl_utils.load(io.BytesIO(data))
    (x,) = theano.gof.graph.inputs([inverse])
    assert type(x) is Subclass and inverse.eval({x: 2 * np.eye(1)}) == 0.5
    reference = b"]ctheano.tensor.shared_randomstreams\nRandomStreams\na"
    assert restored_beside_a_variable(reference) == [RandomStreams]

"""The table of old import paths, and the ops that only it serves."""

import importlib

import numpy as np
import pytest
import scipy.sparse
import scipy.special

import theano
import theano.tensor as T
from theano.legacy import finder, paths

close = np.testing.assert_allclose


@pytest.mark.parametrize("path", paths.PATHS)
def test_every_name_of_a_row_is_there(path):
    module = importlib.import_module(f"theano.{path}".rstrip("."))
    for name in finder._row(path)[0]:
        assert hasattr(module, name) and (name in dir(module) or name[0] == "_"), name
    assert not hasattr(module, "no_such_name")


def test_an_old_module_hides_no_function_of_its_name():
    from theano.compile.pfunc import pfunc
    from theano.scan.utils import until

    assert callable(theano.scan) and theano.compile.pfunc is pfunc
    assert until is theano.scan_module.until


def test_star_imports_and_attributes_reach_old_modules():
    names = {}
    exec("from theano.tensor.nnet.sigm import *; from theano.compat.six.moves import *", names)
    assert names["sigmoid"] is T.nnet.sigmoid and names["xrange"] is range
    assert theano.graph.basic.Apply is theano.Apply and T.opt.Assert is T.opt.assert_.__class__


@pytest.mark.parametrize(
    "statement, error, reason",
    [
        ("import theano.gof.unify", ImportError, "PatternSub"),
        ("from theano.gof import unify", ImportError, "PatternSub"),
        ("from theano.tensor.opt import local_useless_switch", ImportError, "local_optimizer"),
        ("from theano.misc.pkl_utils import zipadd", ImportError, "dump and load"),
        ("from theano.d3viz.formatting import var_tag", ImportError, "d3write"),
        ("import theano._version", ImportError, "__version__"),
        ("theano.gof.cmodule.GCC_compiler", AttributeError, "c_code"),
        ("theano.gpuarray.basic_ops.GpuToGpu", AttributeError, "PyCUDA"),
    ],
)
def test_what_is_not_here_says_what_to_use(statement, error, reason):
    with pytest.raises(error, match=reason):
        exec(statement, {"theano": theano})


def test_a_class_of_pydot_is_refused_for_want_of_it(monkeypatch):
    monkeypatch.setattr("theano.printing.summaries.pydot_imported", False)
    with pytest.raises(ImportError, match="pydot is not installed"):
        from theano.printing import Node  # noqa: F401


def test_the_cpu_stands_in_for_cudnn_when_asked(monkeypatch):
    from theano.gpu import presence
    from theano.sandbox import cuda

    assert not cuda.cuda_enabled and not cuda.dnn.dnn_available()
    monkeypatch.setattr(presence, "_stands_in", True)
    assert cuda.cuda_enabled and theano.gpuarray.dnn.dnn_present()
    x = T.ftensor4()
    y = cuda.dnn.dnn_conv(cuda.basic_ops.gpu_contiguous(x), np.ones((1, 1, 2, 2), "float32"))
    f = theano.function([x], y + 1, mode="FAST_RUN")
    assert f(np.ones((1, 1, 2, 2), "float32")).item() == 5
    assert not any("Gpu" in str(node.op) for node in f.maker.fgraph.apply_nodes)


X = np.arange(12.0).reshape(4, 3)
P = scipy.special.softmax(X[:2], 1)
LABELS = np.array([2, 0])
CSC = scipy.sparse.csc_matrix(X)


@pytest.mark.parametrize(
    "text, want",
    [
        ("T.AdvancedBooleanSubtensor()(X, X > 8)", [9, 10, 11]),
        ("T.AdvancedBooleanIncSubtensor(False, True)(X, 0, X > 8)", X * (X < 9)),
        ("T.Diag()(X[0])", np.diag(X[0])),
        ("T.Diagonal(1)(X)", X.diagonal(1)),
        ("T.elemwise.ProdWithoutZeros(1)(X * (X < 9))", [2, 60, 336, 0]),
        ("T.extra_ops.BinCountOp(4)(LABELS, None)", [1, 0, 1, 0]),
        ("T.extra_ops.RavelMultiIndex()(LABELS, LABELS, (3, 3))", [8, 0]),
        ("T.extra_ops.UnravelIndex(2)(LABELS, (2, 2))[0]", [1, 0]),
        ("T.extra_ops.broadcast_to(theano.shared(X[:1]), (2, 2, 3))", np.tile(X[0], (2, 2, 1))),
        ("T.stack(T.extra_ops.broadcast_shape(theano.shared(X[:, :1]), X[0]))", [4, 3]),
        ("T.nnet.CrossentropyCategorical1HotGrad()(np.ones(2), P, LABELS)", -np.eye(3)[LABELS] / P),
        (
            "T.nnet.CrossentropySoftmax1HotWithBiasDx()(np.ones(2), P, LABELS)",
            P - np.eye(3)[LABELS],
        ),
        ("T.nnet.Prepend_scalar_constant_to_each_row(7)(X)[:, 0]", [7] * 4),
        ("T.nnet.conv3d2d.DiagonalSubtensor()(X, 0, 1)", [[6, 4, 2], [9, 7, 5]]),
        ("T.nnet.conv3d2d.inc_diagonal_subtensor(X[:3], 0, 1, X[1:2])[2]", [9, 7, 8]),
        ("T.mod_check(T.constant(X), 5)", X % 5),
        ("theano.scalar.inopenrange(T.constant(X[0]), 0, 2)", [0, 1, 0]),
        ("theano.gpuarray.linalg.gpu_solve(np.diag(X[1]), X[1]) + 0", [1, 1, 1]),
        ("S.AddSD()(CSC, X)", 2 * X),
        ("S.ColScaleCSC()(CSC, X[0]).toarray()", X * X[0]),
        ("S.GreaterThanSD()(CSC, X.T.reshape(4, 3))", X > X.T.reshape(4, 3)),
    ],
)
def test_an_old_op_computes_what_it_did(text, want):
    close(eval(text, {**globals(), "S": theano.sparse}).eval(), want)


def test_an_op_for_libgpuarray_can_be_defined_and_is_refused_by_name():
    from theano.gpuarray.basic_ops import GpuKernelBase
    from theano.gpuarray.subtensor import GpuAdvancedSubtensor1

    class Faster(GpuKernelBase, GpuAdvancedSubtensor1):
        pass

    with pytest.raises(NotImplementedError, match="Faster"):
        Faster()(T.fmatrix(), T.ivector())


def test_a_star_import_of_an_old_package_brings_its_modules():
    names = {}
    exec("from theano.graph import *", names)
    assert names["basic"].Apply is theano.Apply and names["op"].ExternalCOp is theano.gof.COp
    assert {"fg", "opt", "utils", "params_type"} <= names.keys()

"""Running an exported model in onnxruntime."""

import tempfile
from pathlib import Path

import numpy as np
import pytest

import theano
from theano.tests.support import PYTHON, declare

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
from theano.interop.onnx import ExportError, export  # noqa: E402

__all__ = ["ExportError", "Served", "agree", "check", "export", "onnx", "session"]


def session(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])


class Served:
    """A graph, exported, checked by ONNX's checker, and loaded."""

    def __init__(self, inputs, outputs, **options):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.onnx")
            self.names = export(inputs, outputs, path, **options)
            self.model, self.session = onnx.load(path), session(path)
        onnx.checker.check_model(self.model, full_check=True)
        self.operators = [node.op_type for node in self.model.graph.node]

    def __call__(self, *arrays):
        feed = {name: np.array(x, order="C") for name, x in zip(self.names.inputs, arrays)}
        return self.session.run(None, feed)


def agree(got, wanted, rtol=None, atol=None):
    for a, b in zip(got, wanted, strict=True):
        assert (a.dtype, a.shape) == (b.dtype, b.shape)
        if a.dtype.kind != "f":
            np.testing.assert_array_equal(a, b)
            continue
        usual = {"float16": 2e-3, "float32": 2e-5, "float64": 1e-12}[a.dtype.name]
        np.testing.assert_allclose(a, b, rtol or usual, usual if atol is None else atol)


def check(build, *arrays, also=(), **tolerances):
    """Compare the export of `build` with ``perform``, on `arrays` and on each list in `also`."""
    inputs = [declare(np.asarray(x)) for x in arrays]
    outputs = build(*inputs)
    outputs = list(outputs) if isinstance(outputs, (list, tuple)) else [outputs]
    served = Served(inputs, outputs)
    ours = theano.function(inputs, outputs, PYTHON, on_unused_input="ignore")
    for given in (arrays, *also):
        with np.errstate(all="ignore"):
            agree(served(*given), [np.asarray(x) for x in ours(*given)], **tolerances)
    return served

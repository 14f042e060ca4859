"""Writing a graph as an ONNX model, for inference. It needs the extra ``onnx``."""

from theano.interop.onnx.model import Names as Names, export as export
from theano.interop.onnx.table import ExportError as ExportError

# Importing these fills the table of ops.
from theano.interop.onnx import arrays, control, indexing, reductions, scalars, windows

"""The rows of sparse matrices. Few graphs have any, so ``theano.sparse`` is imported on demand."""

from __future__ import annotations

from pytensor.graph import basic as theirs

from theano.gof.graph import Variable
from theano.gof.type import generic
from theano.gof.utils import as_list
from theano.interop.pytensor.table import row

#: For each of PyTensor's classes, by its names in all releases, the name of our function. Or that
#: of our class of ops, and of the property that it takes.
_NAMES = {
    "Dot": "dot",
    "StructuredDot": "structured_dot",
    "TrueDot": "true_dot",
    "Transpose": "transpose",
    "DenseFromSparse": "dense_from_sparse",
    "CSMProperties": "csm_properties",
    "AddSS AddSparseSparse AddSD AddSparseDense": "add",
    "SparseSparseMultiply MultiplySparseSparse SparseDenseMultiply MultiplySparseDense": "mul",
    "SparseDenseVectorMultiply MultiplySparseDenseVector": "mul_s_v",
    "ColScaleCSC": "col_scale",
    "RowScaleCSC": "row_scale",
    "Diag": "diag",
    "CSM": "CSM format",
    "SparseFromDense": "SparseFromDense format",
    "Cast": "Cast out_type",
    "SpSum": "SpSum axis",
}


def _enter(names: str, own: str, option: str | None = None) -> None:
    @row(" ".join(f"sparse.{name}" for name in names.split()))
    def applied(node: theirs.Apply, *inputs: Variable) -> list[Variable] | None:
        from theano import sparse
        from theano.sparse.structure import reformatted

        if any(x.type is generic for x in inputs):  # a format that we lack
            return None
        function = getattr(sparse, own)
        results = as_list((function(getattr(node.op, option)) if option else function)(*inputs))
        return [
            sparse.cast(reformatted(x, out.type.format), out.type.dtype)
            if isinstance(x.type, sparse.SparseType)
            else x
            for x, out in zip(results, node.outputs)
        ]


for _names, _own in _NAMES.items():
    _enter(_names, *_own.split())

"""What is assumed of ONNX's operators: the dtypes that onnxruntime runs, and their NumPy forms."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

OPSET, IR_VERSION = 18, 8

_WIDER = dict.fromkeys(["bool", "int8", "int16", "uint8", "uint16"], "int32") | {
    "uint32": "int64",
    "float16": "float32",
}
_STAND_INS = {
    # The bits of these results do not depend on whether the operands have a sign.
    "Add Sub Mul Neg Equal Where MatMul Einsum Pad CumSum ScatterElements": _WIDER
    | {"uint64": "int64"},
    "Abs Div Mod Sign Max Min Less Greater LessOrEqual GreaterOrEqual ArgMax ArgMin TopK "
    "ReduceMax ReduceMin ReduceSum ReduceProd Softmax LogSoftmax Conv ConvTranspose MaxPool "
    "AveragePool Ceil Floor Round IsNaN IsInf": _WIDER,
}
#: For an operator, the dtype in which to compute each of those that it has no kernel for.
STAND_INS = {name: dtypes for names, dtypes in _STAND_INS.items() for name in names.split()}
#: The operands that have the operator's own dtype, where those are not all.
OPERANDS = {"Where": (1, 2), "Pad": (0, 2), "ScatterElements": (0, 2)} | dict.fromkeys(
    "CumSum TopK ReduceMax ReduceMin ReduceSum ReduceProd".split(), (0,)
)
#: The operators whose first result does not have their operands' dtype.
OWN_DTYPE = set("Equal Less Greater LessOrEqual GreaterOrEqual ArgMax ArgMin IsNaN IsInf".split())

#: Lengths that are known are computed at once by these, so that they can become attributes.
FOLDS: dict[str, Callable[..., object]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Neg": np.negative,
    "Max": np.maximum,
    "Min": np.minimum,
    "Equal": np.equal,
    "Less": np.less,
    "Greater": np.greater,
    "LessOrEqual": np.less_equal,
    "GreaterOrEqual": np.greater_equal,
    "And": np.logical_and,
    "Or": np.logical_or,
    "Not": np.logical_not,
    "Where": np.where,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(axes)),
}

"""The rows of scalar ops, which serve for numbers and for tensors alike."""

from __future__ import annotations

import functools
from collections.abc import Sequence

from pytensor.graph import basic as theirs
from pytensor.scalar import get_scalar_type

from theano.interop.pytensor.special import special
from theano.interop.pytensor.table import plain_rows, row, translated
from theano.interop.pytensor.types import in_dtype
from theano.scalar.casts import second
from theano.scalar.dtypes import KIND
from theano.scalar.operators import ops
from theano.tensor.elemwise import elemwise_of
from theano.tensor.var import Tensor

#: These compute in the dtype of their result. Ours has the same name in lower case, unless given.
_ARITHMETIC = """Add Sub Mul Neg TrueDiv:true_div Reciprocal:inv IntDiv:int_div Mod Pow Sqr Sign:sgn
    Maximum Minimum Ceil Floor Trunc RoundHalfToEven:round_half_to_even
    RoundHalfAwayFromZero:round_half_away_from_zero Exp Exp2 Expm1 Log Log2 Log10 Log1p Sqrt Sin Cos
    Tan ArcSin ArcCos ArcTan ArcTan2 Sinh Cosh Tanh ArcSinh ArcCosh ArcTanh Deg2Rad Rad2Deg Erf Erfc
    Erfcx Gamma GammaLn Psi TriGamma:tri_gamma PolyGamma J0 J1 Sigmoid Softplus Log1mexp
    AND:and_ OR:or_ XOR Invert"""
#: These take their operands as they are.
_OTHERS = "LT GT LE GE EQ NEQ IsNan IsInf Switch Second Abs:abs_ Real Imag Angle Conj Complex"
_OF_SCIPY = """Erfinv Erfcinv NdtriExp:ndtri_exp GammaInc GammaIncC GammaIncInv GammaIncCInv BetaInc
    BetaIncInv Hyp2F1 Owens_t I0 I1 Iv Ive Jv Kve"""


def _pairs(text: str) -> list[tuple[str, str]]:
    entries = (entry.partition(":") for entry in text.split())
    return [(f"scalar.{name}", own or name.lower()) for name, _, own in entries]


def _in_result_dtype(name: str, node: theirs.Apply, *inputs: Tensor) -> Tensor:
    dtype = node.outputs[0].type.dtype
    # Integers may not fit the floats that their quotient is given in.
    if name == "true_div" and all(KIND[x.dtype] in "biu" for x in inputs):
        dtype = "float64"
    return elemwise_of(getattr(ops, name))(*(in_dtype(x, dtype) for x in inputs))


def _of_scipy(name: str, node: theirs.Apply, *inputs: Tensor) -> Tensor | None:
    return special(name, *inputs)


for _name, _own in _pairs(_ARITHMETIC):
    row(_name)(functools.partial(_in_result_dtype, _own))
for _name, _own in [*_pairs(_OF_SCIPY), ("I0e", "i0e"), ("I1e", "i1e")]:
    row(_name)(functools.partial(_of_scipy, _own))
plain_rows({name: elemwise_of(getattr(ops, own)) for name, own in _pairs(_OTHERS)})
plain_rows(
    {
        # Every result is given its dtype anyway.
        "scalar.Cast scalar.Identity": lambda x: x,
        # Unlike NumPy's, the lower bound wins where the two cross.
        "scalar.Clip": lambda x, low, high: ops.switch(
            ops.lt(x, low), low, ops.switch(ops.gt(x, high), high, x)
        ),
        "XlogX": ops.xlogx,
        "XlogY0": ops.xlogy0,
    }
)


def spread(x: Tensor, over: Sequence[Tensor]) -> Tensor:
    """Return `x`, broadcast against the tensors `over`."""
    for other in over:
        if x.ndim < other.ndim or any(a > b for a, b in zip(x.broadcastable, other.broadcastable)):
            x = second(other, x)
    return x


@row("scalar.Composite")
def _composite(node: theirs.Apply, *inputs: Tensor) -> list[Tensor]:
    return translated(node.op.inputs, node.op.outputs, inputs)


@row("Elemwise")
def _elemwise(node: theirs.Apply, *inputs: Tensor) -> list[Tensor]:
    given, made = (
        [get_scalar_type(x.type.dtype)() for x in side] for side in (node.inputs, node.outputs)
    )
    theirs.Apply(node.op.scalar_op, given, made)
    return [spread(x, inputs) for x in translated(given, made, inputs)]

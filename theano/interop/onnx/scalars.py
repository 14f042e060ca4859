"""The rows of the scalar ops. Each gets its operands in the op's working dtypes."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from theano.gof.graph import Apply
from theano.interop.onnx import formulas as f
from theano.interop.onnx.moves import checked, expand, lengths, rank, where
from theano.interop.onnx.net import Inexpressible, Value, const, loop, op
from theano.interop.onnx.reductions import any_of
from theano.interop.onnx.table import entry_for, row
from theano.interop.onnx.walk import inlined, layout
from theano.scalar import (
    activations,
    arithmetic,
    bits,
    casts,
    complex_parts,
    elementary,
    logic,
    special,
)
from theano.scalar.base import ScalarOp, TableOp
from theano.scalar.composite import Composite
from theano.tensor.elemwise import Elemwise
from theano.tensor.nnet import activations as nnet
from theano.tensor.type import TensorType

Function = Callable[..., Value]


def _same(x: Value) -> Value:
    return x


def _for_floats(function: Function, otherwise: Function = _same) -> Function:
    return lambda *xs: (function if xs[0].kind == "f" else otherwise)(*xs)


def _stretched(x: Value, model: Value) -> Value:
    """Return `x`, broadcast against `model`."""
    return expand(x, lengths(model)) if rank(model) else x


def _never(x: Value) -> Value:
    return _stretched(const(False, "bool"), x)


def _unless(y: Value, is_wrong: Value, x: Value) -> Value:
    """Return the second operand, and fail if it is wrong for some item of the first."""
    if is_wrong.is_all(False):
        return y
    return checked(where(is_wrong, 1, y), ~any_of(_stretched(is_wrong, x)))


def _float_divmod(x: Value, y: Value) -> tuple[Value, Value]:
    rest = op("Mod", x, y, fmod=1)
    is_short = ~rest.equals(0) & op("Xor", y < 0, rest < 0)
    quotient = f.rint((x - rest) / y) - is_short.astype(x.dtype)
    return where(y.equals(0), x / y, quotient), where(is_short, rest + y, rest)


def _integer_divmod(x: Value, y: Value) -> tuple[Value, Value]:
    # A processor traps on the smallest integer over -1.
    negates = y.equals(-1) if y.kind == "i" else const(False, "bool")
    y = _unless(y, y.equals(0), x)
    y = y if negates.is_all(False) else where(negates, 1, y)
    rest, quotient = op("Mod", x, y), x / y
    if x.kind == "i":  # Div truncates, while Mod has Python's sign
        quotient = quotient - (~(x - quotient * y).equals(rest)).astype(x.dtype)
    return quotient if negates.is_all(False) else where(negates, -x, quotient), rest


def _divmod(part: int) -> Function:
    return lambda x, y: (_float_divmod if x.kind == "f" else _integer_divmod)(x, y)[part]


def _integer_power(x: Value, y: Value) -> Value:
    """Square and multiply, since runtimes compute Pow in floats, which lose the low bits."""

    def step(_: Value, total: Value, base: Value, left: Value) -> tuple[Value, list[Value]]:
        bit = op("Mod", left, left.like(2))
        left = (left - bit) / 2
        return any_of(left > 0), [where(bit.equals(1), total * base, total), base * base, left]

    if x.kind == "i":
        y = _unless(where(y < 0, op("Mod", y, y.like(2)), y), (y < 0) & ~abs(x).equals(1), x)
    wide = "uint64" if x.dtype == "uint64" else "int64"
    x, y = x.astype(wide), y.astype(wide)
    return loop(const(64), [_stretched(_stretched(x.like(1), x), y), x, y], step)[0]


def _comparison(compare: Function) -> Function:
    def compared(x: Value, y: Value) -> Value:
        if x.dtype == y.dtype:
            return compare(x, y)
        common = np.promote_types(x.dtype, y.dtype)
        if common.kind != "f":
            return compare(x.astype(common.name), y.astype(common.name))
        # Beside a uint64, a negative number is decided by its sign.
        by_sign = compare(*(v.astype("float64") for v in (x, y)))
        is_negative = (x if x.kind == "i" else y) < 0
        return where(is_negative, by_sign, compare(x.astype("uint64"), y.astype("uint64")))

    return compared


def _bitwise(name: str) -> Function:
    return lambda *xs: op(name if xs[0].kind == "b" else f"Bitwise{name}", *xs)


def _shifted(x: Value, count: Value, direction: str) -> Value:
    """BitShift takes no signs, and no count beyond the width."""
    wide, count = x.astype("uint64"), count.astype("uint64")
    return where(count < 64, op("BitShift", wide, count.at_most(63), direction=direction), 0)


def _right_shift(x: Value, count: Value) -> Value:
    ones = (-(x < 0).astype("int64")).astype("uint64")
    return op(
        "BitwiseXor", _shifted(op("BitwiseXor", x.astype("uint64"), ones), count, "RIGHT"), ones
    )


def _x_log_y(x: Value, y: Value) -> Value:
    return x * f.log(where(x.equals(0), 1, y))


def _rectifier_slope(x: Value, gz: Value) -> Value:
    return where(x < 0, 0, gz * where(x > 0, 1, x + 0.5))


SCALARS: dict[type, Function] = {
    arithmetic.Add: lambda *xs: functools.reduce(operator.add, xs),
    arithmetic.Mul: lambda *xs: functools.reduce(operator.mul, xs),
    arithmetic.Sub: operator.sub,
    arithmetic.Neg: operator.neg,
    arithmetic.TrueDiv: operator.truediv,
    arithmetic.Inv: f.native("Reciprocal"),
    arithmetic.IntDiv: _divmod(0),
    arithmetic.Mod: _divmod(1),
    arithmetic.Pow: _for_floats(functools.partial(op, "Pow"), _integer_power),
    arithmetic.Sqr: lambda x: x * x,
    arithmetic.Abs: abs,
    arithmetic.Sgn: _for_floats(f.sign, f.native("Sign")),
    arithmetic.Ceil: _for_floats(f.native("Ceil")),
    arithmetic.Floor: _for_floats(f.floor),
    arithmetic.Trunc: _for_floats(f.trunc),
    arithmetic.RoundHalfToEven: _for_floats(f.rint),
    arithmetic.RoundHalfAwayFromZero: _for_floats(f.round_away),
    casts.Identity: _same,
    casts.Second: lambda model, x: _stretched(x, model),
    # A model has no complex numbers, so these only meet real ones.
    complex_parts.Real: _same,
    complex_parts.Conj: _same,
    complex_parts.Imag: _never,
    complex_parts.Angle: lambda x: f.arctan2(x.astype("float64").like(0), x.astype("float64")),
    logic.LT: _comparison(operator.lt),
    logic.GT: _comparison(operator.gt),
    logic.LE: _comparison(operator.le),
    logic.GE: _comparison(operator.ge),
    logic.EQ: _comparison(Value.equals),
    logic.NEQ: _comparison(lambda x, y: ~x.equals(y)),
    logic.IsNan: _for_floats(f.isnan, _never),
    logic.IsInf: _for_floats(f.isinf, _never),
    logic.AND: _bitwise("And"),
    logic.OR: _bitwise("Or"),
    logic.XOR: _bitwise("Xor"),
    logic.Invert: _bitwise("Not"),
    logic.Not: lambda x: ~x.astype("bool"),
    logic.Switch: lambda condition, x, y: where(condition.astype("bool"), x, y),
    logic.Maximum: Value.at_least,
    logic.Minimum: Value.at_most,
    logic.Clip: lambda x, low, high: x.at_least(low).at_most(high),
    logic.ZeroStays: lambda g, term: where(g.equals(0) & ~term.equals(term), 0, term),
    bits.IsFinite: _for_floats(lambda x: abs(x) < np.inf, lambda x: ~_never(x)),
    bits.SignBit: _for_floats(f.signbit, lambda x: x < 0),
    bits.CopySign: f.copysign,
    bits.LeftShift: lambda x, count: _shifted(x, count, "LEFT"),
    bits.RightShift: _right_shift,
    elementary.Exp: f.exp,
    elementary.Exp2: lambda x: op("Pow", x.like(2), x),
    elementary.Expm1: f.expm1,
    elementary.Log: f.log,
    elementary.Log2: lambda x: f.log(x) / math.log(2),
    elementary.Log10: lambda x: f.log(x) / math.log(10),
    elementary.Log1p: f.log1p,
    elementary.Sqrt: f.sqrt,
    elementary.Cbrt: f.cbrt,
    elementary.Hypot: f.hypot,
    elementary.Sin: f.sin,
    elementary.Cos: f.cos,
    elementary.Tan: f.tan,
    elementary.ArcSin: f.arcsin,
    elementary.ArcCos: f.arccos,
    elementary.ArcTan: f.arctan,
    elementary.ArcTan2: f.arctan2,
    elementary.Sinh: f.sinh,
    elementary.Cosh: f.cosh,
    elementary.Tanh: f.native("Tanh"),
    elementary.ArcSinh: f.arcsinh,
    elementary.ArcCosh: f.arccosh,
    elementary.ArcTanh: f.arctanh,
    elementary.Deg2Rad: lambda x: x * (math.pi / 180),
    elementary.Rad2Deg: lambda x: x * (180 / math.pi),
    special.Erf: f.erf,
    special.Erfc: f.erfc,
    special.Erfcx: f.erfcx,
    special.ErfcxRest: f.erfcx_rest,
    special.Erfinv: f.erfinv,
    special.Erfcinv: f.erfcinv,
    special.Gamma: f.gamma,
    special.GammaLn: f.gammaln,
    special.Psi: f.psi,
    special.TriGamma: f.tri_gamma,
    activations.ScalarSigmoid: f.sigmoid,
    activations.ScalarSoftplus: f.softplus,
    activations.Log1mexp: f.log1mexp,
    activations.LogAddExp: f.logaddexp,
    activations.XlogY0: _x_log_y,
    activations.XlogX: lambda x: _x_log_y(x, x),
    nnet.ScalarRectifier: f.native("Relu", lambda x: x.at_least(0)),
    nnet.ScalarRectifierGrad: _rectifier_slope,
    nnet.ScalarSoftsign: f.softsign,
}

#: Why each of the other built-in scalar ops has no row.
REASONS: dict[type, str] = {
    complex_parts.Complex: "ONNX's operators do not take complex numbers",
    bits.NextAfter: "ONNX cannot read the bits of a float",
    special.PolyGamma: "ONNX has no polygamma function",
    **dict.fromkeys(
        [special.GammaInc, special.GammaIncC, special.GammaDensity, special.Chi2SF],
        "ONNX has no incomplete gamma function",
    ),
    **dict.fromkeys(
        [special.J0, special.J1, special.Jv, special.I0, special.I1, special.Iv],
        "ONNX has no Bessel functions",
    ),
}


def _applied(scalar_op: ScalarOp, node: Apply, given: Sequence[Value]) -> Value | list[Value]:
    if isinstance(scalar_op, Composite):
        inputs = [TensorType(*layout(var))() for var in node.inputs]
        results = inlined(inputs, scalar_op.inlined(inputs), given)
        return [functools.reduce(_stretched, given, x) for x in results]
    function = entry_for(scalar_op, SCALARS)
    if function is None:
        raise Inexpressible(entry_for(scalar_op, REASONS) or "ONNX has no operator for it")
    dtype, _ = layout(node.outputs[0])
    working = cast("TableOp", scalar_op).working_dtypes([x.dtype for x in given], dtype)
    return function(*map(Value.astype, given, working))


@row(Elemwise)
def _elemwise(node: Apply, *inputs: Value) -> Value | list[Value]:
    return _applied(cast("Elemwise", node.op).scalar_op, node, inputs)


@row(Composite, TableOp, *SCALARS, *REASONS)
def _scalar(node: Apply, *inputs: Value) -> Value | list[Value]:
    return _applied(cast("ScalarOp", node.op), node, inputs)

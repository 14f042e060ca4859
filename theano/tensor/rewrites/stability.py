"""Forms that neither overflow nor lose digits.

Each form is a function of a variable that returns an equal expression, or None. They serve as
rewrites, and `grad` differentiates some of them in the place of what the user wrote.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from theano.compile.copies import ViewOp
from theano.gof.graph import Apply, Symbolic
from theano.gof.opt import local_optimizer
from theano.gradient.barriers import disconnected_grad
from theano.gradient.route import stable_form
from theano.scalar import logic
from theano.scalar.activations import ScalarSigmoid
from theano.scalar.arithmetic import Add, Inv, Mul, Neg, Sub, TrueDiv
from theano.scalar.casts import Cast
from theano.scalar.dtypes import KIND
from theano.scalar.elementary import Exp, Log, Log1p
from theano.scalar.special import Erf, Erfc
from theano.tensor import math
from theano.tensor.axes import DimShuffle, insert_axes
from theano.tensor.elemwise import operands, scalar_op_of
from theano.tensor.nnet.rows import MaxOrMinusInfinity, Softmax, logsoftmax, softmax
from theano.tensor.reduce import Max, Sum
from theano.tensor.rewrites.matching import (
    fitted,
    is_literal,
    made_by,
    negated,
    unshuffled,
    used_once,
)
from theano.tensor.rewrites.stages import register_canonicalize, register_stabilize
from theano.tensor.subtensor import Selection

Form = Callable[[Symbolic], Symbolic]
_for_gradients: dict[type, list[Form]] = {}


def _form(
    *kinds: type, gradients: bool = True, tags: tuple[str, ...] = ()
) -> Callable[[Form], Form]:
    """Register a form of the real results of the scalar ops `kinds`."""

    def register(form: Form) -> Form:
        @functools.wraps(form)
        def rewrite(node: Apply) -> Any:
            (out,) = node.outputs
            result = type(scalar_op_of(out)) in kinds and KIND[out.dtype] == "f" and form(out)
            return result and [fitted(result, out)]

        # The canonizers would hide some of these patterns, so they are looked for from the start.
        register_stabilize(register_canonicalize(local_optimizer(kinds)(rewrite), *tags))
        for kind in kinds if gradients else ():
            _for_gradients.setdefault(kind, []).append(form)
        return form

    return register


@stable_form.fill
def _stable_form(var: Symbolic) -> Symbolic:
    for form in _for_gradients.get(type(scalar_op_of(var)), ()):
        if KIND[var.dtype] == "f" and (result := form(var)):
            return fitted(result, var)
    return None


def _argument(var: Symbolic, kind: type) -> Symbolic:
    """Return x, as a float, if `var` is that function of x."""
    inputs = None if var is None else operands(var, kind)
    return inputs[0].astype(var.dtype) if inputs else None


def _less_one(var: Symbolic) -> Symbolic:
    """Return x if `var` is 1 + x."""
    if KIND[var.dtype] != "f":
        return None
    if (pair := operands(var, Sub)) and is_literal(pair[0], 1):
        return negated(pair[1].astype(var.dtype))
    terms = operands(var, Add) or []
    rest = [
        x if len(terms) == 2 and KIND[x.dtype] == "f" else x.astype(var.dtype)
        for x in terms
        if not is_literal(x, 1)
    ]
    if not rest or len(rest) != len(terms) - 1:
        return None
    return math.add(*rest) if len(rest) > 1 else rest[0]


def _same(a: Symbolic, b: Symbolic, depth: int = 4) -> bool:
    """Tell whether two short expressions are equal, although they may not have been merged."""
    if a is b or a.owner is None or b.owner is None:
        return a is b or (hasattr(a, "equals") and a.equals(b))
    if not depth or a.index != b.index or a.owner.op != b.owner.op or a.owner.nin != b.owner.nin:
        return False
    return all(_same(x, y, depth - 1) for x, y in zip(a.owner.inputs, b.owner.inputs))


def _factors(var: Symbolic) -> list[Symbolic]:
    """Return the factors of a product, two levels deep."""

    def split(x: Symbolic) -> list[Symbolic]:
        return (x.dtype == var.dtype and operands(x, Mul)) or [x]

    return [inner for outer in split(var) for inner in split(outer)]


def _product(factors: list[Symbolic], dtype: str) -> Symbolic:
    return math.mul(*[x.astype(dtype) for x in factors]) if len(factors) > 1 else factors[0]


@_form(TrueDiv, Inv)
def local_exp_over_1_plus_exp(var: Symbolic) -> Symbolic:
    """a / (1 + exp(x)) -> a * sigmoid(-x), and exp(x) / (1 + exp(x)) -> sigmoid(x)."""
    *top, bottom = var.owner.inputs
    x = _argument(_less_one(bottom), Exp) if operands(bottom, Add) else None
    if x is None:
        return None
    factors = [factor for factor in (_factors(top[0]) if top else []) if not is_literal(factor, 1)]
    for k, factor in enumerate(factors):
        if (own := _argument(factor, Exp)) and _same(own, x):
            return _product(
                [*factors[:k], *factors[k + 1 :], math.sigmoid(x.astype(var.dtype))], var.dtype
            )
    return _product([*factors, math.sigmoid(negated(x.astype(var.dtype)))], var.dtype)


@_form(Mul)
def local_sigm_times_exp(var: Symbolic) -> Symbolic:
    """sigmoid(-x) * exp(x) -> sigmoid(x)."""
    factors = _factors(var)
    for i, u in [
        (i, _argument(f, ScalarSigmoid))
        for i, f in enumerate(factors)
        if operands(f, ScalarSigmoid)
    ]:
        for j, factor in enumerate(factors):
            if (x := _argument(factor, Exp)) and (_same(negated(u), x) or _same(u, negated(x))):
                rest = [f for k, f in enumerate(factors) if k not in (i, j)]
                return _product([*rest, math.sigmoid(x.astype(var.dtype))], var.dtype)
    return None


def _logit(var: Symbolic) -> Symbolic:
    """Return x if `var` is sigmoid(x), however that is spelled."""
    if type(scalar_op_of(var)) in (TrueDiv, Inv) and KIND[var.dtype] == "f":
        var = local_exp_over_1_plus_exp(var)
    return _argument(var, ScalarSigmoid)


@_form(Sub, gradients=False)
def local_1msigmoid(var: Symbolic) -> Symbolic:
    """1 - sigmoid(x) -> sigmoid(-x), unless sigmoid(x) is needed too."""
    one, p = var.owner.inputs
    x = is_literal(one, 1) and used_once(p) and _argument(p, ScalarSigmoid)
    return x and math.sigmoid(negated(x.astype(var.dtype)))


@_form(Log, Log1p)
def local_log_to_softplus(var: Symbolic) -> Symbolic:
    """log(1 + exp(x)) -> softplus(x), log(sigmoid(x)) -> -softplus(-x), and the like."""
    (argument,) = var.owner.inputs
    is_log = bool(operands(var, Log))
    if is_log and (x := _logit(argument)):
        return -math.softplus(negated(x.astype(var.dtype)))
    excess = _less_one(argument) if is_log else argument
    if x := _argument(excess, Exp):
        return math.softplus(x.astype(var.dtype))
    p = _argument(excess, Neg)
    x = p and _logit(_uncast(p))
    return x and -math.softplus(x.astype(var.dtype))


def _uncast(var: Symbolic) -> Symbolic:
    """Return the float of which `var` is a wider copy, or else `var`."""
    inputs = operands(var, Cast)
    return (
        inputs[0]
        if inputs and inputs[0].dtype in ("float16", "float32") and var.dtype == "float64"
        else var
    )


def _unit(var: Symbolic) -> int:
    """Return the value of `var` if it is the constant 1 or -1, or else 0."""
    return is_literal(var, 1) - is_literal(var, -1)


@_form(Add, Sub, gradients=False)
def local_one_plus_erf(var: Symbolic) -> Symbolic:
    """1 + erf(x) -> erfc(-x), 1 - erfc(x) -> erf(x), and the same with other signs."""
    inputs = var.owner.inputs
    if len(inputs) != 2:
        return None
    terms = list(zip(inputs, (1, 1) if operands(var, Add) else (1, -1)))
    for (term, sign), (one, its_sign) in (terms, terms[::-1]):
        if inner := operands(term, Neg):
            term, sign = inner[0], -sign
        is_erf = operands(term, Erf)
        unit = (is_erf or operands(term, Erfc)) and its_sign * _unit(one)
        if unit and (is_erf or unit != sign):
            x = term.owner.inputs[0].astype(var.dtype)
            result = math.erfc(negated(x) if unit == sign else x) if is_erf else math.erf(x)
            return result if unit > 0 else -result
    return None


@_form(Log)
def local_log_erfc(var: Symbolic) -> Symbolic:
    """log(erfc(x)) -> log(erfcx(x)) - x * x where x is large, also if spelled with erf."""
    (tail,) = var.owner.inputs
    if type(scalar_op_of(tail)) in (Add, Sub) and KIND[tail.dtype] == "f":
        tail = local_one_plus_erf(tail)
    x = _argument(tail, Erfc)
    if x is None:
        return None
    # Each side stays finite where it is not chosen, and so do its derivatives.
    near = math.log1p(-math.erf(logic.minimum(x, 1)))
    return logic.switch(x < 0.5, near, math.log(math.erfcx(logic.maximum(x, 0))) - x * x)


@_form(Log, gradients=False, tags=("fast_compile",))
def local_log1p(var: Symbolic) -> Symbolic:
    """log(1 + x) -> log1p(x)."""
    x = _less_one(var.owner.inputs[0])
    return x and math.log1p(x.astype(var.dtype))


@_form(Sub, Add, gradients=False)
def local_expm1(var: Symbolic) -> Symbolic:
    """exp(x) - 1 -> expm1(x)."""
    inputs, is_sum = var.owner.inputs, bool(operands(var, Add))
    for power, one in [inputs, inputs[::-1]][: 1 + is_sum] if len(inputs) == 2 else ():
        if is_literal(one, -1 if is_sum else 1) and (x := _argument(power, Exp)):
            return math.expm1(x.astype(var.dtype))
    return None


@_form(TrueDiv)
def local_softmax(var: Symbolic) -> Symbolic:
    """exp(x) / exp(x).sum(-1, keepdims=True) -> softmax(x)."""
    (powers, divisor), last = var.owner.inputs, var.ndim - 1
    if not (operands(powers, Exp) and made_by(divisor, DimShuffle)):
        return None
    (total,), (x,) = divisor.owner.inputs, powers.owner.inputs
    if tuple(divisor.owner.op.new_order) != (*range(last), "x") or not made_by(total, Sum):
        return None
    if tuple(total.owner.op.axes(total.owner)) != (last,) or total.dtype != powers.dtype:
        return None
    if not _same(total.owner.inputs[0], powers):
        return None
    # The softmax subtracts the maximum of each row anyway.
    if (pair := operands(x, Sub)) and made_by(largest := unshuffled(pair[1]), Max):
        x = pair[0] if pair[1].broadcastable[last] and largest.owner.inputs[0] is pair[0] else x
    return softmax(x) if last else softmax(x).dimshuffle(1)


@_form(Log, tags=("fast_compile",))
def local_logsoftmax(var: Symbolic) -> Symbolic:
    """log(softmax(x)[index]) -> logsoftmax(x)[index], with or without the index."""
    (p,) = var.owner.inputs
    whole, *index = p.owner.inputs if made_by(p, Selection) else [p]
    if type(scalar_op_of(whole)) is TrueDiv and KIND[whole.dtype] == "f":
        whole = local_softmax(whole) or whole
    # The softmax of a vector is a matrix of one row.
    rows = whole.owner.inputs[0] if made_by(whole, DimShuffle) else whole
    if not made_by(rows, Softmax):
        return None
    result = logsoftmax(rows.owner.inputs[0])
    result = result if rows is whole else whole.owner.op(result)
    return p.owner.op(result, *index) if made_by(p, Selection) else result


def _shift(largest: Symbolic) -> Symbolic:
    """Return what to subtract before exp. It cancels out, and so has no gradient."""
    return disconnected_grad(logic.switch(logic.isinf(largest), 0, largest))


def _final_log(total: Symbolic) -> Symbolic:
    result = math.log(total)
    result.tag.is_shifted = True
    return result


def _is_shifted(x: Symbolic) -> bool:
    """Tell whether the user has already subtracted a maximum."""
    shift = unshuffled(x.owner.inputs[1]) if operands(x, Sub) else x
    return (
        made_by(shift.owner.inputs[0] if made_by(shift, ViewOp) else shift, Max) and shift is not x
    )


@_form(Log)
def local_log_add(var: Symbolic) -> Symbolic:
    """log(exp(x) + exp(y)) -> m + log(exp(x - m) + exp(y - m)), for their maximum m."""
    terms = operands(var.owner.inputs[0], Add) or []
    terms = [inner for outer in terms for inner in operands(outer, Add) or [outer]]
    if not terms or hasattr(var.tag, "is_shifted") or not all(operands(x, Exp) for x in terms):
        return None
    exponents = [x.owner.inputs[0].astype(var.dtype) for x in terms]
    shift = _shift(functools.reduce(logic.maximum, exponents))
    return shift + _final_log(math.add(*[math.exp(x - shift) for x in exponents]))


@_form(Log)
def local_log_sum_exp(var: Symbolic) -> Symbolic:
    """log(sum(exp(x))) -> m + log(sum(exp(x - m))), for the maximum m."""
    (argument,) = var.owner.inputs
    total = argument.owner.inputs[0] if made_by(argument, DimShuffle) else argument
    x = _argument(total.owner.inputs[0], Exp) if made_by(total, Sum) else None
    if x is None or x.dtype != total.dtype or hasattr(var.tag, "is_shifted") or _is_shifted(x):
        return None
    axes = total.owner.op.axes(total.owner)
    shift = _shift(MaxOrMinusInfinity(axes)(x))
    result = shift + _final_log(total.owner.op(math.exp(x - insert_axes(shift, axes))))
    return result if total is argument else argument.owner.op(result)

"""Forms that neither overflow nor lose digits. `forms` says how they are used."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, cast

from theano.compile.copies import ViewOp
from theano.compile.substitute import Substitution
from theano.gradient.barriers import disconnected_grad
from theano.scalar import activations, logic
from theano.scalar.activations import ScalarSigmoid
from theano.scalar.arithmetic import Abs, Add, Inv, Mul, Neg, Pow, Sqr, Sub, TrueDiv
from theano.scalar.base import literal_value
from theano.scalar.casts import Cast
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.elementary import Exp, Expm1, Log, Log1p
from theano.scalar.special import Erf, Erfc
from theano.tensor import math
from theano.tensor.axes import DimShuffle, insert_axes
from theano.tensor.elemwise import operands
from theano.tensor.nnet.rows import Softmax, logsoftmax, softmax
from theano.tensor.reduce import CAReduce, Max, MaxOrMinusInfinity, Sum
from theano.tensor.rewrites.forms import form, gradient_form, register_moves
from theano.tensor.rewrites.matching import (
    is_literal,
    made_by,
    mapped_by,
    negated,
    unshuffled,
    used_once,
)
from theano.tensor.var import Tensor

if TYPE_CHECKING:
    from theano.tensor.rewrites.matching import Mapped


def _uncast(var: Tensor) -> Tensor:
    """Return the float of which `var` is a copy in another precision, or else `var`."""
    while (inputs := operands(var, Cast)) and KIND[inputs[0].dtype] == KIND[var.dtype] == "f":
        (var,) = inputs
    return var


def _wide(x: Tensor, var: Tensor) -> Tensor:
    """Return `x` as a float that is at least as precise as `var`."""
    return x.astype(upcast(x.dtype, var.dtype) if KIND[x.dtype] == "f" else var.dtype)


def _argument(var: Tensor | None, kind: type) -> Tensor | None:
    """Return x, as a float, if `var` is that function of x."""
    if var is None or KIND[var.dtype] != "f" or not (inputs := operands(_uncast(var), kind)):
        return None
    return _wide(_wide(inputs[0], _uncast(var)), var)


def _less_one(var: Tensor) -> Tensor | None:
    """Return x if `var` is 1 + x."""
    if KIND[var.dtype] != "f":
        return None
    var = _uncast(var)
    if (pair := operands(var, Sub)) and is_literal(pair[0], 1):
        return negated(pair[1].astype(var.dtype))
    pair = operands(var, Add) or []
    for one, x in (pair, pair[::-1]) if len(pair) == 2 else ():
        if is_literal(one, 1):
            return _wide(x, var)
    return None


def _same(a: Tensor, b: Tensor, depth: int = 4) -> bool:
    """Tell whether two short expressions are equal, although they may not have been merged."""
    if a is b or a.owner is None or b.owner is None:
        return a is b or (hasattr(a, "equals") and a.equals(b))
    if not depth or a.index != b.index or a.owner.op != b.owner.op or a.owner.nin != b.owner.nin:
        return False
    return all(_same(x, y, depth - 1) for x, y in zip(a.owner.inputs, b.owner.inputs))


def _factors(var: Tensor) -> list[Tensor]:
    """Return the factors of a product, two levels deep."""

    def split(x: Tensor) -> list[Tensor]:
        return (x.dtype == var.dtype and operands(x, Mul)) or [x]

    return [inner for outer in split(var) for inner in split(outer)]


def _product(factors: list[Tensor], dtype: str) -> Tensor:
    factors = [x if KIND[x.dtype] == "f" else x.astype(dtype) for x in factors]
    return math.mul(*factors) if len(factors) > 1 else factors[0]


@form(TrueDiv, Inv)
def local_exp_over_1_plus_exp(var: Mapped) -> Tensor | None:
    """a / (1 + exp(x)) -> a * sigmoid(-x), and exp(x) / (1 + exp(x)) -> sigmoid(x)."""
    *top, bottom = var.owner.inputs
    x = _argument(_less_one(bottom), Exp) if operands(_uncast(bottom), Add) else None
    if x is None:
        return None
    factors = [factor for factor in (_factors(top[0]) if top else []) if not is_literal(factor, 1)]
    for k, factor in enumerate(factors):
        if (own := _argument(factor, Exp)) and _same(own, x):
            return _product(
                [*factors[:k], *factors[k + 1 :], math.sigmoid(_wide(x, var))], var.dtype
            )
    rest = [factor for factor in top if not is_literal(factor, 1)]
    return _product([*rest, math.sigmoid(negated(_wide(x, var)))], var.dtype)


@form(Mul)
def local_sigm_times_exp(var: Mapped) -> Tensor | None:
    """sigmoid(-x) * exp(x) -> sigmoid(x)."""
    factors = _factors(var)
    for i, sigmoid in enumerate(factors):
        u = _argument(sigmoid, ScalarSigmoid) if operands(sigmoid, ScalarSigmoid) else None
        if u is None:
            continue
        for j, factor in enumerate(factors):
            if (x := _argument(factor, Exp)) and (_same(negated(u), x) or _same(u, negated(x))):
                rest = [f for k, f in enumerate(factors) if k not in (i, j)]
                return _product([*rest, math.sigmoid(_wide(x, var))], var.dtype)
    return None


def _logit(var: Tensor) -> Tensor | None:
    """Return x if `var` is sigmoid(x), however that is spelled."""
    if mapped_by(quotient := _uncast(var), TrueDiv, Inv) and KIND[var.dtype] == "f":
        return _argument(local_exp_over_1_plus_exp(quotient), ScalarSigmoid)
    return _argument(var, ScalarSigmoid)


@form(Sub, gradients=False)
def local_1msigmoid(var: Mapped) -> Tensor | None:
    """1 - sigmoid(x) -> sigmoid(-x), unless sigmoid(x) is needed too."""
    one, p = var.owner.inputs
    x = _argument(p, ScalarSigmoid) if is_literal(one, 1) and used_once(p) else None
    return x and math.sigmoid(negated(_wide(x, var)))


@form(Log, Log1p)
def local_log_to_softplus(var: Mapped) -> Tensor | None:
    """log(1 + exp(x)) -> softplus(x), log(sigmoid(x)) -> -softplus(-x), and the like."""
    (argument,) = var.owner.inputs
    is_log = bool(operands(var, Log))
    if is_log and (x := _logit(argument)):
        return -math.softplus(negated(_wide(x, var)))
    excess = _less_one(argument) if is_log else argument
    if x := _argument(excess, Exp):
        return math.softplus(_wide(x, var))
    p = _argument(excess, Neg)
    x = p and _logit(p)
    return x and -math.softplus(_wide(x, var))


@form(Log, Log1p)
def local_log1mexp(var: Mapped) -> Tensor | None:
    """log(1 - exp(x)) -> log1mexp(x), also if it is spelled with log1p or expm1."""
    (argument,) = var.owner.inputs
    is_log = bool(operands(var, Log))
    x = _argument(_argument(_less_one(argument) if is_log else argument, Neg), Exp)
    x = x or (_argument(_argument(argument, Neg), Expm1) if is_log else None)
    return x and activations.log1mexp(_wide(x, var))


def _unit(var: Tensor) -> int:
    """Return the value of `var` if it is the constant 1 or -1, or else 0."""
    return is_literal(var, 1) - is_literal(var, -1)


@form(Add, Sub, gradients=False)
def local_one_plus_erf(var: Mapped) -> Tensor | None:
    """1 + erf(x) -> erfc(-x), 1 - erfc(x) -> erf(x), and the same with other signs."""
    inputs = var.owner.inputs
    if len(inputs) != 2:
        return None
    terms = list(zip(inputs, (1, 1) if operands(var, Add) else (1, -1)))
    for (term, sign), (one, its_sign) in (terms, terms[::-1]):
        if inner := operands(term, Neg):
            term, sign = inner[0], -sign
        is_erf = operands(term, Erf)
        argument = is_erf or operands(term, Erfc)
        if argument and (unit := its_sign * _unit(one)) and (is_erf or unit != sign):
            x = _wide(argument[0], var)
            result = math.erfc(negated(x) if unit == sign else x) if is_erf else math.erf(x)
            return result if unit > 0 else -result
    return None


@form(Add, Sub, gradients=False)
def local_scaled_one_plus_erf(var: Mapped) -> Tensor | None:
    """c + c * erf(x) -> c * (1 + erf(x)), as in the normal distribution function."""
    inputs = var.owner.inputs
    for k, term in enumerate(inputs if len(inputs) == 2 else ()):
        pair = operands(term, Mul) or []
        for factor, rest in (pair, pair[::-1]) if len(pair) == 2 else ():
            value = literal_value(factor)
            if _argument(rest, Erf) and value is not None and is_literal(inputs[1 - k], value):
                return factor * var.owner.op(*[rest if x is term else 1 for x in inputs])
    return None


def _tail(var: Tensor) -> Tensor | None:
    """Return x if `var` is erfc(x), however that is spelled."""
    var = _uncast(var)
    if mapped_by(var, Add, Sub) and KIND[var.dtype] == "f":
        return _argument(local_one_plus_erf(var), Erfc)
    return _argument(var, Erfc)


def _scalings(var: Tensor) -> list[tuple[Tensor, Tensor, Callable[[Tensor], Tensor]]]:
    """Return each way in which `var` is a value times or over a scale, and what does the same."""
    var = _uncast(var)
    if not mapped_by(var, Mul, TrueDiv) or var.owner.nin != 2 or KIND[var.dtype] != "f":
        return []
    op, pair = var.owner.op, var.owner.inputs
    orders = [pair, pair[::-1]] if operands(var, Mul) else [pair]
    return [(x, scale, lambda y, s=scale: op(y, s)) for x, scale in orders]  # type: ignore[misc]


@form(Log)
def local_log_erfc(var: Mapped) -> Tensor | None:
    """log(erfc(x)) -> log(erfcx(x)) - x * x where x is large, also if spelled with erf."""
    x = _tail(var.owner.inputs[0])
    return x and _log_erfc(_wide(x, var))


def _log_erfc(x: Tensor) -> Tensor:
    # Each side stays finite where it is not chosen, and so do its derivatives.
    near = math.log1p(-math.erf(logic.minimum(x, 1)))
    return logic.switch(x < 0.5, near, math.log(math.erfcx(logic.maximum(x, 0))) - x * x)


@form(Log)
def local_log_scaled_erfc(var: Mapped) -> Tensor | None:
    """log(c * erfc(x)) -> log(c) + log(erfc(x)). For a half, that would cancel in one tail."""
    argument = _uncast(var.owner.inputs[0])
    if mapped_by(argument, Add, Sub) and KIND[argument.dtype] == "f":
        argument = local_scaled_one_plus_erf(argument) or argument
    for tail, scale, _ in _scalings(argument):
        if (x := _tail(tail)) and (literal_value(scale) is not None or not _tail(scale)):
            x, is_factor = _wide(x, var), bool(operands(argument, Mul))
            shift = math.log(scale.astype(x.dtype))
            result = _log_erfc(x) + shift if is_factor else _log_erfc(x) - shift
            if not is_literal(scale, 0.5 if is_factor else 2):
                return result
            return logic.switch(x < 0, math.log1p(math.erfc(-logic.minimum(x, 1)) / -2), result)
    return None


@form(Log, gradients=False, tags=("fast_compile",))
def local_log1p(var: Mapped) -> Tensor | None:
    """log(1 + x) -> log1p(x)."""
    x = _less_one(var.owner.inputs[0])
    return x and math.log1p(_wide(x, var))


@form(Sub, Add, gradients=False)
def local_expm1(var: Mapped) -> Tensor | None:
    """exp(x) - 1 -> expm1(x)."""
    inputs, is_sum = var.owner.inputs, bool(operands(var, Add))
    for power, one in [inputs, inputs[::-1]][: 1 + is_sum] if len(inputs) == 2 else ():
        if is_literal(one, -1 if is_sum else 1) and (x := _argument(power, Exp)):
            return math.expm1(_wide(x, var))
    return None


@form(TrueDiv)
def local_softmax(var: Mapped) -> Tensor | None:
    """exp(x) / exp(x).sum(-1, keepdims=True) -> softmax(x)."""
    (powers, divisor), last = var.owner.inputs, var.ndim - 1
    if not (mapped_by(powers, Exp) and made_by(divisor, DimShuffle)):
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
    result = softmax(x)
    return result if last else result.dimshuffle(1)


@form(Log, tags=("fast_compile",))
def local_logsoftmax(var: Mapped) -> Tensor | None:
    """log(softmax(x)) -> logsoftmax(x)."""
    p = _uncast(var.owner.inputs[0])
    if mapped_by(p, TrueDiv) and KIND[p.dtype] == "f":
        p = local_softmax(p) or p
    # The softmax of a vector is a matrix of one row.
    rows = p.owner.inputs[0] if made_by(p, DimShuffle) else p
    if not made_by(rows, Softmax):
        return None
    result = logsoftmax(_wide(rows.owner.inputs[0], var))
    return p.owner.op(result) if made_by(p, DimShuffle) else result


def _shift(largest: Tensor) -> Tensor:
    """Return what to subtract before exp. It cancels out, and so has no gradient."""
    return disconnected_grad(logic.switch(logic.isinf(largest), 0, largest))


def _final_log(total: Tensor) -> Tensor:
    result = math.log(total)
    result.tag.is_shifted = True
    return result


def _is_shifted(x: Tensor) -> bool:
    """Tell whether the user has already subtracted a maximum."""
    shift = unshuffled(x.owner.inputs[1]) if mapped_by(x, Sub) else x
    return (
        made_by(shift.owner.inputs[0] if made_by(shift, ViewOp) else shift, Max) and shift is not x
    )


def _is_count(x: Tensor) -> bool:
    """Tell whether `x` is a literal or an integer, such as the number of items of a mean."""
    x = unshuffled(x)
    return literal_value(x) is not None or KIND[(operands(x, Cast) or [x])[0].dtype] in "iu"


def _sums_under(var: Mapped) -> list[tuple[Tensor, Callable[[Tensor], Tensor]]]:
    """Return what `var` may be the logarithm of a multiple of, and what takes that multiple."""
    if hasattr(var.tag, "is_shifted"):
        return []
    (argument,) = var.owner.inputs
    scaled = [(x, again) for x, scale, again in _scalings(argument) if _is_count(scale)]
    return [(_uncast(x), again) for x, again in [(argument, lambda y: y), *scaled]]


@form(Log)
def local_log_add(var: Mapped) -> Tensor | None:
    """log(exp(x) + exp(y)) -> m + log(exp(x - m) + exp(y - m)), for their maximum m."""
    for total, scaled in _sums_under(var):
        terms = operands(total, Add) or []
        terms = [inner for outer in terms for inner in operands(outer, Add) or [outer]]
        if terms and all(operands(_uncast(x), Exp) for x in terms):
            exponents = [_wide(u, var) for x in terms if (u := _argument(x, Exp)) is not None]
            shift = _shift(functools.reduce(logic.maximum, exponents))
            return shift + _final_log(scaled(math.add(*[math.exp(x - shift) for x in exponents])))
    return None


@form(Log)
def local_log_sum_exp(var: Mapped) -> Tensor | None:
    """log(sum(exp(x))) -> m + log(sum(exp(x - m))), for the maximum m; the same for a mean."""
    for placed, scaled in _sums_under(var):
        total = placed.owner.inputs[0] if made_by(placed, DimShuffle) else placed
        if not made_by(total, Sum):
            continue
        x = _exponents(total.owner.inputs[0])
        if x is None or KIND[total.dtype] != "f" or _is_shifted(x):
            continue
        x, axes = _wide(x, var), total.owner.op.axes(total.owner)
        shift = _shift(MaxOrMinusInfinity(axes)(x))
        terms = math.exp(x - insert_axes(shift, axes)).sum(axes)
        if made_by(placed, DimShuffle):
            shift, terms = placed.owner.op(shift), placed.owner.op(terms)
        return shift + _final_log(scaled(terms))
    return None


def _exponents(var: Tensor, moves: int = 6) -> Tensor | None:
    """Return x if `var` is exp(x), also if its items were moved after the exponential."""
    moved = _uncast(var)
    node, index = moved.owner, moved.index or 0
    sources = node.op.copied_inputs(node, index) if node and moves else {}
    left = (moves - 1) // (len(sources) or 1)
    found = {k: u for k, x in sources.items() if (u := _exponents(x, left)) is not None}
    if node and found and len(found) == len(sources):
        return node.op.with_copied(node, index, found)
    return _argument(var, Exp)


def _placed(var: Tensor) -> tuple[Tensor, list[int | str]]:
    """Return what `var` is but for the order of axes and those of length one, and that order."""
    order: list[int | str] = list(range(var.ndim))
    while True:
        if made_by(var, DimShuffle):
            inner: Sequence[int | str] = var.owner.op.new_order
        elif made_by(var, CAReduce) and var.dtype == (x := var.owner.inputs[0]).dtype:
            axes = var.owner.op.axes(var.owner)
            if not all(x.broadcastable[axis] for axis in axes):
                return var, order
            inner = [axis for axis in range(x.ndim) if axis not in axes]
        else:
            return var, order
        var, order = var.owner.inputs[0], [a if isinstance(a, str) else inner[a] for a in order]


@gradient_form(Add)
def shift_cancels(var: Mapped) -> Tensor | None:
    """In log(sum(exp(x - m))) + m, the gradients for the maximum m add up to zero."""
    pair = var.owner.inputs
    for logarithm, added in (pair, pair[::-1]) if len(pair) == 2 else ():
        total, order = _placed(argument[0]) if (argument := operands(logarithm, Log)) else (var, [])
        if not made_by(total, Sum):
            continue
        powers = operands(total.owner.inputs[0], Exp)
        if not powers or not (shifted := operands(powers[0], Sub)):
            continue
        (x, subtracted), axes = shifted, total.owner.op.axes(total.owner)
        (top, spread), (twin, place) = _placed(subtracted), _placed(added)
        kept = iter(range(x.ndim))
        fits = spread == ["x" if axis in axes else next(kept) for axis in range(x.ndim)]
        if made_by(top, Max) and fits and place == order and _same(top, twin):
            fixed = dict.fromkeys([top, twin], disconnected_grad(top))
            return cast("Tensor", Substitution(fixed, True, [x])(var))
    return None


@gradient_form(Pow, Sqr)
def squared_size(var: Mapped) -> Tensor | None:
    """abs(x) ** 2 -> x * x, whose second derivative at 0 does not vanish with that of abs."""
    size, *exponent = var.owner.inputs
    inner = operands(size, Abs) if all(is_literal(n, 2) for n in exponent) else None
    if not inner or KIND[inner[0].dtype] not in "fc":
        return None
    (x,) = inner
    parts = [math.real(x), math.imag(x)] if KIND[x.dtype] == "c" else [x]
    return functools.reduce(math.add, [math.sqr(_wide(part, var)) for part in parts])


register_moves()

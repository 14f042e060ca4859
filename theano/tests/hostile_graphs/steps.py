"""The steps of a graph: the text that builds each, and what it means for exact numbers."""

from collections.abc import Callable
from typing import NamedTuple

from mpmath import mp

import theano
import theano.tensor as T
from theano.ifelse import ifelse

LENGTH = 4
_FAR = 12_000  # the exponential of this is beyond every dtype


class Step(NamedTuple):
    """`exact` maps an item of each operand to a number, or whole lists to a list if `of_rows`.

    An idiom has a stable form, and so must be as accurate as a single step. Its error may be
    relative to `floor`, given its operand, where the result cancels. `units` multiplies the error
    of an item, given the operand's.
    """

    text: str
    exact: Callable
    of_rows: bool = False
    floor: Callable = lambda x: 0
    units: Callable = lambda x: 1


def _exp(x):
    return mp.exp(max(min(x, _FAR), -_FAR)) if mp.isfinite(x) else mp.exp(x)


def _softplus(x):
    return max(x, 0) + mp.log1p(_exp(-abs(x)))


def _erfc(x):
    return mp.erfc(max(min(x, 150), -150))


def _log_erfc(x):
    if x > 1e6:
        return -x * x - mp.log(x * mp.sqrt(mp.pi)) + mp.log1p(-1 / (2 * x * x))
    return mp.log(mp.erfc(max(x, -150))) if abs(x) > 0.5 else mp.log1p(-mp.erf(x))


def _log_cdf(x):
    return mp.log1p(-_erfc(-x) / 2) if x < 0 else _log_erfc(x) - mp.log(2)


def _cdf_step(text):
    # In its tail, SciPy's erfc takes the exponential of a rounded square.
    return Step(text, _log_cdf, units=lambda x: max(1, min(x, 0) ** 2 / 16))


def _log_sum(row):
    top, *rest = sorted(row, reverse=True)
    return top + mp.log1p(sum(_exp(x - top) for x in rest))


def _log_softmax(row):
    shifted = [x - max(row) for x in row]
    return [x - _log_sum(shifted) for x in shifted]


def _log1mexp(x):
    return mp.log1p(-_exp(x)) if x < -1 else mp.log(-mp.expm1(min(x, 1)))


def _near_top(row):
    return 1 + abs(max(row))


STEPS = {
    "add": Step("{0} + {1}", lambda x, y: x + y),
    "sub": Step("{0} - {1}", lambda x, y: x - y),
    "mul": Step("{0} * {1}", lambda x, y: x * y),
    "div": Step("{0} / {1}", lambda x, y: x / y),
    "max": Step("T.maximum({0}, {1})", max),
    "neg": Step("-{0}", lambda x: -x),
    "abs": Step("abs({0})", abs),
    "inv": Step("T.inv({0})", lambda x: 1 / x),
    "floor": Step("T.floor({0})", mp.floor),
    "sqr": Step("{0} ** 2", lambda x: x * x),
    "cube": Step("{0} ** 3", lambda x: x**3),
    "rsqrt": Step("{0} ** -0.5", lambda x: 1 / mp.sqrt(x)),
    "sqrt": Step("T.sqrt({0})", mp.sqrt),
    "exp": Step("T.exp({0})", _exp),
    "log": Step("T.log({0})", mp.log),
    "log1p": Step("T.log1p({0})", mp.log1p),
    "tanh": Step("T.tanh({0})", lambda x: mp.tanh(max(min(x, _FAR), -_FAR))),
    "erf": Step("T.erf({0})", lambda x: mp.erf(max(min(x, 150), -150))),
    "sigmoid": Step("sigmoid({0})", lambda x: 1 / (1 + _exp(-x))),
    "softplus": Step("T.nnet.softplus({0})", _softplus),
    "relu": Step("T.switch({0} > 0, {0}, 0)", lambda x: max(x, 0)),
    "moved": Step("MOVE(lambda v: v, {0})", lambda x: x),
    "scattered": Step("T.inc_subtensor(T.zeros_like({0})[:], {0})", lambda x: x),
}
IDIOMS = {
    "log sigmoid": Step("T.log(MOVE(sigmoid, {0}))", lambda x: -_softplus(-x)),
    "log 1 - sigmoid": Step("T.log(1 - MOVE(sigmoid, {0}))", lambda x: -_softplus(x)),
    "log logistic": Step(
        "T.log(MOVE(lambda v: 1 / (1 + T.exp(-v)), {0}))", lambda x: -_softplus(-x)
    ),
    "log 1 + exp": Step("T.log(1 + MOVE(T.exp, {0}))", _softplus),
    "log 1 - exp": Step("T.log(1 - MOVE(T.exp, {0}))", _log1mexp),
    "log erfc": Step("T.log(MOVE(T.erfc, {0}))", _log_erfc),
    "log half erfc": _cdf_step("T.log(0.5 * MOVE(T.erfc, {0}))"),
    "log cdf": _cdf_step("T.log(MOVE(lambda v: (1 + T.erf(-v)) / 2, {0}))"),
    "log cdf, spread": _cdf_step("T.log(0.5 + 0.5 * T.erf(-{0}))"),
    "crossentropy": Step(
        "T.nnet.binary_crossentropy(MOVE(sigmoid, {0}), 0.25)",
        lambda x: _softplus(-x) / 4 + 3 * _softplus(x) / 4,
    ),
    "log softmax": Step("T.log(MOVE(softmax, {0}, True))", _log_softmax, True, lambda row: 1),
    "log sum exp": Step(
        "T.fill({0}, T.log(MOVE(T.exp, {0}).sum()))",
        lambda row: [_log_sum(row)] * LENGTH,
        True,
        _near_top,
    ),
    "log mean exp": Step(
        "T.fill({0}, T.log(T.exp({0}).mean()))",
        lambda row: [_log_sum(row) - mp.log(LENGTH)] * LENGTH,
        True,
        _near_top,
    ),
}
#: Runs of steps as people write them. `x` and `y` are operands, `c` is a literal, `e` a small one,
#: and `_` is the result so far.
HABITS = [
    "sub 1 x; add _ e; log _",
    "sigmoid x; sub 1 _; add _ e; log _",
    "sigmoid x; add _ e; log _; mul y _",
    "sqr x; add _ e; sqrt _; div y _",
    "div x y; div _ y",
    "mul x c; div _ c",
    "mul x c; div _ c; floor _",
    "add x c; sub _ c",
    "add x y; add _ e; sub _ y",
    "mul x y; mul _ x; div _ y",
    "exp x; add 1 _; div y _",
    "exp x; sub _ 1; div _ x",
    "neg x; scattered _; add 1 _; add _ e",
    "relu x; mul _ y",
]


def _in_loop(f, x, is_row):
    return theano.scan(f, x[None])[0][0] if is_row else theano.scan(f, x)[0]


#: Each gives f(x), after its items were moved away and back.
MOVES = {
    "none": lambda f, x, is_row=False: f(x),
    "reshape": lambda f, x, is_row=False: f(x).reshape((2, 2)).flatten(),
    "transpose": lambda f, x, is_row=False: f(x).reshape((2, 2)).T.T.reshape((-1,)),
    "column": lambda f, x, is_row=False: f(x).dimshuffle(0, "x")[:, 0],
    "reverse": lambda f, x, is_row=False: f(x[::-1])[::-1],
    "gather": lambda f, x, is_row=False: f(x[[1, 0, 3, 2]])[[1, 0, 3, 2]],
    "join": lambda f, x, is_row=False: T.concatenate([f(x)[:1], f(x)[1:]]),
    "tile": lambda f, x, is_row=False: T.tile(f(x), 2)[LENGTH:],
    "cast": lambda f, x, is_row=False: f(x).astype("float64").astype(x.dtype),
    "switch": lambda f, x, is_row=False: T.switch(T.eq(x, x), f(x), f(-x)),
    "ifelse": lambda f, x, is_row=False: ifelse(x.shape[0] > 0, f(x), f(-x)),
    "scan": lambda f, x, is_row=False: _in_loop(f, x, is_row),
}
NAMES = {
    "T": T,
    "sigmoid": T.nnet.sigmoid,
    "softmax": lambda x: T.nnet.softmax(x[None])[0],
    **{f"by_{name}": move for name, move in MOVES.items()},
}

"""Random variables that draw from many streams of the generator MRG31k3p, in C."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import SupportsInt, cast

import numpy as np
from numpy.typing import ArrayLike

from theano.compile.sharedvalue import shared
from theano.configdefaults import config
from theano.dialect import dialect
from theano.gof.graph import Apply, Constant
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.op import Op
from theano.gof.pickling import Versioned
from theano.gof.trace import warn_user
from theano.sandbox.multinomial import ChoiceFromUniform, MultinomialFromUniform
from theano.scalar.dtypes import dtype_name, upcast
from theano.scalar.operators import TensorLike
from theano.tensor import math as tm
from theano.tensor.axes import shape_padright
from theano.tensor.creation import arange, full
from theano.tensor.joining import concatenate
from theano.tensor.random import mrg31k3p
from theano.tensor.random.mrg31k3p import M1 as M1
from theano.tensor.random.mrg31k3p import M2 as M2
from theano.tensor.random.mrg_uniform import mrg_uniform
from theano.tensor.random.seeds import Seed
from theano.tensor.random.sizes import draw_lengths, widened
from theano.tensor.shape import as_integer, lengths_of, require, shape_i, shape_vector
from theano.tensor.sharedvar import TensorSharedVariable
from theano.tensor.static import is_one
from theano.tensor.subtensor import set_subtensor
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable, constant

_MOST_STREAMS = 60 * 256
# The standard deviation of a unit normal variable that is kept between -2 and 2.
_TRUNCATED_STD = 0.87962566103423978

A1p72, A2p72, A1p134, A2p134 = (
    mrg31k3p.jump_matrix(log2_steps)[half, half].astype("int64")
    for log2_steps in (mrg31k3p.SUBSTREAM, mrg31k3p.STREAM)
    for half in (slice(3), slice(3, 6))
)


def matVecModM(A: ArrayLike, s: ArrayLike, m: SupportsInt) -> np.ndarray:
    """Return the product of the matrix `A` and the vector `s` modulo `m`, without overflow."""
    exact = np.asarray(A).astype(object).dot(np.asarray(s).astype(object))
    return cast("Array", exact % int(m)).astype("int32")


def multMatVect(
    v: ArrayLike, A: ArrayLike, m1: SupportsInt, B: ArrayLike, m2: SupportsInt
) -> np.ndarray:
    """Multiply the first half of `v` by `A` modulo `m1`, and the second by `B` modulo `m2`."""
    first, second = np.split(np.asarray(v), 2)
    return np.concatenate([matVecModM(A, first, m1), matVecModM(B, second, m2)])


def ff_2p72(rstate: ArrayLike) -> np.ndarray:
    """Return the state at which the next substream starts."""
    return mrg31k3p.jump(np.asarray(rstate), mrg31k3p.SUBSTREAM)


def ff_2p134(rstate: ArrayLike) -> np.ndarray:
    """Return the state at which the next stream starts."""
    return mrg31k3p.jump(np.asarray(rstate), mrg31k3p.STREAM)


class DotModulo(Op[Tensor]):
    """``dot(A, s) % m`` followed by ``dot(A2, s2) % m2``, without overflow."""

    __props__ = ()

    def make_node(
        self,
        A: TensorLike,
        s: TensorLike,
        m: TensorLike,
        A2: TensorLike,
        s2: TensorLike,
        m2: TensorLike,
    ) -> Apply[Tensor]:
        inputs = [as_tensor_variable(x) for x in (A, s, m, A2, s2, m2)]
        if [x.ndim for x in inputs] != [2, 1, 0] * 2 or any("int" not in x.dtype for x in inputs):
            raise TypeError(
                "DotModulo needs an integer matrix, vector and scalar, twice; got "
                f"{[x.type for x in inputs]}"
            )
        return Apply(self, inputs, [inputs[1].type.clone(broadcastable=[False]).make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Array], output_storage: list[Cell]) -> None:
        halves = [matVecModM(*inputs[:3]), matVecModM(*inputs[3:])]
        output_storage[0][0] = np.concatenate(halves).astype(node.outputs[0].dtype)

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths]:
        return [[shapes[0][0] + shapes[3][0]]]


def _fixed_count(size: object) -> int | None:
    """Return the number of samples, if `size` is a sequence of numbers that decide the streams."""
    # Release 0.7 ran on Python 2, where NumPy's int64 is an int.
    integers = (int, np.int64) if dialect().counts_normal_streams else int
    if isinstance(size, (tuple, list)) and all(isinstance(n, integers) for n in size):
        return math.prod(map(int, size))
    return None


def guess_n_streams(size: object, warn: bool = False) -> int:
    """Return the number of streams for a draw of `size`: about one per six samples, or 15,360."""
    count = _fixed_count(size)
    if count is None and warn:
        warn_user(f"The size {size} is not constant, so the draw uses {_MOST_STREAMS} streams.")
    return (
        _MOST_STREAMS if count is None else min(count // 6 if count > 6 else count, _MOST_STREAMS)
    )


def _lengths(size: TensorLike | None, ndim: int | None, *parameters: Tensor) -> list[Tensor]:
    """Return the lengths of a draw. A parameter that is larger than `size` enlarges it."""
    if size is None:
        return draw_lengths(None, ndim, *parameters)
    if isinstance(size, (tuple, list)):
        if any(isinstance(n, (int, np.integer)) and n <= 0 for n in size):
            raise ValueError(f"each length in the size of a draw must be positive, got {size}")
    return widened(lengths_of(shape_vector(size, "the size of a draw"), ndim), *parameters)


def _checked(x: Tensor, holds: Callable[[Tensor], Tensor], rule: str) -> Tensor:
    """Return the parameter `x`, for whose items `holds` must be true. A constant costs no call."""
    if not isinstance(x, Constant):
        return require(x, ValueError, rule, holds(x).all())
    if not np.all(cast("Callable[[object], Array]", holds)(x.data)):
        raise ValueError(f"{rule}, got {x.data}")
    return x


def _is_finite(x: Tensor) -> Tensor:
    return (x > -np.inf) & (x < np.inf)


def _trial_dtype() -> str:
    """Return the dtype of the samples that decide trials; float16 is too coarse for that."""
    return upcast(config.floatX, "float32")


def _product(lengths: Sequence[Tensor]) -> Tensor:
    return tm.mul(constant(1, dtype="int64"), *lengths)


def _float_dtype(dtype: DTypeLike | None, *parameters: Tensor) -> str:
    return (
        upcast(config.floatX, *(x.dtype for x in parameters))
        if dtype is None
        else dtype_name(dtype)
    )


def _rescaled(noise: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return noise * scale.astype(noise.dtype) + shift.astype(noise.dtype)


class MRG_RandomStreams(Versioned):
    """Makes random variables, each with streams of its own that derive from `seed`.

    `seed` is any integer, the generator's six numbers, or None for a fresh seed. `use_cuda` has no
    effect: draws follow the flag ``device``. In each method, `size` is a tuple of lengths or an
    integer vector, `ndim` that vector's length where it cannot be seen, and `nstreams` the number
    of streams that take turns, which decides the samples as the seed does. `target` has no effect
    either.
    """

    def __init__(self, seed: Seed = 12345, use_cuda: bool | None = None) -> None:
        self.state_updates: list[tuple[TensorSharedVariable, Tensor]] = []
        self.default_instance_seed = seed
        self.set_rstate(seed)

    def __setstate__(self, state: tuple[object, ...]) -> None:
        super().__setstate__(state)
        if "has_whole_seed" not in vars(self):  # stored when an integer stood for itself six times
            self.has_whole_seed = True
            self.default_instance_seed = np.broadcast_to(
                cast("Array", self.default_instance_seed), 6
            ).tolist()

    def set_rstate(self, seed: Seed) -> None:
        """Let the next variable start from `seed`."""
        self.rstate = mrg31k3p.seed_state(seed)
        #: Whether the seed was six numbers, which ask for the very samples of the original.
        self.has_whole_seed = mrg31k3p.is_whole(seed)

    def inc_rstate(self) -> None:
        """Skip to the next stream, 2**134 steps ahead."""
        self.rstate = ff_2p134(self.rstate)

    def seed(self, seed: Seed = None) -> None:
        """Restart all variables, present and future, from `seed`; by default the first seed."""
        self.set_rstate(self.default_instance_seed if seed is None else seed)
        for state, _ in self.state_updates:
            count = len(state.get_value(borrow=True))
            state.set_value(self.get_substream_rstates(count), borrow=True)

    def updates(self) -> list[tuple[TensorSharedVariable, Tensor]]:
        """Return the pair of a state and its next value for each variable made so far."""
        return list(self.state_updates)

    def get_substream_rstates(
        self, n_streams: int, dtype: DTypeLike | None = None, inc_rstate: bool = True
    ) -> np.ndarray:
        """Return a row for each of `n_streams` states that lie 2**72 steps apart.

        They serve any `dtype`. A boolean in its place is `inc_rstate`, as in release 0.7.
        """
        if not isinstance(n_streams, (int, np.integer)) or n_streams < 1:
            raise ValueError(f"the number of streams must be a positive integer, got {n_streams!r}")
        states = mrg31k3p.substreams(self.rstate, int(n_streams))
        if dtype if isinstance(dtype, bool) else inc_rstate:
            self.inc_rstate()
        return states

    def n_streams(self, size: object) -> int:
        """Return the number of streams for a draw of `size` that does not say."""
        return guess_n_streams(size)

    def _noise(
        self, lengths: Sequence[Tensor], dtype: str, size: object, nstreams: int | None
    ) -> Tensor:
        """Return samples within (0, 1), from `nstreams` new streams or as many as suit `size`."""
        count = self.n_streams(size) if nstreams is None else nstreams
        state = cast("TensorSharedVariable", shared(self.get_substream_rstates(count), borrow=True))
        state.tag.is_rng = True
        update, noise = mrg_uniform.new(state, None, dtype, list(lengths))
        state.default_update = update
        self.state_updates.append((state, update))
        return noise

    def _finished(self, sample: Tensor) -> Tensor:
        """Return `sample` with the ``rng`` and ``update`` of the latest state."""
        vars(sample).update(update=self.state_updates[-1], rng=self.state_updates[-1][0])
        return sample

    def uniform(
        self,
        size: TensorLike | None,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
        nstreams: int | None = None,
        target: str | None = None,
    ) -> Tensor:
        """Draw numbers evenly between `low` and `high`. By default they are at least ``floatX``."""
        low, high = as_tensor_variable(low), as_tensor_variable(high)
        dtype, lengths = _float_dtype(dtype, low, high), _lengths(size, ndim, low, high)
        low, high = (
            _checked(x, _is_finite, "the bounds of uniform must be finite").astype(dtype)
            for x in (low, high)
        )
        noise = self._noise(lengths, dtype, size, nstreams)
        return self._finished(_rescaled(noise, high - low, low))

    def binomial(
        self,
        size: TensorLike | None = None,
        n: TensorLike = 1,
        p: TensorLike = 0.5,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
        nstreams: int | None = None,
        target: str | None = None,
    ) -> Tensor:
        """Count the successes in `n` trials of probability `p`. Each trial takes a sample."""
        n, p = as_tensor_variable(n), as_tensor_variable(p)
        lengths = _lengths(size, ndim, n, p)
        p = _checked(p, lambda x: (x >= 0) & (x <= 1), "p of binomial must lie between 0 and 1")
        if n.ndim == 0 and is_one(n):
            successes = self._noise(lengths, _trial_dtype(), size, nstreams) < p
        else:
            n = _checked(n, lambda x: x >= 0, "n of binomial cannot be negative")
            trials = as_integer(n.max() if n.ndim else n, "the number of trials").astype("int64")
            noise = self._noise([trials, *lengths], _trial_dtype(), size, nstreams)
            successes = ((noise < p) & (shape_padright(arange(trials), len(lengths)) < n)).sum(0)
        return self._finished(successes.astype(dtype))

    def normal(
        self,
        size: TensorLike | None,
        avg: TensorLike = 0.0,
        std: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
        nstreams: int | None = None,
        truncate: bool = False,
        target: str | None = None,
    ) -> Tensor:
        """Draw from a normal distribution; with `truncate`, only within two `std` of `avg`."""
        avg, std = as_tensor_variable(avg), as_tensor_variable(std)
        dtype, lengths = _float_dtype(dtype, avg, std), _lengths(size, ndim, avg, std)
        std = _checked(std, lambda x: ~(x < 0).astype("bool"), "std of normal cannot be negative")
        count = _product(lengths)
        half, fixed = (count + 1) // 2, None
        if dialect().counts_normal_streams and isinstance(size, tuple) and not truncate:
            fixed = _fixed_count(size)
        noise = self._noise([2 * half], dtype, fixed and (fixed + fixed % 2,), nstreams)
        # The method of Box and Muller: each pair of samples is a radius and an angle.
        radius, angle = _radius(noise[:half]), constant(2 * np.pi, dtype=dtype) * noise[half:]
        directions = [tm.cos(angle), tm.sin(angle)]
        if truncate and self.has_whole_seed:
            parts = self._within_two(radius, directions, nstreams)
        else:
            parts = [radius * direction for direction in directions]
        standard = concatenate(parts)[:count]
        if truncate and not self.has_whole_seed:
            # Quantiles are slow, so they only replace the few samples that lie outside.
            (outside,) = (abs(standard) > 2).nonzero()
            again = self._noise([shape_i(outside, 0)], dtype, None, nstreams)
            standard = set_subtensor(standard[outside], _truncated(again))
        return self._finished(_rescaled(standard.reshape(lengths), std, avg))

    def _within_two(
        self, radius: Tensor, directions: list[Tensor], nstreams: int | None
    ) -> list[Tensor]:
        """For each direction, return the samples within 2, then the rest with a shorter radius.

        These are the original's samples, whose distribution is only close to the truncated normal.
        """
        outside = [(abs(radius * direction) > 2).astype("bool") for direction in directions]
        first, second = (mask.sum(dtype="int64") for mask in outside)
        noise = self._noise([first + second], radius.dtype, None, nstreams)
        low = constant(np.exp(-2), dtype=radius.dtype)
        shorter = _radius(_rescaled(noise, 1 - low, low))
        return [
            part
            for direction, mask, new in zip(directions, outside, (shorter[:first], shorter[first:]))
            for part in ((radius * direction)[~mask], new * direction[mask])
        ]

    def truncated_normal(
        self,
        size: TensorLike | None,
        avg: TensorLike = 0.0,
        std: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
        nstreams: int | None = None,
        target: str | None = None,
    ) -> Tensor:
        """Draw as ``normal(truncate=True)`` does, widened to make up for the missing tails."""
        avg, std = as_tensor_variable(avg), as_tensor_variable(std)
        dtype = _float_dtype(dtype, avg, std)
        wider = std / constant(_TRUNCATED_STD, dtype=dtype)
        return self.normal(size, avg, wider, ndim, dtype, nstreams, truncate=True)

    def _from_rows(
        self, op: Op[Tensor], pvals: TensorLike | None, n: TensorLike, nstreams: int | None
    ) -> Tensor:
        """Apply `op` to `n` samples for each row of `pvals`, which may have any leading axes."""
        pvals, n = as_tensor_variable(pvals), as_integer(n, "the number of draws")
        if pvals.ndim == 0:
            raise TypeError(f"the probabilities must have an axis, but {pvals} is a scalar")
        *outer, outcomes = (shape_i(pvals, axis) for axis in range(pvals.ndim))
        rows = pvals if pvals.ndim == 2 else pvals.reshape([_product(outer), outcomes])
        noise = self._noise([_product([*outer, n.astype("int64")])], _trial_dtype(), None, nstreams)
        result = op(rows, noise, n)
        return result if pvals.ndim == 2 else result.reshape([*outer, shape_i(result, 1)])

    def multinomial(
        self,
        size: TensorLike | None = None,
        n: TensorLike = 1,
        pvals: TensorLike | None = None,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
        nstreams: int | None = None,
        target: str | None = None,
    ) -> Tensor:
        """Count the outcomes of `n` trials for each row of `pvals`, scaled to a sum of 1."""
        _check_rows_only(size, ndim, pvals)
        return self._finished(self._from_rows(MultinomialFromUniform(dtype), pvals, n, nstreams))

    def choice(
        self,
        size: TensorLike = 1,
        a: TensorLike | None = None,
        replace: bool = True,
        p: TensorLike | None = None,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
        nstreams: int | None = None,
        target: str | None = None,
    ) -> Tensor:
        """Draw `size` outcomes for each row of `p`: positions, or items of the vector `a`.

        Without `p`, all items of `a`, or all integers below a scalar `a`, are equally likely.
        By default items keep their dtype, and positions are int64.
        """
        a = None if a is None else as_tensor_variable(a)
        if a is not None and a.ndim > 1:
            raise TypeError(f"a must be a scalar or a vector, but {a} is a {a.type}")
        if a is not None:
            outcomes = shape_i(a, 0) if a.ndim else as_integer(a, "a scalar a")
            p = full([outcomes], 1, config.floatX) if p is None else _weights_of(outcomes, p)
        _check_rows_only(None, ndim, p)
        items = a if a is not None and a.ndim == 1 else None
        op = ChoiceFromUniform("int64" if items is not None or dtype is None else dtype, replace)
        chosen = self._from_rows(op, p, size, nstreams)
        chosen = chosen if items is None else items[chosen]
        return self._finished(chosen if dtype is None else chosen.astype(dtype))

    def multinomial_wo_replacement(
        self,
        size: TensorLike | None = None,
        n: TensorLike = 1,
        pvals: TensorLike | None = None,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
        nstreams: int | None = None,
        target: str | None = None,
    ) -> Tensor:
        """Draw `n` different positions for each row of `pvals`."""
        _check_rows_only(size, ndim, pvals)
        return self.choice(n, None, False, pvals, None, dtype, nstreams)


def _truncated(noise: Tensor) -> Tensor:
    """Return the quantiles `noise` of a unit normal variable that is kept between -2 and 2."""
    root, mass = (constant(x, dtype=noise.dtype) for x in (math.sqrt(2), math.erf(math.sqrt(2))))
    return tm.clip(root * tm.erfinv((2 * noise - 1) * mass), -2, 2)


def _radius(noise: Tensor) -> Tensor:
    return tm.sqrt(-2 * tm.log(noise))


def _weights_of(outcomes: Tensor, p: TensorLike) -> Tensor:
    p = as_tensor_variable(p)
    fits = [tm.eq(shape_i(p, p.ndim - 1), outcomes)] if p.ndim else []
    return require(p, ValueError, "p of choice must have a probability for each item of a", *fits)


def _check_rows_only(size: object, ndim: int | None, probabilities: TensorLike | None) -> None:
    if probabilities is None:
        raise TypeError("this draw needs probabilities")
    if size is not None or ndim is not None:
        raise ValueError("the probabilities decide the shape of this draw; leave out size and ndim")

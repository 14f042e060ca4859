"""Draws from NumPy's generator. Each function takes a state and returns the next one and a sample.

`size` is a tuple of lengths or an integer vector; `ndim` gives the vector's length where that
cannot be seen. Without a size, a sample has the shape of its parameters, broadcast together.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np

from theano.compile.sharedvalue import SharedVariable
from theano.configdefaults import config
from theano.gof.graph import Apply, Variable
from theano.gof.hints import Array, Cell, DTypeLike
from theano.gof.op import Op, outputs_of
from theano.gof.type import SingletonType
from theano.gradient.markers import disconnected, grad_undefined
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import TensorLike
from theano.tensor.picking import permute_row_elements
from theano.tensor.random.bernoulli import draw_binomial
from theano.tensor.random.packing import PackState, UnpackState
from theano.tensor.random.sizes import draw_lengths
from theano.tensor.shape import as_integer, check_broadcastable, lengths_of, shape_i, shape_vector
from theano.tensor.static import is_one
from theano.tensor.type import TensorType
from theano.tensor.var import Dims, Lengths, Tensor, as_tensor_variable

# How far a sum of probabilities may miss 1: as people round them, and as float64 does.
_ROUNDING, _EXACT = 0.02, 1e-13


#: A function of a generator, parameters and a size, or the name of such a method of RandomState.
Sampler: TypeAlias = str | Callable[..., object]
#: A function of this module: it takes a state, and returns the next one and a sample.
Distribution: TypeAlias = Callable[..., list[Tensor]]


if TYPE_CHECKING:

    class Sample(Tensor):
        """A tensor that a stream drew, with the attributes that the stream gives it."""

        rng: SharedVariable
        update: tuple[SharedVariable, Variable]
        #: Only from ``shuffle_row_elements``.
        permutation: Sample


class RandomStateType(SingletonType):
    """The type of ``numpy.random.RandomState`` objects."""

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> np.random.RandomState:
        if not isinstance(data, np.random.RandomState):
            raise TypeError(f"expected a numpy.random.RandomState, got a {type(data).__name__}")
        return data

    def values_eq(self, a: np.random.RandomState, b: np.random.RandomState) -> bool:
        return _same_state(a.get_state(legacy=False), b.get_state(legacy=False))

    def packed(self, state: Variable) -> Variable:
        """Return `state` as a vector."""
        return PackState()(state)

    def unpacked(self, numbers: Tensor) -> Variable:
        """Undo `packed`."""
        return UnpackState(self)(numbers)

    @staticmethod
    def may_share_memory(a: object, b: object) -> bool:
        """Tell whether drawing from one would advance the other."""
        return a is b


def _same_state(a: Any, b: Any) -> bool:
    if isinstance(a, dict):
        return a.keys() == b.keys() and all(_same_state(a[key], b[key]) for key in a)
    return np.array_equal(a, b)


random_state_type = RandomStateType()


class RandomFunction(Op[Tensor]):
    """Computes ``fn(state, *parameters, size)``, and gives the next state and that sample.

    `fn` is a function or the name of a method of ``RandomState``. The sample has the type
    `outtype`, with `ndim_added` axes after those of the size.
    """

    __props__ = ("fn", "outtype", "inplace", "ndim_added")
    advances_state = True
    may_draw = True

    def __init__(
        self, fn: Sampler, outtype: TensorType, inplace: bool = False, ndim_added: int = 0
    ) -> None:
        if not callable(getattr(np.random.RandomState, fn, None) if isinstance(fn, str) else fn):
            raise ValueError(f"{fn!r} is neither a function nor a method of RandomState")
        self.fn, self.outtype, self.inplace, self.ndim_added = fn, outtype, inplace, ndim_added
        if inplace:
            self.destroy_map = {0: [0]}

    def make_node(self, r: Variable, shape: TensorLike, *args: TensorLike) -> Apply[Tensor]:
        if getattr(r, "type", None) != random_state_type:
            raise TypeError(f"a draw needs a variable of random_state_type, got {r!r}")
        size = shape_vector(shape, "the size of a draw")
        lengths_of(size, self.outtype.ndim - self.ndim_added)
        inputs = [r, size, *map(as_tensor_variable, args)]
        return Apply(self, inputs, [r.type.make_variable(), self.outtype.make_variable()])

    def perform(self, node: Apply[Tensor], inputs: list[Any], output_storage: list[Cell]) -> None:
        state, size, *parameters = inputs
        size, rank = tuple(size.tolist()), self.outtype.ndim - self.ndim_added
        if len(size) != rank:
            raise ValueError(f"the size {size} does not fit a draw of {rank} dimensions")
        # A shallow copy would share the bit generator.
        state = state if self.inplace else copy.deepcopy(state)
        fn: Any = getattr(np.random.RandomState, self.fn) if isinstance(self.fn, str) else self.fn
        fn = draw_binomial if fn is np.random.RandomState.binomial else fn
        drawn = np.asarray(fn(state, *parameters, size))
        sample = drawn.astype(self.outtype.dtype, copy=False)
        if sample is not drawn:
            _mend_narrowed(self.fn, sample, drawn, parameters)
        if sample.ndim != self.outtype.ndim or sample.shape[:rank] != size:
            raise ValueError(f"a draw of size {size} gave the shape {sample.shape}")
        output_storage[0][0] = state
        output_storage[1][0] = check_broadcastable(sample, node.outputs[1])

    def infer_shape(self, node: Apply[Tensor], shapes: list[Dims]) -> Sequence[Lengths | None]:
        rank, sample = self.outtype.ndim - self.ndim_added, node.outputs[1]
        added = [shape_i(sample, axis) for axis in range(rank, sample.ndim)]
        if self.fn is permutation_helper:
            added = [node.inputs[2].astype("int64")]
        elif self.fn is multinomial_helper:
            added = [shapes[3][-1]]
        return [None, [n.astype("int64") for n in lengths_of(node.inputs[1], rank)] + added]

    def connection_pattern(self, node: Apply[Tensor]) -> list[list[bool]]:
        """The parameters decide the sample, and nothing can be differentiated through a state."""
        return [[True, True], [False, False], *[[False, True]] * (len(node.inputs) - 2)]

    def grad(self, inputs: list[Tensor], output_grads: list[Tensor]) -> Sequence[Variable]:
        why = "Write the sample as a function of noise whose parameters are fixed."
        state, _, *parameters = [grad_undefined(self, k, x, why) for k, x in enumerate(inputs)]
        return [state, *disconnected(1), *parameters]

    def next_state(self, node: Apply[Tensor], position: int) -> Variable | None:
        """Return the state after the draw, if that is the input at `position`."""
        return None if position else node.outputs[0]

    def do_constant_folding(self, node: Apply[Tensor]) -> bool:
        return False

    def inplace_pairs(self, node: Apply[Tensor]) -> Sequence[tuple[int, int]]:
        return [(0, 0)]

    def with_inplace(self, pairs: dict[int, int]) -> RandomFunction:
        return type(self)(self.fn, self.outtype, True, self.ndim_added)

    def __str__(self) -> str:
        name = getattr(self.fn, "__name__", self.fn)
        return f"RandomFunction{{{name}{', inplace' if self.inplace else ''}}}"


def _mend_narrowed(
    fn: Sampler, sample: np.ndarray, drawn: np.ndarray, parameters: list[Array]
) -> None:
    """Refuse integers that `sample` cannot hold, and keep uniform samples below `high`."""
    if drawn.dtype.kind in "iu" and sample.dtype.kind in "iu":
        if (lost := drawn[sample != drawn]).size:
            raise ValueError(f"the sample {lost[0]} does not fit the dtype {sample.dtype}")
    elif fn == "uniform" and sample.dtype.kind == "f" and len(parameters) == 2:
        low, high = (x.astype(sample.dtype) for x in parameters)
        np.copyto(sample, np.nextafter(high, low), where=sample == high)


def _draw(
    fn: Sampler,
    state: Variable,
    lengths: list[Tensor],
    dtype: DTypeLike,
    *parameters: TensorLike,
    added: int = 0,
) -> list[Tensor]:
    outtype = TensorType(dtype, [*map(is_one, lengths), *[False] * added])
    return outputs_of(RandomFunction(fn, outtype, ndim_added=added), state, lengths, *parameters)


def _elementwise(
    fn: Sampler,
    state: Variable,
    size: TensorLike | None,
    ndim: int | None,
    dtype: DTypeLike | None,
    *values: TensorLike,
) -> list[Tensor]:
    """Draw from a distribution of scalars. By default the dtype is at least ``floatX``."""
    parameters = [as_tensor_variable(x) for x in values]
    if dtype is None:
        dtype = upcast(config.floatX, *(x.dtype for x in parameters))
    return _draw(fn, state, draw_lengths(size, ndim, *parameters), dtype, *parameters)


def uniform(
    random_state: Variable,
    size: TensorLike | None = None,
    low: TensorLike = 0.0,
    high: TensorLike = 1.0,
    ndim: int | None = None,
    dtype: DTypeLike | None = None,
) -> list[Tensor]:
    """Draw numbers evenly from `low` up to `high`."""
    return _elementwise("uniform", random_state, size, ndim, dtype, low, high)


def normal(
    random_state: Variable,
    size: TensorLike | None = None,
    avg: TensorLike = 0.0,
    std: TensorLike = 1.0,
    ndim: int | None = None,
    dtype: DTypeLike | None = None,
) -> list[Tensor]:
    """Draw from the normal distribution of mean `avg` and standard deviation `std`."""
    return _elementwise("normal", random_state, size, ndim, dtype, avg, std)


def binomial(
    random_state: Variable,
    size: TensorLike | None = None,
    n: TensorLike = 1,
    p: TensorLike = 0.5,
    ndim: int | None = None,
    dtype: DTypeLike = "int64",
    prob: TensorLike | None = None,
) -> list[Tensor]:
    """Count the successes in `n` trials of probability `p`. `prob` is an older name for `p`."""
    return _elementwise("binomial", random_state, size, ndim, dtype, n, p if prob is None else prob)


def poisson(
    random_state: Variable,
    size: TensorLike | None = None,
    lam: TensorLike | None = 1.0,
    ndim: int | None = None,
    dtype: DTypeLike = "int64",
) -> list[Tensor]:
    """Draw from the Poisson distribution of mean `lam`, by default 1."""
    return _elementwise("poisson", random_state, size, ndim, dtype, 1.0 if lam is None else lam)


def random_integers_helper(
    random_state: np.random.RandomState, low: Array, high: Array, size: tuple[int, ...]
) -> np.ndarray:
    """Return integers from `low` to `high` inclusive."""
    return random_state.randint(low.astype("int64"), high.astype("int64") + 1, size)


def random_integers(
    random_state: Variable,
    size: TensorLike | None = None,
    low: TensorLike = 0,
    high: TensorLike = 1,
    ndim: int | None = None,
    dtype: DTypeLike = "int64",
) -> list[Tensor]:
    """Draw integers evenly from `low` to `high`, both included."""
    return _elementwise(random_integers_helper, random_state, size, ndim, dtype, low, high)


def choice_helper(
    random_state: np.random.RandomState, a: Array, replace: Array, p: Array, size: tuple[int, ...]
) -> np.ndarray:
    """Return items of `a`. An empty `p` stands for equal probabilities."""
    return random_state.choice(a, size, bool(replace), p if p.size else None)


def choice(
    random_state: Variable,
    size: TensorLike | None = None,
    a: TensorLike = 2,
    replace: TensorLike = True,
    p: TensorLike | None = None,
    ndim: int | None = None,
    dtype: DTypeLike | None = None,
) -> list[Tensor]:
    """Draw items of the vector `a`, or integers below the scalar `a`, with probabilities `p`.

    By default the items keep their dtype, and the integers are int64.
    """
    a, p = as_tensor_variable(a), as_tensor_variable(np.zeros(0) if p is None else p)
    if a.ndim > 1 or p.ndim != 1:
        raise TypeError(f"choice needs a scalar or vector a and a vector p, not {a.type}, {p.type}")
    if dtype is None:
        dtype = a.dtype if a.ndim else "int64"
    flag = int(replace) if isinstance(replace, (bool, np.bool_)) else replace
    return _draw(choice_helper, random_state, draw_lengths(size, ndim), dtype, a, flag, p)


def permutation_helper(
    random_state: np.random.RandomState, n: Array, shape: tuple[int, ...]
) -> np.ndarray:
    """Return a permutation of the integers below `n` for each position in `shape`."""
    if n < 0:
        raise ValueError(f"the length of a permutation cannot be negative, got {n}")
    rows = np.empty((*shape, int(n)), "int64")
    for index in np.ndindex(*shape):
        rows[index] = random_state.permutation(int(n))
    return rows


def permutation(
    random_state: Variable,
    size: TensorLike | None = None,
    n: TensorLike = 1,
    ndim: int | None = None,
    dtype: DTypeLike = "int64",
) -> list[Tensor]:
    """Draw permutations of the integers below `n`, along an axis added after those of `size`."""
    # Without a size, there is one permutation, and `ndim` can only be its rank.
    lengths = draw_lengths(size, None if size is None and ndim == 1 else ndim)
    n = as_integer(n, "the length of a permutation")
    return _draw(permutation_helper, random_state, lengths, dtype, n, added=1)


def multinomial_helper(
    random_state: np.random.RandomState, n: Array, pvals: Array, size: tuple[int, ...]
) -> np.ndarray:
    """Return the counts of `n` trials with a row of `pvals`, for each position in `size`."""
    pvals = pvals.astype("float64")
    # NumPy ignores the last probability, and gives that outcome whatever the others leave.
    total = pvals.sum(-1, keepdims=True)
    if (wrong := total[~(abs(total - 1) <= _ROUNDING)]).size:
        raise ValueError(f"each row of pvals must add up to 1, but one adds up to {wrong[0]}")
    pvals /= np.where((abs(total - 1) > _EXACT) | (pvals > 1).any(-1, keepdims=True), total, 1)
    if n.ndim == 0 and pvals.ndim == 1:
        return random_state.multinomial(n, pvals, size)
    counts = np.empty((*size, pvals.shape[-1]), "int64")
    n, pvals = np.broadcast_to(n, size), np.broadcast_to(pvals, counts.shape)
    for index in np.ndindex(*size):
        counts[index] = random_state.multinomial(n[index], pvals[index])
    return counts


def multinomial(
    random_state: Variable,
    size: TensorLike | None = None,
    n: TensorLike = 1,
    pvals: TensorLike = (0.5, 0.5),
    ndim: int | None = None,
    dtype: DTypeLike = "int64",
) -> list[Tensor]:
    """Count the outcomes of `n` trials, whose probabilities lie along the last axis of `pvals`.

    The counts lie along an axis added after those of `size`.
    """
    n, pvals = as_tensor_variable(n), as_tensor_variable(pvals)
    if pvals.ndim == 0 or KIND[pvals.dtype] == "c":
        raise TypeError(f"pvals must have an axis of real probabilities, but is a {pvals.type}")
    lengths = draw_lengths(size, ndim, n, pvals[..., 0])
    return _draw(multinomial_helper, random_state, lengths, dtype, n, pvals, added=1)


class RandomStreamsBase:
    """The distributions of this module as methods that return only the sample."""

    def gen(self, op: Distribution, *args: object, **kwargs: object) -> Sample:
        """Return the sample of ``op(state, *args, **kwargs)``, for a state of the subclass's."""
        raise NotImplementedError

    def uniform(
        self,
        size: TensorLike | None = None,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> Sample:
        """Draw numbers evenly from `low` up to `high`."""
        return self.gen(uniform, size, low, high, ndim, dtype)

    def normal(
        self,
        size: TensorLike | None = None,
        avg: TensorLike = 0.0,
        std: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> Sample:
        """Draw from the normal distribution of mean `avg` and standard deviation `std`."""
        return self.gen(normal, size, avg, std, ndim, dtype)

    def binomial(
        self,
        size: TensorLike | None = None,
        n: TensorLike = 1,
        p: TensorLike = 0.5,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
        prob: TensorLike | None = None,
    ) -> Sample:
        """Count the successes in `n` trials of probability `p`."""
        return self.gen(binomial, size, n, p, ndim, dtype, prob)

    def poisson(
        self,
        size: TensorLike | None = None,
        lam: TensorLike | None = None,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
    ) -> Sample:
        """Draw from the Poisson distribution of mean `lam`, by default 1."""
        return self.gen(poisson, size, lam, ndim, dtype)

    def random_integers(
        self,
        size: TensorLike | None = None,
        low: TensorLike = 0,
        high: TensorLike = 1,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
    ) -> Sample:
        """Draw integers evenly from `low` to `high`, both included."""
        return self.gen(random_integers, size, low, high, ndim, dtype)

    def choice(
        self,
        size: TensorLike | None = None,
        a: TensorLike = 2,
        replace: TensorLike = True,
        p: TensorLike | None = None,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> Sample:
        """Draw items of the vector `a`, or integers below a scalar `a`, with probabilities `p`."""
        return self.gen(choice, size, a, replace, p, ndim, dtype)

    def permutation(
        self,
        size: TensorLike | None = None,
        n: TensorLike = 1,
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
    ) -> Sample:
        """Draw permutations of the integers below `n`, along an added last axis."""
        return self.gen(permutation, size, n, ndim, dtype)

    def multinomial(
        self,
        size: TensorLike | None = None,
        n: TensorLike = 1,
        pvals: TensorLike = (0.5, 0.5),
        ndim: int | None = None,
        dtype: DTypeLike = "int64",
    ) -> Sample:
        """Count the outcomes of `n` trials with probabilities `pvals`, along an added last axis."""
        return self.gen(multinomial, size, n, pvals, ndim, dtype)

    def shuffle_row_elements(self, input: TensorLike) -> Sample:
        """Shuffle each row, along the last axis. The result's ``permutation`` is the order used."""
        x = as_tensor_variable(input)
        if x.ndim == 0:
            raise TypeError(f"cannot shuffle the scalar {x}")
        *outer, length = (shape_i(x, axis) for axis in range(x.ndim))
        order = self.permutation(outer, length)
        shuffled = cast("Sample", permute_row_elements(x, order))
        shuffled.permutation = order
        return shuffled

"""A random graph, and its values as each node's ``perform`` gives them."""

import functools
import random

import numpy as np

import theano.tensor as T
from theano.gof.graph import io_toposort
from theano.gof.op import evaluate
from theano.tests.random_graphs.steps import CONSTANTS, FAMILIES, NAMES, SLICES
from theano.tests.support import sample

DTYPES = ["float64"] * 7 + ["float32"] * 2 + ["int8", "int64", "uint8"]
SMALL = [0, 1, 2, 3, 3, 3, 3, 4, 4, 4, 19]
LARGE = [67, 190, 259]  # enough for loops and products to be split over threads
REFUSALS = (TypeError, OverflowError, ValueError, IndexError, ZeroDivisionError, AssertionError)
_compiled = functools.cache(lambda text: compile(text, text, "eval"))


def value_of(var, values):
    if var in values:
        return values[var]
    return var.get_value() if hasattr(var, "get_value") else var.data


def compute(outputs, values, disturb=None):
    """Return the values of `outputs`, adding to `values` all that is computed on the way."""
    for node in io_toposort(values, outputs):
        results = evaluate(node, [value_of(var, values) for var in node.inputs])
        values.update(zip(node.outputs, disturb(node, results) if disturb else results))
    return [value_of(var, values) for var in outputs]


class Unfit(Exception):
    """A value is too large to compare."""


class Graph:
    """A random graph. An input in `views` has the memory of an earlier one, seen by a function."""

    def __init__(self, seed, large=False):
        self.rng = rng = random.Random(seed)
        self.most_items = 300_000 if large else 5_000
        self.values, self.inputs, self.views, self.log, self.families = {}, [], {}, [], set()
        lengths = [rng.choice(LARGE if large else SMALL) for _ in range(2)]
        for k in range(rng.randint(2, 4)):
            self._add_input(lengths, [1, 2, 2] if large else [0, 1, 1, 2, 2, 2, 2, 3, 4], seed + k)
        self.pool, self.index = list(self.inputs), T.lvector("i")
        self.values[self.index] = np.array(rng.choices([0, -1, 1], k=3))
        size = len(self.pool) + rng.randint(2, 6)
        for _ in range(60):
            if len(self.pool) < size:
                self._try_step()

    def _add_input(self, lengths, ranks, seed):
        rng, name = self.rng, f"v{len(self.inputs)}"
        if self.inputs and rng.random() < 0.15:
            base = rng.choice([var for var in self.inputs if var not in self.views])
            var, view = base.type(name), rng.choice([np.asarray, np.flip][: 1 + bool(base.ndim)])
            self.views[var], self.values[var] = (base, view), view(self.values[base])
            self.log.append(f"{name} = {view.__name__}({base})")
        else:
            pattern = [rng.random() < 0.15 for _ in range(rng.choice(ranks))]
            shape = [1 if flag else lengths[rng.random() < 0.25] for flag in pattern]
            shape = [min(n, 4) for n in shape[:-2]] + shape[-2:]
            var = T.TensorType(rng.choice(DTYPES), pattern)(name)
            self.values[var] = sample(*shape, dtype=var.dtype, seed=seed)
            self.log.append(f"{name}: {var.type} {shape}")
        self.inputs.append(var)

    def _pick(self):
        return self.rng.choice(self.pool[-2:] if self.rng.random() < 0.6 else self.pool)

    def _try_step(self):
        rng, picks = self.rng, {name: self._pick() for name in "abc"}
        fixed = dict(k=rng.choice(CONSTANTS), s=rng.choice(SLICES), t=rng.random() < 0.5)
        fixed["axis"] = rng.randrange(picks["a"].ndim or 1)
        (family,) = rng.choices(list(FAMILIES), [share for share, _ in FAMILIES.values()])
        text = rng.choice(FAMILIES[family][1])
        if self._could_be_huge(family, text, picks.values()):
            return
        try:
            result = eval(_compiled(text), dict(NAMES, i=self.index, **picks, **fixed))
        except (TypeError, ValueError, IndexError, NotImplementedError):
            return
        if result.ndim <= 4 and self.accepts(result):
            names = {name: f"v{self.pool.index(var)}" for name, var in picks.items()}
            self.log.append(f"v{len(self.pool)} = {text}    {names} {fixed}")
            self.pool.append(result)
            self.families.add(family)

    def _could_be_huge(self, family, text, picks):
        """Tell whether the step may multiply the sizes of large operands, or loop over them."""
        values = [value_of(var, self.values) for var in picks]
        if max(max(value.shape, default=0) for value in values) > 300:
            return family != "tensor" or any(
                w in text for w in ("outer", "dot", "diag", "eye", "None")
            )
        multiplies = any(word in text for word in ("outer", "kron", "map", "tensordot"))
        return multiplies and max(value.size for value in values) > 2000

    def _moderate(self, node, results):
        for value in results:
            if isinstance(value, np.ndarray) and value.size:
                is_float = value.dtype.kind in "fc"
                if value.size > self.most_items or (is_float and not abs(value).max() < 1e6):
                    raise Unfit
        return results

    def accepts(self, var):
        """Compute `var`, and tell whether that works and stays of moderate size all the way."""
        try:
            compute([var], self.values, self._moderate)
        except (*REFUSALS, Unfit):
            return False
        return True

    def gradients(self, output):
        """Return a cost made of `output`, and those of its gradients that exist, by input."""
        cost, floats = T.sin(output).sum(), [v for v in self.inputs if v.dtype.startswith("float")]
        try:
            found = T.grad(cost, floats, disconnected_inputs="ignore", null_gradients="return")
        except NotImplementedError:
            return cost, {}
        usable = [isinstance(g.type, T.TensorType) and self.accepts(g) for g in found]
        return cost, {var: g for var, g, is_usable in zip(floats, found, usable) if is_usable}

    def given(self):
        """Return the value of each input."""
        return {var: self.values[var] for var in [*self.inputs, self.index]}

"""Seeded random graphs, on which FAST_RUN must agree with the graph as written.

``python -m theano.tests.random_graphs FIRST COUNT`` checks any range of seeds.
"""

import random
import sys
import traceback
import warnings

import numpy as np

import theano
import theano.tensor as T
from theano.gof.graph import ancestors
from theano.gof.op import evaluate
from theano.tests.support import FAST, PYTHON, sample, strided

# Each step is an expression of earlier results a, b and c, a constant k, an axis of a, an index
# array i and a basic index s. One that does not apply to what it is given is dropped.
STEPS = """
    a + b; a - b; a * b; a + b; a * b; a / b; -a; a + k; k - a; a * k; a / k; k / a; a ** 2; a ** k
    T.add(a, b, c); T.mul(a, b, k); (a + b) - b; (a * b) / b; abs(a); T.sqr(a); T.inv(a)
    T.sqrt(abs(a)); T.exp(a); T.tanh(a); T.log(1 + abs(a)); T.log(1 + T.exp(a)); T.exp(a) - 1
    T.sin(a); T.log(a); T.nnet.sigmoid(a); b / (1 + T.exp(a)); T.log(1 - T.nnet.sigmoid(a))
    T.nnet.sigmoid(-a) * T.exp(a); T.log(T.exp(a) + T.exp(b)); T.log(T.exp(a).sum(axis))
    T.nnet.softmax(a); T.log(T.nnet.softmax(a)); T.maximum(a, b); T.minimum(a, k)
    T.switch(a > b, a, c); T.clip(a, -1, 1); a < b; a // b; a % b; a.astype("float64")
    a.astype("float32"); a.astype("int32"); a.zeros_like(); a.ones_like(); T.fill(a, b); a.sum()
    a.sum(axis); a.sum(-1, keepdims=True); a.sum(axis, keepdims=True); a.mean(axis); a.mean()
    a - a.max(-1, keepdims=True); a.max(axis); a.min(axis); a.prod(axis); a.var(axis); a.any(axis)
    a - a.mean(axis, keepdims=True); a.argmax(axis); (a * k).sum(axis); a.sum(-1)[..., None] * b
    a.T; T.shape_padleft(a); T.shape_padright(a); T.shape_padaxis(a, axis); a.swapaxes(axis, -1)
    T.squeeze(a); T.unbroadcast(a, axis); a.flatten(); a.flatten(2); a.reshape(b.shape)
    a.reshape((-1, 1)); a.reshape(a.shape); a.shape; a.shape[axis]; a.size; T.arange(a.shape[axis])
    T.alloc(a, 3, *a.shape); T.zeros(a.shape) + b; T.alloc(k, *a.shape)
    T.concatenate([a, b], axis); T.stack([a, b]); T.specify_shape(a, b.shape); a[s]; a[s]; a[:, s]
    a[s, None]; a[i]; a[:, i]; a[i, i]; a[s][s]; a[: b.shape[0]]; a[a.shape[0] - 1]
    T.inc_subtensor(a[s], b); T.set_subtensor(a[s], b); T.inc_subtensor(a[s], b[s])
    T.set_subtensor(a[:, s], k); T.inc_subtensor(a[i], b[i]); T.set_subtensor(a[i], b)
    c - k * T.inc_subtensor(a.zeros_like()[i], b[i]); T.dot(a, b); T.dot(a, b.T); c + T.dot(a, b)
    k * c - k * T.dot(a.T, b); c + T.outer(a, b); c - T.dot(a, b).T / 2; T.tensordot(a, b, 1)
    T.cumsum(a, axis); T.cumprod(a, axis); T.repeat(a, 2, axis); T.tile(a, 2); T.roll(a, 1, axis)
    T.sort(a, axis); a.take(i, axis); a.take(3 * i, axis, "wrap"); a[(a > 0).astype("bool")]
    a[T.nonzero(a > k)]; T.diag(a); a.diagonal(); T.tril(a); T.eye(a.shape[0]) * b; a.trace()
    T.batched_dot(a, b); T.split(a, [1, a.shape[0] - 1], 2)[1]; T.extra_ops.diff(a, axis=axis)
    T.concatenate([a, b], axis)[s]; (a + b)[s]; T.exp(a)[s]; T.dot(a, b)[s]
    T.alloc(a, 3, *a.shape)[s]; T.concatenate([T.concatenate([a, b]), c])
    T.set_subtensor(a[s], b[s])[s]; a.T[s]; a[s][:, s]; T.inc_subtensor(T.zeros(a.shape)[s], b[s])
    a + T.alloc(k, *a.shape); a.flatten().reshape(a.shape); T.nlinalg.det(a)
    T.nlinalg.matrix_inverse(a.dot(a.T) + T.eye(a.shape[0])).dot(b)
    T.slinalg.cholesky(a.dot(a.T) + T.eye(a.shape[0])); T.choose(a > 0, [b, c]); (a < b) * 1 + 0
    theano.ifelse.ifelse(c.sum() > 0, a, b); theano.map(lambda r: T.tanh(r) * b, a)[0]
    theano.scan(lambda r, h: h / 2 + r, a, b[0])[0]; theano.gradient.zero_grad(a)
    T.log(1.0 + (a < b))
"""
EXPRESSIONS = [
    text.strip() for line in STEPS.splitlines() for text in line.split(";") if text.strip()
]
CONSTANTS = [0, 1, -1, 2, 3, 0.5, -0.5, 0.1, np.float32(1), np.float64(1), np.int64(2)]
SLICES = [
    0,
    -1,
    *(
        slice(*bounds)
        for bounds in [
            (None,),
            (1, None),
            (-1,),
            (2,),
            (None, None, -1),
            (None, None, 2),
            (-2, 9),
            (2, 0, -1),
        ]
    ),
]
DTYPES = ["float64"] * 6 + ["float32"] * 2 + ["int8", "int64", "uint8"]


class Graph:
    """A random graph, with the value of each of its variables."""

    def __init__(self, seed):
        self.rng = rng = random.Random(seed)
        lengths = [rng.choice([0, 1, 2, 3, 3, 3, 4, 4, 19]) for _ in range(2)]
        self.values, self.inputs, self.log = {}, [], []
        for k in range(rng.randint(2, 4)):
            pattern = [rng.random() < 0.15 for _ in range(rng.choice([0, 1, 1, 2, 2, 2, 3]))]
            shape = [1 if flag else lengths[rng.random() < 0.25] for flag in pattern]
            self.inputs.append(T.TensorType(rng.choice(DTYPES), pattern)(f"v{k}"))
            self.values[self.inputs[k]] = sample(*shape, dtype=self.inputs[k].dtype, seed=seed + k)
            self.log.append(f"v{k}: {self.inputs[k].type} {shape}")
        self.pool, self.index = list(self.inputs), T.lvector("i")
        self.values[self.index] = np.array(rng.choices([0, -1, 1], k=3))
        size = len(self.pool) + rng.randint(2, 12)
        for _ in range(100):
            if len(self.pool) < size:
                self._try_step()

    def _pick(self):
        return self.rng.choice(self.pool[-3:] if self.rng.random() < 0.6 else self.pool)

    def _try_step(self):
        rng, picks = self.rng, {name: self._pick() for name in "abc"}
        fixed = dict(
            k=rng.choice(CONSTANTS), axis=rng.randrange(picks["a"].ndim or 1), s=rng.choice(SLICES)
        )
        text = rng.choice(EXPRESSIONS)
        try:
            result = eval(text, dict(T=T, theano=theano, i=self.index, **picks, **fixed))
        except (TypeError, ValueError, IndexError):
            return
        if self.accepts(result) and result.ndim <= 4:
            names = {name: f"v{self.pool.index(var)}" for name, var in picks.items()}
            self.log.append(f"v{len(self.pool)} = {text}    {names} {fixed}")
            self.pool.append(result)

    def accepts(self, var):
        """Compute `var`, and tell whether that works and stays of moderate size all the way."""
        for node in theano.gof.graph.io_toposort(self.values, [var]):
            try:
                results = evaluate(
                    node, [self.values.get(x, getattr(x, "data", None)) for x in node.inputs]
                )
            except (ValueError, IndexError, ZeroDivisionError, AssertionError):
                return False
            if not all(
                r.size < 10_000 and (abs(r.astype("complex128")) < 1e6).all()
                for r in map(np.asarray, results)
            ):
                return False
            self.values.update(zip(node.outputs, results))
        return True

    def outputs(self):
        """Return some results, and often the gradients of the last."""
        outputs = [self.pool[-1], *self.rng.sample(self.pool, self.rng.randint(0, 2))]
        floats = [var for var in self.inputs if var.dtype.startswith("float")]
        if self.rng.random() < 0.5 and outputs[0].dtype.startswith("float"):
            gradients = T.grad(
                T.sin(outputs[0]).sum(),
                floats,
                disconnected_inputs="ignore",
                null_gradients="return",
            )
            outputs += [
                g for g in gradients if isinstance(g.type, T.TensorType) and self.accepts(g)
            ]
        return outputs


def _with_rounding_errors(inputs, outputs, arrays, seed):
    """Compute `outputs`, disturbing each float on the way as another order of operations might."""
    rng, values = np.random.default_rng(seed), dict(zip(inputs, arrays))
    for node in theano.gof.graph.io_toposort(inputs, outputs):
        results = evaluate(node, [values.get(x, getattr(x, "data", None)) for x in node.inputs])
        for var, value in zip(node.outputs, results):
            if value.dtype.kind == "f" and not getattr(node.op, "view_map", None):
                noise = 4 * np.finfo(value.dtype).eps * rng.standard_normal(value.shape)
                value = np.asarray(value * (1 + noise), value.dtype)
            values[var] = value
    return [values.get(var, getattr(var, "data", None)) for var in outputs]


def _is_ill_conditioned(inputs, output, arrays, want, error):
    """Tell whether rounding alone can move `output` by about `error`, as at a jump."""
    for seed in range(20):
        try:
            (other,) = _with_rounding_errors(inputs, [output], arrays, seed)
        except (ValueError, IndexError, ZeroDivisionError):
            return True
        if other.shape != want.shape or not abs(other * 1.0 - want).max() < error / 10:
            return True
    return False


def check_seed(seed):
    """Raise AssertionError if optimizing changes a value, a dtype or a shape of this graph."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        graph = Graph(seed)
        inputs, outputs = [*graph.inputs, graph.index], graph.outputs()
        arrays = [graph.values[var] for var in inputs]
        plain, fast = (
            theano.function(inputs, outputs, mode=m, on_unused_input="ignore")
            for m in (PYTHON, FAST)
        )
        wanted, story = plain(*arrays), "\n".join([f"seed {seed}", *graph.log])
        for layout in (np.array, strided):
            given = [layout(array) for array in arrays]
            for k, (var, got, want) in enumerate(zip(outputs, fast(*given), wanted)):
                assert (got.dtype, got.shape) == (want.dtype, want.shape), story
                narrow = any(
                    getattr(x, "dtype", "") in ("float32", "float16") for x in ancestors([var])
                )
                error = abs(got * 1.0 - want).max(initial=0)
                if not error <= (1e-4 if narrow else 1e-10) * (1 + abs(want * 1.0).max(initial=0)):
                    excused = np.isfinite(error) and _is_ill_conditioned(
                        inputs, var, arrays, want, error
                    )
                    assert excused, f"{story}\noutput {k} is off by {error}"
            assert all(map(np.array_equal, given, arrays)), f"{story}\nan input was overwritten"


def main(first, count):
    failures = 0
    for seed in range(first, first + count):
        try:
            with theano.change_flags(on_opt_error="raise", on_shape_error="raise"):
                check_seed(seed)
        except Exception:
            failures += 1
            print(f"--- seed {seed}\n{traceback.format_exc(limit=-2)}")
    print(f"{failures} of {count} graphs failed")
    return failures > 0


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

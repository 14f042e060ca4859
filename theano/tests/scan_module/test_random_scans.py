"""Random loops agree with their unrolled graphs, in value and in derivatives."""

import random

import pytest

import theano
import theano.tensor as T
from theano.ifelse import ifelse
from theano.tests.support import FAST, PYTHON, assert_close, declare, sample

WIDTH = 3
# Each keeps the shape of its operands. w is a matrix and c a vector; neither changes.
ANY_RANK = [
    lambda a, b, w, c: T.tanh(a + b),
    lambda a, b, w, c: a * T.nnet.sigmoid(b),
    lambda a, b, w, c: a * c[0] - b / 2,
    lambda a, b, w, c: T.sin(a) * T.exp(c).mean(),
    lambda a, b, w, c: a + b,
    lambda a, b, w, c: a,
    lambda a, b, w, c: T.switch(a > b, a, b * c[1]),
]
WITH_AXES = [
    lambda a, b, w, c: T.tanh(T.dot(a, w) + b + c),
    lambda a, b, w, c: T.dot(a, w.T) / 2 + T.dot(b, w**2) / 4,
    lambda a, b, w, c: T.tanh(T.dot(w, a.T).T) * b,
    lambda a, b, w, c: a[..., ::-1] - b.mean(),
    lambda a, b, w, c: T.inc_subtensor(a[..., 1:], b[..., :2]) / 2,
    lambda a, b, w, c: T.nnet.softmax(a).reshape(a.shape) + b * w[1],
    lambda a, b, w, c: ifelse(a.sum() > 0, T.dot(b, w) / 2, a * c),
]


class Case:
    def __init__(self, seed):
        rng = random.Random(seed)
        shape = rng.choice([(), (WIDTH,), (WIDTH,), (2, WIDTH)])
        self.steps = rng.choice([1, 2, 3, 9, 10])
        self.row_taps = [rng.choice([[0], [0], [-1, 0], [1, -1]]) for _ in range(rng.randint(0, 2))]
        self.state_taps = [
            rng.choice([[-1], [-1], [-1], [-2, -1], [-3], []]) for _ in range(rng.randint(1, 3))
        ]
        self.state_taps += [] if self.row_taps or any(self.state_taps) else [[-1]]
        self.backwards, self.limit = rng.random() < 0.3, rng.choice([None, None, 0.3])
        shapes = [(self.steps + max(0, *t) - min(0, *t), *shape) for t in self.row_taps]
        shapes += [shape if t == [-1] else (-min(t), *shape) for t in self.state_taps if t]
        self.arrays = [
            sample(*s, low=-1, high=1, seed=seed + k)
            for k, s in enumerate([*shapes, (WIDTH, WIDTH), (WIDTH,)])
        ]
        self.inputs = [declare(array) for array in self.arrays]
        forms = ANY_RANK + WITH_AXES * 2 * bool(shape)
        self.recipe = [
            (rng.choice(forms), rng.random(), rng.random())
            for _ in range(len(self.state_taps) + rng.randint(0, 3))
        ]
        self.picks = [
            rng.choice([slice(None), slice(None), -1, slice(-2, None), 0]) for _ in self.state_taps
        ]
        self.sequences, initials = (
            self.inputs[: len(self.row_taps)],
            iter(self.inputs[len(self.row_taps) : -2]),
        )
        self.initials = [next(initials) if taps else None for taps in self.state_taps]

    def step(self, *values):
        pool = list(values)
        for form, i, j in self.recipe:
            pool.append(form(pool[int(i * len(pool))], pool[int(j * len(pool))], *self.inputs[-2:]))
        return pool[-len(self.state_taps) :]

    def looped(self):
        def step(*values):
            outputs = self.step(*values)
            return (
                (outputs, theano.scan_module.until(outputs[0].mean() > self.limit))
                if self.limit
                else outputs
            )

        sequences = [dict(input=x, taps=t) for x, t in zip(self.sequences, self.row_taps)]
        states = [x and dict(initial=x, taps=t) for x, t in zip(self.initials, self.state_taps)]
        n_steps = None if sequences else self.steps
        return theano.scan(
            step, sequences, states, n_steps=n_steps, go_backwards=self.backwards, return_list=True
        )[0]

    def unrolled(self, steps):
        pasts = [
            [x] if t == [-1] else [x[k] for k in range(-min(t, default=0))]
            for x, t in zip(self.initials, self.state_taps)
        ]
        for step in range(steps):
            t = self.steps - 1 - step if self.backwards else step
            rows = [
                x[t + tap - min(0, *taps)]
                for x, taps in zip(self.sequences, self.row_taps)
                for tap in taps
            ]
            states = [past[tap] for past, taps in zip(pasts, self.state_taps) for tap in taps]
            for past, value in zip(pasts, self.step(*rows, *states)):
                past.append(value)
        return [T.stack(past[-steps:]) for past in pasts]

    def results(self, stacks, order):
        picked = [stack[pick] for stack, pick in zip(stacks, self.picks)]
        cost = sum(T.sin(x).sum() for x in picked)
        slopes = T.grad(cost, self.inputs, disconnected_inputs="ignore")
        if order == 2:
            return T.grad(
                sum((g**2).sum() for g in slopes), self.inputs, disconnected_inputs="ignore"
            )
        if order == "forward":
            return T.Rop(picked, self.inputs, [T.cos(x) for x in self.inputs], "ignore")
        return picked + slopes * order

    def compute(self, outputs, mode):
        return theano.function(self.inputs, outputs, mode=mode, on_unused_input="ignore")(
            *self.arrays
        )


def check_seed(seed):
    case, order = Case(seed), [0, 1, 1, 2, "forward"][seed % 5]
    stacks = case.looped()
    (first,) = case.compute(case.unrolled(case.steps)[:1], PYTHON)
    steps = next(
        (k + 1 for k, row in enumerate(first) if case.limit and row.mean() > case.limit), case.steps
    )
    wanted = case.compute(case.results(case.unrolled(steps), order), PYTHON)
    for mode in (FAST, "FAST_COMPILE"):
        for got, want in zip(case.compute(case.results(stacks, order), mode), wanted, strict=True):
            assert_close(got, want, 1e-8)


@pytest.mark.parametrize("seed", range(35))
def test_loop_equals_unrolled_graph(seed):
    check_seed(seed)

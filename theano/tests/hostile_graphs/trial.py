"""Builds graphs, and holds their optimized values to the rule for rewrites."""

import random

import numpy as np
from mpmath import mp, mpf

import theano
import theano.tensor as T
from theano.tests.hostile_graphs.steps import HABITS, IDIOMS, LENGTH, MOVES, NAMES, STEPS

GRAPHS = 10  # for each seed; they share a function, since starting the compiler takes longest
#: How many units in the last place count as a few.
FEW = 8
_ERRORS = [sign * size for sign in (-1, 1) for size in (0.5, 1, FEW, FEW)]
_MAGNITUDES = {
    "float32": [1e-38, 1e-30, 1e-20, 1e-8, 1e8, 1e19, 1e30],
    "float64": [1e-300, 1e-200, 1e-30, 1e-17, 1e17, 1e155, 1e300],
}
_PLAIN = [0, 0, 1, 1, 0.5, 2, 3, 7, 10, 49, 90, 17, 20, 40, 88, 104, 120, 709, 750, 1000]
_LITERALS = [1, 2, 0.5, -1, 3, 7, 10, 49, 0.1, 1e6, 1e-20, 1e20]


def _attempt(function, *args):
    try:
        result = function(*args)
    except (ZeroDivisionError, OverflowError, ValueError):
        return mp.nan
    return result if isinstance(result, (mpf, int, list)) else mp.nan


def _exactly(step, operands):
    if not step.of_rows:
        return [
            mp.nan if any(map(mp.isnan, items)) else mpf(_attempt(step.exact, *items))
            for items in zip(*operands)
        ]
    return step.exact(operands[0]) if all(map(mp.isfinite, operands[0])) else [mp.nan] * LENGTH


class Graph:
    """`lines` are pairs of a step and its operands: numbers, or positions among the values."""

    def __init__(self, rng, dtype):
        self.rng, self.dtype, self.info = rng, dtype, np.finfo(dtype)
        self.inputs = [np.array([self._hostile() for _ in range(LENGTH)], dtype) for _ in range(2)]
        self.constant = rng.random() < 0.08
        self.lines, self.texts = [], []
        self.slope_of, kind = None, rng.random()
        if kind < 0.02:
            self.slope_of = rng.randrange(2)
            self._add(STEPS["div"], [0, 1])
        elif kind < 0.2:
            self.slope_of = 0
            self._add(rng.choice(list(IDIOMS.values())), [0])
        for _ in range(0 if self.lines else rng.randint(1, 4)):
            self._grow()

    def _hostile(self):
        rng = self.rng
        size = rng.choice(rng.choice([_PLAIN, _PLAIN, _MAGNITUDES[self.dtype], [rng.random() * 4]]))
        return size * rng.choice([1, 1, -1])

    def _operand(self):
        count = 2 + len(self.lines)
        return count - 1 if self.rng.random() < 0.5 else self.rng.randrange(count)

    def _literal(self, choices):
        return float(np.asarray(self.rng.choice(choices), self.dtype))

    def _add(self, step, operands):
        names = [f"v{x}" if isinstance(x, int) else f"({x!r})" for x in operands]
        move = self.rng.choice(list(MOVES))
        self.lines.append((step, operands))
        self.texts.append(step.text.format(*names).replace("MOVE", f"by_{move}"))

    def _grow(self):
        rng, kind = self.rng, self.rng.random()
        if kind < 0.2:
            self._add(rng.choice(list(IDIOMS.values())), [self._operand()])
        elif kind < 0.55:
            given = {"x": self._operand(), "y": self._operand(), "1": 1.0}
            for name, *holes in map(str.split, rng.choice(HABITS).split(";")):
                given |= {"_": 1 + len(self.lines), "e": self._literal([1e-8, 1e-20, 1e-6])}
                given["c"] = self._literal(_LITERALS)
                self._add(STEPS[name], [given[hole] for hole in holes])
        else:
            step = STEPS[rng.choice([*STEPS, *["add", "sub", "mul", "div"] * 4])]
            operands = [self._operand()]
            if "{1}" in step.text:
                other = self._literal(_LITERALS) if rng.random() < 0.5 else self._operand()
                operands.insert(rng.randrange(2), other)
            self._add(step, operands)

    def build(self):
        """Return the free inputs with their values, and the result."""
        variables = [T.vector(dtype=self.dtype) for _ in self.inputs]
        for var, value in zip(variables, self.inputs):
            var.tag.test_value = value
        given = [T.constant(x) for x in self.inputs] if self.constant else variables
        scope = NAMES | {"v0": given[0], "v1": given[1]}
        for k, text in enumerate(self.texts, 2):
            result = scope[f"v{k}"] = eval(text, scope)
        if self.slope_of is not None:
            result = T.grad(result.sum(), given[self.slope_of])
        return dict(zip(variables, self.inputs)), result

    def _rounded(self, x):
        return mpf(float(np.asarray(float(x), self.dtype)))

    def evaluate(self, after, inputs=None):
        """Return the values of all lines. ``after(k, results, operands)`` may change each."""
        values = inputs or [[mpf(float(x)) for x in row] for row in self.inputs]
        for k, (step, operands) in enumerate(self.lines):
            given = [values[x] if isinstance(x, int) else [mpf(x)] * LENGTH for x in operands]
            values = [*values, after(k, _exactly(step, given), given)]
        return values

    def _blurred(self, k, results, given):
        """Return the results as a few units of error in an inexact step could leave them."""
        step, eps, tiny = self.lines[k][0], float(self.info.eps), float(self.info.tiny)
        floor = step.floor(given[0]) if all(map(mp.isfinite, given[0])) else 0

        def blurred(x, *operands):
            if self._rounded(x) == x and not floor:
                return x
            unit = eps * (abs(x) * step.units(operands[0]) + floor) + tiny
            moved = x + self.rng.choice(_ERRORS) * unit
            # An error that can change the sign can also leave exactly zero.
            return mpf(0) if x * moved < 0 and self.rng.random() < 0.5 else self._rounded(moved)

        return [*map(blurred, results, *given)]

    def judge(self, got):
        """Return how many items were judged, or raise AssertionError."""
        judge = self._judge_values if self.slope_of is None else self._judge_slope
        try:
            with mp.workprec(200):
                return judge(got)
        except AssertionError:
            with mp.workprec(4000):  # enough for any sum of two floats, but slow
                return judge(got)

    def _judge_values(self, got):
        exact = self.evaluate(lambda k, results, given: results)
        written = self.evaluate(lambda k, results, given: [*map(self._rounded, results)])[-1]
        judged, others = 0, None
        for k, (value, want) in enumerate(zip(got.tolist(), exact[-1])):
            if not (mp.isfinite(written[k]) and abs(want) <= self.info.max):
                continue
            judged += 1
            error, allowed = abs(value - want), abs(written[k] - want) + self.info.eps * abs(want)
            if not error <= allowed:
                others = others or [self.evaluate(self._blurred) for _ in range(40)]
                # Where a few units of error reach a pole or an overflow, anything may follow.
                if all(abs(row[k]) <= self.info.max for run in others for row in run):
                    allowed += 2 * max(abs(run[-1][k] - want) for run in others)
                    assert error <= allowed, self._story(k, value, want)
        return judged

    def _judge_slope(self, got):
        judged, rows = 0, [[mpf(float(x)) for x in row] for row in self.inputs]
        step, row = self.lines[0][0], rows[self.slope_of]
        for k, (x, value) in enumerate(zip(row, got.tolist())):

            def cost(at, k=k):
                moved = [*row[:k], at, *row[k + 1 :]]
                inputs = [moved if other is row else other for other in rows]
                results = self.evaluate(lambda k, results, given: results, inputs)[-1]
                return sum(results) if step.of_rows else results[k]

            h = mpf(2) ** -70 * (abs(x) if x and step is STEPS["div"] else min(abs(x) or 1, 1))
            with mp.extraprec(int(2 * max(abs(mp.log(abs(v) or 1, 2)) for v in row))):
                here, want = cost(x), (cost(x + h) - cost(x - h)) / (2 * h)
            if abs(here) <= self.info.max and abs(want) <= self.info.max / 4:
                judged += 1
                # An exponential multiplies the error of its argument, here a square at most.
                blur = 4 * FEW * self.info.eps * (1 + min(x * x, 1000))
                size = abs(want) + LENGTH * step.of_rows + (step is IDIOMS["crossentropy"])
                assert abs(value - want) <= blur * size + self.info.tiny, self._story(
                    k, value, want
                )
        return judged

    def _story(self, k, value, want):
        lines = [f"v{j} = {x.tolist()}" for j, x in enumerate(self.inputs)]
        lines += [f"v{j} = {text}" for j, text in enumerate(self.texts, 2)]
        what = "item" if self.slope_of is None else f"slope for v{self.slope_of}, item"
        how = f"{self.dtype}{' constants' * self.constant}"
        return "\n".join([how, *lines, f"{what} {k} is {value}, not {mp.nstr(want, 17)}"])


def check_seed(seed, generated=1.0):
    """Raise AssertionError if a graph breaks the rule; return what the graphs covered."""
    rng = random.Random(f"hostile {seed}")
    dtype, compiles = rng.choice(["float32", "float64"]), rng.random() < generated
    graphs, test_values = [Graph(rng, dtype) for _ in range(GRAPHS)], rng.random() < 0.2
    flags = {"floatX": dtype, "cxx": theano.config.cxx if compiles else "", "on_opt_error": "raise"}
    with theano.change_flags(**flags), np.errstate(all="ignore"):
        with theano.change_flags(compute_test_value="raise" if test_values else "off"):
            inputs, outputs = zip(*[graph.build() for graph in graphs])
        given = {var: value for each in inputs for var, value in each.items()}
        results = theano.function([*given], outputs, on_unused_input="ignore")(*given.values())
        judged = sum(graph.judge(got) for graph, got in zip(graphs, results))
    traits = ["graphs", *["compiled graphs"] * compiles, *["graphs with test values"] * test_values]
    return traits * GRAPHS + ["items judged"] * judged

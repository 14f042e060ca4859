"""Writes a short program, a line at a time, keeping the lines to which NumPy has an answer."""

import random
import re
import types

import numpy as np

#: Every vector has this length, which is more than an int8 can count.
LENGTH = 150
INTEGERS = [0, 1, 2, 3, -1, -2, 7, 10, 50, 100, 127, 128, -128, 200, 255, 300, 1000, 40000, 10**6]
FLOATS = [0.5, 2.0, -1.5, 0.25, 3.0, 255.0, 0.1, 0.3, 1e-3, -0.7, 1e6]
SOURCES = [
    "T.arange(150)",
    "T.arange(-75, 75)",
    "T.arange(150) % {k}",
    "T.arange(149, -1, -1)",
    "T.arange(0, 300, 2)",
    "T.arange(150.0)",
    "T.arange(0, 37.5, 0.25)",
    "T.arange(n)",
    "T.tile(T.arange(15), 10)",
    "T.repeat(T.arange(-5, 5), 15)",
    "T.full(150, {l})",
    "T.power({k}, {e})",
    "T.multiply({l}, {l})",
    "T.add({l}, {l})",
    "T.subtract({l}, {l})",
    "T.log({k})",
    "T.sqrt({k}.0)",
    "T.exp(-{e})",
    "x > {l}",
    "i % {k} < 1",
    "T.equal(i, {e})",
    "T.equal(single, 0.1)",
    "single > 0.3",
    "T.as_tensor(flags)",
    "small * {k}",
]
# A hole is filled with: a any value, p a truth value, q a number that is not one, j an integer,
# v a vector, m a vector of truth values, l any literal, k and e small positive literals.
STEPS = """
    {a} + {q}; {q} - {a}; {a} * {a}; {a} * {l}; {l} * {a}; {a} + {l}; {l} - {a}; {a} / {l}; -{q}
    {a} / {k}; {a} // {k}; {a} % {k}; {q} ** {e}; {q} ** 2; {k} ** ({j} % 9); abs({a})
    {k} / ({q} * {q} + 1); T.sqrt(abs({q}) + 1); T.log(abs({q}) + 2); T.tanh({q} / 100); T.sin({q})
    T.square({q}); T.exp({q} % 5); T.floor({q} / 4)
    T.sign({q}); T.maximum({a}, {a}); T.minimum({a}, {l})
    T.clip({q}, {l}, {l}); T.where({p}, {a}, {a}); T.where({p}, {l}, {l}); T.where({p}, {a}, {l})
    {a} > {a}; {a} <= {l}; {l} < {a}; T.equal({a}, {a}); T.not_equal({a}, {l}); T.isnan({a})
    ~{p}; {p} & {p}; {p} | {p}; {p} ^ {p}; {p} * {p}; ~{j}; {j} & {k}; {j} | {p}; 1 - {p}; {p} * {l}
    {p}.astype('int32'); {j}.astype('int64'); {a}.astype('float64'); T.isclose({q}, {q})
    {v}.sum(); {v}.max(); {v}.min(); {v}.mean(); {v}.any(); {v}.all(); {v}.argmax(); {v}.var()
    T.cumsum({v}); {v}[:4].prod(); T.dot({v}, 1 * {v}); T.dot({v}, {v} * {l}); {v}[::-1]; {v}[{k}]
    {v}[{m}].sum(); {v}[~{m}].size; {v}[{m}.astype('int64')]; {v}[T.arange(150) % {k}]
    {v}.reshape(-1, 1)[:, 0]; {v}.reshape(10, 15).T.flatten(); {v}.reshape((15, -1)).sum(0).max()
    {v}.reshape(10, 15)[{m}.reshape(10, 15)].sum(); {v}.reshape(10, 15)[:, {m}[:15]].sum()
    T.concatenate([{v}[:100], {v}[100:]]); T.stack([{v}, {v}])[1]; T.stack([{v}, {v}]).max(0)
    T.roll({v}, {k}); T.sort({v}); T.outer({v}[:10], 1 * {v}[:15]).flatten(); T.zeros_like({v})
    T.ones_like({v}); T.diag({v}[:9]).sum(); T.tril({v}.reshape(10, 15)).flatten()
    T.diff(1 * {v}).sum(); T.stack([{v}[0], {v}.max(), {v}[7]])[1]; T.trace({v}[:81].reshape(9, 9))
    written({v}, {m}, {l}); written({v}, slice(3, 9), {v}[:6]); added(1 * {v}, slice(5), {l})
    added(1 * {v}, T.arange(150) % 2, 1 * {v}); choice({v}[0] > {l}, {v}, {v})
    {v}[:{m}.sum()].sum()
    np.maximum({a}, {l}); np.where({p}, {a}, {l}); np.sum({v}); np.dot({v}, 1 * {v}); flags * {a}
    loop(lambda item, total: total + item, {j_v}, T.constant(0))
    loop(lambda item, total: total + {k}, {v}, T.constant({e}))
    loop(lambda item, total: total / 3 + item, {v}, T.constant(0.0))
    loop(lambda item, seen: seen | ~item, {m}, {m}[0])
    loop(lambda item, count: count + {k} * item, {m}, {m}[1])
    loop(lambda item, last: item * {k} * {k}, {j_v}, T.constant(0))
"""
STEPS = [step.strip() for line in STEPS.strip().splitlines() for step in line.split(";")]
ROUNDS = re.compile(r"/ |sqrt|log|tanh|sin\(|exp|mean|var|\*\*|\d\.[137]\b|0\.001")


def _written(whole, index, value):
    result = np.array(whole, np.result_type(whole, value))
    result[index] = value
    return result


def _added(whole, index, value):
    result = np.array(whole, np.result_type(whole, value))
    np.add.at(result, index, value)
    return result


def _loop(step, items, state):
    return np.array([state := step(item, state) for item in items])


#: What the names in a program mean to NumPy, which has no word for some of them.
NUMPY = {
    "np": np,
    "T": types.SimpleNamespace(**vars(np), constant=np.asarray, as_tensor=np.asarray),
    "written": _written,
    "added": _added,
    "loop": _loop,
    "choice": np.where,
}


class Program:
    """Lines of the form ``v3 = ...``, the values of the inputs, and NumPy's values of the rest."""

    def __init__(self, seed):
        self.rng, data = random.Random(f"program {seed}"), np.random.default_rng(seed)
        self.inputs = {
            "x": data.integers(-12, 13, LENGTH) / 4,
            "i": data.integers(-9, 10, LENGTH),
            "n": np.int32(LENGTH),
            "small": data.integers(-128, 128, LENGTH).astype("int8"),
            "single": data.choice(np.float32([0.1, 0.3, 0.5]), LENGTH),
        }
        self.constants = {"flags": data.random(LENGTH) < 0.9}
        self.lines, self.rounded = {}, set()
        self.values = {name: self.inputs[name] for name in ("x", "i")}
        for choices, count in (SOURCES, 2), (STEPS, self.rng.randint(2, 5)):
            count += len(self.lines)
            while len(self.lines) < count:
                self._try(self.rng.choice(choices))

    def _operand(self, hole):
        if hole in "lke":
            numbers = {"l": INTEGERS + FLOATS, "k": [2, 3, 5, 10, 20, 100], "e": [1, 2, 3, 5, 9]}
            return f"{self.rng.choice(numbers[hole])}"
        kinds = {"p": "b", "m": "b", "q": "if", "j": "i", "j_v": "bi"}.get(hole, "bif")
        names = [
            name
            for name, value in self.values.items()
            if value.dtype.kind in kinds and (value.ndim or hole not in ("v", "m", "j_v"))
        ]
        # The latest lines are the likeliest, so that they build on one another.
        return self.rng.choices(names, [3**k for k in range(len(names))])[0]

    def _try(self, template):
        try:
            text = re.sub(r"{(\w+)}", lambda hole: self._operand(hole[1]), template)
            with np.errstate(all="raise"):
                value = np.asarray(self.evaluate(text, self.values))
                base, is_power, exponent = text.partition(" ** ")
                as_floats = f"(1.0 * {base}) ** {exponent}"  # integers wrap without a word
                if is_power and np.max(abs(self.evaluate(as_floats, self.values))) > 2e6:
                    return
        except (ArithmeticError, IndexError, TypeError, ValueError):
            return
        if "small" in text:  # it wraps, and what is computed from it is narrow by choice
            text, value = f"({text}) * T.arange(150)", value * np.arange(LENGTH)
        # Below this size, no product of three leaves 64 bits.
        if (
            value.dtype.name in ("bool", "int32", "int64", "float64")
            and abs(value * 1.0).max() < 2e6
        ):
            name = f"v{len(self.lines)}"
            if value.dtype == "int32":
                text, value = f"({text}) + i", value + self.inputs["i"]
            self.lines[name], self.values[name] = text, value
            if ROUNDS.search(text) or self.rounded & set(re.findall(r"v\d", text)):
                self.rounded.add(name)

    def evaluate(self, text, values):
        """Return NumPy's value of `text`."""
        return eval(text, NUMPY | self.inputs | self.constants | values)

    def perturbed(self, rng):
        """Return the values as they might be if each step that rounds had rounded otherwise."""
        values = {}
        for name, text in self.lines.items():
            with np.errstate(all="ignore"):
                value = np.asarray(self.evaluate(text, values))
            if name in self.rounded and value.dtype.kind == "f":
                used = [abs(values[x] * 1.0).max() for x in re.findall(r"v\d", text)]
                # A sum is as uncertain as its largest term.
                size = abs(value) + max([*used, 3]) * bool(re.search("sum|dot|mean|var|loop", text))
                value = value + 4e-15 * size * rng.standard_normal(value.shape)
            values[name] = value
        return values

    def __str__(self):
        return "\n".join(f"{name} = {text}" for name, text in self.lines.items())

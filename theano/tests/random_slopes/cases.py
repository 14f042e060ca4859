"""Writes the text of a random cost of the matrices x, y and z and the number s."""

import re

from theano.tests.random_slopes import steps
from theano.tests.random_slopes.names import NAMES

# The signs of order stand between spaces; the brackets of a choice have none inside.
_CHOICE = re.compile(r"<(?! )((?:[^<>]| [<>] )*?)(?<! )>")


def rows(table):
    """Return the templates of `table`, each with whether it takes complex operands."""
    return [(line[2:], line[0] == "c") for line in table.strip("\n").split("\n")]


STEPS = [(family, *row) for family, table in steps.FAMILIES.items() for row in rows(table)]
# A line with many choices is drawn more often, and a loop, which is slow, less.
_SHARES = [(2 + text.count("|")) / (1 + (family == "control")) for family, text, _ in STEPS]


class Case:
    """The `lines` of a program, the `values` that they made, and the `traits` that it has."""

    def __init__(self, rng, parameters):
        self.rng, self.names = rng, {**NAMES, **parameters}
        self.lines, self.values, self.traits, self.singular = [], [], set(), set()

    def grow(self):
        """Add all the steps, and return the cost."""
        rng = self.rng
        self.add(self.source())
        for _ in range(rng.choice([1, 1, 1, 1, 1, 2, 2, 3])):
            kind = rng.random()
            if kind < 0.08:
                self.add_hole()
            else:
                self.add_step(*rng.choices(STEPS, _SHARES)[0], as_slope=kind < 0.16)
        self.lines.append(f"cost = total({self.last})")
        return self.names["total"](self.values[-1])

    @property
    def last(self):
        return f"v{len(self.values) - 1}"

    def chosen(self, text):
        """Return `text` with all its choices made."""
        count = 1
        while count:
            text, count = _CHOICE.subn(lambda found: self.rng.choice(found[1].split("|")), text)
        return text

    def pick(self, table):
        return self.chosen(self.rng.choice(rows(table))[0])

    def source(self):
        return self.pick(steps.COMPLEX_PARAMETERS if self.rng.random() < 0.25 else steps.PARAMETERS)

    def add(self, text):
        name = f"v{len(self.values)}"
        self.lines.append(f"{name} = {text}")
        self.names[name] = value = eval(text, self.names)
        self.values.append(value)
        if "complex" in value.dtype:
            self.traits.add("complex")
        return name

    def operand(self, name, takes_complex):
        """Return the name of a value that a step can take, and whether it is complex."""
        is_complex = "complex" in self.names[name].dtype
        if is_complex and not takes_complex:
            return self.add(self.chosen(f"<T.real|T.imag|abs>({name})")), False
        return name, is_complex

    def operands(self, template, takes_complex):
        """Return the text for each field of `template`."""
        first = second = self.last
        if re.search("{[bq]}", template):
            old = [f"v{k}" for k, value in enumerate(self.values) if value not in self.singular]
            second = self.rng.choice(old) if self.rng.random() < 0.3 else self.add(self.source())
        (a, a_complex), (b, b_complex) = (self.operand(n, takes_complex) for n in (first, second))
        away = {False: "({0} * {0} + 0.5)", True: "({0} + (0.31 + 0.73j))"}
        inside = f"({a} / (1 + abs({a}) ** 2))" if a_complex else f"(0.9 * T.sin({a}))"
        p, q = away[a_complex].format(a), away[b_complex].format(b)
        return {"a": a, "b": b, "p": p, "q": q, "u": inside}

    def add_step(self, family, template, takes_complex, as_slope):
        template = self.chosen(template)
        self.traits.add(family)
        fields = self.operands(template, takes_complex)
        text = template.format(**fields)
        if as_slope:
            self.traits.add("second order")
            text = "slope(lambda t: {}, {})".format(
                re.sub(rf"\b{fields['a']}\b", "t", text), fields["a"]
            )
        self.add(text)

    def add_hole(self):
        """Add a value that is singular in its first row, and then leave that row out."""
        self.traits.add("left out")
        templates = [self.pick(t) for t in (steps.SINGULAR, steps.BETWEEN, steps.LEAVING_OUT)]
        fields = self.operands("".join(templates), False)
        for template in templates:
            fields["v"] = self.add(template.format(**fields, k=f"({fields['p']} * KEPT)"))
        # Only the last is finite, so no later step may use the others.
        self.singular.update(self.values[-3:-1])

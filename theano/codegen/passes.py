"""Splits a loop at its calls, for compilers that cannot call a function's form for vectors.

The loop goes a block at a time. One pass over the block gathers the arguments in arrays, a
function of ``scalar/libm.h`` replaces them by its results, and the next pass goes on from there.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from theano.scalar.base import libm_functions

_WORD = re.compile(r"\w+")


class Step(NamedTuple):
    """The statements `code`, which give the variable `name` its value."""

    name: str
    type: str
    code: str
    #: Whether it is a load or a copy, which is as quickly made again as kept.
    is_cheap: bool


class Call(NamedTuple):
    """A call whose first argument, and then result, are in the array `name`."""

    name: str
    type: str
    function: str
    args: list[str]

    def arrays(self) -> list[str]:
        """Return the array of each argument."""
        return [self.name, *(f"{self.name}_{k}" for k in range(1, len(self.args)))]


class Pass(NamedTuple):
    """The body of a loop over a block, whose counter is ``lane``; and the calls that follow it."""

    lines: list[str]
    calls: list[Call]


@functools.cache
def _callable() -> re.Pattern[str]:
    names = [name for name, op in libm_functions().items() if op.vector_since]
    return re.compile(rf"\b(?:{'|'.join(names)}|lanes_gammaln|lanes_psi)(f?)\(")


def has_calls(code: str) -> bool:
    """Tell whether `code` calls a function that has a form for blocks."""
    return bool(_callable().search(code))


def _arguments(code: str, start: int) -> tuple[list[str], int]:
    """Return the arguments that begin at `start`, and where the call ends."""
    args, depth, end = [], 1, start
    while depth:
        depth += (code[end] == "(") - (code[end] == ")")
        if depth == 0 or (depth == 1 and code[end] == ","):
            args.append(code[start:end].strip())
            start = end + 1
        end += 1
    return args, end


def _taken_apart(step: Step) -> Iterator[Step | Call]:
    """Yield the calls in `step`, inner ones first, and then what is left of it."""
    code = step.code
    for k, found in enumerate(reversed(list(_callable().finditer(code)))):
        name, (args, end) = f"{step.name}_call{k}", _arguments(code, found.end())
        yield Call(name, "float" if found[1] else "double", found[0][:-1], args)
        code = f"{code[: found.start()]}{name}[lane]{code[end:]}"
    yield step._replace(code=code)


def split(steps: Sequence[Step], rest: str) -> tuple[dict[str, str], list[Pass]]:
    """Return the arrays, with their items' types, and the passes that compute `steps`.

    The last pass has all that the code `rest` uses. Each step is put off for as long as possible.
    """
    parts = {part.name: part for step in steps for part in _taken_apart(step)}
    uses: dict[str, set[str]] = {}
    depth: dict[str, int] = {}
    for name, part in parts.items():
        code = " ".join(part.args) if isinstance(part, Call) else part.code
        uses[name] = {word for word in _WORD.findall(code) if word in depth}
        depth[name] = max(map(depth.__getitem__, uses[name]), default=0) + isinstance(part, Call)
    calls = [part for part in parts.values() if isinstance(part, Call)]
    arrays = {array: call.type for call in calls for array in call.arrays()}
    plain = [part for part in parts.values() if isinstance(part, Step)]
    passes: list[Pass] = []
    made_in: dict[str, Pass] = {}
    for level in range(1, max(depth.values()) + 2):
        passes.append(now := Pass([], [call for call in calls if depth[call.name] == level]))
        wanted = {word for call in now.calls for word in uses[call.name]}
        if not now.calls:
            wanted = {*_WORD.findall(rest), *(s.name for s in plain if s.name not in made_in)}
        for step in reversed(plain):
            if step.name in wanted and (step.is_cheap or step.name not in made_in):
                wanted |= uses[step.name]
        for name, kind, code, is_cheap in (step for step in plain if step.name in wanted):
            if is_cheap or name not in made_in:
                made_in[name] = now
                now.lines.append(f"{kind} {name}; {code}")
                continue
            if (kept := f"{name}_kept") not in arrays:
                arrays[kept] = kind
                made_in[name].lines.append(f"{kept}[lane] = {name};")
            now.lines.append(f"{kind} {name} = {kept}[lane];")
        for call in now.calls:
            now.lines.extend(f"{to}[lane] = {arg};" for to, arg in zip(call.arrays(), call.args))
    return arrays, passes

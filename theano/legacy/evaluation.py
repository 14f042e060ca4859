"""The built-in functions of Python 2 that run source text, which they must first translate."""

from __future__ import annotations

import ast
import collections
import contextlib
import sys
import types
from typing import Any

from theano.legacy import python2
from theano.legacy.ages import AGES
from theano.legacy.translate import translated


def _run(
    mode: str, source: Any, *spaces: dict[str, object], filename: str = "<Python 2>"
) -> object:
    frame = sys._getframe(2)
    if mode == "eval" and isinstance(source, str) and "\\" not in source:
        with contextlib.suppress(SyntaxError, ValueError):  # programs read their data this way
            return ast.literal_eval(source.strip())
    if not isinstance(source, types.CodeType):
        text = source.read() if hasattr(source, "read") else source
        source = translated(text.strip() if mode == "eval" else text, filename, 2, mode=mode)
        AGES[filename] = 2
    if spaces:
        return eval(source, {**GONE, **spaces[0]} if mode == "eval" else spaces[0], *spaces[1:])
    if mode == "eval":
        visible = collections.ChainMap(frame.f_locals, frame.f_globals, GONE)
        return eval(source, frame.f_globals, visible)
    if frame.f_locals is frame.f_globals:
        return eval(source, frame.f_globals)
    before = dict(frame.f_locals)
    eval(source, frame.f_globals, after := dict(before))
    code = frame.f_code
    for name in sorted(after.keys() & {*code.co_names, *code.co_varnames, *code.co_cellvars}):
        if name not in before or after[name] is not before[name]:
            raise SyntaxError(
                f"exec cannot set the variable {name!r} of a function in Python 3; assign to it",
                (code.co_filename, frame.f_lineno, None, None),
            )
    keep_new(frame, after)
    return None


def keep_new(frame: types.FrameType, names: dict[str, object]) -> None:
    """Leave in a function's `frame`, for ``eval`` and ``locals``, the `names` that it lacks."""
    code = frame.f_code
    for name in names.keys() - {*code.co_varnames, *code.co_cellvars, *code.co_freevars}:
        frame.f_locals[name] = names[name]


def _execfile(path: str, *spaces: dict[str, object]) -> None:
    with open(path, "rb") as file:
        _run("exec", file.read(), *spaces, filename=path)


#: The tables of ``python2``, with these functions.
CHANGED: dict[str, object] = {
    **python2.CHANGED,
    "exec": lambda *args: _run("exec", *args),
    "eval": lambda *args: _run("eval", *args),
    "input": lambda *prompt: _run("eval", input(*prompt)),
}
GONE: dict[str, object] = {**python2.GONE, "execfile": _execfile}

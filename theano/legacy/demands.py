"""Tells code that cannot go on without a GPU from code that only asks whether there is one."""

from __future__ import annotations

import importlib
import re
import traceback
from types import FrameType

from theano.legacy.ages import AGES, source_of

_REFUSAL = re.compile(r"(?i)\b(raise (?!\S*skip)|assert |exit\()[^\n]*\n?[^\n]*(gpu|dnn|cuda)")


def _has_fallback(frame: FrameType) -> bool:
    """Tell whether the import that runs `frame` is written so that it may fail."""
    callers = (caller for caller, _ in traceback.walk_stack(frame) if caller is not frame)
    if not (old := next((caller for caller in callers if AGES[caller.f_code.co_filename]), None)):
        return False
    lines = source_of(old.f_code.co_filename).split("\n")
    before = "\n".join(lines[max(old.f_lineno - 4, 0) : old.f_lineno - 1])
    after = "\n".join(lines[old.f_lineno : old.f_lineno + 6])
    handler = re.search(r"(?m)^\s*except(.*ImportError.*| *):.*\n?.*", after)
    is_caught = "try:" in before and handler and not re.search(r"\braise\b|exit\(", handler[0])
    return bool(is_caught or re.search(r"with .*ImportError", before))


def demands_gpu(frame: FrameType) -> bool:
    """Tell whether the code that asks for a GPU in `frame` would give up on hearing of none.

    If so, the CPU stands in from now on. Code that has a way of its own without one keeps to that.
    """
    is_import = frame.f_code.co_name == "<module>"
    lines = source_of(frame.f_code.co_filename).split("\n")[frame.f_lineno - 1 :]
    if not _REFUSAL.search("\n".join(lines[: 30 if is_import else 3])):
        return False
    if is_import and _has_fallback(frame):
        return False
    presence = importlib.import_module("theano.gpu.presence")
    presence.stand_in()
    return bool(presence.cpu_stands_in())

"""What a stored tag leaves out: the user's data, and the names of folders."""

from __future__ import annotations

import contextlib
import functools
import ntpath
import threading
import traceback
from collections.abc import Iterator, Sequence

#: The tag that holds a loaded variable until its test value is asked for.
AWAITING = "_awaits_test_value"


class _Omitted(threading.local):
    names: Sequence[str] = ()


omitted = _Omitted()


@contextlib.contextmanager
def omitting_tags(names: Sequence[str]) -> Iterator[None]:
    """Leave the tags `names` out of the graphs that this thread pickles meanwhile."""
    before, omitted.names = omitted.names, names
    try:
        yield
    finally:
        omitted.names = before


@functools.lru_cache(maxsize=4096)
def _stored_frame(path: str, number: int, function: str) -> tuple[str, int, str, str]:
    # The source is left empty: a file of this name where the graph is loaded may be another one.
    return ntpath.basename(path), number, function, ""


def without_folders(trace: object) -> object:
    """Return a trace, or a dict of them, with the name of each file in place of its path."""
    if isinstance(trace, dict):
        return {key: without_folders(each) for key, each in trace.items()}
    if not isinstance(trace, (list, tuple, traceback.FrameSummary)):
        return trace
    if len(trace) == 4 and isinstance(trace[0], str):
        return _stored_frame(trace[0], trace[1], trace[2])
    return [without_folders(each) for each in trace]


def stored_tags(tags: dict[str, object]) -> dict[str, object]:
    """Return those of `tags` that belong to the model."""
    left_out = [*omitted.names, "test_value", AWAITING]
    return {
        name: without_folders(value) if name in ("trace", "step_traces") else value
        for name, value in tags.items()
        if name not in left_out
    }

"""A line on the terminal while a compilation takes long."""

from __future__ import annotations

import contextlib
import shutil
import sys
import threading
from collections.abc import Iterator
from time import perf_counter
from typing import TextIO

#: The seconds after which the line appears, and those between its updates.
PATIENCE, _INTERVAL = 2.0, 0.25
OPTIMIZING, BUILDING = range(2)
_PHASES = "optimizing the graph", "building its code"
#: Held by the one compilation that may show a line. Those of inner graphs are part of it.
_showing = threading.Lock()


def _show(
    terminal: TextIO, name: str | None, phase: int, start: float, done: threading.Event
) -> None:
    if done.wait(start + PATIENCE - perf_counter()):
        return
    from tqdm import tqdm

    class Line(tqdm):  # type: ignore[misc]
        monitor_interval = 0  # or tqdm leaves a thread behind

    Line.set_lock(threading.RLock())  # its own takes a semaphore of the system
    title = "".join(c if c.isprintable() else "?" for c in str(name or "a function")[:30])
    layout = "Theano is compiling {desc} |{bar:8}| {unit}"
    # On a terminal that states no size, tqdm's own guess hides the line.
    columns, rows = shutil.get_terminal_size()
    options = dict(bar_format=layout, unit="", leave=False, ncols=columns - 1, nrows=rows)
    # A terminal that has gone away must not cost the compilation.
    with contextlib.suppress(OSError, ValueError):
        with Line(desc=title, total=len(_PHASES), initial=phase, file=terminal, **options) as line:
            while not done.is_set():
                line.unit = f"{_PHASES[phase]}, {perf_counter() - start:.0f}s"
                line.refresh()
                done.wait(_INTERVAL)


@contextlib.contextmanager
def progress(name: str | None, phase: int, spent: float = 0.0) -> Iterator[None]:
    """Show this phase, once it and the seconds `spent` before it have taken long."""
    terminal = sys.stderr
    try:
        is_terminal = terminal.isatty()
    except (AttributeError, ValueError):  # a program's own logger, none, or a closed file
        is_terminal = False
    if not (is_terminal and _showing.acquire(blocking=False)):
        yield
        return
    done = threading.Event()
    arguments = terminal, name, phase, perf_counter() - spent, done
    thread = threading.Thread(target=_show, args=arguments, daemon=True)
    try:
        with contextlib.suppress(RuntimeError):  # no more threads, or Python is ending
            thread.start()
        yield
    finally:
        done.set()
        _showing.release()
        if thread.is_alive():
            thread.join(1)

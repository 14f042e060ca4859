"""A long compilation shows a line on a terminal, and nothing anywhere else."""

import io
import os
import select
import subprocess
import sys
import threading
import time

import pytest

import theano
import theano.tensor as T
from theano.compile import progress
from theano.gof.opt import optimizer

x = T.vector("x")


class Terminal(io.StringIO):
    def isatty(self):
        return True


def mode_that(action):
    return theano.Mode("py", optimizer(lambda fgraph: action()))


def until_shown(stream):
    deadline = time.monotonic() + 30
    while "optimizing" not in stream.getvalue() and time.monotonic() < deadline:
        time.sleep(0.01)


def test_the_line_is_shown_and_wiped_also_after_an_error(monkeypatch):
    def fail():
        until_shown(terminal)
        raise KeyboardInterrupt

    monkeypatch.setattr(progress, "PATIENCE", 0.01)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt):
        theano.function([x], -x, mode_that(fail), name="step {0}\x1b[2J")
    text = terminal.getvalue()
    assert "Theano is compiling step {0}?[2J" in text and "optimizing the graph" in text
    assert "\n" not in text and not text.split("\r")[-2].strip()
    assert set(threading.enumerate()) <= threads


def test_the_time_of_both_phases_counts(monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 1000)
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with progress.progress("f", progress.OPTIMIZING, spent=1000):
        until_shown(terminal)
    assert "optimizing the graph, 100" in terminal.getvalue()


@pytest.mark.parametrize("log", [io.StringIO(), None, object()])
def test_a_log_gets_nothing(log, monkeypatch):
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(sys, "stderr", log)
    threads, during = threading.active_count(), []
    theano.function([x], -x, mode_that(lambda: during.append(threading.active_count())))
    assert during[0] <= threads and not getattr(log, "getvalue", str)()


def test_on_a_real_terminal_only_a_slow_compilation_loads_and_shows_it():
    code = """if True:
        import sys, time, theano
        from theano.compile import progress
        progress.PATIENCE, x = 60, theano.tensor.vector()
        theano.function([x], -x, name="quick")
        assert "tqdm" not in sys.modules
        progress.PATIENCE = 0
        slow = theano.gof.opt.optimizer(lambda fgraph: sys.stdin.readline())
        theano.function([x], -x, theano.Mode("py", slow), name="slow")
    """
    ours, theirs = pytest.importorskip("pty").openpty()
    environment, shown = {**os.environ, "THEANO_FLAGS": "cxx="}, b""
    with subprocess.Popen(
        [sys.executable, "-c", code], stdin=subprocess.PIPE, stderr=theirs, env=environment
    ) as child:
        os.close(theirs)
        while b"optimizing the graph" not in shown and select.select([ours], [], [], 30)[0]:
            shown += os.read(ours, 1000)
    os.close(ours)
    assert child.returncode == 0 and b"compiling slow" in shown and b"quick" not in shown

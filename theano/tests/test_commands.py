"""What the commands say in a user's first minutes."""

import importlib.util
import sys

import pytest

import theano
from theano import selftest
from theano.configdefaults import usable_cores
from theano.legacy import __main__ as launcher
from theano.misc import cache_tool, checkup


@pytest.mark.parametrize("command", [launcher, cache_tool, selftest])
def test_version(command, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["command", "--version"])
    with pytest.raises(SystemExit, match="0"):
        command.main()
    assert capsys.readouterr().out == f"Theano {theano.__version__}\n"


@pytest.mark.parametrize(
    "absent, words",
    [
        ("mpmath", ["--theano"]),
        ("mpmath", [f"{__file__}:test_version"]),
        ("pytest", []),
        ("xdist", ["-n", "2"]),
    ],
)
def test_nose_names_the_extra(absent, words, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, absent, None)
    monkeypatch.setattr(selftest, "_python", None)
    assert importlib.util.find_spec(absent) is None
    assert selftest.main(words) == 2
    assert f"cannot import {absent}. Install the extra 'test'" in capsys.readouterr().err


def test_other_tests_need_no_mpmath(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mpmath", None)
    assert selftest._missing([str(tmp_path)]) == []


def test_the_check_gives_cures_and_a_status(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["theano-run", "--check"])
    monkeypatch.setenv("OMP_NUM_THREADS", str(usable_cores() + 1))
    flags = {"cxx": "", "openmp": True, "blas.ldflags": "-lnothing", "mode": "FAST_COMPILE"}
    with theano.change_flags(flags):
        assert launcher.main() == 1
    text = capsys.readouterr().out
    for cure in ("install a C++", "unset OMP_NUM_THREADS", "names no shared BLAS", "unset mode"):
        assert cure in text
    assert "BLAS:         SciPy" in text and "Could be faster: compiler, BLAS, threads" in text


@pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
def test_the_check_tries_the_compiler(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    with theano.change_flags(openmp=True):
        found = checkup.findings()
    assert not any(found[name].cure for name in ("C runtime", "compiler", "threads", "cache"))
    with theano.change_flags({"gcc.cxxflags": "--no-such-option"}):
        assert "no-such-option" in checkup._compiler().fact


def test_the_check_notices_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(checkup.cmodule, "make_compiledir", lambda: str(tmp_path / "file"))
    assert "base_compiledir" in checkup._cache().cure


def test_the_check_notices_an_idle_gpu(monkeypatch):
    monkeypatch.setattr(checkup.contexts, "is_active", lambda: False)
    monkeypatch.setattr(checkup.ctypes.util, "find_library", lambda name: "libcuda.so.1")
    assert "the extra" in checkup._gpu().cure

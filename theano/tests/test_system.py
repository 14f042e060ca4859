"""What differs between Windows and the other systems."""

import subprocess
import sys
import time

import pytest

import theano
import theano.tensor as T
from theano import system
from theano.native import find_blas
from theano.tests.gof.test_cc import Double, Formula


@pytest.mark.parametrize(
    "is_windows, text, words",
    [
        (True, r'-LC:\new\lib -I"C:\a b" -DA=#', [r"-LC:\new\lib", r"-IC:\a b", "-DA=#"]),
        (True, r"-LC:\O'Neil", [r"-LC:\O'Neil"]),
        (False, r"-La\ b -I'c d' -DA=#", ["-La b", "-Ic d", "-DA=#"]),
    ],
)
def test_flags_are_split_as_people_type_them(monkeypatch, is_windows, text, words):
    monkeypatch.setattr(system, "IS_WINDOWS", is_windows)
    assert system.split_words(text) == words


def test_the_children_of_a_process_end_with_it():
    child = "import time; print(flush=True); time.sleep(100)"
    parent = f"import subprocess, sys; subprocess.call([sys.executable, '-S', '-c', {child!r}])"
    process = system.Family([sys.executable, "-S", "-c", parent], True, stdout=subprocess.PIPE)
    process.stdout.readline()
    started = time.monotonic()
    process.kill()
    process.communicate()  # which waits until the child too has let go of the pipe
    assert time.monotonic() - started < 50


def test_the_threads_of_scipys_blas_are_found():
    libraries = find_blas._from_scipy()[1]
    found = [n for n, _ in find_blas._THREAD_CONTROLS if find_blas._address(libraries, n)]
    assert found or sys.platform == "darwin"  # Accelerate has no such control


class Printing(Formula):
    def c_headers(self):
        return ["<stdio.h>", "<stdlib.h>"]


@pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
def test_users_code_can_format_text():
    code = '({{ char s[9]; snprintf(s, 4, "%g", {0}); sprintf(s + 3, "%d", 7); printf("%.0s", s); '
    x = Double()()
    assert theano.function([x], Printing(code + "atof(s); }})")(x))(1.25) == 1.27


def test_lengths_and_indices_have_64_bits():
    n = T.lscalar()
    items = T.arange(n, n + 3)
    f = theano.function([n], [items.sum(), abs(-items)[1] // 2, T.addbroadcast(items[:1], 0) % 7])
    assert f(2**40) == [3 * 2**40 + 3, 2**39, 2**40 % 7]

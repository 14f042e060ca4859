import os
import re
import subprocess
import sys

import pytest

import theano
from theano import selftest, system
from theano.misc import cache_tool, check_blas, elemwise_openmp_speedup

NOSE_STYLE = """
import unittest
log = []

def setup():
    log.append("module")

class test_Plain:
    def __init__(self):
        self.made = True
    @classmethod
    def setupClass(cls):
        cls.ready = True
    def setUp(self):
        self.n = 2
    def test_fixtures(self):
        assert self.made and self.ready and self.n == 2 and log == ["module"]
    def test_yields(self):
        for k in range(self.n):
            yield (lambda given: self.check(given == k)), k
    def check(self, holds):
        assert holds

class T_case(unittest.TestCase):
    def setUp(self):
        self.count = getattr(self, "count", 0) + 1
    def test_set_up_once(self):
        assert self.count == 1
    def test_skips(self):
        raise unittest.SkipTest("later")

def check_small(k):
    assert k < 2

def test_one_case_fails():
    for k in range(3):
        yield check_small, k
"""


@pytest.fixture
def nose(tmp_path, monkeypatch, capfd):
    (tmp_path / "testmine.py").write_text(NOSE_STYLE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    return lambda *words: (selftest.main(words), capfd.readouterr().out)


def test_nose_style_files(nose):
    status, text = nose()
    assert status == 1 and "1 failed, 3 passed, 1 skipped" in text and "1 of 3 yielded" in text


def test_selectors_and_exit_status(nose):
    status, text = nose("-s", "testmine.py:test_Plain.test_yields", "testmine:T_case")
    assert status == 0 and "2 passed, 1 skipped" in text
    assert nose("testmine.py:Missing")[0] != 0


def test_batches(nose):
    status, text = nose("--batch=4", "-q")
    assert status == 1 and text.count("Batch:") == 2 and "Failed batches: tests 5 to 5" in text


@pytest.mark.skipif(not theano.config.cxx, reason="needs a compiler")
def test_the_cache_tool_deletes_only_its_own_files(tmp_path):
    cache = tmp_path / "cache"
    (cache / "tmpabcd1234").mkdir(parents=True)
    foreign = [cache / "notes.key", cache / "mine.so", cache / "tmpabcd1234" / "mod.cpp"]
    for path in [*foreign, cache / f"{'a' * 32}.so", cache / f"{'b' * 32}.key"]:
        path.write_text("text")
    code = """
import theano
from theano.misc.cache_tool import main
x = theano.tensor.vector()
theano.function([x], theano.tensor.exp(x))
for words in ([], ["info"], ["cleanup"], ["list"]):
    assert main(words) == 0
"""
    # In a process of its own, since Windows does not delete a library that is loaded.
    purge = "from theano.misc.cache_tool import main; exit(main(['basecompiledir', 'purge']))"
    flags = {"THEANO_FLAGS": f"base_compiledir={tmp_path},compiledir={cache}", "THEANORC": ""}
    text = "".join(
        subprocess.check_output([sys.executable, "-c", each], env=os.environ | flags, text=True)
        for each in (code, purge)
    )
    # How many libraries there are depends on the compiler.
    steps = r"BLAS: +SciPy.*Removed 2 files.*([23]) entries in \1 lib.*Removed (\d) files.*Kept"
    counts = re.search(steps, text, re.DOTALL)
    assert text.startswith(f"{cache}\n") and int(counts[2]) == 2 * int(counts[1]), text
    assert {path for path in cache.rglob("*") if path.is_file()} == set(foreign)


def test_clearing_the_cache_removes_translations(tmp_path):
    ours, foreign = tmp_path / "translated" / ("a" * 64), tmp_path / "translated" / "notes"
    ours.parent.mkdir()
    for path in (ours, foreign):
        path.touch()
    cache_tool.clear(tmp_path)
    assert foreign.exists() and not ours.exists()


def test_purging_the_cache_removes_launchers(tmp_path):
    flags = {"THEANO_FLAGS": f"compiledir={tmp_path / 'cache'}", "THEANORC": ""}
    code = "from theano.legacy import children; children.stand_for_python([])"
    subprocess.run([sys.executable, "-c", code], env=os.environ | flags, check=True)
    assert list(tmp_path.glob("cache/launchers/*/python" + ".cmd" * system.IS_WINDOWS))
    cache_tool.purge(tmp_path / "cache")
    assert not (tmp_path / "cache").exists()


def test_the_timing_scripts_run(capsys):
    check_blas.main("-q -M 8 -N 9 -K 10 --iter 2".split())
    elemwise_openmp_speedup.main(["-N", "10"])
    text = capsys.readouterr().out
    assert "2 calls to gemm" in text and text.count("speedup") == 2

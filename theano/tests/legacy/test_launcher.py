"""``theano-run``: its command line, its choices and its children."""

import importlib.util
import multiprocessing
import subprocess
import sys

import pytest

from theano.legacy import ages, libraries
from theano.tests.legacy.launching import launch

OLD_PROGRAM = """
import collections, inspect, sys, time
import numpy as np
import scipy.signal
from scipy.misc import logsumexp
import theano
time.clock()
print(__name__, sys.argv[1:], theano.config.compat, np.float is float, np.cast["int32"](2.5),
      isinstance([], collections.Iterable), inspect.getargspec(lambda a=1: 0).defaults,
      scipy.signal.gaussian(1, 1), logsumexp([0]))
"""
PRINTED = "__main__ ['-m', '--compat'] 1.0 True 2 True (1,) [1.] 0.0\n"


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)


def test_a_script_and_a_module_get_their_names_and_arguments(tmp_path):
    (tmp_path / "old.py").write_text(OLD_PROGRAM)
    done = python("-m", "theano.legacy", "--compat", "1.0", tmp_path / "old.py", "-m", "--compat")
    assert done.stdout == PRINTED, done.stderr
    done = python("-m", "theano.legacy", "-m", "timeit", "-n1", "import numpy; numpy.float")
    assert done.returncode == 0, done.stderr


def test_code_without_a_file_is_old_in_any_folder(tmp_path, monkeypatch):
    (folder := tmp_path / "site-packages" / "modern").mkdir(parents=True)
    monkeypatch.chdir(folder)
    assert ages.python_of("<string>") == 3
    assert ages.python_of("module.py") == ages.python_of("<frozen os>") == 0


PARENT = """
import multiprocessing, sys
from collections import Iterable
import theano

def report():
    print(theano.config.compat, isinstance([], Iterable))

if __name__ == "__main__":
    child = multiprocessing.get_context(sys.argv[1]).Process(target=report)
    child.start()
    child.join()
"""


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_children_get_the_names_and_the_dialect(tmp_path, method):
    (tmp_path / "old.py").write_text(PARENT)
    done = python("-m", "theano.legacy", "--compat", "1.0", tmp_path / "old.py", method)
    assert done.stdout == "1.0 True\n", done.stderr


def test_a_missing_script_is_named():
    done = python("-m", "theano.legacy", "nowhere.py")
    assert done.returncode == 2 and "nowhere.py" in done.stderr


def test_importing_patches_nothing():
    assert "AttributeError" in python("-c", "import theano.legacy, numpy; numpy.float").stderr


NEEDS_DNN = """
from theano import gpuarray
if not gpuarray.dnn.dnn_present():
    raise ImportError("cuDNN is missing")
"""


@pytest.mark.parametrize("handler, stands_in", [("pass", False), ("raise", True)])
def test_the_cpu_stands_in_for_a_program_that_has_no_other_way(tmp_path, handler, stands_in):
    (tmp_path / "layers.py").write_text(NEEDS_DNN)
    (tmp_path / "old.py").write_text(
        f"try:\n    import layers\n    print('dnn')\nexcept ImportError:\n    {handler}\n"
    )
    done = launch(tmp_path, "old.py")
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("dnn") == done.stderr.count("on the CPU") == stands_in


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_children_run_python_2(tmp_path, method):
    (tmp_path / "old.py").write_text(
        "import multiprocessing, sys\ndef half(n): return n / 2\nif __name__ == '__main__':\n"
        "    print multiprocessing.get_context(sys.argv[1]).Pool(1).map(half, xrange(4))\n"
    )
    done = launch(tmp_path, "old.py", method)
    assert done.stdout == "[0, 0, 1, 1]\n", done.stderr


def test_a_program_that_is_started_by_python_has_the_launcher(tmp_path):
    (tmp_path / "child.py").write_text(
        "import sys, theano\nprint sys.argv[1:], theano.config.compat"
    )
    (tmp_path / "old.py").write_text(
        "import os, subprocess, sys\nos.system('python -u child.py \"a b\"')\n"
        "subprocess.call([sys.executable, '-m', 'child'])\n"
        "sys.exit(subprocess.call([sys.executable, '-c', 'exit(3)']))"
    )
    done = launch(tmp_path, "--compat", "1.0", "old.py")
    assert (done.stdout, done.returncode) == ("['a b'] 1.0\n[] 1.0\n", 3), done.stderr


def test_flags_that_the_program_sets_before_its_import_hold(tmp_path):
    (tmp_path / "old.py").write_text(
        "import os\nos.environ['THEANO_FLAGS'] = 'floatX=float32,device=gpu99'\n"
        "import theano.tensor as T\nprint(T.vector().dtype)"
    )
    done = launch(tmp_path, "old.py")
    assert done.stdout == "float32\n" and done.stderr.count("on the CPU") == 1, done.stderr


@pytest.mark.parametrize(
    "source, options, compat, reason",
    [
        ("if 0: 'signal.pool'", [], "1.0", "it uses signal.pool"),
        ("if 0:\n import pymc3", [], "1.0", "it imports pymc3"),
        ("if 0:\n import pymc3", ["--compat", "0.7"], "0.7", "that was asked for"),
        ("if 0: print 1", [], "0.7", "nothing in it"),
    ],
)
def test_the_dialect_is_chosen_and_explained(
    tmp_path, monkeypatch, source, options, compat, reason
):
    monkeypatch.setenv("THEANO_FLAGS", "")
    (tmp_path / "old.py").write_text(f"{source}\nimport theano\nprint(theano.config.compat)")
    done = launch(tmp_path, *options, "old.py")
    assert done.stdout == compat + "\n"
    assert f"compat={compat}, since {reason}" in done.stderr and done.stderr.count("\n") == 1


def test_a_missing_library_comes_with_its_command(tmp_path):
    (tmp_path / "theanets.py").write_text("import one_that_it_needs")
    (tmp_path / "old.py").write_text("import theanets")
    assert "theano-run --install theanets==" in launch(tmp_path, "old.py").stderr
    if not importlib.util.find_spec("theanets"):
        (tmp_path / "theanets.py").unlink()
        assert "theano-run --install theanets==" in launch(tmp_path, "old.py").stderr


def test_installing_keeps_pip_from_the_requirements_of_an_old_library(monkeypatch):
    commands = []
    monkeypatch.setattr(subprocess, "call", lambda command: commands.append(command) or 0)
    assert libraries.install("PyMC3==3.11.6") == 0
    resolved, bare = commands
    assert not any("pymc" in word or "theano" in word for word in resolved[1:])
    assert "--no-deps" in bare and "pymc3==3.11.6" in bare
    with pytest.raises(ValueError, match="keras==2.3.1"):
        libraries.install("keras==3")

"""``python -m theano.legacy``."""

import subprocess
import sys

import pytest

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


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_get_the_names_and_the_dialect(tmp_path, method):
    (tmp_path / "old.py").write_text(PARENT)
    done = python("-m", "theano.legacy", "--compat", "1.0", tmp_path / "old.py", method)
    assert done.stdout == "1.0 True\n", done.stderr


def test_a_missing_script_is_named():
    done = python("-m", "theano.legacy", "nowhere.py")
    assert done.returncode == 2 and "nowhere.py" in done.stderr


def test_importing_patches_nothing():
    assert "AttributeError" in python("-c", "import theano.legacy, numpy; numpy.float").stderr

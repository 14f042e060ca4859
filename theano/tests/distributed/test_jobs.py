import importlib.util
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import theano.tensor as T
from theano import distributed
from theano.distributed.collectives import PACKED_BYTES, messages
from theano.tensor import io

MPIEXEC = shutil.which("mpiexec", path=os.path.dirname(sys.executable)) or shutil.which("mpiexec")
needs_mpi = pytest.mark.skipif(
    not (MPIEXEC and importlib.util.find_spec("mpi4py")), reason="needs mpi4py and mpiexec"
)


def run(ranks, *names):
    command = [sys.executable, "-m", "theano.tests.distributed.jobs", *names]
    launcher = [MPIEXEC, "-n", str(ranks)] if ranks else []
    env = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
    env["MPIEXEC_TIMEOUT"] = "200"
    return subprocess.run(launcher + command, env=env, capture_output=True, text=True, timeout=240)


def test_one_rank_without_mpiexec():
    result = run(0, "train", "collectives")
    assert result.returncode == 0, result.stderr


@needs_mpi
@pytest.mark.parametrize("ranks", [2, 4])
def test_ranks_agree_with_one_process(ranks):
    cores = ["cores"] * hasattr(os, "sched_getaffinity")
    names = "train collectives messages dtypes other_kinds failed_call in_pieces".split()
    result = run(ranks, *names, *cores)
    assert result.returncode == 0 and result.stdout.count("finished") == ranks, result.stderr


@needs_mpi
@pytest.mark.parametrize(
    "name, message",
    [("fail", "only this rank fails"), ("leave", "end of the program"), ("disagree", "d(3,)")],
)
def test_trouble_on_one_rank_ends_the_job(name, message):
    result = run(2, name)
    assert result.returncode != 0 and message in result.stderr
    assert "timed out" not in (result.stdout + result.stderr).lower()


def test_small_arrays_of_one_dtype_share_a_message():
    arrays = [np.ones(3), np.ones(PACKED_BYTES), np.ones(2, "float32"), np.ones(())]
    assert messages(arrays) == [[0, 3], [1], [2]]


def test_missing_mpi4py_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    with pytest.raises(ImportError, match=r"Theano\[mpi\]"):
        io.mpi.__wrapped__()


def test_bad_arguments():
    with pytest.raises(ValueError, match="must be one of"):
        distributed.allreduce(T.vector(), "average")
    with pytest.raises(TypeError):
        distributed.allreduce(T.zvector(), "max")
    with pytest.raises(ValueError, match="has 1 ranks"):
        distributed.broadcast(1.0, root=1).eval()

"""Collectives of arrays on a device, with MPI in the place of NCCL."""

import os
import subprocess
import sys

from theano.tests.distributed.test_jobs import MPIEXEC, needs_mpi


@needs_mpi
def test_two_ranks(shared_memory):
    command = [MPIEXEC, "-n", "2", sys.executable, "-m", "theano.tests.gpu.ranks"]
    env = dict(os.environ, MPIEXEC_TIMEOUT="100")
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0 and done.stdout.count("finished") == 2, done.stderr
    assert done.stdout.count("out of step") == 2

"""The memory of large results, which the runtime places in its arena."""

import subprocess
import sys
import textwrap

import numpy as np
import pytest

import theano
import theano.tensor as T
from theano.tests.support import FAST


def test_results_keep_their_items_as_others_come_and_go():
    n, value = T.lscalar(), T.iscalar()
    filled = theano.function([n, value], T.alloc(value, n), mode=FAST)
    rng, alive = np.random.default_rng(0), {}
    for k in range(3000):
        alive[k] = filled(int(2 ** rng.uniform(11, 19)), k)
        assert alive[k].nbytes <= 16384 or alive[k].ctypes.data % 64 == 0
        while len(alive) > rng.integers(1, 400):
            gone = rng.choice(list(alive))
            assert (alive.pop(gone) == gone).all()
    k, array = alive.popitem()
    size = array.size
    array.resize(3 * size, refcheck=False)
    assert (array[:size] == k).all() and not array[size:].any()


@pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="it cannot read its size")
def test_idle_memory_goes_back_to_the_system_and_is_found_again():
    script = """
        import ctypes, sys, theano, theano.tensor as T
        def resident():
            if sys.platform == "win32":
                counters, this_process = (ctypes.c_size_t * 9)(), ctypes.c_void_p(-1)
                ctypes.windll.kernel32.K32GetProcessMemoryInfo(this_process, counters, 72)
                return counters[2] >> 20
            return int(open("/proc/self/statm").read().split()[1]) >> 8
        n = T.lscalar()
        ones = theano.function([n], T.ones((n,), "int8"))
        ones(1)
        before = resident()
        for _ in range(2):
            arrays = [ones(k << 20) for k in range(20, 40)]
            print(resident() - before)
            del arrays
            print(resident() - before)
    """
    output = subprocess.check_output([sys.executable, "-c", textwrap.dedent(script)])
    full, idle, full_again, idle_again = map(int, output.split())
    assert 580 < full < 610 and abs(full_again - full) < 8
    assert idle < 270 and idle_again < 270

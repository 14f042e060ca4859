"""Stand-ins for NVIDIA's driver and libraries, over which the real bindings run without a card."""

import ctypes
import functools
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path

import theano
from theano.gpu import open_device

COUNTED = """launches library_calls graph_launches uploads downloads copies waits events allocations
live_bytes breaches""".split()
LIBRARIES = {"blas": "cublas", "dnn": "cudnn", "solver": "cusolver", "nccl": "nccl"}


class StandIn:
    """The loaded library. From now on it is this process's ``libcuda``."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp())
        weakref.finalize(self, shutil.rmtree, self.folder, True)
        path, sources = self.folder / "libcuda.so.1", Path(__file__).parent.glob("*.c")
        options = ["-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1,-Bsymbolic"]
        subprocess.run(["cc", *options, "-o", path, *sources, "-ldl"], check=True)
        for name in LIBRARIES.values():
            (self.folder / f"lib{name}.so").symlink_to(path)
        self.lib = ctypes.CDLL(str(path))

    def open(self, compute_capability=90):
        """Return a new context, with its libraries."""
        self.number("compute_capability").value = compute_capability
        context = open_device("cuda")
        with theano.change_flags({"dnn.library_path": str(self.folder)}):
            assert all(map(context.library, LIBRARIES))
        return context

    def number(self, name):
        """Return an int of the library."""
        return ctypes.c_int.in_dll(self.lib, name)

    def text(self, name):
        """Return an array of characters of the library."""
        return (ctypes.c_char * 64).in_dll(self.lib, name)

    def counts(self):
        """Return what has been counted so far."""
        return dict(zip(COUNTED, (ctypes.c_int64 * len(COUNTED)).in_dll(self.lib, "counts")))

    def counted(self, function, *arguments):
        """Return what a call of `function` adds to the counts, without the zeros."""
        before = self.counts()
        function(*arguments)
        return {name: n - before[name] for name, n in self.counts().items() if n != before[name]}

    def fail(self, function, status):
        """Let the next call of `function` return `status`."""
        self.text("failing_function").value = function.encode()
        self.number("failing_status").value = status


loaded = functools.cache(StandIn)

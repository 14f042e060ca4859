"""NumPy stands in for NVIDIA's libraries, as their manuals describe them, behind our signatures."""

import os
import re
from pathlib import Path

import numpy as np

import theano
from theano.gpu.commands import ADDRESS, Span
from theano.gpu.drivers import vendor
from theano.gpu.drivers.base import Memory
from theano.gpu.drivers.libraries import LIBRARIES
from theano.gpu.drivers.vendor import number
from theano.tensor.nnet import abstract_conv
from theano.tests.gpu.stand_in import solvers
from theano.tests.gpu.stand_in.memory import at
from theano.tests.support import PYTHON

HEADER = Path(vendor.__file__).with_name("vendor.h").read_text().split("/* CHECKED */")[1]
CONSTANTS = {name: int(value, 0) for name, value in re.findall(r"#define (\w+) (\S+)", HEADER)}
ROUTINES = re.findall(r"^(\w+ |const char \*)(\w+)\((.*?)\);", HEADER, re.M | re.S)


class StandIn:
    """All the libraries. `calls` lists the routines that were used."""

    def __init__(self, context):
        self.context, self.calls, self.objects = context, [], [None]
        vars(self).update(CONSTANTS)
        for result, name, given in ROUTINES:
            failing = {} if "*" in result else {"error": 1}
            routine = vendor.ffi().callback(f"{result}({given})", self.routine(name), **failing)
            setattr(self, name, routine)

    def routine(self, name):
        def run(*arguments):
            self.context.queue.finish()
            self.calls.append(name)
            if name.startswith("nccl"):
                return getattr(self, name.replace("nccl", "nccl_").lower())(*arguments) or 0
            if found := re.fullmatch(r"(?:cusolverDn|cublas)([SD])([a-z]{4,5})(B.*|_.*|)", name):
                return solvers.run(*found.groups(), *arguments[1:])
            for part in "Create Set Workspace Algorithm Gemm Convolution Plan Exec".split():
                if part in name:
                    getattr(self, part.lower())(name, *arguments)
                    break
            return 0

        return run

    def create(self, name, cell):
        self.objects.append({})
        cell[0] = vendor.ffi().cast("void *", len(self.objects) - 1)

    def set(self, name, descriptor, *values):
        described = self.objects[number(descriptor)]
        if "Tensor" in name or "Filter" in name:
            kind = values[1] if "Tensor" in name else values[0]
            described.update(dtype="fd"[kind], shape=list(values[3][0 : values[2]]))
        elif "Nd" in name:
            pads, steps, gaps = (tuple(array[0 : values[0]]) for array in values[1:4])
            described.update(border_mode=pads, subsample=steps, filter_dilation=gaps)
            described.update(filter_flip=values[4] == self.CUDNN_CONVOLUTION)
        elif "Group" in name:
            described.update(num_groups=values[0])

    def workspace(self, name, *arguments):
        arguments[-1][0] = 64

    def algorithm(self, name, *arguments):
        *_, count, found = arguments
        count[0], found[0].determinism = 1, self.CUDNN_DETERMINISTIC

    def gemm(self, name, _, flip_a, flip_b, m, n, k, alpha, *rest):
        if "Strided" not in name:
            rest = *rest[:3], 0, *rest[3:6], 0, *rest[6:10], 0, 1, *rest[10:]

        def matrices(pointer, kind, leading, step, rows, columns, flip=0):
            stored = (columns, rows) if flip else (rows, columns)
            assert leading >= max(stored[0], 1)
            array = at(pointer, "fd"[kind], (count, *stored), (step, 1, leading))
            return array.transpose(0, 2, 1) if flip else array

        count, (alpha, beta) = rest[13], (at(x, "fd"[rest[1]], [1]) for x in (alpha, rest[8]))
        a, b = matrices(*rest[0:4], m, k, flip_a), matrices(*rest[4:8], k, n, flip_b)
        c = matrices(*rest[9:13], m, n)
        c[...] = alpha * (a @ b) + (beta * c if beta else 0)

    def convolution(self, name, _, alpha, d1, p1, d2, p2, how, algo, space, size, beta, d3, p3):
        a, b, out = (at(p, **self.objects[number(d)]) for d, p in [(d1, p1), (d2, p2), (d3, p3)])
        assert (at(alpha, out.dtype, [1]), at(beta, out.dtype, [1]), size) == (1, 0, 64)
        suffix = {"Forward": "", "BackwardData": "_gradInputs", "BackwardFilter": "_gradWeights"}
        kind = getattr(abstract_conv, "AbstractConv2d" + suffix[name.split("Convolution")[1]])
        more = [] if "Forward" in name else [out.shape[2:]]
        result = kind(**self.objects[number(how)])(a.copy(), b.copy(), *more)
        out[...] = theano.function([], result, mode=PYTHON)()

    def plan(self, name, cell, rank, lengths, *rest):
        self.objects.append([rest[-1], *lengths[0:rank]])
        cell[0] = len(self.objects) - 1

    def exec(self, name, plan, source, target):
        shape, real = self.objects[plan], "d" if "Z" in name else "f"
        halved, axes = [*shape[:-1], shape[-1] // 2 + 1], range(1, len(shape))
        if name.endswith(("R2C", "D2Z")):
            at(target, real.upper(), halved)[...] = np.fft.rfftn(at(source, real, shape), axes=axes)
        else:
            spectrum = at(source, real.upper(), halved)
            at(target, real, shape)[...] = np.fft.irfftn(spectrum, shape[1:], axes, "forward")

    def nccl_getuniqueid(self, made):
        vendor.ffi().buffer(made)[:] = bytes(1) + os.urandom(127)

    def nccl_comminitrank(self, cell, size, unique_id, rank):
        from mpi4py.MPI import COMM_WORLD

        ids = COMM_WORLD.allgather(bytes(vendor.ffi().buffer(unique_id.internal)))
        assert (rank, size, len(set(ids))) == (COMM_WORLD.rank, COMM_WORLD.size, 1) and any(ids[0])
        self.objects.append(COMM_WORLD.Dup())
        cell[0] = vendor.ffi().cast("void *", len(self.objects) - 1)

    def nccl_groupstart(self):
        self.group = []

    def nccl_groupend(self):
        """Only now is anything read, and all of it at once."""
        results = [(out, combine(peers.allgather(x))) for x, out, peers, combine in self.group]
        for out, values in reversed(results):
            out[...] = values

    def nccl_broadcast(self, x, out, count, kind, root, communicator, stream, combine=None):
        arrays = (at(p, {7: "f", 8: "d"}[kind], [count]) for p in (x, out))
        combine = combine or (lambda values: values[root])
        self.group.append((*arrays, self.objects[number(communicator)], combine))

    def nccl_allreduce(self, x, out, count, kind, how, *rest):
        self.nccl_broadcast(x, out, count, kind, None, *rest, {self.ncclSum: sum}[how])


def sharing_memory(device):
    """Return a context on the OpenCL `device`, which is the CPU, with a `stand_in`."""
    import pyopencl as cl

    from theano.gpu.drivers import opencl

    class Context(type(device)):
        """As in CUDA, its memory has addresses: OpenCL's shared virtual memory."""

        def _allocate(self, size, on_host):
            flags = cl.svm_mem_flags.READ_WRITE
            memory = cl.SVMAllocation(self.context, size, 0, flags)
            return Memory(memory.svm_ptr, memory)

        def _write_launch(self, script, kernel, launch):
            calls = super()._write_launch(script, kernel, launch)
            pairs = [[x, None] if isinstance(x, Span) else [x] for x in launch.arguments]
            for k, x in enumerate(part for pair in pairs for part in pair):
                if isinstance(x, Span):
                    given = kernel.int_ptr, k, x.link(ADDRESS)
                    calls[k] = opencl._call(script, "clSetKernelArgSVMPointer", *given)
            return calls

        def _write_copy(self, script, copy):
            given = copy.target.link(), copy.source.link(), copy.size, 0, 0, 0
            return opencl._call(script, "clEnqueueSVMMemcpy", self.queue.int_ptr, 1, *given)

        def pointer(self, buffer):
            return buffer.block.address

        def identity(self):
            return str(os.getpid()).encode()

        def library(self, name):
            return wrappers[name]

    platform = device.device.platform
    context = Context(
        cl.get_platforms().index(platform), platform.get_devices().index(device.device)
    )
    context.stand_in = StandIn(context)
    wrappers = {name: wrapper(context.stand_in, context) for name, wrapper in LIBRARIES.items()}
    return context

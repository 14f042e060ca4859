"""Computing on a GPU, through CUDA or OpenCL. The flag ``device`` is all that a program needs."""

from theano.gpu.array import GpuArray
from theano.gpu.contexts import get_context, is_active, list_contexts, open_device, reg_context
from theano.gpu.drivers.base import GpuError
from theano.gpu.start import follow_flags, use
from theano.gpu.type import (
    GpuArraySharedVariable,
    GpuArrayType,
    GpuOp,
    as_gpuarray_variable,
    gpu_contiguous,
    gpu_from_host,
    host_from_gpu,
)

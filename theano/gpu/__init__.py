"""Computing on a GPU, through CUDA or OpenCL. The flag ``device`` is all that a program needs."""

from theano.gpu.array import GpuArray as GpuArray
from theano.gpu.contexts import (
    get_context as get_context,
    is_active as is_active,
    list_contexts as list_contexts,
    open_device as open_device,
    reg_context as reg_context,
)
from theano.gpu.drivers.base import GpuError as GpuError
from theano.gpu.start import follow_flags as follow_flags, use as use
from theano.gpu.type import (
    GpuArraySharedVariable as GpuArraySharedVariable,
    GpuArrayType as GpuArrayType,
    GpuOp as GpuOp,
    as_gpuarray_variable as as_gpuarray_variable,
    gpu_contiguous as gpu_contiguous,
    gpu_from_host as gpu_from_host,
    host_from_gpu as host_from_gpu,
)

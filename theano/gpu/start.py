"""Starts a device, as the flags or a program ask."""

from __future__ import annotations

import sys

from theano.compile.sharedvalue import shared_constructor
from theano.configdefaults import config
from theano.configsources import complain
from theano.gof.graph import Variable
from theano.gpu import contexts
from theano.gpu.drivers.base import GpuError
from theano.gpu.transfer import move_to_gpu
from theano.gpu.type import as_gpuarray_variable, gpu_shared
from theano.scalar.operators import TensorLike
from theano.tensor.sources import register_transfer


def use(
    device: str,
    force: bool = False,
    default_to_move_computation_to_gpu: bool = True,
    move_shared_float32_to_gpu: bool = True,
    enable_cuda: bool = True,
    test_driver: bool = True,
) -> bool:
    """Make `device` the default, and tell if that worked. If not, warn or, with `force`, raise.

    The next two options say whether functions and new shared arrays, of any real dtype, then go
    there on their own. `enable_cuda` and `test_driver` have no effect.
    """
    if not contexts.is_active():
        try:
            contexts.reg_context(None, context := contexts.open_device(device))
        except GpuError as error:
            if force:
                raise GpuError(
                    f"device={device} is not available, and force_device is set: {error}"
                ) from None
            complain(
                f"device={device}", f"computing on the CPU, since this is not available: {error}"
            )
            return False
        if config.print_active_device:
            print(f"Using device {device}: {context.name}", file=sys.stderr)
    move_to_gpu.is_on |= default_to_move_computation_to_gpu
    if move_shared_float32_to_gpu:
        shared_constructor(gpu_shared)
    return True


def follow_flags() -> None:
    """Start the device that ``config.device`` or ``config.init_gpu_device`` names, if any."""
    if config.device not in ("cpu", ""):
        use(config.device, config.force_device)
    elif config.init_gpu_device not in ("cpu", "") and not config.force_device:
        use(config.init_gpu_device, False, False, False)


@register_transfer
def _transfer(var: TensorLike, target: str | None) -> Variable | None:
    name = None if target == "gpu" else target
    return (
        as_gpuarray_variable(var, name)
        if name is None or name in contexts.list_contexts()
        else None
    )

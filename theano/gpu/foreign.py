"""Bases of users' ops for libgpuarray. A library may define such ops, but cannot apply them."""

from __future__ import annotations

import types
from collections.abc import Sequence
from typing import NoReturn

from theano.gof.cop import HideC
from theano.gof.op import Op


class GpuKernelBase:
    """A mixin for an op whose kernels were compiled by libgpuarray."""

    def __call__(self, *inputs: object, **options: object) -> NoReturn:
        raise NotImplementedError(
            f"the op {type(self).__name__} has only kernels for libgpuarray, which is gone. Build "
            "its result from ordinary ops, or write make_thunk with PyCUDA."
        )


class CGpuKernelBase(GpuKernelBase, Op):
    """The same, with its code in files."""

    def __init__(self, func_files: str | Sequence[str], func_name: str | None = None) -> None:
        self.func_files, self.func_name = func_files, func_name


def _in_kernel(*args: object) -> NoReturn:
    raise NotImplementedError("this serves kernels for libgpuarray, which is gone")


KERNEL_NAMES = {
    **{cls.__name__: cls for cls in (CGpuKernelBase, GpuKernelBase, HideC)},
    "Kernel": types.SimpleNamespace,
    "gpuarray_helper_inc_dir": _in_kernel,
}
HALF_NAMES: dict[str, object] = dict.fromkeys(["load_w", "work_dtype", "write_w"], _in_kernel)

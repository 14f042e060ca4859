"""Makes the old packages, ``gpuarray`` and ``sandbox.cuda``, from tables of their names."""

from __future__ import annotations

import sys
import types
from typing import Any

from theano.gpu import contexts
from theano.gpu import type as gpu_type
from theano.gpu.start import use


def _named(module: types.ModuleType, names: str) -> dict[str, Any]:
    return {name: getattr(module, name) for name in names.split()}


_COMMON = {
    "basic_ops": _named(
        gpu_type,
        "GpuContiguous GpuFromHost GpuOp HostFromGpu as_gpuarray_variable gpu_contiguous "
        "gpu_from_host host_from_gpu infer_context_name",
    ),
    "type": {
        **_named(
            gpu_type,
            "GpuArray GpuArrayConstant GpuArraySharedVariable GpuArrayType GpuArrayVariable "
            "GpuContextType gpu_context_type",
        ),
        **_named(contexts, "get_context list_contexts reg_context"),
        "gpuarray_shared_constructor": gpu_type.gpu_shared,
    },
}


def install(package: str, modules: dict[str, dict[str, Any]]) -> None:
    """Give `package` a module for each entry of `modules`, and also all of their names."""
    parent = sys.modules[package]
    for name in {**_COMMON, **modules}:
        module = sys.modules[f"{package}.{name}"] = types.ModuleType(f"{package}.{name}")
        names = {**_COMMON.get(name, {}), **modules.get(name, {})}
        vars(module).update(names)
        vars(parent).update(names)
    vars(parent).update(
        {name: sys.modules[f"{package}.{name}"] for name in {**_COMMON, **modules}}, use=use
    )

    def find(name: str) -> bool:
        if name not in ("cuda_available", "cuda_enabled", "pygpu_activated"):
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return contexts.is_active()

    vars(parent)["__getattr__"] = find

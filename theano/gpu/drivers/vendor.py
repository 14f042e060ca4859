"""cuBLAS, cuDNN and cuFFT, through cffi. Each works on arrays of ``theano.gpu``."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
import sys
from collections.abc import Hashable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from theano.configdefaults import config
from theano.gpu.drivers.base import GpuError

if TYPE_CHECKING:
    from theano.gpu.array import GpuArray
    from theano.tensor.nnet.conv_ops import BaseAbstractConv

_LARGEST_INT, _MOST_PLANS = 2**31 - 1, 32
_REAL = {"float32": "float", "float64": "double"}


@functools.cache
def ffi() -> Any:
    """Return cffi's interface, with our declarations."""
    import cffi

    interface = cffi.FFI()
    interface.cdef(Path(__file__).with_name("vendor.h").read_text())
    return interface


class Library:
    """The base of the wrappers of a loaded library, `lib`."""

    def __init__(self, lib: Any) -> None:
        self.lib = lib

    def _call(self, name: str, *arguments: object) -> None:
        if status := getattr(self.lib, name)(*arguments):
            raise GpuError(f"{name} failed with the status {status}")

    def _new(self, maker: str, kind: str) -> object:
        self._call(maker, cell := ffi().new(f"{kind} *"))
        return cell[0]


def _address(array: GpuArray, kind: str = "void") -> object:
    return ffi().cast(f"{kind} *", array.gpudata)


def _as_column_major(matrices: GpuArray) -> tuple[bool, int, int] | None:
    """Say how to read the transposes: whether to transpose, the leading length, and the step."""
    (_, rows, columns), (step, down, right) = (
        matrices.shape,
        (n // matrices.itemsize for n in matrices.strides),
    )
    for transposes, (count, gap), (length, unit) in [
        (False, (rows, down), (columns, right)),
        (True, (columns, right), (rows, down)),
    ]:
        leading = gap if count > 1 else length
        if (length <= 1 or unit == 1) and max(length, 1) <= leading <= _LARGEST_INT and step >= 0:
            return transposes, leading, step
    return None


class Blas(Library):
    """cuBLAS."""

    def __init__(self, lib: Any) -> None:
        super().__init__(lib)
        self.handle = self._new("cublasCreate_v2", "cublasHandle_t")

    def product(self, x: GpuArray, y: GpuArray, z: GpuArray, alpha: float, beta: float) -> bool:
        """Compute ``z = alpha * x @ y + beta * z`` for stacks of matrices, or return False."""
        real, (count, m, n), k = _REAL.get(z.dtype.name), z.shape, x.shape[2]
        a, b, c = map(_as_column_major, (x, y, z))
        if not (real and a and b and c and k) or c[0] or max(count, m, n, k) > _LARGEST_INT:
            return False
        # A column-major library sees the transposes, and so gets the factors in the other order.
        operations = [
            self.lib.CUBLAS_OP_T if layout[0] else self.lib.CUBLAS_OP_N for layout in (b, a)
        ]
        self._call(
            f"cublas{'S' if real == 'float' else 'D'}gemmStridedBatched",
            self.handle,
            *operations,
            n,
            m,
            k,
            ffi().new(f"{real} *", alpha),
            _address(y, real),
            *b[1:],
            _address(x, real),
            *a[1:],
            ffi().new(f"{real} *", beta),
            _address(z, real),
            *c[1:],
            count,
        )
        return True


# For each direction: the routine, its two operands and its result, its flag, and its algorithms.
# The gradients' algorithms 0 and 3 are left out: they add atomically, in another order each time.
_DIRECTIONS = [
    (
        "Forward",
        "xwy",
        "algo_fwd",
        "FWD",
        dict(
            none="IMPLICIT_GEMM",
            small="IMPLICIT_PRECOMP_GEMM",
            large="GEMM",
            fft="FFT",
            fft_tiling="FFT_TILING",
            winograd="WINOGRAD",
        ),
    ),
    (
        "BackwardData",
        "wyx",
        "algo_bwd_data",
        "BWD_DATA",
        dict(none="1", fft="FFT", fft_tiling="FFT_TILING", winograd="WINOGRAD"),
    ),
    (
        "BackwardFilter",
        "xyw",
        "algo_bwd_filter",
        "BWD_FILTER",
        dict(none="1", fft="FFT"),
    ),
]


class Dnn(Library):
    """cuDNN."""

    def __init__(self, lib: Any) -> None:
        super().__init__(lib)
        self.handle, self.version = self._new("cudnnCreate", "cudnnHandle_t"), lib.cudnnGetVersion()
        kinds = {"x": "Tensor", "y": "Tensor", "w": "Filter", "conv": "Convolution"}
        self._descriptors = {
            role: self._new(f"cudnnCreate{kind}Descriptor", f"cudnn{kind}Descriptor_t")
            for role, kind in kinds.items()
        }

    def _describe(
        self, op: BaseAbstractConv, pads: Sequence[int], arrays: dict[str, GpuArray]
    ) -> None:
        lib, described = self.lib, self._descriptors
        dtype = lib.CUDNN_DATA_FLOAT if arrays["x"].dtype == "float32" else lib.CUDNN_DATA_DOUBLE
        for role in "xy":
            self._call(
                "cudnnSetTensorNdDescriptorEx",
                described[role],
                lib.CUDNN_TENSOR_NCHW,
                dtype,
                arrays[role].ndim,
                arrays[role].shape,
            )
        self._call(
            "cudnnSetFilterNdDescriptor",
            described["w"],
            dtype,
            lib.CUDNN_TENSOR_NCHW,
            arrays["w"].ndim,
            arrays["w"].shape,
        )
        mode = lib.CUDNN_CONVOLUTION if op.filter_flip else lib.CUDNN_CROSS_CORRELATION
        self._call(
            "cudnnSetConvolutionNdDescriptor",
            described["conv"],
            op.convdim,
            list(pads),
            op.subsample,
            op.filter_dilation,
            mode,
            dtype,
        )
        self._call("cudnnSetConvolutionGroupCount", described["conv"], op.num_groups)
        # By default, recent cards would round float32 operands to ten bits.
        self._call("cudnnSetConvolutionMathType", described["conv"], lib.CUDNN_FMA_MATH)

    def convolve(self, op: BaseAbstractConv, pads: Sequence[int], **arrays: GpuArray) -> bool:
        """Fill one of the contiguous arrays x, w and y from the others, unless it returns False."""
        name, roles, flag, prefix, algorithms = _DIRECTIONS[op.direction]
        first, second, result = list(roles)
        described, out, size = self._descriptors, arrays[result], ffi().new("size_t *")
        if max(array.size for array in arrays.values()) > _LARGEST_INT:
            return False
        self._describe(op, pads, arrays)
        for choice in (getattr(config.dnn.conv, flag), "none"):
            algorithm = getattr(
                self.lib,
                f"CUDNN_CONVOLUTION_{prefix}_ALGO_{algorithms.get(choice, algorithms['none'])}",
            )
            ask = getattr(self.lib, f"cudnnGetConvolution{name}WorkspaceSize")
            if not ask(
                self.handle,
                described[first],
                described[second],
                described["conv"],
                described[result],
                algorithm,
                size,
            ):
                break
        else:
            return False
        workspace = type(out).empty((size[0],), "uint8", out.context)
        one, zero = (ffi().new(f"{_REAL[out.dtype.name]} *", value) for value in (1, 0))
        operands = [
            part for role in (first, second) for part in (described[role], _address(arrays[role]))
        ]
        self._call(
            f"cudnnConvolution{name}",
            self.handle,
            one,
            *operands,
            described["conv"],
            algorithm,
            _address(workspace),
            size[0],
            zero,
            described[result],
            _address(out),
        )
        return True


class Fft(Library):
    """cuFFT."""

    def __init__(self, lib: Any) -> None:
        super().__init__(lib)
        self._plans: dict[Hashable, int] = {}

    def transform(self, real: GpuArray, spectrum: GpuArray, axes: int, inverse: bool) -> None:
        """Transform the last `axes` of `real` to or, spoiling it, from `spectrum`, without scaling.

        Both are contiguous. `spectrum` has a last axis for the real and the imaginary part.
        """
        is_single = real.dtype == "float32"
        kind = ("R2C", "C2R")[inverse] if is_single else ("D2Z", "Z2D")[inverse]
        key = kind, real.shape, axes
        if key not in self._plans:
            if len(self._plans) == _MOST_PLANS:
                self._call("cufftDestroy", self._plans.pop(next(iter(self._plans))))
            plan, lengths, none = ffi().new("cufftHandle *"), real.shape[-axes:], ffi().NULL
            count = real.size // functools.reduce(int.__mul__, lengths)
            self._call(
                "cufftPlanMany",
                plan,
                axes,
                lengths,
                none,
                1,
                0,
                none,
                1,
                0,
                getattr(self.lib, f"CUFFT_{kind}"),
                count,
            )
            self._plans[key] = plan[0]
        wide = "" if is_single else "Double"
        pair = _address(real, f"cufft{wide}Real"), _address(spectrum, f"cufft{wide}Complex")
        self._call(f"cufftExec{kind}", self._plans[key], *(pair[::-1] if inverse else pair))


WRAPPERS = {"blas": Blas, "dnn": Dnn, "fft": Fft}


def _candidates(name: str) -> list[str]:
    """Return where the library may be: under the flags, in NVIDIA's wheels, or anywhere."""
    folders = [
        config.dnn.library_path,
        *(os.path.join(root, "lib64") for root in (config.dnn.base_path, config.cuda.root) if root),
    ]
    patterns = [glob.escape(folder) for folder in folders if folder] + [
        os.path.join(glob.escape(p), "nvidia", "*", "lib") for p in sys.path
    ]
    found = [
        path
        for pattern in patterns
        for path in sorted(glob.glob(os.path.join(pattern, f"libcu{name}.so*")))
    ]
    return [*found, f"cu{name}"]


def load(name: str) -> Library | None:
    """Return the wrapper of the library "blas", "dnn" or "fft", or None if it cannot be used."""
    wanted = str(config.dnn.enabled) if name == "dnn" else "auto"
    for path in _candidates(name) if wanted != "False" else ():
        with contextlib.suppress(ImportError, OSError, GpuError):
            return WRAPPERS[name](ffi().dlopen(path))
    if wanted in ("True", "no_check"):
        raise GpuError("dnn.enabled is True, but cuDNN cannot be loaded; see dnn.library_path")
    return None

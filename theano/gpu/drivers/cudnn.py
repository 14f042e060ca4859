"""cuDNN's convolutions. Each geometry has descriptors of its own, which never change."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from theano.gpu.array import GpuArray
from theano.gpu.drivers.base import Context
from theano.gpu.drivers.vendor import LARGEST_INT, Library, ffi
from theano.gpu.settings import Settings
from theano.tensor.nnet.conv_ops import BaseAbstractConv

# A bound that does not depend on the free memory, so that every run chooses alike.
_MOST_WORKSPACE_BYTES = 1 << 30
_MOST_ALGORITHMS = 16


class Direction(NamedTuple):
    """A routine: the `roles` of its operands and its result, and its algorithms by our names."""

    name: str
    roles: str
    short_name: str
    prefix: str
    algorithms: dict[str, str]


_SPECTRAL = dict(fft="FFT", fft_tiling="FFT_TILING", winograd_non_fused="WINOGRAD_NONFUSED")
_FORWARD = dict(none="IMPLICIT_GEMM", small="IMPLICIT_PRECOMP_GEMM", large="GEMM", **_SPECTRAL)
_BACKWARD = dict(none="0", deterministic="1", **_SPECTRAL)
_DIRECTIONS = [
    Direction("Forward", "xwy", "Fwd", "FWD", dict(_FORWARD, winograd="WINOGRAD")),
    Direction("BackwardData", "wyx", "BwdData", "BWD_DATA", dict(_BACKWARD, winograd="WINOGRAD")),
    Direction("BackwardFilter", "xyw", "BwdFilter", "BWD_FILTER", dict(_BACKWARD, small="3")),
]


class Method(NamedTuple):
    """The `descriptors` of a convolution, by role; its `algorithm`, and the bytes that needs."""

    descriptors: dict[str, object]
    algorithm: int
    workspace: int


class Dnn(Library):
    """Convolutions and their gradients."""

    file_name, otherwise, can_be_captured = "cudnn", "convolutions are slower", True

    def __init__(self, lib: Any, context: Context) -> None:
        super().__init__(lib, context)
        self.handle, self.version = self.new("cudnnCreate", "cudnnHandle_t"), lib.cudnnGetVersion()
        self._methods: dict[Hashable, Method | None] = {}

    def status_text(self, status: int) -> str:
        return str(ffi().string(self.lib.cudnnGetErrorString(status)).decode())

    def use_stream(self, stream: int) -> None:
        self.call("cudnnSetStream", self.handle, ffi().cast("cudaStream_t", stream))

    def _describe(
        self, op: BaseAbstractConv, pads: Sequence[int], arrays: dict[str, GpuArray], math: int
    ) -> dict[str, object]:
        lib, kinds = self.lib, {"x": "Tensor", "y": "Tensor", "w": "Filter", "conv": "Convolution"}
        made = {
            role: self.new(f"cudnnCreate{kind}Descriptor", f"cudnn{kind}Descriptor_t")
            for role, kind in kinds.items()
        }
        dtype = lib.CUDNN_DATA_FLOAT if arrays["x"].dtype == "float32" else lib.CUDNN_DATA_DOUBLE
        order, rank, conv = lib.CUDNN_TENSOR_NCHW, arrays["x"].ndim, made["conv"]
        for role in "xy":
            shape = arrays[role].shape
            self.call("cudnnSetTensorNdDescriptorEx", made[role], order, dtype, rank, shape)
        self.call("cudnnSetFilterNdDescriptor", made["w"], dtype, order, rank, arrays["w"].shape)
        mode = lib.CUDNN_CONVOLUTION if op.filter_flip else lib.CUDNN_CROSS_CORRELATION
        steps = list(pads), op.subsample, op.filter_dilation
        self.call("cudnnSetConvolutionNdDescriptor", conv, op.convdim, *steps, mode, dtype)
        self.call("cudnnSetConvolutionGroupCount", conv, op.num_groups)
        self.call("cudnnSetConvolutionMathType", conv, math)
        return made

    def _choose(
        self, op: BaseAbstractConv, pads: Sequence[int], arrays: dict[str, GpuArray], how: Settings
    ) -> Method | None:
        lib, way, choice = self.lib, _DIRECTIONS[op.direction], how.algorithms[op.direction]
        # By default, recent cards would round float32 operands to ten bits.
        math = lib.CUDNN_DEFAULT_MATH if how.tf32 else lib.CUDNN_FMA_MATH
        made = self._describe(op, pads, arrays, math)
        given = [self.handle, *(made[role] for role in (*way.roles[:2], "conv", way.roles[2]))]
        is_timed = choice.startswith("time") and how.determinism != "more"
        found = ffi().new(f"cudnnConvolution{way.short_name}AlgoPerf_t[]", _MOST_ALGORITHMS)
        ranking = (
            "cudnnFindConvolution{}Algorithm" if is_timed else "cudnnGetConvolution{}Algorithm_v7"
        )
        self.call(ranking.format(way.name), *given, len(found), count := ffi().new("int *"), found)
        usable = [
            x.algo
            for x in found[0 : count[0]]
            if not x.status
            and (x.determinism == lib.CUDNN_DETERMINISTIC or how.determinism == "less")
        ]
        named = way.algorithms.get(choice)
        asked = named and getattr(lib, f"CUDNN_CONVOLUTION_{way.prefix}_ALGO_{named}")
        ask, size = (
            getattr(lib, f"cudnnGetConvolution{way.name}WorkspaceSize"),
            ffi().new("size_t *"),
        )
        for algorithm in sorted(dict.fromkeys(usable), key=lambda algorithm: algorithm != asked):
            fits = not ask(*given, algorithm, size)
            if fits and (size[0] <= _MOST_WORKSPACE_BYTES or algorithm == asked):
                return Method(made, algorithm, size[0])
        return None

    def convolve(
        self, op: BaseAbstractConv, pads: Sequence[int], how: Settings, **arrays: GpuArray
    ) -> bool:
        """Fill one of the contiguous arrays x, w and y from the others, unless it returns False."""
        if max(array.size for array in arrays.values()) > LARGEST_INT:
            return False
        way, dtype = _DIRECTIONS[op.direction], arrays["x"].dtype
        key = op, tuple(pads), how, dtype, *(array.shape for array in arrays.values())
        with self.context.current():
            if key not in self._methods:
                self._methods[key] = self._choose(op, pads, arrays, how)
        if (method := self._methods[key]) is None:
            return False
        first, second, result = ([method.descriptors[role], arrays[role]] for role in way.roles)
        self.queue(
            f"cudnnConvolution{way.name}",
            *(self.handle, dtype.type(1).tobytes(), *first, *second, method.descriptors["conv"]),
            method.algorithm,
            *(GpuArray.empty([method.workspace], "uint8", self.context), method.workspace),
            *(dtype.type(0).tobytes(), *result),
        )
        return True

"""The GPU ops of release 0.7, where their names or arguments differ from those in `views`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from theano import tensor as T
from theano.compile.sharedvalue import shared
from theano.gof.graph import Variable
from theano.gof.hints import DTypeLike
from theano.gof.pickling import Versioned
from theano.gpu import views
from theano.gpu.array import GpuArray
from theano.gpu.type import (
    GpuArraySharedVariable,
    GpuArrayType,
    GpuArrayVariable,
    GpuContiguous,
    as_gpuarray_variable,
)
from theano.gpu.views import Border, Moved, Recipe, Steps, there
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scalar.operators import TensorLike
from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, FORWARD
from theano.tensor.signal.pool import DownsampleFactorMaxGradGrad, MaxPoolGrad, Pool
from theano.tensor.var import Tensor

_NEW: dict[str, Any] = {
    name: value for module in views.MODULES.values() for name, value in module.items()
}


class CudaNdarrayType(GpuArrayType):
    """A GpuArrayType that is float32 unless `dtype` says otherwise."""

    def __init__(
        self,
        broadcastable: Iterable[object],
        name: str | None = None,
        dtype: DTypeLike | None = None,
    ) -> None:
        super().__init__(dtype or "float32", broadcastable, None, name)


def _declarer(*pattern: bool) -> Callable[..., GpuArrayVariable]:
    return lambda name=None, dtype=None: CudaNdarrayType(pattern, dtype=dtype)(name)


def _correlator(name: str, steps: tuple[int, ...]) -> Callable[..., object]:
    zeros = (0,) * len(steps)

    def construct(
        border_mode: Border = "valid", subsample: Steps = steps, pad: str | Steps = zeros
    ) -> object:
        return _NEW[name](pad if isinstance(pad, str) or any(pad) else border_mode, subsample)

    return construct


def GpuConv(
    border_mode: str,
    subsample: Steps = (1, 1),
    logical_img_hw: Sequence[int | None] | None = None,
    logical_kern_hw: Sequence[int | None] | None = None,
    logical_kern_align_top: bool = True,
    version: int = -1,
    direction_hint: object = None,
    verbose: int = 0,
    kshp: Sequence[int | None] | None = None,
    imshp: Sequence[int | None] | None = None,
    max_threads_dim0: object = None,
    nkern: object = None,
    bsize: object = None,
    fft_opt: bool = True,
) -> Recipe:
    """Return the convolution. The hints have no effect."""
    if logical_img_hw not in (None, imshp and tuple(imshp[-2:])) or logical_kern_hw not in (
        None,
        kshp,
    ):
        raise NotImplementedError(
            "logical shapes are not supported; use filter_dilation of nnet.conv2d"
        )
    return there(
        lambda img, kern: T.nnet.conv2d(img, kern, border_mode=border_mode, subsample=subsample)
    )


def _by_fft(convolve: Callable[..., object]) -> Recipe:
    def build(
        input: TensorLike,
        filters: TensorLike,
        image_shape: object = None,
        filter_shape: object = None,
        border_mode: str = "valid",
        pad_last_dim: bool = False,
    ) -> Moved:
        """Convolve. It is the tag ``conv_fft`` of the mode that chooses transforms."""
        return there(convolve)(input, filters, image_shape, filter_shape, border_mode)

    return build


def dnn_conv(
    img: TensorLike,
    kerns: TensorLike,
    border_mode: Border = "valid",
    subsample: Steps = (1, 1),
    conv_mode: str = "conv",
    direction_hint: object = None,
    workmem: object = None,
    algo: object = None,
    precision: str | None = None,
) -> Moved:
    """Convolve or, with "cross", correlate. The hints have no effect."""
    convolve: Recipe = _NEW["dnn_conv"]
    return convolve(img, kerns, border_mode, subsample, conv_mode=conv_mode, precision=precision)


class CURAND_RandomStreams(Versioned):
    """Random variables that are drawn on the device. They come from MRG31k3p, not from cuRAND."""

    def __init__(self, seed: int) -> None:
        self.streams = MRG_RandomStreams(seed % 2**30 + 1)

    def updates(self) -> list[tuple[Variable, Variable]]:
        """Return the pair of a state and its next value for each variable made so far."""
        return [entry[:2] for entry in self.streams.state_updates]

    def uniform(
        self,
        size: TensorLike,
        low: TensorLike = 0.0,
        high: TensorLike = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """Return numbers between `low` and `high`."""
        return T.as_tensor_variable(self.streams.uniform(size, low, high, ndim, dtype))

    def normal(
        self,
        size: TensorLike | None = None,
        avg: Tensor | float = 0.0,
        std: Tensor | float = 1.0,
        ndim: int | None = None,
        dtype: DTypeLike | None = None,
    ) -> Tensor:
        """Return normal numbers."""
        size = T.shape(avg + std) if size is None else size
        return T.as_tensor_variable(self.streams.normal(size, avg, std, ndim, dtype))


def _sampler(method: str) -> Callable[..., object]:
    def construct(output_type: GpuArrayType, seed: int, destructive: bool) -> object:
        draw = there(getattr(CURAND_RandomStreams(seed), method))
        return lambda generator, size: [
            generator,
            draw(size, ndim=output_type.ndim, dtype=output_type.dtype),
        ]

    return construct


_SHARED = """
    GpuAdvancedIncSubtensor1 GpuAdvancedIncSubtensor1_dev20 GpuAdvancedSubtensor1 GpuDimShuffle
    GpuIncSubtensor GpuJoin GpuReshape GpuSubtensor
"""
_PATTERNS = {
    "scalar": (),
    "vector": (False,),
    "row": (True, False),
    "col": (False, True),
    "matrix": (False,) * 2,
    "tensor3": (False,) * 3,
    "tensor4": (False,) * 4,
}
MODULES: dict[str, dict[str, object]] = {
    "opt": views.MODULES["opt"],
    "basic_ops": {
        **views.TRANSFERS,
        "GpuAllocEmpty": lambda: there(T.AllocEmpty("float32")),
        "gpu_alloc_empty": there(T.AllocEmpty("float32")),
        **{name: _NEW[name] for name in _SHARED.split()},
        "CopyOnNegativeStrides": GpuContiguous,
        "GpuAlloc": lambda memset_0=False: there(T.alloc),
        "gpu_alloc": there(T.alloc),
        "GpuCAReduce": lambda reduce_mask, scalar_op, pre_scalar_op=None: there(
            lambda x: T.CAReduce(scalar_op, [a for a, flag in enumerate(reduce_mask) if flag])(
                pre_scalar_op(x) if pre_scalar_op else x
            )
        ),
        "GpuElemwise": lambda scalar_op, inplace_pattern=None, sync=None: there(
            T.Elemwise(scalar_op)
        ),
        "GpuFlatten": lambda outdim=1: there(lambda x: x.flatten(outdim)),
        "GpuShape": T.Shape,
        "as_cuda_ndarray_variable": lambda x: as_gpuarray_variable(x),
        **{f + name: _declarer(*pattern) for name, pattern in _PATTERNS.items() for f in ("", "f")},
    },
    "blas": {
        **{name: _NEW[name] for name in ("GpuDot22", "GpuGemm", "GpuGemv", "GpuGer")},
        **{
            f"{base}{name}{end}": _correlator(name + end, steps)
            for name, steps in (("GpuCorrMM", (1, 1)), ("GpuCorr3dMM", (1, 1, 1)))
            for base, end in (("Base", ""), ("", ""), ("", "_gradInputs"), ("", "_gradWeights"))
        },
        "GpuConv": GpuConv,
        "GpuDot22Scalar": lambda: there(lambda x, y, a: a * T.dot(x, y)),
        "GpuDownsampleFactorMax": lambda ds, ignore_border=False: there(
            lambda x: Pool(ignore_border)(x, ds)
        ),
        "GpuDownsampleFactorMaxGrad": lambda ds, ignore_border: there(
            lambda *arrays: MaxPoolGrad(ignore_border)(*arrays, ds)
        ),
        "GpuDownsampleFactorMaxGradGrad": lambda ds, ignore_border: there(
            lambda *arrays: DownsampleFactorMaxGradGrad(ignore_border)(*arrays, ds)
        ),
    },
    "dnn": {
        **views.MODULES["dnn"],
        "dnn_conv": dnn_conv,
        "GpuDnnConv3d": views.MODULES["dnn"]["GpuDnnConv"],
        "GpuDnnConv3dGradI": views.MODULES["dnn"]["GpuDnnConvGradI"],
        "GpuDnnConv3dGradW": views.MODULES["dnn"]["GpuDnnConvGradW"],
        "GpuDnnConvDesc": lambda border_mode, subsample=(1, 1), conv_mode="conv", precision=None: (
            views.GpuDnnConvDesc(border_mode, subsample, conv_mode=conv_mode, precision=precision)
        ),
        "GpuDnnConv": lambda workmem=None, inplace=False, algo=None: views.described_convolution(
            FORWARD
        ),
        "GpuDnnConvGradI": lambda inplace=False, workmem=None, algo=None: (
            views.described_convolution(BACK_TO_IMAGES)
        ),
        "GpuDnnConvGradW": lambda inplace=False, workmem=None, algo=None: (
            views.described_convolution(BACK_TO_FILTERS)
        ),
        "GpuDnnPool": lambda: lambda img, desc: views.dnn_pool(img, **desc),
        "GpuDnnPoolGrad": lambda: lambda x, out, gz, desc: views.pool_gradient(x, out, gz, **desc),
        "GpuDnnSoftmax": lambda tensor_format, algo, mode: views.GpuDnnSoftmax(algo, mode),
        "GpuDnnSoftmaxGrad": lambda tensor_format, algo, mode: views.GpuDnnSoftmaxGrad(algo, mode),
    },
    "fftconv": {"conv2d_fft": _by_fft(T.nnet.conv2d), "conv3d_fft": _by_fft(T.nnet.conv3d)},
    "nnet": views.MODULES["nnet"],
    "rng_curand": {
        "CURAND_RandomStreams": CURAND_RandomStreams,
        "CURAND_Base": _sampler("uniform"),
        "CURAND_Normal": _sampler("normal"),
        "CURAND_Uniform": _sampler("uniform"),
    },
    "type": {**views.MODULES["type"], "CudaNdarray": GpuArray, "CudaNdarrayType": CudaNdarrayType},
    "var": {
        "CudaNdarraySharedVariable": GpuArraySharedVariable,
        "CudaNdarrayVariable": GpuArrayVariable,
        "CudaNdarrayConstant": views.MODULES["type"]["GpuArrayConstant"],
        **dict.fromkeys(["float32_shared_constructor", "shared_constructor"], shared),
    },
}

"""The GPU ops of release 0.7, where their names or arguments differ from those in `views`."""

from __future__ import annotations

from typing import Any

from theano import tensor as T
from theano.compile.sharedvalue import shared
from theano.gof.graph import Symbolic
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
from theano.gpu.views import Recipe, there
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, FORWARD
from theano.tensor.signal.pool import DownsampleFactorMaxGradGrad, MaxPoolGrad, Pool

_NEW = {name: value for module in views.MODULES.values() for name, value in module.items()}


class CudaNdarrayType(GpuArrayType):
    """A GpuArrayType that is float32 unless `dtype` says otherwise."""

    def __init__(self, broadcastable: Any, name: str | None = None, dtype: Any = None) -> None:
        super().__init__(dtype or "float32", broadcastable, None, name)


def _declarer(*pattern: bool) -> Recipe:
    return lambda name=None, dtype=None: CudaNdarrayType(pattern, dtype=dtype)(name)


def _correlator(name: str, steps: tuple[int, ...]) -> Recipe:
    zeros = (0,) * len(steps)

    def construct(border_mode: Any = "valid", subsample: Any = steps, pad: Any = zeros) -> Recipe:
        return _NEW[name](pad if isinstance(pad, str) or any(pad) else border_mode, subsample)

    return construct


def GpuConv(
    border_mode: str,
    subsample: Any = (1, 1),
    logical_img_hw: Any = None,
    logical_kern_hw: Any = None,
    logical_kern_align_top: bool = True,
    version: int = -1,
    direction_hint: Any = None,
    verbose: int = 0,
    kshp: Any = None,
    imshp: Any = None,
    max_threads_dim0: Any = None,
    nkern: Any = None,
    bsize: Any = None,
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


def _by_fft(convolve: Recipe) -> Recipe:
    def build(
        input: Any,
        filters: Any,
        image_shape: Any = None,
        filter_shape: Any = None,
        border_mode: str = "valid",
        pad_last_dim: bool = False,
    ) -> Any:
        """Convolve. It is the tag ``conv_fft`` of the mode that chooses transforms."""
        return there(convolve)(input, filters, image_shape, filter_shape, border_mode)

    return build


def dnn_conv(
    img: Any,
    kerns: Any,
    border_mode: Any = "valid",
    subsample: Any = (1, 1),
    conv_mode: str = "conv",
    direction_hint: Any = None,
    workmem: Any = None,
    algo: Any = None,
    precision: Any = None,
) -> Any:
    """Convolve or, with "cross", correlate. The hints have no effect."""
    return _NEW["dnn_conv"](
        img, kerns, border_mode, subsample, conv_mode=conv_mode, precision=precision
    )


class CURAND_RandomStreams(Versioned):
    """Random variables that are drawn on the device. They come from MRG31k3p, not from cuRAND."""

    def __init__(self, seed: int) -> None:
        self.streams = MRG_RandomStreams(seed % 2**30 + 1)

    def updates(self) -> list[tuple[Symbolic, Symbolic]]:
        """Return the pair of a state and its next value for each variable made so far."""
        return [entry[:2] for entry in self.streams.state_updates]

    def uniform(
        self, size: Any, low: Any = 0.0, high: Any = 1.0, ndim: int | None = None, dtype: Any = None
    ) -> Symbolic:
        """Return numbers between `low` and `high`."""
        return self.streams.uniform(size, low, high, ndim, dtype)

    def normal(
        self,
        size: Any = None,
        avg: Any = 0.0,
        std: Any = 1.0,
        ndim: int | None = None,
        dtype: Any = None,
    ) -> Symbolic:
        """Return normal numbers."""
        return self.streams.normal(
            T.shape(avg + std) if size is None else size, avg, std, ndim, dtype
        )


def _sampler(method: str) -> Recipe:
    def construct(output_type: Any, seed: int, destructive: bool) -> Recipe:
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
MODULES: dict[str, dict[str, Any]] = {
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

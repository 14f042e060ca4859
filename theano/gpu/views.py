"""The GPU ops of release 1.0, by their names. Each builds the host's expression, and returns it as
a variable on the device; the optimizer then computes it there. None appears in a graph.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from theano import tensor as T
from theano.gof.graph import Variable
from theano.gof.op import Op, outputs_of
from theano.gpu import contexts
from theano.gpu import type as gpu_type
from theano.gpu.foreign import HALF_NAMES, KERNEL_NAMES
from theano.gpu.presence import dnn_available, version
from theano.gpu.type import GpuArrayVariable, as_gpuarray_variable
from theano.gpu.views_networks import RNNBlock, spatial_transform
from theano.gradient.derivatives import check_choice
from theano.scalar.dtypes import upcast
from theano.scalar.operators import TensorLike
from theano.tensor import fft, nlinalg, slinalg
from theano.tensor.blas import Dot22, Gemm, Gemv, Ger
from theano.tensor.linalg.systems import TRIANGLES
from theano.tensor.nnet import bn, corr, corr3d, ctc, neighbours
from theano.tensor.nnet.conv_ops import BACK_TO_FILTERS, BACK_TO_IMAGES, FORWARD, AbstractConv
from theano.tensor.reduce import CAReduceDtype
from theano.tensor.signal.pool import AveragePoolGrad, MaxPoolGrad, Pool
from theano.tensor.var import Tensor

#: One variable on a device, or several.
Moved: TypeAlias = GpuArrayVariable | list[GpuArrayVariable]
Recipe: TypeAlias = Callable[..., Moved]
#: A length or a step for each axis, and how the borders of an image are padded.
Steps: TypeAlias = Sequence[int]
Border: TypeAlias = str | int | Sequence[int]


def there(build: Callable[..., object], context_name: str | None = None) -> Recipe:
    """Return a function that gives the results of `build` as variables on a device."""

    def on_device(*inputs: object, **options: object) -> Moved:
        results = build(
            *[T.as_tensor_variable(x) if hasattr(x, "_as_TensorVariable") else x for x in inputs],
            **options,
        )
        if isinstance(results, (list, tuple)):
            return [as_gpuarray_variable(x, context_name) for x in results]
        return as_gpuarray_variable(results, context_name)

    return on_device


def like(maker: Callable[..., Callable[..., object]]) -> Callable[..., Recipe]:
    """Return the constructor that takes the arguments of the host's `maker`."""

    def construct(*args: object, **kwargs: object) -> Recipe:
        return there(maker(*args, **kwargs))

    construct.__signature__ = inspect.signature(maker)  # type: ignore[attr-defined]
    return construct


def _updater(inplace: bool = False, set_instead_of_inc: bool = False) -> Recipe:
    return there(
        lambda x, y, *index: T.inc_subtensor(x[index], y, set_instead_of_inc=set_instead_of_inc)
    )


class _reader:
    """A class, since libraries derive their own ops from it."""

    def __init__(self, sparse_grad: bool = False) -> None:
        pass

    def __call__(self, x: TensorLike, *index: object) -> Moved:
        return there(lambda x, *index: x[index])(x, *index)


class Convolution(NamedTuple):
    """What cuDNN calls a descriptor: the options of a convolution."""

    border_mode: Border
    subsample: Steps
    dilation: Steps
    conv_mode: str
    num_groups: int
    precision: str | None = None

    def op(self, rank: int, direction: int) -> Callable[..., Tensor]:
        """Return the function that convolves arrays of `rank`."""
        if self.conv_mode not in ("conv", "cross"):
            raise ValueError(f"conv_mode must be 'conv' or 'cross', got {self.conv_mode!r}")
        dilation = None if set(self.dilation) == {1} else self.dilation
        op = AbstractConv(
            rank - 2,
            None,
            None,
            self.border_mode,
            self.subsample,
            self.conv_mode == "conv",
            dilation,
            self.num_groups,
        ).sibling(direction)

        def in_float64(a: TensorLike, b: TensorLike, *shape: TensorLike) -> Tensor:
            a, b = T.as_tensor_variable(a), T.as_tensor_variable(b)
            wide: Tensor = op(a.astype("float64"), b, *shape)
            return wide.astype(upcast(a.dtype, b.dtype, "float16"))

        return in_float64 if self.precision == "float64" else op


def GpuDnnConvDesc(
    border_mode: Border,
    subsample: Steps = (1, 1),
    dilation: Steps = (1, 1),
    conv_mode: str = "conv",
    precision: str | None = "float32",
    num_groups: int = 1,
) -> Callable[..., Convolution]:
    """Return a function of shapes, which it ignores, that gives the descriptor."""
    return lambda *shapes: Convolution(
        border_mode, subsample, dilation, conv_mode, num_groups, precision
    )


def described_convolution(direction: int) -> Recipe:
    """Return ``alpha * convolution(a, b) + beta * output``, where `output` also gives the shape."""

    def build(
        a: Tensor,
        b: Tensor,
        output: Tensor,
        desc: Convolution,
        alpha: Tensor | float | None = None,
        beta: Tensor | float | None = None,
    ) -> Variable:
        result = desc.op(a.ndim, direction)(a, b, *[output.shape[2:]] * (direction != FORWARD))
        result = result if alpha is None else alpha * result
        return result if beta is None else result + beta * output

    return there(build)


def _convolvers(steps: tuple[int, ...]) -> tuple[Recipe, Recipe, Recipe]:
    """Return dnn_conv and its two gradients. Hints and algorithms have no effect."""

    def forward(
        img: TensorLike,
        kerns: TensorLike,
        border_mode: Border = "valid",
        subsample: Steps = steps,
        dilation: Steps = steps,
        conv_mode: str = "conv",
        direction_hint: object = None,
        workmem: object = None,
        algo: object = None,
        precision: str | None = None,
        num_groups: int = 1,
    ) -> Moved:
        op = Convolution(border_mode, subsample, dilation, conv_mode, num_groups, precision).op(
            len(steps) + 2, FORWARD
        )
        return there(op)(img, kerns)

    def to_images(
        kerns: TensorLike,
        topgrad: TensorLike,
        img_shp: Tensor | Sequence[Tensor | int],
        border_mode: Border = "valid",
        subsample: Steps = steps,
        dilation: Steps = steps,
        conv_mode: str = "conv",
        precision: str | None = None,
        algo: object = None,
        num_groups: int = 1,
    ) -> Moved:
        op = Convolution(border_mode, subsample, dilation, conv_mode, num_groups, precision).op(
            len(steps) + 2, BACK_TO_IMAGES
        )
        return there(op)(kerns, topgrad, img_shp[2:])

    def to_filters(
        img: TensorLike,
        topgrad: TensorLike,
        kerns_shp: Tensor | Sequence[Tensor | int],
        border_mode: Border = "valid",
        subsample: Steps = steps,
        dilation: Steps = steps,
        conv_mode: str = "conv",
        precision: str | None = None,
        algo: object = None,
        num_groups: int = 1,
    ) -> Moved:
        op = Convolution(border_mode, subsample, dilation, conv_mode, num_groups, precision).op(
            len(steps) + 2, BACK_TO_FILTERS
        )
        return there(op)(img, topgrad, kerns_shp[2:])

    return forward, to_images, to_filters


def _pooling_mode(mode: str) -> str:
    return "max" if mode == "max_deterministic" else mode


def dnn_pool(
    img: Tensor,
    ws: TensorLike,
    stride: TensorLike | None = None,
    mode: str = "max",
    pad: TensorLike | None = None,
) -> Moved:
    """Pool the axes after the first two. The stride is 1 unless it is given."""
    axes = img.ndim - 2
    return there(Pool(True, _pooling_mode(mode), axes))(
        img, ws, (1,) * axes if stride is None else stride, pad
    )


def GpuDnnPoolDesc(
    ws: TensorLike = (1, 1),
    stride: TensorLike = (1, 1),
    mode: str = "max",
    pad: TensorLike = (0, 0),
) -> Callable[[], dict[str, object]]:
    """Return a function that gives the descriptor of a pooling."""
    return lambda: {"ws": ws, "stride": stride, "mode": mode, "pad": pad}


def pool_gradient(
    x: Tensor,
    out: TensorLike,
    gz: TensorLike,
    ws: TensorLike,
    stride: TensorLike,
    pad: TensorLike,
    mode: str,
) -> Moved:
    """Return the gradient of `dnn_pool`."""
    if _pooling_mode(mode) == "max":
        return there(MaxPoolGrad(True, x.ndim - 2))(x, out, gz, ws, stride, pad)
    return there(AveragePoolGrad(True, mode, x.ndim - 2))(x, gz, ws, stride, pad)


def _softmax_axes(mode: str) -> tuple[int, ...]:
    if mode not in ("channel", "instance"):
        raise ValueError(f"mode must be 'channel' or 'instance', got {mode!r}")
    return (1,) if mode == "channel" else (1, 2, 3)


def GpuDnnSoftmax(algo: str, mode: str) -> Recipe:
    """Return the softmax, or with "log" its logarithm, over the channels or each whole image."""

    def build(x: Tensor) -> Variable:
        shifted = x - x.max(_softmax_axes(mode), keepdims=True)
        total = T.exp(shifted).sum(_softmax_axes(mode), keepdims=True)
        return shifted - T.log(total) if algo == "log" else T.exp(shifted) / total

    return there(build)


def GpuDnnSoftmaxGrad(algo: str, mode: str) -> Recipe:
    """Return the gradient of `GpuDnnSoftmax`, from its result's gradient and its result."""
    axes = _softmax_axes(mode)
    if algo == "log":
        return there(lambda gz, z: gz - T.exp(z) * gz.sum(axes, keepdims=True))
    return there(lambda gz, z: (gz - (gz * z).sum(axes, keepdims=True)) * z)


def dnn_batch_normalization_train(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mode: str = "per-activation",
    epsilon: TensorLike = 1e-4,
    running_average_factor: TensorLike = 0.1,
    running_mean: TensorLike | None = None,
    running_var: TensorLike | None = None,
) -> Moved:
    """The same as ``bn.batch_normalization_train``."""
    return there(bn.batch_normalization_train)(
        inputs, gamma, beta, mode, epsilon, running_average_factor, running_mean, running_var
    )


def dnn_batch_normalization_test(
    inputs: TensorLike,
    gamma: TensorLike,
    beta: TensorLike,
    mean: TensorLike,
    var: TensorLike,
    mode: str = "per-activation",
    epsilon: TensorLike = 1e-4,
) -> Moved:
    """The same as ``bn.batch_normalization_test``."""
    return there(bn.batch_normalization_test)(inputs, gamma, beta, mean, var, mode, epsilon)


def GpuDnnBatchNorm(
    mode: str = "per-activation",
    running_averages: bool = False,
    inplace_running_mean: bool = False,
    inplace_running_var: bool = False,
    inplace_output: bool = False,
) -> Recipe:
    """Return `dnn_batch_normalization_train` for this `mode`."""
    return lambda x, scale, bias, *rest: dnn_batch_normalization_train(x, scale, bias, mode, *rest)


def _crossentropy_gradient(gz: Tensor, p: Tensor, labels: Tensor) -> Tensor:
    scale = gz.dimshuffle(0, "x") if gz.ndim else gz
    return T.inc_subtensor((scale * p)[T.arange(p.shape[0]), labels], -gz)


def _solver(A_structure: str = "general", trans: str = "N", inplace: bool = False) -> Recipe:
    if check_choice("trans", trans, "n", "t", "c") == "n":
        return there(slinalg.Solve(A_structure))
    # The same triangle is read.
    op = slinalg.Solve(TRIANGLES.get(A_structure, A_structure), lower=True)
    return there(lambda A, b: op(T.transpose(A), b))


def _reordered(op: Op[Tensor], order: Sequence[int]) -> Recipe:
    def build(a: TensorLike) -> Tensor | list[Tensor]:
        results = outputs_of(op, a)
        return [results[k] for k in order] if order[1:] else results[order[0]]

    return there(build)


def _never_moved(*args: object, **kwargs: object) -> Callable[[object], object]:
    """Decorate a rewrite that would swap an op for its twin in libgpuarray's C. It is not used."""
    return lambda rewrite: rewrite


def _named(module: object, names: str) -> dict[str, object]:
    return {name: getattr(module, name) for name in names.split()}


TRANSFERS = _named(
    gpu_type,
    "GpuContiguous GpuFromHost GpuOp HostFromGpu as_gpuarray_variable gpu_contiguous "
    "gpu_from_host host_from_gpu infer_context_name",
)
_CONV2D, _CONV3D = _convolvers((1, 1)), _convolvers((1, 1, 1))
#: The names of each module. Options that only chose between kernels or buffers have no effect.
MODULES: dict[str, dict[str, object]] = {
    "type": {
        **_named(gpu_type, "GpuArray GpuArrayConstant GpuArraySharedVariable GpuArrayType"),
        **_named(gpu_type, "GpuArrayVariable GpuContextType gpu_context_type"),
        **_named(contexts, "get_context list_contexts reg_context"),
        "gpuarray_shared_constructor": gpu_type.gpu_shared,
    },
    "linalg": {
        "GpuCusolverSolve": _solver,
        "gpu_solve": lambda A, b, A_structure="general", trans="N": _solver(A_structure, trans)(
            A, b
        ),
        "GpuCublasTriangularSolve": lambda lower=True, trans="N": _solver(
            "lower_triangular" if lower else "upper_triangular", trans
        ),
        **{
            f"gpu_solve_{side}": lambda A, b, trans="N", *, _side=side: _solver(_side, trans)(A, b)
            for side in TRIANGLES
        },
        **dict.fromkeys(
            ["GpuCholesky", "GpuMagmaCholesky"],
            lambda lower=True, inplace=False: there(slinalg.Cholesky(lower)),
        ),
        "GpuMagmaMatrixInverse": lambda inplace=False: there(nlinalg.matrix_inverse),
        "GpuMagmaSVD": lambda full_matrices=True, compute_uv=True: _reordered(
            nlinalg.SVD(full_matrices, compute_uv), [1, 0, 2] if compute_uv else [0]
        ),
        "GpuMagmaQR": lambda complete=True: _reordered(
            nlinalg.QRFull("reduced") if complete else nlinalg.QRIncomplete("r"),
            [1, 0] if complete else [0],
        ),
        "GpuMagmaEigh": lambda UPLO="L", compute_v=True: _reordered(
            nlinalg.Eigh(UPLO), [0, 1] if compute_v else [0]
        ),
        "gpu_cholesky": lambda A, lower=True: there(slinalg.Cholesky(lower))(A),
        "gpu_matrix_inverse": there(nlinalg.matrix_inverse),
        "gpu_svd": there(nlinalg.svd),
        "gpu_qr": lambda a, complete=True: there(nlinalg.qr)(a, "reduced" if complete else "r"),
    },
    "ctc": {
        "gpu_ctc": there(ctc.ctc),
        "GpuConnectionistTemporalClassification": lambda compute_grad=True: there(
            ctc.ConnectionistTemporalClassification(compute_grad)
        ),
    },
    "fp16_help": HALF_NAMES,
    "opt": dict.fromkeys(["op_lifter", "register_opt", "register_opt2"], _never_moved),
    "basic_ops": {
        **TRANSFERS,
        **KERNEL_NAMES,
        "GpuAlloc": lambda context_name, memset_0=False: there(T.alloc, context_name),
        "GpuAllocEmpty": lambda dtype, context_name: there(T.AllocEmpty(dtype), context_name),
        "GpuEye": lambda dtype=None, context_name=None: there(
            partial(T.eye, dtype=dtype), context_name
        ),
        "GpuTri": lambda dtype=None, context_name=None: there(
            partial(T.tri, dtype=dtype), context_name
        ),
        "GpuJoin": lambda view=-1: there(T.join),
        "GpuReshape": like(T.Reshape),
        "GpuSplit": like(T.Split),
    },
    "blas": {
        "GpuDot22": lambda: there(Dot22()),
        **{
            f"Gpu{op.__name__}": lambda inplace=False, *, _op=op: there(_op())
            for op in (Gemm, Gemv, Ger)
        },
        **{
            f"Gpu{name}{end}": like(getattr(home, name + end))
            for home, name in ((corr, "CorrMM"), (corr3d, "Corr3dMM"))
            for end in ("", "_gradInputs", "_gradWeights")
        },
    },
    "dnn": {
        **dict(zip(("dnn_conv", "dnn_gradinput", "dnn_gradweight"), _CONV2D)),
        **dict(zip(("dnn_conv3d", "dnn_gradinput3d", "dnn_gradweight3d"), _CONV3D)),
        **{
            f.__name__: f
            for f in (
                GpuDnnBatchNorm,
                GpuDnnConvDesc,
                GpuDnnPoolDesc,
                GpuDnnSoftmax,
                GpuDnnSoftmaxGrad,
                dnn_available,
                dnn_batch_normalization_test,
                dnn_batch_normalization_train,
                dnn_pool,
                version,
            )
        },
        "RNNBlock": RNNBlock,
        "dnn_spatialtf": there(spatial_transform),
        "dnn_present": dnn_available,
        "GpuDnnConv": lambda algo=None, inplace=False, num_groups=1: described_convolution(FORWARD),
        "GpuDnnConvGradI": lambda inplace=False, algo=None, num_groups=1: described_convolution(
            BACK_TO_IMAGES
        ),
        "GpuDnnConvGradW": lambda inplace=False, algo=None, num_groups=1: described_convolution(
            BACK_TO_FILTERS
        ),
        "GpuDnnPool": lambda mode="max": (
            lambda img, ws, stride, pad: dnn_pool(img, ws, stride, mode, pad)
        ),
        "GpuDnnPoolGrad": lambda mode="max": partial(pool_gradient, mode=mode),
        "GpuDnnBatchNormInference": lambda mode="per-activation", inplace=False: (
            lambda x, scale, bias, mean, var, epsilon=1e-4: dnn_batch_normalization_test(
                x, scale, bias, mean, var, mode, epsilon
            )
        ),
    },
    "elemwise": {
        "GpuCAReduce": like(CAReduceDtype),
        "GpuDimShuffle": like(T.DimShuffle),
        "GpuElemwise": like(T.Elemwise),
    },
    "fft": {
        "curfft": lambda inp, norm=None: there(fft.rfft)(inp, norm),
        "cuirfft": lambda inp, norm=None, is_odd=False: there(fft.irfft)(inp, norm, is_odd),
    },
    "neighbours": {
        "GpuImages2Neibs": lambda mode="valid": there(partial(neighbours.images2neibs, mode=mode))
    },
    "nnet": {
        "GpuSoftmax": lambda: there(T.nnet.softmax),
        "GpuSoftmaxWithBias": lambda: there(T.nnet.softmax_with_bias),
        "GpuCrossentropySoftmaxArgmax1HotWithBias": lambda: there(
            T.nnet.crossentropy_softmax_argmax_1hot_with_bias
        ),
        "GpuCrossentropySoftmax1HotWithBiasDx": lambda: there(_crossentropy_gradient),
    },
    "subtensor": {
        "GpuSubtensor": like(T.Subtensor),
        "GpuIncSubtensor": like(T.IncSubtensor),
        **dict.fromkeys(
            ["GpuAdvancedSubtensor", "GpuAdvancedSubtensor1", "GpuAdvancedBooleanSubtensor"],
            _reader,
        ),
        **dict.fromkeys(
            [
                "GpuAdvancedIncSubtensor",
                "GpuAdvancedIncSubtensor1",
                "GpuAdvancedIncSubtensor1_dev20",
                "GpuAdvancedBooleanIncSubtensor",
            ],
            _updater,
        ),
    },
}

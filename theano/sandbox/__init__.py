"""Modules that programs import: MRG, hints for linear algebra, and the GPU's old names."""

from theano.gof.utils import on_demand as _on_demand

__getattr__ = _on_demand(
    __name__, dict.fromkeys(["cuda", "gpuarray", "linalg", "neighbours", "rng_mrg"], "")
)

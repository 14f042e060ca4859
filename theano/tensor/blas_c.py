"""Further names of the BLAS ops, all of which run in C."""

from __future__ import annotations

from theano.tensor.blas import Gemv, Ger


class CGemv(Gemv):
    """`Gemv`. `force_init_beta` has no effect: with a beta of zero, z is never read."""

    def __init__(self, inplace: bool = False, force_init_beta: bool = False) -> None:
        super().__init__(inplace)


class CGer(Ger):
    """`Ger`."""


cgemv_inplace, cgemv_no_inplace = CGemv(True), CGemv(False)
cger_inplace, cger_no_inplace = CGer(True), CGer(False)

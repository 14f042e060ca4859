"""Scalar ops that take complex numbers apart and put them together."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from theano.scalar import spans
from theano.scalar.base import Items, Slopes, TableOp, register
from theano.scalar.dtypes import KIND, upcast
from theano.scalar.operators import Numeric
from theano.scalar.types import Scalar, float_out, get_scalar_type, real_out, same_out

# Each pullback takes its own number of inputs.
# mypy: disable-error-code="override"


class Part(TableOp):
    """A real number that describes x, which may be complex."""

    nin = 1

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return list(dtypes)


class Real(Part):
    """The real part."""

    ufunc, c_expr = np.real, {"c": "__real__ {0}", "biuf": "{0}"}
    span = spans.union

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return complex(gz, gz.zeros_like()) if KIND[x.dtype] == "c" else gz


class Imag(Part):
    """The imaginary part."""

    c_expr, span = {"c": "__imag__ {0}", "biuf": "0"}, spans.or_zero

    def on_arrays(self, x: np.ndarray) -> Items:
        return x.imag.copy()

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return complex(gz.zeros_like(), gz) if KIND[x.dtype] == "c" else z.zeros_like()


class Angle(Part):
    """The angle from the positive real axis, in radians."""

    c_expr = {"c": "atan2(__imag__ {0}, __real__ {0})", "biuf": "atan2(0., (double){0})"}

    def on_arrays(self, x: np.ndarray) -> Items:
        return np.angle(x.astype("complex128"))

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        if KIND[x.dtype] != "c":
            return z.zeros_like()
        return complex(gz.zeros_like(), gz) / conj(x)


class Conj(TableOp):
    """The complex conjugate."""

    nin, ufunc, c_expr = 1, np.conj, {"c": "~{0}", "biuf": "{0}"}
    span = spans.union

    def pullback(self, gz: Numeric, z: Numeric, x: Numeric) -> Slopes:
        return conj(gz)


class Complex(TableOp):
    """x + yi."""

    nin, kinds, span = 2, "biuf", spans.union

    def output_types(self, types: Sequence[Scalar]) -> Sequence[Scalar]:
        return [get_scalar_type(upcast("complex64", *(t.dtype for t in types)))]

    def working_dtypes(self, dtypes: Sequence[str], out: str) -> list[str]:
        return [real_out(get_scalar_type(out))[0].dtype] * 2

    def on_arrays(self, x: np.ndarray, y: np.ndarray) -> Items:
        result = np.empty(np.broadcast(x, y).shape, np.result_type(x, "complex64"))
        result.real, result.imag = x, y
        return result

    def _gradients(self, inputs: list[Numeric], z: Numeric, gz: Numeric) -> list[Numeric]:
        return [real(gz), imag(gz)]


real = register(Real(real_out, "real"))
imag = register(Imag(real_out, "imag"))
angle = register(Angle(float_out, "angle"))
conj = register(Conj(same_out, "conj"))
complex = register(Complex(name="complex"))

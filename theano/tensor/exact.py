"""The conversion of a value that is stored in a place of another dtype."""

from __future__ import annotations

import numpy as np

from theano.scalar import logic, spans
from theano.scalar.dtypes import KIND
from theano.scalar.weak import weak_of
from theano.tensor.shape import require
from theano.tensor.var import Tensor


def exactly(x: Tensor, dtype: str) -> Tensor:
    """Return `x` in `dtype`. A float may round it; an integer holds it, or raises ValueError."""
    record = weak_of(x)
    if x.dtype == dtype and getattr(record, "unrounded", None) is None:
        return x
    result = x.astype(dtype)
    if KIND[dtype] in "fc" or (record.span if record else spans.of_dtype(x.dtype)).fits(dtype):
        return result
    message = (
        f"a value of dtype {x.dtype} would be truncated or would wrap if stored as {dtype}; "
        "give its destination a wider dtype, or cast the value yourself"
    )
    fits = logic.eq(result, x)
    if KIND[x.dtype] == "f":  # C may assume that a float which it converts is in range
        low, high, _ = spans.of_dtype(dtype)
        fits = fits & logic.ge(x, np.float64(low)) & logic.lt(x, np.float64(high + 1))
    return require(result, ValueError, message, fits.all())

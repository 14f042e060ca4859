"""SparseType, and its variables, constants and shared variables."""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.sparse import issparse

from theano.compile.sharedvalue import SharedVariable
from theano.configdefaults import config
from theano.gof.graph import Apply, Constant, Symbolic, Variable
from theano.gof.trace import add_tag_trace
from theano.gof.type import Type
from theano.gof.utils import exported_by
from theano.scalar import dtypes
from theano.scalar.operators import Conditions
from theano.scalar.weak import as_truth
from theano.sparse import values
from theano.sparse.values import Matrix
from theano.tensor.shape import shape
from theano.tensor.type import TensorType
from theano.tensor.var import as_tensor_variable

#: Returns the function of ``theano.sparse`` that has a given name.
sparse_function = exported_by("theano.sparse")

sparse_formats = ["csc", "csr"]
all_dtypes = set(dtypes.all_dtypes) - {"bool", "float16"}
float_dtypes = ["float32", "float64"]
continuous_dtypes, discrete_dtypes = float_dtypes + dtypes.complex_dtypes, dtypes.integer_dtypes


class SparseType(Type):
    """The type of SciPy's matrices of `dtype`, in the `format` "csr", "csc" or "bsr"."""

    format_cls, dtype_set = values.ALL_CLASSES, all_dtypes
    ndim, broadcastable = 2, (False, False)

    def __init__(self, format: str, dtype: Any) -> None:
        self.format, self.dtype = format, dtypes.dtype_name(dtype)
        if format not in self.format_cls:
            raise NotImplementedError(f'a sparse format is "csr", "csc" or "bsr", got {format!r}')
        if self.dtype not in all_dtypes:
            raise NotImplementedError(f"a sparse matrix cannot hold {self.dtype}")

    def clone(self, format: str | None = None, dtype: Any = None) -> SparseType:
        """Return this type with another format or dtype."""
        return type(self)(format or self.format, dtype or self.dtype)

    def filter(self, data: Any, strict: bool = False, allow_downcast: bool | None = None) -> Any:
        if strict and not (
            issparse(data) and data.format == self.format and data.dtype == self.dtype
        ):
            raise TypeError(f"{self} is strict, and cannot take {data!r:.200}")
        if not issparse(data):
            dense = TensorType(self.dtype, self.broadcastable).filter(data, False, allow_downcast)
            return values.ALL_CLASSES[self.format](dense)
        x = values.checked(data)
        if x.data.dtype != self.dtype:
            if not (allow_downcast or np.can_cast(x.dtype, self.dtype)):
                raise TypeError(
                    f"{self} cannot store a matrix of {x.dtype} without risking loss of precision. "
                    f"Convert it to {self.dtype}, or pass allow_input_downcast=True to "
                    "theano.function."
                )
            x = values.converted(values.merged(x), self.dtype)
        return x.asformat(self.format)

    def convert_variable(self, var: Symbolic) -> Symbolic:
        """Return `var` with this type if only its format differs."""
        if _is_sparse_variable(var) and var.dtype == self.dtype:
            return sparse_function("reformatted")(var, self.format)
        return None

    def note_source(self, var: Symbolic, source: Symbolic) -> None:
        """Record whether `source`, for which `var` stands in an inner graph, may lack entries."""
        if sparse_function("support")(source) is not source:
            var.tag.lacks_entries = True

    def zero_gradient(self, var: Symbolic) -> Symbolic:
        """Return a gradient of zeros for `var`."""
        is_discrete = self.dtype in dtypes.discrete_dtypes
        return var.zeros_like(config.floatX if is_discrete else self.dtype)

    def conform_gradient(self, term: Symbolic) -> Symbolic:
        """Give `term` this dtype and, unless it is dense, this format."""
        dtype = term.dtype if self.dtype in dtypes.discrete_dtypes else self.dtype
        if _is_sparse_variable(term):
            return sparse_function("reformatted")(term.astype(dtype), self.format)
        return TensorType(dtype, self.broadcastable).conform_gradient(term)

    @staticmethod
    def may_share_memory(a: Any, b: Any) -> bool:
        """Tell whether two values, sparse or dense, might overlap in memory."""
        left, right = ((v.data, v.indices, v.indptr) if issparse(v) else (v,) for v in (a, b))
        return any(TensorType.may_share_memory(x, y) for x in left for y in right)

    @staticmethod
    def values_eq(a: Any, b: Any) -> bool:  # type: ignore[override]
        """Tell whether two matrices have the same items, however those are stored."""
        return a.shape == b.shape and TensorType.values_eq(*_aligned(a, b))

    @staticmethod
    def values_eq_approx(a: Any, b: Any, rtol: Any = None, atol: Any = None) -> bool:  # type: ignore[override]
        """The same as `values_eq`, up to the rounding errors to be expected of the dtype."""
        return a.shape == b.shape and TensorType.values_eq_approx(*_aligned(a, b), rtol, atol)

    def value_zeros(self, shape: Any) -> Matrix:
        """Return a matrix without entries."""
        return values.ALL_CLASSES[self.format](tuple(shape), dtype=self.dtype)

    def __eq__(self, other: Any) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.format, self.dtype))

    def __repr__(self) -> str:
        return f"Sparse[{self.dtype}, {self.format}]"


def _aligned(a: Matrix, b: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the items of `a` and of `b` at the positions that either stores."""
    rows, columns = np.concatenate([values.positions(a), values.positions(b)], axis=1)
    return values.entries(a, rows, columns), values.entries(b, rows, columns)


def _method(name: str) -> Callable[..., Symbolic]:
    return lambda self, *args, **kwargs: sparse_function(name)(self, *args, **kwargs)


def _reflected(name: str) -> Callable[..., Symbolic]:
    return lambda self, other: sparse_function(name)(other, self)


class _sparse_py_operators(Conditions):
    """What sparse variables, constants and shared variables have in common."""

    type: Any
    # NumPy's arrays and scalars then leave mixed operations to us.
    __array_priority__, __array_ufunc__ = 1000, None

    dtype = property(lambda self: self.type.dtype, doc="The name of the dtype.")
    format = property(lambda self: self.type.format, doc='"csr" or "csc".')
    ndim = property(lambda self: 2, doc="The number of axes.")
    shape = property(shape, doc="The symbolic shape.")
    size = property(lambda self: sparse_function("Data")()(self).size, doc="The stored entries.")
    T = property(_method("transpose"), doc="The transpose, which has the other format.")

    __add__, __sub__, __mul__, __matmul__ = map(_method, ("add", "sub", "mul", "dot"))
    __radd__, __rsub__, __rmul__, __rmatmul__ = map(_reflected, ("add", "sub", "mul", "dot"))
    __lt__, __le__, __gt__, __ge__ = map(_method, ("lt", "le", "gt", "ge"))
    __neg__, __getitem__, astype, sum = map(_method, ("neg", "getitem", "cast", "sp_sum"))
    toarray, dot = map(_method, ("dense_from_sparse", "dot"))

    def zeros_like(self, dtype: Any = None) -> Symbolic:
        """Return a matrix of this shape, without entries."""
        return sparse_function("sp_zeros_like")(self).astype(dtype or self.dtype)

    def __iter__(self) -> Any:
        raise TypeError(f"cannot iterate over the sparse matrix {self}")


class SparseVariable(_sparse_py_operators, Variable):
    """A symbolic sparse matrix."""


class SparseConstant(_sparse_py_operators, Constant):
    """A symbolic sparse matrix whose value is fixed."""

    def signature(self) -> Any:
        x = self.data
        digests = [hashlib.sha256(a.tobytes()).digest() for a in (x.data, x.indices, x.indptr)]
        return self.type, x.shape, *digests

    def __str__(self) -> str:
        x = self.data
        return self.name or f"SparseConstant{{{x.format},{x.dtype},shape={x.shape},nnz={x.nnz}}}"


class SparseTensorSharedVariable(_sparse_py_operators, SharedVariable):
    """A shared sparse matrix."""

    def zero(self, borrow: bool = False) -> None:
        """Set the stored entries to zero, in their present memory if `borrow`."""
        value = self.get_value(borrow)
        value.data[...] = 0
        self.container.value = value


SparseType.Variable, SparseType.Constant = SparseVariable, SparseConstant


def _is_sparse_variable(x: Any) -> bool:
    return isinstance(getattr(x, "type", None), SparseType)


def _is_dense_variable(x: Any) -> bool:
    return isinstance(getattr(x, "type", None), TensorType)


def _type_of(value: Any, format: str | None = None) -> SparseType:
    if not issparse(value):
        raise TypeError(f"expected a sparse matrix, got a {type(value).__name__}")
    own = value.format if value.format in sparse_formats else "csr"
    return SparseType(format or own, "uint8" if value.dtype == bool else value.dtype)


def _marked(var: Symbolic, value: Matrix) -> Symbolic:
    return as_truth(var) if value.dtype == bool else var


def constant(x: Any, name: str | None = None) -> Symbolic:
    """Return a copy of a SciPy matrix as a constant. Formats other than CSC become CSR."""
    kind = _type_of(x)
    return add_tag_trace(_marked(SparseConstant(kind, kind.filter(x).copy(), name), x))


def sparse_constructor(
    value: Any,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
    format: str | None = None,
) -> Symbolic:
    """Share a SciPy matrix. Formats other than CSC become CSR, unless `format` is given."""
    kind = _type_of(value, format)
    x = kind.filter(value)
    var = SparseTensorSharedVariable(name, kind, x if borrow else x.copy(), strict, allow_downcast)
    return _marked(var, value)


def as_sparse_variable(x: Any, name: str | None = None) -> Symbolic:
    """Return a sparse variable as it is, but BSR as CSR, and a SciPy matrix as a constant."""
    x = x.default_output() if isinstance(x, Apply) else x
    if isinstance(x, Variable) and not _is_sparse_variable(x):
        raise TypeError(f"expected a sparse matrix, but {x} is a {x.type}")
    if not isinstance(x, Variable):
        return constant(x, name)
    return sparse_function("reformatted")(x, "csr") if x.format == "bsr" else x


def as_sparse_or_tensor_variable(x: Any, name: str | None = None) -> Symbolic:
    """Return `x` as a sparse variable if it is sparse, and otherwise as a tensor."""
    x = x.default_output() if isinstance(x, Apply) else x
    is_sparse = issparse(x) or _is_sparse_variable(x)
    return as_sparse_variable(x, name) if is_sparse else as_tensor_variable(x, name)


def matrix(format: str, name: str | None = None, dtype: Any = None) -> Symbolic:
    """Return a new sparse variable. The dtype is ``floatX`` by default."""
    return SparseType(format, dtype or config.floatX)(name)


def csc_matrix(name: str | None = None, dtype: Any = None) -> Symbolic:
    """Return a new variable for matrices stored column by column."""
    return matrix("csc", name, dtype)


def csr_matrix(name: str | None = None, dtype: Any = None) -> Symbolic:
    """Return a new variable for matrices stored row by row."""
    return matrix("csr", name, dtype)


def bsr_matrix(name: str | None = None, dtype: Any = None) -> Symbolic:
    """Return a new variable for matrices stored in blocks. Ops work on a CSR copy."""
    return matrix("bsr", name, dtype)


as_sparse = as_sparse_variable
bsr_dmatrix, bsr_fmatrix = SparseType("bsr", "float64"), SparseType("bsr", "float32")
csc_dmatrix, csr_dmatrix = SparseType("csc", "float64"), SparseType("csr", "float64")
csc_fmatrix, csr_fmatrix = SparseType("csc", "float32"), SparseType("csr", "float32")

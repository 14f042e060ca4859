"""SparseType, and its variables, constants and shared variables."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable
from typing import TYPE_CHECKING, NoReturn, TypeAlias, overload

import numpy as np

from theano.compile.sharedvalue import SharedVariable
from theano.configdefaults import config
from theano.gof.graph import Apply, Constant, Variable, VariableT
from theano.gof.hints import Array, DTypeLike
from theano.gof.texts import describe
from theano.gof.trace import add_tag_trace
from theano.gof.type import Type
from theano.gof.utils import exported_by
from theano.scalar import dtypes
from theano.scalar.operators import Conditions, TensorLike
from theano.scalar.weak import as_truth
from theano.sparse import values
from theano.sparse.values import Matrix, SciPyMatrix, issparse
from theano.tensor.methods import Index
from theano.tensor.shape import shape
from theano.tensor.type import TensorType
from theano.tensor.var import Tensor, as_tensor_variable

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    from theano.gof.container import Container

#: Returns the function of ``theano.sparse`` that has a given name.
sparse_function: Callable[[str], Callable[..., Sparse]] = exported_by("theano.sparse")
#: The same for those that return a tensor, and for those that may return either.
_dense_function: Callable[[str], Callable[..., Tensor]] = exported_by("theano.sparse")
_mixed_function: Callable[[str], Callable[..., Operand]] = exported_by("theano.sparse")

sparse_formats = ["csc", "csr"]
all_dtypes = set(dtypes.all_dtypes) - {"bool", "float16"}
float_dtypes = ["float32", "float64"]
continuous_dtypes, discrete_dtypes = float_dtypes + dtypes.complex_dtypes, dtypes.integer_dtypes


class SparseType(Type["Sparse"]):
    """The type of SciPy's matrices of `dtype`, in the `format` "csr", "csc" or "bsr"."""

    format_cls, dtype_set = values.ALL_CLASSES, all_dtypes
    ndim, broadcastable = 2, (False, False)

    def __init__(self, format: str, dtype: DTypeLike) -> None:
        self.format, self.dtype = format, dtypes.dtype_name(dtype)
        if format not in self.format_cls:
            raise NotImplementedError(f'a sparse format is "csr", "csc" or "bsr", got {format!r}')
        if self.dtype not in all_dtypes:
            raise NotImplementedError(f"a sparse matrix cannot hold {self.dtype}")

    def clone(self, format: str | None = None, dtype: DTypeLike | None = None) -> SparseType:
        """Return this type with another format or dtype."""
        return type(self)(format or self.format, dtype or self.dtype)

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> Matrix:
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

    def convert_variable(self, var: Variable) -> Sparse | None:
        """Return `var` with this type if only its format differs."""
        if _is_sparse_variable(var) and var.dtype == self.dtype:
            return sparse_function("reformatted")(var, self.format)
        return None

    def note_source(self, var: Variable, source: Variable) -> None:
        """Record whether `source`, for which `var` stands in an inner graph, may lack entries."""
        if sparse_function("support")(source) is not source:
            var.tag.lacks_entries = True

    def zero_gradient(self, var: Sparse) -> Sparse:
        """Return a gradient of zeros for `var`."""
        is_discrete = self.dtype in dtypes.discrete_dtypes
        return var.zeros_like(config.floatX if is_discrete else self.dtype)

    def conform_gradient(self, term: Operand) -> Variable:
        """Give `term` this dtype and, unless it is dense, this format."""
        dtype = term.dtype if self.dtype in dtypes.discrete_dtypes else self.dtype
        if _is_sparse_variable(term):
            return sparse_function("reformatted")(term.astype(dtype), self.format)
        return TensorType(dtype, self.broadcastable).conform_gradient(term)

    @staticmethod
    def may_share_memory(a: object, b: object) -> bool:
        """Tell whether two values, sparse or dense, might overlap in memory."""
        left, right = ((v.data, v.indices, v.indptr) if issparse(v) else (v,) for v in (a, b))
        return any(TensorType.may_share_memory(x, y) for x in left for y in right)

    @staticmethod
    def values_eq(a: Matrix, b: Matrix) -> bool:
        """Tell whether two matrices have the same items, however those are stored."""
        return a.shape == b.shape and TensorType.values_eq(*_aligned(a, b))

    @staticmethod
    def values_eq_approx(
        a: Matrix, b: Matrix, rtol: float | None = None, atol: float | None = None
    ) -> bool:
        """The same as `values_eq`, up to the rounding errors to be expected of the dtype."""
        return a.shape == b.shape and TensorType.values_eq_approx(*_aligned(a, b), rtol, atol)

    def value_zeros(self, shape: Iterable[int]) -> Matrix:
        """Return a matrix without entries."""
        return values.ALL_CLASSES[self.format](tuple(shape), dtype=self.dtype)

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.format, self.dtype))

    def __repr__(self) -> str:
        return f"Sparse[{self.dtype}, {self.format}]"


def _aligned(a: Matrix, b: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the items of `a` and of `b` at the positions that either stores."""
    rows, columns = np.concatenate([values.positions(a), values.positions(b)], axis=1)
    return values.entries(a, rows, columns), values.entries(b, rows, columns)


class _sparse_py_operators(Conditions):
    """What sparse variables, constants and shared variables have in common."""

    type: SparseType
    # NumPy's arrays and scalars then leave mixed operations to us.
    __array_priority__, __array_ufunc__ = 1000, None

    @property
    def dtype(self) -> str:
        """The name of the dtype."""
        return self.type.dtype

    @property
    def format(self) -> str:
        """The format: "csr", "csc" or "bsr"."""
        return self.type.format

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return 2

    @property
    def shape(self) -> Tensor:
        """The symbolic shape."""
        return shape(self)

    @property
    def size(self) -> Tensor:
        """The number of stored entries."""
        return _dense_function("csm_data")(self).size

    @property
    def T(self) -> Sparse:
        """The transpose, which has the other format."""
        return sparse_function("transpose")(self)

    @overload
    def __add__(self, other: Sparse | SciPyMatrix) -> Sparse: ...
    @overload
    def __add__(self, other: Dense) -> Tensor: ...
    def __add__(self, other: OperandLike) -> Operand:
        return _mixed_function("add")(self, other)

    @overload
    def __sub__(self, other: Sparse | SciPyMatrix) -> Sparse: ...
    @overload
    def __sub__(self, other: Dense) -> Tensor: ...
    def __sub__(self, other: OperandLike) -> Operand:
        return _mixed_function("sub")(self, other)

    def __radd__(self, other: OperandLike) -> Operand:
        return _mixed_function("add")(other, self)

    def __rsub__(self, other: OperandLike) -> Operand:
        return _mixed_function("sub")(other, self)

    def __mul__(self, other: OperandLike) -> Sparse:
        return sparse_function("mul")(self, other)

    def __rmul__(self, other: OperandLike) -> Sparse:
        return sparse_function("mul")(other, self)

    def __matmul__(self, other: OperandLike) -> Tensor:
        return _dense_function("dot")(self, other)

    def __rmatmul__(self, other: OperandLike) -> Tensor:
        return _dense_function("dot")(other, self)

    def __lt__(self, other: OperandLike) -> Operand:
        return _mixed_function("lt")(self, other)

    def __le__(self, other: OperandLike) -> Operand:
        return _mixed_function("le")(self, other)

    def __gt__(self, other: OperandLike) -> Operand:
        return _mixed_function("gt")(self, other)

    def __ge__(self, other: OperandLike) -> Operand:
        return _mixed_function("ge")(self, other)

    def __neg__(self) -> Sparse:
        return sparse_function("neg")(self)

    @overload
    def __getitem__(self, index: slice | tuple[slice, Index] | tuple[Index, slice]) -> Sparse: ...
    @overload
    def __getitem__(self, index: Index) -> Operand: ...
    def __getitem__(self, index: Index) -> Operand:
        return _mixed_function("getitem")(self, index)

    def astype(self, dtype: DTypeLike) -> Sparse:
        """Return this matrix with another dtype."""
        return sparse_function("cast")(self, dtype)

    def sum(self, axis: int | None = None, sparse_grad: bool = False) -> Tensor:
        """Return the dense sum along `axis`. `sparse_grad` makes the gradient structured."""
        return _dense_function("sp_sum")(self, axis, sparse_grad)

    def toarray(self) -> Tensor:
        """Return this matrix as a tensor. The gradient is structured."""
        return _dense_function("dense_from_sparse")(self)

    def dot(self, y: OperandLike) -> Tensor:
        """Return the dense product with a matrix or a vector."""
        return _dense_function("dot")(self, y)

    def zeros_like(self, dtype: DTypeLike | None = None) -> Sparse:
        """Return a matrix of this shape, without entries."""
        return sparse_function("sp_zeros_like")(self).astype(dtype or self.dtype)

    def __iter__(self) -> NoReturn:
        raise TypeError(f"cannot iterate over the sparse matrix {self}")


class SparseVariable(_sparse_py_operators, Variable):
    """A symbolic sparse matrix."""

    type: SparseType
    owner: Apply[Operand] | None


# `Sparse` is any sparse variable, constant or shared variable, as `Tensor` is any tensor.
if TYPE_CHECKING:
    Sparse = SparseVariable
else:
    Sparse = _sparse_py_operators

#: What sparse ops take and give.
Operand: TypeAlias = Sparse | Tensor
#: What converts to a sparse variable, and what converts to that or to a tensor.
SparseLike: TypeAlias = Variable | Apply | SciPyMatrix
OperandLike: TypeAlias = TensorLike | SciPyMatrix
#: What is surely not sparse.
Dense: TypeAlias = Tensor | Array | np.generic | complex


class SparseConstant(Sparse, Constant):
    """A symbolic sparse matrix whose value is fixed."""

    data: Matrix

    if TYPE_CHECKING:

        def __init__(self, type: SparseType, data: object, name: str | None = None) -> None: ...

    def signature(self) -> Hashable:
        x = self.data
        digests = [hashlib.sha256(a.tobytes()).digest() for a in (x.data, x.indices, x.indptr)]
        return self.type, x.shape, *digests

    def __str__(self) -> str:
        x = self.data
        return self.name or f"SparseConstant{{{x.format},{x.dtype},shape={x.shape},nnz={x.nnz}}}"


class SparseTensorSharedVariable(Sparse, SharedVariable[Matrix]):
    """A shared sparse matrix."""

    if TYPE_CHECKING:

        def __init__(
            self,
            name: str | None,
            type: SparseType,
            value: object,
            strict: bool,
            allow_downcast: bool | None = None,
            container: Container | None = None,
        ) -> None: ...

    def zero(self, borrow: bool = False) -> None:
        """Set the stored entries to zero, in their present memory if `borrow`."""
        value = self.get_value(borrow)
        value.data[...] = 0
        self.container.value = value


SparseType.Variable, SparseType.Constant = SparseVariable, SparseConstant


def _is_sparse_variable(x: object) -> TypeIs[Sparse]:
    return isinstance(getattr(x, "type", None), SparseType)


def _is_dense_variable(x: object) -> TypeIs[Tensor]:
    return isinstance(getattr(x, "type", None), TensorType)


def _type_of(value: object, format: str | None = None) -> SparseType:
    if not issparse(value):
        raise TypeError(f"expected a sparse matrix, got a {type(value).__name__}")
    own = value.format if value.format in sparse_formats else "csr"
    return SparseType(format or own, "uint8" if value.dtype == bool else value.dtype)


def _marked(var: VariableT, value: object) -> VariableT:
    return as_truth(var) if issparse(value) and value.dtype == bool else var


def constant(x: object, name: str | None = None) -> SparseConstant:
    """Return a copy of a SciPy matrix as a constant. Formats other than CSC become CSR."""
    kind = _type_of(x)
    return add_tag_trace(_marked(SparseConstant(kind, kind.filter(x).copy(), name), x))


def sparse_constructor(
    value: object,
    name: str | None = None,
    strict: bool = False,
    allow_downcast: bool | None = None,
    borrow: bool = False,
    format: str | None = None,
) -> SparseTensorSharedVariable:
    """Share a SciPy matrix. Formats other than CSC become CSR, unless `format` is given."""
    kind = _type_of(value, format)
    x = kind.filter(value)
    var = SparseTensorSharedVariable(name, kind, x if borrow else x.copy(), strict, allow_downcast)
    return _marked(var, value)


def as_sparse_variable(x: object, name: str | None = None) -> Sparse:
    """Return a sparse variable as it is, but BSR as CSR, and a SciPy matrix as a constant."""
    x = x.default_output() if isinstance(x, Apply) else x
    if not isinstance(x, Variable):
        return constant(x, name)
    if not _is_sparse_variable(x):
        raise TypeError(f"expected a sparse matrix, but {x} is a {x.type}")
    return sparse_function("reformatted")(x, "csr") if x.format == "bsr" else x


def as_sparse_or_tensor_variable(x: object, name: str | None = None) -> Operand:
    """Return `x` as a sparse variable if it is sparse, and otherwise as a tensor."""
    x = x.default_output() if isinstance(x, Apply) else x
    is_sparse = issparse(x) or _is_sparse_variable(x)
    return as_sparse_variable(x, name) if is_sparse else as_tensor_variable(x, name)


def matrix(format: str, name: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Return a new sparse variable. The dtype is ``floatX`` by default."""
    return SparseType(format, dtype or config.floatX)(name)


def csc_matrix(name: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Return a new variable for matrices stored column by column."""
    return matrix("csc", name, dtype)


def csr_matrix(name: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Return a new variable for matrices stored row by row."""
    return matrix("csr", name, dtype)


def bsr_matrix(name: str | None = None, dtype: DTypeLike | None = None) -> Sparse:
    """Return a new variable for matrices stored in blocks. Ops work on a CSR copy."""
    return matrix("bsr", name, dtype)


as_sparse = as_sparse_variable
bsr_dmatrix, bsr_fmatrix = SparseType("bsr", "float64"), SparseType("bsr", "float32")
csc_dmatrix, csr_dmatrix = SparseType("csc", "float64"), SparseType("csr", "float64")
csc_fmatrix, csr_fmatrix = SparseType("csc", "float32"), SparseType("csr", "float32")
for _kind in (bsr_dmatrix, bsr_fmatrix, csc_dmatrix, csc_fmatrix, csr_dmatrix, csr_fmatrix):
    describe(
        _kind, f"The type of {_kind.format} matrices of {_kind.dtype}. Call it for a variable."
    )

"""SciPy's compressed matrices: checking them, and reading them without changing them."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np
import scipy.sparse

from theano.gof.hints import Array

if TYPE_CHECKING:
    from typing_extensions import TypeIs

    def issparse(x: object) -> TypeIs[Matrix]: ...
else:
    issparse = scipy.sparse.issparse


class SciPyMatrix(Protocol):
    """A sparse matrix or array of SciPy, in any format."""

    def tocsr(self) -> object: ...


class Matrix(Protocol):
    """What is used here of SciPy's compressed matrices, for which SciPy declares no types."""

    data: Array
    indices: Array
    indptr: Array
    format: str
    dtype: np.dtype
    shape: tuple[int, int]
    ndim: int
    nnz: int
    has_canonical_format: bool

    def __getitem__(self, index: object) -> Matrix: ...
    def __add__(self, other: Matrix) -> Matrix: ...
    def __gt__(self, other: Matrix) -> Matrix: ...
    def __ne__(self, other: Matrix) -> Matrix: ...  # type: ignore[override]
    def __matmul__(self, other: Value) -> Value: ...
    def __rmatmul__(self, other: Array) -> Array: ...
    def multiply(self, other: Matrix) -> Matrix: ...
    def asformat(self, format: str) -> Matrix: ...
    def tocsr(self) -> Matrix: ...
    def copy(self) -> Matrix: ...
    def transpose(self) -> Matrix: ...
    def sorted_indices(self) -> Matrix: ...
    def toarray(self) -> Array: ...
    def diagonal(self) -> Array: ...
    def sum(self, axis: int) -> Array: ...
    def check_format(self, full_check: bool) -> None: ...
    def sum_duplicates(self) -> None: ...
    def eliminate_zeros(self) -> None: ...


#: The value of a sparse variable or of a tensor.
Value: TypeAlias = Matrix | Array
Shape: TypeAlias = Sequence[int] | Array

CLASSES: dict[str, Callable[..., Matrix]] = {
    "csc": scipy.sparse.csc_matrix,
    "csr": scipy.sparse.csr_matrix,
}
#: The formats of variables. Ops compute on a CSR copy of a BSR matrix.
ALL_CLASSES: dict[str, Callable[..., Matrix]] = {**CLASSES, "bsr": scipy.sparse.bsr_matrix}
#: The axis along which ``indptr`` runs.
MAJOR_AXIS = {"csr": 0, "csc": 1}
TRANSPOSED = {"csr": "csc", "csc": "csr"}
LARGEST_INT32 = 2**31 - 1
_INT32 = np.dtype(np.int32)


def check_structure(format: str, data: Array, indices: Array, indptr: Array, shape: Shape) -> None:
    """Raise ValueError unless the parts make a matrix. SciPy would read out of bounds."""
    problem = _problem(MAJOR_AXIS[format], data, indices, indptr, shape)
    if problem:
        raise ValueError(f"malformed {format} matrix of shape {tuple(map(int, shape))}: {problem}")


def _problem(axis: int, data: Array, indices: Array, indptr: Array, shape: Shape) -> str | None:
    if len(shape) != 2 or min(shape) < 0:
        return "the shape must be two lengths"
    if not data.ndim == indices.ndim == indptr.ndim == 1:
        return "data, indices and indptr must be vectors"
    if indices.dtype.kind not in "iu" or indptr.dtype.kind not in "iu":
        return "indices and indptr must hold integers"
    if len(indptr) != shape[axis] + 1:
        return f"indptr has {len(indptr)} items instead of {shape[axis] + 1}"
    if len(data) != len(indices):
        return f"it has {len(data)} values but {len(indices)} indices"
    count = indptr.item(-1)
    if indptr.item(0) or count > len(indices) or np.count_nonzero(indptr[1:] < indptr[:-1]):
        return f"indptr must start at 0, never decrease, and end at {len(indices)} at most"
    used, limit = indices[:count], int(shape[1 - axis])
    # Read as unsigned, a negative index is too large, so one pass finds both faults.
    is_narrow = used.dtype == _INT32 and limit <= LARGEST_INT32
    used = used.view(np.uint32) if is_narrow else np.asarray(used, np.int64).view(np.uint64)
    if count and int(np.maximum.reduce(used)) >= limit:
        return f"an index is out of range for an axis of length {shape[1 - axis]}"
    return None


def assembled(format: str, data: Array, indices: Array, indptr: Array, shape: Shape) -> Matrix:
    """Return the matrix of checked parts, with indices of 32 bits if that is enough."""
    count, shape = int(indptr[-1]), tuple(map(int, shape))
    width = np.int32 if max(count, *shape) <= LARGEST_INT32 else np.int64
    parts = data[:count], np.asarray(indices[:count], width), np.asarray(indptr, width)
    return CLASSES[format](parts, shape)


def checked(x: Matrix) -> Matrix:
    """Return any of SciPy's matrices or arrays as a well-formed CSR or CSC matrix."""
    if x.ndim != 2:
        raise TypeError(f"a sparse matrix has 2 dimensions, got one of shape {x.shape}")
    if x.format == "coo":
        places = x.row, x.col  # type: ignore[attr-defined]
        x = scipy.sparse.coo_matrix((x.data, places), x.shape)  # this checks the indices
    elif x.format == "bsr":
        x = x.copy()
        x.check_format(full_check=True)
    x = x if x.format in CLASSES else x.tocsr()
    parts = x.format, x.data, x.indices, x.indptr, x.shape
    check_structure(*parts)
    is_narrow = x.indices.dtype == x.indptr.dtype == _INT32
    is_ready = type(x) is CLASSES[x.format] and is_narrow and x.indptr.item(-1) == len(x.data)
    return x if is_ready else assembled(*parts)


def merged(x: Matrix) -> Matrix:
    """Return `x` with sorted indices and its duplicates summed: itself, or else a copy."""
    if not x.has_canonical_format:
        x = x.copy()
        x.sum_duplicates()
    return x


def refilled(x: Matrix, data: np.ndarray) -> Matrix:
    """Return a matrix that holds `data` at a copy of the positions of `x`."""
    result = copy.copy(x)  # far quicker than the constructor
    result.data = np.ascontiguousarray(data)
    result.indices, result.indptr = x.indices.copy(), x.indptr.copy()
    return result


def converted(x: Matrix, dtype: str) -> Matrix:
    """Return `x` with another dtype. SciPy's ``astype`` would also reorder its entries."""
    if x.dtype == dtype:
        return x
    return refilled(x, (x.data if dtype.startswith("complex") else x.data.real).astype(dtype))


def positions(x: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the column of each stored entry."""
    major = np.repeat(np.arange(len(x.indptr) - 1), np.diff(x.indptr))
    minor = x.indices.astype(np.int64)
    return (major, minor) if x.format == "csr" else (minor, major)


def entries(x: Value, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Return the items of the sparse or dense `x` at some positions, as a vector."""
    return np.asarray(x[rows, columns]).ravel() if len(rows) else np.zeros(0, x.dtype)


def check_same_shape(x: Value, y: Value) -> None:
    """Raise ValueError unless two matrices have one shape."""
    if x.shape != y.shape:
        raise ValueError(f"Shape mismatch: the matrices have shapes {x.shape} and {y.shape}")


def same_positions(x: Matrix, y: Matrix) -> bool:
    """Tell whether two matrices store the same positions in the same order."""
    return (
        (x.format, x.shape) == (y.format, y.shape)
        and np.array_equal(x.indptr, y.indptr)
        and np.array_equal(x.indices, y.indices)
    )

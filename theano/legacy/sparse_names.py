"""Names of the original's sparse package that nothing here needs."""

from __future__ import annotations

import hashlib

import scipy.sparse

from theano.sparse import elemwise
from theano.tensor.recipes import recipe

enable_sparse = True
AddSD = recipe("AddSD", elemwise.add_s_d)
ColScaleCSC = recipe("ColScaleCSC", elemwise.col_scale)
RowScaleCSC = recipe("RowScaleCSC", elemwise.row_scale)
# Each comparison had an op for two sparse operands, and one for a sparse and a dense one.
for _name, _function in dict(
    equal=elemwise.eq,
    not_equal=elemwise.neq,
    less_than=elemwise.lt,
    less_equal=elemwise.le,
    greater_than=elemwise.gt,
    greater_equal=elemwise.ge,
).items():
    for _second in "sd":
        _class = f"{_name.title().replace('_', '')}S{_second.upper()}"
        globals().update({_class: recipe(_class, _function), f"{_name}_s_{_second}": _function})


def hash_from_sparse(data: scipy.sparse.csr_matrix) -> str:
    """Return a digest of a compressed sparse matrix, as it is stored."""
    arrays = b"".join(part.tobytes() for part in (data.data, data.indices, data.indptr))
    return hashlib.sha256(f"{data.format}{data.shape}{data.dtype}".encode() + arrays).hexdigest()

"""Symbolic sparse matrices, whose values are SciPy's CSR and CSC matrices."""

from theano.sparse import basic, rewrites
from theano.sparse.basic import *
from theano.sparse.basic import _is_dense_variable, _is_sparse_variable
from theano.sparse.type import sparse_constructor as shared
from theano.sparse.type import sparse_function as _sparse_function

_sparse_function.fill(vars(basic).__getitem__)

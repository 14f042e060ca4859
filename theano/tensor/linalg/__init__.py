"""Linear algebra on LAPACK. Here with NumPy's signatures; `nlinalg` and `slinalg` have the ops."""

from theano.tensor.linalg import reuse, rewrites
from theano.tensor.standard.matrices import *

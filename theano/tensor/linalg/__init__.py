"""Linear algebra on LAPACK. Programs reach it through `nlinalg` and `slinalg`."""

from theano.tensor.linalg import rewrites

"""Convolution by sparse products (``sp``), and random sparse matrices (``sp2``)."""

from theano.sparse.sandbox import sp, sp2

"""The commonest functions of linear algebra, and the hint `psd`."""

from theano.sandbox.linalg import ops
from theano.sandbox.linalg.ops import *

"""Products with a logarithm that are zero where the factor is."""

from theano.scalar import activations
from theano.tensor.elemwise import elemwise_of

xlogx, xlogy0 = elemwise_of(activations.xlogx), elemwise_of(activations.xlogy0)

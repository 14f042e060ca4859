"""Signal processing: convolution of plain images, and pooling."""

from theano.tensor.signal import conv, downsample, pool

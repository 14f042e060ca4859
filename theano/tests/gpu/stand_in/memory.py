"""Reads the pointers that cffi gives to a stand-in."""

import numpy as np

from theano.gpu.drivers.vendor import number


def at(pointer, dtype, shape, steps=None):
    """Return the memory at `pointer` as an array, with `steps` in items."""
    dtype = np.dtype(dtype)
    strides = steps and tuple(step * dtype.itemsize for step in steps)
    interface = dict(shape=tuple(shape), strides=strides, typestr=dtype.str, version=3)
    holder = type("Memory", (), {"__array_interface__": dict(interface, data=(number(pointer), 0))})
    return np.asarray(holder())

"""What ``from theano.tensor import *`` brings.

Old programs write that after ``from numpy import *`` or ``import math``. So it leaves out the
modules that the original did not have, and the names that the facade imports after this module.
"""

from __future__ import annotations

import inspect
import sys

_MODULES = """
    blas blas_c elemwise extra_ops fft inplace io nlinalg nnet raw_random shared_randomstreams
    sharedvar signal slinalg subtensor type type_other utils xlogx
""".split()

names = [
    name
    for name, value in vars(sys.modules["theano.tensor"]).items()
    if not name.startswith("_") and (name in _MODULES or not inspect.ismodule(value))
]

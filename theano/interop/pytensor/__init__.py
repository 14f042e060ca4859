"""A back end for PyTensor, and so for PyMC. It needs the extra ``pytensor``."""

from theano.interop.pytensor import (
    elementwise,
    indexing,
    inner_graphs,
    linalg,
    loops,
    reductions,
    shapes,
    sparse,
)
from theano.interop.pytensor.linker import TheanoLinker as TheanoLinker, mode as mode
from theano.interop.pytensor.report import fallbacks as fallbacks
from theano.interop.pytensor.sampling import compile_for_nutpie as compile_for_nutpie

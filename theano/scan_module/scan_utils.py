"""Tools that programs look for beside scan."""

from theano.compile.substitute import clone
from theano.gof.compare import equal_computations
from theano.scan_module.arguments import until

__all__ = ["clone", "equal_computations", "until"]

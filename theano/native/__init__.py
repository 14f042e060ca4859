"""The C runtime, built when the package is installed. `runtime` is None if that failed."""

from theano.native.extension import problem as problem, runtime as runtime

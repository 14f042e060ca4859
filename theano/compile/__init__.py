"""Turning graphs into callable functions."""

from theano.compile import function_module, io, mode, sharedvalue
from theano.compile.builders import OpFromGraph
from theano.compile.copies import DeepCopyOp, ViewOp, deep_copy_op, view_op
from theano.compile.function import function, pfunc
from theano.compile.function_module import Function
from theano.compile.io import In, Out, Param, SymbolicInput, SymbolicOutput
from theano.compile.maker import FunctionMaker, UnusedInputError
from theano.compile.mode import (
    FAST_COMPILE,
    FAST_RUN,
    Mode,
    get_default_mode,
    get_mode,
    optdb,
    predefined_linkers,
    predefined_modes,
    predefined_optimizers,
    register_mode,
)
from theano.compile.monitormode import MonitorMode
from theano.compile.sharedvalue import SharedVariable, shared, shared_constructor

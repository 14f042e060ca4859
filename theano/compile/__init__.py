"""Turning graphs into callable functions."""

from theano.compile import function_module, io, mode, sharedvalue
from theano.compile.builders import OpFromGraph
from theano.compile.copies import DeepCopyOp, ViewOp, deep_copy_op, view_op
from theano.compile.from_function import FromFunctionOp, as_op
from theano.compile.function import function, function_dump, pfunc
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
from theano.compile.profiling import ProfileStats
from theano.compile.sharedvalue import SharedVariable, shared, shared_constructor
from theano.compile.type_code import (
    register_deep_copy_op_c_code,
    register_rebroadcast_c_code,
    register_shape_c_code,
    register_shape_i_c_code,
    register_specify_shape_c_code,
    register_view_op_c_code,
)
from theano.gof.utils import on_demand as _on_demand

__getattr__ = _on_demand(
    __name__,
    {
        **dict.fromkeys(["debugmode", "nanguardmode", "profilemode"], ""),
        **dict.fromkeys("Component External Member Method Module ModuleInstance".split(), "module"),
        "module": "",
        "DebugMode": "debugmode",
        "NanGuardMode": "nanguardmode",
        "ProfileMode": "profilemode",
    },
)

"""Turning graphs into callable functions."""

import typing as _typing

from theano.compile import function_module, io, mode, sharedvalue
from theano.compile.builders import OpFromGraph as OpFromGraph
from theano.compile.copies import (
    DeepCopyOp as DeepCopyOp,
    ViewOp as ViewOp,
    deep_copy_op as deep_copy_op,
    view_op as view_op,
)
from theano.compile.from_function import FromFunctionOp as FromFunctionOp, as_op as as_op
from theano.compile.function import (
    function as function,
    function_dump as function_dump,
    pfunc as pfunc,
)
from theano.compile.function_module import Function as Function
from theano.compile.io import (
    In as In,
    Out as Out,
    Param as Param,
    SymbolicInput as SymbolicInput,
    SymbolicOutput as SymbolicOutput,
)
from theano.compile.maker import (
    FunctionMaker as FunctionMaker,
    UnusedInputError as UnusedInputError,
)
from theano.compile.mode import (
    FAST_COMPILE as FAST_COMPILE,
    FAST_RUN as FAST_RUN,
    Mode as Mode,
    get_default_mode as get_default_mode,
    get_mode as get_mode,
    optdb as optdb,
    predefined_linkers as predefined_linkers,
    predefined_modes as predefined_modes,
    predefined_optimizers as predefined_optimizers,
    register_mode as register_mode,
)
from theano.compile.monitormode import MonitorMode as MonitorMode
from theano.compile.profiling import ProfileStats as ProfileStats
from theano.compile.sharedvalue import (
    SharedVariable as SharedVariable,
    shared as shared,
    shared_constructor as shared_constructor,
)
from theano.compile.type_code import (
    register_deep_copy_op_c_code as register_deep_copy_op_c_code,
    register_rebroadcast_c_code as register_rebroadcast_c_code,
    register_shape_c_code as register_shape_c_code,
    register_shape_i_c_code as register_shape_i_c_code,
    register_specify_shape_c_code as register_specify_shape_c_code,
    register_view_op_c_code as register_view_op_c_code,
)
from theano.gof.utils import on_demand as _on_demand

if _typing.TYPE_CHECKING:
    from theano.compile import debugmode, module, nanguardmode, profilemode
    from theano.compile.debugmode import DebugMode as DebugMode
    from theano.compile.module import (
        Component as Component,
        External as External,
        Member as Member,
        Method as Method,
        Module as Module,
    )
    from theano.compile.module_instance import ModuleInstance as ModuleInstance
    from theano.compile.nanguardmode import NanGuardMode as NanGuardMode
    from theano.compile.profilemode import ProfileMode as ProfileMode
else:
    __getattr__ = _on_demand(
        __name__,
        {
            **dict.fromkeys(["debugmode", "nanguardmode", "profilemode"], ""),
            **dict.fromkeys(
                "Component External Member Method Module ModuleInstance".split(), "module"
            ),
            "module": "",
            "DebugMode": "debugmode",
            "NanGuardMode": "nanguardmode",
            "ProfileMode": "profilemode",
        },
    )

"""Theano: define, differentiate, compile and run expressions of arrays."""

import theano  # some libraries write `from theano import theano`
from theano import (
    compile,
    gof,
    gradient,
    ifelse,
    printing,
    sandbox,
    scalar,
    scan_module,
    tensor,
)
from theano.compile import (
    In,
    Mode,
    Out,
    Param,
    ProfileStats,
    SymbolicInput,
    SymbolicOutput,
    as_op,
    function,
    function_dump,
)
from theano.compile.builders import OpFromGraph
from theano.compile.substitute import clone
from theano.configdefaults import config
from theano.configparser import change_flags
from theano.dispatch import dot, shared, sparse_grad
from theano.gof import (
    Apply,
    CLinker,
    Constant,
    Container,
    FunctionGraph,
    Generic,
    InconsistencyError,
    Linker,
    Op,
    OpWiseCLinker,
    PerformLinker,
    Type,
    Variable,
    generic,
)
from theano.gof.utils import on_demand as _on_demand
from theano.gradient import Lop, Rop, grad, subgraph_grad
from theano.printing import pp, pprint
from theano.scan_module import foldl, foldr, map, reduce, scan, scan_checkpoints
from theano.selftest import test
from theano.tensor import get_scalar_constant_value
from theano.tensor.utils import _asarray
from theano.updates import OrderedUpdates
from theano.version import version as __version__

__getattr__ = _on_demand(
    __name__,
    {
        "ProfileMode": "compile",
        "d3viz": "",
        **dict.fromkeys(["distributed", "gpu", "misc"], ""),
        **dict.fromkeys(["sparse", "tests", "typed_list"], ""),
        **dict.fromkeys(["Component", "External", "Member", "Method", "Module"], "compile"),
    },
)

from theano import startup as _startup  # noqa: E402 (it needs all the rest)

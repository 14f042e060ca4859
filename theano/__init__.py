"""Theano: define, differentiate, compile and run expressions of arrays."""

import typing as _typing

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
    In as In,
    Mode as Mode,
    Out as Out,
    Param as Param,
    ProfileStats as ProfileStats,
    SymbolicInput as SymbolicInput,
    SymbolicOutput as SymbolicOutput,
    as_op as as_op,
    function as function,
    function_dump as function_dump,
)
from theano.compile.builders import OpFromGraph as OpFromGraph
from theano.compile.recompute import recompute as recompute
from theano.compile.substitute import clone as clone
from theano.configdefaults import config as config
from theano.configparser import change_flags as change_flags
from theano.dispatch import dot as dot, shared as shared, sparse_grad as sparse_grad
from theano.gof import (
    Apply as Apply,
    CLinker as CLinker,
    Constant as Constant,
    Container as Container,
    FunctionGraph as FunctionGraph,
    Generic as Generic,
    InconsistencyError as InconsistencyError,
    Linker as Linker,
    Op as Op,
    OpWiseCLinker as OpWiseCLinker,
    PerformLinker as PerformLinker,
    Type as Type,
    Variable as Variable,
    generic as generic,
)
from theano.gof.utils import on_demand as _on_demand
from theano.gradient import (
    Lop as Lop,
    Rop as Rop,
    grad as grad,
    subgraph_grad as subgraph_grad,
    value_and_grad as value_and_grad,
)
from theano.printing import pp as pp, pprint as pprint
from theano.scan_module import (
    foldl as foldl,
    foldr as foldr,
    map as map,
    reduce as reduce,
    scan as scan,
    scan_checkpoints as scan_checkpoints,
    vmap as vmap,
)
from theano.selftest import test as test
from theano.tensor import get_scalar_constant_value as get_scalar_constant_value
from theano.tensor.utils import _asarray as _asarray
from theano.updates import OrderedUpdates as OrderedUpdates
from theano.version import version as __version__

if _typing.TYPE_CHECKING:
    from theano import d3viz, distributed, gpu, misc, sparse, typed_list
    from theano.compile import (
        Component as Component,
        External as External,
        Member as Member,
        Method as Method,
        Module as Module,
        ProfileMode as ProfileMode,
    )
else:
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

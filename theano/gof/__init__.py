"""Graphs, the optimizers that rewrite them, and the linkers that run them."""

from theano.gof import (
    cc,
    cmodule,
    compare,
    compilelock,
    destroyhandler,
    fg,
    graph,
    link,
    op,
    opt,
    optdb,
    params_type,
    toolbox,
    trace,
    type,
    utils,
    vm,
)
from theano.gof.c_types import CDataType, CEnumType, EnumList, EnumType
from theano.gof.compare import is_same_graph
from theano.gof.container import Container
from theano.gof.cop import COp, OpenMPOp
from theano.gof.destroyhandler import DestroyHandler
from theano.gof.fg import FunctionGraph, MissingInputError
from theano.gof.graph import Apply, Constant, Variable
from theano.gof.link import CLinker, Linker, OpWiseCLinker, PerformLinker, VM_Linker
from theano.gof.op import Op, PureOp
from theano.gof.opt import (
    EquilibriumOptimizer,
    LocalOptGroup,
    LocalOptimizer,
    MergeOptimizer,
    OpKeyOptimizer,
    Optimizer,
    SeqOptimizer,
    TopoOptimizer,
    local_optimizer,
    optimizer,
)
from theano.gof.optdb import DB, EquilibriumDB, Query, SequenceDB
from theano.gof.params_type import Params, ParamsType
from theano.gof.patterns import OpRemove, OpSub, PatternSub
from theano.gof.toolbox import (
    Bookkeeper,
    Feature,
    History,
    InconsistencyError,
    NodeFinder,
    PrintListener,
    ReplaceValidate,
    Validator,
)
from theano.gof.type import Generic, Type, generic
from theano.gof.utils import MethodNotDefined
from theano.gof.wraplinker import WrapLinker, WrapLinkerMany

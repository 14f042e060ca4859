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
from theano.gof.c_types import (
    CDataType as CDataType,
    CEnumType as CEnumType,
    EnumList as EnumList,
    EnumType as EnumType,
)
from theano.gof.compare import is_same_graph as is_same_graph
from theano.gof.container import Container as Container
from theano.gof.cop import COp as COp, OpenMPOp as OpenMPOp
from theano.gof.destroyhandler import DestroyHandler as DestroyHandler
from theano.gof.fg import FunctionGraph as FunctionGraph, MissingInputError as MissingInputError
from theano.gof.graph import Apply as Apply, Constant as Constant, Variable as Variable
from theano.gof.link import (
    CLinker as CLinker,
    Linker as Linker,
    OpWiseCLinker as OpWiseCLinker,
    PerformLinker as PerformLinker,
    VM_Linker as VM_Linker,
)
from theano.gof.op import Op as Op, PureOp as PureOp
from theano.gof.opt import (
    EquilibriumOptimizer as EquilibriumOptimizer,
    LocalOptGroup as LocalOptGroup,
    LocalOptimizer as LocalOptimizer,
    MergeOptimizer as MergeOptimizer,
    OpKeyOptimizer as OpKeyOptimizer,
    Optimizer as Optimizer,
    SeqOptimizer as SeqOptimizer,
    TopoOptimizer as TopoOptimizer,
    local_optimizer as local_optimizer,
    optimizer as optimizer,
)
from theano.gof.optdb import (
    DB as DB,
    EquilibriumDB as EquilibriumDB,
    Query as Query,
    SequenceDB as SequenceDB,
)
from theano.gof.params_type import Params as Params, ParamsType as ParamsType
from theano.gof.patterns import OpRemove as OpRemove, OpSub as OpSub, PatternSub as PatternSub
from theano.gof.toolbox import (
    Bookkeeper as Bookkeeper,
    Feature as Feature,
    History as History,
    InconsistencyError as InconsistencyError,
    NodeFinder as NodeFinder,
    PrintListener as PrintListener,
    ReplaceValidate as ReplaceValidate,
    Validator as Validator,
)
from theano.gof.type import Generic as Generic, Type as Type, generic as generic
from theano.gof.utils import MethodNotDefined as MethodNotDefined
from theano.gof.wraplinker import WrapLinker as WrapLinker, WrapLinkerMany as WrapLinkerMany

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

# Programs look for these in modules that they are built on, and that so cannot import them.
vars(vm).update(VM_Linker=VM_Linker)
vars(graph).update(is_same_graph=is_same_graph, equal_computations=compare.equal_computations)
vars(opt).update(is_same_graph_with_merge=compare.is_same_graph_with_merge)
vars(opt).update(OpRemove=OpRemove, OpSub=OpSub, PatternSub=PatternSub)
vars(opt).update(copy_stack_trace=trace.copy_stack_trace)
vars(op).update(COp=COp, OpenMPOp=OpenMPOp)
vars(type).update(CDataType=CDataType, CEnumType=CEnumType, EnumList=EnumList, EnumType=EnumType)
vars(link).update(WrapLinker=WrapLinker, WrapLinkerMany=WrapLinkerMany)
vars(utils).update(
    add_tag_trace=trace.add_tag_trace, simple_extract_stack=trace.simple_extract_stack
)

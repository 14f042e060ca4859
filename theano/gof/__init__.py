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
    toolbox,
    type,
    utils,
    vm,
)
from theano.gof.compare import is_same_graph
from theano.gof.container import Container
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
    Optimizer,
    SeqOptimizer,
    TopoOptimizer,
    local_optimizer,
    optimizer,
)
from theano.gof.optdb import DB, EquilibriumDB, Query, SequenceDB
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

# Programs look for these in modules that they are built on, and that so cannot import them.
vars(vm).update(VM_Linker=VM_Linker)
vars(graph).update(is_same_graph=is_same_graph, equal_computations=compare.equal_computations)
vars(opt).update(is_same_graph_with_merge=compare.is_same_graph_with_merge)

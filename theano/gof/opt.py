"""Optimizers: whole-graph passes, local rewrites, and the drivers that apply the latter."""

from __future__ import annotations

import logging
import sys
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from time import perf_counter
from typing import TYPE_CHECKING, Any, Literal, TextIO, TypeAlias

from theano.configdefaults import config
from theano.gof.destroyhandler import DestroyHandler
from theano.gof.fg import FunctionGraph
from theano.gof.graph import Apply, Constant, Variable, nodes_in_order
from theano.gof.hints import HasItems
from theano.gof.toolbox import Feature, InconsistencyError
from theano.gof.trace import not_recording
from theano.gof.utils import graph_optional, takes_graph_first

if TYPE_CHECKING:
    from theano.gof.op import Op

#: What a rewrite returns: a replacement or None for each output, a map from old to new, or None.
Replacements: TypeAlias = (
    Sequence[Variable | None] | HasItems[Variable, Variable] | Literal[False] | None
)
#: An op or a class of ops. None stands for all.
Track: TypeAlias = "Op | type | None"
#: Is given the exception, the optimizer that caught it, and what was being tried.
FailureCallback: TypeAlias = Callable[..., object]
Requirement: TypeAlias = Callable[[FunctionGraph], object]
#: A function of a node, or in Theano-PyMC's spelling of its graph and the node.
Transform: TypeAlias = Callable[..., Replacements]
_Candidates: TypeAlias = "tuple[list[LocalOptimizer], dict[LocalOptimizer, list[Op]]]"

_logger = logging.getLogger("theano.gof.opt")


class Named:
    """What global and local optimizers have in common."""

    name: str | None = None

    def add_requirements(self, fgraph: FunctionGraph) -> None:
        """Attach the features that this optimizer needs."""

    def parts(self) -> Sequence[Named]:
        """Return the optimizers that this one is made of."""
        return ()

    def print_summary(self, stream: TextIO | None = None, level: int = 0, depth: int = -1) -> None:
        """Print this optimizer and, `depth` levels deep, its parts."""
        print(f"{' ' * level}{type(self).__name__} {self.name or ''}", file=stream or sys.stdout)
        if depth != 0:
            for part in self.parts():
                part.print_summary(stream, level + 2, depth - 1)

    def __str__(self) -> str:
        return self.name or type(self).__name__


def report_failure(error: Exception, optimizer: object, node: Apply | None = None) -> None:
    """Deal with an optimizer that raised, as ``config.on_opt_error`` says."""
    if config.on_opt_error == "raise":
        raise error
    if config.on_opt_error == "pdb":
        import pdb

        pdb.post_mortem(error.__traceback__)
    elif config.on_opt_error == "warn":
        where = f" on {node}" if node else ""
        _logger.error("Skipping %s, which failed%s: %r", optimizer, where, error, exc_info=error)


class Optimizer(Named):
    """A pass over a whole FunctionGraph. A subclass supplies `apply`."""

    def apply(self, fgraph: FunctionGraph) -> object:
        """Edit `fgraph`, whose requirements are already attached."""

    def optimize(self, fgraph: FunctionGraph, *args: object, **kwargs: object) -> object:
        """Attach the requirements, then apply the pass."""
        with not_recording():
            self.add_requirements(fgraph)
            return self.apply(fgraph, *args, **kwargs)

    def __call__(self, fgraph: FunctionGraph) -> object:
        return self.optimize(fgraph)


class FromFunctionOptimizer(Optimizer):
    """A pass given as a function of the graph."""

    def __init__(self, fn: Callable[[FunctionGraph], object]) -> None:
        self.fn, self.name, self.__name__, self.__doc__ = fn, fn.__name__, fn.__name__, fn.__doc__

    def apply(self, fgraph: FunctionGraph) -> object:
        return self.fn(fgraph)


def optimizer(f: Callable[[FunctionGraph], object]) -> FromFunctionOptimizer:
    """Decorate a function of a FunctionGraph to make it an Optimizer."""
    return FromFunctionOptimizer(f)


class SeqOptimizer(Optimizer, list[Optimizer]):
    """Several passes, one after another."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self, *opts: Any, failure_callback: FailureCallback | None = None) -> None:
        list.__init__(self, opts[0] if len(opts) == 1 and type(opts[0]) in (list, tuple) else opts)
        self.failure_callback = failure_callback

    def parts(self) -> Sequence[Named]:
        return self

    def apply(self, fgraph: FunctionGraph) -> None:
        for step in self:
            start, size = perf_counter(), len(fgraph.apply_nodes)
            try:
                step.optimize(fgraph)
            except Exception as error:
                if self.failure_callback is None or getattr(step, "is_check", False):
                    raise
                self.failure_callback(error, self, step)
            if fgraph.profile and not isinstance(step, SeqOptimizer):
                seconds = perf_counter() - start
                fgraph.profile.stages.append((str(step), seconds, size, len(fgraph.apply_nodes)))

    @staticmethod
    def warn(exc: Exception, sequence: object, optimizer: object) -> None:
        """A failure callback that obeys ``config.on_opt_error``."""
        report_failure(exc, optimizer)


class LocalOptimizer(Named):
    """A rewrite of one node. A subclass supplies `transform`."""

    #: Whether it changes values on purpose, so that DebugMode should not compare them.
    is_approximate = False

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        if "transform" in vars(cls):
            cls.transform = graph_optional(cls.transform, 2)  # type: ignore[method-assign]

    def tracks(self) -> Sequence[Track] | None:
        """Return the ops and op classes that this may rewrite, or None for all."""
        return None

    def transform(self, node: Apply) -> Replacements:
        """Return replacements for the outputs (a list, or a dict from old to new), or None."""
        raise NotImplementedError(f"{self} has no transform")


class FromFunctionLocalOptimizer(LocalOptimizer):
    """A rewrite given as a function of the node."""

    def __init__(
        self,
        fn: Transform,
        tracks: Sequence[Track] | None = None,
        requirements: Iterable[Requirement] = (),
    ) -> None:
        self.fn, self._tracks, self.requirements = fn, tracks, requirements
        self.name, self.__name__, self.__doc__ = fn.__name__, fn.__name__, fn.__doc__
        if takes_graph_first(fn, 1):
            self.fn = lambda node: fn(node.fgraph, node)

    def tracks(self) -> Sequence[Track] | None:
        return self._tracks

    def transform(self, node: Apply) -> Replacements:
        return self.fn(node)

    def add_requirements(self, fgraph: FunctionGraph) -> None:
        for requirement in self.requirements:
            requirement(fgraph)


def local_optimizer(
    tracks: Sequence[Track] | None, inplace: bool = False, requirements: Sequence[Requirement] = ()
) -> Callable[[Transform], FromFunctionLocalOptimizer]:
    """Decorate a function of a node to make it a rewrite of the ops and op classes in `tracks`.

    A scalar op or its class also selects the nodes that apply it elementwise.
    """
    if inplace:
        requirements = (*requirements, lambda fgraph: fgraph.attach_feature(DestroyHandler()))
    return lambda fn: FromFunctionLocalOptimizer(fn, tracks, requirements)


class _Dispatch:
    """Finds the rewrites that track an op. It remembers classes, and so keeps no op alive."""

    def __init__(self, rewrites: Iterable[LocalOptimizer]) -> None:
        self._rewrites = [(rewrite, *_classes_and_ops(rewrite.tracks())) for rewrite in rewrites]
        self._found: dict[tuple[type, type], _Candidates] = {}

    def __call__(self, op: Op) -> list[LocalOptimizer]:
        inner = getattr(op, "scalar_op", op) if op.is_elementwise else op
        if (kinds := (type(op), type(inner))) not in self._found:
            self._found[kinds] = self._candidates(*kinds)
        candidates, only_for = self._found[kinds]
        if not only_for:
            return candidates
        return [
            r for r in candidates if r not in only_for or op in only_for[r] or inner in only_for[r]
        ]

    def _candidates(self, kind: type, inner: type) -> _Candidates:
        """Return the rewrites for ops of these classes, and which ops alone some of them track."""
        candidates, only_for = [], {}
        for rewrite, classes, ops in self._rewrites:
            if issubclass(kind, classes) or issubclass(inner, classes):
                candidates.append(rewrite)
            elif ops and any(
                isinstance(x, (kind, inner)) or issubclass(kind, type(x)) for x in ops
            ):
                candidates.append(rewrite)
                only_for[rewrite] = ops
        return candidates, only_for


def _classes_and_ops(tracks: Sequence[Track] | None) -> tuple[tuple[type, ...], list[Op]]:
    classes = [object if track is None else track for track in tracks or [None]]
    ops = [track for track in classes if not isinstance(track, type)]
    return tuple([track for track in classes if isinstance(track, type)]), ops


class LocalOptGroup(LocalOptimizer):
    """Several rewrites, of which the first that fires is taken."""

    def __init__(self, *optimizers: LocalOptimizer) -> None:
        self.opts, self._dispatch = optimizers, _Dispatch(optimizers)

    def parts(self) -> Sequence[Named]:
        return self.opts

    def add_requirements(self, fgraph: FunctionGraph) -> None:
        for rewrite in self.opts:
            rewrite.add_requirements(fgraph)

    def transform(self, node: Apply) -> Replacements:
        return next(filter(None, (r.transform(node) for r in self._dispatch(node.op))), None)


class _Worklist(Feature):
    """The nodes still to be visited. New nodes go first, so producers settle before consumers."""

    def __init__(self, nodes: Iterable[Apply], imports: bool, neighbours: bool) -> None:
        self.queue = deque(nodes)
        self.waiting = set(self.queue)
        self.fresh: list[Apply] = []
        self.imports, self.neighbours = imports, neighbours

    def _add(self, node: Apply | Literal["output"]) -> None:
        if node != "output" and node not in self.waiting:
            self.waiting.add(node)
            self.fresh.append(node)

    def on_import(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        if self.imports:
            self._add(node)

    def on_prune(self, function_graph: FunctionGraph, node: Apply, reason: object) -> None:
        # Many rewrites wait for a variable to have a single client.
        if self.neighbours:
            for var in node.inputs:
                if var.owner is not None and len(function_graph.uses[var]) == 1:
                    self._add(next(iter(function_graph.uses[var]))[0])

    def on_change_input(
        self,
        function_graph: FunctionGraph,
        node: Apply | Literal["output"],
        i: int,
        r: Variable,
        new_r: Variable,
        reason: object = None,
    ) -> None:
        if self.neighbours and node != "output" and node not in self.waiting:
            self._add(node)
            for out in node.outputs:
                for client, _ in function_graph.uses.get(out, ()):
                    self._add(client)

    def pop(self) -> Apply | None:
        """Return the next node, or None at the end."""
        if self.fresh:
            self.queue.extendleft(reversed(self.fresh))
            self.fresh.clear()
        if not self.queue:
            return None
        node = self.queue.popleft()
        self.waiting.discard(node)
        return node


class NavigatorOptimizer(Optimizer):
    """The base of passes that apply local rewrites node by node."""

    failure_callback: FailureCallback | None = None

    @staticmethod
    def warn(
        exc: Exception,
        nav: object,
        repl_pairs: object,
        local_opt: object,
        node: Apply | None = None,
    ) -> None:
        """A failure callback that obeys ``config.on_opt_error``."""
        report_failure(exc, local_opt, node)

    @staticmethod
    def warn_inplace(
        exc: Exception,
        nav: object,
        repl_pairs: object,
        local_opt: object,
        node: Apply | None = None,
    ) -> None:
        """The same as `warn`, but silent when a feature merely refused the replacement."""
        if not isinstance(exc, InconsistencyError):
            report_failure(exc, local_opt, node)

    def process_node(self, fgraph: FunctionGraph, node: Apply, lopt: LocalOptimizer) -> bool:
        """Try one rewrite on `node`, and tell whether the graph changed."""
        if fgraph.profile is None or not fgraph.profile.records_optimizer:
            return self._try(fgraph, node, lopt)
        start, record = perf_counter(), fgraph.profile.rewrites[str(lopt)]
        fired = self._try(fgraph, node, lopt)
        record[:] = record[0] + perf_counter() - start, record[1] + 1, record[2] + fired
        return fired

    def _try(self, fgraph: FunctionGraph, node: Apply, lopt: LocalOptimizer) -> bool:
        pairs: list[tuple[Variable, Variable]] = []
        if fgraph.refused and (lopt, node) in fgraph.refused:
            return False
        try:
            result = lopt.transform(node)
            if not result:
                return False
            found = (
                result.items()
                if hasattr(result, "items")
                else zip(node.outputs, result, strict=True)
            )
            pairs = [
                (old, new)
                for old, new in found
                if new is not None and new is not old and fgraph.uses.get(old)
            ]
            if pairs:
                fgraph.replace_all_validate(pairs, lopt)
        except Exception as error:
            if self.failure_callback is None:
                raise
            fgraph.refused.add((lopt, node))
            self.failure_callback(error, self, pairs, lopt, node)
            return False
        return bool(pairs)


class TopoOptimizer(NavigatorOptimizer):
    """Applies one rewrite to each node once, and to new nodes too unless `ignore_newtrees`."""

    def __init__(
        self,
        local_opt: LocalOptimizer,
        order: str = "in_to_out",
        ignore_newtrees: bool = False,
        failure_callback: FailureCallback | None = None,
    ) -> None:
        if order not in ("in_to_out", "out_to_in"):
            raise ValueError(f"order must be 'in_to_out' or 'out_to_in', got {order!r}")
        self.local_opt, self.order, self.ignore_newtrees = local_opt, order, ignore_newtrees
        self.failure_callback = failure_callback

    def parts(self) -> Sequence[Named]:
        return [self.local_opt]

    def add_requirements(self, fgraph: FunctionGraph) -> None:
        self.local_opt.add_requirements(fgraph)

    def apply(self, fgraph: FunctionGraph) -> None:
        nodes = nodes_in_order((), fgraph.outputs)[:: 1 if self.order == "in_to_out" else -1]
        work, dispatch = (
            _Worklist(nodes, not self.ignore_newtrees, False),
            _Dispatch([self.local_opt]),
        )
        fgraph.attach_feature(work)
        try:
            while node := work.pop():
                if node in fgraph.apply_nodes and dispatch(node.op):
                    self.process_node(fgraph, node, self.local_opt)
        finally:
            fgraph.remove_feature(work)


class OpKeyOptimizer(TopoOptimizer):
    """A TopoOptimizer, which visits only the nodes that its rewrite tracks anyway."""

    def __init__(
        self,
        local_opt: LocalOptimizer,
        ignore_newtrees: bool = False,
        failure_callback: FailureCallback | None = None,
    ) -> None:
        super().__init__(local_opt, "in_to_out", ignore_newtrees, failure_callback)


def _topo_pass(order: str, rewrites: Sequence[LocalOptimizer], name: str | None) -> TopoOptimizer:
    rewrite = rewrites[0] if len(rewrites) == 1 else LocalOptGroup(*rewrites)
    result = TopoOptimizer(rewrite, order, failure_callback=TopoOptimizer.warn_inplace)
    result.name = name
    return result


def in2out(*local_opts: LocalOptimizer, name: str | None = None) -> TopoOptimizer:
    """Return a pass that applies the rewrites from the inputs to the outputs."""
    return _topo_pass("in_to_out", local_opts, name)


def out2in(*local_opts: LocalOptimizer, name: str | None = None) -> TopoOptimizer:
    """Return a pass that applies the rewrites from the outputs to the inputs."""
    return _topo_pass("out_to_in", local_opts, name)


class _Merger:
    """Replaces a node or constant by an equal one seen earlier, found by hashing."""

    def __init__(self, fgraph: FunctionGraph) -> None:
        self.fgraph = fgraph
        self.nodes: dict[Hashable, Apply] = {}
        self.constants: dict[Hashable, Constant] = {}
        self.signatures: dict[Constant, Hashable] = {}

    def visit(self, node: Apply) -> bool:
        """Merge the constant inputs of `node`, then `node`; tell whether it has gone."""
        for var in list(node.inputs):
            if isinstance(var, Constant) and var.fgraph is self.fgraph:
                if var not in self.signatures:
                    self.signatures[var] = var.signature()
                first = self.constants.setdefault(self.signatures[var], var)
                if first is not var:
                    self._replace([(var, first)])
        key = (node.op, *node.inputs)
        try:
            twin = self.nodes.setdefault(key, node)
        except (TypeError, ValueError):  # a user's op with an array among its __props__
            return False
        if twin is node:
            return False
        if twin in self.fgraph.apply_nodes and twin.inputs == node.inputs:
            same_types = all(a.type == b.type for a, b in zip(node.outputs, twin.outputs))
            return same_types and self._replace(list(zip(node.outputs, twin.outputs)))
        self.nodes[key] = node
        return False

    def _replace(self, pairs: list[tuple[Variable, Variable]]) -> bool:
        try:
            self.fgraph.replace_all_validate(pairs, "MergeOptimizer")
        except InconsistencyError:
            return False
        return True


class MergeOptimizer(Optimizer):
    """Computes equal nodes once."""

    def apply(self, fgraph: FunctionGraph) -> None:
        merger = _Merger(fgraph)
        for node in nodes_in_order((), fgraph.outputs):
            merger.visit(node)


merge_optimizer = MergeOptimizer()


class EquilibriumOptimizer(NavigatorOptimizer):
    """Applies rewrites until none fires, revisiting only the nodes near each change.

    Equal nodes are merged on the way if a MergeOptimizer is among `optimizers`. Other global
    passes run before each round. `ignore_newtrees` and `tracks_on_change_inputs` have no effect.
    """

    def __init__(
        self,
        optimizers: Iterable[Optimizer | LocalOptimizer],
        failure_callback: FailureCallback | None = None,
        ignore_newtrees: bool = True,
        tracks_on_change_inputs: bool = False,
        max_use_ratio: float | None = None,
        final_optimizers: Iterable[Optimizer] | None = None,
        cleanup_optimizers: Iterable[Optimizer] | None = None,
    ) -> None:
        self.optimizers = [*optimizers, *(final_optimizers or ()), *(cleanup_optimizers or ())]
        self.failure_callback, self.max_use_ratio = failure_callback, max_use_ratio

    def parts(self) -> Sequence[Named]:
        return self.optimizers

    def add_requirements(self, fgraph: FunctionGraph) -> None:
        for part in self.optimizers:
            part.add_requirements(fgraph)

    def apply(self, fgraph: FunctionGraph) -> None:
        dispatch = _Dispatch(o for o in self.optimizers if isinstance(o, LocalOptimizer))
        passes = [o for o in self.optimizers if not isinstance(o, (LocalOptimizer, MergeOptimizer))]
        merges = any(isinstance(o, MergeOptimizer) for o in self.optimizers)
        merger = _Merger(fgraph) if merges else None
        limit = (self.max_use_ratio or config.optdb.max_use_ratio) * (len(fgraph.apply_nodes) + 20)
        counts: Counter[Named] = Counter()
        work = _Worklist(nodes_in_order((), fgraph.outputs), True, True)
        fgraph.attach_feature(work)
        try:
            while True:
                for step in passes:
                    step.apply(fgraph)
                if not (work.queue or work.fresh):
                    return
                while node := work.pop():
                    if node not in fgraph.apply_nodes or (merger and merger.visit(node)):
                        continue
                    for rewrite in dispatch(node.op):
                        if self.process_node(fgraph, node, rewrite):
                            counts[rewrite] += 1
                            if counts[rewrite] > limit:
                                return report_failure(
                                    RuntimeError(f"{rewrite} never settles"), self
                                )
                            break
                counts[self] += 1
                if counts[self] > limit:
                    return report_failure(RuntimeError("a global pass never settles"), self)
        finally:
            fgraph.remove_feature(work)

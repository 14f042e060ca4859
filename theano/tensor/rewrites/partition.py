"""Decides which elementwise nodes and reductions share a loop.

A node's *space* is the tuple of the lengths that it loops over, as symbols. In a group, every
space is a prefix of the widest, and a value passes from one node to another only along a *prefix
edge*: its axes are the first of its consumer's loop. A reduction passes its result on only if it
is along the last axis, which gives one value for each row.

Every group and every other node has a rank, and each edge that leaves one leads to a higher rank.
So merging within a rank, or up to the rank of the earliest consumer, never makes a cycle.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypeGuard, cast

import numpy as np

from theano.codegen.program import Axes, identity_of, varying_axes
from theano.codegen.scalar_code import has_c_code
from theano.gof.fg import Client
from theano.gof.graph import Apply, Constant, Variable, applies
from theano.tensor.axes import DimShuffle
from theano.tensor.elemwise import Elemwise
from theano.tensor.reduce import CAReduce
from theano.tensor.var import Tensor, TensorConstant

# Longer loops take long to compile, and run out of registers.
MAX_NODES, MAX_READS = 48, 32


Neighbour: TypeAlias = Apply | Literal["output"] | None


class Read(NamedTuple):
    """An input of a node, seen through the views that merely add or drop broadcastable axes."""

    var: Tensor
    axes: Axes


def keeps_order(node: Neighbour) -> TypeGuard[Apply[Tensor, DimShuffle]]:
    """Tell whether `node` is a DimShuffle that does not permute the axes that vary."""
    if not applies(node, DimShuffle):
        return False
    pattern = node.op.input_broadcastable
    varying = [axis for axis in node.op.shuffle if not pattern[axis]]
    return varying == sorted(varying)


def reads_of(node: Apply[Tensor]) -> list[Read]:
    """Return where each input of an elementwise node or a reduction lies in its loop."""
    placements = (
        node.op.operand_axes(node)
        if isinstance(node.op, Elemwise)
        else [tuple(varying_axes(node.inputs[0].broadcastable))]
    )
    reads = []
    for var, axes in zip(node.inputs, placements):
        while keeps_order(var.owner):
            order = var.owner.op.new_order
            var, axes = var.owner.inputs[0], tuple([a if a < 0 else int(order[a]) for a in axes])
        reads.append(Read(var, axes))
    return reads


def is_inlined(var: Tensor) -> TypeGuard[TensorConstant]:
    """Tell whether `var` is written into the C. Other constants are read, so that loops repeat."""
    if not isinstance(var, Constant) or not all(var.broadcastable) or var.data.dtype.kind == "c":
        return False
    value = float(var.data.item())
    return not np.isfinite(value) or (abs(value) <= 16 and 2 * value == int(2 * value))


def _can_fuse(node: Apply[Tensor]) -> bool:
    op = node.op
    if type(op) is Elemwise:
        dtypes = tuple([x.type.dtype for x in node.inputs])
        return (
            not op.inplace_pattern
            and op.openmp is None
            and has_c_code(op.scalar_op, dtypes, node.outputs[0].dtype)
        )
    if not isinstance(op, CAReduce) or type(op).perform is not CAReduce.perform:
        return False
    dtype = op.dtypes(node.inputs[0].dtype)[0]
    has_c = identity_of(op.scalar_op, dtype) is not None and has_c_code(
        op.scalar_op, (dtype, dtype), dtype
    )
    return has_c and -1 in op.output_axes(node)


class _Lengths:
    """Which axes must be equally long, since some node would fail otherwise: a union-find."""

    def __init__(self) -> None:
        self._parent: dict[Hashable, Hashable] = {}

    def symbol(self, key: Hashable) -> Hashable:
        """Return the one key that stands for all those equal to `key`."""
        path = []
        while key in self._parent:
            path.append(key)
            key = self._parent[key]
        self._parent.update(dict.fromkeys(path, key))
        return key

    def enter(self, node: Apply[Tensor], reads: Sequence[Read], region: Hashable) -> None:
        """Equate the axes of the inputs and the output of `node` with those of its loop."""
        (out,) = node.outputs
        out_axes = (
            node.op.output_axes(node)
            if isinstance(node.op, CAReduce)
            else varying_axes(out.broadcastable)
        )
        for var, axes in (*reads, (out, out_axes)):
            for d, axis in enumerate(axes):
                if axis >= 0 and (a := self.symbol((node, d))) != (
                    b := self.symbol((var, axis, region))
                ):
                    self._parent[a] = b


class Group:
    """Nodes that share a loop over `space`."""

    def __init__(
        self, node: Apply[Tensor], space: tuple[Hashable, ...], reads: Sequence[Read], rank: int
    ) -> None:
        self.nodes, self.space, self.rank = [node], space, rank
        # A read keeps its place when its node joins a wider loop, so the padding is left out.
        self.reads = {
            (var, tuple([(d, a) for d, a in enumerate(axes) if a >= 0]))
            for var, axes in reads
            if not is_inlined(var)
        }
        self.folds = isinstance(node.op, CAReduce)
        #: The depth of the narrowest node whose result may have to be stored.
        self.narrowest = len(space)


class Partition:
    """The groups of the sorted `nodes`. None crosses the border of one of the lazy `regions`."""

    def __init__(
        self,
        nodes: Sequence[Apply[Tensor]],
        uses: Mapping[Variable, Iterable[Client]],
        regions: Mapping[Apply, Hashable],
    ) -> None:
        self.regions = regions
        self.uses, self.position = uses, {node: k for k, node in enumerate(nodes)}
        self.reads = {node: reads_of(node) for node in nodes if _can_fuse(node)}
        self.lengths = _Lengths()
        for node, reads in self.reads.items():
            self.lengths.enter(node, reads, regions.get(node))
        #: These are also asked for an owner that is None, and for the client "output".
        self.group_of: dict[Neighbour, Group] = {}
        self.ranks: dict[Neighbour, int] = {}
        for node in nodes:
            if node in self.reads:
                self._join_producers(node)
            elif not keeps_order(node):
                self.ranks[node] = 1 + max(
                    [self._rank(_source(x).owner) for x in node.inputs], default=0
                )
        for group in reversed(self.groups()):
            self._join_consumer(group)
        self._join_neighbours()

    def groups(self) -> list[Group]:
        """Return the groups, each after those that it depends on."""
        return sorted(dict.fromkeys(self.group_of.values()), key=lambda group: group.rank)

    def consumers(self, var: Tensor) -> Iterator[Neighbour]:
        """Yield the nodes that use `var` or a view of it that loops see through, and "output"."""
        stack = [var]
        while stack:
            for client, _ in self.uses[stack.pop()]:
                if keeps_order(client):
                    stack += client.outputs
                else:
                    yield client

    def add_twin(self, twin: Apply[Tensor], node: Apply[Tensor], group: Group) -> None:
        """Put `twin`, a copy of `node`, in `group`."""
        self.group_of[twin], self.position[twin] = group, self.position[node]
        group.nodes.append(twin)
        group.reads |= Group(twin, group.space, reads_of(twin), group.rank).reads

    def _rank(self, node: Neighbour) -> int:
        return self.group_of[node].rank if node in self.group_of else self.ranks.get(node, 0)

    def _passes_in_loop(self, read: Read) -> bool:
        producer = read.var.owner
        if (
            producer not in self.reads
            or min(read.axes[: len(varying_axes(read.var.broadcastable))], default=0) < 0
        ):
            return False
        if isinstance(producer.op, CAReduce):
            axes = producer.op.output_axes(producer)
            return len(axes) > 1 and axes.index(-1) == len(axes) - 1
        return True

    def _merge(self, groups: list[Group], rank: int, stored: bool = True) -> bool:
        """Make the first of `groups` take in the others, if they can share a loop.

        Unless `stored`, the results of the others are not needed outside.
        """
        first, space = groups[0], max((group.space for group in groups), key=len)
        if len({self.regions.get(group.nodes[0]) for group in groups}) > 1:
            return False
        if sum(len(group.nodes) for group in groups) > MAX_NODES:
            return False
        if any(
            group.space != space[: len(group.space)] or (group.folds and group.space != space)
            for group in groups
        ):
            return False
        narrowest = min(group.narrowest for group in groups) if stored else first.narrowest
        if narrowest < len(space) and not narrowest == len(space) - 1 > 0:
            return False
        members = {node for group in groups for node in group.nodes}
        reads = {read for group in groups for read in group.reads if read[0].owner not in members}
        if len(reads) > MAX_READS:
            return False
        for group in groups[1:]:
            first.nodes += group.nodes
            first.folds |= group.folds
            self.group_of.update(dict.fromkeys(group.nodes, first))
        first.space, first.rank, first.reads, first.narrowest = space, rank, reads, narrowest
        return True

    def _join_producers(self, node: Apply[Tensor]) -> None:
        reads = self.reads[node]
        space = tuple([self.lengths.symbol((node, d)) for d in range(len(reads[0].axes))])
        rank = max([self._rank(read.var.owner) for read in reads])
        group = self.group_of[node] = Group(node, space, reads, rank + 1)
        latest = [read for read in reads if self._rank(read.var.owner) == rank]
        if all(map(self._passes_in_loop, latest)):
            self._merge(
                [*dict.fromkeys(self.group_of[read.var.owner] for read in latest), group], rank
            )

    def _join_consumer(self, group: Group) -> None:
        clients = {
            c: None
            for node in group.nodes
            for c in self.consumers(node.outputs[0])
            if self.group_of.get(c) is not group
        }
        later = [client for client in clients if client != "output"]
        if not later:
            return
        target = self.group_of.get(min(later, key=self._rank))
        if target is None or any(
            self._rank(c) == target.rank and self.group_of.get(c) is not target for c in later
        ):
            return
        inside = [cast("Apply[Tensor]", c) for c in later if self.group_of.get(c) is target]
        edges = [
            read
            for client in inside
            for read in self.reads[client]
            if self.group_of.get(read.var.owner) is group
        ]
        if all(map(self._passes_in_loop, edges)) and not self._is_early_mask(group):
            self._merge([target, group], target.rank, stored=len(inside) < len(clients))

    def _is_early_mask(self, group: Group) -> bool:
        """Tell whether `group` is one test of an array that can go once a neighbour has read it."""
        node, *others = group.nodes
        arrays = [read.var for read in self.reads[node] if not is_inlined(read.var)]
        if others or node.out.dtype not in ("bool", "int8") or len(arrays) != 1:
            return False
        readers = [self.group_of.get(client) for client in self.consumers(arrays[0])]
        are_beside = all(g and (g.rank, g.space) == (group.rank, group.space) for g in readers)
        return _source(arrays[0]).owner is not None and are_beside and len(set(readers)) > 1

    def _join_neighbours(self) -> None:
        """Merge independent loops over one space, which then read their common inputs once."""
        filling: dict[Hashable, Group] = {}
        for group in self.groups():
            key = group.rank, group.space, self.regions.get(group.nodes[0])
            if key not in filling or not self._merge([filling[key], group], group.rank):
                filling[key] = group


def _source(var: Variable) -> Variable:
    while keeps_order(var.owner):
        var = var.owner.inputs[0]
    return var

"""How ``x[index]`` is written inline."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from theano.codegen import ir
from theano.codegen.routine import Routine, View
from theano.gof.graph import Constant, Variable
from theano.tensor.indices import Description, array_position, filled


class InlineIndex:
    """What an index picks from `x`: the view `rest`, at each place that the index arrays name."""

    def __init__(
        self, code: Routine, description: Description, x: View, inputs: Sequence[Variable]
    ) -> None:
        self.code, axis = code, 0
        #: Each index array, with the length and the stride of its axis, and if it needs no check.
        self.arrays: list[tuple[View, int, int, bool]] = []
        for part in filled(description, inputs):
            others = [a for a in range(len(x.shape)) if a != axis]
            if part is None:
                x = x.shuffled([*range(axis), "x", *range(axis, len(x.shape))])
            elif isinstance(part, slice):
                x = self._sliced(x, axis, part)
            elif isinstance(part, int):
                x = x.sliced(axis, part % x.shape[axis], 1).shuffled(others)
            elif isinstance(part, Variable) and (index := code.values[part]).shape:
                length = x.shape[axis]
                fits = (
                    isinstance(part, Constant) and 0 <= part.data.min() <= part.data.max() < length
                )
                self.arrays.append((index, length, x.strides[axis], fits))
                x = x.shuffled(others)
            elif isinstance(part, Variable):
                x = x.sliced(axis, code.position(code.load(index), x.shape[axis]), 1).shuffled(
                    others
                )
            axis += part is None or isinstance(part, slice)
        self.rest, self.position = x, array_position(description) if self.arrays else 0
        self.picked = np.broadcast_shapes(*(index.shape for index, *_ in self.arrays))
        self.shape = (*x.shape[: self.position], *self.picked, *x.shape[self.position :])

    def _sliced(self, x: View, axis: int, part: slice) -> View:
        code, length = self.code, x.shape[axis]
        if (
            part.step is None
            and isinstance(part.start, Variable)
            and isinstance(part.stop, Variable)
        ):
            start, stop = int(code.sampled(part.start)), int(code.sampled(part.stop))
            ends = [code.load(code.values[bound]) for bound in (part.start, part.stop)]
            if 0 <= start < stop <= length and not isinstance(ends[0], ir.Const):
                # A window, which may move as long as it keeps its width.
                first, last = (code.let(ir.cast(end, ir.INDEX)) for end in ends)
                code.require(
                    ir.Binary("<=", ir.Converted(first, "uint64"), length - (stop - start))
                )
                code.require(ir.Binary("==", last - first, stop - start))
                return x.sliced(axis, first, stop - start)
        bounds = [
            int(code.known(b)) if isinstance(b, Variable) else b
            for b in (part.start, part.stop, part.step)
        ]
        taken = range(length)[slice(*bounds)]
        return x.sliced(axis, taken.start, len(taken), taken.step if len(taken) > 1 else 1)

    def pairs(self, other: View) -> Iterator[tuple[View, View]]:
        """Yield in order each part that is picked, and its fellow in `other`, of this `shape`."""
        code, picked = self.code, range(self.position, self.position + len(self.picked))
        other = other.shuffled([*picked, *(a for a in range(len(self.shape)) if a not in picked)])
        for at in code.each(self.picked, 4 + self.rest.size):
            offset = self.rest.offset
            for index, length, stride, fits in self.arrays:
                item = code.load(index.stretched(self.picked), at)
                is_plain = fits and not isinstance(item, ir.Const)
                place = ir.cast(item, ir.INDEX) if is_plain else code.position(item, length)
                offset = offset + place * stride
            yield self.rest._replace(offset=offset), other.at(at)

"""Logs every step of a run, and checks a later run against the log, to find where they part."""

from __future__ import annotations

from theano.compile.monitormode import MonitorMode
from theano.printing.summaries import var_descriptor


class MismatchError(Exception):
    """A run differs from the one that was recorded."""


class Record:
    """Writes lines to a file or, with `replay`, compares them with those that it holds."""

    def __init__(self, file_object=None, file_path=None, replay=False):
        if (file_object is None) == (file_path is None):
            raise ValueError("a Record needs either file_object or file_path")
        self.f = file_object or open(file_path, "r" if replay else "w", buffering=1)
        self.replay = replay

    def handle_line(self, line):
        """Write or check one line, which ends with a newline."""
        if not line.endswith("\n") or "\n" in line[:-1]:
            raise ValueError(f"expected one whole line, got {line!r}")
        if not self.replay:
            self.f.write(line)
        elif (recorded := self.f.readline()) != line:
            raise MismatchError(f"this run gives {line!r} where the record has {recorded!r}")


class RecordMode(MonitorMode):
    """Passes each node, with digests of its inputs and outputs, to a `Record`.

    The keywords are ``optimizer``, and those that make the record if none is given.
    """

    def __init__(self, record=None, optimizer="default", **kwargs):
        if record is not None and kwargs:
            raise TypeError(f"with a record, RecordMode does not take {sorted(kwargs)}")
        self.record = record or Record(**kwargs)
        super().__init__(self._before, self._after, optimizer)

    def set_record(self, record):
        """Use another record from now on."""
        self.record = record

    def _values(self, title, cells):
        self.record.handle_line(f"{title}: {' '.join(var_descriptor(c[0]) for c in cells)}\n")

    def _before(self, position, node, thunk):
        step = " ".join(str(node.op).split())
        self.record.handle_line(f"Function name: {node.fgraph.name}\n")
        self.record.handle_line(f"Node {position}: {step}\n")
        self._values("Inputs", thunk.inputs)

    def _after(self, position, node, thunk):
        self._values("Outputs", thunk.outputs)

"""Finds what a pickle can name. Run it to add the new classes to ``schema.txt``.

A row is a dotted name and the keys of its state. Rows are never changed or removed: a class that
moves gets a row in ``legacy/paths.py``, and a key that is added gets a default on its class. A
key that no longer matters is marked with a minus.
"""

import ast
import functools
import importlib
import inspect
import io
import pickle
import pkgutil
import textwrap
from pathlib import Path

import theano
from theano.compile.mode import Mode
from theano.gof.graph import Node
from theano.gof.link import Linker
from theano.gof.op import PureOp
from theano.gof.pickling import Versioned
from theano.gof.type import PureType

PATH = Path(__file__).with_name("schema.txt")
ROOTS = PureOp, PureType, Node, Versioned, Mode, Linker
# What is never stored, as pickling leaves it out or loading makes it again.
TRANSIENT = {"fgraph", "linker", "_optimizer"}
_OPTIONAL = "tests", "interop.pytensor", "legacy", "drivers.", "pycuda", "nose_plugin", "__main__"


def frozen():
    rows = [line.split() for line in PATH.read_text().splitlines()]
    return {name: keys for name, *keys in rows}


def named(name):
    """Return what a pickle gets for this name."""
    return pickle.Unpickler(io.BytesIO()).find_class(*name.rsplit(".", 1))


@functools.cache
def _assigned(cls):
    tree = ast.parse(textwrap.dedent(inspect.getsource(cls)))
    return {
        node.attr
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and getattr(node.value, "id", None) == "self"
    }


def is_supplied(cls, key):
    """Tell whether an instance that was stored without `key` has it once it is loaded."""
    restore = getattr(cls, "__setstate__", None)
    return hasattr(cls, key) or (restore is not None and key in _assigned(restore))


def keys_of(thing):
    """Return the fields of a record, in order, or the attributes that a class gives instances."""
    if not isinstance(thing, type):
        return []
    if issubclass(thing, tuple):
        return list(thing._fields)
    if "__getstate__" in vars(thing) and not issubclass(thing, ROOTS):
        return []  # it writes a form of its own, with a version
    written = [cls for cls in thing.__mro__ if _is_ours(cls) and _has_source(cls)]
    return sorted(set().union(*map(_assigned, written)) - TRANSIENT)


def _has_source(cls):
    try:
        return _assigned(cls) is not None
    except OSError:  # made from a table
        return False


def _is_ours(thing):
    module = getattr(thing, "__module__", None) or ""
    return module.startswith("theano.") and not any(part in module for part in _OPTIONAL)


def _members():
    for found in pkgutil.walk_packages(theano.__path__, "theano."):
        if not any(part in found.name for part in _OPTIONAL):
            yield from vars(importlib.import_module(found.name)).values()


class _Spy(pickle.Pickler):
    def __init__(self, seen):
        super().__init__(io.BytesIO())
        self.seen = seen

    def reducer_override(self, thing):
        if isinstance(thing, type) or inspect.isfunction(thing):
            self.seen.add(thing)
        return NotImplemented


def storable(samples=()):
    """Map the name of each class of a graph, and of all that `samples` and our ops hold, to it."""
    members = list(_members())
    seen = {x for x in members if isinstance(x, type) and issubclass(x, ROOTS)}
    for sample in [*samples, *(x for x in members if isinstance(x, (PureOp, PureType)))]:
        _Spy(seen).dump(sample)
    return {
        f"{x.__module__}.{x.__qualname__}": x
        for x in seen
        if _is_ours(x) and getattr(inspect.getmodule(x), x.__qualname__, None) is x
    }


def _holds_pickle(sample):
    return isinstance(sample, tuple) and isinstance(sample[0], bytes)


def samples():
    """Return the stored samples, and the optimized graphs of the functions among them."""
    loaded = [pickle.loads(path.read_bytes()) for path in sorted(PATH.parent.glob("*.pkl"))]
    loaded = [pickle.loads(x[0]) if _holds_pickle(x) else x for x in loaded]
    parts = [
        *loaded,
        *(x for sample in loaded for x in (sample if isinstance(sample, tuple) else [])),
    ]
    x = theano.tensor.matrix()
    parts.append(theano.function([x], (2 * x[1:] + x[:-1]).sum(1), mode="FAST_RUN"))
    return [*parts, *(x.maker.fgraph for x in parts if isinstance(x, theano.compile.Function))]


def missing(rows):
    """Return the rows that `rows` lack."""
    known = set(map(named, rows))
    return {name: keys_of(x) for name, x in storable(samples()).items() if x not in known}


if __name__ == "__main__":
    rows = frozen() | missing(frozen())
    PATH.write_text("".join(" ".join([name, *rows[name]]) + "\n" for name in sorted(rows)))

"""Reads a pickle of the original Theano as inert records, and then turns those into our objects.

A record becomes its object in place, so that whatever else the pickle holds keeps pointing at it.
"""

from __future__ import annotations

import functools
import importlib
import pickle
import pkgutil
import types
from collections import deque
from typing import IO, Any

from theano.compile.copies import view_op
from theano.compile.function_module import Function
from theano.compile.io import In, Out
from theano.compile.maker import FunctionMaker
from theano.compile.mode import Mode
from theano.compile.sharedvalue import SharedVariable
from theano.configparser import change_flags
from theano.gof.container import Container
from theano.gof.graph import Apply, Variable, new_nodes, postorder
from theano.gof.pickling import Versioned
from theano.gof.trace import not_recording
from theano.gof.utils import Scratchpad, as_list
from theano.legacy.old_ops import SCALAR_FUNCTIONS, applied, inner_graph, own_op
from theano.legacy.parameters import reader as current_reader
from theano.legacy.parameters import without_internals
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.tensor.shape import patternbroadcast
from theano.tensor.shared_randomstreams import RandomStreams
from theano.tensor.type import TensorType

_PATHS = """
    gof.Apply gof.Constant gof.Container gof.Generic gof.Variable compile.SharedVariable
    gof.null_type.NullType gradient.DisconnectedType sandbox.rng_mrg.MRG_RandomStreams scalar.Scalar
    scalar.ScalarConstant scalar.ScalarVariable sparse.SparseConstant sparse.SparseType
    sparse.SparseVariable sparse.sharedvar.SparseTensorSharedVariable tensor.TensorConstant
    tensor.TensorType tensor.TensorVariable tensor.raw_random.RandomStateType
    tensor.shared_randomstreams.RandomStateSharedVariable tensor.shared_randomstreams.RandomStreams
    tensor.sharedvar.ScalarSharedVariable tensor.sharedvar.TensorSharedVariable
    typed_list.TypedListConstant typed_list.TypedListType typed_list.TypedListVariable
"""
#: What becomes of a record, by the name of its class. What was on a GPU comes to the CPU.
_CLASSES = {p.rpartition(".")[2]: pkgutil.resolve_name(f"theano.{p}") for p in _PATHS.split()}
for _end in ("Type", "Variable", "Constant", "SharedVariable"):
    _CLASSES |= dict.fromkeys([f"CudaNdarray{_end}", f"GpuArray{_end}"], _CLASSES[f"Tensor{_end}"])
_CLASSES |= dict.fromkeys(["NoneTypeT", "SliceType"], _CLASSES["Generic"])
_CLASSES["SliceConstant"] = _CLASSES["Constant"]


class OwnFormat(Exception):
    """The pickle turns out to be one of ours."""


def is_old_name(name: str) -> bool:
    """Tell whether only the original's pickles name this class. Each of its variables has one."""
    return name in ("scratchpad", "ValidatingScratchpad") or name.startswith(
        ("CudaNdarray", "GpuArray_unpickler")
    )


def resolved(module: str, name: str) -> object:
    """Return what this path names here, or None."""
    try:
        return getattr(importlib.import_module(module), name, None)
    except ImportError:
        return None


class Record:
    """An instance of one of the original's classes, of which only the attributes are kept."""

    origin: str
    reader: OldUnpickler

    def __init__(self, *args: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this {self.origin}, saved by the original Theano, has no {name!r}")

    def __setstate__(self, state: object) -> None:
        name, reader = type(self).__name__, self.reader
        if isinstance(state, tuple) and name in _CLASSES:
            raise OwnFormat
        vars(self).update(state if isinstance(state, dict) else {"state": state})
        reader.made.append(self)
        if name in _CLASSES:  # at once, since a user's __setstate__ may compute with it
            reader.is_old |= issubclass(_CLASSES[name], (Variable, Versioned))  # ours save a tuple
            _become(self)

    def __setitem__(self, key: object, value: object) -> None:
        pass  # of mappings that only the original's compiler used


class OldUnpickler(pickle.Unpickler):
    """Loads a pickle that the original wrote."""

    def __init__(self, file: IO[bytes], **options: Any) -> None:
        super().__init__(file, **options)
        self.made: list[object] = []
        self._stand_in = functools.cache(self._new_class)
        self._restored: set[Variable] = set()
        self._functions: dict[int, tuple[Any, ...]] = {}
        #: Whether the pickle has shown itself to be the original's.
        self.is_old = False

    def _new_class(self, module: str, name: str) -> type:
        return type(name, (Record,), {"origin": f"{module}.{name}", "reader": self})

    def find_class(self, module: str, name: str) -> object:
        if module.split(".")[0] != "theano":
            return super().find_class(module, name)
        found = resolved(module, name)
        self.is_old |= is_old_name(name) or getattr(found, "__module__", None) != module
        if name in ("scratchpad", "Scratchpad", "ValidatingScratchpad"):
            return Scratchpad
        if name in ("CudaNdarray_unpickler", "GpuArray_unpickler"):
            return lambda array, *context: array
        if name == "_constructor_Function":
            return self._blank_function
        if name == "_constructor_FunctionMaker":
            return _maker
        if name in ("OrderedUpdates", "specific_out", "transfer_type"):  # saved as ours are
            return found
        is_function = callable(found) and not isinstance(found, type) and name.islower()
        return found if is_function else self._stand_in(module, name)

    def load(self) -> object:
        token = current_reader.set(self)
        try:
            holder = [super().load()]
        finally:
            current_reader.reset(token)
        if not self.is_old:
            raise OwnFormat
        self._restore_all(holder)
        return holder[0]

    def _restore_all(self, result: object) -> None:
        """Restore what the user can reach from `result`, or raise."""
        seen, stack = {}, [result]
        while stack:
            items, stack = [x for x in stack if id(x) not in seen], []
            self._restore([x for x in items if isinstance(x, Variable)])
            for item in items:
                if id(item) not in seen:
                    seen[id(item)] = item
                    stack += self._parts(item)

    def _parts(self, item: Any) -> list[object]:
        """Finish `item`, and return what it holds."""
        if id(item) in self._functions:
            self._link(*self._functions[id(item)])
            return [*item.maker.inputs, *item.maker.outputs]
        if isinstance(item, (dict, list)):
            for key, value in list(item.items() if isinstance(item, dict) else enumerate(item)):
                if (plain := _class_or_function(value)) is not None:
                    item[key] = plain
        if isinstance(item, Record):
            _become_other(item)
        elif isinstance(item, type) and issubclass(item, Record):
            raise pickle.UnpicklingError(f"cannot restore a reference to the class {item.origin}")
        elif isinstance(item, (list, tuple, set, frozenset, deque)):
            return list(item)
        elif isinstance(item, dict):
            return [*item, *item.values()]
        if isinstance(item, (type, types.ModuleType, types.FunctionType, Function, Mode)):
            return []
        if isinstance(item, functools.partial):
            return [item.func, item.args, item.keywords]
        if isinstance(item, types.MethodType):
            return [item.__self__]
        return [vars(item)] if hasattr(item, "__dict__") else []

    def _restore(self, roots: list[Variable]) -> None:
        with change_flags(compute_test_value="off", compat="1.0"), not_recording():
            for node in list(postorder(self._pending(roots), self._earlier)):
                self._restored.update(_rebuild(node))

    def _pending(self, variables: list[Variable]) -> list[Apply]:
        old = (var for var in variables if var.owner is not None and var not in self._restored)
        return [var.owner for var in old if var.owner in self._nodes]

    @functools.cached_property
    def _nodes(self) -> set[Apply]:
        return {item for item in self.made if isinstance(item, Apply)}

    def _earlier(self, node: Apply) -> list[Apply]:
        holders = [op for op in (node.op, vars(node.op).get("scalar_op")) if isinstance(op, Record)]
        return self._pending([*node.inputs, *(x for op in holders for x in inner_graph(op)[1])])

    def _blank_function(self, *saved: object) -> Function:
        """It is linked later, if the user can reach it: the original's loops hold functions too."""
        blank = Function.__new__(Function)
        self._functions[id(blank)] = blank, *saved
        return blank

    def _link(
        self,
        blank: Function,
        maker: Record,
        containers: list[Container],
        values: object,
        trust_input: bool = False,
    ) -> None:
        outputs = [out.variable for out in maker.outputs]
        self._restore([*outputs, *(s.update for s in maker.inputs if s.update is not None)])
        inputs = []
        for spec, container in zip(maker.inputs, containers):
            if is_shared := isinstance(spec.variable, SharedVariable):
                value: Any = spec.variable.container
            else:
                value = None if spec.value is None else container.value
            options = spec.strict, spec.allow_downcast
            inputs.append(In(spec.variable, spec.name, value, spec.update, None, *options))
            inputs[-1].shared = inputs[-1].borrow = is_shared
        results = [Out(var) for var in outputs]
        form = None if maker.return_none else results[0] if maker.unpack_single else results
        keys, name = vars(maker).get("output_keys"), vars(maker).get("name")
        linked = FunctionMaker(inputs, form, None, False, "ignore", keys, name, False).create()
        blank.__init__(linked.fn, linked.input_storage, linked.output_storage, linked.maker)  # type: ignore[misc]
        blank.trust_input = trust_input


def _maker(saved: dict[str, object]) -> object:
    """Return a maker of release 0.8 or earlier, which saved the arguments of its constructor."""
    outputs = saved["outputs"]
    is_single = outputs is not None and not isinstance(outputs, (list, tuple))
    forms = {"return_none": outputs is None, "unpack_single": is_single}
    return types.SimpleNamespace(**saved | forms | {"outputs": as_list(outputs or [])})


def _class_or_function(value: object) -> object:
    """Return our class or function for a reference that no record can turn into, or else None."""
    if isinstance(value, type) and issubclass(value, Record):
        return _CLASSES.get(value.__name__) or resolved(*value.origin.rsplit(".", 1))
    if isinstance(value, Record) and type(value).__name__ == "Elemwise":
        return SCALAR_FUNCTIONS.get(type(value.scalar_op).__name__)
    return None


def _become_other(record: Record) -> None:
    """Turn a record that is no part of a graph, such as a layer's activation, into our object."""
    if type(record).__name__ in _CLASSES:
        return _become(record)
    if type(record).__name__ == "Mode":
        linker, optimizer = (x if isinstance(x, str) else None for x in record.state)
        ours: Any = Mode(linker, "default" if record.state[1] and not optimizer else optimizer)
    else:
        ours = own_op(record)
    record.__class__, record.__dict__ = type(ours), dict(vars(ours))


def _become(record: Any) -> None:
    kind = vars(record).get("type")
    if isinstance(kind, Record) and type(kind).__name__ in _CLASSES and not vars(kind):
        _become(kind)  # a type without attributes is never given a state
    cls, state = _CLASSES[type(record).__name__], without_internals(vars(record))
    if cls is TensorType:
        state = vars(cls(state.get("dtype", "float32"), state["broadcastable"], state.get("name")))
    elif cls.__name__ == "SparseType":
        state = vars(cls(state["format"], state["dtype"]))
    elif issubclass(cls, Variable):
        state.setdefault("owner", None)
    elif cls in (RandomStreams, MRG_RandomStreams):
        state["state_updates"] = [tuple(entry) for entry in state["state_updates"]]
        state = {**vars(cls(1)), **state}
    record.__class__, record.__dict__ = cls, state


def _rebuild(node: Apply) -> list[Variable]:
    """Make the outputs of the old `node` those of nodes of ours, and return them."""
    with new_nodes() as made:
        results: list[Any] = as_list(applied(node))
        for k, old in enumerate(node.outputs):
            if isinstance(old.type, TensorType):
                same_dtype = results[k].astype(old.type.dtype)
                results[k] = patternbroadcast(same_dtype, old.type.broadcastable)
    for old, new in zip(node.outputs, results, strict=True):
        is_new = isinstance(new, Variable) and new.owner in made
        if (
            is_new
            and new.owner.outputs[new.index] is new
            and not any(new in n.inputs for n in made)
        ):
            old.owner, old.index, new.owner.outputs[new.index] = new.owner, new.index, old
        else:
            old.owner = None
            Apply(view_op, [new], [old])
    return node.outputs

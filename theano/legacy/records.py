"""Reads a pickle of the original Theano as inert records, and then turns those into our objects.

A record becomes its object in place, so that whatever else the pickle holds keeps pointing at it.
"""

from __future__ import annotations

import functools
import pickle
import types
from typing import Any

from theano import scalar
from theano.compile.copies import view_op
from theano.compile.function import function
from theano.compile.io import In, Out
from theano.compile.sharedvalue import SharedVariable
from theano.configparser import change_flags
from theano.gof.container import Container
from theano.gof.graph import Apply, Constant, Symbolic, Variable, new_nodes, postorder
from theano.gof.trace import not_recording
from theano.gof.type import Generic
from theano.gof.utils import Scratchpad, as_list
from theano.legacy.old_ops import applied
from theano.legacy.parameters import without_internals
from theano.sandbox.rng_mrg import MRG_RandomStreams
from theano.scalar.types import Scalar, ScalarConstant, ScalarVariable
from theano.tensor.raw_random import RandomStateType
from theano.tensor.shape import patternbroadcast
from theano.tensor.shared_randomstreams import RandomStateSharedVariable, RandomStreams
from theano.tensor.sharedvar import ScalarSharedVariable, TensorSharedVariable
from theano.tensor.type import TensorType
from theano.tensor.var import TensorConstant, TensorVariable

_SAME_NAME = [
    Apply, Constant, Container, Generic, MRG_RandomStreams, RandomStateSharedVariable,
    RandomStateType, RandomStreams, Scalar, ScalarConstant, ScalarSharedVariable, ScalarVariable,
    SharedVariable, TensorConstant, TensorSharedVariable, TensorType, TensorVariable, Variable,
]  # fmt: skip
#: What becomes of a record, by the name of its class. What was on a GPU comes to the CPU.
_CLASSES: dict[str, type] = (
    {cls.__name__: cls for cls in _SAME_NAME}
    | {
        f"{device}{suffix}": cls
        for device in ("CudaNdarray", "GpuArray")
        for suffix, cls in [
            ("Type", TensorType),
            ("Variable", TensorVariable),
            ("Constant", TensorConstant),
            ("SharedVariable", TensorSharedVariable),
        ]
    }
    | {"NoneTypeT": Generic, "SliceType": Generic, "SliceConstant": Constant}
)


class OwnFormat(Exception):
    """The pickle turns out to be one of ours."""


def is_old_name(name: str) -> bool:
    """Tell whether only the original's pickles name this class. Each of its variables has one."""
    return name in ("scratchpad", "ValidatingScratchpad") or name.startswith(
        ("CudaNdarray", "GpuArray_unpickler")
    )


class Record:
    """An instance of one of the original's classes, of which only the attributes are kept."""

    origin: str
    made: list[Record]

    def __init__(self, *args: Any) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"this {self.origin}, saved by the original Theano, has no {name!r}")

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, tuple) and type(self).__name__ in _CLASSES:
            raise OwnFormat
        vars(self).update(state if isinstance(state, dict) else {"state": state})
        self.made.append(self)

    def __setitem__(self, key: Any, value: Any) -> None:
        pass  # of mappings that only the original's compiler used


class OldUnpickler(pickle.Unpickler):
    """Loads a pickle that the original wrote."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._made: list[Record] = []
        self._stand_in = functools.cache(self._new_class)
        self._optimized: set[Any] = set()
        self._restored: set[Any] = set()
        #: Whether the pickle has shown itself to be the original's.
        self.is_old = False

    def _new_class(self, module: str, name: str) -> type:
        return type(name, (Record,), {"origin": f"{module}.{name}", "made": self._made})

    def find_class(self, module: str, name: str) -> Any:
        if module.split(".")[0] != "theano":
            return super().find_class(module, name)
        self.is_old |= is_old_name(name)
        if name in ("scratchpad", "Scratchpad", "ValidatingScratchpad"):
            return Scratchpad
        if name in ("CudaNdarray_unpickler", "GpuArray_unpickler"):
            return lambda array, *context: array
        if name == "_constructor_Function":
            return self._function
        # Users' scalar ops hold these rules for the dtype of their results.
        rule = getattr(scalar, name, None) if module == "theano.scalar.basic" else None
        return rule if isinstance(rule, types.FunctionType) else self._stand_in(module, name)

    def load(self) -> Any:
        result = super().load()
        if not self.is_old:
            raise OwnFormat
        self._restore(None)
        _refuse_records(result)
        return result

    def _restore(self, roots: list[Symbolic] | None) -> None:
        """Restore the graph of `roots`; by default all, but for the graphs inside functions."""
        self._optimized.update(r for r in self._made if vars(r).get("fgraph") is not None)
        for record in self._made:
            # A type without attributes was never given a state.
            for item in (vars(record).get("type"), record):
                if isinstance(item, Record) and type(item).__name__ in _CLASSES:
                    _become(item)
        if roots is None:
            roots = [r for r in self._made if isinstance(r, Variable) and r not in self._optimized]
        with change_flags(compute_test_value="off", compat="1.0"), not_recording():
            for node in list(postorder(self._pending(roots), self._earlier)):
                self._restored.update(_rebuild(node))

    def _pending(self, variables: list[Symbolic]) -> list[Apply]:
        return [
            var.owner for var in variables if var.owner is not None and var not in self._restored
        ]

    def _earlier(self, node: Apply) -> list[Apply]:
        return self._pending([*node.inputs, *vars(node.op).get("outputs", ())])

    def _function(self, maker: Any, containers: Any, values: Any, trust_input: bool = False) -> Any:
        outputs = [out.variable for out in maker.outputs]
        self._restore(
            [*outputs, *(spec.update for spec in maker.inputs if spec.update is not None)]
        )
        inputs, updates = [], []
        for spec, container in zip(maker.inputs, containers):
            if isinstance(spec.variable, SharedVariable):
                updates += [] if spec.update is None else [(spec.variable, spec.update)]
            else:
                default = None if spec.value is None else container.value
                inputs.append(
                    In(
                        spec.variable,
                        spec.name,
                        default,
                        spec.update,
                        None,
                        spec.strict,
                        spec.allow_downcast,
                    )
                )
        results: Any = (
            None if maker.return_none else Out(outputs[0]) if maker.unpack_single else outputs
        )
        if keys := vars(maker).get("output_keys"):
            results = dict(zip(keys, outputs))
        restored = function(
            inputs, results, None, updates, no_default_updates=True, on_unused_input="ignore"
        )
        restored.trust_input = trust_input
        return restored


def _become(record: Any) -> None:
    cls, state = _CLASSES[type(record).__name__], without_internals(vars(record))
    if cls is TensorType:
        state = vars(
            TensorType(state.get("dtype", "float32"), state["broadcastable"], state.get("name"))
        )
    elif issubclass(cls, Variable):
        state.setdefault("owner", None)
    elif cls in (RandomStreams, MRG_RandomStreams):
        state["state_updates"] = [tuple(entry) for entry in state["state_updates"]]
        state = {**vars(cls(1)), **state}
    record.__class__, record.__dict__ = cls, state


def _rebuild(node: Apply) -> list[Symbolic]:
    """Make the outputs of the old `node` those of nodes of ours, and return them."""
    with new_nodes() as made:
        results = as_list(applied(node))
        for k, old in enumerate(node.outputs):
            if isinstance(old.type, TensorType):
                results[k] = patternbroadcast(results[k].astype(old.dtype), old.broadcastable)
    for old, new in zip(node.outputs, results, strict=True):
        if (
            isinstance(new, Variable)
            and new.owner in made
            and new.owner.outputs[new.index] is new
            and not _is_used(new, made)
        ):
            old.owner, old.index, new.owner.outputs[new.index] = new.owner, new.index, old
        else:
            old.owner = None
            Apply(view_op, [new], [old])
    return node.outputs


def _is_used(var: Symbolic, nodes: set[Apply]) -> bool:
    return any(var in node.inputs for node in nodes)


def _refuse_records(result: Any) -> None:
    """Raise if the user would be handed something that could not be restored."""
    seen, stack = set(), [result]
    while stack:
        item = stack.pop()
        if id(item) in seen or isinstance(item, (type, types.ModuleType, types.FunctionType)):
            continue
        seen.add(id(item))
        if isinstance(item, Record):
            raise pickle.UnpicklingError(
                f"cannot restore a {item.origin} saved by the original Theano"
            )
        if isinstance(item, Variable):
            stack.append(item.type)
        elif isinstance(item, (list, tuple, set, dict)):
            stack += [*item, *item.values()] if isinstance(item, dict) else item
        elif not type(item).__module__.startswith("theano."):
            stack += getattr(item, "__dict__", {}).values()

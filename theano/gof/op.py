"""Ops: the definitions of computations, and the test values computed as they are applied."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

from theano.configdefaults import config
from theano.gof.facts import Facts
from theano.gof.graph import Apply, Constant, NoParams, Symbolic, Variable, postorder, test_value_of
from theano.gof.trace import add_tag_trace, creation_site, is_recording, warn_user
from theano.gof.type import CLinkerObject
from theano.gof.utils import Hook, MethodNotDefined, accepts, graph_optional, overrides

#: A list of one item that holds a variable's value, or None.
Cell: TypeAlias = list[Any]
CellMap: TypeAlias = dict[Any, Cell]

compiled_thunk, derived_R_op = Hook("compiled_thunk"), Hook("derived_R_op")
#: Given an op, inputs and options, returns what `make_node` does, after widening weak operands.
applied_node = Hook("applied_node")


class CLinkerOp(CLinkerObject):
    """The C side of an Op. `name` is unique to the node, and ``sub["fail"]`` reports an error."""

    def c_code(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        """Return statements that compute `outputs` from `inputs`."""
        raise MethodNotDefined(f"{self} has no C code")

    def c_code_cleanup(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        """Return statements to run after `c_code`, whether or not it failed."""
        return ""

    def c_support_code_apply(self, node: Apply, name: str) -> str:
        """Return global definitions for this node."""
        return ""

    def c_init_code_apply(self, node: Apply, name: str) -> str:
        """Return statements to run for this node when the module is loaded."""
        return ""

    def c_support_code_struct(self, node: Apply, name: str) -> str:
        """Return members of the struct that each compiled function has its own copy of."""
        return ""

    def c_init_code_struct(self, node: Apply, name: str, sub: dict[str, str]) -> str:
        """Return statements that set up those members."""
        return ""

    def c_cleanup_code_struct(self, node: Apply, name: str) -> str:
        """Return statements that release those members."""
        return ""

    def c_context(self, node: Apply) -> Any:
        """Return a Python object that this node's code can reach as ``sub["context"]``."""
        return None

    def c_code_cache_version_apply(self, node: Apply) -> tuple[Any, ...]:
        """Return the version of this node's code."""
        return self.c_code_cache_version()


class PureOp(Facts):
    """The Python side of an Op.

    A subclass that names its parameters in ``__props__`` gets equality, a hash and a name from
    them. ``view_map`` and ``destroy_map`` map an output to the input it views or overwrites.
    """

    default_output: int | None = None
    #: Whether the op may overwrite a shared variable at once, although the call may yet fail.
    advances_state = False
    #: Whether the result is true or false, and whether it is so if all operands are.
    gives_truth = keeps_truth = False
    #: Whether the gradient for an input is zero at items that the op leaves out, and whether it
    #: can be so at items from which only such items of the result are computed.
    makes_holes, keeps_holes = False, True

    def operands(self, inputs: Sequence[Any]) -> slice | None:
        """Return which `inputs` decide the dtype and the items of the first result.

        If their dtypes were not chosen by the user, they are widened until the result fits. An op
        that has operands also has ``span``, one of the rules in ``scalar.spans``.
        """
        return None

    def item_sources(self, node: Apply) -> Iterable[tuple[Symbolic, Symbolic]]:
        """Return pairs of a result and the one variable whose items it holds, such as views."""
        views = getattr(self, "view_map", {}).items()
        return [(node.outputs[k], node.inputs[of[0]]) for k, of in views if len(of) == 1]

    def copied_inputs(self, node: Apply, index: int) -> dict[int, Symbolic]:
        """Return by position the inputs from which result `index` is only copied, if it is.

        A function of each item may then be applied to these instead.
        """
        return {}

    def with_copied(self, node: Apply, index: int, inputs: dict[int, Symbolic]) -> Symbolic:
        """Return result `index` for other values of the `copied_inputs`, of any one dtype."""
        given = [inputs.get(k, x) for k, x in enumerate(node.inputs)]
        return self(*given, return_list=True)[index]

    def for_truths(self) -> Any:
        """Return the op that takes this one's place if all its operands are true or false."""
        return self

    def make_node(self, *inputs: Any) -> Apply:
        """Return the node that applies this op; by default, check `inputs` against ``itypes``."""
        itypes, otypes = getattr(self, "itypes", None), getattr(self, "otypes", None)
        if itypes is None or otypes is None:
            raise MethodNotDefined(f"{self} needs either make_node, or itypes and otypes")
        given = [getattr(var, "type", type(var)) for var in inputs]
        if given != list(itypes):
            raise TypeError(f"{self} expects inputs of types {list(itypes)}, got {given}")
        return Apply(self, inputs, [otype() for otype in otypes])

    def node_for(self, *inputs: Any, **kwargs: Any) -> Apply:
        """Return `make_node`, with weak operands widened, unless a rewrite is keeping dtypes."""
        if is_recording():
            return applied_node(self, inputs, kwargs)
        return self.make_node(*inputs, **kwargs)

    def __call__(self, *inputs: Any, **kwargs: Any) -> Symbolic:
        """Apply the op. Return its default or only output, or else the list of them."""
        return_list = kwargs.pop("return_list", False)
        node = self.node_for(*inputs, **kwargs)
        for out in node.outputs:
            if "trace" not in out.tag.__dict__:
                add_tag_trace(out)
        if config.compute_test_value != "off":
            compute_test_value(node)
        if self.default_output is not None or len(node.outputs) == 1:
            out = node.outputs[self.default_output or 0]
            return [out] if return_list else out
        return list(node.outputs)

    def perform(self, node: Apply, inputs: list[Any], output_storage: list[Cell]) -> None:
        """Compute the outputs in Python, and store each in its cell."""
        raise MethodNotDefined(f"{self} has no Python implementation (perform)")

    def grad(self, inputs: list[Symbolic], output_grads: list[Symbolic]) -> list[Symbolic]:
        """Return the gradient for each input, given those of the outputs."""
        raise MethodNotDefined(f"{self} has no gradient")

    def L_op(
        self, inputs: list[Symbolic], outputs: list[Symbolic], output_grads: list[Symbolic]
    ) -> list[Symbolic]:
        """The same as `grad`, for ops whose gradient uses their outputs."""
        return self.grad(inputs, output_grads)

    def R_op(self, inputs: list[Symbolic], eval_points: list[Symbolic]) -> list[Symbolic]:
        """Return the Jacobian times `eval_points`, for each output. None stands for zero.

        By default this is derived from the gradient.
        """
        return derived_R_op(self.make_node(*inputs), eval_points)

    def do_constant_folding(self, node: Apply) -> bool:
        """Tell whether `node` may be computed at compile time if its inputs are constants."""
        return True

    def inplace_pairs(self, node: Apply) -> Sequence[tuple[int, int]]:
        """Return the ``(output, input)`` positions that `with_inplace` could make share memory."""
        return ()

    def with_inplace(self, pairs: dict[int, int]) -> Any:
        """Return the version of this op that writes each output of `pairs` over its input."""
        raise MethodNotDefined(f"{self} has no in-place version")

    def _props(self) -> tuple[Any, ...]:
        return tuple([getattr(self, name) for name in self.__props__])  # type: ignore[attr-defined]

    def _props_dict(self) -> dict[str, Any]:
        return dict(zip(self.__props__, self._props()))  # type: ignore[attr-defined]

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return (
            type(self) is type(other)
            and hasattr(self, "__props__")
            and self._props() == other._props()  # type: ignore[attr-defined]
        )

    def __hash__(self) -> int:
        return hash((type(self), self._props())) if hasattr(self, "__props__") else id(self) >> 4

    def __str__(self) -> str:
        props = self._props_dict() if hasattr(self, "__props__") else {}
        text = ", ".join(f"{name}={value!r}" for name, value in props.items())
        return f"{type(self).__name__}{{{text}}}" if text else type(self).__name__

    def __repr__(self) -> str:
        return str(self)

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        # Python 2 classes that define only __eq__ stayed hashable.
        if cls.__hash__ is None:
            cls.__hash__ = lambda self: hash(type(self))
        for name, count in (("infer_shape", 3), ("do_constant_folding", 2)):
            method = getattr(cls, name, None)
            if (adapted := graph_optional(method, count)) is not method:
                setattr(cls, name, adapted)

    add_tag_trace = staticmethod(add_tag_trace)

    @staticmethod
    def _get_test_value(v: Symbolic) -> Any:
        return get_test_value(v)


class Op(PureOp, CLinkerOp):
    """The base class of operations."""

    def get_params(self, node: Apply) -> Any:
        """Return the value of ``params_type`` that ``perform`` and the C code get for `node`.

        For a ParamsType, the default takes each field from the op's attribute of that name.
        """
        kind = getattr(self, "params_type", None)
        if not hasattr(kind, "get_params"):
            raise MethodNotDefined(f"{self} has no get_params")
        return kind.get_params(self)  # type: ignore[union-attr]

    def prepare_node(self, node: Apply, storage_map: Any, compute_map: Any, impl: Any) -> None:
        """Called before a thunk is made for `node`."""

    def make_thunk(
        self,
        node: Apply,
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Any,
        impl: str | None = None,
    ) -> Callable[[], Any]:
        """Return a callable that runs `node` on the cells of `storage_map`.

        `impl` is "c", "py", or None for C where there is any.
        """
        self.prepare_node(node, storage_map, compute_map, impl)
        thunk = None if impl == "py" else compiled_thunk(node, storage_map)
        if thunk is None and impl == "c":
            raise MethodNotDefined(f"{self} has no C code")
        return thunk or self.make_py_thunk(node, storage_map, compute_map, no_recycling)

    def make_py_thunk(
        self, node: Apply, storage_map: CellMap, compute_map: CellMap, no_recycling: Any
    ) -> Callable[[], Any]:
        """Return a thunk that calls `perform`."""
        inputs = [storage_map[var] for var in node.inputs]
        outputs = [storage_map[var] for var in node.outputs]
        flags, perform = [compute_map[var] for var in node.outputs], self.perform
        params = () if (value := node.run_params()) is NoParams else (value,)

        def thunk() -> None:
            perform(node, [cell[0] for cell in inputs], outputs, *params)
            for flag in flags:
                flag[0] = True

        thunk.__dict__.update(inputs=inputs, outputs=outputs, lazy=False)
        return thunk


def thunk_for(
    node: Apply, storage_map: CellMap, compute_map: CellMap, no_recycling: Any, impl: str | None
) -> Callable[[], Any]:
    """Call the op's ``make_thunk``, passing `impl` only if it takes one."""
    op = node.op
    if overrides(op, Op, "make_thunk") and not accepts(op.make_thunk, "impl"):
        return op.make_thunk(node, storage_map, compute_map, no_recycling)
    return op.make_thunk(node, storage_map, compute_map, no_recycling, impl=impl)


def evaluate(node: Apply, values: Sequence[Any]) -> list[Any]:
    """Run `node` once, in Python if it can be, without changing `values`."""
    storage = {var: [value] for var, value in zip(node.inputs, values)}
    for positions in getattr(node.op, "destroy_map", {}).values():
        for position in positions:
            storage[node.inputs[position]] = [copy.deepcopy(values[position])]
    computed = {var: [True] for var in node.inputs}
    for out in node.outputs:
        storage[out], computed[out] = [None], [False]
    impl = "py" if overrides(node.op, Op, "perform") else None
    try:
        thunk_for(node, storage, computed, [], impl)()
    except MethodNotDefined:
        if impl is None:
            raise
        thunk_for(node, storage, computed, [], None)()
    return [storage[out][0] for out in node.outputs]


class TestValueError(ValueError, AttributeError):
    """A variable has no test value."""

    __test__ = False


@test_value_of.fill
def get_test_value(v: Any) -> Any:
    """Return the value that stands for `v` while the graph is built."""
    if not isinstance(v, Variable):
        return v
    if isinstance(v, Constant):
        return v.data
    if hasattr(v, "container"):
        return v.container.storage[0]
    if not hasattr(v.tag, "test_value"):
        raise TestValueError(f"{v} has no test value (tag.test_value){creation_site(v)}")
    try:
        return v.type.filter(v.tag.test_value)
    except TypeError as error:
        message = f"the test value of {v} does not fit its type: {error}{creation_site(v)}"
        raise TypeError(message) from None


def compute_test_value(node: Apply) -> None:
    """Give the outputs of `node` test values, as ``config.compute_test_value`` asks."""
    try:
        values = [get_test_value(var) for var in node.inputs]
    except TestValueError as error:
        message = f"Cannot compute the test value of {node}: {error}"
        if config.compute_test_value == "raise":
            raise TestValueError(message) from None
        if config.compute_test_value == "warn":
            warn_user(message)
        elif config.compute_test_value == "pdb":
            import pdb

            pdb.post_mortem(error.__traceback__)
        return
    for out, value in zip(node.outputs, evaluate(node, values)):
        out.tag.test_value = value


def get_debug_values(*args: Any) -> list[Any]:
    """Return a list of one item, the test values of `args`; or an empty list if there are none."""
    if config.compute_test_value == "off":
        return []
    try:
        values = [get_test_value(var) for var in args]
    except TestValueError as error:
        if config.compute_test_value == "raise":
            raise
        if config.compute_test_value == "warn":
            warn_user(str(error))
        return []
    return values if len(values) == 1 else [tuple(values)]


def with_test_values(variables: list[Symbolic]) -> list[Symbolic]:
    """Compute the test values that `variables` lack since they were copied rather than built."""

    def lacking(var: Symbolic) -> bool:
        return var is not None and var.owner is not None and "test_value" not in vars(var.tag)

    if config.compute_test_value != "off":
        for var in postorder(filter(lacking, variables), lambda v: filter(lacking, v.owner.inputs)):
            if lacking(var):
                compute_test_value(var.owner)
    return variables


def debug_error_message(msg: str) -> None:
    """Report a fault that the test values show: raise or warn, as ``compute_test_value`` says."""
    if config.compute_test_value in ("raise", "ignore", "pdb"):
        raise ValueError(msg)
    warn_user(msg)


def debug_assert(condition: Any, msg: str | None = None) -> None:
    """Unless `condition` holds of the test values, raise or warn as ``compute_test_value`` says."""
    if not condition:
        if config.compute_test_value in ("raise", "ignore", "pdb"):
            raise AssertionError(msg or "debug_assert failed")
        warn_user(msg or "debug_assert failed")


def missing_test_message(msg: str) -> None:
    """Report that a test value is missing, as ``compute_test_value`` says."""
    if config.compute_test_value == "raise":
        raise TestValueError(msg)
    if config.compute_test_value == "warn":
        warn_user(msg)

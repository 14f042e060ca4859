"""Ops: the definitions of computations, and the test values computed as they are applied."""

from __future__ import annotations

import copy
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from theano.configdefaults import config
from theano.gof.facts import Facts
from theano.gof.graph import (
    Apply,
    NoParams,
    V,
    Variable,
    VariableT,
    postorder,
)
from theano.gof.graph import TestValueError as TestValueError
from theano.gof.graph import get_test_value as get_test_value
from theano.gof.hints import Cell, Generic, Thunk, TypeVar
from theano.gof.trace import add_tag_trace, is_recording, warn_user
from theano.gof.type import CLinkerObject
from theano.gof.utils import Hook, MethodNotDefined, accepts, graph_optional, overrides

if TYPE_CHECKING:
    from theano.gof.type import Type, Typed

#: The class of what calling an op returns.
R = TypeVar("R", bound=Variable, default=V, covariant=True)
MaybeVariable = TypeVar("MaybeVariable", bound=Variable | None)
CellMap: TypeAlias = dict[Variable, Cell]

compiled_thunk: Hook[[Apply, CellMap], Thunk | None] = Hook("compiled_thunk")
derived_R_op: Hook[[Apply, Sequence[Variable | None]], Sequence[Variable | None]] = Hook(
    "derived_R_op"
)
#: Given an op, inputs and options, returns what `make_node` does, after widening weak operands.
applied_node: Hook[[Op, Sequence[object], dict[str, object]], Apply] = Hook("applied_node")


class CLinkerOp(CLinkerObject, Generic[V]):
    """The C side of an Op. `name` is unique to the node, and ``sub["fail"]`` reports an error."""

    def c_code(
        self, node: Apply[V], name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        """Return statements that compute `outputs` from `inputs`."""
        raise MethodNotDefined(f"{self} has no C code")

    def c_code_cleanup(
        self, node: Apply[V], name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        """Return statements to run after `c_code`, whether or not it failed."""
        return ""

    def c_support_code_apply(self, node: Apply[V], name: str) -> str:
        """Return global definitions for this node."""
        return ""

    def c_init_code_apply(self, node: Apply[V], name: str) -> str:
        """Return statements to run for this node when the module is loaded."""
        return ""

    def c_support_code_struct(self, node: Apply[V], name: str) -> str:
        """Return members of the struct that each compiled function has its own copy of."""
        return ""

    def c_init_code_struct(self, node: Apply[V], name: str, sub: dict[str, str]) -> str:
        """Return statements that set up those members."""
        return ""

    def c_cleanup_code_struct(self, node: Apply[V], name: str) -> str:
        """Return statements that release those members."""
        return ""

    def c_context(self, node: Apply[V]) -> object:
        """Return a Python object that this node's code can reach as ``sub["context"]``."""
        return None

    def c_code_cache_version_apply(self, node: Apply[V]) -> tuple[object, ...]:
        """Return the version of this node's code."""
        return self.c_code_cache_version()


class PureOp(Facts[V], Generic[V, R]):
    """The Python side of an Op.

    A subclass that names its parameters in ``__props__`` gets equality, a hash and a name from
    them. ``view_map`` and ``destroy_map`` map an output to the input it views or overwrites.

    To a type checker, ``Op[Tensor]`` is an op of tensors, and ``Op[Variable, Tensor]`` one that
    makes a tensor of any variables.
    """

    # These have no default, since programs ask ``hasattr``.
    __props__: tuple[str, ...]
    view_map: dict[int, list[int]]
    destroy_map: dict[int, list[int]]
    itypes: Sequence[Type]
    otypes: Sequence[Type]
    params_type: Type

    if TYPE_CHECKING:

        def infer_shape(
            self, node: Apply[V], shapes: list[Any]
        ) -> Sequence[Sequence[Variable | int] | None]:
            """Return the shapes of the outputs, given those of the inputs. Optional."""

        def connection_pattern(self, node: Apply[V]) -> Sequence[Sequence[bool]]:
            """Tell for each input and output whether the one affects the other. Optional."""

    default_output: int | None = None
    #: Whether the op may overwrite a shared variable at once, although the call may yet fail.
    advances_state = False
    #: Whether the result is true or false, and whether it is so if all operands are.
    gives_truth = keeps_truth = False
    #: Whether the gradient for an input is zero at items that the op leaves out, and whether it
    #: can be so at items from which only such items of the result are computed.
    makes_holes, keeps_holes = False, True

    def operands(self, inputs: Sequence[object]) -> slice | None:
        """Return which `inputs` decide the dtype and the items of the first result.

        If their dtypes were not chosen by the user, they are widened until the result fits. An op
        that has operands also has ``span``, one of the rules in ``scalar.spans``.
        """
        return None

    def item_sources(self, node: Apply[V]) -> Iterable[tuple[V, V]]:
        """Return pairs of a result and the one variable whose items it holds, such as views."""
        views = getattr(self, "view_map", {}).items()
        return [(node.outputs[k], node.inputs[of[0]]) for k, of in views if len(of) == 1]

    def copied_inputs(self, node: Apply[V], index: int) -> Mapping[int, V]:
        """Return by position the inputs from which result `index` is only copied, if it is.

        A function of each item may then be applied to these instead.
        """
        return {}

    def with_copied(self, node: Apply[V], index: int, inputs: Mapping[int, V]) -> V:
        """Return result `index` for other values of the `copied_inputs`, of any one dtype."""
        given = [inputs.get(k, x) for k, x in enumerate(node.inputs)]
        return outputs_of(self, *given)[index]

    def for_truths(self) -> Op[V, R]:
        """Return the op that takes this one's place if all its operands are true or false."""
        return cast("Op[V, R]", self)

    def make_node(self, *inputs: Any, **options: Any) -> Apply[V]:
        """Return the node that applies this op; by default, check `inputs` against ``itypes``."""
        itypes, otypes = getattr(self, "itypes", None), getattr(self, "otypes", None)
        if itypes is None or otypes is None:
            raise MethodNotDefined(f"{self} needs either make_node, or itypes and otypes")
        if options:
            raise TypeError(f"{self} takes no keyword arguments, got {list(options)}")
        given = [getattr(var, "type", type(var)) for var in inputs]
        if given != list(itypes):
            raise TypeError(f"{self} expects inputs of types {list(itypes)}, got {given}")
        return Apply(cast("Op[V]", self), inputs, [otype() for otype in otypes])

    def node_for(self, *inputs: object, **kwargs: object) -> Apply[V]:
        """Return `make_node`, with weak operands widened, unless a rewrite is keeping dtypes."""
        if is_recording():
            return applied_node(self, inputs, kwargs)  # type: ignore[arg-type, return-value]
        return self.make_node(*inputs, **kwargs)

    def __call__(self, *inputs: Any, **kwargs: Any) -> R:
        """Apply the op. Return its default or only output, or else the list of them.

        Type checkers are told of one output; `outputs_of` gives them the list.
        """
        return_list = kwargs.pop("return_list", False)
        node = self.node_for(*inputs, **kwargs)
        for out in node.outputs:
            if "trace" not in out.tag.__dict__:
                add_tag_trace(out)
        if config.compute_test_value != "off":
            compute_test_value(node)
        if self.default_output is not None or len(node.outputs) == 1:
            out = node.outputs[self.default_output or 0]
            return [out] if return_list else out  # type: ignore[return-value]
        return list(node.outputs)  # type: ignore[return-value]

    def perform(self, node: Apply[V], inputs: list[Any], output_storage: list[Cell]) -> None:
        """Compute the outputs in Python, and store each in its cell."""
        raise MethodNotDefined(f"{self} has no Python implementation (perform)")

    def grad(self, inputs: list[V], output_grads: list[V]) -> Sequence[Variable]:
        """Return the gradient for each input, given those of the outputs."""
        raise MethodNotDefined(f"{self} has no gradient")

    def L_op(self, inputs: list[V], outputs: list[V], output_grads: list[V]) -> Sequence[Variable]:
        """The same as `grad`, for ops whose gradient uses their outputs."""
        return self.grad(inputs, output_grads)

    def R_op(self, inputs: list[V], eval_points: list[V | None]) -> Sequence[Variable | None]:
        """Return the Jacobian times `eval_points`, for each output. None stands for zero.

        By default this is derived from the gradient.
        """
        return derived_R_op(self.make_node(*inputs), eval_points)

    def do_constant_folding(self, node: Apply[V]) -> bool:
        """Tell whether `node` may be computed at compile time if its inputs are constants."""
        return True

    def inplace_pairs(self, node: Apply[V]) -> Sequence[tuple[int, int]]:
        """Return the ``(output, input)`` positions that `with_inplace` could make share memory."""
        return ()

    def with_inplace(self, pairs: dict[int, int]) -> Op[V, R]:
        """Return the version of this op that writes each output of `pairs` over its input."""
        raise MethodNotDefined(f"{self} has no in-place version")

    def _props(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self.__props__])

    def _props_dict(self) -> dict[str, object]:
        return dict(zip(self.__props__, self._props()))

    def __eq__(self, other: object) -> bool:
        if self is other:
            return True
        return (
            type(other) is type(self)
            and hasattr(self, "__props__")
            and self._props() == other._props()
        )

    def __hash__(self) -> int:
        return hash((type(self), self._props())) if hasattr(self, "__props__") else id(self) >> 4

    def __str__(self) -> str:
        props = self._props_dict() if hasattr(self, "__props__") else {}
        text = ", ".join(f"{name}={value!r}" for name, value in props.items())
        return f"{type(self).__name__}{{{text}}}" if text else type(self).__name__

    def __repr__(self) -> str:
        return str(self)

    def __init_subclass__(cls, **kwargs: object) -> None:
        super().__init_subclass__(**kwargs)
        # Python 2 classes that define only __eq__ stayed hashable.
        if cls.__hash__ is None:
            cls.__hash__ = lambda self: hash(type(self))
        for name, count in (("infer_shape", 3), ("do_constant_folding", 2)):
            method = getattr(cls, name, None)
            if method and (adapted := graph_optional(method, count)) is not method:
                setattr(cls, name, adapted)

    def _run_once(self, node: Apply[V], values: Sequence[object]) -> list[object]:
        return evaluate(node, values)

    add_tag_trace = staticmethod(add_tag_trace)

    @staticmethod
    def _get_test_value(v: Variable) -> Any:
        return get_test_value(v)


class Op(PureOp[V, R], CLinkerOp[V]):
    """The base class of operations."""

    def get_params(self, node: Apply[V]) -> object:
        """Return the value of ``params_type`` that ``perform`` and the C code get for `node`.

        For a ParamsType, the default takes each field from the op's attribute of that name.
        """
        kind = getattr(self, "params_type", None)
        if kind is None or not hasattr(kind, "get_params"):
            raise MethodNotDefined(f"{self} has no get_params")
        return kind.get_params(self)

    def prepare_node(
        self,
        node: Apply[V],
        storage_map: CellMap | None,
        compute_map: CellMap | None,
        impl: str | None,
    ) -> None:
        """Called before a thunk is made for `node`."""

    def make_thunk(
        self,
        node: Apply[V],
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
        impl: str | None = None,
    ) -> Thunk:
        """Return a callable that runs `node` on the cells of `storage_map`.

        `impl` is "c", "py", or None for C where there is any.
        """
        self.prepare_node(node, storage_map, compute_map, impl)
        thunk = None if impl == "py" else compiled_thunk(node, storage_map)
        if thunk is None and impl == "c":
            raise MethodNotDefined(f"{self} has no C code")
        return thunk or self.make_py_thunk(node, storage_map, compute_map, no_recycling)

    def make_py_thunk(
        self,
        node: Apply[V],
        storage_map: CellMap,
        compute_map: CellMap,
        no_recycling: Collection[Variable],
    ) -> Thunk:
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


class KeepsType:
    """A mixin that tells type checkers that an op's result has the type of its one input."""

    if TYPE_CHECKING:

        def __call__(self, x: Typed[V], /) -> V: ...


def outputs_of(op: PureOp[VariableT, Variable], *inputs: object) -> list[VariableT]:
    """Apply `op`, and return the list of its outputs."""
    return cast("list[VariableT]", op(*inputs, return_list=True))


def thunk_for(
    node: Apply,
    storage_map: CellMap,
    compute_map: CellMap,
    no_recycling: Collection[Variable],
    impl: str | None,
) -> Thunk:
    """Call the op's ``make_thunk``, passing `impl` only if it takes one."""
    op = node.op
    if overrides(op, Op, "make_thunk") and not accepts(op.make_thunk, "impl"):
        return op.make_thunk(node, storage_map, compute_map, no_recycling)
    return op.make_thunk(node, storage_map, compute_map, no_recycling, impl=impl)


def evaluate(node: Apply, values: Sequence[object]) -> list[Any]:
    """Run `node` once, in Python if it can be, without changing `values`."""
    storage = {var: [value] for var, value in zip(node.inputs, values)}
    for positions in getattr(node.op, "destroy_map", {}).values():
        for position in positions:
            storage[node.inputs[position]] = [copy.deepcopy(values[position])]
    computed: CellMap = {var: [True] for var in node.inputs}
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


def get_debug_values(*args: object) -> list[Any]:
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


def with_test_values(variables: list[MaybeVariable]) -> list[MaybeVariable]:
    """Compute the test values that `variables` lack since they were copied rather than built."""

    def lacking(variables: Iterable[Variable | None]) -> list[Apply]:
        return [
            x.owner
            for x in variables
            if x is not None and x.owner and "test_value" not in vars(x.tag)
        ]

    if config.compute_test_value != "off":
        for node in postorder(lacking(variables), lambda node: lacking(node.inputs)):
            compute_test_value(node)
    return variables


def debug_error_message(msg: str) -> None:
    """Report a fault that the test values show: raise or warn, as ``compute_test_value`` says."""
    if config.compute_test_value in ("raise", "ignore", "pdb"):
        raise ValueError(msg)
    warn_user(msg)


def debug_assert(condition: object, msg: str | None = None) -> None:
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

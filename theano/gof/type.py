"""Types: what values a variable may take, and how they are passed to C."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol, cast

from theano.gof import graph, hints
from theano.gof.graph import V
from theano.gof.pickling import Stored
from theano.gof.trace import add_tag_trace
from theano.gof.utils import MethodNotDefined, accepts


def checked_code(
    method: Callable[..., str], name: str, sub: dict[str, str], check_input: bool = True
) -> str:
    """Call ``c_declare`` or ``c_extract``, to which `check_input` is a later addition."""
    return method(name, sub, check_input) if accepts(method, "check_input") else method(name, sub)


class CLinkerObject:
    """What Ops and Types may add to the C module that they are part of."""

    def c_headers(self) -> list[str]:
        """Return the headers to include."""
        return []

    def c_header_dirs(self) -> list[str]:
        """Return the folders to search for headers."""
        return []

    def c_libraries(self) -> list[str]:
        """Return the libraries to link."""
        return []

    def c_lib_dirs(self) -> list[str]:
        """Return the folders to search for libraries."""
        return []

    def c_compile_args(self) -> list[str]:
        """Return further arguments for the compiler."""
        return []

    def c_no_compile_args(self) -> list[str]:
        """Return arguments to withhold from the compiler."""
        return []

    def c_support_code(self) -> str | list[str]:
        """Return global definitions, written once per module."""
        return ""

    def c_init_code(self) -> list[str]:
        """Return statements to run once, when the module is loaded."""
        return []

    def c_code_cache_version(self) -> tuple[object, ...]:
        """Return a version. With the empty tuple, the module is not kept on disk."""
        return ()


class CLinkerType(CLinkerObject):
    """The C side of a Type. In each method, ``py_<name>`` is the Python object of `name`."""

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        """Return the declarations of the C variables that hold a value."""
        raise MethodNotDefined(f"the type {self} has no C code")

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        """Return code that gives those variables an empty state."""
        raise MethodNotDefined(f"the type {self} has no c_init")

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        """Return code that fills them from ``py_<name>``."""
        raise MethodNotDefined(f"the type {self} has no c_extract")

    def c_extract_out(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        """Return code that fills those of an output, whose ``py_<name>`` may be None."""
        extract = checked_code(self.c_extract, name, sub, check_input)
        return f"if (py_{name} == Py_None) {{\n{self.c_init(name, sub)}\n}} else {{\n{extract}\n}}"

    def c_literal(self, data: object) -> str:
        """Return a C expression for the constant `data`, which ops then get for its name."""
        raise MethodNotDefined(f"the type {self} has no c_literal")

    def c_is_simple(self) -> bool:
        """Tell whether a value is one small C variable that needs no clean-up."""
        return False

    def c_element_type(self) -> str:
        """Return the C type of one item of a value."""
        if not hasattr(self, "dtype"):
            raise MethodNotDefined(f"the type {self} has no c_element_type")
        return f"npy_{self.dtype}"

    def c_sync(self, name: str, sub: dict[str, str]) -> str:
        """Return code that stores them in ``py_<name>``."""
        raise MethodNotDefined(f"the type {self} has no c_sync")

    def c_cleanup(self, name: str, sub: dict[str, str]) -> str:
        """Return code that releases what `c_init` or `c_extract` acquired."""
        return ""


class PureType(Stored, hints.Generic[V]):
    """The Python side of a Type. A subclass must supply `filter`.

    To a type checker, ``Type[C]`` is a type whose variables have the class C.
    """

    Variable: type[graph.Variable] = graph.Variable
    Constant: type[graph.Constant] = graph.Constant

    def filter(self, data: object, strict: bool = False, allow_downcast: bool | None = None) -> Any:
        """Return `data` as a value of this type, or raise TypeError."""
        raise MethodNotDefined(f"the type {type(self).__name__} has no filter")

    def filter_variable(self, other: object, allow_convert: bool = True) -> V:
        """Return `other` as a variable of this type, or raise TypeError."""
        if not isinstance(other, graph.Variable):
            return self.make_constant(other)
        if other.type == self:
            return cast("V", other)
        converted = self.convert_variable(other) if allow_convert else None
        if converted is None:
            raise TypeError(f"cannot convert {other}, of type {other.type}, to the type {self}")
        return converted

    def convert_variable(self, var: graph.Variable) -> V | None:
        """Return `var` converted to this type without loss, or None."""
        return None

    def is_valid_value(self, a: object) -> bool:
        """Tell whether `a` is a value of this type as it stands."""
        try:
            self.filter(a, strict=True)
        except (TypeError, ValueError):
            return False
        return True

    def value_validity_msg(self, a: object) -> str:
        """Say why `a` is not a value of this type."""
        try:
            self.filter(a, strict=True)
        except (TypeError, ValueError) as error:
            return str(error)
        return "value is valid"

    def make_variable(self, name: str | None = None) -> V:
        """Return a new variable of this type."""
        return cast("V", self.Variable(cast("Type", self), name=name))

    def make_constant(self, value: object, name: str | None = None) -> V:
        """Return a constant of this type."""
        return cast("V", self.Constant(cast("Type", self), value, name))

    def __call__(self, name: str | None = None) -> V:
        """Return a new variable of this type that remembers the user's line."""
        return add_tag_trace(self.make_variable(name))

    def values_eq(self, a: Any, b: Any) -> bool:
        """Tell whether two values are equal."""
        return a == b  # type: ignore[no-any-return]

    def values_eq_approx(self, a: Any, b: Any) -> bool:
        """Tell whether two values are equal up to rounding."""
        return self.values_eq(a, b)

    def array_layout(self) -> tuple[int, tuple[bool, ...]] | None:
        """Return NumPy's type number and the broadcast pattern, if values are plain arrays."""
        return None


class Type(PureType[V], CLinkerType):
    """The base class of types."""


class Typed(Protocol[V]):
    """A variable whose type makes variables of the class `V`, which may not be its own."""

    @property
    def type(self) -> Type[V]: ...


class SingletonType(Type):
    """A type whose instances are all equal."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))

    def __str__(self) -> str:
        return type(self).__name__


class Generic(SingletonType):
    """Any Python object."""

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> object:
        return data

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"PyObject* {name};"

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        return f"{name} = NULL;"

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"Py_INCREF(py_{name}); {name} = py_{name};"

    def c_sync(self, name: str, sub: dict[str, str]) -> str:
        return f"Py_XSETREF(py_{name}, Py_NewRef({name} ? (PyObject*){name} : Py_None));"

    def c_cleanup(self, name: str, sub: dict[str, str]) -> str:
        return f"Py_XDECREF({name});"

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1,)


generic = Generic()

"""ParamsType: several parameters of an op, which reach its C code as one struct at run time."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from theano.gof.c_types import EnumType, c_identifier
from theano.gof.cc import gather
from theano.gof.cmodule import digest
from theano.gof.cwriter import CWriter
from theano.gof.type import Type, checked_code


class Params(dict[str, Any]):
    """A value for each field of `params_type`, as an item and as an attribute. It cannot change."""

    __params_type__: ParamsType

    def __init__(self, params_type: ParamsType, **kwargs: object) -> None:
        if not isinstance(params_type, ParamsType):
            raise TypeError(f"Params needs a ParamsType, got {params_type!r}")
        if kwargs.keys() != set(params_type.fields):
            raise TypeError(f"expected values for {list(params_type.fields)}, got {sorted(kwargs)}")
        super().__init__(kwargs)
        vars(self)["__params_type__"] = params_type

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"these Params have no field {name!r}")
        return self[name]

    def _refuse(self, *arguments: object) -> None:
        raise NotImplementedError("Params cannot be changed")

    __setitem__ = __delitem__ = __setattr__ = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return self.__params_type__.filter, (dict(self),)

    def __eq__(self, other: object) -> bool:
        kind = self.__params_type__
        return (
            type(other) is type(self)
            and kind == other.__params_type__
            and kind.values_eq(self, other)
        )

    def __ne__(self, other: Any) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((self.__params_type__, *(np.shape(self[field]) for field in sorted(self))))

    def __repr__(self) -> str:
        return f"Params({', '.join(f'{field}={value!r}' for field, value in self.items())})"


class ParamsType(Type):
    """A record; each keyword gives a field its type. In C it is a pointer to a struct.

    The constants of the enumerations among the fields are attributes of this type.
    """

    def __init__(self, **kwargs: Type) -> None:
        if not kwargs:
            raise ValueError("a ParamsType needs at least one field")
        for field, kind in kwargs.items():
            c_identifier(field, "the name of a field")
            if not isinstance(kind, Type):
                raise TypeError(f"the field {field} needs a Theano type, got {kind!r}")
        self.fields = tuple(sorted(kwargs))
        self.types = tuple(kwargs[field] for field in self.fields)
        enums = [kind for kind in dict.fromkeys(self.types) if isinstance(kind, EnumType)]
        keys = [key for enum in enums for key in (*enum, *enum.aliases)]
        if len(set(keys)) < len(keys):
            raise AttributeError("two enumerations of a ParamsType share a name or an alias")
        self._constants = {name: value for enum in enums for name, value in enum.items()}
        self._aliases = {alias: enum.fromalias(alias) for enum in enums for alias in enum.aliases}
        self.name = f"Params_{digest(self.fields, [str(kind) for kind in self.types])}"

    def __getattr__(self, name: str) -> float:
        if name not in vars(self).get("_constants", ()):
            raise AttributeError(f"this ParamsType has no attribute {name!r}")
        return self._constants[name]

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and (self.fields, self.types) == (
            other.fields,
            other.types,
        )

    def __hash__(self) -> int:
        return hash((type(self), self.fields, self.types))

    def __repr__(self) -> str:
        return f"ParamsType<{', '.join(f'{f}:{kind}' for f, kind in zip(self.fields, self.types))}>"

    def has_type(self, theano_type: Type) -> bool:
        """Tell whether a field has this type."""
        return theano_type in self.types

    def get_type(self, field_name: str) -> Type:
        """Return the type of a field."""
        return self.types[self.fields.index(field_name)]

    def get_field(self, theano_type: Type) -> str:
        """Return the first field, by the alphabet, that has this type."""
        return self.fields[self.types.index(theano_type)]

    def get_enum(self, key: str) -> float:
        """Return the constant of this name, from any of the enumerations."""
        return self._constants[key]

    def enum_from_alias(self, alias: str) -> float:
        """Return the constant of this alias, or of this name."""
        return self._aliases[alias] if alias in self._aliases else self._constants[alias]

    def extended(self, **kwargs: Type) -> ParamsType:
        """Return this type with further fields."""
        return ParamsType(**{**dict(zip(self.fields, self.types)), **kwargs})

    def get_params(self, *objects: object, **kwargs: object) -> Params:
        """Return Params taken from the attributes of `objects` and the keywords; the last wins."""
        found = {f: getattr(obj, f) for obj in objects for f in self.fields if hasattr(obj, f)}
        return self.filter({**found, **kwargs}, allow_downcast=True)

    def filter(self, data: Any, strict: bool = False, allow_downcast: bool | None = None) -> Params:
        if not isinstance(data, Params if strict else dict):
            if strict:
                raise TypeError(f"{self} is strict: it needs Params, got a {type(data).__name__}")
            data = {field: getattr(data, field) for field in self.fields if hasattr(data, field)}
        given = Params(self, **data)
        pairs = zip(self.fields, self.types)
        return Params(
            self, **{f: kind.filter(given[f], strict, allow_downcast) for f, kind in pairs}
        )

    def values_eq(self, a: Mapping[str, object], b: Mapping[str, object]) -> bool:
        return all(kind.values_eq(a[f], b[f]) for f, kind in zip(self.fields, self.types))

    def values_eq_approx(self, a: Mapping[str, object], b: Mapping[str, object]) -> bool:
        return all(kind.values_eq_approx(a[f], b[f]) for f, kind in zip(self.fields, self.types))

    def c_headers(self) -> list[str]:
        return gather(self.types, "c_headers")

    def c_header_dirs(self) -> list[str]:
        return gather(self.types, "c_header_dirs")

    def c_libraries(self) -> list[str]:
        return gather(self.types, "c_libraries")

    def c_lib_dirs(self) -> list[str]:
        return gather(self.types, "c_lib_dirs")

    def c_compile_args(self) -> list[str]:
        return gather(self.types, "c_compile_args")

    def c_no_compile_args(self) -> list[str]:
        return gather(self.types, "c_no_compile_args")

    def c_init_code(self) -> list[str]:
        return gather(self.types, "c_init_code")

    def c_support_code(self) -> list[str]:
        w, sub = CWriter(), {"fail": "{ return 1; }"}
        with w.block(f"struct {self.name}", ";"):
            for field, kind in zip(self.fields, self.types):
                w.line(f"PyObject* py_{field};")
                w.line(checked_code(kind.c_declare, field, sub))
            with w.block("int __extract(PyObject* __values)"):
                for field, kind in zip(self.fields, self.types):
                    w.line(f'py_{field} = PyMapping_GetItemString(__values, "{field}");')
                    w.line(f"if (!py_{field}) return 1;")
                    with w.block():
                        w.line(checked_code(kind.c_extract, field, sub))
                w.line("return 0;")
            with w.block(f"~{self.name}()"):
                for field, kind in zip(self.fields, self.types):
                    with w.block(f"if (py_{field})"):
                        w.line(kind.c_cleanup(field, {"fail": "{}"}))
                        w.line(f"Py_DECREF(py_{field});")
        return [*gather(self.types, "c_support_code"), str(w)]

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"{self.name}* {name};"

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        return f"{name} = NULL;"

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"{name} = new {self.name}();\nif ({name}->__extract(py_{name})) {sub['fail']}"

    def c_cleanup(self, name: str, sub: dict[str, str]) -> str:
        return f"delete {name};"

    def c_code_cache_version(self) -> tuple[object, ...]:
        versions = tuple(kind.c_code_cache_version() for kind in self.types)
        return versions if all(versions) else ()

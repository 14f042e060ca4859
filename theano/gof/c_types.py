"""Types that exist for the sake of C code: opaque pointers, and named constants."""

from __future__ import annotations

import numbers
import re
from collections.abc import Sequence
from typing import Any

from theano.gof.type import Type


def c_identifier(name: object, role: str) -> str:
    """Return `name` if C can take it as one."""
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise ValueError(f"{role} must be a C identifier, got {name!r}")
    return name


class CDataType(Type):
    """A C pointer of the type `ctype`, which Python holds as a capsule.

    `freefunc` names the C function that releases it. The rest is what the module needs for these.
    """

    def __init__(
        self,
        ctype: str,
        freefunc: str | None = None,
        headers: Sequence[str] = (),
        header_dirs: Sequence[str] = (),
        libraries: Sequence[str] = (),
        lib_dirs: Sequence[str] = (),
        compile_args: Sequence[str] = (),
        extra_support_code: str = "",
        version: object = None,
    ) -> None:
        self.ctype, self.freefunc, self.version = ctype, freefunc, version
        self.headers, self.header_dirs = tuple(headers), tuple(header_dirs)
        self.libraries, self.lib_dirs = tuple(libraries), tuple(lib_dirs)
        self.compile_args, self.extra_support_code = tuple(compile_args), extra_support_code

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((type(self), self.ctype, self.freefunc))

    def __str__(self) -> str:
        return f"{type(self).__name__}{{{self.ctype}}}"

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> object:
        if data is not None and type(data).__name__ != "PyCapsule":
            raise TypeError(f"{self} holds None or a PyCapsule, got a {type(data).__name__}")
        return data

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"{self.ctype} {name};"

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        return f"{name} = NULL;"

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return (
            f"{name} = NULL;\n"
            f"if (py_{name} != Py_None && "
            f"!({name} = ({self.ctype})PyCapsule_GetPointer(py_{name}, NULL))) {sub['fail']}"
        )

    def c_sync(self, name: str, sub: dict[str, str]) -> str:
        pointer = f"({self.ctype})PyCapsule_GetPointer(capsule, NULL)"
        release = f"[](PyObject* capsule) {{ {self.freefunc}({pointer}); }}"
        capsule = f"PyCapsule_New((void*){name}, NULL, {release if self.freefunc else 'NULL'})"
        return (
            f"PyObject* made = {name} ? {capsule} : Py_NewRef(Py_None);\n"
            f"Py_XSETREF(py_{name}, made);"
        )

    def c_headers(self) -> list[str]:
        return list(self.headers)

    def c_header_dirs(self) -> list[str]:
        return list(self.header_dirs)

    def c_libraries(self) -> list[str]:
        return list(self.libraries)

    def c_lib_dirs(self) -> list[str]:
        return list(self.lib_dirs)

    def c_compile_args(self) -> list[str]:
        return list(self.compile_args)

    def c_support_code(self) -> str:
        return self.extra_support_code

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1, self.version)


class EnumType(Type, dict[str, float]):
    """Named numbers: attributes in Python, and macros in C.

    Each keyword, in capitals, gives a number or a pair of an alias and a number. The keyword
    `ctype` is the C type, by default double; `cname` has no effect.
    """

    ctype: str
    aliases: dict[str, str]

    def __init__(self, ctype: str = "double", cname: str | None = None, **constants: Any) -> None:
        for word in ctype.split() or [""]:
            c_identifier(word, "each word of ctype")
        aliases, values = {}, {}
        for name, value in constants.items():
            if not re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
                raise AttributeError(f"the name of a constant must be in capitals, got {name!r}")
            if isinstance(value, (list, tuple)):
                alias, value = value
                if not isinstance(alias, str) or alias in aliases or alias in constants:
                    raise TypeError(f"the alias of {name} must be a new string, got {alias!r}")
                aliases[alias] = name
            if not isinstance(value, numbers.Real):
                raise TypeError(f"the constant {name} must be a number, got {value!r}")
            values[name] = int(value) if isinstance(value, numbers.Integral) else float(value)
        vars(self).update(ctype=ctype, aliases=aliases)
        dict.__init__(self, values)

    def fromalias(self, alias: str) -> float:
        """Return the number that has this alias, or this name."""
        return self[self.aliases.get(alias, alias)]

    def has_alias(self, alias: str) -> bool:
        """Tell whether a constant has this alias."""
        return alias in self.aliases

    def get_aliases(self) -> tuple[str, ...]:
        """Return the aliases, sorted."""
        return tuple(sorted(self.aliases))

    def __getattr__(self, name: str) -> float:
        if name not in self:
            raise AttributeError(f"this {type(self).__name__} has no constant {name!r}")
        return self[name]

    def _refuse(self, *arguments: object) -> None:
        raise TypeError(f"an {type(self).__name__} cannot be changed")

    __setitem__ = __delitem__ = __setattr__ = _refuse

    def __reduce__(self) -> tuple[object, ...]:
        return _restore_enum, (type(self), dict(self), vars(self))

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and dict.__eq__(self, other) and vars(self) == vars(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return hash((type(self), self.ctype, frozenset(self.items())))

    def __repr__(self) -> str:
        constants = ", ".join(f"{name}={value}" for name, value in self.items())
        return f"{type(self).__name__}<{self.ctype}>({constants})"

    def filter(
        self, data: object, strict: bool = False, allow_downcast: bool | None = None
    ) -> float:
        if not strict and isinstance(data, str) and (data in self or data in self.aliases):
            return self.fromalias(data)
        for value in self.values():
            if isinstance(data, numbers.Real) and value == data:
                return value
        raise TypeError(f"{data!r} is not a value of {self}")

    def c_support_code(self) -> str:
        return "".join(f"#define {name} {value!r}\n" for name, value in self.items())

    def c_declare(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return f"{self.ctype} {name};"

    def c_init(self, name: str, sub: dict[str, str]) -> str:
        return f"{name} = ({self.ctype})0;"

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        return (
            f"if (PyLong_Check(py_{name})) {name} = ({self.ctype})PyLong_AsLongLong(py_{name});\n"
            f"else {name} = ({self.ctype})PyFloat_AsDouble(py_{name});\n"
            f"if (PyErr_Occurred()) {sub['fail']}"
        )

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (1,)


def _restore_enum(
    cls: type[EnumType], values: dict[str, float], attributes: dict[str, object]
) -> EnumType:
    """Stored graphs name this, so it must keep its name and its arguments."""
    enum = cls.__new__(cls)
    dict.update(enum, values)
    vars(enum).update(attributes)
    return enum


class EnumList(EnumType):
    """Constants numbered from 0. Each is given as a name, or as a pair of a name and an alias."""

    def __init__(
        self, *names: str | Sequence[str], ctype: str = "int", cname: str | None = None
    ) -> None:
        constants: dict[str, int | tuple[str, int]] = {}
        for number, entry in enumerate(names):
            name, value = (
                (entry, number) if isinstance(entry, str) else (entry[0], (entry[1], number))
            )
            if name in constants:
                raise TypeError(f"the constant {name} is listed twice")
            constants[name] = value
        super().__init__(ctype, cname, **constants)


class CEnumType(EnumList):
    """Constants that C defines already. Python numbers them from 0; C gets their own values."""

    def c_support_code(self) -> str:
        return ""

    def c_extract(self, name: str, sub: dict[str, str], check_input: bool = True) -> str:
        cases = "".join(f"case {k}: {name} = {constant}; break;\n" for constant, k in self.items())
        return (
            f"switch (PyLong_AsLong(py_{name})) {{\n{cases}default:\n"
            f'PyErr_SetString(PyExc_ValueError, "no such constant"); {sub["fail"]}\n}}'
        )

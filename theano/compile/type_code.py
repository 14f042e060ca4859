"""Lets a user's Type supply the C code of the built-in ops that take values of any type.

Each function takes the class of the type, and a template in which ``%(iname)s`` is the input,
``%(oname)s`` the output and ``%(fail)s`` the code that reports an error. Without a `version`, the
compiled code is not kept.
"""

from __future__ import annotations

from collections.abc import Callable

from theano.gof.graph import Apply
from theano.gof.nativeop import TypeCode, register_type_code
from theano.gof.type import Type


def register_view_op_c_code(type: type[Type], code: str, version: tuple[object, ...] = ()) -> None:
    """Give the code that makes the output a view of the input."""
    register_type_code("ViewOp", type, TypeCode(code, version))


def register_deep_copy_op_c_code(
    typ: type[Type], code: str, version: tuple[object, ...] = ()
) -> None:
    """Give the code that copies the input."""
    register_type_code("DeepCopyOp", typ, TypeCode(code, version))


def register_shape_c_code(type: type[Type], code: str, version: tuple[object, ...] = ()) -> None:
    """Give the code that stores the shape of the input in an int64 vector."""
    register_type_code("Shape", type, TypeCode(code, version))


def register_shape_i_c_code(
    typ: type[Type], code: str, check_input: str, version: tuple[object, ...] = ()
) -> None:
    """Give the code that stores the length of axis ``%(i)s``. `check_input` runs before it."""
    register_type_code("Shape_i", typ, TypeCode(f"{check_input}\n{code}", version))


def register_rebroadcast_c_code(
    typ: type[Type], code: str, version: tuple[object, ...] = ()
) -> None:
    """Give the code that fails unless axis ``%(axis)s`` has length one.

    The type's values must be Python objects: the output is a new reference to the input.
    """
    same = "Py_XDECREF(%(oname)s); %(oname)s = %(iname)s; Py_XINCREF(%(oname)s);"
    register_type_code("Rebroadcast", typ, TypeCode(same, version, per_axis=code))


def register_specify_shape_c_code(
    typ: type[Type],
    code: str,
    version: tuple[object, ...] = (),
    c_support_code_apply: str | Callable[[Apply, str], str] | None = None,
) -> None:
    """Give the code that checks the input against the vector ``%(shape)s``, and views it."""
    register_type_code("SpecifyShape", typ, TypeCode(code, version, c_support_code_apply or ""))

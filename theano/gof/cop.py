"""Bases for users' ops in C: COp, whose code lies in files, and OpenMPOp."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from theano.configdefaults import config
from theano.configsources import decode
from theano.gof import cmodule, compiler
from theano.gof.graph import Apply
from theano.gof.hints import FilePath
from theano.gof.op import CLinkerOp, Op
from theano.gof.utils import MethodNotDefined, as_list

SECTIONS = (
    "init_code init_code_apply init_code_struct support_code support_code_apply "
    "support_code_struct cleanup_code_struct code code_cleanup"
).split()
_MARKER = re.compile(
    r"^[ \t]*#[ \t]*section\b[ \t]*(.*?)[ \t]*(?://.*|/\*.*\*/[ \t]*)?$", re.MULTILINE
)
_OLD_MARKER = re.compile(r"^THEANO_(APPLY|SUPPORT)_CODE_SECTION[ \t]*$", re.MULTILINE)
_OLD_SECTIONS = {"APPLY": "support_code_apply", "SUPPORT": "support_code"}


def _sections_of(path: str) -> list[tuple[str, str]]:
    """Return the tag and the code of each section. The compiler is told where the code is from."""
    text = re.sub(r"\r\n?", "\n", decode(Path(path).read_bytes()))
    text = _OLD_MARKER.sub(lambda match: f"#section {_OLD_SECTIONS[match[1]]}", text)
    before, *parts = _MARKER.split(text)
    if not parts or re.sub(r"//[^\n]*|/\*.*?\*/", "", before, flags=re.DOTALL).strip():
        raise ValueError(f"{path}: all code must follow a line such as '#section support_code'")
    name = re.sub(r"[^\w.+ -]", "_", os.path.basename(path), flags=re.ASCII)
    sections, line = [], before.count("\n") + 1
    for tag, code in zip(parts[::2], parts[1::2]):
        if tag not in SECTIONS:
            raise ValueError(
                f"{path}, line {line}: there is no section {tag!r}; choose from "
                + ", ".join(SECTIONS)
            )
        sections.append((tag, f'\n#line {line} "{name}"\n{code}\n'))
        line += code.count("\n")
    return sections


class COp(Op):
    """An op whose C code is in `func_files`, in sections that start with ``#section <tag>``.

    The tag names the method, ``c_<tag>``, that the code is for. Relative paths start at the folder
    of the module that defines the subclass. Instead of a section ``code``, `func_name` may name a
    function that takes the inputs and pointers to the outputs, and returns zero if it succeeds.
    """

    check_input = True

    def __init__(
        self, func_files: FilePath | Sequence[FilePath], func_name: str | None = None
    ) -> None:
        self.func_files = [self.get_path(path) for path in as_list(func_files)]
        self.func_name = func_name
        self.code_sections: dict[str, str] = {}
        for path in self.func_files:
            for tag, code in _sections_of(path):
                self.code_sections[tag] = self.code_sections.get(tag, "") + code
        if func_name is not None and self.code_sections.keys() & {"code", "code_cleanup"}:
            raise ValueError(
                "give either func_name or the sections code and code_cleanup, not both"
            )

    def __getstate__(self) -> dict[str, object]:
        # The code is stored, so a pickle need not tell where its files were.
        return vars(self) | {"func_files": [os.path.basename(path) for path in self.func_files]}

    @classmethod
    def get_path(cls, f: FilePath) -> str:
        """Return where the file `f` is."""
        home = getattr(sys.modules.get(cls.__module__), "__file__", None) or ""
        return os.path.abspath(os.path.join(os.path.dirname(home), f))

    def get_op_params(self) -> Sequence[tuple[str, object]]:
        """Return further macros, as pairs of a name and a value."""
        kind = getattr(self, "params_type", None)
        if kind is None or not hasattr(kind, "fields"):
            return []
        macros = [("PARAMS_TYPE", kind.name)]
        for field, each in zip(kind.fields, kind.types):
            if hasattr(each, "dtype"):
                macros.append((f"DTYPE_PARAM_{field}", each.c_element_type()))
        return macros

    def _macros(self, node: Apply, name: str, sub: dict[str, str]) -> dict[str, object]:
        macros = {"APPLY_SPECIFIC(str)": f"str##_{name}", **dict(self.get_op_params())}
        for side, variables in (("INPUT", node.inputs), ("OUTPUT", node.outputs)):
            for k, var in enumerate(variables):
                if self.check_input and hasattr(var.type, "dtype"):
                    dtype = np.dtype(var.type.dtype)
                    macros[f"DTYPE_{side}_{k}"] = f"npy_{dtype.name}"
                    macros[f"TYPENUM_{side}_{k}"] = dtype.num
                    macros[f"ITEMSIZE_{side}_{k}"] = dtype.itemsize
        if sub:
            macros["FAIL"] = sub["fail"]
        if "params" in sub:
            macros["PARAMS"] = macros["CONTEXT"] = sub["params"]
        return macros

    def _expanded(
        self,
        code: str | None,
        node: Apply,
        name: str,
        sub: dict[str, str] | None = None,
        operands: Sequence[Sequence[str]] = (),
    ) -> str:
        """Return `code` between the definitions of the macros and their removal."""
        if not code:
            return ""
        macros = self._macros(node, name, sub or {})
        for side, names in zip(("INPUT", "OUTPUT"), operands):
            macros.update((f"{side}_{k}", each) for k, each in enumerate(names))
        defined = (f"#define {macro} {value}" for macro, value in macros.items())
        removed = (f"#undef {macro.partition('(')[0]}" for macro in macros)
        return "\n".join(["", *defined, code, *removed, ""])

    def c_code_cache_version(self) -> tuple[object, ...]:
        return (cmodule.digest(self.code_sections),)

    def c_support_code(self) -> str:
        return self.code_sections.get("support_code", "")

    def c_init_code(self) -> list[str]:
        return [self.code_sections.get("init_code", "")]

    def c_support_code_apply(self, node: Apply, name: str) -> str:
        return self._expanded(self.code_sections.get("support_code_apply"), node, name)

    def c_init_code_apply(self, node: Apply, name: str) -> str:
        return self._expanded(self.code_sections.get("init_code_apply"), node, name)

    def c_support_code_struct(self, node: Apply, name: str) -> str:
        return self._expanded(self.code_sections.get("support_code_struct"), node, name)

    def c_init_code_struct(self, node: Apply, name: str, sub: dict[str, str]) -> str:
        return self._expanded(self.code_sections.get("init_code_struct"), node, name, sub)

    def c_cleanup_code_struct(self, node: Apply, name: str) -> str:
        return self._expanded(self.code_sections.get("cleanup_code_struct"), node, name)

    def format_c_function_args(self, inp: list[str], out: list[str]) -> str:
        """Return the arguments of the main function.

        If ``_cop_num_inputs`` or ``_cop_num_outputs`` is set, those that are absent are NULL.
        """
        inputs = inp + ["NULL"] * (getattr(self, "_cop_num_inputs", 0) - len(inp))
        missing = ["NULL"] * (getattr(self, "_cop_num_outputs", 0) - len(out))
        return ", ".join([*inputs, *(f"&{name}" for name in out), *missing])

    def c_code(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        code = self.code_sections.get("code")
        if self.func_name is not None:
            arguments = self.format_c_function_args(inputs, outputs) + ", PARAMS" * (
                "params" in sub
            )
            code = f"if ({self.func_name}({arguments}) != 0) FAIL"
        if code is None:
            raise MethodNotDefined(f"{self} has neither a func_name nor a section code")
        return self._expanded(code, node, name, sub, (inputs, outputs))

    def c_code_cleanup(
        self, node: Apply, name: str, inputs: list[str], outputs: list[str], sub: dict[str, str]
    ) -> str:
        code = self.code_sections.get("code_cleanup")
        return self._expanded(code, node, name, sub, (inputs, outputs))


class OpenMPOp(Op):
    """An op whose C code is compiled with OpenMP if `openmp`, by default ``config.openmp``.

    Where the compiler lacks OpenMP, ``self.openmp`` becomes false after a warning.
    """

    gxx_support_openmp: bool | None = None

    def __init__(self, openmp: bool | None = None) -> None:
        self.openmp = config.openmp if openmp is None else openmp

    @staticmethod
    def test_gxx_support() -> bool:
        """Tell whether the compiler can build code that uses OpenMP."""
        if not compiler.command():
            return False
        source = "#include <omp.h>\nint threads(void) { return omp_get_max_threads(); }\n"
        arguments = [*compiler.base_arguments(), "-fopenmp"]
        key = cmodule.digest(source, arguments, compiler.identity())
        try:
            if cmodule.find(key) is None:
                cmodule.build([cmodule.Job(source, "c", arguments, [key])])
        except compiler.CompileError:
            return False
        return True

    def update_self_openmp(self) -> None:
        """Switch OpenMP off for this op if the compiler lacks it."""
        if self.openmp and OpenMPOp.gxx_support_openmp is None:
            OpenMPOp.gxx_support_openmp = self.test_gxx_support()
        if self.openmp and not OpenMPOp.gxx_support_openmp:
            compiler.warn_once("the compiler lacks OpenMP, so ops that use it get one thread")
            self.openmp = False

    def c_headers(self) -> list[str]:
        self.update_self_openmp()
        return ["omp.h"] if self.openmp else []

    def c_compile_args(self) -> list[str]:
        self.update_self_openmp()
        return ["-fopenmp"] if self.openmp else []


class HideC:
    """A mixin that hides the C code of the classes after it, so that ``perform`` runs."""

    c_code = CLinkerOp.c_code

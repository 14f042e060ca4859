"""Turns the ``c_code`` of ops and types into a C++ module, and that into a thunk."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from theano import system
from theano.configdefaults import config
from theano.gof import cmodule, compiler
from theano.gof.cwriter import CWriter
from theano.gof.graph import Apply, Constant, Variable, params_type_of
from theano.gof.hints import Thunk
from theano.gof.nativeop import NativeOp, type_code
from theano.gof.op import CellMap, CLinkerOp, Op, compiled_thunk
from theano.gof.trace import warn_user
from theano.gof.type import CLinkerObject, CLinkerType, checked_code
from theano.gof.utils import MethodNotDefined, as_list, overrides, uniq
from theano.native import runtime


def _ask(obj: CLinkerObject, method: str) -> list[str]:
    """Some hooks of earlier releases take the compiler, and some do not."""
    hook = getattr(obj, method)
    wants_compiler = any(
        p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD
        for p in inspect.signature(hook).parameters.values()
    )
    try:
        return as_list((hook(compiler) if wants_compiler else hook()) or [])
    except MethodNotDefined:
        return []


def gather(objects: Iterable[CLinkerObject], method: str) -> list[str]:
    """Return what `method` gives for each op or type, as one list without repeats."""
    return uniq(item for obj in objects for item in _ask(obj, method))


def preamble(objects: Sequence[CLinkerObject]) -> str:
    """Return the includes and the support code that `objects` ask for."""
    headers = gather(objects, "c_headers")
    includes = [f"#include {h}" if h[0] in '<"' else f"#include <{h}>" for h in headers]
    common = Path(__file__).with_name("cc_prelude.h").read_text()
    return "\n".join([common, *includes, *gather(objects, "c_support_code"), ""])


def arguments_for(objects: Sequence[CLinkerObject]) -> list[str]:
    """Return the compiler's arguments for a module with the code of `objects`."""
    words = [*compiler.base_arguments(), *compiler.python_arguments(), *compiler.user_arguments()]
    for obj in uniq(objects):
        words += _ask(obj, "c_compile_args")
    words += [f"-I{folder}" for folder in gather(objects, "c_header_dirs")]
    for folder in gather(objects, "c_lib_dirs"):
        words += [f"-L{folder}", *system.search_at_load(folder)]
    words += [f"-l{library}" for library in gather(objects, "c_libraries")]
    unwanted = gather(objects, "c_no_compile_args")
    return [word for word in words if word not in unwanted]


def _has_own(kind: object, method: str) -> bool:
    return isinstance(kind, CLinkerType) and overrides(kind, CLinkerType, method)


class Module:
    """The C++ that computes `outputs` by running `nodes` in order.

    Each variable and each node is a numbered step. A failure jumps to the clean-up of its step,
    and falls through those of the earlier ones.
    """

    def __init__(self, nodes: Sequence[Apply], outputs: Sequence[Variable]) -> None:
        for node in nodes:
            if not overrides(node.op, CLinkerOp, "c_code"):
                raise MethodNotDefined(f"{node.op} has no C code")
        self.nodes, self.outputs = nodes, uniq(outputs)
        self.computed = {out for node in nodes for out in node.outputs}
        self.variables = uniq(var for node in nodes for var in (*node.inputs, *node.outputs))
        self.names = {var: f"V{k}" for k, var in enumerate(self.variables)}
        #: The type of the parameters of the nodes that have any, by step. They are their context.
        self.params = {
            step: kind
            for step, node, _ in self._node_steps()
            if (kind := params_type_of(node.op)) is not None
        }
        self.types = uniq([*(var.type for var in self.variables), *self.params.values()])
        self.objects: list[CLinkerObject] = [*self.types, *(node.op for node in nodes)]
        self.contexts = [
            node.run_params() if step in self.params else node.op.c_context(node)
            for step, node, _ in self._node_steps()
        ]
        self.source = self._write()

    def _sub(self, step: int, fail: str | None = None) -> dict[str, str]:
        fail = fail or f"{{ __failure = {step + 1}; goto __undo{step}; }}"
        cell = f"PyTuple_GET_ITEM(__cells, {step})"
        sub = {"fail": fail, "id": str(step), "context": cell, "failure_var": "__failure"}
        if step in self.params:
            sub["params"] = sub["context"] = f"params{step}"
        return sub

    def _checked(self, method: Callable[..., str], name: str, sub: dict[str, str]) -> str:
        return checked_code(method, name, sub, config.check_input)

    def _node_steps(self) -> list[tuple[int, Apply, str]]:
        return [(len(self.variables) + k, node, f"node{k}") for k, node in enumerate(self.nodes)]

    def _write(self) -> str:
        w = CWriter()
        w.line(preamble(self.objects))
        for _, node, name in self._node_steps():
            w.line(node.op.c_support_code_apply(node, name))
        with w.block("static int initialise()"):
            per_node = [
                node.op.c_init_code_apply(node, name) for _, node, name in self._node_steps()
            ]
            for code in [*gather(self.objects, "c_init_code"), *per_node]:
                w.line(code)
            w.line("return 0;")
        with w.block("struct Instance", ";"):
            self._write_members(w)
            with w.block("int __run()"):
                self._write_run(w)
        w.line(Path(__file__).with_name("cc_module.cpp").read_text())
        return str(w)

    def _write_members(self, w: CWriter) -> None:
        w.line("PyObject* __cells;")
        for step, kind in self.params.items():
            w.line(f"PyObject* py_params{step};")
            w.line(self._checked(kind.c_declare, f"params{step}", self._sub(step)))
        for _, node, name in self._node_steps():
            w.line(node.op.c_support_code_struct(node, name))
        with w.block("int __init()"):
            for step, kind in self.params.items():
                with w.block():
                    w.line(f"py_params{step} = PyTuple_GET_ITEM(__cells, {step});")
                    sub = self._sub(step, "{ return 1; }")
                    w.line(self._checked(kind.c_extract, f"params{step}", sub))
            for step, node, name in self._node_steps():
                with w.block():
                    w.line(node.op.c_init_code_struct(node, name, self._sub(step, "{ return 1; }")))
            w.line("return 0;")
        with w.block("void __cleanup()"):
            for _, node, name in self._node_steps():
                with w.block():
                    w.line(node.op.c_cleanup_code_struct(node, name))
            for step, kind in self.params.items():
                with w.block():
                    w.line(kind.c_cleanup(f"params{step}", self._sub(step, "{}")))

    def _write_run(self, w: CWriter) -> None:
        w.line("int __failure = 0;")
        for step, (var, name) in enumerate(self.names.items()):
            w.line(f"PyObject* py_{name};")
            w.line(self._checked(var.type.c_declare, name, self._sub(step)))
        for step, var in enumerate(self.variables):
            with w.block():
                self._write_fetch(w, var, self._sub(step))
        for step, node, name in self._node_steps():
            with w.block():
                w.line(node.op.c_code(node, name, *self._operands(node), self._sub(step)))
        last = len(self.variables) + len(self.nodes) - 1
        for var in self.outputs:
            if var in self.computed:
                name, cell = self.names[var], self._sub(self.variables.index(var))["context"]
                with w.block():
                    w.line(var.type.c_sync(name, self._sub(last)))
                    w.line(f"if (!py_{name}) {self._sub(last)['fail']}")
                    w.line(f"PyList_SetItem({cell}, 0, Py_NewRef(py_{name}));")
        for step, node, name in reversed(self._node_steps()):
            with w.block(f"__undo{step}:"):
                sub = self._sub(step, f"{{ __failure = {step + 1}; }}")
                w.line(node.op.c_code_cleanup(node, name, *self._operands(node), sub))
        for step, (var, name) in reversed(list(enumerate(self.names.items()))):
            with w.block(f"__undo{step}:"):
                w.line(var.type.c_cleanup(name, self._sub(step, f"{{ __failure = {step + 1}; }}")))
                w.line(f"Py_XDECREF(py_{name});")
        w.line("return __failure;")

    def _write_fetch(self, w: CWriter, var: Variable, sub: dict[str, str]) -> None:
        name = self.names[var]
        w.line(f"py_{name} = Py_NewRef(PyList_GET_ITEM({sub['context']}, 0));")
        if var not in self.computed:
            w.line(self._checked(var.type.c_extract, name, sub))
            return
        if _has_own(var.type, "c_extract_out"):
            w.line(self._checked(var.type.c_extract_out, name, sub))
            return
        w.line(var.type.c_init(name, sub))
        if var.type.array_layout():
            # The previous result may be reused if only its cell, and now we, hold its memory.
            private = f"PyArray_CHKFLAGS((PyArrayObject*)py_{name}, NPY_ARRAY_OWNDATA)"
            with w.block(
                f"if (Py_REFCNT(py_{name}) == 2 && PyArray_Check(py_{name}) && {private})"
            ):
                w.line(self._checked(var.type.c_extract, name, sub))

    def _operands(self, node: Apply) -> tuple[list[str], list[str]]:
        return [self._operand(v) for v in node.inputs], [self.names[v] for v in node.outputs]

    def _operand(self, var: Variable) -> str:
        if isinstance(var, Constant) and _has_own(var.type, "c_literal"):
            with contextlib.suppress(NotImplementedError):  # how c_literal declines a value
                return f"({var.type.c_literal(var.data)})"
        return self.names[var]

    def _library(self) -> ctypes.PyDLL:
        versions = [kind.c_code_cache_version() for kind in self.types]
        versions += [node.op.c_code_cache_version_apply(node) for node in self.nodes]
        arguments = arguments_for(self.objects)
        key = cmodule.digest(self.source, arguments, versions, compiler.identity())
        if cmodule.find(key) is None:
            if not all(versions) and config.cmodule.warn_no_version:
                warn_user(f"no cache version, so compiling afresh: {[n.op for n in self.nodes]}")
            cmodule.build([cmodule.Job(self.source, "c++", arguments, [key], all(versions))])
        return cmodule.find(key)  # type: ignore[return-value]

    def thunk(self, storage_map: CellMap) -> Any:
        """Compile the module if need be, and bind it to cells."""
        instantiate = self._library().instantiate
        instantiate.restype, instantiate.argtypes = ctypes.py_object, [ctypes.py_object]
        failure = [0]
        cells = (*(storage_map[var] for var in self.variables), *self.contexts, failure)
        thunk: Any = functools.partial(instantiate(cells))
        thunk.cthunk = thunk.func
        thunk.failed_node = lambda: self.nodes[max(failure[0] - 1 - len(self.variables), 0)]
        return thunk


@compiled_thunk.fill
def _compiled_thunk(node: Apply, storage_map: CellMap) -> Thunk | None:
    op = node.op
    if isinstance(op, NativeOp) and not (overrides(op, NativeOp, "c_code") or type_code(node)):
        thunk = op.native_thunk(node, storage_map)
    elif overrides(op, CLinkerOp, "c_code") and compiler.command():
        try:
            thunk = Module([node], node.outputs).thunk(storage_map)
        except NotImplementedError:  # how c_code declines some inputs
            return None
        except compiler.NoRoomError as error:
            if not overrides(op, Op, "perform"):
                raise
            compiler.warn_once(f"Some ops will run in Python, more slowly. {error}")
            return None
    else:
        return None
    if thunk is not None:
        thunk.inputs, thunk.outputs = (
            [storage_map[v] for v in side] for side in (node.inputs, node.outputs)
        )
        thunk.lazy = False
    return cast("Thunk | None", thunk)


def runs_in_c(thunk: object) -> bool:
    """Tell whether `thunk` computes without running Python code."""
    if hasattr(thunk, "parts"):  # it only runs other thunks
        return all(map(runs_in_c, thunk.parts))
    return hasattr(thunk, "cthunk") or (runtime is not None and isinstance(thunk, runtime.Thunk))

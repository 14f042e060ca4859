"""Prints the IR: as C, or as the text that ``gpu/kernels/dialect.h`` makes CUDA and OpenCL."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from theano.codegen import ir, passes
from theano.codegen.scalar_code import assignment, c_literal, is_builtin, may_fail, support_code
from theano.gof.cwriter import CWriter
from theano.scalar.base import C_TYPES, c_cast


def _computed(body: Iterable[ir.Statement]) -> Iterator[ir.Compute]:
    for statement in body:
        if isinstance(statement, ir.Compute):
            yield statement
        elif isinstance(statement, (ir.For, ir.If)):
            yield from _computed(statement.body)


class Printer:
    """Collects the text of functions, for the CPU or `for_device`.

    A device holds a float16 in a float, which is rounded after each step.
    """

    def __init__(self, for_device: bool) -> None:
        self.for_device, self.w = for_device, CWriter()
        self._types = C_TYPES | {ir.INDEX: "npy_int64" if for_device else "npy_intp"}

    def type(self, dtype: str) -> str:
        """Return the name of a type."""
        item = dtype.rstrip("*")
        stars = dtype[len(item) :]
        return "GLOBAL " * (self.for_device and bool(stars)) + self._types.get(item, item) + stars

    def declared(self, var: ir.Var) -> str:
        """Return the type and the name of `var`."""
        return f"{'int' if var.is_truth or var.is_wide else self.type(var.dtype)} {var.name}"

    def _is_packed_half(self, x: ir.Expr) -> bool:
        is_global = isinstance(x, ir.Item) and isinstance(x.array, ir.Address)
        return self.for_device and x.dtype == "float16" and is_global

    def _rounded(self, text: str, dtype: str) -> str:
        return f"round_half({text})" if self.for_device and dtype == "float16" else text

    def value(self, x: ir.Value) -> str:
        """Return an expression that needs no further brackets."""
        match x:
            case ir.Var():
                return x.name
            case ir.Item() if self._is_packed_half(x):
                return f"load_half({self.value(x.array)})"
            case ir.Item():
                return f"{self.value(x.array)}[{self.value(x.position)}]"
            case ir.Binary():
                return f"({self.value(x.left)} {x.symbol} {self.value(x.right)})"
            case ir.Const():
                text = f"({c_literal(x.value)})"
                return text.replace("ULL", "UL") if self.for_device else text
            case ir.Converted() if x.dtype in C_TYPES and x.value.dtype in C_TYPES:
                text = c_cast(self.value(x.value), x.value.dtype, x.dtype)
                return f"({self._rounded(text, x.dtype)})"
            case ir.Converted():
                return f"(({self.type(x.dtype)}){self.value(x.value)})"
            case ir.Address():
                return f"(({self.type(x.dtype)}){self.value(x.base + x.bytes)})"
            case ir.Call():
                return f"{x.function}({', '.join(map(self.value, x.args))})"
        return str(x)

    def _assignment(self, s: ir.Compute | ir.Let) -> str:
        if isinstance(s, ir.Let):
            return f"{s.var.name} = {self.value(s.value)};"
        names, dtypes = [*map(self.value, s.args)], [x.dtype for x in s.args]
        return str(assignment(s.op, s.var.name, names, dtypes, s.var.dtype, s.label))

    def _statement(self, s: ir.Statement) -> None:
        w, value = self.w, self.value
        match s:
            case ir.Compute(var):
                w.line(f"{self.declared(var)}; {self._assignment(s)}")
                if (rounded := self._rounded(var.name, var.dtype)) != var.name:
                    w.line(f"{var.name} = {rounded};")
            case ir.Let():
                w.line(f"{self.declared(s.var)} = {value(s.value)};")
            case ir.Set(ir.Item() as target) if self._is_packed_half(target):
                w.line(f"store_half({value(target.array)}, {value(s.value)});")
            case ir.Set():
                w.line(f"{value(s.target)} = {value(s.value)};")
            case ir.Local(array, length, is_shared):
                w.line(
                    f"{'SHARED ' * is_shared}{self.type(array.dtype[:-1])} {array.name}[{length}];"
                )
            case ir.For():
                self._loop(s)
            case ir.If():
                self._block(f"if ({value(s.condition)})", s.body)
            case ir.Return():
                w.line("return;" if s.value is None else f"return {value(s.value)};")
            case ir.Jump(name, is_label):
                w.line(f"{name}:;" if is_label else f"goto {name};")
            case ir.Call():
                w.line(f"{value(s)};")

    def _loop(self, loop: ir.For) -> None:
        w, value, (var, start, stop, step, body, in_lanes) = self.w, self.value, loop
        pragma = "" if not in_lanes else "#pragma unroll" if self.for_device else _pragma(body)
        steps = self._leading_steps(body) if pragma and not self.for_device and step == 1 else []
        if has_calls := any(passes.has_calls(each.code) for each in steps):
            w.line("#ifdef IN_PASSES")
            self._in_passes(loop, steps, pragma)
            w.line("#else")
        w.line(pragma)
        head = f"{self.declared(var)} = {value(start)}; {var.name} < {value(stop)}"
        self._block(f"for ({head}; {var.name} += {value(step)})", body)
        w.line("#endif" * has_calls)

    def _leading_steps(self, body: Iterable[ir.Statement]) -> list[passes.Step]:
        """Return the statements that come before anything is stored."""
        steps = []
        for s in body:
            if not isinstance(s, (ir.Let, ir.Compute)):
                break
            kind = self.declared(s.var).rpartition(" ")[0]
            steps.append(passes.Step(s.var.name, kind, self._assignment(s), isinstance(s, ir.Let)))
        return steps

    def _in_passes(self, loop: ir.For, steps: Sequence[passes.Step], pragma: str) -> None:
        w, rest, i = self.w, Printer(self.for_device), loop.var.name
        for statement in loop.body[len(steps) :]:
            rest._statement(statement)
        arrays, all_passes = passes.split(steps, str(rest.w))
        all_passes[-1].lines.extend(str(rest.w).splitlines())
        with w.block(f"FOR_BLOCKS({self.value(loop.start)}, {self.value(loop.stop)})"):
            w.line(" ".join(f"BLOCK({kind}, {name});" for name, kind in arrays.items()))
            for lines, calls in all_passes:
                w.line(pragma)
                with w.block("for (npy_intp lane = 0; lane < filled; lane++)"):
                    for line in [f"npy_intp {i} = block + lane;", *lines]:
                        w.line(line)
                for call in calls:
                    w.line(f"block_{call.function}(filled, {', '.join(call.arrays())});")

    def _block(self, head: str, body: Iterable[ir.Statement]) -> None:
        with self.w.block(head):
            for statement in body:
                self._statement(statement)

    def function(self, function: ir.Definition | ir.Helper) -> None:
        """Add the text of `function`."""
        if isinstance(function, ir.Helper):
            name, macro, args = function
            words = ", ".join(x if isinstance(x, str) else self.value(x) for x in args)
            self.w.line(f"#ifndef HAS_{name}\n#define HAS_{name}\n{macro}({words})\n#endif")
            return
        name, parameters, result, body = function
        kind = "KERNEL" if self.for_device else f"EXPORT {self.type(result)}"
        self._block(f"{kind} {name}({', '.join(map(self.declared, parameters))})", body)


def _pragma(body: Iterable[ir.Statement]) -> str:
    steps = list(_computed(body))
    if not all(is_builtin(step.op) for step in steps):
        return ""  # a user's code may leave the loop
    fails = any(may_fail(step.op, step.var.dtype) for step in steps)
    return "#pragma omp simd" + f" reduction(|:{ir.FAILED.name})" * fails


def source(functions: Sequence[ir.Definition | ir.Helper], for_device: bool = False) -> str:
    """Return the text of `functions`, after the support code of the users' ops in them."""
    printer = Printer(for_device)
    bodies = [f.body for f in functions if isinstance(f, ir.Definition)]
    labelled = {step.label: step for body in bodies for step in _computed(body) if step.label}
    for var, op, args, label in labelled.values():
        printer.w.line(support_code(op, [x.dtype for x in args], var.dtype, label))
    for function in functions:
        printer.function(function)
    return str(printer.w)

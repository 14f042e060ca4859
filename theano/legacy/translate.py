"""Compiles old source, with calls of `operations` where Python's own operators have changed.

The tree keeps the user's file and lines, so tracebacks and debuggers show those.
"""

from __future__ import annotations

import ast
import io
import tokenize
import warnings
from collections.abc import Collection
from types import CodeType
from typing import Any

from theano.legacy import names, python2

_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def _placed(new: Any, like: Any) -> Any:
    return ast.copy_location(new, like)


def _old(name: str, like: Any, *arguments: Any) -> Any:
    """Return a call of the operation `name`."""
    function = ast.Attribute(ast.Name("__old__", ast.Load()), name, ast.Load())
    values: Any = [a if isinstance(a, ast.AST) else ast.Constant(a) for a in arguments]
    return _placed(ast.Call(function, values, []), like)


def _statements(source: str, like: Any) -> list[Any]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        _placed(node, like)
    return tree.body


def _is_plain(index: Any) -> bool:
    """Tell whether `index` is written out in integers or text, and so means what it always did."""
    if isinstance(index, ast.Constant):
        return not isinstance(index.value, float)
    if isinstance(index, (ast.Slice, ast.Tuple, ast.UnaryOp)):
        return all(_is_plain(n) for n in ast.iter_child_nodes(index) if isinstance(n, ast.expr))
    return False


def _has_text_key(node: Any) -> bool:
    return isinstance(getattr(node.slice, "value", None), str)


def _own_nodes(scope: Any, skipped: tuple[type, ...] = _SCOPES) -> list[Any]:
    nodes = list(ast.iter_child_nodes(scope))
    for node in nodes:
        nodes += () if isinstance(node, skipped) else ast.iter_child_nodes(node)
    return nodes


class Habits(ast.NodeTransformer):
    """What changed under old code of either Python."""

    methods: Collection[str] = names.METHODS

    def visit_FunctionDef(self, node: Any) -> Any:
        if any(
            word in ast.unparse(d) for d in node.decorator_list for word in ("jit", "vectorize")
        ):
            return node  # Numba reads the bytecode
        self.generic_visit(node)
        is_generator = any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in _own_nodes(node))
        if is_generator and not node.decorator_list:
            start = ast.get_docstring(node) is not None
            (guard,) = _statements("try: pass\nexcept StopIteration: return", node)
            guard.body, node.body[start:] = node.body[start:], [guard]
        return node

    def visit_Subscript(self, node: Any) -> Any:
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            if not _has_text_key(node):
                node.value = _old("target", node, node.value)
            return node
        return node if _is_plain(node.slice) else _old("item", node, node.value, node.slice)

    def visit_Assign(self, node: Any) -> Any:
        target, *others = node.targets
        if others or not isinstance(target, ast.Subscript) or _has_text_key(target):
            return self.generic_visit(node)
        parts = map(self.visit, (node.value, target.value, target.slice))
        return _placed(ast.Expr(_old("store", node, *parts)), node)

    def visit_Attribute(self, node: Any) -> Any:
        self.generic_visit(node)
        if node.attr in self.methods and isinstance(node.ctx, ast.Load):
            return _old("attribute", node, node.value, node.attr, self.methods is not names.METHODS)
        return node

    def visit_BinOp(self, node: Any) -> Any:
        self.generic_visit(node)
        literals = [
            side.value for side in (node.left, node.right) if isinstance(side, ast.Constant)
        ]
        if isinstance(node.op, (ast.Mult, ast.Div)) and not literals:
            name = "times" if isinstance(node.op, ast.Mult) else "over"
            return _old(name, node, node.left, node.right)
        if isinstance(node.op, ast.Mod) and literals and isinstance(literals[0], str):
            return _old("formatted", node, node.left, node.right)
        return node

    def visit_Call(self, node: Any) -> Any:
        self.generic_visit(node)
        name = getattr(node.func, "id", "") or getattr(node.func, "attr", "")
        if name in ("float", "int") and len(node.args) == 1:
            is_simple = ast.unparse(node.func).replace(".", "").isidentifier()  # it is read twice
            if is_simple and not isinstance(node.args[0], (ast.Starred, ast.Constant)):
                node.args = [_old("number", node, node.func, node.args[0])]
        return node

    def _condition(self, node: Any) -> Any:
        if isinstance(node, ast.BoolOp):
            node.values = [self._condition(value) for value in node.values]
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            node.operand = self._condition(node.operand)
        elif isinstance(node, (ast.Name, ast.Attribute)):
            return _old("truth", node, node)
        elif isinstance(node, ast.Compare) and [type(op) for op in node.ops] in (
            [ast.Eq],
            [ast.NotEq],
        ):
            other = node.comparators[0]
            if ast.unparse(other) in ("None", "[]") or isinstance(getattr(other, "value", 0), str):
                node.left = _old("whole", node, node.left)
        return node

    def visit_If(self, node: Any) -> Any:
        self.generic_visit(node)
        node.test = self._condition(node.test)
        return node

    visit_IfExp = visit_While = visit_Assert = visit_If

    def visit_Import(self, node: Any) -> Any:
        modules = [getattr(node, "module", None) or alias.name for alias in node.names]
        if any(module.split(".")[0] == "theano" for module in modules):
            return [*_statements("__old__.follow_flags()", node), node]
        if node.names[0].name == "*" and node.module in ("numpy", "pylab", "scipy"):
            return _statements(f"__old__.import_all({node.module!r}, globals())", node)
        return node

    visit_ImportFrom = visit_Import


class Python2(Habits):
    """What Python 2 meant by the syntax that it shares with Python 3."""

    methods = {*names.METHODS, *python2.METHODS}

    def __init__(self, tree: Any, siblings: Collection[str]) -> None:
        futures: Any = [n for n in ast.walk(tree) if getattr(n, "module", "") == "__future__"]
        self.futures = {alias.name for node in futures for alias in node.names}
        self.siblings = () if "absolute_import" in self.futures else siblings
        for scope in ast.walk(tree):
            if isinstance(scope, (ast.Module, ast.FunctionDef)):
                self._leak(scope)

    @staticmethod
    def _leak(scope: Any) -> None:
        """Let the variable of a list comprehension outlive it, if it is then the next one read."""
        nodes = _own_nodes(scope, _SCOPES + _COMPREHENSIONS)
        uses = [n for n in nodes if isinstance(n, ast.Name)]
        uses.sort(key=lambda n: (n.lineno, isinstance(n.ctx, ast.Store)))
        for node in (n for n in nodes if isinstance(n, ast.ListComp)):
            for loop in node.generators:
                for target in (n for n in ast.walk(loop.target) if isinstance(n, ast.Name)):
                    name = target.id
                    later = [n for n in uses if n.id == name and n.lineno > (node.end_lineno or 0)]
                    if later and isinstance(later[0].ctx, ast.Load):
                        target.id = f"_each_{name}"
                        loop.ifs.insert(0, _statements(f"[{name} := {target.id}]", node)[0].value)

    def visit_Name(self, node: Any) -> Any:
        if node.id in python2.CHANGED and isinstance(node.ctx, ast.Load):
            return _old("builtin", node, node, node.id)
        return node

    def visit_For(self, node: Any) -> Any:
        function = getattr(node.iter, "func", None)
        self.generic_visit(node)
        if getattr(function, "id", "") == "range":  # nobody can tell that this is no list
            node.iter.func = function
        return node

    def visit_BinOp(self, node: Any) -> Any:
        if isinstance(node.op, ast.Div) and "division" not in self.futures:
            return _old("divide", node, self.visit(node.left), self.visit(node.right))
        return super().visit_BinOp(node)

    def visit_AugAssign(self, node: Any) -> Any:
        self.generic_visit(node)
        if isinstance(node.op, ast.Div) and "division" not in self.futures:
            if isinstance(node.target, ast.Name):
                now = _placed(ast.Name(node.target.id, ast.Load()), node)
                value = _old("divide", node, now, node.value, True)
                return _placed(ast.Assign([node.target], value), node)
            key = node.target.slice if isinstance(node.target, ast.Subscript) else node.target.attr
            is_item = isinstance(node.target, ast.Subscript)
            call = _old("divide_in", node, node.target.value, key, is_item, node.value)
            return _placed(ast.Expr(call), node)
        return node

    def visit_FunctionDef(self, node: Any) -> Any:
        from theano.legacy.syntax2 import TUPLE

        for name in (a.arg for a in node.args.args if a.arg.startswith(TUPLE)):
            pattern = bytes.fromhex(name.removeprefix(TUPLE)).decode()
            if isinstance(node, ast.Lambda):
                (line,) = _statements(f"[0 for {pattern} in [{name}]][0]", node)
                line.value.value.elt, node.body = node.body, line.value
            else:
                node.body[:0] = _statements(f"{pattern} = {name}", node)
        is_lambda = isinstance(node, ast.Lambda)
        return self.generic_visit(node) if is_lambda else super().visit_FunctionDef(node)

    visit_Lambda = visit_FunctionDef

    def visit_ClassDef(self, node: Any) -> Any:
        self.generic_visit(node)
        for line in node.body:
            if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "__metaclass__":
                node.keywords.append(_placed(ast.keyword("metaclass", line.value), line))
        node.decorator_list.append(_old("old_class", node).func)
        return node

    def visit_ExceptHandler(self, node: Any) -> Any:
        self.generic_visit(node)
        if node.name:  # it stays bound after the block
            node.body[:0] = _statements(f"{node.name} = _caught_{node.name}", node)
            node.name = f"_caught_{node.name}"
        return node

    def visit_Import(self, node: Any) -> Any:
        lines = []
        for alias in node.names:
            top, name = alias.name.split(".")[0], alias.name
            bound = f" as {alias.asname}" if alias.asname else ""
            if top in self.siblings:
                parent, _, leaf = name.rpartition(".")
                lines.append(f"from .{parent} import {leaf}{bound or ' as _imported'}")
                lines += [] if bound else [f"from . import {top}"]
            elif name in python2.MODULES:
                lines.append(f"import {python2.MODULES[name]} as {alias.asname or name}")
            else:
                lines.append(f"import {name}{bound}")
        results = [Habits.visit_Import(self, n) for n in _statements("\n".join(lines), node)]
        return [n for result in results for n in (result if isinstance(result, list) else [result])]

    def visit_ImportFrom(self, node: Any) -> Any:
        if not node.level and node.module.split(".")[0] in self.siblings:
            node.level = 1
        elif not node.level:
            node.module = python2.MODULES.get(node.module, node.module)
        return Habits.visit_Import(self, node)


def translated(
    source: bytes | str,
    filename: str,
    python: int,
    siblings: Collection[str] = (),
    mode: str = "exec",
) -> CodeType:
    """Compile old `source`. A plain import of Python 2 finds the modules `siblings` first."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as "\d" and `is 0`, which were no fault then
        if python == 2:
            from theano.legacy.syntax2 import modernized

            encoding = "utf-8"
            if isinstance(source, bytes):
                lines = io.BytesIO(source.decode("utf-8", "replace").encode())
                encoding = tokenize.detect_encoding(lines.readline)[0]
                source = io.TextIOWrapper(io.BytesIO(source), encoding, "replace").read()
            source = modernized(source, filename, encoding.removesuffix("-sig"))
        tree: Any = ast.parse(source, filename, mode)
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        tree = (Python2(tree, siblings) if python == 2 else Habits()).visit(tree)
        if mode == "exec":
            start = int(ast.get_docstring(tree) is not None)
            start += sum(getattr(line, "module", "") == "__future__" for line in tree.body)
            gone = sorted(used & set(python2.GONE)) if python == 2 else []
            first = ast.Pass(lineno=1, col_offset=0, end_lineno=1, end_col_offset=0)
            tree.body[start:start] = _statements(f"__old__.provide({gone})", first)
        return compile(ast.fix_missing_locations(tree), filename, mode, dont_inherit=True)

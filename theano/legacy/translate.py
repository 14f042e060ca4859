"""Compiles old source, with calls of `operations` where Python's own operators have changed.

The tree keeps the user's file and lines, so tracebacks and debuggers show those.
"""

from __future__ import annotations

import ast
import warnings
from ast import copy_location as _placed
from collections.abc import Collection
from types import CodeType

from theano.legacy import names, python2, syntax2

#: The names of the tables in ``evaluation``, which itself needs this module.
_CHANGED, _GONE = {*python2.CHANGED, "exec", "eval", "input"}, {*python2.GONE, "execfile"}
_SCOPES = (ast.FunctionDef, ast.Lambda, ast.ClassDef)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
#: The parts of an index that is made of integers if its variables are.
_ARITHMETIC = (ast.Name, ast.Constant, ast.Slice, ast.Tuple, ast.UnaryOp, ast.BinOp, ast.Load)
_ARITHMETIC_SIGNS = (ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.unaryop)


def _old(name: str, like: ast.AST, *arguments: ast.expr | str | int) -> ast.Call:
    """Return a call of the operation `name`."""
    function = ast.Attribute(ast.Name("__old__", ast.Load()), name, ast.Load())
    values = [a if isinstance(a, ast.expr) else ast.Constant(a) for a in arguments]
    return _placed(ast.Call(function, values, []), like)


def _statements(source: str, like: ast.AST) -> list[ast.stmt]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        _placed(node, like)
    return tree.body


def _expression(source: str, like: ast.AST) -> ast.expr:
    return next(n for n in ast.walk(_statements(source, like)[0]) if isinstance(n, ast.expr))


def _unless(test: str, plain: ast.expr, old: ast.expr) -> ast.expr:
    """Spare the call `old` where `test` holds. Both hold the operands, which so must be short."""
    if not test or sum(1 for _ in ast.walk(plain)) > 80:
        return old
    return _placed(ast.IfExp(_expression(test, plain), plain, old), plain)


def _like(samples: str, *nodes: ast.AST) -> list[str]:
    """Return tests that a variable has the class of a sample. A name such as `int` may be taken."""
    variables = dict.fromkeys(node.id for node in nodes if isinstance(node, ast.Name))
    return [f"{v}.__class__ is ({x}).__class__" for v in variables for x in samples.split()]


def _has_text_key(node: ast.Subscript) -> bool:
    return isinstance(getattr(node.slice, "value", None), str)


def _own_nodes(scope: ast.AST, skipped: tuple[type, ...] = _SCOPES) -> list[ast.AST]:
    nodes = list(ast.iter_child_nodes(scope))
    for node in nodes:
        nodes += () if isinstance(node, skipped) else ast.iter_child_nodes(node)
    return nodes


class Habits(ast.NodeTransformer):
    """What changed under old code of either Python."""

    python, methods = 3, names.METHODS

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        decorators = " ".join(map(ast.unparse, node.decorator_list))
        if "jit" in decorators or "vectorize" in decorators:
            return node  # Numba reads the bytecode
        self.generic_visit(node)
        is_generator = any(isinstance(n, (ast.Yield, ast.YieldFrom)) for n in _own_nodes(node))
        if is_generator and not decorators:
            start = ast.get_docstring(node) is not None
            (guard,) = _statements("try: pass\nexcept StopIteration: return", node)
            vars(guard)["body"], node.body[start:] = node.body[start:], [guard]
        return node

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        parts = list(ast.walk(node.slice))
        self.generic_visit(node)
        if not isinstance(node.ctx, ast.Load):
            node.value = node.value if _has_text_key(node) else _old("target", node, node.value)
            return node
        old = _old("item", node, node.value, node.slice)
        has_float = any(isinstance(getattr(n, "value", None), float) for n in parts)
        if has_float or not all(isinstance(n, _ARITHMETIC + _ARITHMETIC_SIGNS) for n in parts):
            return old
        return _unless(test, node, old) if (test := " and ".join(_like("0", *parts))) else node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        target, *others = node.targets
        if others or not isinstance(target, ast.Subscript) or _has_text_key(target):
            return self.generic_visit(node)
        parts = map(self.visit, (node.value, target.value, target.slice))
        return _placed(ast.Expr(_old("store", node, *parts)), node)

    def visit_Attribute(self, node: ast.Attribute) -> ast.expr:
        self.generic_visit(node)
        if node.attr in self.methods and isinstance(node.ctx, ast.Load):
            return _old("attribute", node, node.value, node.attr, self.python)
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        sides = node.left, node.right
        literals = [side.value for side in sides if isinstance(side, ast.Constant)]
        if isinstance(node.op, (ast.Mult, ast.Div)) and not literals:
            name = "times" if isinstance(node.op, ast.Mult) else "over"
            return _unless(" or ".join(_like("0. 0", *sides)), node, _old(name, node, *sides))
        if isinstance(node.op, ast.Mod) and literals and isinstance(literals[0], str):
            return _old("formatted", node, *sides)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        name = getattr(node.func, "id", "") or getattr(node.func, "attr", "")
        if isinstance(node.func, ast.Name) and name == "exec" and len(node.args) == 1:
            return _old("execute", node, *node.args)
        if name in ("float", "int") and len(node.args) == 1:
            is_simple = ast.unparse(node.func).replace(".", "").isidentifier()  # it is read twice
            if is_simple and not isinstance(x := node.args[0], (ast.Starred, ast.Constant)):
                old = _old("number", node, node.func, x)
                node.args = [_unless(" or ".join(_like("0 0.", x)), x, old)]
        return node

    def _condition(self, node: ast.expr) -> ast.expr:
        match node:
            case ast.BoolOp():
                node.values = [self._condition(value) for value in node.values]
            case ast.UnaryOp(ast.Not()):
                node.operand = self._condition(node.operand)
            case ast.Name() | ast.Attribute():
                return _unless(" or ".join(_like("True 0", node)), node, _old("truth", node, node))
            case ast.Compare(
                _, [ast.Eq() | ast.NotEq()], [ast.Constant(None | str()) | ast.List([])]
            ):
                node.left = _old("whole", node, node.left)
        return node

    def _tested(self, node: ast.If | ast.IfExp | ast.While | ast.Assert) -> ast.AST:
        self.generic_visit(node)
        node.test = self._condition(node.test)
        return node

    visit_If = visit_IfExp = visit_While = visit_Assert = _tested

    def _imported(self, node: ast.stmt) -> list[ast.stmt]:
        source, aliases = getattr(node, "module", None), vars(node)["names"]
        if any((source or alias.name).split(".")[0] == "theano" for alias in aliases):
            return [*_statements("__old__.follow_flags()", node), node]
        if aliases[0].name == "*" and source in ("numpy", "pylab", "scipy"):
            return _statements(f"__old__.import_all({source!r}, globals())", node)
        return [node]

    visit_Import = visit_ImportFrom = _imported


class Python2(Habits):
    """What Python 2 meant by the syntax that it shares with Python 3."""

    python, methods = 2, names.METHODS | python2.METHODS

    def __init__(self, tree: ast.AST, futures: str, siblings: Collection[str]) -> None:
        self.floors = "division" not in futures
        self.siblings = () if "absolute_import" in futures else siblings
        for scope in ast.walk(tree):
            if isinstance(scope, (ast.Module, ast.FunctionDef)):
                self._leak(scope)

    @staticmethod
    def _leak(scope: ast.AST) -> None:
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
                        loop.ifs.insert(0, _expression(f"[{name} := {target.id}]", node))

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if node.id in _CHANGED and isinstance(node.ctx, ast.Load):
            return _old("builtin", node, node, node.id)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        function = getattr(node.iter, "func", None)
        self.generic_visit(node)
        if getattr(function, "id", "") == "range":  # nobody can tell that this is no list
            vars(node.iter)["func"] = function
        return node

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        if not (isinstance(node.op, ast.Div) and self.floors):
            return super().visit_BinOp(node)
        self.generic_visit(node)
        sides = node.left, node.right
        return _unless(" or ".join(_like("0.", *sides)), node, _old("divide", node, *sides))

    def visit_AugAssign(self, node: ast.AugAssign) -> ast.stmt:
        self.generic_visit(node)
        target = node.target
        if not (isinstance(node.op, ast.Div) and self.floors):
            return node
        if isinstance(target, ast.Name):
            value = _old("divide", node, _expression(target.id, node), node.value, True)
            return _placed(ast.Assign([target], value), node)
        key = (target.slice, True) if isinstance(target, ast.Subscript) else (target.attr, False)
        return _placed(ast.Expr(_old("divide_in", node, target.value, *key, node.value)), node)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        for name, pattern in syntax2.tuple_parameters(node.args):
            node.body[:0] = _statements(f"{pattern} = {name}", node)
        return super().visit_FunctionDef(node)

    def visit_Lambda(self, node: ast.Lambda) -> ast.AST:
        for name, pattern in syntax2.tuple_parameters(node.args):
            first = _expression(f"[0 for {pattern} in [{name}]][0]", node)
            vars(first)["value"].elt, node.body = node.body, first
        return self.generic_visit(node)

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        self.generic_visit(node)
        for line in node.body:
            if isinstance(line, ast.Assign) and ast.unparse(line.targets[0]) == "__metaclass__":
                node.keywords.append(_placed(ast.keyword("metaclass", line.value), line))
        node.decorator_list.append(_old("old_class", node).func)
        return node

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> ast.AST:
        self.generic_visit(node)
        if node.name:  # it stays bound after the block
            node.body[:0] = _statements(f"{node.name} = _caught_{node.name}", node)
            node.name = f"_caught_{node.name}"
        return node

    def visit_Import(self, node: ast.stmt) -> list[ast.stmt]:
        lines = []
        for alias in vars(node)["names"]:
            top, name = alias.name.split(".")[0], alias.name
            bound = f" as {alias.asname}" if alias.asname else ""
            if top in self.siblings:
                parent, _, leaf = name.rpartition(".")
                lines.append(f"from .{parent} import {leaf}{bound or ' as _imported'}")
                lines += [] if bound else [f"from . import {top}"]
            elif name in syntax2.MODULES:
                lines.append(f"import {syntax2.MODULES[name]} as {alias.asname or name}")
            else:
                lines.append(f"import {name}{bound}")
        return [n for line in _statements("\n".join(lines), node) for n in self._imported(line)]

    def visit_ImportFrom(self, node: ast.stmt) -> list[ast.stmt]:
        if isinstance(node, ast.ImportFrom) and node.module and not node.level:
            node.level = int(node.module.split(".")[0] in self.siblings)
            node.module = (
                node.module if node.level else syntax2.MODULES.get(node.module, node.module)
            )
        return self._imported(node)


def translated(
    source: bytes | str, path: str, python: int, siblings: Collection[str] = (), mode: str = "exec"
) -> CodeType:
    """Compile old `source`. A plain import of Python 2 finds the modules `siblings` first."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # such as "\d" and `is 0`, which were no fault then
        tree = ast.parse(syntax2.modernized(source, path) if python == 2 else source, path, mode)
        body = tree.body if isinstance(tree, ast.Module) else []
        futures = [line for line in body if getattr(line, "module", "") == "__future__"]
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        flags = " ".join(map(ast.unparse, futures))
        tree = (Python2(tree, flags, siblings) if python == 2 else Habits()).visit(tree)
        if isinstance(tree, ast.Module):
            start = (ast.get_docstring(tree) is not None) + len(futures)
            gone = sorted(used & _GONE) if python == 2 else []
            tree.body[start:start] = _statements(f"__old__.provide({gone})", ast.parse("0").body[0])
        code: CodeType = compile(ast.fix_missing_locations(tree), path, mode, dont_inherit=True)
        return code

#!/usr/bin/env python3
"""Check which way the source depends on itself. An argument names another tree to check.

* A module imports only from its own layer and lower ones, also inside functions.
* An ``__init__`` file is a facade: it re-exports, from any layer, and does nothing else. To import
  it is to import all that it does.
* Nothing imports ``legacy``, but for `LEGACY_USERS`.
* No modules import each other in a cycle, and no C files of the runtime use each other in one.
"""

from __future__ import annotations

import ast
import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# A module belongs to the layer that lists the longest prefix of its name.
LAYERS = {
    1: "configdefaults configparser configsources dialect system version",
    2: "gof",
    3: "native gof.cc gof.cmodule gof.commit gof.compilelock gof.compiler gof.cwriter gof.kernels "
    "gof.cop gof.params_type gof.wraplinker gof.link gof.nativeop gof.plan gof.vm "
    "gof.zig_windows gof.zig",
    4: "compile gradient printing updates",
    5: "scalar",
    6: "codegen",
    7: "tensor sandbox sparse typed_list",
    8: "scan_module ifelse",
    9: "d3viz dispatch distributed gpu interop misc selftest",
    10: "legacy startup",
}
LAYER_OF = {prefix: layer for layer, text in LAYERS.items() for prefix in text.split()}
#: They install the table of old paths, and open old files.
LEGACY_USERS = {"theano.startup", "theano.misc.pkl_utils"}

Graph = dict[str, set[str]]


class Import(NamedTuple):
    """The `module` that a `line` needs, perhaps only for annotations."""

    line: int
    module: str
    runs: bool


def layer_of(module: str) -> int | None:
    """Return the layer of a module of ours, if the table has it."""
    parts = module.split(".")[1:]
    prefixes = (".".join(parts[:n]) for n in range(len(parts), 0, -1))
    return next((LAYER_OF[prefix] for prefix in prefixes if prefix in LAYER_OF), None)


def reachable(start: set[str], graph: Graph) -> set[str]:
    """Return `start` and all that it leads to."""
    found, left = set(start), list(start)
    while left:
        new = graph.get(left.pop(), set()) - found
        found |= new
        left += new
    return found


def cycles(graph: Graph) -> Iterator[str]:
    """Yield a message for each cycle that is left once the earlier ones are cut."""
    edges = {node: sorted(targets - {node}) for node, targets in sorted(graph.items())}
    while True:
        try:
            graphlib.TopologicalSorter(edges).prepare()
            return
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            edges[cycle[0]].remove(cycle[1])
            yield "a cycle: " + " -> ".join(cycle)


def is_for_types(node: ast.AST) -> bool:
    """Tell whether `node` is ``if TYPE_CHECKING:``."""
    return isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING")


def imported_names(node: ast.AST, package: list[str]) -> list[str]:
    """Return the full names of what `node` imports, if anything."""
    match node:
        case ast.Import(names=names):
            return [alias.name for alias in names]
        case ast.ImportFrom(module=module, names=names, level=level):
            base = package[: len(package) - level + 1] if level else []
            return [".".join(filter(None, [*base, module, alias.name])) for alias in names]
        case ast.Call(func=function, args=[ast.Constant(value=str(name)), *_]):
            return [name] if ast.unparse(function).endswith(("import_module", "__import__")) else []
    return []


def imports(tree: ast.Module, package: list[str], modules: set[str]) -> Iterator[Import]:
    """Yield each import, anywhere in `tree`, of one of `modules`."""
    guarded = (part for node in ast.walk(tree) if is_for_types(node) for part in node.body)
    for_types = {node for part in guarded for node in ast.walk(part)}
    for node in ast.walk(tree):
        for name in imported_names(node, package):
            while name and name not in modules and not isinstance(node, ast.Call):
                name = name.rpartition(".")[0]
            if name in modules:
                yield Import(node.lineno, name, node not in for_types)


def only_exports(statement: ast.stmt) -> bool:
    """Tell whether a facade may hold `statement`."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
            return True
        case ast.Assign(targets=[ast.Name(id="__getattr__")], value=ast.Call(func=function)):
            return ast.unparse(function).endswith("on_demand")
        case ast.Assign(targets=targets, value=value):  # another name, or a list of names
            kinds = (ast.Name, ast.Attribute, ast.Tuple, ast.List, ast.Constant, ast.Load)
            return all(
                isinstance(node, (ast.Name, ast.Tuple, ast.Store))
                for target in targets
                for node in ast.walk(target)
            ) and all(isinstance(node, kinds) for node in ast.walk(value))
        case ast.If(body=body, orelse=orelse) if is_for_types(statement):
            return all(map(only_exports, [*body, *orelse]))
    return False


def python_problems(root: Path) -> Iterator[str]:
    """Yield a message for each rule that the modules under `root` break."""
    paths = [path.relative_to(root) for path in sorted((root / "theano").rglob("*.py"))]
    files = {
        ".".join(path.with_suffix("").parts).removesuffix(".__init__"): path
        for path in paths
        if path.parts[1] != "tests"
    }
    trees = {module: ast.parse((root / path).read_bytes()) for module, path in files.items()}
    needs = {m: list(imports(trees[m], list(files[m].parts[:-1]), set(files))) for m in files}
    graph = {module: {need.module for need in needs[module] if need.runs} for module in files}
    facades = {module: graph[module] for module in files if files[module].stem == "__init__"}
    for module, path in files.items():
        own = layer_of(module)
        if module in facades:
            for statement in trees[module].body:
                if not only_exports(statement):
                    yield f"{path}:{statement.lineno}: a facade may only re-export"
        elif own is None:
            yield f"{path}: the module is in no layer"
            continue
        for line, target, _ in needs[module]:
            if target.split(".")[1:2] == ["legacy"] and path.parts[1] != "legacy":
                if module not in LEGACY_USERS:
                    yield f"{path}:{line}: may not import {target}"
            elif module not in facades:
                highest = max(layer_of(m) or 0 for m in reachable({target}, facades))
                if highest > own:
                    yield f"{path}:{line}: layer {own} may not import {target}, of layer {highest}"
    yield from cycles(graph)


_NOT_CODE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', re.S)
_INCLUDE = re.compile(r'^#include "(.*)"', re.M)
#: A function or variable that other files can see. Its definition starts in the first column.
_EXPORTED = re.compile(
    r"^(?!static|typedef|extern|[A-Z]+ )\w[\w *]*[ *](\w+)(?:\([^;{]*\)\s*\{| =|;)", re.M
)
#: A macro or an inline function of a header, and its text.
_EXPANDED = re.compile(
    r"^#define (\w+)((?:.*\\\n)*.*)|^static inline [^(]*?(\w+)\((.*\}$|(?s:.*?)^\})", re.M
)


def words(code: str) -> set[str]:
    """Return the names in `code`, other than those of members."""
    return set(re.findall(r"(?<![\w.])(?<!->)[A-Za-z_]\w*", code))


def c_dependencies(folder: Path) -> Graph:
    """Return, for each C file, the headers that it includes and the files whose symbols it uses."""
    paths = {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*.[ch]"))}
    texts = {name: path.read_text() for name, path in paths.items()}
    code = {name: _NOT_CODE.sub("", text) for name, text in texts.items()}
    headers: Graph = {}
    for name, text in texts.items():
        included = ((str(Path(name).parent / h), h) for h in _INCLUDE.findall(text))
        headers[name] = {beside if beside in texts else above for beside, above in included}
    sources = [name for name in texts if name.endswith(".c")]
    homes = {symbol: name for name in sources for symbol in _EXPORTED.findall(code[name])}
    graph = dict(headers)
    for name in sources:
        used: set[str] = set()
        expansions: Graph = {}
        for part in reachable({name}, headers):
            if part == name or not re.search(r"^#ifndef \w+_H$", code[part], re.M):
                used |= words(code[part])  # a header without a guard is a piece of the file
            else:
                for macro, text, function, body in _EXPANDED.findall(code[part]):
                    expansions[macro or function] = words(text or body)
        graph[name] = headers[name] | {homes[w] for w in reachable(used, expansions) if w in homes}
    return graph


def problems(root: Path) -> list[str]:
    """Return a message for each rule that the tree at `root` breaks."""
    found = [*python_problems(root), *cycles(c_dependencies(root / "theano" / "native"))]
    return list(dict.fromkeys(found))


if __name__ == "__main__":
    tree = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).resolve().parent.parent
    sys.exit("\n".join(problems(tree)) or None)

#!/usr/bin/env python3
"""Check that each module imports only from its own layer and lower ones, also inside functions."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# A module belongs to the layer that lists the longest prefix of its name.
LAYERS = {
    1: "configdefaults configparser configsources dialect version",
    2: "gof",
    3: "native gof.cc gof.cmodule gof.commit gof.compilelock gof.compiler gof.cwriter gof.kernels "
    "gof.cop gof.params_type gof.wraplinker gof.link gof.nativeop gof.vm",
    4: "compile gradient printing updates",
    5: "scalar",
    6: "tensor",
    7: "tensor.rewrites tensor.nnet tensor.signal tensor.linalg tensor.nlinalg tensor.slinalg "
    "tensor.random tensor.raw_random tensor.shared_randomstreams sandbox sparse typed_list",
    8: "scan_module ifelse",
    9: "d3viz dispatch gpu distributed legacy misc selftest",
}
LAYER_OF = {prefix: layer for layer, text in LAYERS.items() for prefix in text.split()}


def layer_of(module: str) -> int | None:
    """Return the layer of a module, named without the leading ``theano``."""
    parts = module.split(".")
    prefixes = (".".join(parts[:n]) for n in range(len(parts), 0, -1))
    return next((LAYER_OF[prefix] for prefix in prefixes if prefix in LAYER_OF), None)


def imports(path: Path) -> Iterator[tuple[int, str]]:
    """Yield the line and the full name of everything that `path` imports."""
    package = path.relative_to(ROOT).parts[:-1]
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from ((node.lineno, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            source = ".".join(filter(None, [*base, node.module]))
            yield from ((node.lineno, f"{source}.{alias.name}") for alias in node.names)


def problems(path: Path) -> Iterator[str]:
    """Yield a message for each import of `path` that goes the wrong way."""
    module = ".".join(path.relative_to(ROOT / "theano").with_suffix("").parts)
    if path.name == "__init__.py" or module.startswith("tests."):
        return
    own = layer_of(module)
    if own is None:
        yield f"{module} is in no layer"
        return
    for line, name in imports(path):
        top, _, target = name.partition(".")
        if top == "theano" and (layer_of(target) or max(LAYERS)) > own:
            yield f"{path.relative_to(ROOT)}:{line}: layer {own} may not import {name}"


if __name__ == "__main__":
    found = [text for path in sorted((ROOT / "theano").rglob("*.py")) for text in problems(path)]
    sys.exit("\n".join(found) or None)

#!/usr/bin/env python3
"""Count the source's annotations, and fail if more than a tenth of them are or contain ``Any``.

An alias counts as what it stands for. Given paths, it shows each file under them.
"""

from __future__ import annotations

import ast
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "theano"
LIMIT = 0.10


def names_in(expression: ast.expr) -> set[str]:
    """Return the names in `expression`, also those in quotes."""
    return set(re.findall(r"\w+", ast.unparse(expression)))


def annotations(tree: ast.Module) -> Iterator[ast.expr]:
    """Yield the annotation of each parameter, result and variable."""
    for node in ast.walk(tree):
        found = getattr(node, "annotation", None) or getattr(node, "returns", None)
        if found is not None and "TypeAlias" not in names_in(found):
            yield found


def aliases(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    """Yield the name and the value of each assignment that may define a type."""
    for node in tree.body:
        if isinstance(node, ast.AnnAssign) and "TypeAlias" in names_in(node.annotation):
            yield ast.unparse(node.target), node.value
        elif isinstance(node, ast.Assign) and not isinstance(node.value, ast.Call):
            yield ast.unparse(node.targets[0]), node.value


def loose_names(trees: dict[Path, ast.Module]) -> dict[Path, set[str]]:
    """Return for each file the names that it defines or imports and that contain ``Any``."""
    sources = {
        path: [
            (alias.asname or alias.name, alias.name, node.module)
            for node in ast.walk(tree)
            if isinstance(node, ast.ImportFrom)
            for alias in node.names
        ]
        for path, tree in trees.items()
    }
    paths = {".".join(p.relative_to(SOURCE.parent).with_suffix("").parts): p for p in trees}
    loose = {path: {"Any"} for path in trees}
    count = 0
    while count < (count := sum(map(len, loose.values()))):
        for path, tree in trees.items():
            found = loose[path]
            found |= {name for name, value in aliases(tree) if names_in(value) & found}
            found |= {
                ours for ours, name, home in sources[path] if name in loose.get(paths.get(home), ())
            }
    return loose


def main(wanted: list[Path]) -> str | None:
    """Print the table, and return a complaint if the share is too large."""
    files = [p for p in sorted(SOURCE.rglob("*.py")) if SOURCE / "tests" not in p.parents]
    trees = {path: ast.parse(path.read_bytes()) for path in files}
    total, vague = Counter[str](), Counter[str]()
    for path, names in loose_names(trees).items():
        if wanted and not any(path.is_relative_to(each) for each in wanted):
            continue
        row = str((path if wanted else path.parent).relative_to(SOURCE.parent))
        for annotation in annotations(trees[path]):
            total[row] += 1
            vague[row] += bool(names_in(annotation) & names)
    total["all"], vague["all"] = total.total(), vague.total()
    for row, count in total.items():
        print(f"{row:42} {vague[row]:5} of {count:5} {vague[row] / count:6.1%}")
    return f"over {LIMIT:.0%} contain Any" if vague["all"] > LIMIT * total["all"] else None


if __name__ == "__main__":
    sys.exit(main([Path(each).resolve() for each in sys.argv[1:]]))

"""Which code is old, and which Python it was written for."""

from __future__ import annotations

import functools
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path

Function = Callable[..., object]

#: Installed packages that are old, beside those that say that they require Theano.
OLD_PACKAGES = """
    arviz blocks celerite2 downhill exoplanet fuel keras keras_applications keras_preprocessing
    lasagne nolearn picklable_itertools pylearn2 pymc3 pymc3_ext theanets
""".split()
#: What the command line and the main script have settled: under None for all, or for one project.
SETTLED: dict[Path | None, int] = {}

_OURS = os.path.dirname(os.path.dirname(__file__)) + os.sep
_CURRENT = ("<frozen ", _OURS, os.path.dirname(os.__file__) + os.sep)
_REQUIRES_THEANO = re.compile(r"(?im)^Requires-Dist: *(theano|lasagne|pymc3)\b[^;\n]*$")
_TEXT = re.compile(r"""(?s)#[^\n]*|(\"{3}|'{3})(?:\\.|.)*?\1|(["'])(?:\\.|[^\n])*?\2""")
_SYNTAX_OF_2 = re.compile(
    r"""(?mx) (^|[:;]) [ \t]* (print|exec) (?: [ \t]+ (?!if\b|in\b|is\b)[\w\[{-] | [ \t]*(?:"|>>) )
    | ^[ \t]* (except | raise) [ \t]+ (?:[\w.]+ | \([\w., ]+\)) [ \t]*, | ` | <>
    | \b\d+L\b | (?<![\w.+-])0+[1-9]\d*(?![\w.]) | \bur" | \b(lambda[ ]*|def[ ]\w+\([\w\s,]*)\("""
)
_NAMES_OF_2 = re.compile(
    r"(?m)(?<![\w.])(xrange|execfile|raw_input)\(|^import (cPickle|urllib2)\b|\.iteritems\(\)"
)
_ALLOWS_FOR_3 = re.compile(
    r"\b(six|past|compat|PY[23]|version_info|NameError|_pickle)\b|\bxrange *=|import .*\bxrange"
    r"|except ImportError"
)
_ONLY_3 = re.compile(r'(?<!\w)f"|\bsuper\(\)|\bnonlocal \w|\) *->|\byield from\b|[\w)] @ \w')
_PRINTS_AS_3 = re.compile(r"\bprint\((?:[^()]|\([^()]*\))*\b(end|file|sep|flush)=")
_LEANS_TO_3 = re.compile(r'\bsix\b|\bprint\("",')


@functools.cache
def source_of(path: str | Path) -> str:
    """Return the text of a file, near enough for a search; nothing if it cannot be read."""
    try:
        return Path(path).read_text("latin1")
    except OSError:
        return ""


def evidence(source: str) -> tuple[int | None, int | None]:
    """Return the Python that `source` needs and the one that it suggests, each if there is one."""
    code = _TEXT.sub(lambda match: "" if match[0][0] == "#" else '""', source)
    if _SYNTAX_OF_2.search(code):
        return 2, 2
    prints_as_2 = "print_function" not in code
    if _ONLY_3.search(code) or (prints_as_2 and _PRINTS_AS_3.search(code)):
        return 3, 3
    if _NAMES_OF_2.search(code) and not _ALLOWS_FOR_3.search(code):
        return 2, 2
    leans_to_3 = _LEANS_TO_3.search(code if prints_as_2 else code.replace("print", ""))
    return None, 3 if leans_to_3 else None


@functools.cache
def _is_site(folder: Path) -> bool:
    return folder.name in ("site-packages", "dist-packages") or (
        str(folder) in sys.path and any(folder.glob("*.dist-info"))
    )


@functools.cache
def _is_old_package(package: Path) -> bool:
    name = package.stem.lower()
    return name in OLD_PACKAGES or any(
        _REQUIRES_THEANO.search(source_of(record / "METADATA"))
        for record in package.parent.glob("*.dist-info")
        if record.name.lower().startswith(name + "-")
    )


@functools.cache
def project_of(folder: Path) -> Path:
    """Return the top of the repository that holds `folder`, or else of its package."""
    for parent in (folder, *folder.parents[:-2]):
        if parent != Path.home() and any((parent / n).exists() for n in (".git", "setup.py")):
            return parent
    return project_of(folder.parent) if (folder / "__init__.py").exists() else folder


def files_of(project: Path) -> list[Path]:
    """Return a sample of the Python files of `project`, those nearest to its top."""
    # A mere folder may hold unrelated projects, so only its packages count.
    is_repository = any((project / name).exists() for name in (".git", "setup.py"))
    folders, files = [project], []
    for folder in folders:
        files += sorted(folder.glob("*.py"))
        folders += [
            inner
            for inner in sorted(folder.glob("[!.]*") if len(files) < 150 else [])
            if os.path.isdir(inner) and not inner.is_symlink()
            if is_repository or os.path.exists(inner / "__init__.py")
            if not os.path.exists(inner / "pyvenv.cfg") and len(folders) < 500
        ]
    return files[:150]


@functools.cache
def _majority(project: Path) -> int:
    votes = [evidence(source_of(path))[1] for path in files_of(project)]
    return 2 if votes.count(2) > votes.count(3) else 3


def python_of(filename: str) -> int:
    """Return 2 or 3 for a file of the program or of an old library, and 0 for any other."""
    path = Path(os.path.abspath(filename))
    # Code such as "<string>" is in no package, whichever folder is current.
    places = () if filename.startswith("<") else (path, *path.parents)
    package = next((p for p in places if _is_site(p.parent)), None)
    if filename.startswith(_OURS) or (package and not _is_old_package(package)):
        return 0
    if not package and filename.startswith(_CURRENT):
        return 0
    if not package and None in SETTLED:
        return SETTLED[None]
    if needed := evidence(source_of(path))[0]:
        return needed
    if package or not path.is_file():
        return 3
    project = project_of(path.parent)
    return SETTLED.get(project) or _majority(project)


class _Ages(dict[str, int]):
    def __missing__(self, filename: str) -> int:
        self[filename] = 0  # while the search itself uses what is patched
        self[filename] = python_of(filename)
        return self[filename]


#: `python_of` each file, which is worked out only once.
AGES = _Ages()

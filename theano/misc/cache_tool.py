"""``theano-cache``: shows and empties the cache of compiled code."""

from __future__ import annotations

import argparse
import contextlib
import re
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from theano import system
from theano.configdefaults import config
from theano.gof import cmodule, zig
from theano.misc import checkup
from theano.version import version

# A younger file may belong to a build that is still going on.
_SETTLED_SECONDS = 3600
_SHA256 = "[0-9a-f]{64}"


def _files(folder: Path, pattern: str) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [
        p for p in entries if re.fullmatch(pattern, p.name) and p.is_file() and not p.is_symlink()
    ]


def _libraries(folder: Path) -> list[Path]:
    return _files(folder, r"[0-9a-f]{32}\.so")


def _keys(folder: Path) -> list[Path]:
    return _files(folder, r"[0-9a-f]{32}\.key")


def _subfolders(folder: Path) -> list[Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return [path for path in entries if path.is_dir() and not path.is_symlink()]


def _leftovers(folder: Path) -> list[Path]:
    """Return the files of builds that failed, were interrupted, or were kept by nocleanup."""
    builds = [path for path in _subfolders(folder) if re.fullmatch(r"tmp\w{8}", path.name)]
    files = [file for build in builds for file in _files(build, r"module\d+\.(c|cpp|o|so|key)")]
    files += [file for path in _named(folder, cmodule.IN_USE) for file in _libraries(path)]
    return [*files, *(path for build in builds for path in _tree(build, zig.SCRATCH))]


def _named(folder: Path, name: str) -> list[Path]:
    return [path for path in _subfolders(folder) if path.name == name]


def _tree(folder: Path, name: str) -> list[Path]:
    """Return the subfolder `name` and all that is in it, each folder after its contents."""
    paths = [path for top in _named(folder, name) for path in [top, *top.rglob("*")]]
    return sorted((path for path in paths if not path.is_symlink()), reverse=True)


def _translations(folder: Path) -> list[Path]:
    return [file for path in _named(folder, "translated") for file in _files(path, _SHA256)]


def _launchers(folder: Path) -> list[Path]:
    """Return the scripts that stand for ``python`` in the children of ``theano-run``."""
    folders = [each for path in _named(folder, "launchers") for each in _subfolders(path)]
    ours = [path for path in folders if re.fullmatch(_SHA256, path.name)]
    return [file for path in ours for file in _files(path, r"python[\d.]*(\.cmd|\.py)?")]


def _everything(folder: Path) -> list[Path]:
    kinds = _keys, _libraries, _leftovers, _translations, _launchers
    return [*(path for kind in kinds for path in kind(folder)), *_tree(folder, zig.KEPT)]


def _size(paths: Sequence[Path]) -> str:
    return f"{sum(path.stat().st_size for path in paths) / 2**20:.1f} MiB"


def _remove(folder: Path, paths: Sequence[Path]) -> None:
    sizes, refused = {path: path.stat().st_size for path in paths}, []
    for path in paths:
        try:
            if path.is_dir():
                _remove_if_empty(path)
            else:
                path.unlink(missing_ok=True)
        except PermissionError as error:  # on Windows, a library that a program has loaded
            refused.append(error)
            del sizes[path]
        for parent in path.relative_to(folder).parents[:-1]:
            _remove_if_empty(folder / parent)
    print(f"Removed {len(sizes)} files ({sum(sizes.values()) / 2**20:.1f} MiB) from {folder}")
    if refused:
        raise PermissionError(f"{len(refused)} files are in use, or protected: {refused[0]}")


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()


def list_cache(folder: Path) -> None:
    """list the compiled libraries"""
    owners = [key.read_text("ascii", "replace") for key in _keys(folder)]
    for path in (libraries := _libraries(folder)):
        made = time.strftime("%Y-%m-%d %H:%M", time.localtime(path.stat().st_mtime))
        print(f"{path.name}  {made}  {path.stat().st_size:>9} B  {owners.count(path.stem)} entries")
    print(f"{len(owners)} entries in {len(libraries)} libraries ({_size(libraries)}) in {folder}")


def clear(folder: Path) -> None:
    """delete all compiled code"""
    _remove(folder, _everything(folder))


def cleanup(folder: Path) -> None:
    """delete what is damaged, unreachable or left over from old builds"""
    libraries = _libraries(folder)
    damaged = [path for path in libraries if cmodule.digest(path.read_bytes()) != path.stem]
    whole = {path.stem for path in libraries} - {path.stem for path in damaged}
    owners = {key: key.read_text("ascii", "replace") for key in _keys(folder)}
    unreachable = whole - set(owners.values())
    idle = [*(path for path in libraries if path.stem in unreachable), *_leftovers(folder)]
    idle = [path for path in idle if time.time() - path.stat().st_mtime > _SETTLED_SECONDS]
    _remove(folder, [*damaged, *(key for key, name in owners.items() if name not in whole), *idle])


def purge(folder: Path) -> None:
    """clear, and remove the folder if nothing else is in it"""
    clear(folder)
    _remove_if_empty(folder)
    if folder.exists():
        print(f"Kept {folder}: it holds other files")


def unlock(folder: Path) -> None:
    """do nothing: the cache has no lock"""
    print("The cache has no lock, so there is nothing to unlock.")


def info(folder: Path) -> None:
    """show the compiler, vector math, BLAS, threads, GPU and settings in use"""
    checkup.report()


def _base(action: str | None) -> None:
    base = Path(config.base_compiledir)
    if action is None:
        print(base)
    for folder in _subfolders(base) if action else ():
        if action == "list":
            print(f"{folder} ({_size(_everything(folder))})")
        elif _everything(folder):
            purge(folder)


_COMMANDS = {
    "list": list_cache,
    "clear": clear,
    "cleanup": cleanup,
    "purge": purge,
    "unlock": unlock,
    "info": info,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the tool, and return its exit status."""
    system.print_any_text()
    parser = argparse.ArgumentParser(
        "theano-cache",
        description="Without a command, print where compiled code is cached. "
        "No command deletes a file that Theano's cache did not write.",
    )
    parser.add_argument("--version", action="version", version=f"Theano {version}")
    commands = parser.add_subparsers(dest="command", metavar="command")
    for name, function in _COMMANDS.items():
        commands.add_parser(name, help=function.__doc__)
    base = commands.add_parser(
        "basecompiledir", help="print, list or purge the parent of all caches"
    )
    base.add_argument("action", nargs="?", choices=["list", "purge"])
    commands.add_parser("help", help="show this text")
    given = parser.parse_args(arguments)
    try:
        if given.command in _COMMANDS:
            _COMMANDS[given.command](Path(config.compiledir))
        elif given.command == "basecompiledir":
            _base(given.action)
        else:
            print(parser.format_help() if given.command else config.compiledir)
    except OSError as error:
        print(f"theano-cache: {error}", file=sys.stderr)
        return 1
    return 0

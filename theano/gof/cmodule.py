"""The cache of compiled libraries.

``<key>.key`` names a library by the digest of its bytes, and ``<digest>.so`` holds it. Both are
published by renaming and checked before use, so no lock is needed and damage only costs a rebuild.
Using a file renews its date, and the oldest files go when the cache is nearly full.

Windows lets a loaded library be renamed, but neither replaced nor deleted. One that the cache does
not take therefore waits in the folder `IN_USE`, until a later build finds that it can go.
"""

from __future__ import annotations

import contextlib
import ctypes
import hashlib
import os
import re
import shutil
import subprocess
import tempfile
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from theano import system
from theano.configdefaults import config
from theano.gof import compiler
from theano.gof.trace import warn_user

IN_USE = "theano-in-use"
_CACHED = re.compile(r"[0-9a-f]{32}\.(key|so)")
_BLOCK = 4096  # what a small file takes on disk
_STALE_SECONDS = 86400
_ROOM_TO_BUILD = 1 << 20

_by_key: dict[str, ctypes.PyDLL] = {}
_by_digest: dict[str, ctypes.PyDLL] = {}


class Job(NamedTuple):
    """One library to build, and the keys under which it will be found."""

    source: str
    language: str  # "c" or "c++"
    arguments: Sequence[str]
    keys: Sequence[str]
    keep: bool = True
    command: Sequence[str] = ()  # by default, that of ``config.cxx``


def digest(*parts: object) -> str:
    """Return a name for the bytes, or the printed values, of `parts`."""
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part if isinstance(part, bytes) else ascii(part).encode())
    return hashed.hexdigest()[:32]


def _whole_file(name: str) -> tuple[Path, bytes]:
    """Return the file that has the digest `name`, and its bytes; or raise OSError or ValueError."""
    path = Path(config.compiledir, f"{name}.so")
    if not re.fullmatch(r"[0-9a-f]+", name) or digest(content := path.read_bytes()) != name:
        raise ValueError(f"{path} is damaged")
    _renew(path)
    return path, content


def _filed_name(key: str) -> str:
    _renew(path := Path(config.compiledir, f"{key}.key"))
    return path.read_text("ascii")


def find(key: str) -> ctypes.PyDLL | None:
    """Return the library filed under `key`, if there is one and it is whole."""
    if key not in _by_key:
        try:
            if (name := _filed_name(key)) not in _by_digest:
                _by_digest[name] = ctypes.PyDLL(str(_whole_file(name)[0]))
        except (OSError, ValueError):
            return None
        _by_key[key] = _by_digest[name]
    return _by_key[key]


def cached_binary(key: str, make: Callable[[], bytes]) -> bytes:
    """Return the code for a device that is filed under `key`, or else `make` and file it."""
    with contextlib.suppress(OSError, ValueError):
        return _whole_file(_filed_name(key))[1]
    binary = make()
    with contextlib.suppress(OSError):  # the cache is only a saving of time
        with tempfile.TemporaryDirectory(prefix="tmp", dir=make_compiledir()) as folder:
            (path := Path(folder, "module0.so")).write_bytes(binary)
            _publish(path, [key])
    return binary


def _renew(path: Path) -> None:
    with contextlib.suppress(OSError):
        # Many file systems do not record reading by themselves.
        os.utime(path, ns=(time.time_ns(), path.stat().st_mtime_ns))


def make_compiledir() -> str:
    """Return the cache's folder. If it is new, only its owner may use it, since it holds code."""
    folder = Path(config.compiledir)
    for each in [*reversed(folder.parents), folder]:
        if not each.is_dir():
            each.mkdir(0o700, exist_ok=True)
    return config.compiledir


def trim(size: int) -> None:
    """Delete the least recently used code beyond `size` bytes, and the remains of old builds."""
    files = []
    for entry in os.scandir(config.compiledir):
        with contextlib.suppress(OSError):  # another process may be trimming too
            status = entry.stat(follow_symlinks=False)
            if _CACHED.fullmatch(entry.name):
                files.append((status.st_atime, max(status.st_size, _BLOCK), entry.path))
            elif time.time() - status.st_mtime > _STALE_SECONDS and not config.nocleanup:
                _remove_old_build(entry)
    for _, taken, path in sorted(files, reverse=True):
        size -= taken
        if size < 0:
            with contextlib.suppress(OSError):
                os.unlink(path)


def _remove_old_build(entry: os.DirEntry[str]) -> None:
    if re.fullmatch(r"tmp\w{8}", entry.name) and entry.is_dir(follow_symlinks=False):
        names = os.listdir(entry.path)
        if names and all(
            re.fullmatch(r"module\d+\.(c|cpp|o|so|key|lib|pdb)|cc\w{6}\.\w+|zig", name)
            for name in names
        ):
            shutil.rmtree(entry.path)


def _remove_build(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if not folder.exists():
        return
    waiting = folder.with_name(IN_USE)
    for library in waiting.glob("*.so"):
        with contextlib.suppress(OSError):
            library.unlink()
    with contextlib.suppress(OSError):
        for library in folder.glob("*.so"):
            waiting.mkdir(0o700, exist_ok=True)
            library.rename(waiting / f"{digest(library)}.so")
    shutil.rmtree(folder, ignore_errors=True)


def _move_in(path: Path, name: str) -> None:
    # On Windows, a process is using the file of that name, which will serve as well as ours.
    with contextlib.suppress(PermissionError):
        os.replace(path, Path(config.compiledir, name))


def _publish(library: Path, keys: Sequence[str]) -> None:
    content, scratch = library.read_bytes(), library.with_suffix(".key")
    name = digest(content)
    _move_in(library, f"{name}.so")
    for key in keys:
        scratch.write_text(name)
        _move_in(scratch, f"{key}.key")
    # Listing the folder is slow, so the digest draws lots: on average the cache is trimmed each
    # time it has grown by 1/64 of its limit, however many processes add to it.
    limit, added = config.cmodule.max_cache_size << 20, len(content) + _BLOCK * len(keys)
    if int(name, 16) % limit < 64 * added:
        trim(limit * 3 // 4)


def _start(
    job: Job, folder: Path, number: int, is_apart: bool = False
) -> tuple[subprocess.Popen[str], Path]:
    source = folder / f"module{number}.{'c' if job.language == 'c' else 'cpp'}"
    source.write_text(job.source, "utf-8", "surrogateescape")
    words, env = compiler.invocation(job.command or compiler.command(), job.language, folder)
    words += ["-x", job.language, str(source), "-x", "none"]
    words += [*job.arguments, "-o", str(source.with_suffix(".so"))]
    try:
        return system.Family(
            words,
            is_apart,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            env=env,
        ), source
    except OSError as error:
        raise compiler.CompileError(f"cannot run the compiler {words[0]}: {error}") from None


def _finish(job: Job, process: subprocess.Popen[str], source: Path) -> None:
    output, library = process.communicate()[0], source.with_suffix(".so")
    if process.returncode != 0:
        raise compiler.complaint(output, str(source), process.args)  # type: ignore[arg-type]
    if output and config.cmodule.compilation_warning:
        warn_user(f"The compiler said:\n{output}")
    try:
        _by_key.update(dict.fromkeys(job.keys, ctypes.PyDLL(str(library))))
    except OSError as error:
        raise compiler.CompileError(f"cannot load the compiled code: {error}") from None
    if job.keep:
        with contextlib.suppress(OSError):  # the cache is only a saving of time
            _publish(library, job.keys)


def _build_under(parent: str | None, jobs: Sequence[Job], may_fail: bool) -> None:
    """Build in a new folder under `parent`. An OSError means that there is no room there."""
    folder = Path(tempfile.mkdtemp(prefix="tmp" if parent else "theano", dir=parent))
    running, keep_sources = [], config.nocleanup
    try:
        for number, job in enumerate(jobs):
            running.append(_start(job, folder, number))
        for job, (process, source) in zip(jobs, running):
            _finish(job, process, source)
    except compiler.CompileError:
        # Compilers word a full disk in many ways, so see for ourselves.
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_ROOM_TO_BUILD))
        keep_sources |= not may_fail
        raise
    finally:
        for process, _ in running:
            if process.returncode is None:
                process.kill()
                process.communicate()
        if not keep_sources:
            _remove_build(folder)


def build(jobs: Sequence[Job], may_fail: bool = False) -> None:
    """Compile `jobs` side by side, so that `find` knows their keys.

    Sources that do not compile are kept for the user to see, unless they `may_fail`.
    """
    try:
        return _build_under(make_compiledir(), jobs, may_fail)
    except OSError as error:
        compiler.warn_once(
            f"cannot write to {config.compiledir} ({error.strerror}); compiled code will not be "
            "kept"
        )
    try:
        _build_under(None, jobs, may_fail)
    except OSError as error:
        raise compiler.NoRoomError(
            f"There is no room to compile, in the cache or in TMPDIR ({error.strerror})."
        ) from None


def _abandon(owner: int, process: subprocess.Popen[str], folder: Path) -> None:
    if os.getpid() == owner:
        if process.poll() is None:
            process.kill()
            process.communicate()
        _remove_build(folder)


def build_meanwhile(job: Job) -> Iterator[None]:
    """Compile `job` as `build` does, but yield while the compiler runs, and never wait for it.

    The compiler does not hear Ctrl-C, and is ended with this generator or with the program.
    """
    try:
        folder = Path(tempfile.mkdtemp(prefix="tmp", dir=make_compiledir()))
    except OSError:  # of which `build` has warned
        folder = Path(tempfile.mkdtemp(prefix="theano"))
    owner, (process, source) = os.getpid(), _start(job, folder, 0, is_apart=True)
    end = weakref.finalize(process, _abandon, owner, process, folder)
    try:
        while os.getpid() == owner and process.poll() is None:
            yield
        if os.getpid() == owner:
            _finish(job, process, source)
        else:  # forked meanwhile, and the compiler is the parent's
            yield from build_meanwhile(job)
    finally:
        end()

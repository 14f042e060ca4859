"""Generated kernels: plain C functions, compiled together and cached one by one."""

from __future__ import annotations

import contextlib
import ctypes
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from theano.configdefaults import CXX, config, thread_count
from theano.gof import cmodule, compiler, zig

#: Stands in a kernel's source for the prefix that makes its functions' names unique.
NAME = "KERNEL_"
# Starting the compiler and the linker costs about as much as compiling this much source.
_CHARACTERS_PER_RUN = 1500


class Toolchain(NamedTuple):
    """What is needed to compile a family of kernels."""

    preamble: str
    language: str
    arguments: tuple[str, ...]
    #: ``compiler.command()`` and ``compiler.identity()`` as they were: a function asks for further
    #: kernels as it is called, and the flags may have changed by then.
    command: tuple[str, ...]
    identity: str
    shared: bool = True  # False for users' code, whose globals may collide
    keep: bool = True

    def effort(self, source: str) -> int:
        """Estimate how long `source` takes to compile, in characters of plain code."""
        return len(source)

    def hoped_arguments(self) -> tuple[str, ...] | None:
        """Return arguments to try first, if the right ones are costly to find out."""
        return None

    def sure_arguments(self) -> tuple[str, ...]:
        """Return all the arguments for the compiler."""
        return self.arguments


class Kernel(NamedTuple):
    """The source of some functions whose names start with `NAME`."""

    source: str
    toolchain: Toolchain

    def key(self) -> str:
        """Return the name under which the kernel is cached."""
        if self not in _keys:
            _keys[self] = cmodule.digest(self)
        return _keys[self]

    def address(self, function: str) -> int | None:
        """Return where `function` is loaded, compiling if need be; None if that is impossible."""
        compile_kernels([self])
        return self.loaded(function)

    def loaded(self, function: str) -> int | None:
        """Return where `function` is loaded, or None unless the cache has it."""
        if self in _refused or (library := cmodule.find(self.key())) is None:
            return None
        pointer = getattr(library, f"k{self.key()}_{function}")
        return ctypes.cast(pointer, ctypes.c_void_p).value


_keys: dict[Kernel, str] = {}
_refused: set[Kernel] = set()


def _job(kernels: list[Kernel], arguments: tuple[str, ...]) -> cmodule.Job:
    preamble, language, _, command, _, _, keep = kernels[0].toolchain
    sources = [kernel.source.replace(NAME, f"k{kernel.key()}_") for kernel in kernels]
    keys = [kernel.key() for kernel in kernels]
    return cmodule.Job("\n".join([preamble, *sources]), language, arguments, keys, keep, command)


def _deal(kernels: list[Kernel]) -> list[list[Kernel]]:
    """Split `kernels` into piles of about equal effort, one per core."""
    efforts = {kernel: kernel.toolchain.effort(kernel.source) for kernel in kernels}
    count = max(1, min(thread_count(), len(kernels), sum(efforts.values()) // _CHARACTERS_PER_RUN))
    piles: list[list[Kernel]] = [[] for _ in range(count)]
    for kernel in sorted(kernels, key=efforts.__getitem__, reverse=True):
        min(piles, key=lambda pile: sum(map(efforts.__getitem__, pile))).append(kernel)
    return piles


def compile_kernels(kernels: Iterable[Kernel]) -> None:
    """Build those of `kernels` that the cache lacks.

    Users' code that does not compile raises. Our own is given up after a warning, as is any for
    which there is no room. Nothing is built while ``config.cxx`` is empty.
    """
    if CXX.is_missing and not config.cxx:
        compiler.warn_once(
            f"There is no C compiler, so loops run in NumPy, more slowly. To get one, {zig.INSTALL}"
        )
    families: dict[Toolchain, list[Kernel]] = {}
    for kernel in dict.fromkeys(kernels) if config.cxx else ():
        if kernel not in _refused and cmodule.find(kernel.key()) is None:
            families.setdefault(kernel.toolchain, []).append(kernel)
    for toolchain, missing in families.items():
        if hoped := toolchain.hoped_arguments():
            with contextlib.suppress(compiler.CompileError):
                cmodule.build([_job(pile, hoped) for pile in _deal(missing)], may_fail=True)
                continue
        try:
            arguments = toolchain.sure_arguments()
            if toolchain.shared:
                cmodule.build([_job(pile, arguments) for pile in _deal(missing)])
            for kernel in () if toolchain.shared else missing:
                cmodule.build([_job([kernel], arguments)])
        except compiler.CompileError as error:
            if not (toolchain.shared or isinstance(error, compiler.NoRoomError)):
                raise
            if not _refused:
                compiler.warn_once(f"Some loops will run in NumPy, more slowly. {error}")
            _refused.update(missing)


def compile_meanwhile(kernels: Sequence[Kernel]) -> Iterator[None]:
    """Build those of `kernels`, which have one toolchain, that the cache lacks.

    This yields for as long as the compiler is at work, and never waits for it.
    """
    missing = [kernel for kernel in dict.fromkeys(kernels) if cmodule.find(kernel.key()) is None]
    if not (missing and config.cxx):
        return
    toolchain = missing[0].toolchain
    if hoped := toolchain.hoped_arguments():
        with contextlib.suppress(compiler.CompileError):
            yield from cmodule.build_meanwhile(_job(missing, hoped))
            return
    yield from cmodule.build_meanwhile(_job(missing, toolchain.sure_arguments()))

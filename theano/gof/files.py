"""Writing to a user's path, so that the file which is there survives a failure."""

from __future__ import annotations

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterator
from typing import IO

from theano import system
from theano.gof.hints import FilePath


@contextlib.contextmanager
def replacing(path: FilePath | bytes) -> Iterator[IO[bytes]]:
    """Open a binary file that takes the place of `path` once the block has ended without error.

    A link keeps pointing at the file, which keeps its permissions and, if we may, its owner.
    """
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):  # such as a pipe, which holds nothing to lose
        with open(path, "wb") as file:
            yield file
        return
    if old and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), os.fspath(path))
    target = os.path.realpath(os.fsdecode(path))
    folder, name = os.path.split(target)
    draft = os.path.join(folder, f".{name[:50]}.{os.urandom(6).hex()}.tmp")
    try:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if old else 0o666)
    except OSError as error:
        raise OSError(error.errno, error.strerror, folder) from None
    try:
        with open(descriptor, "wb") as file:
            yield file
        if old:
            system.copy_owner(old, draft)
            with contextlib.suppress(PermissionError):  # some file systems have no permissions
                os.chmod(draft, stat.S_IMODE(old.st_mode))
        try:
            system.replace(draft, target)
        except PermissionError as error:
            os.rename(draft, kept := f"{target}.{os.urandom(3).hex()}.new")
            problem = f"Cannot replace {target}, which a program may have open ({error.strerror})"
            raise PermissionError(error.errno, f"{problem}. The new file is {kept}") from None
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            shutil.copyfile(draft, target)  # a file that is mounted into a container cannot move
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def write_whole(path: FilePath | bytes, data: bytes) -> None:
    """Make `data` the content of the file `path`, or leave that as it was."""
    with replacing(path) as file:
        file.write(data)

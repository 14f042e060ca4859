"""Reads the next pickle of a file, be it ours or the original Theano's."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from typing import IO, Any

from theano.legacy.records import OldUnpickler, OwnFormat, is_old_name, resolved


class _OwnUnpickler(pickle.Unpickler):
    """Gives up as soon as the pickle shows itself to be the original's."""

    names_theano = False

    def find_class(self, module: str, name: str) -> object:
        if module.split(".")[0] == "theano":
            self.names_theano = True
            if is_old_name(name) or getattr(resolved(module, name), "__module__", None) != module:
                raise pickle.UnpicklingError(f"{module}.{name} is of the original Theano")
        return super().find_class(module, name)


class Rewindable(io.BytesIO):
    """Keeps what has been read from a pipe or a socket, so that it can be read again."""

    def __init__(self, source: IO[bytes]) -> None:
        super().__init__()
        self.source = source

    def _joined(self, kept: bytes, more: bytes) -> bytes:
        self.write(more)
        return kept + more

    def read(self, size: int | None = -1) -> bytes:
        data = super().read(size)
        if size is None or size < 0:
            return self._joined(data, self.source.read())
        while len(data) < size and (more := self.source.read(size - len(data))):
            data = self._joined(data, more)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def readline(self, size: int | None = -1) -> bytes:
        line = super().readline()
        return line if line.endswith(b"\n") else self._joined(line, self.source.readline())


def rewindable(file: IO[bytes]) -> IO[bytes]:
    """Return `file`, or if that cannot seek, a stand-in that can."""
    return file if hasattr(file, "seekable") and file.seekable() else Rewindable(file)


def hooked(kind: type, name: str, hook: Callable[..., object] | None) -> type:
    """Return `kind` with `hook`, if any, as a method. Python 3.13.0 refuses it on an instance."""
    return type(kind.__name__, (kind,), {name: staticmethod(hook)}) if hook else kind


def read_pickle(file: IO[bytes], persistent_load: Any = None, **options: object) -> object:
    """Load the pickle at the position of `file`, which can seek, and leave the file after it."""
    start = file.tell()
    own = hooked(_OwnUnpickler, "persistent_load", persistent_load)(file, **options)
    try:
        return own.load()
    except Exception:
        if not own.names_theano:
            raise
    del own  # and with it the arrays that it has read
    file.seek(start)
    old = hooked(OldUnpickler, "persistent_load", persistent_load)(file, **options)
    try:
        return old.load()
    except Exception as error:
        if old.is_old and not isinstance(error, OwnFormat):
            raise
    # It is ours after all: it has a fault, or names a class that has moved since.
    file.seek(start)
    return hooked(pickle.Unpickler, "persistent_load", persistent_load)(file, **options).load()

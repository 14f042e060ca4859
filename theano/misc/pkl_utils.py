"""Saving objects with their arrays in a zip archive, and opening what the original Theano saved.

Like any pickle, these files can run code when they are loaded. Open only those that you trust.
"""

from __future__ import annotations

import contextlib
import io
import pickle
import zipfile
from collections.abc import Iterable
from typing import IO, Any

import numpy as np

from theano.compile.sharedvalue import SharedVariable
from theano.gof.utils import Scratchpad
from theano.legacy.records import OldUnpickler, OwnFormat

_PICKLE = "pkl"


class PersistentNdarrayID:
    """Writes each array to `zip_file` as it is pickled, and returns the name that stands for it."""

    def __init__(self, zip_file: zipfile.ZipFile) -> None:
        self.zip_file = zip_file
        # Holding the arrays keeps their ids from being used again.
        self._written: dict[int, tuple[np.ndarray, str]] = {}
        self._taken, self._counts = {_PICKLE}, dict[str, int]()

    def name_of(self, array: np.ndarray) -> str | None:
        """Return the name that `array` should have in the archive, if any."""
        return None

    def _unused_name(self, wish: str | None) -> str:
        name = wish
        while name is None or name in self._taken:
            count = self._counts[wish or ""] = self._counts.get(wish or "", 1 if wish else -1) + 1
            name = f"{wish or 'array'}_{count}"
        self._taken.add(name)
        return name

    def __call__(self, obj: Any) -> str | None:
        if type(obj) is not np.ndarray or obj.dtype.hasobject:
            return None
        if id(obj) not in self._written:
            name = self._unused_name(self.name_of(obj))
            with self.zip_file.open(name, "w", force_zip64=obj.nbytes > 2**30) as member:
                np.lib.format.write_array(member, obj)
            self._written[id(obj)] = obj, f"ndarray.{name}"
        return self._written[id(obj)][1]


class PersistentSharedVariableID(PersistentNdarrayID):
    """Names each array after the shared variable that holds it.

    Unless `allow_unnamed` and `allow_duplicates`, a missing or a repeated name is an error.
    """

    def __init__(
        self, zip_file: zipfile.ZipFile, allow_unnamed: bool = True, allow_duplicates: bool = True
    ) -> None:
        super().__init__(zip_file)
        self.allow_unnamed, self.allow_duplicates = allow_unnamed, allow_duplicates
        self._names: dict[int, str] = {}

    def name_of(self, array: np.ndarray) -> str | None:
        name = self._names.get(id(array))
        if name in self._taken and not self.allow_duplicates:
            raise ValueError(f"several shared variables are named {name!r}")
        # A name must not become a path when someone unpacks the archive.
        return (
            name
            and "".join(
                c if c.isascii() and (c.isalnum() or c in "._-") else "_" for c in name
            ).lstrip(".")
            or None
        )

    def __call__(self, obj: Any) -> str | None:
        if isinstance(obj, SharedVariable):
            if not obj.name and not self.allow_unnamed:
                raise ValueError(f"the shared variable {obj} has no name")
            self._names[id(obj.container.value)] = obj.name or ""
        return super().__call__(obj)


class PersistentNdarrayLoad:
    """Reads from `zip_file` the array that a name stands for. One from a GPU comes to the CPU."""

    def __init__(self, zip_file: zipfile.ZipFile) -> None:
        self.zip_file, self._read = zip_file, dict[str, np.ndarray]()

    def __call__(self, persid: str) -> np.ndarray:
        kind, _, name = persid.partition(".")
        if name not in self._read:
            with self.zip_file.open(name) as member:
                if kind == "gpuarray":  # the name of its context comes first
                    member.seek(member.read(4096).index(np.lib.format.MAGIC_PREFIX))
                self._read[name] = np.lib.format.read_array(member, allow_pickle=True)
        return self._read[name]


def _hooked(kind: type, name: str, hook: Any) -> Any:
    """Return `kind` with `hook`, if any, as a method. Python 3.13.0 refuses it on an instance."""
    return type(kind.__name__, (kind,), {name: staticmethod(hook)}) if hook else kind


def dump(
    obj: Any, file_handler: Any, protocol: int = 4, persistent_id: Any = PersistentSharedVariableID
) -> None:
    """Pickle `obj` into a zip archive, in which ``numpy.load`` can read each array by its name."""
    with zipfile.ZipFile(file_handler, "w", zipfile.ZIP_DEFLATED) as archive:
        data = io.BytesIO()
        _hooked(pickle.Pickler, "persistent_id", persistent_id(archive))(data, protocol).dump(obj)
        archive.writestr(_PICKLE, data.getvalue())


def _loads(stream: io.BytesIO, persistent_load: Any = None, **options: Any) -> Any:
    # Every variable of the original has this attribute, and none of ours.
    candidates = [OldUnpickler] * (b"auto_name" in stream.getvalue()) + [pickle.Unpickler]
    for kind in candidates:
        stream.seek(0)
        unpickler = _hooked(kind, "persistent_load", persistent_load)(stream, **options)
        with contextlib.suppress(OwnFormat):
            return unpickler.load()


def _load_next(file: IO[bytes], data: bytes, **options: Any) -> Any:
    """Load the pickle with which `data`, the rest of `file`, begins; leave the file after it."""
    result = _loads(stream := io.BytesIO(data), **options)
    if stream.tell() < len(data) and file.seekable():
        file.seek(stream.tell() - len(data), io.SEEK_CUR)
    return result


def load(f: IO[bytes], persistent_load: Any = PersistentNdarrayLoad) -> Any:
    """Load an archive that `dump` wrote or a plain pickle, be it ours or the original Theano's."""
    if not hasattr(f, "read") or not isinstance(data := f.read(), bytes):
        raise TypeError("load needs a file that is open in binary mode")
    if not data.startswith(b"PK"):
        return _load_next(f, data, encoding="latin1")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if _PICKLE not in archive.namelist():
            raise pickle.UnpicklingError("this zip archive was not written by pkl_utils.dump")
        return _loads(
            io.BytesIO(archive.read(_PICKLE)), persistent_load(archive), encoding="latin1"
        )


class CompatUnpickler(pickle.Unpickler):
    """An Unpickler that also opens what Python 2 and the original Theano saved."""

    def __init__(
        self,
        file: IO[bytes],
        fix_imports: bool = True,
        encoding: str = "ASCII",
        errors: str = "strict",
        buffers: Any = None,
    ) -> None:
        # NumPy's arrays from Python 2 need an encoding that takes every byte.
        encoding = "latin1" if encoding == "ASCII" else encoding
        self._file, self._options = (
            file,
            dict(fix_imports=fix_imports, encoding=encoding, errors=errors, buffers=buffers),
        )
        super().__init__(file)

    def load(self) -> Any:
        """Return the next object of the file."""
        return _load_next(self._file, self._file.read(), **self._options)


class StripPickler(pickle.Pickler):
    """A Pickler that leaves out traces, test values and the tags `extra_tag_to_remove`."""

    def __init__(
        self, file: IO[bytes], protocol: int = 0, extra_tag_to_remove: Iterable[str] | None = None
    ) -> None:
        super().__init__(file, protocol)
        self.tag_to_remove = ["trace", "test_value", *(extra_tag_to_remove or ())]

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, Scratchpad):
            return NotImplemented
        return Scratchpad, (), {k: v for k, v in vars(obj).items() if k not in self.tag_to_remove}

"""Saving objects with their arrays in a zip archive, and opening what the original Theano saved.

Like any pickle, these files can run code when they are loaded. Open only those that you trust.
"""

from __future__ import annotations

import io
import os
import pickle
import zipfile
from collections.abc import Callable, Iterable
from typing import IO, Any

import numpy as np

from theano.compile.sharedvalue import SharedVariable
from theano.gof.files import replacing
from theano.gof.hints import FilePath
from theano.gof.privacy import omitting_tags
from theano.legacy.reading import Rewindable, hooked, read_pickle, rewindable
from theano.misc import archives
from theano.misc.archives import PICKLE

_PATHS = (str, os.PathLike)


class PersistentNdarrayID:
    """Writes each array to `zip_file` as it is pickled, and returns the name that stands for it."""

    #: Set by `dump`, which writes the arrays itself once all their names are known.
    waits = False

    def __init__(self, zip_file: zipfile.ZipFile) -> None:
        self.zip_file = zip_file
        #: The arrays by their keys. Holding them keeps their ids from being used again.
        self.arrays: dict[str, np.ndarray] = {}
        self._key_of, self._keys = dict[int, str](), archives.Names([PICKLE])

    def name_of(self, array: np.ndarray) -> str | None:
        """Return the name that `array` should have in the archive, if any."""
        return None

    def __call__(self, obj: object) -> str | None:
        if type(obj) is not np.ndarray or obj.dtype.hasobject:
            return None
        if id(obj) not in self._key_of:
            # Protocol 0 writes a key as one line of ASCII.
            wish = archives.storable(self.name_of(obj) or "").encode("unicode_escape").decode()
            key = self._key_of[id(obj)] = self._keys.unused(wish)
            self.arrays[key] = obj
            if not self.waits:
                archives.write_array(self.zip_file, key, key, obj)
        return f"ndarray.{self._key_of[id(obj)]}"


class PersistentSharedVariableID(PersistentNdarrayID):
    """Names each array after the shared variable that holds it.

    Unless `allow_unnamed` and `allow_duplicates`, a missing or a repeated name is an error.
    """

    def __init__(
        self, zip_file: zipfile.ZipFile, allow_unnamed: bool = True, allow_duplicates: bool = True
    ) -> None:
        super().__init__(zip_file)
        self.allow_unnamed, self.allow_duplicates = allow_unnamed, allow_duplicates
        self._names, self._values = dict[int, str](), dict[str, list[object]]()

    def name_of(self, array: np.ndarray) -> str | None:
        return self._names.get(id(array))

    def __call__(self, obj: object) -> str | None:
        if isinstance(obj, SharedVariable):
            if not obj.name and not self.allow_unnamed:
                raise ValueError(f"the shared variable {obj} has no name")
            if obj.name and id(value := obj.container.value) not in self._names:
                if obj.name in self._values and not self.allow_duplicates:
                    raise ValueError(f"several shared variables are named {obj.name!r}")
                self._names[id(value)] = obj.name
                self._values.setdefault(obj.name, []).append(value)
        return super().__call__(obj)


class PersistentNdarrayLoad:
    """Reads from `zip_file` the array that a name stands for. One from a GPU comes to the CPU."""

    def __init__(self, zip_file: zipfile.ZipFile) -> None:
        self.zip_file, self._read = zip_file, dict[str, np.ndarray]()
        self._members = archives.members(zip_file)

    def __call__(self, persid: str) -> np.ndarray:
        kind, _, key = persid.partition(".")
        if key not in self._read:
            if key not in self._members:
                raise pickle.UnpicklingError(f"this archive is incomplete: it lacks {key!r}")
            if kind == "gpuarray":  # the name of its context comes first
                with self.zip_file.open(self._members[key]) as member:
                    member.seek(member.read(4096).index(np.lib.format.MAGIC_PREFIX))
                    self._read[key] = np.lib.format.read_array(member, allow_pickle=True)
            else:
                self._read[key] = archives.read_array(self.zip_file, self._members[key])
        return self._read[key]


def dump(
    obj: object,
    file_handler: FilePath | IO[bytes],
    protocol: int = 4,
    persistent_id: Callable[
        [zipfile.ZipFile], Callable[[object], object]
    ] = PersistentSharedVariableID,
) -> None:
    """Pickle `obj` into a zip archive, in which ``numpy.load`` can read each array by its name.

    `file_handler` is a binary file or a path. The file at a path is replaced only by a whole one.
    """
    if isinstance(file_handler, _PATHS):
        with replacing(file_handler) as file:
            return dump(obj, file, protocol, persistent_id)
    with zipfile.ZipFile(file_handler, "w") as archive:
        hook, data = persistent_id(archive), io.BytesIO()
        ours = hook if isinstance(hook, PersistentNdarrayID) else PersistentNdarrayID(archive)
        ours.waits = True
        hooked(pickle.Pickler, "persistent_id", hook)(data, protocol).dump(obj)
        arrays = ours.arrays
        wishes = {key: ours.name_of(array) or "" for key, array in arrays.items()}
        names = archives.final_names(wishes | {PICKLE: PICKLE})
        for key, array in arrays.items():
            archives.write_array(archive, key, names[key], array)
        # The pickle comes last, so an archive that has it is whole.
        with archives.new_member(archive, PICKLE, names[PICKLE], data.tell()) as member:
            member.write(data.getbuffer())


def _load_archive(
    file: IO[bytes], persistent_load: Callable[[zipfile.ZipFile], Callable[[str], object]]
) -> object:
    archive, end = archives.next_archive(file)
    with archive:
        if not (info := archives.members(archive).get(PICKLE)):
            raise pickle.UnpicklingError(
                "this zip archive holds no pickle: it is incomplete, as after an interrupted dump, "
                "or pkl_utils.dump did not write it"
            )
        data = io.BytesIO(archive.read(info))
        result = read_pickle(data, persistent_load(archive), encoding="latin1")
    file.seek(end)
    return result


def load(
    f: FilePath | IO[bytes],
    persistent_load: Callable[[zipfile.ZipFile], Callable[[str], object]] = PersistentNdarrayLoad,
) -> Any:
    """Load an archive that `dump` wrote or a plain pickle, be it ours or the original Theano's.

    `f` is a path, or a binary file, which is left after what was loaded.
    """
    if isinstance(f, _PATHS):
        with open(f, "rb") as file:
            return load(file, persistent_load)
    if not hasattr(f, "read") or not isinstance(f.read(0), bytes):
        raise TypeError("load needs a path, or a file that is open in binary mode")
    f = rewindable(f)
    start, magic = f.tell(), f.read(2)
    if not magic:
        raise EOFError("nothing is left in this file: it has been read, or it was cut short")
    if magic == b"PK" and isinstance(f, Rewindable):
        f.read()
    f.seek(start)
    if magic != b"PK":
        return read_pickle(f, encoding="latin1")
    try:
        return _load_archive(f, persistent_load)
    except zipfile.BadZipFile as error:
        raise pickle.UnpicklingError(f"this archive is incomplete or damaged ({error})") from None


class CompatUnpickler(pickle.Unpickler):
    """An Unpickler that also opens what Python 2 and the original Theano saved."""

    def __init__(
        self,
        file: IO[bytes],
        fix_imports: bool = True,
        encoding: str = "ASCII",
        errors: str = "strict",
        buffers: Iterable[object] | None = None,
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
        hook = getattr(self, "persistent_load", None)
        return read_pickle(rewindable(self._file), hook, **self._options)


class StripPickler(pickle.Pickler):
    """A Pickler that leaves out traces, test values and the tags `extra_tag_to_remove`."""

    def __init__(
        self, file: IO[bytes], protocol: int = 0, extra_tag_to_remove: Iterable[str] | None = None
    ) -> None:
        super().__init__(file, protocol)
        self.tag_to_remove = ["trace", "test_value", *(extra_tag_to_remove or ())]

    def dump(self, obj: object) -> None:
        """Write `obj` to the file."""
        with omitting_tags(self.tag_to_remove):
            super().dump(obj)

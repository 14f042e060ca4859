"""The members of the zip archives of ``pkl_utils``: their names, and how they are found again.

A pickle refers to a member by a *key*. That is the member's name, unless the name had to wait until
all variables were known, or is not ASCII; then the key is the member's comment.
"""

from __future__ import annotations

import io
import os
import queue
import re
import struct
import threading
import zipfile
import zlib
from collections.abc import Iterable
from typing import IO, Any, cast

import numpy as np

#: The key of the member that holds the pickle.
PICKLE = "pkl"
_LONGEST_NAME = 4096
_PIECE_BYTES = 1 << 20  # stays in the cache between its checksum and its copy


class Names:
    """Hands out names that differ from one another, and from those that are `taken`."""

    def __init__(self, taken: Iterable[str]) -> None:
        self.taken, self._counts = set(taken), dict[str, int]()

    def unused(self, wish: str) -> str:
        """Return `wish` or, if that is empty or taken, it and a number."""
        name = wish
        while not name or name in self.taken:
            count = self._counts[wish] = self._counts.get(wish, 1 if wish else -1) + 1
            name = f"{wish or 'array'}_{count}"
        self.taken.add(name)
        return name


def storable(name: str) -> str:
    """Return `name`, unless a zip file cannot hold it or it would lead out of a folder."""
    # On Windows, zipfile takes a backslash for a slash.
    name = re.sub("[\0\ud800-\udfff]", "_", name[:_LONGEST_NAME]).replace(os.sep, "/")
    if {"", ".", ".."} & set(re.split(r"[/\\]", name)) or re.match(r"[A-Za-z]:[/\\]", name):
        return re.sub(r"[/\\]", "_", name).lstrip(".")
    return name


def final_names(wishes: dict[str, str]) -> dict[str, str]:
    """Map each key to a name. The first that wishes for a name has it; no other is given it."""
    first = {name: key for key, name in reversed(wishes.items()) if name and name == storable(name)}
    names = Names(first)
    return {
        key: name if first.get(name) == key else names.unused(storable(name))
        for key, name in wishes.items()
    }


def new_member(archive: zipfile.ZipFile, key: str, name: str, size: int) -> IO[bytes]:
    """Open a member for about `size` bytes, which ``numpy.load`` will list as `name`."""
    info = zipfile.ZipInfo(name + ".npy" * name.endswith(".npy"))
    info.comment = key.encode() * (key != info.filename)
    info.compress_type, info.external_attr = archive.compression, 0o644 << 16
    return archive.open(info, "w", force_zip64=size > 2**30)


def write_array(archive: zipfile.ZipFile, key: str, name: str, array: np.ndarray) -> None:
    """Add `array` in the format of a ``.npy`` file."""
    with new_member(archive, key, name, array.nbytes) as member:
        if array.nbytes < _PIECE_BYTES or array.dtype.kind not in "biufc" or not array.flags.forc:
            np.lib.format.write_array(member, array)
            return
        # NumPy would copy each piece first, since the member is not a real file.
        np.lib.format.write_array_header_1_0(
            member, np.lib.format.header_data_from_array_1_0(array)
        )
        data = array.ravel("A").view("uint8").data
        for start in range(0, len(data), _PIECE_BYTES):
            member.write(data[start : start + _PIECE_BYTES])


def _read_checked(file: Any, data: memoryview, checksum: int) -> int:
    """Fill `data` from `file`, and return `checksum` carried on over it by a second thread."""

    pieces: queue.SimpleQueue[memoryview | None] = queue.SimpleQueue()

    def add_pieces() -> None:
        nonlocal checksum
        while piece := pieces.get():
            checksum = zlib.crc32(piece, checksum)

    (helper := threading.Thread(target=add_pieces)).start()
    try:
        while data and (count := file.readinto(data[:_PIECE_BYTES])):
            pieces.put(data[:count])
            data = data[count:]
    finally:
        pieces.put(None)
        helper.join()
    return checksum


def read_array(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> np.ndarray:
    """Return the array in a member. A large one goes from the file straight into its memory."""
    with archive.open(info) as member:
        is_plain = info.compress_type == zipfile.ZIP_STORED and info.file_size > 2 * _PIECE_BYTES
        if is_plain and np.lib.format.read_magic(member) == (1, 0):
            shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(member)
            header_size = member.tell()
            if dtype.kind in "biufc" and isinstance(file := archive.fp, _Before):
                array = np.empty(shape, dtype, "F" if is_fortran else "C")
                # A member's own header has 30 bytes, and ends with the lengths of two more parts.
                file.seek(info.header_offset + 26)
                file.seek(sum(struct.unpack("<HH", file.read(4))), io.SEEK_CUR)
                checksum = zlib.crc32(file.read(header_size))
                if _read_checked(file, array.ravel("A").view("uint8").data, checksum) != info.CRC:
                    raise zipfile.BadZipFile(f"wrong checksum for {info.filename!r}")
                return array
    with archive.open(info) as member:
        return np.lib.format.read_array(member, allow_pickle=True)


def members(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """Return the members by their keys, which keep their backslashes on Windows too."""
    return {
        each.comment.decode("latin1") or each.orig_filename: each for each in archive.infolist()
    }


class _Before(io.RawIOBase):
    """The part of `file` that comes before `end`."""

    def __init__(self, file: IO[bytes], end: int) -> None:
        self.file, self.end = file, end

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if whence == io.SEEK_END:
            offset, whence = max(self.end + offset, 0), io.SEEK_SET
        return self.file.seek(offset, whence)

    def read(self, size: int = -1) -> bytes:
        left = max(self.end - self.file.tell(), 0)
        return self.file.read(left if size < 0 else min(size, left))

    def readinto(self, buffer: Any) -> int:
        left = max(self.end - self.file.tell(), 0)
        return cast("io.BufferedIOBase", self.file).readinto(buffer[:left])


def next_archive(file: IO[bytes]) -> tuple[zipfile.ZipFile, int]:
    """Open the archive that begins at the position of `file`, and return it and its end.

    A zip file is read from its end, where another one may have been written after it.
    """
    start, end = file.tell(), file.seek(0, io.SEEK_END)
    while True:
        archive = zipfile.ZipFile(_Before(file, end))
        first = min((info.header_offset for info in archive.infolist()), default=start)
        if first < start:
            raise zipfile.BadZipFile("it has no directory")
        if first == start:
            return archive, end
        end = first

"""Builds on disk: one file each, put in place whole, and believed only if its digest is right."""

from __future__ import annotations

import marshal
import os
from contextlib import suppress

from .._support.files import write_whole
from .folders import is_private, private_folder
from .results import Build
from .stamps import are_current, digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .stamps import Stamp

SIZE_VARIABLE = "CUDA_CTYPES_CACHE_SIZE"
_DEFAULT_SIZE, _BLOCK = 256 * 2**20, 4096
_FORMAT, _MARSHAL_VERSION = 3, 2


class Entry:
    """The place of one build. `key` is all that decides it, other than the files it includes."""

    def __init__(self, folder: str, key: object) -> None:
        self._folder, self._key = folder, digest(ascii((_FORMAT, key)).encode())
        self._path = os.path.join(folder, self._key.hex())

    @classmethod
    def at(cls, home: str | None, key: object) -> Entry | None:
        folder = private_folder(home, "kernels")
        return cls(folder, key) if folder else None

    def read(self) -> Build | None:
        size = len(self._key)
        try:
            with open(self._path, "rb") as file:
                data = file.read() if is_private(os.fstat(file.fileno())) else b""
        except OSError:
            return None
        if data[:size] != digest(self._key + data[size:]):
            return None
        stamps, digests, fields = marshal.loads(data[size:])
        if not are_current(stamps, digests):
            return None
        with suppress(OSError):
            os.utime(self._path)  # a trim removes the entries that were used longest ago
        return Build(*fields)

    def write(self, build: Build, stamps: dict[str, Stamp], digests: dict[str, bytes]) -> None:
        fields = build.code, build.log, build.names
        data = marshal.dumps((stamps, digests, fields), _MARSHAL_VERSION)
        if _on_disk(len(data)) > _limit() // 2:
            return
        with suppress(OSError):
            store(self._path, digest(self._key + data) + data)


def store(path: str, data: bytes) -> None:
    """Write a file of the cache, and now and then remove the oldest files beside it."""
    limit = _limit()
    write_whole(path, data, private=True)
    # Listing a full cache takes longer than a small compile. So it is done by chance, 16 times on
    # average while the eighth that a trim frees fills up again.
    if int.from_bytes(os.urandom(4), "little") * limit < 128 * _on_disk(len(data)) << 32:
        _trim(os.path.dirname(path), limit - limit // 8)


def _limit() -> int:
    text = os.environ.get(SIZE_VARIABLE, "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"{SIZE_VARIABLE} must be a number of bytes, not {text!r}")
    return int(text) if text else _DEFAULT_SIZE


def _on_disk(size: int) -> int:
    return size + -size % _BLOCK


def _trim(folder: str, limit: int) -> None:
    files = []
    for name in os.listdir(folder):
        # The folder may have been the user's before it was the cache.
        if len(stem := name.partition(".")[0]) == 40 and not stem.strip("0123456789abcdef"):
            with suppress(OSError):  # another process may be trimming too
                status = os.lstat(path := os.path.join(folder, name))
                files.append((status.st_mtime_ns, _on_disk(status.st_size), path))
    for _, size, path in sorted(files, reverse=True):
        limit -= size
        if limit < 0:
            with suppress(OSError):
                os.remove(path)

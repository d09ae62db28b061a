"""Builds on disk: one file each, which holds its whole key and a checksum.

A file is named by its key's CRC-32, so a hit needs no `hashlib`, which takes 3 ms to import. If two
keys get the same name, their builds only replace each other.
"""

from __future__ import annotations

import marshal
import os
from binascii import crc32

from .folders import is_private, private_folder
from .results import Build
from .stamps import are_current

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .stamps import Stamp

_FORMAT, _MARSHAL_VERSION = 4, 2


class Entry:
    """One build's file. `key` is all that the build depends on, other than included files."""

    def __init__(self, folder: str, key: object) -> None:
        self._key = ascii((_FORMAT, key)).encode()
        self._path = os.path.join(folder, f"{crc32(self._key):08x}{len(self._key):032x}")

    @classmethod
    def at(cls, home: str | None, key: object) -> Entry | None:
        folder = private_folder(home, "kernels")
        return cls(folder, key) if folder else None

    def _sealed(self, contents: bytes) -> bytes:
        return b"%b%b%08x" % (self._key, contents, crc32(contents))

    def read(self) -> Build | None:
        try:
            with open(self._path, "rb") as file:
                data = file.read() if is_private(os.fstat(file.fileno())) else b""
        except OSError:
            return None
        if data != self._sealed(contents := data[len(self._key) : -8]):
            return None
        stamps, digests, fields = marshal.loads(contents)
        if not are_current(stamps, digests):
            return None
        try:  # noqa: SIM105 (contextlib is slow to import)
            os.utime(self._path)  # a trim removes the entries that were used longest ago
        except OSError:
            pass
        return Build(*fields)

    def write(self, build: Build, stamps: dict[str, Stamp], digests: dict[str, bytes]) -> None:
        from .storing import store_if_it_fits  # takes 3 ms, and a hit does not need it

        fields = build.code, build.log, build.names
        contents = marshal.dumps((stamps, digests, fields), _MARSHAL_VERSION)
        store_if_it_fits(self._path, self._sealed(contents))

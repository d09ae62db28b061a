"""Fatbins: a header, then entries, each with a header of its own that is never compressed."""

from __future__ import annotations

from struct import Struct

from .compression import unpack
from .regions import Region

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

MAGIC = b"\x50\xed\x55\xba"

_HEADER = Struct("<4sHHQ")
_ENTRY = Struct("<H2xIQIIHHIIIQ8xQ")
_TWO_WORDS = Struct("<II")
_KINDS = {0x1: "ptx", 0x2: "cubin", 0x8: "ltoir", 0x10: "cubin", 0x80: "tileir"}
_INDEX, _BUNDLE = 0x20, 0x100  # an index holds no code; `nvcc --concat` makes a bundle
_LZ4, _ZSTD, _SCRAMBLED, _SPECIFIC, _FAMILY = 0x2000, 0x8000, 0x10000, 0x100000, 0x200000
_WIDEST_GAP = 4096  # between a bundle's images, so that their sizes bound the bundle's size


class Entry:
    """One image. `size` is its size when unpacked."""

    def __init__(self, rest: Region) -> None:
        (
            self._kind,
            self._offset,  # of the payload: from this header, or within the unpacked bundle
            self._stored_size,
            self._packed_size,
            self._options_at,
            minor,
            major,
            number,
            self._name_at,
            self._name_size,
            flags,
            unpacked_size,
        ) = rest.unpack(_ENTRY, 0, "an entry")
        self.kind = _KINDS.get(self._kind, "other")
        self.arch = f"sm_{number}{'a' if flags & _SPECIFIC else 'f' if flags & _FAMILY else ''}"
        self.version: tuple[int, int] = major, minor
        self.compression = "zstd" if flags & _ZSTD else "lz4" if flags & _LZ4 else None
        self.is_scrambled = bool(flags & _SCRAMBLED)
        self.size: int = unpacked_size if self.compression else self._stored_size
        self._bundle: Entry | None = None

    def _place(self, rest: Region) -> int:
        """Find the entry's payload, which follows its header. Return the size of both."""
        self._header = rest.part(0, self._offset, "an entry")
        self._whole = rest.part(0, self._offset + self._stored_size, "an entry")
        self._payload = self._whole.after(self._offset)
        if self.compression:
            self._payload = self._payload.part(0, self._packed_size, "a compressed image")
        self._measure_header(self._header)
        return self._whole.size

    def _measure_header(self, header: Region) -> int:
        """The header's size, with the source's name and the compiler's options that end it."""
        extents = [(0, _ENTRY.size)]
        if self._name_at or self._name_size:
            extents.append((self._name_at, self._name_size + 1))
        if self._options_at:
            extents.append((self._options_at, _TWO_WORDS.size))
            offset, size = header.unpack(_TWO_WORDS, self._options_at, "an entry's options")
            if self._kind != _BUNDLE and (offset or size):
                extents.append((offset, size + 1))
        end = max(offset + size for offset, size in extents)
        header.check(0, end, "an entry's header")
        return end + -end % 8

    def _members(self) -> Iterator[Entry]:
        """A bundle's header lists its members, which are compressed as one."""
        count, size = self._header.unpack(_TWO_WORDS, self._options_at, "a bundle")
        listed = self._header.part(self._options_at, size, "a bundle").after(_TWO_WORDS.size)
        end = 0
        for _ in range(count):
            member = Entry(listed)
            listed = listed.after(member._measure_header(listed))
            gap = member._offset - end
            if (
                member.compression
                or member._kind in (_BUNDLE, _INDEX)
                or not 0 <= gap < _WIDEST_GAP
            ):
                raise listed.damaged("a bundle's entries do not follow one another")
            end = member._offset + member.size
            member._bundle, member.compression = self, self.compression
            yield member
        if not 0 <= self.size - end < _WIDEST_GAP or listed.size:
            raise listed.damaged("a bundle's entries do not fill it")

    def read(self, title: str, last_bundle: list[tuple[Entry, bytes]]) -> bytes:
        """The unpacked image. `last_bundle` caches a bundle, so that its members unpack it once."""
        if self._bundle:
            whole = next((data for bundle, data in last_bundle if bundle is self._bundle), None)
            if whole is None:
                whole = self._bundle.read(title, last_bundle)
                last_bundle[:] = [(self._bundle, whole)]
            return whole[self._offset : self._offset + self.size]
        if self.is_scrambled:  # only NVIDIA's linker and driver unscramble, and they need a fatbin
            return _HEADER.pack(MAGIC, 1, _HEADER.size, self._whole.size) + self._whole.read()
        payload = self._payload.called(title)
        return unpack(payload, self.compression, self.size) if self.compression else payload.read()


def split(section: Region) -> Iterator[Region]:
    """The body of each fatbin in a section. There may be zeros between them."""
    offset = section.skip_padding(0)
    while offset < section.size:
        magic, _, header_size, size = section.unpack(_HEADER, offset, "a fatbin's header")
        if magic != MAGIC or header_size < _HEADER.size:
            raise section.damaged(f"no fatbin starts at byte {offset}")
        yield section.part(offset + header_size, size, "the size in a fatbin's header")
        offset = section.skip_padding(offset + header_size + size)


def entries(rest: Region) -> Iterator[Entry]:
    while rest.size:
        entry = Entry(rest)
        rest = rest.after(entry._place(rest))
        if entry._kind == _BUNDLE:
            yield from entry._members()
        elif entry._kind != _INDEX:
            yield entry

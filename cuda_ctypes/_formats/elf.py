"""ELF, the format of cubins and of Linux's binaries."""

from __future__ import annotations

from struct import Struct

from .regions import Names, Region

MAGIC = b"\x7fELF"
NO_BITS = 8

_HEADER = Struct("<4xBBBBB7xHHIQQQIHHHHHH")
_SECTION = Struct("<IIQQQQIIQQ")
_SEGMENT = Struct("<8xQ16xQ16x")
_64_BIT_LITTLE_ENDIAN = 2, 1
_RELOCATABLE = 1
_CUDA_MACHINE = b"\xbe\0"
_IN_FIRST_SECTION = 0xFFFF  # stands for a number that the header has no room for


def is_cubin(file: Region) -> bool:
    """Whether it is ELF for a GPU. ELF that is too short to tell counts as a damaged cubin."""
    return file.peek(4) == MAGIC and _CUDA_MACHINE.startswith(file.peek(2, 18))


def without_padding(data: bytes) -> bytes:
    """A cubin without the zeros with which a fatbin pads it to a multiple of 8 bytes."""
    if len(data) < _HEADER.size:
        return data
    segments_at, sections_at, _, _, *sizes, _ = _HEADER.unpack_from(data)[9:]
    end = max(segments_at + sizes[0] * sizes[1], sections_at + sizes[2] * sizes[3])
    return data[:end] if 0 < len(data) - end < 8 and not any(data[end:]) else data


class Section:
    __slots__ = ("entry_size", "flags", "info", "link", "name_at", "offset", "size", "type")

    def __init__(self, row: tuple[int, ...]) -> None:
        self.name_at, self.type, self.flags, _, self.offset, self.size = row[:6]
        self.link, self.info, _, self.entry_size = row[6:]


class Elf:
    """The header and the table of sections, both checked."""

    def __init__(self, file: Region) -> None:
        self.file = file
        header = file.unpack(_HEADER, 0, "the header")
        if header[:2] != _64_BIT_LITTLE_ENDIAN:
            raise ValueError(f"{file.title} is not a 64-bit, little-endian ELF file")
        self.abi: int = header[4]
        self.is_relocatable: bool = header[5] == _RELOCATABLE
        self.version: int = header[7]
        self.flags: int = header[11]
        self._header_size: int = header[12]
        self._segments: tuple[int, int, int] = header[9], header[13], header[14]
        self.sections: list[Section] = []
        if header[10]:
            self._read_sections(header[10], *header[15:])

    def _read_sections(self, offset: int, entry_size: int, count: int, names: int) -> None:
        first = Section(self.file.unpack(_SECTION, offset, "the table of sections"))
        table = self._table(_SECTION, offset, entry_size, count or first.size, "sections")
        self.sections = list(map(Section, table))
        names = first.link if names == _IN_FIRST_SECTION else names
        self._names = self.contents(self.section(names))

    def _table(
        self, layout: Struct, offset: int, entry_size: int, count: int, of: str
    ) -> list[tuple[int, ...]]:
        what = f"the table of {of}"
        if count and entry_size != layout.size:
            raise self.file.damaged(f"{what} has entries of {entry_size} bytes")
        return list(self.file.part(offset, count * layout.size, what).rows(layout, what))

    def section(self, index: int) -> Section:
        if index >= len(self.sections):
            raise self.file.damaged(f"there is no section {index}")
        return self.sections[index]

    def contents(self, section: Section) -> Region:
        return self.file.part(section.offset, section.size, "a section")

    def titles(self) -> list[str]:
        """The name of each section."""
        if not self.sections:
            return []
        names = Names(self._names)
        return [names[section.name_at] for section in self.sections]

    def sections_called(self, name: bytes) -> list[Region]:
        """The contents of each section of this name. It decodes no names, so it is quick."""
        return [
            self.contents(section)
            for section in self.sections
            if section.type != NO_BITS
            and self._names.peek(len(name) + 1, section.name_at) == name + b"\0"
        ]

    def check_segments(self) -> None:
        if self._header_size != _HEADER.size:
            raise self.file.damaged(f"its header claims {self._header_size} bytes")
        for offset, size in self._table(_SEGMENT, *self._segments, "segments"):
            self.file.check(offset, size, "a segment")

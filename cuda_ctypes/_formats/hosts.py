"""Where a host binary keeps its fatbins: ELF, Windows' PE and COFF, and archives of them."""

from __future__ import annotations

from struct import Struct

from . import elf
from .regions import Names, Region, to_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    # A section, and whether its code is yet to be linked.
    _Sections = list[tuple[Region, bool]]

_IS_RELOCATABLE = {b".nv_fatbin": False, b"__nv_relfatbin": True}

ARCHIVE_MAGIC = b"!<arch>\n"
_MEMBER = Struct("16s32x10s2s")

_PE_OFFSET = Struct("<60xI")
_COFF = Struct("<2xH4xIIH2x")
_BIG_COFF = Struct("<44xIII")
_COFF_SECTION = Struct("<8sI4xII16x")
_COFF_MACHINES = (b"\x64\x86", b"\x64\xaa")  # x86-64 and Arm
_BIG_COFF_MAGIC = b"\0\0\xff\xff\2\0"
_BIG_COFF_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")


def fatbin_sections(file: Region) -> _Sections | None:
    """The sections that hold fatbins. None if it is no object file, library or executable."""
    if file.peek(4) == elf.MAGIC:
        parsed = elf.Elf(file)
        found = [
            (section, relocatable)
            for name, relocatable in _IS_RELOCATABLE.items()
            for section in parsed.sections_called(name)
        ]
    elif file.peek(2) == b"MZ":
        (offset,) = file.unpack(_PE_OFFSET, 0, "the header")
        if file.peek(4, offset) != b"PE\0\0":
            raise file.damaged("it has no PE header")
        found = _coff(file, offset + 4)
    elif file.peek(2) in _COFF_MACHINES:
        found = _coff(file, 0)
    elif file.peek(6) == _BIG_COFF_MAGIC and file.peek(16, 12) == _BIG_COFF_CLASS:
        count, symbols_at, symbols = file.unpack(_BIG_COFF, 0, "the header")
        found = _coff_sections(file, _BIG_COFF.size, count, symbols_at + 20 * symbols)
    else:
        return None
    if sum(section.size for section, _ in found) > file.size:
        raise file.damaged("its sections overlap")
    return found


def _coff(file: Region, offset: int) -> _Sections:
    count, symbols_at, symbols, optional_size = file.unpack(_COFF, offset, "the header")
    table_at = offset + _COFF.size + optional_size
    return _coff_sections(file, table_at, count, symbols_at + 18 * symbols)


def _coff_sections(file: Region, table_at: int, count: int, long_names_at: int) -> _Sections:
    what, found = "the table of sections", []
    table = file.part(table_at, count * _COFF_SECTION.size, what)
    for name, size_in_memory, size, offset in table.rows(_COFF_SECTION, what):
        if name.startswith(b"/") and (digits := name[1:].rstrip(b"\0")).isdigit():
            name = file.peek(16, long_names_at + int(digits)).partition(b"\0")[0]
        for wanted, relocatable in _IS_RELOCATABLE.items():
            if name in (wanted, wanted[:8]):  # Windows' linker cuts a name to eight bytes
                section = file.part(offset, min(size, size_in_memory or size), "a section")
                found.append((section, relocatable))
    return found


def members(archive: Region) -> Iterator[tuple[str, Region]]:
    """The name and contents of each member of a GNU, BSD or Microsoft archive."""
    offset = len(ARCHIVE_MAGIC)
    long_names = Names(archive.part(0, 0, "nothing"))
    while offset < archive.size:
        title, digits, end = archive.unpack(_MEMBER, offset, "a member's header")
        if end != b"`\n" or not digits.strip().isdigit():
            raise archive.damaged(f"no member starts at byte {offset}")
        member = archive.part(offset + _MEMBER.size, int(digits), "a member")
        offset += _MEMBER.size + member.size + member.size % 2
        title = title.rstrip()
        if title == b"//":
            is_microsofts = member.peek(1, max(member.size - 1, 0)) == b"\0"
            long_names = Names(member, b"\0" if is_microsofts else b"/\n")
        elif title.startswith(b"/") and title[1:].isdigit():
            yield long_names[int(title[1:])], member
        elif title.startswith(b"#1/") and title[3:].isdigit():
            name = member.part(0, int(title[3:]), "a member's name")
            yield to_name(name.read().rstrip(b"\0")), member.after(name.size)
        elif not title.startswith(b"/"):  # other names with "/" are tables of symbols
            yield to_name(title.removesuffix(b"/")), member

"""What a cubin says of its kernels and variables. Before CUDA 12.4 the driver cannot tell.

The driver is not told a cubin's size, so `Cubin` also checks the offsets that the driver follows.
"""

from __future__ import annotations

from struct import Struct
from types import SimpleNamespace

from .elf import NO_BITS, Elf, Section
from .regions import Names, Region

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_SYMBOL = Struct("<IBBHQQ")
_WORD, _TWO_WORDS, _THREE_WORDS = Struct("<I"), Struct("<II"), Struct("<III")
_RECORD = Struct("<BBH")
_PARAMETER_RECORD = Struct("<4xHHI")

# Types of section.
_SYMBOLS, _NOTES, _SYMBOL_HOMES, _RECORDS, _COMPATIBILITY = 2, 7, 18, 0x70000000, 0x70000086
_RELOCATIONS = {4: Struct("<Q4xI8x"), 9: Struct("<Q4xI")}
_TABLES = (_SYMBOLS, _NOTES, _SYMBOL_HOMES, _RECORDS, _COMPATIBILITY, *_RELOCATIONS)
# Before linking, global, local, shared and reserved shared memory each have a type of their own.
_NOT_IN_THE_FILE = (NO_BITS, 0x70000007, 0x70000009, 0x7000000A, 0x70000015)
_INFO_IS_A_SECTION = 0x40
_VARIABLE_SECTIONS = (".nv.global", ".nv.global.init", ".nv.constant3")

# Values in a symbol's entry. Its home is the index of the section that defines it.
_FUNCTION, _IS_KERNEL = 2, 0x10
_SPECIAL_HOMES, _HOME_IS_LISTED_APART = 0xFF00, 0xFFFF

# The formats and attributes of the records in `.nv.info` and `.nv.compat`.
_WITH_PAYLOAD = 4
_MAXNTID, _REQNTID, _STACK, _REGISTERS = 0x05, 0x10, 0x12, 0x2F
_PARAMETER, _LARGE_PARAMETER = 0x17, 0x45
_IS_SPECIFIC = 9
_UNKNOWN_STACK = 0xFFFFFFFF

_RESERVED_SHARED_BYTES, _FIRST_TO_RESERVE = 1024, 90


class KernelResources(SimpleNamespace):
    """What a cubin records of one kernel.

    `parameter_sizes` and `parameter_offsets` are in bytes. `registers` is the count for a thread.
    `shared_bytes` is its static shared memory, as ptxas and the driver count it; cuobjdump adds
    `reserved_shared_bytes`, which is the system's. `stack_bytes` is None where recursion leaves it
    open. `reqntid` and `maxntid` are (x, y, z), or None.
    """

    parameter_sizes: tuple[int, ...]
    parameter_offsets: tuple[int, ...]
    registers: int
    shared_bytes: int
    reserved_shared_bytes: int
    stack_bytes: int | None
    reqntid: tuple[int, int, int] | None
    maxntid: tuple[int, int, int] | None


KernelResources.__module__ = __name__.rsplit(".", 2)[0]


class Cubin:
    """The facts of a checked cubin. It does not keep the bytes."""

    def __init__(self, file: Region) -> None:
        reader = _Reader(file)
        self.arch, self.abi = reader.arch(), reader.elf.abi
        self.is_relocatable = reader.elf.is_relocatable
        self.kernels, self.variables = reader.kernels_and_variables()


class _Reader:
    def __init__(self, file: Region) -> None:
        self._file = file
        self.elf = elf = Elf(file)
        if not elf.sections:
            raise file.damaged("it has no sections")
        elf.check_segments()
        self._titles = elf.titles()
        self._by_title = dict(zip(self._titles, elf.sections))
        self._number = elf.flags & 0xFF if elf.abi < 8 else elf.flags >> 8 & 0xFF
        # Tables that overlap would let a small file cause any amount of work.
        if sum(section.size for section in elf.sections if section.type in _TABLES) > file.size:
            raise file.damaged("its sections are larger than the file")
        for section in elf.sections:
            self._check(section)

    def _check(self, section: Section) -> None:
        self.elf.section(section.link)
        if section.flags & _INFO_IS_A_SECTION:
            self.elf.section(section.info)
        if section.type in _NOT_IN_THE_FILE:
            return
        contents = self.elf.contents(section)
        if section.type in _RELOCATIONS:
            self._check_relocations(section, contents)
        elif section.type == _NOTES:
            _check_notes(contents)
        elif section.type in (_RECORDS, _COMPATIBILITY):
            for _ in _records(contents):
                pass

    def _check_relocations(self, section: Section, contents: Region) -> None:
        target = self.elf.section(section.info)
        symbols = self.elf.section(section.link).size // _SYMBOL.size
        for offset, symbol in self._rows(section, _RELOCATIONS[section.type], "relocations"):
            if offset >= target.size or symbol >= symbols:
                raise contents.damaged("a relocation is out of bounds")

    def _rows(self, section: Section, layout: Struct, of: str) -> Iterator[tuple[int, ...]]:
        if section.entry_size != layout.size:
            raise self._file.damaged(f"a table of {of} has entries of {section.entry_size} bytes")
        return self.elf.contents(section).rows(layout, f"a table of {of}")

    def arch(self) -> str:
        """Its architecture, such as "sm_90a". Only a fatbin records the suffix `f`."""
        flag = 0x800 if self.elf.abi < 8 else 0x8
        records = self._records_in(".nv.compat")
        specific = self.elf.flags & flag or any(v for a, v, _ in records if a == _IS_SPECIFIC)
        return f"sm_{self._number}{'a' if specific else ''}"

    def kernels_and_variables(self) -> tuple[dict[str, KernelResources], list[str]]:
        figures = {}
        for attribute, _, payload in self._records_in(".nv.info"):
            if attribute in (_REGISTERS, _STACK):
                index, figure = payload.unpack(_TWO_WORDS, 0, "a record")
                figures[attribute, index] = figure
        kernels: dict[str, KernelResources] = {}
        variables = []
        for index, name, is_kernel, home, size in self._defined_symbols():
            if is_kernel and name not in kernels:
                # An old cubin has the register count only in the header of the kernel's section.
                registers = figures.get((_REGISTERS, index), self.elf.sections[home].info >> 24)
                kernels[name] = self._resources(name, registers, figures.get((_STACK, index), 0))
            elif size and self._titles[home] in _VARIABLE_SECTIONS:
                variables.append(name)
        return kernels, variables

    def _defined_symbols(self) -> Iterator[tuple[int, str, bool, int, int]]:
        """The index, name, whether it is a kernel, section and size of each defined symbol."""
        tables = [section for section in self.elf.sections if section.type == _SYMBOLS]
        if len(tables) != 1:
            raise self._file.damaged(f"it has {len(tables)} tables of symbols")
        names = Names(self.elf.contents(self.elf.section(tables[0].link)))
        apart = next((s for s in self.elf.sections if s.type == _SYMBOL_HOMES), None)
        homes = self.elf.contents(apart) if apart else self._file.part(0, 0, "nothing")
        rows = self._rows(tables[0], _SYMBOL, "symbols")
        for index, (name_at, info, other, home, value, size) in enumerate(rows):
            name = names[name_at]
            if home == _HOME_IS_LISTED_APART:
                (home,) = homes.unpack(_WORD, index * _WORD.size, "a symbol's section")
            elif not home or home >= max(_SPECIAL_HOMES, len(self.elf.sections)):
                continue  # undefined or special; in a huge cubin, 0xFF00 is a real section
            section = self.elf.section(home)
            # Before linking, a shared or local symbol's value is its alignment, not an offset.
            is_placed = section.type not in _NOT_IN_THE_FILE or not self.elf.is_relocatable
            if size and is_placed and value + size > section.size:
                raise self._file.damaged("a symbol is out of bounds")
            yield index, name, info & 0xF == _FUNCTION and bool(other & _IS_KERNEL), home, size

    def _resources(self, name: str, registers: int, stack: int) -> KernelResources:
        parameters, blocks = {}, {}
        for attribute, _, payload in self._records_in(f".nv.info.{name}"):
            if attribute in (_PARAMETER, _LARGE_PARAMETER):
                ordinal, offset, word = payload.unpack(_PARAMETER_RECORD, 0, "a record")
                parameters[ordinal] = (
                    offset,
                    word >> 18 if attribute == _PARAMETER else word & 0xFFFF,
                )
            elif attribute in (_MAXNTID, _REQNTID):
                blocks[attribute] = payload.unpack(_THREE_WORDS, 0, "a record")
        placed = [parameters[ordinal] for ordinal in sorted(parameters)]
        bank = self._by_title.get(f".nv.constant0.{name}")
        if bank and any(offset + size > bank.size for offset, size in placed):
            raise self._file.damaged("a kernel's parameter is out of bounds")
        shared = self._by_title.get(f".nv.shared.{name}")
        total = shared.size if shared else 0
        reserves = self._number >= _FIRST_TO_RESERVE and not self.elf.is_relocatable
        reserved = min(total, _RESERVED_SHARED_BYTES) if reserves else 0
        return KernelResources(
            parameter_sizes=tuple(size for _, size in placed),
            parameter_offsets=tuple(offset for offset, _ in placed),
            registers=registers,
            shared_bytes=total - reserved,
            reserved_shared_bytes=reserved,
            stack_bytes=None if stack == _UNKNOWN_STACK else stack,
            reqntid=blocks.get(_REQNTID),
            maxntid=blocks.get(_MAXNTID),
        )

    def _records_in(self, title: str) -> Iterator[tuple[int, int, Region]]:
        section = self._by_title.get(title)
        if section and section.type not in (_RECORDS, _COMPATIBILITY):
            raise self._file.damaged("a section of records has another type")
        return _records(self.elf.contents(section)) if section else iter(())


def _records(section: Region) -> Iterator[tuple[int, int, Region]]:
    """The attribute, value and payload of each record in a section such as `.nv.info`."""
    offset = 0
    while offset < section.size:
        form, attribute, value = section.unpack(_RECORD, offset, "a record")
        payload = section.part(offset + 4, value if form == _WITH_PAYLOAD else 0, "a record")
        yield attribute, value, payload
        offset += 4 + payload.size


def _check_notes(section: Region) -> None:
    offset = 0
    while offset < section.size:
        owner, text, _ = section.unpack(_THREE_WORDS, offset, "a note")
        offset += _THREE_WORDS.size + owner + -owner % 4
        section.check(offset, text, "a note")
        offset += text + -text % 4

"""The global symbols that a cubin defines, which no other input of a link may define too.

nvJitLink only prints a second definition and reports success, or crashes on it.
"""

from __future__ import annotations

from struct import Struct

from .._formats.elf import Elf
from .._formats.regions import Names, Region

_SYMBOL = Struct("<IBxH16x")
_SYMBOLS, _GLOBAL, _UNDEFINED, _COMMON = 2, 1, 0, 0xFFF2


def of_cubin(file: Region) -> set[str]:
    elf = Elf(file)
    table = next(section for section in elf.sections if section.type == _SYMBOLS)
    names = Names(elf.contents(elf.section(table.link)))
    return {
        names[name_at]
        for name_at, info, home in elf.contents(table).rows(_SYMBOL, "a table of symbols")
        if info >> 4 == _GLOBAL and home not in (_UNDEFINED, _COMMON)
    }

"""The header of LTO IR, as NVRTC and `nvcc -ltoir` write it."""

from __future__ import annotations

from struct import Struct

from .regions import Region

MAGIC = b"\xed\x43\x4e\x7f"

_HEADER = Struct("<12xH")
_OPTION = Struct("<HH")
_TEN_TIMES_SM, _IS_SPECIFIC = 0x01, 0x20
_MOST_OPTIONS = 256


def arch(file: Region) -> str:
    (start,) = file.unpack(_HEADER, 0, "the header")
    options = {}
    for index in range(_MOST_OPTIONS):
        tag, value = file.unpack(_OPTION, start + index * _OPTION.size, "the header")
        if not tag:
            break
        options[tag] = value
    if _TEN_TIMES_SM not in options:
        raise file.damaged("it names no architecture")
    return f"sm_{options[_TEN_TIMES_SM] // 10}{'a' if options.get(_IS_SPECIFIC) else ''}"

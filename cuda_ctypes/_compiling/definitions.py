"""The names that PTX or a cubin defines for other code, and that no other may define too.

nvJitLink only prints a second definition and reports success, or crashes on it.
"""

from __future__ import annotations

import re
import struct

_COMMENT = re.compile(rb"//[^\n]*|/\*.*?\*/", re.DOTALL)
_NAME = rb"([A-Za-z_$%][\w$]*)"
_FUNCTION = re.compile(
    rb"\.visible\s+\.(?:entry|func)\s*(?:\.attribute\(\S*\)\s*)?(?:\([^)]*\)\s*)?%b[^;{]*\{" % _NAME
)
_VARIABLE = re.compile(rb"\.visible\s+\.(?:global|const)\s[^;=]*?\s%b\s*[\[;=]" % _NAME)
_SYMBOL_TABLE, _GLOBAL, _COMMON = 2, 1, 0xFFF2


def of_ptx(text: bytes) -> set[bytes]:
    code = _COMMENT.sub(b" ", text)
    return {*_FUNCTION.findall(code), *_VARIABLE.findall(code)}


def of_cubin(image: bytes) -> set[bytes]:
    """Of one that `Cubin` has found whole."""
    (table,), (count,) = (
        struct.unpack_from("<Q", image, 0x28),
        struct.unpack_from("<H", image, 0x3C),
    )
    sections = list(struct.iter_unpack("<4xI16xQQI20x", image[table : table + 64 * count]))
    names = set()
    for kind, start, size, link in sections:
        symbols = image[start : start + size] if kind == _SYMBOL_TABLE else b""
        for name_at, info, home in struct.iter_unpack("<IBxH16x", symbols):
            if info >> 4 == _GLOBAL and home not in (0, _COMMON):
                at = sections[link][1] + name_at
                names.add(image[at : image.index(b"\0", at)])
    return names

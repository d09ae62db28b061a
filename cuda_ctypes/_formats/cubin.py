"""What a cubin says of its kernels and variables. Before CUDA 12.4 the driver cannot tell."""

from __future__ import annotations

import struct

_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE = 2
_FUNCTION, _IS_KERNEL = 2, 0x10
_VARIABLE_SECTIONS = (".nv.global", ".nv.global.init", ".nv.constant3")
_WITH_PAYLOAD = 4
_PARAMETER, _LARGE_PARAMETER = 0x17, 0x45


class Cubin:
    """`kernels` has the sizes of each kernel's parameters."""

    def __init__(self, image: bytes) -> None:
        self._image = image
        self.kernels: dict[str, list[int]] = {}
        self.variables: list[str] = []
        try:
            self._read()
        except (struct.error, IndexError, ValueError):
            # The driver is not told the size, and would read past the end.
            raise ValueError(f"the cubin is cut short or damaged ({len(image)} bytes)") from None

    def _read(self) -> None:
        segments_at, sections_at = struct.unpack_from("<QQ", self._image, 0x20)
        segment_size, segments, _, count, names = struct.unpack_from("<5H", self._image, 0x36)
        self._part(segments_at, segment_size * segments)
        table = list(_SECTION.iter_unpack(self._part(sections_at, count * _SECTION.size)))
        contents = [self._image[offset : offset + size] for *_, offset, size, _, _, _, _ in table]
        titles = [_text(contents[names], section[0]) for section in table]
        by_title = dict(zip(titles, contents))
        for section, symbols in zip(table, contents):
            if section[1] != _SYMBOL_TABLE:
                continue
            for name_at, info, other, home, _, size in _SYMBOL.iter_unpack(symbols):
                name = _text(contents[section[6]], name_at)
                if info & 0xF == _FUNCTION and other & _IS_KERNEL and home:
                    self.kernels[name] = _parameter_sizes(by_title.get(f".nv.info.{name}", b""))
                elif size and home < count and titles[home] in _VARIABLE_SECTIONS:
                    self.variables.append(name)

    def _part(self, offset: int, size: int) -> bytes:
        if offset + size > len(self._image):
            raise ValueError
        return self._image[offset : offset + size]


def _text(table: bytes, offset: int) -> str:
    return table[offset : table.index(b"\0", offset)].decode("latin-1")


def _parameter_sizes(records: bytes) -> list[int]:
    sizes, offset = {}, 0
    while offset < len(records):
        form, attribute, length = struct.unpack_from("<BBH", records, offset)
        offset += 4
        if form == _WITH_PAYLOAD:
            if attribute in (_PARAMETER, _LARGE_PARAMETER):
                _, ordinal, _, word = struct.unpack_from("<IHHI", records, offset)
                sizes[ordinal] = word >> 18 if attribute == _PARAMETER else word & 0xFFFF
            offset += length
    return [sizes[ordinal] for ordinal in sorted(sizes)]

"""Sizes of PTX's types, and where ptxas puts a kernel's parameters."""

from __future__ import annotations

from ._architectures import split

_TYPES_BY_SIZE = {
    0: ".pred .texref .samplerref .surfref",
    1: ".b8 .s8 .u8",
    2: ".b16 .s16 .u16 .f16",
    4: ".b32 .s32 .u32 .f32 .f16x2",
    8: ".b64 .s64 .u64 .f64",
    16: ".b128",
}
TYPE_SIZES = {name: size for size, names in _TYPES_BY_SIZE.items() for name in names.split()}

# Parameters follow the driver's own data in a constant bank, and ptxas aligns them within that
# bank. From sm_100, and for a large list before sm_90, it aligns them within the list.
_BANK_OFFSET_FROM_SM = ((100, 0), (90, 0x210), (70, 0x160), (0, 0x140))
_LARGE_LIST = 4352


def place(items: list[tuple[int, int]], base: int = 0) -> list[tuple[int, int]]:
    """The (offset, size) of each (size, alignment), one after another in memory from `base`."""
    placed, address = [], base
    for size, alignment in items:
        address += -address % alignment
        placed.append((address - base, size))
        address += size
    return placed


def extent(placed: list[tuple[int, int]]) -> int:
    return sum(placed[-1]) if placed else 0


def place_parameters(items: list[tuple[int, int]], arch: str | int) -> list[tuple[int, int]]:
    sm, _ = split(str(arch))
    base = next(offset for first, offset in _BANK_OFFSET_FROM_SM if sm >= first)
    if sm < 90 and extent(place(items)) > _LARGE_LIST:
        base = 0
    return place(items, base)

"""The memory of a launch: a configuration, the arguments' bytes, and the pointers to those."""

from __future__ import annotations

import ctypes
import struct

from .configuration import CONFIG_LAYOUT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..arguments.slots import Slot

    # The memory, the driver's two pointers into it, and the memory again as 64-bit words.
    Scratch = tuple[bytearray, Any, Any, memoryview]

CONFIG_SIZE = struct.calcsize("<" + CONFIG_LAYOUT)


class Packing:
    """The layout of a launch's memory, which kernels with the same parameter types share.

    A parameter of no size, such as a texture reference, has its place among the pointers but takes
    no value. Each launch takes its memory from `spare`, so threads and signal handlers share none.
    """

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.slots = [slot for slot in slots if slot.parameter.size]
        self.spare: list[Scratch] = []
        self.models: dict[object, Any] = {}  # the quick launches, compiled once for these types
        self._offsets: list[int] = []
        layout, offset = "", CONFIG_SIZE
        for slot in slots:
            self._offsets.append(offset)
            if size := slot.parameter.size:
                layout += f"{slot.code}{-size % 8}x"
                offset += size + -size % 8
        self._size = offset + 8  # so that even the last pointer points into the memory
        self.pack = struct.Struct("<" + layout).pack_into
        self.pack_all = struct.Struct("<" + CONFIG_LAYOUT + layout).pack_into

    def new_scratch(self, config: bytes = b"") -> Scratch:
        memory = bytearray(config.ljust(self._size, b"\0"))
        pinned = (ctypes.c_char * self._size).from_buffer(memory)
        addresses = [ctypes.addressof(pinned) + offset for offset in self._offsets]
        pointers = ctypes.byref((ctypes.c_void_p * len(addresses))(*addresses))
        words = memoryview(memory).cast("Q")
        return memory, ctypes.byref(pinned), pointers if addresses else None, words

    def packed(self, converted: Sequence[object]) -> Scratch:
        try:
            scratch = self.spare.pop()
        except IndexError:
            scratch = self.new_scratch()
        self.pack(scratch[0], CONFIG_SIZE, *converted)
        return scratch


_packings: dict[tuple[object, ...], Packing] = {}


def packing_of(slots: Sequence[Slot]) -> Packing:
    key = tuple(slot.key for slot in slots)
    return _packings.get(key) or _packings.setdefault(key, Packing(slots))

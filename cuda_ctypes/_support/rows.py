"""Checked calls: an array of structs whose size depends on the library's version."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_UNWRITTEN = b"\xa5"


class Rows:
    """Room for `length` rows of `longer` bytes, each of which starts with a `kind`.

    A library's version and symbols do not reliably tell which size it writes. So `read` infers it
    from how far the library has written.
    """

    def __init__(self, kind: Any, length: int, longer: int) -> None:
        self._kind, self._length, self._longer = kind, length, max(longer, ctypes.sizeof(kind))
        size = length * self._longer
        self.memory = (ctypes.c_char * size).from_buffer_copy(_UNWRITTEN * size)

    def read(self, count: int) -> list[Any]:
        data, size, count = self.memory.raw, ctypes.sizeof(self._kind), min(count, self._length)
        beyond = data[count * size :].rstrip(_UNWRITTEN)
        is_only_cleared = beyond == bytes((self._length - count) * size)
        step = self._longer if beyond and not is_only_cleared else size
        words = (data[i : i + 4] for i in range(0, len(data), 4))
        data = b"".join(bytes(4) if word == _UNWRITTEN * 4 else word for word in words)
        return [self._kind.from_buffer_copy(data, i * step) for i in range(count)]

"""Checked calls: a `void *` to a value whose type another argument decides."""

from __future__ import annotations

import ctypes

from .arrays import new_array, to_list
from .conversions import from_text, from_value, to_text, to_value
from .pointers import ctype_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Room to spare, so that a library that writes more than we expect overwrites nothing.
_ROOM = 1024


class Cell:
    """Memory for one attribute's value.

    `kind` is a ctypes type, an enum, `str`, or `list` for as many ints as fit in `size` bytes.
    """

    def __init__(self, kind: Any, size: int | None = None) -> None:
        natural = _ROOM if kind in (str, list) else ctypes.sizeof(ctype_of(kind))
        self.kind, self.size = kind, natural if size is None else size
        self.memory = (ctypes.c_char * (max(self.size, natural) + _ROOM))()

    def _view(self, kind: Any, length: int) -> Any:
        return (ctype_of(kind) * length).from_buffer(self.memory)

    def read(self) -> Any:
        if self.kind is str:
            return from_text(self.memory.value)
        if self.kind is list:
            return to_list(self._view(ctypes.c_int, self.size // 4), ctypes.c_int)
        return from_value(self._view(self.kind, 1)[0], self.kind)


def cell_holding(value: Any, kind: Any, label: str) -> Cell:
    if kind is str:
        text = to_text(value, label) or b""
        cell = Cell(kind, len(text))
        cell.memory.value = text
    else:
        cell = Cell(kind)
        cell._view(kind, 1)[0] = to_value(value, kind, label)
    return cell


class Cells:
    """One cell for each of several attributes."""

    def __init__(self, kinds: list[Any], sizes: Any = None) -> None:
        self._cells = [Cell(kind, sizes[i] if sizes else None) for i, kind in enumerate(kinds)]
        self.memory = new_array(ctypes.c_void_p, len(kinds))
        self.memory[:] = [ctypes.addressof(cell.memory) for cell in self._cells]

    def read(self) -> list[Any]:
        return [cell.read() for cell in self._cells]

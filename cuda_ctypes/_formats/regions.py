"""Bounds-checked reading of an untrusted file. Every reader of a user's binary goes through it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from mmap import mmap
    from struct import Struct
    from typing import Any

_CHUNK = 2**16


class Region:
    """A stretch of bytes that cannot be read past. `title` is what an error calls it."""

    __slots__ = ("_data", "_start", "size", "title")

    def __init__(
        self, data: bytes | mmap, title: str, start: int = 0, size: int | None = None
    ) -> None:
        self._data, self._start, self.title = data, start, title
        self.size = len(data) if size is None else size

    def damaged(self, fault: str) -> ValueError:
        return ValueError(f"{self.title} is cut short or damaged: {fault}")

    def check(self, offset: int, size: int, what: str) -> None:
        if offset < 0 or size < 0 or offset + size > self.size:
            raise self.damaged(f"{what} is out of bounds")

    def part(self, offset: int, size: int, what: str) -> Region:
        self.check(offset, size, what)
        return Region(self._data, self.title, self._start + offset, size)

    def after(self, offset: int) -> Region:
        return self.part(offset, self.size - offset, "its end")

    def called(self, title: str) -> Region:
        return Region(self._data, title, self._start, self.size)

    def unpack(self, layout: Struct, offset: int, what: str) -> tuple[Any, ...]:
        self.check(offset, layout.size, what)
        return layout.unpack_from(self._data, self._start + offset)

    def rows(self, layout: Struct, what: str) -> Iterator[tuple[Any, ...]]:
        if self.size % layout.size:
            raise self.damaged(f"{what} ends inside an entry")
        return layout.iter_unpack(self.read())

    def read(self) -> bytes:
        return self._data[self._start : self._start + self.size]

    def peek(self, size: int, offset: int = 0) -> bytes:
        """At most `size` bytes."""
        return self._data[self._start + offset : self._start + min(offset + size, self.size)]

    def find(self, mark: bytes, offset: int, what: str) -> int:
        self.check(offset, 0, what)
        found = self._data.find(mark, self._start + offset, self._start + self.size)
        if found < 0:
            raise self.damaged(f"{what} has no end")
        return found - self._start

    def skip_padding(self, offset: int) -> int:
        """The offset of the next byte that is not zero, or the size."""
        step = 64
        while chunk := self.peek(step, offset):
            rest = chunk.lstrip(b"\0")
            offset += len(chunk) - len(rest)
            if rest:
                break
            step = _CHUNK
        return offset


class Names:
    """A string table. Names may overlap, so their total length is limited to bound the work."""

    def __init__(self, table: Region, end: bytes = b"\0") -> None:
        self._table, self._end = table, end
        self._allowance = 16 * table.size + 2**20

    def __getitem__(self, offset: int) -> str:
        length = self._table.find(self._end, offset, "a name") - offset
        self._allowance -= length
        if self._allowance < 0:
            raise self._table.damaged("its names overlap")
        return to_name(self._table.peek(length, offset))


def to_name(spelling: bytes) -> str:
    """Text that is safe to print: a control character becomes its escape, such as `\\x1b`."""
    name = spelling.decode("utf-8", "backslashreplace")
    if name.isprintable():
        return name
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)

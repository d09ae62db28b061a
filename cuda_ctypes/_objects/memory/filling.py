"""Repeating a pattern of bytes across device memory."""

from __future__ import annotations

from ..._lifetime import calls
from ..._support.conversions import wide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_LONGEST_PATTERN = 64


def filling(
    address: int, nbytes: int, pattern: bytes
) -> tuple[Callable[..., Any], tuple[Any, ...]]:
    """The call that fills the memory, and its arguments except for the last, the stream."""
    length = len(pattern)
    if not 0 < length <= _LONGEST_PATTERN or nbytes % length:
        raise ValueError(
            f"a pattern must have 1 to {_LONGEST_PATTERN} bytes and divide the buffer's "
            f"{nbytes}; this one has {length}"
        )
    if pattern.count(pattern[0]) == length:
        return calls.cuMemsetD8Async, (wide(address), pattern[0], wide(nbytes))
    for width, setter in (4, calls.cuMemsetD32Async), (2, calls.cuMemsetD16Async):
        if not address % width and (unit := pattern[:width]) * (length // width) == pattern:
            return setter, (wide(address), int.from_bytes(unit, "little"), wide(nbytes // width))
    return _fill_by_doubling, (address, nbytes, pattern)


def _fill_by_doubling(address: int, nbytes: int, pattern: bytes, stream: object) -> None:
    """The driver sets at most four aligned bytes at a time: lay one copy down, then double it."""
    for offset, byte in enumerate(pattern):
        status = calls.cuMemsetD8Async(wide(address + offset), byte, wide(1), stream)
        calls.check(status, "cuMemsetD8Async")
    done = len(pattern)
    while done < nbytes:
        ends = wide(address + done), wide(address)
        status = calls.cuMemcpyDtoDAsync(*ends, wide(min(done, nbytes - done)), stream)
        calls.check(status, "cuMemcpyDtoDAsync")
        done *= 2

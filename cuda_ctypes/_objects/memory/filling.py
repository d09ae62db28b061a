"""Repeating a pattern of bytes across device memory."""

from __future__ import annotations

from ...cu11.checked import driver

LONGEST_PATTERN = 64


def fill(address: int, nbytes: int, pattern: bytes, stream: int) -> None:
    setters = {1: driver.cuMemsetD8Async, 2: driver.cuMemsetD16Async, 4: driver.cuMemsetD32Async}
    for width, setter in setters.items():
        unit = pattern[:width]
        if address % width == 0 and unit * (len(pattern) // width) == pattern:
            setter(address, int.from_bytes(unit, "little"), nbytes // width, stream)
            return
    # The driver sets at most four aligned bytes at a time: lay one copy down, then double it.
    for offset, byte in enumerate(pattern):
        driver.cuMemsetD8Async(address + offset, byte, 1, stream)
    done = len(pattern)
    while done < nbytes:
        driver.cuMemcpyDtoDAsync(address + done, address, min(done, nbytes - done), stream)
        done *= 2

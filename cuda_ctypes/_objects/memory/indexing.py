"""Arrays in C order: the items, slices and views that are themselves contiguous, and rows."""

from __future__ import annotations

import math
from itertools import zip_longest

from ..sizes import to_shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def select(shape: tuple[int, ...], key: Any) -> tuple[int, tuple[int, ...]]:
    """The first element and the shape of `array[key]`: integers, and at most a slice after them."""
    parts = key if type(key) is tuple else () if key is ... else (key,)
    if len(parts) > len(shape):
        raise IndexError(f"too many indices for an array of the shape {shape}")
    first = 0
    for axis, part in enumerate(parts):
        length, row = shape[axis], shape[axis + 1 :]
        if isinstance(part, slice):
            start, stop, step = part.indices(length)
            if step != 1:
                raise ValueError("a slice of a Buffer cannot have a step")
            if any(
                not isinstance(each, slice) or each != slice(None) for each in parts[axis + 1 :]
            ):
                raise ValueError("a part of a Buffer must be contiguous: only `:` follows a slice")
            return first + start * math.prod(row), (max(stop - start, 0), *row)
        if isinstance(part, bool) or not hasattr(part, "__index__") or getattr(part, "ndim", None):
            raise TypeError(f"a Buffer takes an integer or a slice, not {type(part).__name__}")
        if not -length <= (index := part.__index__()) < length:
            raise IndexError(f"index {index} is out of bounds for axis {axis}, of length {length}")
        first += index % length * math.prod(row)
    return first, shape[len(parts) :]


def reshaped(shape: Any, count: int) -> tuple[int, ...]:
    """A shape in which one -1 has become the length that makes `count` elements, if any does."""
    lengths = list(shape) if hasattr(shape, "__len__") else [shape]
    unknown = [axis for axis, n in enumerate(lengths) if hasattr(n, "__index__") and n == -1]
    if len(unknown) > 1:
        raise ValueError("only one length of a shape can be -1")
    for axis in unknown:
        lengths[axis] = 1
        if not (others := math.prod(to_shape(lengths, "shape"))):
            raise ValueError("-1 could be any length beside a length of 0")
        lengths[axis] = count // others
    return to_shape(lengths, "shape")


def broadcast(packed: bytes, shape: Sequence[int], wanted: Sequence[int]) -> bytes:
    """The bytes of an array of `shape`, repeated to fill the shape `wanted` by NumPy's rules."""
    axes = list(zip_longest(reversed(shape), reversed(wanted), fillvalue=1))
    if any(length not in (1, goal) for length, goal in axes):
        raise ValueError(f"cannot broadcast the shape {tuple(shape)} to {tuple(wanted)}")
    if 0 in wanted:
        return b""
    row = len(packed) // math.prod(shape)
    for length, goal in axes:
        if length != goal:
            packed = b"".join(packed[at : at + row] * goal for at in range(0, len(packed), row))
        row *= goal
    return packed


def nested(values: list[Any], shape: Sequence[int]) -> Any:
    """Flat values as one level of lists for each axis."""
    for axis in range(len(shape) - 1, 0, -1):
        length = shape[axis]
        values = [values[n * length : (n + 1) * length] for n in range(math.prod(shape[:axis]))]
    return values if shape else values[0]

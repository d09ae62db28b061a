"""Sizes, shapes and strides."""

from __future__ import annotations

import ctypes
import math

from .._support.conversions import to_integer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def to_size(value: Any, label: str, ctype: Any = ctypes.c_size_t, least: int = 0) -> int:
    if type(value) is int and least <= value < 2**31:
        return value
    if hasattr(value, "__index__") and value.__index__() < least:
        raise ValueError(f"{label} must be at least {least}, not {value}")
    return to_integer(value, ctype, label)


def to_shape(given: Any, label: str) -> tuple[int, ...]:
    """A shape, from one length or from several."""
    if type(given) is int and 0 <= given < 2**31:
        return (given,)
    if type(given) is tuple:
        for length in given:
            if type(length) is not int or not 0 <= length < 2**30:
                break
        else:
            return given
    return tuple([to_size(n, label) for n in (given if hasattr(given, "__len__") else [given])])


def to_dimensions(value: Any, label: str) -> tuple[int, int, int]:
    if value is None:
        raise TypeError(f"a launch needs {label}=, as an integer or a tuple of up to three")
    given = value if isinstance(value, (tuple, list)) else [value]
    if not 1 <= len(given) <= 3:
        raise ValueError(f"{label} must have one to three dimensions, not {len(given)}")
    x, y, z = [*(to_size(n, label, ctypes.c_uint, least=1) for n in given), 1, 1][:3]
    return x, y, z


def c_strides(shape: Sequence[int], itemsize: int) -> list[int]:
    return [itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]


def require_contiguous(
    shape: Sequence[int], strides: Sequence[int] | None, itemsize: int, advice: str = ""
) -> None:
    """An axis of length one may have any stride, and so may an empty array."""
    if strides is None or 0 in shape:
        return
    axes = zip(shape, strides, c_strides(shape, itemsize))
    if len(strides) != len(shape) or any(n > 1 and got != wanted for n, got, wanted in axes):
        raise ValueError(
            f"the array is not contiguous in C order (shape {tuple(shape)}, "
            f"strides {tuple(strides)}): pass a contiguous copy{advice}"
        )

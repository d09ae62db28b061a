"""Checking a record of ctypes or NumPy against the C++ type whose bytes it is to be.

Both are taken apart into their scalars. Each of C++'s must meet one of its own size and kind.
"""

from __future__ import annotations

import ctypes
import sys

from ..._formats.cxx_types import INTEGERS
from ..dtypes import find_dtype
from . import kinds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from ..._formats.cxx_types import CxxType

_CTYPES = (*kinds.RECORDS, ctypes.Array, ctypes._SimpleCData)
_BYTES = "bytes"  # the kind of an array of bytes, which may hold anything
_SMALL_FLOATS = ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
_MOST_TYPES = 64


class _Scalar:
    """`path` is such as ".size.x" or ".at[2]". `width` is that of a bit-field."""

    def __init__(self, path: str, offset: int, size: int, kind: str, width: int = 0) -> None:
        self.path, self.offset, self.size, self.kind, self.width = path, offset, size, kind, width

    def __str__(self) -> str:
        kind = f"{self.kind} of {self.width} bits" if self.width else self.kind
        return f"{self.path.lstrip('.') or 'value'} ({kind} at byte {self.offset})"


class RecordCheck:
    """It remembers the types of record that have passed."""

    def __init__(self, kind: CxxType) -> None:
        self._kind = kind
        # For each, the integers whose sign differs, which agree only below the highest bit.
        self._passed: dict[object, list[_Scalar]] = {}

    def knows(self, value: Any) -> bool:
        return type(value) in self._passed

    def to_bytes(self, value: Any, wanted: str) -> bytes:
        """Plain bytes pass by their size. `wanted` says what else would do, for the error."""
        is_ctypes = isinstance(value, _CTYPES)
        if not (is_ctypes or kinds.is_numpy_scalar(value) or kinds.is_numpy_record(value)):
            if not isinstance(value, kinds.MEMORY):
                raise kinds.wrong_type(value, wanted)
            return kinds.to_bytes(value, self._kind.size)
        form = type(value) if is_ctypes else value.dtype
        if (other_sign := self._passed.get(form)) is None:
            if isinstance(kinds.plain(value), (int, float)):  # its bits are not what is meant
                raise kinds.wrong_type(value, wanted)
            kinds.to_bytes(value, self._kind.size)
            given = _of_ctypes(form, "", 0) if is_ctypes else _of_numpy(form, "", 0)
            other_sign = self._compare(list(_without_complex(given)), type(value).__name__)
            if len(self._passed) < _MOST_TYPES:
                self._passed[form] = other_sign
        contents = bytes(value) if is_ctypes else value.tobytes()
        for each in other_sign:
            if contents[each.offset + each.size - 1] & 0x80:
                raise OverflowError(f"the record's value does not fit in the field {each}")
        return contents

    def _compare(self, given: list[_Scalar], title: str) -> list[_Scalar]:
        by_path = {each.path: each for each in given if each.path}
        by_place: dict[int, list[_Scalar]] = {}
        for each in given:
            for offset in range(each.offset, each.offset + each.size):
                by_place.setdefault(offset, []).append(each)
        other_sign = []
        for wanted in _without_complex(_of_cxx(self._kind, "", 0)):
            there = by_place.get(wanted.offset, [])
            if (namesake := by_path.get(wanted.path)) and namesake.kind != _BYTES:
                there = [namesake]  # so that two fields of one type cannot be swapped
            fitting = [each for each in there if _can_stand_for(each, wanted)]
            if not fitting:
                found = there[0] if there else "nothing"
                raise TypeError(f"for the field {wanted}, this {title} has {found}")
            if not wanted.width and all(_sign(each) * _sign(wanted) < 0 for each in fitting):
                other_sign.append(wanted)
        return other_sign


def _can_stand_for(given: _Scalar, wanted: _Scalar) -> bool:
    is_integer = given.kind in INTEGERS
    if given.kind == _BYTES:
        return wanted.offset + wanted.size <= given.offset + given.size
    if wanted.width:  # a plain integer may hold several bit-fields
        is_inside = given.offset <= wanted.offset < given.offset + given.size
        return is_integer and is_inside and given.width in (0, wanted.width)
    if (given.offset, given.size, given.width) != (wanted.offset, wanted.size, 0):
        return False
    if wanted.kind in (*INTEGERS, "pointer"):
        return is_integer or given.kind == "pointer"
    # ctypes has no small floats, so integers hold their bits.
    return given.kind == wanted.kind or (is_integer and wanted.kind in _SMALL_FLOATS)


def _sign(scalar: _Scalar) -> int:
    """-1 for signed, 1 for unsigned, and 0 where it is not known or means nothing."""
    return {"int": -1, "uint": 1}.get(scalar.kind.rstrip("0123456789"), 0)


def _without_complex(scalars: Iterator[_Scalar]) -> Iterator[_Scalar]:
    for each in scalars:
        if each.kind in ("complex64", "complex128"):
            half = each.size // 2
            yield _Scalar(f"{each.path}.real", each.offset, half, f"float{8 * half}")
            yield _Scalar(f"{each.path}.imag", each.offset + half, half, f"float{8 * half}")
        else:
            yield each


def _of_cxx(kind: CxxType, path: str, offset: int) -> Iterator[_Scalar]:
    """Any member of a union may be meant, and ctypes has no integer of 128 bits: both pass."""
    if kind.kind == "struct":
        for field in kind.fields:
            inner, at = f"{path}.{field.name}" if field.name else path, offset + field.offset
            if field.bits:
                yield _Scalar(inner, at, 1, field.type.kind, field.bits[1])
            else:
                yield from _of_cxx(field.type, inner, at)
    elif kind.kind == "array" and kind.target:
        for n in range(kind.length):
            yield from _of_cxx(kind.target, f"{path}[{n}]", offset + n * kind.target.size)
    elif kind.kind not in ("union", "opaque", "int128", "uint128"):
        yield _Scalar(path, offset, kind.size, kind.kind)


def _of_ctypes(kind: Any, path: str, offset: int) -> Iterator[_Scalar]:
    size = ctypes.sizeof(kind)
    if issubclass(kind, kinds.RECORDS):
        for base in kind.__mro__:
            for name, member, *width in vars(base).get("_fields_", ()):
                inner = path if name in getattr(kind, "_anonymous_", ()) else f"{path}.{name}"
                for scalar in _of_ctypes(member, inner, offset + getattr(base, name).offset):
                    scalar.width = width[0] if width else scalar.width
                    yield scalar
    elif issubclass(kind, ctypes.Array):
        if (step := ctypes.sizeof(kind._type_)) == 1:
            yield _Scalar(path, offset, size, _BYTES)
        for n in range(kind._length_ if step > 1 else 0):
            yield from _of_ctypes(kind._type_, f"{path}[{n}]", offset + n * step)
    elif not issubclass(kind, ctypes._SimpleCData) or kind._type_ in "PzZ":
        yield _Scalar(path, offset, size, "pointer")
    else:
        dtype = find_dtype(kind)
        name = dtype.name if dtype else "integer" if kind._type_ in "cu" else kind.__name__
        is_swapped = size > 1 and vars(kind).get("__ctype_be__") is kind
        yield _Scalar(path, offset, size, "big-endian " * is_swapped + name)


def _of_numpy(dtype: Any, path: str, offset: int) -> Iterator[_Scalar]:
    element = dtype.base
    is_byte_array = dtype.shape and element.itemsize == 1 and element.kind in "iu"
    if dtype.names:
        for name in dtype.names:
            member, at = dtype.fields[name][:2]
            yield from _of_numpy(member, f"{path}.{name}", offset + at)
    elif is_byte_array or element.kind == "S" or (element.name[:4] == "void" and not element.names):
        yield _Scalar(path, offset, dtype.itemsize, _BYTES)
    elif dtype.shape:
        length, *rest = dtype.shape
        row = sys.modules["numpy"].dtype((element, tuple(rest))) if rest else element
        for n in range(length):
            yield from _of_numpy(row, f"{path}[{n}]", offset + n * row.itemsize)
    else:
        yield _Scalar(
            path, offset, dtype.itemsize, "big-endian " * (not dtype.isnative) + dtype.name
        )

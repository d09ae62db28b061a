"""Checking a record of ctypes or NumPy against the C++ type whose bytes it is to be.

Both are taken apart into their scalars. For each scalar of the C++ type, the record must have one
of the same size and kind in the same place.
"""

from __future__ import annotations

import ctypes
import math
import sys

from ..._formats.cxx_types import INTEGERS, CxxType
from ..dtypes import find_dtype
from . import kinds

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any

_CTYPES = (*kinds.RECORDS, ctypes.Array, ctypes._SimpleCData)
_BYTES = "bytes"  # the kind of an array of bytes, which may hold anything
_SMALL_FLOATS = ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2")
_MOST_TYPES = 64


class _Scalar:
    """`path` is such as ".size.x" or ".at[2]". A bit-field has `bits`: its first, and how many."""

    def __init__(
        self, path: str, offset: int, size: int, kind: str, bits: tuple[int, int] | None = None
    ) -> None:
        self.path, self.offset, self.size, self.kind, self.bits = path, offset, size, kind, bits

    def __str__(self) -> str:
        place = f"of {self.bits[1]} bits at bit {self.bits[0]}" if self.bits else ""
        return (
            f"{self.path.lstrip('.') or 'value'} ({self.kind} {place or f'at byte {self.offset}'})"
        )


class RecordCheck:
    """Checks records against one C++ type, and remembers the types of record that passed."""

    def __init__(self, kind: CxxType) -> None:
        self._kind = kind
        # For each type of record, the integers whose sign differs from that of the C++ field.
        self._passed: dict[object, list[_Scalar]] = {}
        self._passed_as_elements: set[object] = set()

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
            other_sign = _compare(_scalars_of(form)[0], self._kind, f"this {type(value).__name__}")
            if len(self._passed) < _MOST_TYPES:
                self._passed[form] = other_sign
        contents = bytes(value) if is_ctypes else value.tobytes()
        for each in other_sign:
            if contents[each.offset + each.size - 1] & 0x80:
                raise OverflowError(f"the record's value does not fit in the field {each}")
        return contents

    def require_elements(self, records: object) -> None:
        """Check the type of an array's records. One record may hold several of the C++ type."""
        if (
            key := repr(records) if isinstance(records, list) else records
        ) in self._passed_as_elements:
            return
        (given, size), kind = _scalars_of(records), self._kind
        if not kind.size or size % kind.size:
            raise TypeError(f"{kind.name} has {kind.size} bytes, and the array's records {size}")
        whole = kind if size == kind.size else CxxType("array", kind.name, size, 1, kind)
        # One record may differ in sign if its value fits. An array's values are not checked.
        for each in _compare(given, whole, "the array's record"):
            raise TypeError(f"for the field {each}, the array's record has the other sign")
        if len(self._passed_as_elements) < _MOST_TYPES:
            self._passed_as_elements.add(key)


def _scalars_of(form: Any) -> tuple[list[_Scalar], int]:
    """The scalars and the size of a ctypes type, a NumPy dtype or an array interface's `descr`."""
    scalars: list[_Scalar] = []
    if isinstance(form, type):
        scalars, size = list(_of_ctypes(form, "", 0)), ctypes.sizeof(form)
    elif isinstance(form, (list, tuple)):
        size = _of_descr(form, "", scalars, 0)
    else:
        scalars, size = list(_of_numpy(form, "", 0)), form.itemsize
    return list(_without_complex(scalars)), size


def _compare(given: list[_Scalar], kind: CxxType, title: str) -> list[_Scalar]:
    """Raise unless the scalars fit the C++ type. Return its integers whose sign differs."""
    by_path = {each.path: each for each in given if each.path}
    by_place: dict[int, list[_Scalar]] = {}
    for each in given:
        for offset in range(each.offset, each.offset + each.size):
            by_place.setdefault(offset, []).append(each)
    other_sign = []
    for wanted in _without_complex(_of_cxx(kind, "", 0)):
        there = by_place.get(wanted.offset, [])
        if (namesake := by_path.get(wanted.path)) and namesake.kind != _BYTES:
            there = [namesake]  # so that two fields of one type cannot be swapped
        fitting = [each for each in there if _can_stand_for(each, wanted)]
        if not fitting:
            found = there[0] if there else "nothing"
            raise TypeError(f"for the field {wanted}, {title} has {found}")
        if not wanted.bits and all(_sign(each) * _sign(wanted) < 0 for each in fitting):
            other_sign.append(wanted)
    return other_sign


def _can_stand_for(given: _Scalar, wanted: _Scalar) -> bool:
    is_integer = given.kind in INTEGERS
    if given.kind == _BYTES:
        return wanted.offset + wanted.size <= given.offset + given.size
    if wanted.bits and given.bits:
        return is_integer and given.bits == wanted.bits
    if wanted.bits:  # a plain integer may hold several bit-fields
        return is_integer and given.offset <= wanted.offset < given.offset + given.size
    if (given.offset, given.size, given.bits) != (wanted.offset, wanted.size, None):
        return False
    if wanted.kind in (*INTEGERS, "pointer"):
        return is_integer or given.kind == "pointer"
    # ctypes has no small floats, so integers hold their bits.
    return given.kind == wanted.kind or (is_integer and wanted.kind in _SMALL_FLOATS)


def _sign(scalar: _Scalar) -> int:
    """-1 for signed, 1 for unsigned, and 0 where it is not known or means nothing."""
    return {"int": -1, "uint": 1}.get(scalar.kind.rstrip("0123456789"), 0)


def _without_complex(scalars: Iterable[_Scalar]) -> Iterator[_Scalar]:
    for each in scalars:
        if each.kind in ("complex64", "complex128"):
            half = each.size // 2
            yield _Scalar(f"{each.path}.real", each.offset, half, f"float{8 * half}")
            yield _Scalar(f"{each.path}.imag", each.offset + half, half, f"float{8 * half}")
        else:
            yield each


def _of_cxx(kind: CxxType, path: str, offset: int) -> Iterator[_Scalar]:
    """The scalars, without unions (any member may be meant) or `__int128` (ctypes lacks it)."""
    if kind.kind == "struct":
        for field in kind.fields:
            inner, at = f"{path}.{field.name}" if field.name else path, offset + field.offset
            if field.bits:
                yield _Scalar(
                    inner, at, 1, field.type.kind, (8 * at + field.bits[0], field.bits[1])
                )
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
                    if width:
                        scalar.bits = 8 * offset + _first_bit(base, name), width[0]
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


def _first_bit(record: Any, name: str) -> int:
    """Where a bit-field starts. Pythons differ in how they tell, so this sets it and looks."""
    memory = bytearray(ctypes.sizeof(record))
    setattr(record.from_buffer(memory), name, -1)
    bits = int.from_bytes(memory, "little")
    return (bits & -bits).bit_length() - 1


def _of_descr(descr: Any, path: str, scalars: list[_Scalar], offset: int) -> int:
    """Add the scalars of an array interface's `descr`, which has no gaps, and give its end."""
    for name, member, *shape in descr:
        count = math.prod(shape[0]) if shape else 1
        if isinstance(member, str):
            dtype, size = find_dtype(member.replace(">", "<")), int(member[2:].partition("[")[0])
            kind = dtype.name if dtype else "int64" if member[1] in "mM" else member
            if member[1] in "SV" or (shape and kind in ("int8", "uint8")):
                kind, size, count = _BYTES, size * count, 1
        for n in range(count):
            inner = f"{path}.{name}" + f"[{n}]" * bool(shape)
            if not isinstance(member, str):
                offset = _of_descr(member, inner, scalars, offset)
                continue
            if name:  # a field with no name is padding
                scalars.append(_Scalar(inner, offset, size, "big-endian " * (">" in member) + kind))
            offset += size
    return offset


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
        name = "int64" if dtype.kind in "mM" else dtype.name
        yield _Scalar(path, offset, dtype.itemsize, "big-endian " * (not dtype.isnative) + name)

"""Slots for structs, unions and the arrays inside them, which take tuples and dicts."""

from __future__ import annotations

import struct
import sys

from ..parameters import Parameter
from . import kinds
from .records import RecordCheck
from .slots import MISTAKES, Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any

    from ..._formats.cxx_types import CxxType, Field
    from .slots import Take

# The fields of libraries' `complex`, with the real part first: CuPy's, PyCUDA's and PyTorch's.
_COMPLEX_FIELDS = [
    ("m_data",),
    ("_M_re", "_M_im"),
    ("real_", "imag_"),
    ("real", "imag"),
    ("re", "im"),
]
_COMPLEX_VECTORS = ("float2", "double2")
_MOST_PARTS = 64  # with more, the quick launch's source would take long to compile


class _FieldError(Exception):
    """Carries a mistake up through nested structs, each of which adds to the `path`."""

    def __init__(self, mistake: Exception, slot: Slot) -> None:
        self.mistake, self.slot, self.path = mistake, slot, ""


class StructSlot(Slot):
    """`members` are the fields, or the elements of an array, each with its slot.

    It has `parts` for the quick launch only if its members simply follow one another.
    """

    def __init__(self, kind: CxxType, name: str, members: Sequence[tuple[Field, Slot]]) -> None:
        shape = tuple((field.name, field.offset, field.bits, slot.key) for field, slot in members)
        key = kind.kind, kind.name, kind.size, shape
        super().__init__(Parameter(f"b8[{kind.size}]", name), kind.name, key)
        self.code, self._kind, self._members = f"{kind.size}s", kind, members
        self._records = RecordCheck(kind)
        self._names = tuple(field.name for field, _ in members)
        self._all_names = list(self._reachable_names())
        self._is_all_named = all(self._names)
        self._is_complex = "complex<" in kind.name and self._names in _COMPLEX_FIELDS
        self.part_count: int = sum(getattr(slot, "part_count", 0) + 1 for _, slot in members)
        if self.part_count <= _MOST_PARTS and (layout := self._layout()):
            self.parts, self.join = [slot for _, slot in members], struct.Struct(layout).pack

    def _layout(self) -> str | None:
        layout, end = "<", 0
        for field, slot in self._members:
            if field.bits or field.offset < end or self._kind.kind == "union":
                return None
            layout += f"{field.offset - end}x{slot.code}"
            end = field.offset + field.type.size
        return f"{layout}{self._kind.size - end}x"

    def _reachable_names(self) -> Iterator[str]:
        """As in C++, the members of an anonymous union or struct count as this one's own."""
        for field, slot in self._members if self._kind.kind != "array" else ():
            if field.name:
                yield field.name
            elif isinstance(slot, StructSlot):
                yield from slot._all_names

    def in_order(self, value: Any) -> Any:
        """For the quick launch: the members' values as a tuple where that is easy, or `value`."""
        if type(value) is dict and self._is_all_named and len(value) == len(self._names):
            return tuple([value[name] for name in self._names])
        is_named_alike = isinstance(value, tuple) and getattr(value, "_fields", ()) == self._names
        return tuple(value) if is_named_alike or type(value) is list else value

    def convert(self, value: Any) -> bytes:
        if self._records.knows(value):
            return self._records.to_bytes(value, "")
        return self.accept(value, lambda value, _: value)

    def accept(self, value: Any, take: Take) -> bytes:
        try:
            return self._pack(value, take)
        except _FieldError as error:
            kind = next(kind for kind in MISTAKES if isinstance(error.mistake, kind))
            field = f"field {error.path.lstrip('.')} ({error.slot.type_name})"
            raise kind(f"{field}: {error.mistake}") from None

    def fields_given(self, value: Any) -> Iterator[tuple[int, Any, Slot, Any]]:
        if (given := self._members_given(value)) is None:
            yield 0, None, self, value
        for index, each in given or ():
            field, slot = self._members[index]
            for offset, bits, part, inner in slot.fields_given(each):
                yield field.offset + offset, field.bits or bits, part, inner

    def _members_given(self, value: Any) -> list[tuple[int, Any]] | None:
        """None for a value that is not taken apart, such as a ctypes struct."""
        if self._is_complex and isinstance(number := kinds.plain(value), (int, float)):
            value = number, 0
        elif kinds.is_complex(value) and (self._is_complex or self._kind.name in _COMPLEX_VECTORS):
            value = float(value.real), float(value.imag)
        elif _is_numpy_array(value):
            value = value.tolist()
        elif _is_named_tuple(value) and not set(value._fields).isdisjoint(self._all_names):
            value = value._asdict()
        if isinstance(value, (tuple, list, range)):
            return self._by_position(value)
        return self._by_name(value) if _is_mapping(value) and self._kind.kind != "array" else None

    def _pack(self, value: Any, take: Take) -> bytes:
        if (given := self._members_given(value)) is None:
            return self._from_memory(take(value, self))
        memory = bytearray(self._kind.size)
        for index, each in given:
            self._place(memory, index, each, take)
        return bytes(memory)

    def _from_memory(self, value: Any) -> bytes:
        kind = self._kind
        if kind.target and kind.target.name == "char" and isinstance(value, bytes):
            value = value.ljust(kind.size, b"\0")  # as a literal fills an array in C
        if kind.kind == "array":
            return self._records.to_bytes(value, f"a tuple of {len(self._members)} values")
        return self._records.to_bytes(value, f"a tuple or a dict of {self._listed()}")

    def _place(self, memory: bytearray, index: int, value: Any, take: Take) -> None:
        field, slot = self._members[index]
        try:
            try:
                if isinstance(slot, StructSlot):
                    converted: Any = slot._pack(value, take)
                else:
                    converted = slot.accept(value, take)
            except MISTAKES as mistake:
                raise _FieldError(mistake, slot) from None
        except _FieldError as error:
            step = f"[{index}]" if self._kind.kind == "array" else field.name and f".{field.name}"
            error.path = step + error.path
            raise
        if field.bits:
            place = slice(field.offset, field.offset + (sum(field.bits) + 7) // 8)
            word = int.from_bytes(memory[place], "little") | converted << field.bits[0]
            memory[place] = word.to_bytes(place.stop - place.start, "little")
        elif not _is_empty(field.type):  # an empty struct may share its place with another field
            struct.pack_into(f"<{slot.code}", memory, field.offset, converted)

    def _by_position(self, given: Sequence[Any]) -> list[tuple[int, Any]]:
        count = len(self._members)
        if self._kind.kind == "union" and count:
            raise TypeError(f"a union takes a dict with one of {self._listed()}")
        if count == 1 != len(given) and self._members[0][0].type.kind == "array":
            return [(0, given)]  # such as a `cuda::std::array`
        if len(given) != count:
            wanted = "" if self._kind.kind == "array" else f", for {self._listed()}"
            raise ValueError(f"expected {count} values{wanted}, not {len(given)}")
        return list(enumerate(given))

    def _by_name(self, given: Mapping[Any, Any]) -> list[tuple[int, Any]]:
        for name in given:
            if name not in self._all_names:
                raise TypeError(f"{self.type_name} has no field {name!r}; it has {self._listed()}")
        found, missing = [], []
        for index, (field, slot) in enumerate(self._members):
            inner = slot._all_names if isinstance(slot, StructSlot) and not field.name else []
            if field.name in given:
                found.append((index, given[field.name]))
            elif part := {name: given[name] for name in inner if name in given}:
                found.append((index, part))
            elif not _is_empty(field.type):
                missing.append(field.name or " or ".join(inner))
        if self._kind.kind == "union":
            if len(found) != 1 and self._members:
                raise TypeError(f"a union takes a dict with one of {self._listed()}")
        elif missing:
            raise TypeError(f"no value is given for {', '.join(missing)} of {self.type_name}")
        return found

    def _listed(self) -> str:
        return f"({', '.join(self._all_names)})"


def _is_empty(kind: CxxType) -> bool:
    """Whether it holds nothing. C++ still gives a struct with no fields one byte."""
    is_record = kind.kind in ("struct", "union")
    return not kind.size or (is_record and all(_is_empty(each.type) for each in kind.fields))


def _is_named_tuple(value: Any) -> bool:
    return isinstance(value, tuple) and hasattr(value, "_fields")


def _is_mapping(value: object) -> bool:
    if isinstance(value, dict):
        return True
    from collections.abc import Mapping  # only now, as it is slow to import

    return isinstance(value, Mapping)


def _is_numpy_array(value: Any) -> bool:
    """Whether it is a NumPy array of numbers, and not of records."""
    is_array = isinstance(value, getattr(sys.modules.get("numpy"), "ndarray", ()))
    return is_array and value.ndim > 0 and not value.dtype.names

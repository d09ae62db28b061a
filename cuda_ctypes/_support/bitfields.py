"""Bit-fields, at the bits that the generator has worked out.

ctypes' own bit-fields follow no compiler's rules where a struct is packed or their types
differ in size.
"""

from __future__ import annotations

import ctypes

from .pointers import ctype_of
from .records import set_fields

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class BitField:
    """`width` bits of a record, from its bit `first` on."""

    def __init__(self, kind: Any, width: int, first: int) -> None:
        self.kind, self.width, self.first = kind, width, first
        self.offset, self._shift = divmod(first, 8)
        self._bytes = ctypes.c_char * ((self._shift + width + 7) // 8)

    def __get__(self, record: Any, owner: object = None) -> Any:
        if record is None:
            return self
        held = self._bytes.from_address(ctypes.addressof(record) + self.offset)
        number = int.from_bytes(held.raw, "little") >> self._shift & (1 << self.width) - 1
        if self.kind is ctypes.c_bool:
            return bool(number)
        is_negative = self.kind._type_.islower() and number >> self.width - 1
        return number - (1 << self.width) if is_negative else number

    def __set__(self, record: Any, value: Any) -> None:
        held = self._bytes.from_address(ctypes.addressof(record) + self.offset)
        mask, number = (1 << self.width) - 1, self.kind(getattr(value, "value", value)).value
        others = int.from_bytes(held.raw, "little") & ~(mask << self._shift)
        held.raw = (others | (number & mask) << self._shift).to_bytes(len(held), "little")


def set_fields_and_bits(record: Any, declared: list[tuple[Any, ...]]) -> None:
    """In `declared`, a bit-field is (name, type, width, first bit). Padding holds its bytes."""
    set_fields(record, [each for each in declared if len(each) == 2])
    # `_members_` is refilled, not replaced: CPython caches the old dict for a union's class.
    members = record._members_
    ordinary = iter(list(members.items()))
    members.clear()
    for name, kind, *place in declared:
        if place:
            members[name] = kind, place[0]
            record._settable_[name] = ctype_of(kind), place[0]
            setattr(record, name, BitField(ctype_of(kind), *place))
        elif name is not None:
            label, members[label] = next(ordinary)
            # The bit-fields of an anonymous member belong to the record too.
            for inner, own in vars(kind).items() if name == "" else ():
                if isinstance(own, BitField):
                    first = own.first + 8 * getattr(record, label).offset
                    setattr(record, inner, BitField(own.kind, own.width, first))

"""The slot for a `cuda::std::span` or `mdspan`, which takes an array and fills in its lengths."""

from __future__ import annotations

import math

from ..._formats.cuda_types import BYTE, is_byte
from ..._formats.cxx_types import INTEGERS, pointer
from ..parameters import Address, HoldsMemory
from ..sizes import require_contiguous
from . import kinds
from .numbers import IntegerSlot
from .pointers import PointerSlot
from .structs import StructSlot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from ..._formats.cxx_types import CxxType, Field
    from .slots import Slot

    Scalar = tuple[int, CxxType]  # with its offset
    # The pointer, the lengths that are stored, and the extents, with None for each stored one.
    View = tuple[Scalar, list[Scalar], list[int | None]]

_DYNAMIC_EXTENT = 2**64 - 1
_ACCESSORS = ("default_accessor", "__restrict_accessor", "restrict_accessor")


def view_in(kind: CxxType) -> View | None:
    """How a span, or an mdspan in C order, is laid out. None for any other type.

    NVRTC 13 leaves out a name's scopes, so the library's types are told by their reserved fields.
    """
    template, arguments = _split(kind.name)
    if template not in ("span", "mdspan") or any(f.name[:2] != "__" for f in kind.fields):
        return None
    inside = list(_all_types(kind, 0))
    if template == "span":
        extents = arguments[1:]
    elif [_split(each)[0] for each in arguments[2:]] in [["layout_right", a] for a in _ACCESSORS]:
        # The argument may be spelt as a typedef, and then only a field's type has the numbers.
        names = map(_split, [arguments[1], *(each.name for _, each in inside)])
        extents = next((given[1:] for name, given in names if name == "extents"), ["unknown"])
    else:
        return None
    if not all(each.rstrip("ULul").isdecimal() for each in extents):
        return None
    lengths = [None if (n := int(e.rstrip("ULul"))) == _DYNAMIC_EXTENT else n for e in extents]
    pointers = [each for each in inside if each[1].kind == "pointer"]
    stored = [each for each in inside if each[1].kind in INTEGERS]
    if len(pointers) != 1 or len(stored) != lengths.count(None):
        return None
    offset, data = pointers[0]
    if is_byte(arguments[0]):  # which DWARF calls `unsigned char`
        data = pointer(data.name, BYTE, data.to_const)
    return ((offset, data), stored, lengths) if data.target and data.target.size else None


def _split(name: str) -> tuple[str, list[str]]:
    """`ns::pair<int, a<b, c>>` is "pair", with the arguments "int" and "a<b, c>"."""
    template, _, rest = name.partition("<")
    arguments, depth = [""], 0
    for letter in rest[:-1]:
        depth += (letter in "<(") - (letter in ">)")
        if letter == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += letter
    return template.rpartition("::")[2], [each.strip() for each in arguments]


def _all_types(kind: CxxType, offset: int) -> Iterator[Scalar]:
    """The type, and each field and element in it at any depth."""
    yield offset, kind
    for field in kind.fields:
        yield from _all_types(field.type, offset + field.offset)
    if kind.kind == "array" and kind.target:
        for n in range(kind.length):
            yield from _all_types(kind.target, offset + n * kind.target.size)


class SpanSlot(StructSlot):
    """Besides an array, it takes what any struct does."""

    def __init__(
        self, kind: CxxType, name: str, members: Sequence[tuple[Field, Slot]], view: View
    ) -> None:
        super().__init__(kind, name, members)
        self.parameter = HoldsMemory(self.parameter.type, name)
        (self._data_at, data), stored, self._extents = view
        assert data.target
        self._pointer, self._element = PointerSlot(data, name), data.target
        self._stored = [(at, IntegerSlot(each, "")) for at, each in stored]
        self._is_flat = _split(kind.name)[0] == "span"
        self.key = self.key, tuple(self._extents)

    def _members_given(self, value: Any) -> list[tuple[int, Any]] | None:
        """An array is the span's data. `StructSlot` would read a NumPy one as a list of fields."""
        return None if kinds.is_array(value) else super()._members_given(value)

    def _from_memory(self, value: Any) -> bytes:
        if not isinstance(value, Address):
            return super()._from_memory(value)
        memory = bytearray(self._kind.size)
        address = self._pointer.convert(value)
        memory[self._data_at : self._data_at + 8] = address.to_bytes(8, "little")
        shape = self._shape_of(value)
        dynamic = [length for length, extent in zip(shape, self._extents) if extent is None]
        for (at, slot), length in zip(self._stored, dynamic):
            slot.convert(math.prod(shape))  # the kernel computes each offset in this type too
            size = slot.parameter.size
            memory[at : at + size] = slot.convert(length).to_bytes(size, "little")
        return bytes(memory)

    def _shape_of(self, array: Address) -> tuple[int, ...]:
        """The array's shape, counted in the C++ type's elements."""
        require_contiguous(*array.layout)
        given, rank = tuple(array.layout[0]), len(self._extents)
        count, rest = divmod(array.nbytes, self._element.size)
        if rest:
            raise ValueError(f"{array.nbytes} bytes are no whole number of {self._element.name}")
        # The last axis may hold the parts of an element, as in the shape (n, 4) for a `float4`.
        is_flat = self._is_flat or len(given) == 1 == rank
        shape = (count,) if is_flat else given[:rank]
        fits = len(shape) == rank and math.prod(shape) == count
        if not fits or any(e not in (None, n) for e, n in zip(self._extents, shape)):
            wanted = ", ".join("any" if each is None else str(each) for each in self._extents)
            raise ValueError(
                f"expected {self._element.name} in the shape ({wanted}), and the array has {count} "
                f"of them in the shape {given}"
            )
        return shape

"""Sizes, alignments and offsets, as each platform's compiler has them.

Only bit-fields differ between the platforms. `struct { char c; int bits : 3; }` has 4 bytes on
Linux, where a bit-field takes the next free bits. It has 8 on Windows, where a run of bit-fields
of one size shares units of that size with nothing else.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from ..errors import Inexpressible
from .declarations import (
    VOID,
    Array,
    Enum,
    Field,
    Header,
    Named,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
)
from .primitives import traits

POINTER_SIZE = 8
_LARGEST_SIZE = 2**63 - 1


@dataclass(frozen=True)
class Layout:
    size: int
    align: int
    natural_align: int  # what ctypes arrives at, knowing nothing of attributes and bit-fields
    has_floats: bool = False
    bits: tuple[int, ...] = ()  # where each field starts, counted in bits
    # Bytes that ctypes would not insert by itself: before each field, then at the end.
    # The bytes of bit-fields are among them, because ctypes is not told of those.
    padding: tuple[int, ...] = ()
    pack: int = 0  # the most to which ctypes may align a field

    @property
    def offsets(self) -> tuple[int, ...]:
        return tuple(bit // 8 for bit in self.bits)


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def layout(type: Type, header: Header) -> Layout:
    match header.resolve(type):
        case Primitive() as primitive if primitive != VOID:
            own = traits(primitive, header.platform)
            return Layout(own.size, own.size, own.size, own.is_float)
        case Pointer():
            return Layout(POINTER_SIZE, POINTER_SIZE, POINTER_SIZE)
        case Array(element, length):
            one = layout(element, header)
            return Layout(one.size * length, one.align, one.natural_align, one.has_floats)
        case Named(name):
            match header.declarations.get(name):
                case Enum(type=underlying):
                    return layout(underlying, header)
                case Record() as record:
                    return record_layout(record, header)
            raise Inexpressible(f"it needs the size of {name or 'a struct'}, which is not known")
    raise Inexpressible("it needs the size of a type that has none")


def record_layout(record: Record, header: Header) -> Layout:
    """A struct's layout. It is remembered, or nested structs would take exponential time."""
    known = header.layouts.get(record.name)
    if known is None or known[0] is not record:
        known = header.layouts[record.name] = record, _lay_out(record, header)
    found: Layout = known[1]
    return found


def _lay_out(record: Record, header: Header) -> Layout:
    placing = (_InUnits if header.platform.bit_fields == "units" else _InFreeBits)(record, header)
    members = [(member, layout(member.type, header)) for member in record.fields]
    bits = tuple(placing.place(member, own) for member, own in members)
    size = _round_up(placing.end, placing.align * 8) // 8
    if size > _LARGEST_SIZE:
        raise Inexpressible("it is larger than any object can be")
    pack = 1 if any(member.packed for member in record.fields) else record.pack
    padding, end, natural_align = [], 0, 1
    for (member, own), bit in zip(members, bits, strict=True):
        if member.width is not None:
            padding.append(0)
            continue
        natural, offset = min(own.natural_align, pack or own.natural_align), bit // 8
        padding.append(offset - end if offset > _round_up(end, natural) else 0)
        end, natural_align = max(end, offset + own.size), max(natural_align, natural)
    tail = size if record.is_union else size - end
    padding.append(tail if size != _round_up(end, natural_align) else 0)
    has_floats = any(own.has_floats for _, own in members)
    return Layout(size, placing.align, natural_align, has_floats, bits, tuple(padding), pack)


class _InFreeBits:
    """Linux: a bit-field starts at the next free bit, unless it would then straddle a unit."""

    def __init__(self, record: Record, header: Header) -> None:
        self._record, self._platform = record, header.platform
        self.end, self.align = 0, record.align  # in bits, and in bytes

    def place(self, member: Field, own: Layout) -> int:
        """Places `member` after the fields so far, and returns its offset in bits."""
        if member.width is not None:
            return self._place_bits(member, member.width, own)
        align = self._capped(max(1 if member.packed else own.align, member.align))
        self.align = max(self.align, align)
        return self._take(own.size * 8, align * 8)

    def _capped(self, align: int) -> int:
        return min(align, self._record.pack or align)

    def _take(self, bits: int, step: int) -> int:
        start = 0 if self._record.is_union else _round_up(self.end, step)
        self.end = max(self.end, start + bits)
        return start

    def _place_bits(self, member: Field, width: int, own: Layout) -> int:
        unit, pack = own.size * 8, self._record.pack
        if member.name or self._platform.bit_fields == "all align":
            packed_align = self._capped(own.align) if pack or not member.packed else 1
            self.align = max(self.align, packed_align if width else own.align)
        straddles = self.end % unit + width > unit and not (pack or member.packed)
        return self._take(width, unit if straddles or not width else 1)


class _InUnits(_InFreeBits):
    """Windows: a run of bit-fields of one size shares whole units of that size."""

    _unit = _bits_left = 0  # the unit that bit-fields are filling, and its free bits

    def place(self, member: Field, own: Layout) -> int:
        start = super().place(member, own)
        if not member.width or self._record.is_union:
            self._unit = self._bits_left = 0
        return start

    def _place_bits(self, member: Field, width: int, own: Layout) -> int:
        unit, align = own.size * 8, self._capped(1 if member.packed else own.align)
        if not width:  # a zero width ends a run of bit-fields, and means nothing elsewhere
            self.align = max(self.align, self._capped(own.align) if self._unit else 1)
            return self._take(0, align * 8 if self._unit else 1)
        self.align = max(self.align, align)
        if self._record.is_union:
            return self._take(width, 1)
        if unit != self._unit or width > self._bits_left:
            self._take(unit, align * 8)
            self._unit = self._bits_left = unit
        self._bits_left -= width
        return self.end - self._bits_left - width


def parts(type: Type, header: Header) -> Iterator[Type | Record]:
    """Every kind of record and scalar that a value of this type holds, itself included."""
    seen: set[str] = set()
    pending = [type]
    while pending:
        resolved = header.resolve(pending.pop())
        declared = header.declaration_of(resolved)
        if isinstance(resolved, Array):
            pending.append(resolved.element)
        elif not isinstance(declared, Record):
            yield resolved
        elif declared.name not in seen:
            seen.add(declared.name)
            yield declared
            pending += (member.type for member in reversed(declared.fields))


def require_callable(signature: Signature, header: Header) -> None:
    """Refuses a struct passed by value that ctypes would silently put in the wrong registers."""
    for type in (signature.result, *(parameter.type for parameter in signature.parameters)):
        if header.resolve(type) == VOID:
            continue
        whole = layout(type, header)
        in_registers = whole.size <= 32
        if whole.align <= 16 and not in_registers:
            continue
        for record in (part for part in parts(type, header) if isinstance(part, Record)):
            own = record_layout(record, header)
            odd = own.pack or any(own.padding) or not own.size
            odd = odd or any(member.width is not None for member in record.fields)
            if whole.align > 16 or odd or (record.is_union and own.has_floats):
                raise Inexpressible(f"ctypes cannot pass {record.name} by value")

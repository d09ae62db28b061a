"""Sizes, alignments and offsets, by the rules that gcc and MSVC share."""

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


@dataclass(frozen=True)
class Layout:
    size: int
    align: int
    natural_align: int  # what ctypes arrives at, knowing nothing of attributes
    offsets: tuple[int, ...] = ()
    # Bytes that ctypes would not insert by itself: before each field, then at the end.
    padding: tuple[int, ...] = ()
    bits: tuple[int, ...] = ()  # where each field starts, counted in bits


def _round_up(size: int, align: int) -> int:
    return -(-size // align) * align


def layout(type: Type, header: Header) -> Layout:
    match header.resolve(type):
        case Primitive() as primitive if primitive != VOID:
            size = traits(primitive, header.platform).size
            return Layout(size, size, size)
        case Pointer():
            return Layout(POINTER_SIZE, POINTER_SIZE, POINTER_SIZE)
        case Array(element, length):
            one = layout(element, header)
            return Layout(one.size * length, one.align, one.natural_align)
        case Named(name):
            match header.declarations.get(name):
                case Enum(type=underlying):
                    return layout(underlying, header)
                case Record() as record:
                    return record_layout(record, header)
            raise Inexpressible(f"it needs the size of {name}, which is not known")
    raise Inexpressible("it needs the size of a type that has none")


def record_layout(record: Record, header: Header) -> Layout:
    """Bit-fields go where MSVC puts them: a run of one size shares units of that size."""
    offsets: list[int] = []
    padding: list[int] = []
    bits: list[int] = []
    end, align, natural_align, bits_left, unit = 0, record.align, 1, 0, 0
    for member in record.fields:
        own = layout(member.type, header)
        needed = min(max(own.align, member.align), record.pack or max(own.align, member.align))
        natural = min(own.natural_align, record.pack or own.natural_align)
        if member.width == 0 and not unit:  # it ends no run, and so means nothing
            needed = natural = 1
        align, natural_align = max(align, needed), max(natural_align, natural)
        if member.width and member.width <= bits_left and own.size == unit:
            offset, gap = offsets[-1], 0
        elif record.is_union:
            offset, gap, bits_left = 0, 0, own.size * 8
        else:
            offset = _round_up(end, needed)
            gap = offset - end if offset != _round_up(end, natural) else 0
            bits_left = own.size * 8
        bits.append((offset + own.size) * 8 - bits_left)
        in_run = member.width and not record.is_union
        bits_left, unit = (bits_left - (member.width or 0), own.size) if in_run else (0, 0)
        offsets.append(offset)
        padding.append(gap)
        end = max(end, offset + own.size * (member.width != 0))
    size = _round_up(end, align)
    tail = size if record.is_union else size - end
    padding.append(tail if size != _round_up(end, natural_align) else 0)
    found = Layout(size, align, natural_align, tuple(offsets), tuple(padding), tuple(bits))
    if any(member.width is not None for member in record.fields):
        _require_same_for_gcc(record, found, header)
    return found


def _require_same_for_gcc(record: Record, found: Layout, header: Header) -> None:
    """gcc starts a bit-field at the next free bit, unless it would then straddle a unit."""
    if record.pack:
        raise Inexpressible("compilers disagree on packed bit-fields")
    end, align, places = 0, record.align, []
    for member in record.fields:
        own = layout(member.type, header)
        start, step = 0 if record.is_union else end, max(own.align, member.align) * 8
        if not member.width or member.align > 1 or start % step + member.width > own.size * 8:
            start = _round_up(start, step)
        end = max(end, start + (own.size * 8 if member.width is None else member.width))
        if _is_member(member):
            align = max(align, step // 8)
            places.append(start)
    ours = [bit for bit, each in zip(found.bits, record.fields, strict=True) if _is_member(each)]
    if (places, align, _round_up(end, align * 8)) != (ours, found.align, found.size * 8):
        raise Inexpressible("compilers disagree on where its bit-fields go")


def _is_member(member: Field) -> bool:
    """An unnamed bit-field only takes up room."""
    return bool(member.name) or member.width is None


def parts(type: Type, header: Header) -> Iterator[Type | Record]:
    """Every record and scalar that a value of this type holds, itself included."""
    resolved, declared = header.resolve(type), header.declaration_of(type)
    if isinstance(declared, Record):
        yield declared
        for member in declared.fields:
            yield from parts(member.type, header)
    elif isinstance(resolved, Array):
        yield from parts(resolved.element, header)
    else:
        yield resolved


def holds_floats(type: Type, header: Header) -> bool:
    return any(part in (Primitive("float"), Primitive("double")) for part in parts(type, header))


def require_callable(signature: Signature, header: Header) -> None:
    """Refuse what ctypes would put in the wrong registers without a word."""
    for type in (signature.result, *(parameter.type for parameter in signature.parameters)):
        if header.resolve(type) == VOID:
            continue
        whole = layout(type, header)
        for record in (part for part in parts(type, header) if isinstance(part, Record)):
            in_registers = whole.size <= 32
            mixed = record.is_union and holds_floats(Named(record.name), header)
            odd = record.pack or any(record_layout(record, header).padding)
            odd = odd or any(member.width is not None for member in record.fields)
            if whole.align > 16 or (in_registers and (mixed or odd)):
                raise Inexpressible(f"ctypes cannot pass {record.name} by value")

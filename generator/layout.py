"""Sizes, alignments and offsets, by the rules that gcc and MSVC share."""

from collections.abc import Iterator
from dataclasses import dataclass

from .errors import Inexpressible
from .model import VOID, Array, Enum, Header, Named, Pointer, Primitive, Record, Signature, Type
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
    offsets: list[int] = []
    padding: list[int] = []
    end, align, natural_align, bits_left = 0, record.align, 1, 0
    for index, member in enumerate(record.fields):
        own = layout(member.type, header)
        needed = min(max(own.align, member.align), record.pack or max(own.align, member.align))
        natural = min(own.natural_align, record.pack or own.natural_align)
        align, natural_align = max(align, needed), max(natural_align, natural)
        if member.width is not None:
            _require_portable_bits(record, index, header)
        if member.width is not None and member.width <= bits_left:
            offset, gap = offsets[-1], 0
        elif record.is_union:
            offset, gap = 0, 0
        else:
            offset = _round_up(end, needed)
            gap = offset - end if offset != _round_up(end, natural) else 0
            bits_left = own.size * 8
        bits_left = bits_left - member.width if member.width and not record.is_union else 0
        offsets.append(offset)
        padding.append(gap)
        end = max(end, offset + own.size)
    size = _round_up(end, align)
    tail = size if record.is_union else size - end
    padding.append(tail if size != _round_up(end, natural_align) else 0)
    return Layout(size, align, natural_align, tuple(offsets), tuple(padding))


def _require_portable_bits(record: Record, index: int, header: Header) -> None:
    """gcc lets a bit-field share its unit with a smaller neighbour; MSVC and ctypes do not."""
    member = record.fields[index]
    unit = layout(member.type, header).size
    for neighbour in record.fields[max(index - 1, 0) : index + 2]:
        beside = layout(neighbour.type, header).align
        if beside < unit or (neighbour.width is not None and beside != unit):
            raise Inexpressible("compilers disagree on where its bit-fields go")
    if record.pack or not member.width or not member.name:
        raise Inexpressible("compilers disagree on packed and unnamed bit-fields")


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
            odd = odd or any(member.width for member in record.fields)
            if whole.align > 16 or (in_registers and (mixed or odd)):
                raise Inexpressible(f"ctypes cannot pass {record.name} by value")

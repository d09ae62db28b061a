"""The types of kernels and globals, from the entries of DWARF."""

from __future__ import annotations

from .cuda_types import BYTE, SURFACES, as_cuda_type, is_byte
from .cxx_types import INTEGERS, NUMBERS, CxxType, Field, KernelTypes, number, pointer
from .dwarf import Entry, leb128, read_entries
from .signatures import demangle, lasting_name, read_signature

# A struct of this name is `{ T *pointer; char bytes[alignof(T)]; }`. DWARF has no other way to
# tell an alignment, so `_compiling/probes.py` adds such structs to the source.
ALIGNMENT_PROBE = "__cuda_ctypes_alignment"
# This prefix plus an `extern "C"` kernel's name is a variable that lists its parameters' probes.
PARAMETERS_PROBE = "__cuda_ctypes_parameters_of_"

# Tags (DW_TAG_...).
_ARRAY, _CLASS, _ENUM, _PARAMETER, _MEMBER, _POINTER, _REFERENCE = 1, 2, 4, 5, 0x0D, 0x0F, 0x10
_STRUCT, _SUBROUTINE, _TYPEDEF, _UNION, _INHERITANCE = 0x13, 0x15, 0x16, 0x17, 0x1C
_BASE, _CONST, _FUNCTION, _VARIABLE, _VOLATILE, _RESTRICT = 0x24, 0x26, 0x2E, 0x34, 0x35, 0x37
_RVALUE_REFERENCE = 0x42
# Attributes (DW_AT_...).
_NAME, _SIZE, _BIT_OFFSET, _BIT_SIZE, _VALUE, _UPPER_BOUND = 3, 0x0B, 0x0C, 0x0D, 0x1C, 0x2F
_COUNT, _OFFSET, _ENCODING, _EXTERNAL, _TYPE, _SYMBOL = 0x37, 0x38, 0x3E, 0x3F, 0x49, 0x2007
# Encodings (DW_ATE_...).
_BOOLEAN = 2
_PREFIXES = {4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint", 0x10: "uint"}

_WIDE_NAMES = {"int128": "__int128", "uint128": "unsigned __int128"}
_VOID = Entry(0, {_NAME: "void"})


class DebugInfo:
    """The types in code compiled with `-G`. Symbols may come from another build of its source."""

    def __init__(self, code: bytes) -> None:
        self._entries = read_entries(code)
        self._converted: dict[tuple[Entry, bool], CxxType] = {}
        self._by_symbol: dict[str, Entry] = {}
        self._by_lasting_name: dict[str, Entry] = {}
        self._alignments: dict[Entry, int] = {}
        for entry in self._entries.values():
            if entry.tag in (_FUNCTION, _VARIABLE) and _SYMBOL in entry.attributes:
                self._by_symbol[entry.attributes[_SYMBOL]] = entry
            elif entry.tag == _STRUCT and _is_probe(entry):
                to_subject, array = (self._type_of(each)[0] for each in entry.children)
                self._alignments[self._type_of(to_subject)[0]] = _length(array.children[0])

    def kernel(self, symbol: str) -> KernelTypes | None:
        if not (entry := self._find(symbol)):
            return None
        parameters = [
            Field(_name(each), self._convert_type_of(each, False))
            for each in entry.children
            if each.tag == _PARAMETER
        ]
        signature = read_signature(symbol)
        # DWARF calls `std::byte` an `unsigned char`, and only the names of types tell them apart.
        spelt = [each.type.target for each in signature.parameters] if signature else []
        pointees = [each.name if each else "" for each in spelt] or self._probed_pointees(symbol)
        for each, pointee in zip(parameters, pointees):
            if is_byte(pointee) and each.type.target and each.type.target.kind == "uint8":
                name = each.type.name.replace(each.type.target.name, BYTE.name)
                each.type = pointer(name, BYTE, each.type.to_const)
        return KernelTypes(signature.name if signature else symbol, parameters)

    def _probed_pointees(self, symbol: str) -> list[str]:
        """The name of what each parameter points to, as far as a probe tells."""
        names, entry = [], self._by_symbol.get(PARAMETERS_PROBE + symbol)
        while entry and len(members := self._type_of(entry)[0].children) == 2:
            head, entry = members
            names.append(_name(self._type_of(head)[0]).partition("<")[2].rpartition(",")[0])
        return names

    def is_static(self, symbol: str) -> bool:
        """Whether other files cannot see the variable, and so may have their own of that name."""
        entry = self._find(symbol)
        return bool(entry and not entry.attributes.get(_EXTERNAL))

    def variable(self, symbol: str) -> CxxType | None:
        entry = self._find(symbol)
        return self._convert_type_of(entry, False) if entry else None

    def _find(self, symbol: str) -> Entry | None:
        if symbol in self._by_symbol:
            return self._by_symbol[symbol]
        if not self._by_lasting_name:  # built on demand, since it reads hundreds of names
            self._by_lasting_name = {lasting_name(s): each for s, each in self._by_symbol.items()}
        return self._by_lasting_name.get(lasting_name(symbol))

    def _type_of(self, entry: Entry) -> tuple[Entry, bool]:
        """The type of an entry, without typedefs and qualifiers, and whether it is const."""
        is_const = False
        while True:
            entry = self._entries.get(entry.attributes.get(_TYPE, -1), _VOID)
            is_const |= entry.tag == _CONST
            if entry.tag == _ARRAY:
                return entry, is_const or self._type_of(entry)[1]
            if entry.tag not in (_TYPEDEF, _CONST, _VOLATILE, _RESTRICT):
                return entry, is_const

    def _is_surface(self, entry: Entry) -> bool:
        """Whether it is a surface object. Only a typedef's name tells that from a texture."""
        while True:
            entry = self._entries.get(entry.attributes.get(_TYPE, -1), _VOID)
            if entry.tag not in (_TYPEDEF, _CONST, _VOLATILE):
                return False
            if entry.attributes.get(_NAME) in SURFACES:
                return True

    def _convert_type_of(self, owner: Entry, is_pointee: bool) -> CxxType:
        if self._is_surface(owner):
            return number("uint64", SURFACES[0])
        key = self._type_of(owner)[0], is_pointee
        if key not in self._converted:
            self._converted[key] = self._convert(*key)
        return self._converted[key]

    def _convert(self, entry: Entry, is_pointee: bool) -> CxxType:
        """A pointer inside a pointee is taken to point to void, so that no type contains itself."""
        name, size = self._spelling(entry), entry.attributes.get(_SIZE, 0)
        if entry.tag in (_POINTER, _REFERENCE, _RVALUE_REFERENCE):
            target = (
                self._convert(_VOID, True) if is_pointee else self._convert_type_of(entry, True)
            )
            return pointer(name, target, self._type_of(entry)[1])
        if entry.tag == _BASE:
            return _base_type(name, size, entry.attributes[_ENCODING])
        if entry.tag == _ENUM:
            is_signed = any(each.attributes.get(_VALUE, 0) < 0 for each in entry.children)
            return CxxType("integer" if is_signed else "enum", name, size, size)
        if entry.tag == _ARRAY:
            return self._array(entry, is_pointee)
        if entry.tag in (_STRUCT, _CLASS, _UNION):
            record = self._record(entry, name, size, is_pointee)
            return as_cuda_type(record) or record
        return CxxType("opaque", name, size)

    def _spelling(self, entry: Entry) -> str:
        if entry.tag in (_POINTER, _REFERENCE, _RVALUE_REFERENCE):
            target, is_const = self._type_of(entry)
            mark = "*" if entry.tag == _POINTER else "&"
            if target.tag == _ARRAY:
                element = self._spelling(self._type_of(target)[0])
                return f"{element}{' const' * is_const} ({mark}) {_bounds(target.children)}"
            return f"{self._spelling(target)}{' const' * is_const}{mark}"
        if entry.tag == _ARRAY:
            return self._spelling(self._type_of(entry)[0]) + _bounds(entry.children)
        return "function" if entry.tag == _SUBROUTINE else _name(entry)

    def _array(self, entry: Entry, is_pointee: bool) -> CxxType:
        element = inner = self._convert_type_of(entry, is_pointee)
        for axis in reversed(range(len(entry.children))):
            name = element.name + _bounds(entry.children[axis:])
            size = inner.size * _length(entry.children[axis])
            inner = CxxType("array", name, size, element.alignment, inner)
        return inner

    def _record(self, entry: Entry, name: str, size: int, is_pointee: bool) -> CxxType:
        if not size:  # it is only declared
            return CxxType("opaque", name, 0)
        members = [each for each in entry.children if _OFFSET in each.attributes]
        own_names = set(map(_name, members))
        fields = []
        for member in members:
            kind, offset = self._convert_type_of(member, is_pointee), _offset(member)
            # NVRTC 12 writes a base as a member with a made-up name.
            is_base = member.tag == _INHERITANCE or _name(member).startswith("__b_")
            if is_base and kind.kind == "struct":
                for each in kind.fields:
                    is_hidden = each.name and each.name in own_names
                    label = f"{kind.name}::{each.name}" if is_hidden else each.name
                    fields.append(Field(label, each.type, offset + each.offset, each.bits))
                    own_names.add(label)
            elif is_base:  # such as `__half`, or one with virtual functions
                fields.append(Field(kind.name, kind, offset))
            elif not _name(member) and kind.kind in INTEGERS:
                continue  # a bit-field with no name is padding; `int : 32` has no width in DWARF
            elif _BIT_SIZE in member.attributes:
                fields.append(_bit_field(member, kind, offset))
            else:
                fields.append(Field(_name(member), kind, offset))
        alignment = self._alignments.get(entry) or _least_alignment(fields, size)
        kind_name = "union" if entry.tag == _UNION else "struct"
        return CxxType(kind_name, name, size, alignment, fields=fields)


def _name(entry: Entry) -> str:
    """NVRTC mangles the name of a type that lies in a scope, as if it were a variable's."""
    name: str = entry.attributes.get(_NAME, "")
    return demangle(name) if name.startswith("_Z") else name


def _is_probe(entry: Entry) -> bool:
    return len(entry.children) == 2 and _name(entry).startswith(f"{ALIGNMENT_PROBE}<")


def _base_type(name: str, size: int, encoding: int) -> CxxType:
    if name == "char":
        return CxxType("integer", name, 1)
    kind = "bool" if encoding == _BOOLEAN else f"{_PREFIXES.get(encoding)}{8 * size}"
    if kind not in NUMBERS:
        return CxxType("opaque", name, size)
    return number(kind, _WIDE_NAMES.get(kind, name))


def _length(axis: Entry) -> int:
    length: int = axis.attributes.get(_COUNT, axis.attributes.get(_UPPER_BOUND, -1) + 1)
    return length


def _bounds(axes: list[Entry]) -> str:
    return "".join(f"[{_length(axis) or ''}]" for axis in axes)


def _offset(member: Entry) -> int:
    """A member's offset. DWARF 2 writes it as a program: DW_OP_plus_uconst, and the number."""
    offset = member.attributes[_OFFSET]
    return offset if isinstance(offset, int) else leb128(offset, 1)[0]


def _bit_field(member: Entry, kind: CxxType, offset: int) -> Field:
    """DWARF counts from the storage unit's top bit, negatively if the field overhangs the unit."""
    width, from_top = member.attributes[_BIT_SIZE], member.attributes[_BIT_OFFSET]
    from_top -= 2**64 * (from_top >= 2**63)
    first = 8 * (offset + member.attributes.get(_SIZE, kind.size)) - from_top - width
    return Field(_name(member), kind, first // 8, (first % 8, width))


def _least_alignment(fields: list[Field], size: int) -> int:
    """A struct's alignment is that of its fields, unless their places show that it is packed."""
    plain = [each for each in fields if not each.bits]
    alignment = max((each.type.alignment for each in plain), default=1)
    is_packed = size % alignment or any(each.offset % each.type.alignment for each in plain)
    return 1 if is_packed else alignment

"""What a header declares, as plain data."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias


@dataclass(frozen=True)
class Primitive:
    name: str  # a key of primitives.PRIMITIVES, or "void"


@dataclass(frozen=True)
class Named:
    """Stands for a record, an opaque struct, an enum or a typedef."""

    name: str


@dataclass(frozen=True)
class Pointer:
    target: Type
    const: bool = False  # whether the target is const


@dataclass(frozen=True)
class Array:
    element: Type
    length: int


@dataclass(frozen=True)
class Parameter:
    name: str
    type: Type
    default: int | None = None


@dataclass(frozen=True)
class Signature:
    result: Type
    parameters: tuple[Parameter, ...]
    variadic: bool = False


Type: TypeAlias = Primitive | Named | Pointer | Array | Signature
VOID = Primitive("void")
CHAR = Primitive("char")


@dataclass(frozen=True)
class Position:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


@dataclass(frozen=True)
class Declaration:
    name: str
    position: Position = field(compare=False, kw_only=True)
    deprecated: bool = field(default=False, compare=False, kw_only=True)


@dataclass(frozen=True)
class Field:
    name: str  # empty for an anonymous member and an unnamed bit-field
    type: Type
    align: int = 1  # as an attribute asks
    width: int | None = None
    packed: bool = False  # by an attribute of its own, or of its record
    use: str = ""  # as the description says: "text", "binary" or "storage"


@dataclass(frozen=True)
class Record(Declaration):
    fields: tuple[Field, ...]
    is_union: bool = False
    align: int = 1  # as an attribute asks
    pack: int = 0  # as `#pragma pack` asks
    start: tuple[tuple[str, int | float], ...] = ()  # fields that do not default to zero
    counts: tuple[tuple[str, str], ...] = ()  # a list, and the field that counts its items
    unknown: tuple[str, ...] = ()  # fields where all bits set mean "not known", or that lead to one


@dataclass(frozen=True)
class Opaque(Declaration):
    pass


@dataclass(frozen=True)
class Enum(Declaration):
    type: Primitive
    members: tuple[tuple[str, int], ...]


@dataclass(frozen=True)
class Typedef(Declaration):
    type: Type


# The value of a struct or an array, by fields' names or by indices. What is not there is zero.
Compound: TypeAlias = "dict[str | int, int | float | bytes | Compound]"


@dataclass(frozen=True)
class Constant(Declaration):
    value: int | float | bytes | Compound = field(hash=False)
    type: Type | None = None  # set if the constant is a handle, a struct or an array


@dataclass(frozen=True)
class Variable(Declaration):
    """A variable that the library exports."""

    type: Type
    const: bool = False
    symbol: str = ""  # where an `asm` label makes it differ from the name


@dataclass(frozen=True)
class Alias(Declaration):
    """A macro that names another declaration, or an inline function that only calls one."""

    target: str


@dataclass(frozen=True)
class Function(Declaration):
    signature: Signature
    prototype: str = field(compare=False)
    symbol: str = ""  # where an `asm` label makes it differ from the name
    per_thread_symbol: str = field(default="", compare=False)
    since: str = field(default="", compare=False)
    # The parameters that the header's comments mark as `[in,out]`, and those they call arrays.
    said_in_out: frozenset[str] = field(default=frozenset(), compare=False)
    said_arrays: frozenset[str] = field(default=frozenset(), compare=False)


@dataclass(frozen=True)
class Omission:
    """Something in a header that the bindings leave out."""

    name: str
    position: Position
    reason: str
    fatal: bool = False  # it ends the run, as the loss of a type or an exported function does
    minor: bool = False  # nobody would miss it: an include guard, a calling convention
    valueless: bool = False  # no program would look it up: a macro with arguments, say

    def __str__(self) -> str:
        return f"{self.position}: {self.name}: {self.reason}"


@dataclass(frozen=True)
class Platform:
    name: str
    long_size: int
    macros: tuple[str, ...]
    char_is_signed: bool = True
    wide_character: tuple[str, int] = ("int", 4)  # what wchar_t is, and its size
    # With gcc a bit-field takes the next free bits, and either the named ones or all align the
    # struct. Microsoft's compiler allots whole units of the field's type.
    bit_fields: Literal["named align", "all align", "units"] = "named align"


@dataclass
class Header:
    """A header and what it includes, as one platform's compiler sees it."""

    platform: Platform
    declarations: dict[str, Declaration] = field(default_factory=dict)
    omissions: list[Omission] = field(default_factory=list)
    initializers: dict[str, tuple[int | float, ...]] = field(default_factory=dict)  # `{1, 2}`
    # Whether Linux on Arm may read the header differently: bit-fields, `L'a'`, a non-ASCII `char`.
    may_differ_on_arm: bool = False
    layouts: dict[str, tuple[Record, Any]] = field(  # layout.py's cache
        default_factory=dict, init=False, compare=False, repr=False
    )

    def resolve(self, type: Type) -> Type:
        """`type` without its typedefs."""
        while isinstance(type, Named) and isinstance(
            found := self.declarations.get(type.name), Typedef
        ):
            type = found.type
        return type

    def spelt_out(self, type: Type, known: dict[Type, str] | None = None) -> str:
        """A key for comparing types, with the typedefs resolved at every depth."""
        known = {} if known is None else known
        if (resolved := self.resolve(type)) not in known:
            match resolved:
                case Pointer(inner, detail) | Array(inner, detail):
                    text = f"{resolved.__class__.__name__} {detail} {self.spelt_out(inner, known)}"
                case Signature(result, parameters, variadic):
                    types = (result, *(each.type for each in parameters))
                    text = f"{variadic} {[self.spelt_out(each, known) for each in types]}"
                    # Unhashed, the text would double with each callback that takes two others.
                    text = hashlib.sha256(text.encode()).hexdigest()
                case _:
                    text = ascii(resolved)
            known[resolved] = text
        return known[resolved]

    def declaration_of(self, type: Type) -> Declaration | None:
        resolved = self.resolve(type)
        return self.declarations.get(resolved.name) if isinstance(resolved, Named) else None

    def handle_tag(self, type: Type) -> str | None:
        resolved = self.resolve(type)
        target = self.declaration_of(resolved.target) if isinstance(resolved, Pointer) else None
        return target.name if isinstance(target, Opaque) else None

    def follow(self, name: str) -> Declaration | None:
        """The declaration behind a name, through aliases. None for an enumerator."""
        found = self.declarations.get(name)
        while isinstance(found, Alias):
            found = self.declarations.get(found.target)
        return found

    def number(self, name: str) -> int | None:
        """The value of an integer constant, of an enumerator, or of a decimal number."""
        if name.removeprefix("-").isdecimal():
            return int(name)
        while isinstance(found := self.declarations.get(name), Alias):
            name = found.target
        if isinstance(found, Constant):
            return found.value if isinstance(found.value, int) else None
        enum = self.enumerators().get(name)
        return dict(enum.members)[name] if enum else None

    def typedefs_of(self, type: Type) -> Iterator[str]:
        """The names by which `type` is reached, outermost first."""
        while isinstance(type, Named):
            yield type.name
            found = self.declarations.get(type.name)
            type = found.type if isinstance(found, Typedef) else VOID

    def members(self, record: Record) -> Iterator[Field]:
        """The fields that can be named on a record, through its anonymous members."""
        for member in record.fields:
            if member.name:
                yield member
            elif isinstance(inner := self.declaration_of(member.type), Record):
                yield from self.members(inner)

    def functions(self) -> list[Function]:
        return [found for found in self.declarations.values() if isinstance(found, Function)]

    def enumerators(self) -> dict[str, Enum]:
        enums = (found for found in self.declarations.values() if isinstance(found, Enum))
        return {name: enum for enum in enums for name, _ in enum.members}


def unrevised(symbol: str) -> str:
    """`cuMemAlloc` for `cuMemAlloc_v2`."""
    return re.sub(r"_v\d+$", "", symbol)


def release_of(version: int, unit: int = 1000) -> str:
    """ "12.9" for 12090. `unit` is what one major version counts for."""
    major, rest = divmod(version, unit)
    return f"{major}.{rest * 100 // unit}" if unit > 1 else str(major)


def names_in(type: Type | None) -> Iterator[str]:
    match type:
        case Named(name):
            yield name
        case Pointer(inner) | Array(inner):
            yield from names_in(inner)
        case Signature(result, parameters):
            yield from names_in(result)
            for parameter in parameters:
                yield from names_in(parameter.type)


def references(declaration: Declaration) -> list[str]:
    """The names that a declaration needs."""
    match declaration:
        case Record(fields=fields):
            return [name for member in fields for name in names_in(member.type)]
        case Typedef(type=type) | Function(signature=type) | Constant(type=type):
            return list(names_in(type))
        case Variable(type=type):
            return list(names_in(type))
        case Alias(target=target):
            return [target]
    return []

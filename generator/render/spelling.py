"""How a C type is written in the generated code."""

import keyword
import re
from collections.abc import Container, Iterable

from ..model.declarations import (
    CHAR,
    VOID,
    Array,
    Field,
    Header,
    Named,
    Opaque,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
)
from ..model.description import matches
from ..model.layout import layout
from ..model.primitives import PRIMITIVES
from ..model.shapes import Shape, shape_of, target_of
from .templating import literal

_BYTE_TYPES = (CHAR, Primitive("unsigned char"), Primitive("uint8_t"))
_HELD_LOOSELY = (Shape.HANDLE, Shape.ENUM, Shape.VOID_POINTER, Shape.STRING, Shape.CHARS)
# Nothing in C says whether a char array is text. Binary loses nothing, so it is the default.
_TEXT_FIELD = re.compile(
    r"name|str(ing)?$|version|serial|busid|path|message|text$|label|info$|branch|cause|module",
    re.IGNORECASE,
)


def attribute(owner: str, name: str) -> str:
    is_plain = name.isidentifier() and not keyword.iskeyword(name)
    return f"{owner}.{name}" if is_plain else f"getattr({owner}, {literal(name)})"


def is_binary(member: Field, header: Header) -> bool:
    array = header.resolve(member.type)
    element = header.resolve(array.element) if isinstance(array, Array) else None
    is_text = member.use == "text" or (not member.use and _TEXT_FIELD.search(member.name))
    return element in _BYTE_TYPES and not (element == CHAR and is_text)


class Spelling:
    """Writes types as ctypes expressions, in which `c.name` is a declaration of the module.

    `defined` has the declarations that come before the one that is being written.
    """

    def __init__(self, header: Header, defined: Container[str], owner: str = "c") -> None:
        self._header, self._defined, self._owner = header, defined, owner
        self.needs: set[str] = set()  # the names of ctypes and of the support code that it has used

    def named(self, name: str) -> str:
        self.needs.add(name)
        return name

    def ctype(self, type: Type) -> str:
        match type:
            case Primitive(name):
                return "None" if type == VOID else self.named(PRIMITIVES[name].ctype)
            case Named(name):
                return attribute(self._owner, name)
            case Array(element) if isinstance(self._header.declaration_of(element), Opaque):
                return self.ctype(element)  # as jmp_buf is: only pointers to it exist
            case Array(element, length):
                return f"{self.ctype(element)} * {length}"
            case Signature():
                return f"{self.named('callback')}({self.signature(type)})"
            case Pointer(target, const):
                return self._pointer(target, const)

    def _pointer(self, target: Type, const: bool) -> str:
        resolved, declared = self._header.resolve(target), self._header.declaration_of(target)
        if resolved == VOID:
            return self.named("c_void_p")
        if resolved == CHAR and const:
            return self.named("c_char_p")
        if isinstance(resolved, Signature):
            return self.ctype(target)
        if isinstance(declared, Record) and declared.name not in self._defined:
            return f"{self.named('pointer')}(_api.later({literal(declared.name)}))"
        return f"{self.named('pointer')}({self.ctype(target)})"

    def signature(self, signature: Signature) -> str:
        types = [signature.result, *(parameter.type for parameter in signature.parameters)]
        return ", ".join(map(self.ctype, types))

    def parameter(self, type: Type, addresses: Iterable[str]) -> str:
        """A raw function's parameter. `addresses` are globs for the device address typedefs."""

        def is_address(each: Type) -> bool:
            is_wide = shape_of(each, header) is Shape.INTEGER and layout(each, header).size == 8
            return is_wide and any(matches(name, addresses) for name in header.typedefs_of(each))

        header, target = self._header, target_of(type, self._header)
        if is_address(target) or shape_of(target, header) in _HELD_LOOSELY:
            return f"{self.named('loose_pointer')}({self.ctype(target)})"
        return self.named("DeviceAddress") if is_address(type) else self.ctype(type)

    def field(self, member: Field) -> str:
        array = self._header.resolve(member.type)
        if isinstance(array, Array) and is_binary(member, self._header):
            return f"{self.named('c_ubyte')} * {array.length}"
        return self.ctype(member.type)

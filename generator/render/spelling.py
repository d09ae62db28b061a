"""How a C type is written in the generated code."""

import keyword
import re
from collections.abc import Container

from ..model import (
    CHAR,
    VOID,
    Array,
    Field,
    Header,
    Named,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
)
from ..primitives import PRIMITIVES
from .templating import literal

_BYTE_TYPES = (CHAR, Primitive("unsigned char"), Primitive("uint8_t"))
# Nothing in C says whether a char array is text. Binary loses nothing, so it is the default.
_TEXT_FIELD = re.compile(
    r"name|str(ing)?$|version|serial|busid|path|message|text$|label|info$|branch|cause|module",
    re.IGNORECASE,
)


def attribute(owner: str, name: str) -> str:
    return f"getattr({owner}, {literal(name)})" if keyword.iskeyword(name) else f"{owner}.{name}"


def is_binary(member: Field, header: Header) -> bool:
    array = header.resolve(member.type)
    element = header.resolve(array.element) if isinstance(array, Array) else None
    return element in _BYTE_TYPES and not (element == CHAR and _TEXT_FIELD.search(member.name))


class Spelling:
    """ctypes expressions. `c` holds the module's declarations, of which `defined` came earlier."""

    def __init__(self, header: Header, defined: Container[str], owner: str = "c") -> None:
        self._header, self._defined, self._owner = header, defined, owner

    def ctype(self, type: Type) -> str:
        match type:
            case Primitive(name):
                return "None" if type == VOID else PRIMITIVES[name].ctype
            case Named(name):
                return attribute(self._owner, name)
            case Array(element, length):
                return f"{self.ctype(element)} * {length}"
            case Signature():
                return f"callback({self.signature(type)})"
            case Pointer(target, const):
                return self._pointer(target, const)

    def _pointer(self, target: Type, const: bool) -> str:
        resolved, declared = self._header.resolve(target), self._header.declaration_of(target)
        if resolved == VOID:
            return "c_void_p"
        if resolved == CHAR and const:
            return "c_char_p"
        if isinstance(resolved, Signature):
            return self.ctype(target)
        if isinstance(declared, Record) and declared.name not in self._defined:
            return f"pointer(_api.later({literal(declared.name)}))"
        return f"pointer({self.ctype(target)})"

    def signature(self, signature: Signature) -> str:
        types = [signature.result, *(parameter.type for parameter in signature.parameters)]
        return ", ".join(map(self.ctype, types))

    def field(self, member: Field) -> str:
        array = self._header.resolve(member.type)
        if isinstance(array, Array) and is_binary(member, self._header):
            return f"c_ubyte * {array.length}"
        return self.ctype(member.type)

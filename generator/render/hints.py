"""How a C type is written in a type stub. `_t` is the support package's `hints`."""

from collections.abc import Mapping

from ..model.declarations import (
    CHAR,
    VOID,
    Array,
    Enum,
    Field,
    Header,
    Named,
    Opaque,
    Pointer,
    Primitive,
    Signature,
    Type,
)
from ..model.primitives import PRIMITIVES
from .naming import python_name
from .raw import handle_name, handle_names
from .spelling import is_binary


def plain_hint(hint: str) -> str:
    """A hint as a reader would write it, without the names that only stubs have."""
    return hint.replace("_t.Text", "bytes").replace("_t.", "").replace("_c.", "ctypes.")


class Hints:
    def __init__(self, header: Header, handles: Mapping[str, str]) -> None:
        # The module's own name for a handle, where it has one: `cudaStream_t` for `CUstream`.
        self._header, self._handles = header, {**handles, **handle_names([header])}

    def _name(self, type: Type) -> str:
        """The class that a typedef ends at, so that a stub needs no chain of aliases."""
        resolved = self._header.resolve(type)
        assert isinstance(resolved, Named)
        return python_name(resolved.name)

    def ctype(self, type: Type) -> str:
        """The ctypes class."""
        declared = self._header.declaration_of(type)
        if tag := self._header.handle_tag(type):
            return handle_name(tag, self._handles)
        match self._header.resolve(declared.type if isinstance(declared, Enum) else type):
            case Primitive(name):
                return "None" if name == "void" else f"_c.{PRIMITIVES[name].ctype}"
            case Array(element):
                return f"_c.Array[{self.ctype(element)}]"
            case Signature():
                return "_t.Callback"
            case Pointer(target, const):
                resolved = self._header.resolve(target)
                if resolved == VOID or (resolved == CHAR and const):
                    return "_c.c_void_p" if resolved == VOID else "_c.c_char_p"
                inner = self.ctype(target)
                return inner if isinstance(resolved, Signature) else f"_c._Pointer[{inner}]"
        return self._name(type)

    def _is_simple(self, type: Type) -> bool:
        """Whether ctypes reads this type as a Python number or text, not as a ctypes object."""
        resolved = self._header.resolve(type)
        if isinstance(resolved, Pointer):
            target = self._header.resolve(resolved.target)
            return target == VOID or (target == CHAR and resolved.const)
        is_enum = isinstance(self._header.declaration_of(type), Enum)
        return is_enum or (isinstance(resolved, Primitive) and resolved != VOID)

    def read(self, type: Type) -> str:
        """What ctypes gives for a result or a field."""
        ctype = self.ctype(type)
        if not self._is_simple(type):
            return ctype
        return {
            "_c.c_void_p": "int | None",
            "_c.c_char_p": "_t.Text | None",
            "_c.c_char": "_t.Text",
            "_c.c_bool": "bool",
            "_c.c_float": "float",
            "_c.c_double": "float",
        }.get(ctype, "int")

    def argument(self, type: Type) -> str:
        """What ctypes takes for a parameter."""
        ctype, resolved = self.ctype(type), self._header.resolve(type)
        if self._header.handle_tag(type):
            return f"{ctype} | int | None"
        if ctype == "_c.c_void_p":
            return "_t.AnyPointer"
        if ctype == "_c.c_char_p":
            return "_t.Text | _c.c_char_p | _t.PointerTo[_c.c_char]"
        if ctype == "_t.Callback":
            return "_t.Callback | None"
        if isinstance(resolved, Pointer):
            return f"_t.PointerTo[{self.ctype(resolved.target)}]"
        return f"{self.read(type)} | {ctype}" if self._is_simple(type) else ctype

    def field(self, member: Field) -> tuple[str, str]:
        """What reading a field gives, and what it can be set to."""
        ctype, resolved = self.ctype(member.type), self._header.resolve(member.type)
        read = self.read(member.type)
        if is_binary(member, self._header):
            return "_t.Binary", "_t.Binary | _t.Text"
        if ctype == "_c.Array[_c.c_char]":
            return "_t.Text", "_t.Text"
        if isinstance(resolved, Array):
            return read, f"{read} | _t.Items"
        if self._header.handle_tag(member.type):
            return read, f"_t.HandleOf[{read}]"
        if (
            isinstance(resolved, Pointer)
            and not self._is_simple(resolved)
            and ctype != "_t.Callback"
        ):
            return read, "_t.Memory | _t.Items"
        others = {"_c.c_void_p": "_t.Memory", "_c.c_char_p": "_t.Memory | str"}
        return read, {**others, "_t.Callback": "_t.AnyCallback"}.get(ctype, read)

    def alias(self, type: Type) -> str:
        """The right-hand side of the stub's alias for a typedef of this type."""
        declared = self._header.declaration_of(type)
        return self._name(type) if isinstance(declared, Enum | Opaque) else self.ctype(type)

    def value(self, type: Type) -> str:
        """What a checked call returns for this type."""
        if isinstance(self._header.declaration_of(type), Enum):
            return self._name(type)
        read = self.read(type)
        return {"int | None": "int", "_t.Text | None": "str | None"}.get(read, read)

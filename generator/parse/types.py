"""Reading types, and declaring the records and enums that they define on the way."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from pycparser import c_ast

from ..errors import Inexpressible
from ..model.declarations import (
    VOID,
    Array,
    Constant,
    Declaration,
    Enum,
    Field,
    Function,
    Header,
    Named,
    Omission,
    Opaque,
    Parameter,
    Pointer,
    Position,
    Primitive,
    Record,
    Signature,
    Type,
)
from ..model.layout import layout, record_layout, require_callable
from ..model.primitives import PRIMITIVES
from .dialect import SHIELD
from .expressions import INT, Evaluator, Value
from .syntax import declarator_attributes, own_attributes, parse_fragment, position, walk

TAGGED = (c_ast.Struct, c_ast.Union, c_ast.Enum)
_LARGEST_ALIGNMENT = 16  # what `aligned` means without an argument
_ENUM_TYPES = ("int", "long long")


def _body(node: Any) -> Any:
    return node.values if isinstance(node, c_ast.Enum) else node.decls


def specifier(node: Any) -> Any:
    """What a declaration without `*`, `[]` or `()` declares its name as."""
    while isinstance(node, c_ast.Decl | c_ast.Typedef | c_ast.TypeDecl | c_ast.AttributedType):
        node = node.type
    return node


class TypeReader:
    def __init__(self, header: Header, unit: Any) -> None:
        self.header = header
        self.constants = Evaluator(header, self.read)
        self.type_names = {node.name for node in unit.ext if isinstance(node, c_ast.Typedef)}
        self.const_typedefs: set[str] = set()
        self._defined = {
            n.name for n in walk(unit) if isinstance(n, TAGGED) and _body(n) is not None
        }
        self._read_bodies: dict[Any, Type] = {}
        # C keeps tags apart from other names; a module cannot.
        self._taken = {
            node.name
            for node in unit.ext
            if isinstance(node, c_ast.Decl | c_ast.Typedef)
            and not (
                isinstance(node, c_ast.Typedef)
                and getattr(specifier(node), "name", None) == node.name
            )
        }

    def declare(self, declaration: Declaration) -> None:
        self.header.declarations[declaration.name] = declaration

    @contextmanager
    def declaring(self, name: str, where: Position, *, fatal: bool = True) -> Iterator[None]:
        try:
            yield
        except Inexpressible as reason:
            self.header.omissions.append(Omission(name, where, str(reason), fatal))

    def read(self, node: Any, name_if_untagged: str = "") -> Type:
        match node:
            case c_ast.PtrDecl():
                return Pointer(self.read(node.type, name_if_untagged), self.is_const(node.type))
            case c_ast.ArrayDecl():
                length = self.constants.integer(node.dim) if node.dim else 0
                if not 0 <= length < 2**40:
                    raise Inexpressible(f"an array cannot have {length} elements")
                return Array(self.read(node.type, name_if_untagged), length)
            case c_ast.FuncDecl():
                return self._signature(node)
            case c_ast.IdentifierType():
                return self._named(node.names)
            case c_ast.Struct() | c_ast.Union() | c_ast.Enum():
                return self._tagged(node, name_if_untagged)
            case c_ast.Decl() | c_ast.Typedef() | c_ast.Typename():
                if {"vector_size", "mode"} & dict(declarator_attributes(node)).keys():
                    raise Inexpressible("ctypes has no vector or machine-mode types")
                return self.read(node.type, name_if_untagged)
            case c_ast.TypeDecl() | c_ast.AttributedType():
                return self.read(node.type, name_if_untagged)
            case c_ast.TypeOf():
                return self._type_of(next(child for _, child in node.children()))
        raise Inexpressible(f"ctypes has no counterpart of {type(node).__name__}")

    def _type_of(self, node: Any) -> Type:
        if isinstance(node, c_ast.Typename):
            return self.read(node)
        found = self.header.declarations.get(getattr(node, "name", ""))
        return (
            found.signature if isinstance(found, Function) else self.constants.evaluate(node).type
        )

    def is_const(self, node: Any) -> bool:
        if isinstance(node, c_ast.ArrayDecl):
            return self.is_const(node.type)
        names = getattr(specifier(node), "names", [])
        return "const" in getattr(node, "quals", []) or not self.const_typedefs.isdisjoint(names)

    def _named(self, words: list[str]) -> Type:
        if words[0].endswith(SHIELD) or (
            words[0] in self.type_names and words[0] not in PRIMITIVES
        ):
            return Named(words[0].removesuffix(SHIELD))
        size = " ".join(word for word in words if word not in ("signed", "unsigned", "int"))
        sign = (
            "unsigned "
            if "unsigned" in words
            else "signed " * (words != ["char"] and size == "char")
        )
        name = sign + (size or "int")
        if name != "void" and name not in PRIMITIVES:
            raise Inexpressible(f"ctypes has no portable {' '.join(words)}")
        return Primitive(name)

    def _signature(self, node: Any) -> Signature:
        nodes = node.args.params if node.args else []
        variadic = any(isinstance(each, c_ast.EllipsisParam) for each in nodes)
        parameters = [
            self._parameter(each, i) for i, each in enumerate(nodes[: len(nodes) - variadic])
        ]
        if len({each.name for each in parameters}) < len(
            parameters
        ):  # as `arg1` and an unnamed one
            parameters = [replace(each, name=f"arg{i}") for i, each in enumerate(parameters)]
        real = tuple(each for each in parameters if self.header.resolve(each.type) != VOID)
        signature = Signature(self.read(node.type), real, variadic)
        require_callable(signature, self.header)
        return signature

    def _parameter(self, node: Any, index: int) -> Parameter:
        if isinstance(node, c_ast.ID):
            raise Inexpressible("its parameters have no types")
        if isinstance(node.type, c_ast.ArrayDecl):  # its length, which may vary, counts for nothing
            type: Type = Array(self.read(node.type.type), 0)
        else:
            type = self.read(node)
        match self.header.resolve(type):
            case Array(element):
                type = Pointer(element, self.is_const(node.type))
            case Signature():
                type = Pointer(type)
        default = dict(declarator_attributes(node)).get("default_value")
        value = self._integer_in(default) if default else None
        return Parameter(node.name or f"arg{index}", type, value)

    def _integer_in(self, text: str) -> int:
        return self.constants.integer(parse_fragment(text, self.type_names))

    def alignment(self, attributes: list[tuple[str, str]], specifiers: Any = None) -> int:
        asked = [
            self._integer_in(text) if text else _LARGEST_ALIGNMENT
            for name, text in attributes
            if name == "aligned"
        ]
        for argument in (each.alignment for each in specifiers or []):
            if isinstance(argument, c_ast.Typename):
                asked.append(layout(self.read(argument), self.header).align)
            else:
                asked.append(self.constants.integer(argument))
        return max([1, *asked])

    def _tagged(self, node: Any, name_if_untagged: str) -> Type:
        name = node.name or name_if_untagged
        if node.name and name in self._taken:
            name = f"{type(node).__name__.lower()}_{name}"
        if _body(node) is None:
            if node.name not in self._defined and name not in self.header.declarations:
                self.declare(Opaque(name, position=position(node)))
            return Named(name)
        if node not in self._read_bodies:  # `struct {...} a, b;` shares one body
            self._read_bodies[node] = Named(name)
            with self.declaring(name, position(node)):
                if isinstance(node, c_ast.Enum):
                    self._read_bodies[node] = self._enum(node, name)
                elif name:
                    self._record(node, name)
        return self._read_bodies[node]

    def _record(self, node: Any, name: str) -> None:
        attributes = own_attributes(node)
        members = [each for each in node.decls if isinstance(each, c_ast.Decl)]
        fields = [self._field(each, name, i) for i, each in enumerate(members)]
        packed = "packed" in dict(attributes)
        if packed and any(member.align > 1 for member in fields if member):
            raise Inexpressible("ctypes cannot align a field of a packed struct")
        record = Record(
            name,
            tuple(filter(None, fields)),
            isinstance(node, c_ast.Union),
            self.alignment(attributes),
            1 if packed else int(dict(attributes).get("pack", "0").strip("( )")),
            position=position(node),
            deprecated="deprecated" in dict(attributes),
        )
        record_layout(record, self.header)
        self.declare(record)

    def _field(self, node: Any, owner: str, index: int) -> Field | None:
        inner = specifier(node)
        is_enum = isinstance(inner, c_ast.Enum)
        type = self.read(node, "" if is_enum else f"_{owner.lstrip('_')}_{node.name or index}")
        if not (node.name or node.bitsize) and (is_enum or getattr(inner, "name", True)):
            return None  # it declares a type, and no member
        attributes = declarator_attributes(node)
        if "packed" in dict(attributes):
            raise Inexpressible("ctypes cannot pack a single field")
        width = self.constants.integer(node.bitsize) if node.bitsize else None
        return Field(node.name or "", type, self.alignment(attributes, node.align), width)

    def _enum(self, node: Any, name: str) -> Type:
        members: dict[str, int] = {}
        following = 0
        for each in node.values.enumerators:
            number = self.constants.integer(each.value) if each.value else following
            self.constants.known[each.name] = Value(number, self._holding([number], _ENUM_TYPES))
            members[each.name], following = number, number + 1
        attributes = dict(own_attributes(node))
        if node.underlying_type or attributes.keys() & {"packed", "aligned"}:
            raise Inexpressible("compilers disagree on the size of this enum")
        # As gcc has it. MSVC's enums are signed, which changes no size and no bit.
        sign = "" if min(members.values()) < 0 else "unsigned "
        type = self._holding(list(members.values()), [sign + each for each in _ENUM_TYPES])
        for member, number in members.items():
            fits_int = self.constants.convert(number, INT).number == number
            self.constants.known[member] = Value(number, INT if fits_int else type)
            if not name:
                self.declare(Constant(member, number, position=position(node)))
        if not name:
            return type
        where, deprecated = position(node), "deprecated" in attributes
        self.declare(
            Enum(name, type, tuple(members.items()), position=where, deprecated=deprecated)
        )
        return Named(name)

    def _holding(self, numbers: list[int], names: Any) -> Primitive:
        for type in map(Primitive, [*names, "unsigned long long"]):
            if all(self.constants.convert(number, type).number == number for number in numbers):
                return type
        raise Inexpressible("no integer type holds its values")

"""Reading types, and declaring the records and enums that they define on the way."""

import re
from collections.abc import Iterator, Set
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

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
    Variable,
)
from ..model.layout import layout, record_layout, require_callable
from ..model.primitives import PRIMITIVES
from ..model.shapes import Shape, shape_of
from .dialect import SHIELD
from .expressions import HUGE, INT, Evaluator, Value
from .extensions import UNBOUND_ATTRIBUTES
from .initializers import initial_value
from .syntax import declarator_attributes, own_attributes, parse_fragment, position, walk

TAGGED = (c_ast.Struct, c_ast.Union, c_ast.Enum)
_LARGEST_ALIGNMENT = 16  # what `aligned` means without an argument
_ENUM_TYPES = ("int", "long long")
# What ctypes and the support code keep on the class of a struct.
_CLASS_ATTRIBUTE = re.compile(
    r"__(class|dict|doc|module|slots|new|init|[gs]etattr|eq|hash|repr|copy|reduce|setstate)__"
    r"|_(align|anonymous|fields|layout|pack|swappedbytes|b_base|b_needsfree|as_parameter)_"
    r"|_(members|settable|start|uses|counts|values|key|shown|tag|type|length|argtypes)_"
    r"|_(shown_values|limits|unknown|is_checked)_"
    r"|_objects|_(unnamed|padding)\d+|_alignment"
)


def _body(node: Any) -> Any:
    return node.values if isinstance(node, c_ast.Enum) else node.decls


def _refuse_unbound(attributes: list[tuple[str, str]]) -> None:
    for name in sorted(UNBOUND_ATTRIBUTES & dict(attributes).keys()):
        raise Inexpressible(f"ctypes has no counterpart of the attribute {name}")


def specifier(node: Any) -> Any:
    """The node for a declaration's type: its specifier, unless it has a `*`, `[]` or `()`."""
    while isinstance(node, c_ast.Decl | c_ast.Typedef | c_ast.TypeDecl | c_ast.AttributedType):
        node = node.type
    return node


class TypeReader:
    def __init__(self, header: Header, unit: Any, macros: Set[str]) -> None:
        self.header = header
        self.constants = Evaluator(header, self.read, self._compound_literal)
        self.redefined: set[str] = set()  # names such as `size_t` that the header gives other types
        self.hidden: set[str] = set()  # names that keep their meaning though a macro takes them
        self.type_names = {node.name for node in unit.ext if isinstance(node, c_ast.Typedef)}
        self.const_typedefs: set[str] = set()
        self.typedef_name = ""  # the typedef being read, which names an untagged type
        tagged = [node for node in walk(unit) if isinstance(node, TAGGED)]
        bodies = [node for node in tagged if _body(node) is not None]
        self._defined = {node.name for node in bodies}
        self._tags = {node.name for node in tagged}
        enums = (node.values.enumerators for node in bodies if isinstance(node, c_ast.Enum))
        self._read_bodies: dict[Any, Type] = {}
        # C keeps tags apart from other names; a module cannot.
        self._taken = {*macros, *(each.name for members in enums for each in members)}
        for node in (getattr(each, "decl", each) for each in unit.ext):
            tag = (
                getattr(specifier(node), "name", None) if isinstance(node, c_ast.Typedef) else None
            )
            if isinstance(node, c_ast.Decl | c_ast.Typedef) and tag != node.name:
                self._taken.add(node.name)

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
                if {"aligned", "packed"} & dict(own_attributes(node)).keys():
                    raise Inexpressible("ctypes cannot give a pointer an alignment of its own")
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
                attributes = declarator_attributes(node)
                _refuse_unbound(attributes)
                if isinstance(node, c_ast.Typename) and "aligned" in dict(attributes):
                    raise Inexpressible("ctypes cannot give a type an alignment of its own")
                return self.read(node.type, name_if_untagged)
            case c_ast.TypeDecl() | c_ast.AttributedType():
                inner = self.read(node.type, name_if_untagged)
                is_atomic = "_Atomic" in getattr(node, "quals", ())
                if is_atomic and isinstance(self.header.declaration_of(inner), Record):
                    raise Inexpressible("compilers disagree on the alignment of an atomic struct")
                return inner
            case c_ast.TypeOf():
                return self._type_of(next(child for _, child in node.children()))
        raise Inexpressible(f"ctypes has no counterpart of {type(node).__name__}")

    def _type_of(self, node: Any) -> Type:
        if isinstance(node, c_ast.Typename):
            return self.read(node)
        found = self.header.declarations.get(getattr(node, "name", ""))
        if isinstance(found, Function | Variable):
            return found.signature if isinstance(found, Function) else found.type
        type = self.constants.evaluate(node).type
        return self._named([HUGE.name]) if type == HUGE else type

    def _compound_literal(self, node: Any) -> Value:
        return initial_value(self.read(node.type), node.init, self.constants, self.header)

    def is_const(self, node: Any) -> bool:
        if isinstance(node, c_ast.ArrayDecl):
            return self.is_const(node.type)
        names = getattr(specifier(node), "names", [])
        return "const" in getattr(node, "quals", []) or not self.const_typedefs.isdisjoint(names)

    def _named(self, words: list[str]) -> Type:
        if words[0].endswith(SHIELD) or (
            words[0] in self.type_names
            and (words[0] not in PRIMITIVES or words[0] in self.redefined)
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
        # An unnamed parameter gets a name such as `arg1`, which another may have already.
        if len({each.name for each in parameters}) < len(parameters):
            parameters = [replace(each, name=f"arg{i}") for i, each in enumerate(parameters)]
        real = tuple(each for each in parameters if self.header.resolve(each.type) != VOID)
        signature = Signature(self.read(node.type), real, variadic)
        require_callable(signature, self.header)
        return signature

    def _parameter(self, node: Any, index: int) -> Parameter:
        if isinstance(node, c_ast.ID):
            raise Inexpressible(f"{node.name} is no declared type, or a parameter without one")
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
        if any(each & each - 1 or each < 0 for each in asked):
            raise Inexpressible("its alignment is no power of two")
        return max([1, *asked])

    def _tagged(self, node: Any, name_if_untagged: str) -> Type:
        name = node.name or name_if_untagged
        if not node.name and name != self.typedef_name and node not in self._read_bodies:
            name = self._unused(name)
        if node.name and name in self._taken:
            name = f"{type(node).__name__.lower()}_{name}"
        if _body(node) is None:
            if node.name not in self._defined and name not in self.header.declarations:
                self.declare(Opaque(name, position=position(node)))
            return Named(name)
        if node not in self._read_bodies:  # `struct {...} a, b;` shares one body
            self._read_bodies[node] = Named(name)
            with self.declaring(name, position(node)):
                _refuse_unbound(own_attributes(node))
                if isinstance(node, c_ast.Enum):
                    self._read_bodies[node] = self._enum(node, name)
                elif name:
                    self._record(node, name)
        return self._read_bodies[node]

    def _unused(self, made_up: str) -> str:
        """Adds underscores to the name made up for an untagged type, until nothing else has it."""
        while made_up and (made_up in self._taken or made_up in self._tags):
            made_up += "_"
        self._tags.add(made_up)
        return made_up

    def _record(self, node: Any, name: str) -> None:
        attributes = own_attributes(node)
        members = [each for each in node.decls if isinstance(each, c_ast.Decl)]
        packed = "packed" in dict(attributes)
        fields = [self._field(each, name, i, packed) for i, each in enumerate(members)]
        record = Record(
            name,
            tuple(filter(None, fields)),
            isinstance(node, c_ast.Union),
            self.alignment([each for each in attributes if each[0] == "aligned"][-1:]),  # as gcc
            int(dict(attributes).get("pack", "0").strip("( )")),
            position=position(node),
            deprecated="deprecated" in dict(attributes),
        )
        record_layout(record, self.header)
        self.declare(record)

    def _field(self, node: Any, owner: str, index: int, packed: bool) -> Field | None:
        inner = specifier(node)
        is_enum = isinstance(inner, c_ast.Enum)
        type = self.read(node, "" if is_enum else f"_{owner.lstrip('_')}_{node.name or index}")
        if not (node.name or node.bitsize) and (is_enum or getattr(inner, "name", True)):
            return None  # it declares a type, and no member
        # gcc ignores attributes that stand before an anonymous member.
        attributes = declarator_attributes(node) if node.name or node.bitsize else []
        if _CLASS_ATTRIBUTE.fullmatch(node.name or ""):
            raise Inexpressible(f"ctypes needs the name of its field {node.name}")
        width = self._width(node, type) if node.bitsize else None
        packed |= "packed" in dict(attributes)
        return Field(node.name or "", type, self.alignment(attributes, node.align), width, packed)

    def _width(self, node: Any, type: Type) -> int:
        self.header.may_differ_on_arm = True
        if "aligned" in dict(declarator_attributes(node)):
            raise Inexpressible("compilers disagree on bit-fields with an alignment of their own")
        width = self.constants.integer(node.bitsize)
        is_integer = shape_of(type, self.header) in (Shape.INTEGER, Shape.ENUM)
        if not is_integer or not bool(node.name) <= width <= layout(type, self.header).size * 8:
            raise Inexpressible(f"{node.name or 'a field'} cannot be a bit-field of {width} bits")
        return width

    def _enum(self, node: Any, name: str) -> Type:
        members: dict[str, int] = {}
        number, own = -1, cast(Type, INT)
        for each in node.values.enumerators:
            number = self.constants.integer(each.value) if each.value else number + 1
            # Until the enum ends, an enumerator too big for `int` has the type of its expression.
            own = self.constants.evaluate(each.value).type if each.value else own
            own = INT if self.constants.convert(number, INT).number == number else own
            if self.constants.convert(number, own).number != number:
                raise Inexpressible(f"{each.name} overflows")
            self.constants.known[each.name], members[each.name] = Value(number, own), number
        attributes = dict(own_attributes(node))
        if node.underlying_type or attributes.keys() & {"packed", "aligned"}:
            raise Inexpressible("compilers disagree on the size of this enum")
        # The sign is gcc's. MSVC's enums are always signed, which changes no size and no bit.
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

"""The function that is being written, and what one parameter adds to it."""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...model.bindings import Bindings
from ...model.declarations import (
    VOID,
    Array,
    Enum,
    Field,
    Function,
    Named,
    Parameter,
    Primitive,
    Record,
    Type,
)
from ...model.description import matches
from ...model.expressions import BUILT_IN, SUPPORT_FUNCTIONS, parse_expression
from ...model.layout import parts
from ...model.primitives import PRIMITIVES
from ...model.roles import Output, Plan
from ...model.shapes import Shape, shape_of, target_of
from ..hints import Hints
from ..naming import function_name, parameter_name
from ..spelling import attribute
from ..templating import literal

TableUse = Literal["number", "type", "format"]


@dataclass(frozen=True)
class Subject:
    """The parameter that a step is for."""

    parameter: Parameter
    name: str  # in Python
    type: Type
    target: Type  # what it points to, or `void`
    label: str  # names the function and the parameter in an error, as Python source


@dataclass
class Step:
    """What one parameter adds to a function. The lines run in the order of these fields."""

    argument: str
    hint: str = ""  # empty if the caller does not give it
    default: str = ""  # it applies only if all later parameters have one
    switch: bool = False  # an optional output: a keyword, True by default, says if it is wanted
    values: list[str] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    counts: list[str] = field(default_factory=list)
    sized: list[str] = field(default_factory=list)  # lines that need the values and counts
    last: list[str] = field(default_factory=list)  # nothing that may fail comes after these
    on_failure: list[str] = field(default_factory=list)
    on_success: list[str] = field(default_factory=list)
    result: str = ""
    result_hint: str = ""
    first_call: str = ""  # its argument in a first call that asks for a count
    count: str = ""  # where that call leaves the count
    filling: list[str] = field(default_factory=list)  # between that call and the real one


@dataclass
class Needs:
    """What some code expects to find in its module."""

    names: set[str] = field(default_factory=set)  # of the support code, and of ctypes
    cells: set[str] = field(default_factory=set)  # the ctypes types of `_one_TYPE`
    tags: set[str] = field(default_factory=set)  # of `_handle_TAG`
    tables: dict[str, TableUse] = field(default_factory=dict)


class Call:
    """One function, and how its types are spelt in its checked form."""

    def __init__(
        self, plan: Plan, name: str, bindings: Bindings, hints: Hints, destroyed: set[str]
    ) -> None:
        """`destroyed` are the tags of the handles that some call of the library ends."""
        self.plan, self.name, self.hints, self.destroyed = plan, name, hints, destroyed
        self.bindings, self.header = bindings, bindings.header
        self.parameters = {each.name: each for each in plan.function.signature.parameters}
        self.owners = {getattr(role, "owner", "") for role in plan.roles.values()} - {""}
        self.needs = Needs()
        self.asked: dict[str, str] = {}  # calls of other checked functions -> their variables

    def use(self, name: str, *arguments: object, **options: object) -> str:
        """A call of a helper. An option that is false is left out."""
        self.needs.names.add(name)
        given = [*map(str, arguments), *(f"{k}={value}" for k, value in options.items() if value)]
        return f"{name}({', '.join(given)})"

    def named(self, name: str) -> str:
        self.needs.names.add(name)
        return name

    def table(self, name: str, use: TableUse) -> str:
        self.needs.tables[name] = use
        return f"{self.bindings.api.identifier}_{name}"

    def expression(self, text: str) -> str:
        """Python for a description's expression. The checked calls in it are made first, once."""
        return ast.unparse(_Spelling(self).visit(parse_expression(text))) if text else ""

    def keep(self, owner: str, *arguments: str) -> list[str]:
        if not owner:
            return []
        type, name = self.parameters[owner].type, parameter_name(owner)
        in_cell = isinstance(self.plan.roles[owner], Output) and (
            self.shape(self.target(type)) is not Shape.HANDLE
        )
        return [self.use("keep_until_released", f"{name}[0]" if in_cell else name, *arguments)]

    def counts_checked(self, name: str, type: Type) -> list[str]:
        """Lines that check the counts of the lists in a struct, at any depth."""
        lines = self._requiring_counts(name, [*self._paths_to_counts(type)])
        for member, only_if in self._members_of_unions(type):
            paths = [(member.name, *path) for path in self._paths_to_counts(member.type)]
            lines += self._requiring_counts(name, paths, only_if)
        return lines

    def _requiring_counts(self, name: str, paths: list[tuple[str, ...]], *more: str) -> list[str]:
        texts = [literal(".".join(path)) for path in paths]
        return [self.use("require_counts", name, *texts, *more)] if paths else []

    def _members_of_unions(self, type: Type) -> Iterator[tuple[Field, str]]:
        """Each union member that the description lists, and `field=value` for when it is in use."""
        record = self.header.declaration_of(type)
        if not isinstance(record, Record):
            return
        members = {member.name: member for member in self.header.members(record)}
        unions = self.bindings.api.unions
        for selectors in (unions[globs] for globs in unions if matches(record.name, globs)):
            for selector in sorted(selectors.keys() & members):
                enum = self.header.declaration_of(members[selector].type)
                numbers = dict(enum.members) if isinstance(enum, Enum) else {}
                for name, enumerator in selectors[selector].items():
                    if name in members and enumerator in numbers:
                        yield members[name], f"{selector}={numbers[enumerator]}"

    def _paths_to_counts(self, type: Type, *outer: str) -> Iterator[tuple[str, ...]]:
        """The paths of fields that lead to structs with counts. `outer` are the enclosing structs.

        A union ends the path, as one member's numbers would be taken for another's count.
        """
        while isinstance(resolved := self.header.resolve(type), Array):
            type = resolved.element
        record = self.header.declaration_of(type)
        if not any(isinstance(each, Record) and each.counts for each in parts(type, self.header)):
            return  # stop early: a full search of nested structs takes exponential time
        if isinstance(record, Record) and not record.is_union and record.name not in outer:
            yield from [()] * bool(record.counts)
            for member in (member for member in record.fields if member.name):
                inner = self.target(member.type) if member.name in dict(record.counts) else VOID
                paths = self._paths_to_counts(
                    member.type if inner == VOID else inner, *outer, record.name
                )
                yield from ((member.name, *path) for path in paths)

    def target(self, type: Type) -> Type:
        return target_of(type, self.header)

    def shape(self, type: Type) -> Shape:
        return shape_of(type, self.header)

    def argtype(self, parameter: Parameter) -> str:
        index = list(self.parameters).index(parameter.name)
        return f"{attribute('_types', self.plan.function.name)}[{index}]"

    def primitive(self, type: Type) -> Primitive:
        declared = self.header.declaration_of(type)
        resolved = declared.type if isinstance(declared, Enum) else self.header.resolve(type)
        assert isinstance(resolved, Primitive)
        return Primitive("signed char") if resolved.name == "char" else resolved

    def kind(self, type: Type) -> str:
        """The ctypes type or enum of a value."""
        match self.shape(type):
            case Shape.INTEGER | Shape.REAL:
                return self.named(PRIMITIVES[self.primitive(type).name].ctype)
            case Shape.STRING:
                return self.named("c_char_p")
            case Shape.ENUM | Shape.RECORD | Shape.HANDLE if isinstance(type, Named):
                return attribute("_raw", type.name)
            case Shape.HANDLE:
                return f"{attribute('_raw', self.header.handle_tag(type) or '')}.handle"
        return self.named("c_void_p")

    def element_kind(self, type: Type) -> str:
        """What a pointer points to, for the check of an array's elements. Empty if any will do."""
        is_typed = self.shape(type) is Shape.POINTER
        return (
            self.kind(self.target(type))
            if is_typed and self.shape(self.target(type)) is not Shape.OTHER
            else ""
        )

    def class_of(self, name: str) -> str:
        """An expression for a value's class. `type()` is faster, unless a parameter hides it."""
        return f"{name}.__class__" if "type" in self.parameters else f"type({name})"

    def passed(self, name: str, type: Type) -> str:
        is_integer = self.shape(type) in (Shape.INTEGER, Shape.ENUM)
        is_wide = is_integer and PRIMITIVES[self.primitive(type).name].size == 8
        return self.use("wide", name) if is_wide else name

    def input_hint(self, type: Type) -> str:
        match self.shape(type):
            case Shape.INTEGER | Shape.ENUM:
                return "int"
            case Shape.HANDLE:
                is_stream = self.header.handle_tag(type) == "CUstream_st"
                return f"_t.HandleOf[{self.hints.ctype(type)}]" + " | _t.CudaStream" * is_stream
            case Shape.STRING:
                return "_t.String"
            case Shape.VOID_POINTER:
                return "_t.DevicePointer"
        return self.hints.read(type)

    def cell(self, type: Type, holding: str = "") -> str:
        """An expression for an array of one, the cheapest thing to point to."""
        ctype = self.kind(self.primitive(type) if self.shape(type) is Shape.ENUM else type)
        self.needs.cells.add(ctype)
        return f"_one_{ctype}({holding})"

    def converted(self, value: str, type: Type) -> str:
        """An expression that turns `value`, as ctypes reads it, into a checked call's result."""
        match self.shape(type):
            case Shape.ENUM:
                return f"{self.kind(type)}({value})"
            case Shape.STRING:
                return self.use("from_text", value)
            case Shape.VOID_POINTER:
                return f"{value} or 0"
        return value


class _Spelling(ast.NodeTransformer):
    def __init__(self, call: Call) -> None:
        self._call = call
        self._tables: Mapping[str, object] = call.bindings.tables

    def visit_Name(self, node: ast.Name) -> ast.expr:
        call, name = self._call, node.id
        if name in call.parameters:
            return ast.Name(parameter_name(name))
        if name in self._tables:
            return ast.Name(call.table(name, "number"))
        if isinstance(call.header.follow(name), Function):
            return ast.Name(function_name(name))
        if name in SUPPORT_FUNCTIONS:
            return ast.Name(call.named(name))
        return node if name in BUILT_IN else ast.Name(attribute("_raw", name))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = self._call.header.follow(getattr(node.func, "id", ""))
        spelt = self.generic_visit(node)
        if not isinstance(callee, Function):
            return spelt
        asked = self._call.asked
        words = re.findall(r"[A-Z]+(?![a-z])|[A-Z][a-z]+", callee.name)[-2:]
        name = "_" + "_".join(word.lower() for word in words or ["answer"] if word != "Get")
        name += str(len(asked)) if f"_asked{name}" in asked.values() else ""
        return ast.Name(asked.setdefault(ast.unparse(spelt), f"_asked{name}"))

"""The value that braces give to a struct, a union or an array."""

from collections.abc import Iterator
from typing import Any

from pycparser import c_ast

from ..errors import Inexpressible
from ..model.declarations import (
    CHAR,
    Array,
    Compound,
    Field,
    Header,
    Pointer,
    Primitive,
    Record,
    Type,
)
from ..model.layout import layout
from .expressions import Evaluator, Value, member_path

# Leads to a part of the whole: at each level, the index of a field or of an element.
_Path = tuple[int, ...]


def initial_value(type: Type, node: Any, constants: Evaluator, header: Header) -> Value:
    """An initializer's value. An array declared with `[]` gets its length in the value's type."""
    reader = _Initializer(type, constants, header)
    reader.read((), node)
    if not reader.is_compound(type):
        return reader.values.get(()) or constants.convert(0, type)
    if isinstance(array := header.resolve(type), Array) and not array.length:
        type = Array(array.element, reader.reached)
    layout(type, header)
    return Value(reader.nested(), type)


class _Initializer:
    def __init__(self, type: Type, constants: Evaluator, header: Header) -> None:
        self._type, self._constants, self._header = type, constants, header
        self.values: dict[_Path, Value] = {}
        self.reached = 0  # one past the highest top-level index that has a value
        self._whole: set[_Path] = set()  # the parts that have their whole value
        self._entered: dict[_Path, int] = {}  # the parts that are begun, with the last index used

    def is_compound(self, type: Type) -> bool:
        return isinstance(self._header.resolve(type), Array) or bool(self._record(type))

    def _record(self, type: Type) -> Record | None:
        found = self._header.declaration_of(type)
        return found if isinstance(found, Record) else None

    def _along(self, path: _Path) -> Iterator[tuple[int, Field | None, Type]]:
        """At each level: the index, the field unless it is an element, and its type."""
        type = self._type
        for index in path:
            record, resolved = self._record(type), self._header.resolve(type)
            member = record.fields[index] if record else None
            type = member.type if member else getattr(resolved, "element")  # noqa: B009
            yield index, member, type

    def _type_at(self, path: _Path) -> Type:
        return [self._type, *(type for *_, type in self._along(path))][-1]

    def _from(self, parent: _Path, index: int) -> _Path | None:
        """The first part of `parent` from this index on that takes a value."""
        type = self._type_at(parent)
        if record := self._record(type):
            rest = enumerate(record.fields[index:], index)
            return next(((*parent, i) for i, f in rest if f.name or f.width is None), None)
        length = getattr(self._header.resolve(type), "length", -1)
        is_open = length == 0 and not parent
        return (*parent, index) if 0 <= index < length or (is_open and index >= 0) else None

    def _after(self, path: _Path, within: _Path) -> _Path | None:
        while path != within:
            path, index = path[:-1], path[-1]
            is_union = getattr(self._record(self._type_at(path)), "is_union", False)
            if not is_union and (following := self._from(path, index + 1)):
                return following
        return None

    def _designated(self, path: _Path, designators: list[Any]) -> _Path | None:
        for each in designators:
            if isinstance(each, c_ast.ID):
                path += member_path(self._type_at(path), each.name, self._header)
                continue
            index = self._constants.integer(next(child for _, child in each.children()))
            if self._record(self._type_at(path)) or not (element := self._from(path, index)):
                return None
            path = element
        return path

    def read(self, path: _Path, node: Any) -> None:
        """Gives the part at `path` its whole value."""
        type = self._type_at(path)
        self._claim(path)
        if not isinstance(node, c_ast.InitList):
            self._store(path, self._constants.evaluate(node))
        elif len(node.exprs) == 1 and self._is_whole(path, node.exprs[0]):
            self._store(path, self._constants.evaluate(node.exprs[0]))  # `{5}`, or `{"text"}`
        elif self.is_compound(type):
            self._items(path, node.exprs)
        elif node.exprs:
            raise Inexpressible("it has several values for one number")
        self._whole.add(path)

    def _items(self, within: _Path, items: list[Any]) -> None:
        path = self._from(within, 0)
        for item in items:
            node = item
            if isinstance(item, c_ast.NamedInitializer):
                path, node = self._designated(within, item.name), item.expr
            # The braces around an inner struct or array may be left out.
            while path and not isinstance(node, c_ast.InitList) and not self._is_whole(path, node):
                path = self._from(path, 0)
            if not path:
                raise Inexpressible("it has a value for which there is no room")
            self.read(path, node)
            path = self._after(path, within)

    def _is_whole(self, path: _Path, node: Any) -> bool:
        """Whether an expression is the value of all of this part, and not of its first part."""
        type = self._type_at(path)
        if isinstance(node, c_ast.InitList | c_ast.NamedInitializer):
            return False
        if not self.is_compound(type):
            return True
        value = self._constants.evaluate(node)
        if isinstance(value.number, bytes):
            return self._holds_bytes(type)
        return self._header.resolve(value.type) == self._header.resolve(type)

    def _holds_bytes(self, type: Type) -> bool:
        element = self._header.resolve(getattr(self._header.resolve(type), "element", type))
        return isinstance(element, Primitive) and layout(element, self._header).size == 1

    def _claim(self, path: _Path) -> None:
        """Refuses a part that has a value already: compilers disagree on what is then left."""
        is_taken = path in self._whole or path in self._entered
        for depth, index in enumerate(path):
            parent = path[:depth]
            is_union = getattr(self._record(self._type_at(parent)), "is_union", False)
            is_taken |= parent in self._whole
            is_taken |= is_union and self._entered.get(parent, index) != index
            self._entered[parent] = index
        if is_taken:
            raise Inexpressible("it gives one part a value twice")
        self.reached = max(self.reached, path[0] + 1 if path else 0)

    def _store(self, path: _Path, value: Value) -> None:
        type = self._type_at(path)
        resolved = self._header.resolve(type)
        if isinstance(value.number, bytes) and isinstance(resolved, Array):
            if not self._holds_bytes(type) or len(value.number) > resolved.length > 0:
                raise Inexpressible("its text does not fit")
            for index, byte in enumerate(value.number):
                self.values[(*path, index)] = self._constants.convert(byte, resolved.element)
            self.reached = max(self.reached, 0 if path else len(value.number) + 1)
        elif self.is_compound(type):
            if self._header.resolve(value.type) != resolved:
                raise Inexpressible("its value is of another type")
            self.values[path] = value
        elif path and isinstance(value.number, bytes) and not self._points_to_text(resolved):
            raise Inexpressible("it holds the address of a text in another kind of pointer")
        else:
            self.values[path] = self._constants.convert(value.number, type)

    def _points_to_text(self, type: Type) -> bool:
        return (
            isinstance(type, Pointer) and type.const and self._header.resolve(type.target) == CHAR
        )

    def nested(self) -> Compound:
        """The values by field name. The fields of an anonymous member count as its parent's."""
        whole: Compound = {}
        for path, value in self.values.items():
            keys = [member.name if member else index for index, member, _ in self._along(path)]
            named = [key for key in keys if key != ""]
            is_compound = isinstance(value.number, dict)
            level: Any = whole
            for key in named if is_compound else named[:-1]:
                level = level.setdefault(key, {})
            level.update(value.number if is_compound else {named[-1]: value.number})
        return whole

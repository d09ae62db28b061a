"""What all nodes share: declared fields, comparison, copying and printing."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, ClassVar

    from typing_extensions import Self, dataclass_transform

    from .kinds import FunctionDeclarationKind
else:

    def dataclass_transform(**_):
        return lambda cls: cls


INDENT = "    "


class _NewList:
    def __repr__(self) -> str:
        return "[]"


NEW_LIST: Any = _NewList()  # as a field's default: each node gets a list of its own


@dataclass_transform(eq_default=False)
class _NodeType(type):
    """Turns annotations into slots and a constructor.

    `dataclasses` would take longer to import than this whole package, and has no slots on 3.9.
    """

    _fields: tuple[str, ...] = ()
    _defaults: dict[str, object]
    _incidental: tuple[str, ...]
    _frozen: bool

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> _NodeType:
        annotations = namespace.get("__annotations__", ())
        fields = [field for field in annotations if not field.startswith("_")]
        defaults = {field: namespace.pop(field) for field in fields if field in namespace}
        slots = [f for f in fields if not any(_is_property(base, f) for base in bases)]
        namespace["__slots__"] = (*namespace.get("__slots__", ()), *slots)
        cls = super().__new__(mcs, name, bases, namespace)
        if fields:
            cls._fields = (*cls._fields, *fields)
            cls._defaults = {**cls._defaults, **defaults}
            cls.__match_args__ = cls._fields  # type: ignore[attr-defined, misc]
            cls.__init__ = _ConstructorOnDemand(cls)  # type: ignore[misc]
        return cls


def _is_property(cls: type, name: str) -> bool:
    return isinstance(getattr(cls, name, None), property)


class _ConstructorOnDemand:
    """Compiling every node's constructor at import would take a third of the import's time."""

    def __init__(self, cls: _NodeType) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        constructor = self._cls.__init__ = _constructor(self._cls)  # type: ignore[misc]
        return constructor.__get__(instance, owner)


def _constructor(cls: _NodeType) -> Any:
    """An `__init__` as one would write it by hand, since a large file runs it millions of times."""
    parameters = [f"{f}=defaults['{f}']" if f in cls._defaults else f for f in cls._fields]
    values = {
        field: f"[] if {field} is NEW_LIST else {field}"
        if cls._defaults.get(field) is NEW_LIST
        else field
        for field in cls._fields
    }
    values.update(dict.fromkeys(cls._incidental, "0"))
    template = "assign(self, '{}', {})" if cls._frozen else "self.{} = {}"
    body = "; ".join(template.format(*pair) for pair in values.items())
    scope: dict[str, Any] = {
        "defaults": cls._defaults,
        "NEW_LIST": NEW_LIST,
        "assign": object.__setattr__,
    }
    exec(f"def __init__(self, {', '.join(parameters)}): {body}", scope)
    scope["__init__"].__qualname__ = f"{cls.__name__}.__init__"
    return scope["__init__"]


class Node(metaclass=_NodeType):
    """A part of a module. `str(node)` is its PTX, and `==` compares content, never position."""

    _fields: ClassVar[tuple[str, ...]] = ()
    _defaults: ClassVar[dict[str, object]] = {}
    _incidental: ClassVar[tuple[str, ...]] = ()  # copied with the node, but not compared
    _frozen: ClassVar[bool] = False

    def fields(self) -> dict[str, Any]:
        """The node's content by name, in the constructor's order."""
        return {field: getattr(self, field) for field in self._fields}

    def children(self) -> Iterator[Node]:
        """The nodes that this one holds directly."""
        for field in self._fields:
            value = getattr(self, field)
            if isinstance(value, Node):
                yield value
            elif isinstance(value, (list, tuple)):
                yield from (item for item in value if isinstance(item, Node))

    def replace(self, **changes: Any) -> Self:
        """A shallow copy, at the same position, with some fields changed."""
        node = type(self)(**{**self.fields(), **changes})
        for name in self._incidental:
            setattr(node, name, getattr(self, name))
        return node

    def _key(self) -> object:
        values = [getattr(self, field) for field in self._fields]
        return tuple([tuple(value) if type(value) is list else value for value in values])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return NotImplemented
        return type(self) is type(other) and self._key() == other._key()

    def __reduce__(self) -> tuple[Any, ...]:
        incidental = {name: getattr(self, name) for name in self._incidental}
        state = (None, incidental) if incidental else None
        return type(self), tuple(self.fields().values()), state

    def __repr__(self) -> str:
        shown = []
        for field, value in self.fields().items():
            default = self._defaults.get(field, ...)
            if value != ([] if default is NEW_LIST else default):
                shown.append(f"{field}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


class Operand(Node):
    """A value: immutable and hashable, so that a tree can hold one object in many places."""

    _frozen = True

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable; use replace({name}=...)")

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"{type(self).__name__} is immutable")

    def __hash__(self) -> int:
        return hash((type(self), self._key()))

    def __deepcopy__(self, memo: object) -> Self:
        return self


class _Placed:
    """Attributes of a statement that are not arguments of its constructor."""

    __slots__ = ("column", "line")
    line: int
    column: int
    kind: FunctionDeclarationKind | None = None


class Statement(Node, _Placed):
    """An instruction, label, block, declaration or directive.

    `line` and `column` count from 1, and are 0 on a node that was not parsed. `kind` is the
    directive that it stands for, and None for an instruction, a label, a block or data.
    """

    _incidental: ClassVar[tuple[str, ...]] = ("line", "column")

    def _write(self, lines: list[str], indent: str) -> None:
        lines.append(f"{indent}{self}")

    def _continuation(self, previous: Statement) -> str | None:
        """The text to put after a comma, where this node shares the statement before it."""
        return None


class Compound(Statement):
    """A statement that takes several lines."""

    def _write(self, lines: list[str], indent: str) -> None:
        raise NotImplementedError

    def __str__(self) -> str:
        lines: list[str] = []
        self._write(lines, "")
        return "\n".join(lines)


class _HoldsBody:
    __slots__ = ()
    _body: Any  # declared apart, or type checkers would take it for a constructor's argument


class Deferrable(Compound, _HoldsBody):
    """A statement whose body a lazy parse leaves unread until it is asked for."""

    __slots__ = ("_body",)

    @property
    def body(self) -> Any:
        body = self._body
        if callable(body):
            body = self._body = body()
        return body

    @body.setter
    def body(self, body: Any) -> None:
        self._body = body


def write_statements(statements: Iterable[Statement], lines: list[str], indent: str) -> None:
    previous = None
    shared: list[str] = []
    for statement in statements:
        continuation = statement._continuation(previous) if previous else None
        if continuation:
            shared.append(continuation)
        else:
            _close_shared(shared, lines)
            statement._write(lines, indent)
        previous = statement
    _close_shared(shared, lines)


def _close_shared(shared: list[str], lines: list[str]) -> None:
    if shared:
        lines[-1] = f"{lines[-1].removesuffix(';')}, {commas(shared)};"
        shared.clear()


def write_braced(statements: Iterable[Statement], lines: list[str], indent: str) -> None:
    lines.append(indent + "{")
    write_statements(statements, lines, indent + INDENT)
    lines.append(indent + "}")


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def words(*parts: object) -> str:
    """The parts that are present, with a space between them."""
    return " ".join([str(part) for part in parts if part is not None and part != ""])


def literal(value: int | str) -> str:
    """A directive's argument. Strings in PTX have no escapes."""
    return f'"{value}"' if isinstance(value, str) else str(value)

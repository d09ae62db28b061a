"""What all nodes share: comparison, copying, and a position for statements."""

from __future__ import annotations

from .declaring import NEW_LIST, NodeType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, ClassVar

    from typing_extensions import Self

    from .kinds import FunctionDeclarationKind


class Node(metaclass=NodeType):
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

    __slots__ = ("_place", "column", "line")
    line: int
    column: int
    _place: Any  # set by `insert`, `replace` and `remove`: see _positions.py
    kind: FunctionDeclarationKind | None = None


class Statement(Node, _Placed):
    """An instruction, label, block, declaration or directive.

    `line` and `column` count from 1, and are 0 on a node that was not parsed. `kind` is the
    directive that it stands for, and None for an instruction, a label, a block or data.

    As a key of a dict or a member of a set, a statement stands for itself alone, and not for
    others that are equal to it: a function has many equal instructions, and a pass changes them.
    """

    _incidental: ClassVar[tuple[str, ...]] = ("line", "column")
    __hash__ = object.__hash__

    def _write(self, lines: list[str], indent: str) -> None:
        lines.append(f"{indent}{self}")

    def _continuation(self, previous: Statement) -> str | None:
        """The text to put after a comma, if this node continues `previous`, as in `a, b;`."""
        return None


class Holding:
    """What _positions.py needs of a node that has a body."""

    __slots__ = ()
    _noted_length: int


class Compound(Statement, Holding):
    """A statement that takes several lines."""

    __slots__ = ("__weakref__", "_noted_length")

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
        """The statements in the braces. After a lazy parse, the first use may raise ParseError."""
        body = self._body
        if callable(body):
            body = self._body = body()
        return body

    @body.setter
    def body(self, body: Any) -> None:
        self._body = body

"""Lets a node be declared by its annotated fields alone."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from typing_extensions import dataclass_transform

    _C = TypeVar("_C", bound=type)
else:

    def dataclass_transform(**_):
        return lambda cls: cls


class _NewList:
    def __repr__(self) -> str:
        return "[]"


NEW_LIST: Any = _NewList()  # as a field's default: each node gets a list of its own


@dataclass_transform(eq_default=False)
class NodeType(type):
    """Turns annotations into slots and a constructor.

    `dataclasses` would take longer to import than this whole package, and has no slots on 3.9.
    """

    _fields: tuple[str, ...] = ()
    _defaults: dict[str, object]
    _incidental: tuple[str, ...]
    _frozen: bool
    # Returns the function that checks a new node. `checks.py` imports the node classes, so
    # importing it here would be circular; `ptx/__init__.py` sets this instead.
    _load_check: Callable[[], Callable[[Any], None]]

    def __new__(mcs, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> NodeType:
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
    """Compiles a constructor on first use. Compiling all would take a third of the import time."""

    def __init__(self, cls: NodeType) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        constructor = self._cls.__init__ = _constructor(self._cls)  # type: ignore[misc]
        return constructor.__get__(instance, owner)


def _constructor(cls: NodeType) -> Any:
    template = "__init__(self, {parameters}): {assignments}; _check(self)"
    constructor = _compiled(cls, template, NodeType._load_check())
    constructor.__qualname__ = f"{cls.__name__}.__init__"
    return constructor


class _Factories(dict[NodeType, "Any"]):
    def __missing__(self, cls: NodeType) -> Any:
        template = "make({parameters}): self = _new(_cls); {assignments}; return self"
        factory = self[cls] = _compiled(cls, template)
        return factory


if TYPE_CHECKING:

    def unchecked(cls: _C, /) -> _C: ...
else:
    # `unchecked(Label)("L")` is `Label("L")` for the parser, whose grammar has done the checking.
    unchecked = _Factories().__getitem__


def _compiled(cls: NodeType, template: str, check: object = None) -> Any:
    """Generate a constructor with no loop over fields: a large file runs it millions of times."""
    parameters = [f"{f}=defaults['{f}']" if f in cls._defaults else f for f in cls._fields]
    values = {
        field: f"[] if {field} is NEW_LIST else {field}"
        if cls._defaults.get(field) is NEW_LIST
        else field
        for field in cls._fields
    }
    values.update(dict.fromkeys(cls._incidental, "0"))
    assignment = "_set_{}(self, {})" if cls._frozen else "self.{} = {}"
    assignments = "; ".join(assignment.format(*pair) for pair in values.items())
    scope: dict[str, Any] = {
        "defaults": cls._defaults,
        "NEW_LIST": NEW_LIST,
        "_check": check,
        "_cls": cls,
        "_new": object.__new__,
    }
    if cls._frozen:  # a slot's own setter is the quickest way past __setattr__
        scope.update({f"_set_{field}": getattr(cls, field).__set__ for field in values})
    exec("def " + template.format(parameters=", ".join(parameters), assignments=assignments), scope)
    return scope[template.partition("(")[0]]

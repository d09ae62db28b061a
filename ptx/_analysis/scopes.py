"""PTX's rules of scope, as ptxas applies them.

A name stands for the innermost declaration that comes before it. A label may also come after a
branch to it. A branch goes to the label in its own block, wherever that stands; failing that, to
the innermost label before the branch; and failing that, to the innermost one after it.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .._nodes.base import Statement
from .._nodes.functions import Alias, CallPrototype, Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.module import Module
from .._nodes.operands import Range
from .._nodes.statements import Block, Instruction, Label, TargetList
from .._nodes.variables import Declaration, Variable
from .mentions import names_in, opcode_of

_MOST_INDEX_DIGITS = 10
_START, END = -1, sys.maxsize


class Scope:
    """The names that a module or a block declares, each with its position in the function."""

    def __init__(self, outer: Scope | None = None) -> None:
        self._outer = outer
        self._names: dict[str, tuple[int, Statement]] = {}
        self._ranges: dict[str, tuple[int, Variable]] = {}
        self._labels: dict[str, tuple[int, Label]] = {}

    def declare(self, name: str, node: Statement, position: int = _START) -> None:
        if isinstance(node, Variable) and node.count is not None:
            self._ranges[name] = position, node
            return
        self._names[name] = position, node
        if isinstance(node, Label):
            self._labels[name] = position, node

    def find(self, name: str, position: int = END) -> Statement | None:
        """The declaration that is in effect at `position`."""
        prefix, index = split_index(name)
        scope: Scope | None = self
        while scope:
            named = scope._names.get(name)
            if named and named[0] <= position:
                return named[1]
            ranged = scope._ranges.get(prefix) if index is not None else None
            if ranged and ranged[0] <= position and index in range(ranged[1].copies):
                return ranged[1]
            scope = scope._outer
        return None

    def find_label(self, name: str, position: int) -> tuple[int, Label | None]:
        """The position and the node of the label that a branch at `position` goes to."""
        later = None
        scope: Scope | None = self
        while scope:
            if found := scope._labels.get(name):
                if scope is self or found[0] < position:
                    return found
                later = later or found
            scope = scope._outer
        return later or (END, None)


class Binding(NamedTuple):
    """A name with the node that declares it, which tells it from the same name in another scope."""

    name: str
    declaration: Statement | None


class Place(NamedTuple):
    """A statement of a function, in its scope. `position` counts through nested blocks."""

    statement: Statement
    scope: Scope
    position: int

    def find(self, name: str) -> Statement | None:
        return self.scope.find(name, self.position)

    def bind(self, name: str) -> Binding:
        declaration = self.find(name)
        return Binding(usual_spelling(name, declaration), declaration)

    def find_label(self, name: str) -> tuple[int, Label | None]:
        return self.scope.find_label(name, self.position)


def split_index(name: str) -> tuple[str, int | None]:
    """("%r", 12) for `%r12`, which `%r<13>` declares. To ptxas, `%r012` is the same register."""
    prefix = name.rstrip("0123456789")
    digits = name[len(prefix) :]
    return prefix, int(digits) if 0 < len(digits) <= _MOST_INDEX_DIGITS else None


def usual_spelling(name: str, declaration: Statement | None) -> str:
    """`%r12` for `%r012`."""
    is_numbered = isinstance(declaration, Variable) and declaration.count is not None
    return "{}{}".format(*split_index(name)) if is_numbered else name


def declared_name(node: Statement) -> str | None:
    if isinstance(node, (Declaration, Label, Function)):
        return node.name
    return node.label if isinstance(node, (TargetList, CallPrototype)) else None


def names_labels(node: Statement) -> bool:
    """Whether the names in this statement, other than its guard, are the targets of a branch."""
    if isinstance(node, Instruction):
        return opcode_of(node) == "bra" and len(node.operands) == 1
    return isinstance(node, TargetList) and node.kind == Kind.BRANCH_TARGETS


def listed_names(table: TargetList) -> Iterator[str]:
    for target in table.targets:
        if isinstance(target, Range):
            yield from (f"{target.prefix}{index}" for index in range(target.count))
        else:
            yield from names_in([target])


def module_scope(module: Module) -> Scope:
    """The module's names. A definition wins over a prototype, and an alias gives its aliasee."""
    scope = Scope()
    for function in sorted(module.functions, key=lambda node: not node.is_prototype):
        scope.declare(function.name, function)
    for variable in sorted(module.variables, key=lambda node: node.link_directive != ".extern"):
        scope.declare(variable.name, variable)
    for node in module.body:
        if isinstance(node, Alias) and (aliasee := scope.find(node.aliasee)):
            scope.declare(node.name, aliasee)
    return scope


def function_scope(function: Function, outer: Scope | None) -> Scope:
    """A new scope for the function's body, in which only the parameters are declared so far."""
    head = Scope(outer)
    for parameter in [*function.return_params, *function.parameters]:
        head.declare(parameter.name, parameter)
    return Scope(head)


def places_in(function: Function, outer: Scope | None = None) -> list[Place]:
    return places_of(function.body or (), function_scope(function, outer))


def places_of(body: Iterable[Statement], scope: Scope) -> list[Place]:
    """The statements in order, declared in `scope`. A block comes before those that it holds."""
    places: list[Place] = []
    _place_block(body, scope, places)
    return places


def _place_block(body: Iterable[Statement], scope: Scope, places: list[Place]) -> None:
    for node in body:
        position = len(places)
        places.append(Place(node, scope, position))
        if isinstance(node, Instruction):
            continue
        if isinstance(node, Block):
            _place_block(node.body, Scope(scope), places)
        elif name := declared_name(node):
            repeats = isinstance(node, Function) and isinstance(scope.find(name), Function)
            if not repeats:
                scope.declare(name, node, position)

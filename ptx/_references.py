"""Resolves the names in a function to what they stand for, by PTX's rules of scope."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ._nodes.base import Operand, Statement
from ._nodes.expressions import Number
from ._nodes.functions import Alias, CallPrototype, Function
from ._nodes.kinds import FunctionDeclarationKind as Kind
from ._nodes.module import Module
from ._nodes.operands import Name
from ._nodes.statements import Block, Instruction, Label, TargetList
from ._nodes.variables import Variable

_MOST_INDEX_DIGITS = 10


class Scope:
    """The names that a module or a block declares."""

    def __init__(self, outer: Scope | None = None) -> None:
        self._outer = outer
        self._names: dict[str, Statement] = {}
        self._ranges: dict[str, Variable] = {}

    def declare(self, name: str, node: Statement) -> None:
        if isinstance(node, Variable) and node.count is not None:
            self._ranges[name] = node
        else:
            self._names[name] = node

    def find(self, name: str) -> Statement | None:
        scope: Scope | None = self
        while scope:
            node = scope._names.get(name) or scope._find_in_ranges(name)
            if node:
                return node
            scope = scope._outer
        return None

    def _find_in_ranges(self, name: str) -> Variable | None:
        prefix = name.rstrip("0123456789")
        index = name[len(prefix) :]
        node = self._ranges.get(prefix)
        if node and 0 < len(index) <= _MOST_INDEX_DIGITS and int(index) < node.copies:
            return node
        return None


def module_scope(module: Module) -> Scope:
    """A definition wins over a prototype or an `.extern`, and an alias stands for its aliasee."""
    scope = Scope()
    for function in sorted(module.functions, key=lambda node: not node.is_prototype):
        scope.declare(function.name, function)
    for variable in sorted(module.variables, key=lambda node: node.link_directive != ".extern"):
        scope.declare(variable.name, variable)
    for node in module.body:
        if isinstance(node, Alias) and (aliasee := scope.find(node.aliasee)):
            scope.declare(node.name, aliasee)
    return scope


def names_in(operands: Iterable[Operand]) -> Iterator[str]:
    for operand in operands:
        if isinstance(operand, Name):
            yield operand.name
        elif not isinstance(operand, Number):
            yield from names_in(c for c in operand.children() if isinstance(c, Operand))


@dataclass
class References:
    """What one function declares and names. Variables are keyed by `id`: their names can repeat."""

    function: Function
    declared: list[Variable] = field(default_factory=list)
    variables: dict[int, Variable] = field(default_factory=dict)
    callees: dict[str, Function] = field(default_factory=dict)
    calls_indirectly: bool = False


def references(function: Function, outer: Scope) -> References:
    scope = Scope(outer)
    for parameter in function.return_params + function.parameters:
        scope.declare(parameter.name, parameter)
    found = References(function)
    _read_block(function.body or [], Scope(scope), found)
    return found


def _read_block(body: list[Statement], scope: Scope, found: References) -> None:
    for node in body:  # a label is known in its whole block, a variable only after its declaration
        if isinstance(node, Label):
            scope.declare(node.name, node)
        elif isinstance(node, (TargetList, CallPrototype)):
            scope.declare(node.label, node)
    for node in body:
        if isinstance(node, Instruction):
            _read_instruction(node, scope, found)
        elif isinstance(node, Block):
            _read_block(node.body, Scope(scope), found)
        elif isinstance(node, Variable):
            scope.declare(node.name, node)
            found.declared.append(node)
        elif isinstance(node, Function) and not isinstance(scope.find(node.name), Function):
            scope.declare(node.name, node)


def _read_instruction(node: Instruction, scope: Scope, found: References) -> None:
    for name in names_in(node.operands):
        variable = scope.find(name)
        if isinstance(variable, Variable) and variable.kind not in (Kind.REG, Kind.PARAM):
            found.variables[id(variable)] = variable
    if node.opcode != "call":
        return
    callee, *listed = [scope.find(name.name) for name in node.operands if isinstance(name, Name)]
    found.calls_indirectly |= not isinstance(callee, Function)
    candidates = [callee, *(scope.find(name) for table in listed for name in _targets(table))]
    found.callees.update({f.name: f for f in candidates if isinstance(f, Function)})


def _targets(table: Statement | None) -> Iterator[str]:
    """The names in the `.calltargets` or the array that an indirect call gives as its last."""
    if isinstance(table, Variable) and table.initializer:
        yield from names_in([table.initializer])
    elif isinstance(table, TargetList):
        yield from names_in(table.targets)

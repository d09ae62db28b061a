"""The variables that a function uses and the functions that it calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from .._nodes.base import Statement
from .._nodes.functions import Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Name
from .._nodes.statements import Instruction, TargetList
from .._nodes.variables import Variable
from .mentions import names_in
from .scopes import Place, Scope, names_labels, places_in

_NOT_MEMORY = (Kind.REG, Kind.PARAM)


@dataclass
class References:
    """What one function declares and names. Nodes are keyed by `id`: their names can repeat.

    `callees` holds functions, and the tables that indirect calls give as their targets. A table
    is left unread, since every call in a module may name the same one.
    """

    function: Function
    declared: list[Variable] = field(default_factory=list)
    variables: dict[int, Variable] = field(default_factory=dict)
    callees: dict[int, Statement] = field(default_factory=dict)
    calls_indirectly: bool = False


def references(function: Function, outer: Scope) -> References:
    found = References(function)
    for place in places_in(function, outer):
        node = place.statement
        if isinstance(node, Instruction) and not names_labels(node):
            _read_instruction(node, place, found)
        elif isinstance(node, Variable) and node.kind not in _NOT_MEMORY:
            found.declared.append(node)
    return found


def _read_instruction(node: Instruction, place: Place, found: References) -> None:
    for variable in map(place.find, names_in(node.operands)):
        if isinstance(variable, Variable) and variable.kind not in _NOT_MEMORY:
            found.variables[id(variable)] = variable
    if node.opcode != "call":
        return
    callee, *tables = [place.find(name.name) for name in node.operands if isinstance(name, Name)]
    if isinstance(callee, Function):
        found.callees[id(callee)] = callee
    else:
        found.calls_indirectly = True
    found.callees.update({id(table): table for table in tables if table})


def functions_in(table: Statement, scope: Scope) -> Iterator[Function]:
    """The functions in the `.calltargets` list or the array that an indirect call names."""
    listed: Iterable[object] = ()
    if isinstance(table, Variable):
        listed = [table.initializer]
    elif isinstance(table, TargetList):
        listed = table.targets
    return (node for node in map(scope.find, names_in(listed)) if isinstance(node, Function))

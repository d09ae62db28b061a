"""The words that an instruction or an operand mentions, whatever they stand for.

A node that was built by hand may hold text where a parsed one holds nodes, such as the opcode
"add.s32" or the operand "[%rd1+4]". It counts as what it prints as.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from .._nodes.base import Operand, Statement
from .._nodes.expressions import Number
from .._nodes.functions import Alias
from .._nodes.operands import Field, Name
from .._nodes.spelling import IDENTIFIER
from .._nodes.statements import Instruction, TargetList
from .._nodes.variables import Variable

_NAME_IN_TEXT = re.compile(rf"(?<![\w$.])(?!WARP_SZ\b){IDENTIFIER}", re.ASCII)
_FIELDS_OF_SYNTAX = frozenset({"operator", "prefix", "type", "unified", "negated"})


def opcode_of(instruction: Instruction) -> str:
    return instruction.opcode.partition(".")[0]


def names_in(operands: Iterable[object]) -> Iterator[str]:
    """Each name in these operands, in order and without its selector."""
    for operand in operands:
        if isinstance(operand, Name):
            yield operand.name.partition(".")[0] or operand.name  # a section's name starts with "."
        elif isinstance(operand, Operand):
            if not isinstance(operand, (Number, Field)):  # a field's value is a keyword
                fields = [field for field in operand._fields if field not in _FIELDS_OF_SYNTAX]
                yield from names_in([getattr(operand, field) for field in fields])
        elif isinstance(operand, (tuple, list)):
            yield from names_in(operand)
        elif operand:
            yield from _NAME_IN_TEXT.findall(str(operand))


def names_used_by(node: Statement) -> Iterable[str]:
    """The names that a statement uses itself, without those of the statements inside it."""
    if isinstance(node, Instruction):
        return names_in([node.guard, *node.operands])
    if isinstance(node, Variable):
        return names_in([node.initializer])
    if isinstance(node, TargetList):
        return names_in(node.targets)
    return (node.name, node.aliasee) if isinstance(node, Alias) else ()

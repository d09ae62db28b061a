"""An instruction, from its guard to its semicolon."""

from __future__ import annotations

from .._nodes.declaring import unchecked
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Guard
from .._nodes.statements import Instruction
from .lexer import DOTTED, NAME, Lexer
from .operands import call_operands, name, operands
from .variables import STATE_SPACES

# After an opcode, one of these means that a semicolon is missing. Other dotted words are modifiers.
_NEVER_MODIFIERS = frozenset(
    {*Kind, ".common", ".extern", ".visible", ".managed", ".ptr", ".unified"}
    - {*STATE_SPACES, ".alias", ".version"}
    | {".reg"}
)


def guard(lexer: Lexer) -> Guard:
    lexer.expect("@")
    negated = lexer.accept("!")
    return unchecked(Guard)(name(lexer), negated)


def modifiers(lexer: Lexer) -> tuple[str, ...]:
    found = []
    while lexer.kind == DOTTED:
        if lexer.token in _NEVER_MODIFIERS:
            raise lexer.unexpected("';'")
        found.append(lexer.take())
    return tuple(found)


def prefixed_instruction(lexer: Lexer) -> Instruction:
    condition = guard(lexer) if lexer.token == "@" else None
    lexer.accept("\\")  # ptxas ignores a backslash here, and inline assembly may leave one
    node = instruction(lexer, lexer.expect_kind(NAME, "an opcode"))
    node.guard = condition
    return node


def instruction(lexer: Lexer, opcode: str) -> Instruction:
    """The rest of an instruction whose opcode has been taken."""
    node = unchecked(Instruction)(opcode, modifiers(lexer))
    node.operands = call_operands(lexer) if opcode == "call" else operands(lexer)
    if not lexer.accept(";"):
        raise lexer.unexpected("',' or ';'")
    return node

"""Reads compilers' commonest statements with one regex match each, instead of token by token.

A module spells few distinct mnemonics and operands, so the grammar reads each spelling once and
its node is shared. Whatever is declined here, errors included, is left to the grammar.
"""

from __future__ import annotations

import re

from .._errors import ParseError
from .._layout import TYPE_SIZES
from .._nodes.base import Operand, Statement
from .._nodes.debug import Loc
from .._nodes.declaring import unchecked
from .._nodes.operands import Address, Guard, Name, Offset, Vector
from .._nodes.spelling import IDENTIFIER, RESERVED_NAMES
from .._nodes.statements import Instruction, Label
from .._nodes.variables import Variable
from .expressions import DECIMAL, PLAIN_NUMBER, plain_number
from .instructions import guard, modifiers
from .lexer import END, GAP, Lexer
from .operands import named, operand
from .variables import STATE_SPACES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_STATEMENT = re.compile(
    rf"""({GAP})(?:
      (?:(@!?[\w%$]+)[ \t]+)?([a-z][\w.]*(?:::[\w.:]+)?)(?:[ \t]([-+\w%$ \t,.!\[\]{{}}]*))?;
    | ({IDENTIFIER}):(?={GAP}(?:[\w$@{{}}]|\.loc))
    | (\.loc[\w$ \t,+]*)(?=\n|//)(?={GAP}[A-Za-z$@.{{}}])
    | (\.(?:reg|param)[ \t]+\.\w+[ \t]+[\w%$]+(?:<\d+>)?);
    )""",
    re.ASCII | re.VERBOSE,
)
_NAME = re.compile(IDENTIFIER, re.ASCII)
_ADDRESS = re.compile(rf"\[ ?({IDENTIFIER})(?: ?\+ ?(-?{DECIMAL}))? ?\]", re.ASCII)
_NUMBER = re.compile(PLAIN_NUMBER)
_PLACE = rf"[ \t]+({DECIMAL})" * 3
_LOC = re.compile(
    rf"\.loc{_PLACE}(?:, function_name ([$L][\w$]+)(?:\+({DECIMAL}))?, inlined_at{_PLACE})?[ \t]*",
    re.ASCII,
)
_DECLARATION = re.compile(rf"(\S+)\s+(\S+)\s+({IDENTIFIER})(?:<({DECIMAL})>)?", re.ASCII)
_OUTSIDE_BRACKETS = re.compile(r"(?:[^,{\[]|\{[^{}]*\}|\[[^\[\]]*\])+")
_MOST_OPERATORS = 2  # a real expression counts towards the limit on nesting, so it is not shared
_instruction, _loc = unchecked(Instruction), unchecked(Loc)


class _Declined(Exception):
    pass


class _Memo(dict[str, "Any"]):
    def __init__(self, read: Callable[[str], object]) -> None:
        self._read = read

    def __missing__(self, spelling: str) -> object:
        value = self[spelling] = self._read(spelling)
        return value


class _Operands(dict[str, Operand]):
    def __missing__(self, spelling: str) -> Operand:
        bare = spelling.strip()
        node = self[spelling] = self._read(bare) if bare == spelling else self[bare]
        return node

    def _read(self, text: str) -> Operand:
        if _NAME.fullmatch(text) and text not in RESERVED_NAMES:
            return named(text)
        if _NUMBER.fullmatch(text):
            return plain_number(text)
        if match := _ADDRESS.fullmatch(text):
            base = self[match[1]]
            if isinstance(base, Name):
                return unchecked(Address)(base, self[match[2]] if match[2] else None)
        if text.startswith("{") and text.endswith("}") and text.count("{") == 1:
            elements = tuple(map(self.__getitem__, text[1:-1].split(",")))
            if all(isinstance(element, Name) for element in elements):
                return unchecked(Vector)(elements)
        if sum(map(text.count, "+-!")) > _MOST_OPERATORS:
            raise _Declined
        node: Operand = _read_whole(text, operand)
        return node


class Shortcuts:
    """Holds the nodes that the bodies of one module share."""

    def __init__(self) -> None:
        self._guards: dict[str, Guard] = _Memo(lambda text: _read_whole(text, guard))
        self._mnemonics: dict[str, tuple[str, tuple[str, ...]]] = _Memo(_mnemonic)
        self._operands = _Operands()
        self._locs: dict[str, tuple[Any, ...]] = _Memo(_loc_fields)
        self._declarations: dict[str, tuple[Any, ...]] = _Memo(_declaration_fields)

    def take_statements(self, lexer: Lexer, body: list[Statement]) -> None:
        lexer.take_run(_STATEMENT, self._statement, body)

    def _statement(
        self,
        _gap: str,
        condition: str | None,
        mnemonic: str | None,
        operands: str | None,
        label: str | None,
        place: str | None,
        declaration: str,
    ) -> Statement | None:
        try:
            if mnemonic:
                opcode, suffixes = self._mnemonics[mnemonic]
                if not operands:
                    spellings = []
                elif "{" in operands:
                    spellings = _split_outside_brackets(operands)
                else:
                    spellings = operands.split(",")
                nodes = [*map(self._operands.__getitem__, spellings)]
                guarded_by = self._guards[condition] if condition else None
                return _instruction(opcode, suffixes, nodes, guarded_by)
            if place:
                return _loc(*self._locs[place])
            if label:
                return None if label in RESERVED_NAMES else unchecked(Label)(label)
            kind, element_type, name, count = self._declarations[declaration]
            return unchecked(Variable)(kind, element_type, name, (), [], 1, count)
        except _Declined:
            return None


def _read_whole(text: str, parse: Callable[[Lexer], Any]) -> Any:
    lexer = Lexer(text)
    try:
        result = parse(lexer)
    except ParseError:
        raise _Declined from None
    if lexer.kind != END:
        raise _Declined
    return result


def _mnemonic(text: str) -> object:
    if text.partition(".")[0] == "call":  # its operands have a grammar of their own
        raise _Declined
    return _read_whole(text, lambda lexer: (lexer.name(), modifiers(lexer)))


def _loc_fields(text: str) -> object:
    match = _LOC.fullmatch(text)
    if not match:
        raise _Declined
    place = tuple(map(int, match.group(1, 2, 3)))
    if not match[4]:
        return place
    label = named(match[4])
    function = unchecked(Offset)(label, plain_number(match[5])) if match[5] else label
    return *place, function, tuple(map(int, match.group(6, 7, 8)))


def _declaration_fields(text: str) -> object:
    match = _DECLARATION.fullmatch(text)
    if not match or match[2] not in TYPE_SIZES or match[3] in RESERVED_NAMES:
        raise _Declined
    return STATE_SPACES[match[1]], match[2], match[3], int(match[4]) if match[4] else None


def _split_outside_brackets(operands: str) -> list[str]:
    spellings = _OUTSIDE_BRACKETS.findall(operands)
    if ",".join(spellings) != operands:
        raise _Declined
    return spellings

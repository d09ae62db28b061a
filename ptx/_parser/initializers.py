"""What follows the `=` of a variable."""

from __future__ import annotations

import re

from .._nodes.base import Operand
from .._nodes.declaring import unchecked
from .._nodes.expressions import Integer
from .._nodes.operands import Aggregate, Field, Generic, Mask
from .expressions import PLAIN_NUMBER, Numbers, constant
from .lexer import INTEGER, NAME, Lexer
from .operands import displaced, name

# A table can have millions of entries, so plain numbers are read thousands at a time.
_NUMBER_RUN = rf"(?:{PLAIN_NUMBER},[ \t\n]*){{1,4096}}"


def initializer(lexer: Lexer) -> Operand:
    return _initializer(lexer, Numbers())


def _initializer(lexer: Lexer, numbers: Numbers) -> Operand:
    if lexer.token == "{":
        return _aggregate(lexer, numbers)
    if lexer.kind == NAME:
        return _symbolic(lexer, may_be_field=True)
    starts_with_integer = lexer.kind == INTEGER
    value = constant(lexer)
    if starts_with_integer and isinstance(value, Integer) and lexer.accept("("):
        masked = _symbolic(lexer, may_be_field=False) if lexer.kind == NAME else constant(lexer)
        lexer.expect(")")
        return unchecked(Mask)(value, masked)
    return value


def _symbolic(lexer: Lexer, *, may_be_field: bool) -> Operand:
    symbol = name(lexer)
    if may_be_field and lexer.accept("="):
        return unchecked(Field)(symbol.name, name(lexer) if lexer.kind == NAME else constant(lexer))
    if symbol.name == "generic" and lexer.accept("("):
        address = unchecked(Generic)(name(lexer))
        lexer.expect(")")
        return displaced(lexer, address)
    return displaced(lexer, symbol)


def _aggregate(lexer: Lexer, numbers: Numbers) -> Aggregate:
    lexer.descend()
    lexer.expect("{")
    elements: list[Operand] = []
    more = lexer.token != "}"
    while more:
        _take_numbers(lexer, numbers, elements)
        elements.append(_initializer(lexer, numbers))
        more = lexer.accept(",")
    if not lexer.accept("}"):
        raise lexer.unexpected("',' or '}'")
    lexer.depth -= 1
    return unchecked(Aggregate)(tuple(elements))


def _take_numbers(lexer: Lexer, numbers: Numbers, elements: list[Operand]) -> None:
    """Read in bulk all the entries from here on that are a plain number and a comma."""
    pattern = re.compile(_NUMBER_RUN)
    while run := pattern.match(lexer.text, lexer.start):
        elements += map(numbers.__getitem__, run[0].split(",")[:-1])
        lexer.seek(run.end())

"""The operands of instructions."""

from __future__ import annotations

import re

from .._nodes.base import Operand
from .._nodes.declaring import unchecked
from .._nodes.expressions import Unary
from .._nodes.operands import (
    Address,
    ArrayElement,
    CallList,
    CompositeAddress,
    Name,
    Offset,
    Pair,
    Register,
    Sink,
    Symbol,
    Vector,
)
from .._nodes.spelling import SELECTOR
from .expressions import constant
from .lexer import DOTTED, NAME, Lexer


def named(name: str, selector: str | None = None) -> Name:
    return unchecked(Register if name[0] == "%" else Symbol)(name, selector)


def name(lexer: Lexer) -> Name:
    return named(lexer.name())


def displaced(lexer: Lexer, base: Operand) -> Operand:
    """`base`, and the `+ constant` after it if there is one. PTX writes `+-4`, never `-4`."""
    return unchecked(Offset)(base, constant(lexer)) if lexer.accept("+") else base


def operands(lexer: Lexer) -> list[Operand]:
    """All of an ordinary instruction's operands. Only the first may be `_` or a pair."""
    if lexer.token == ";":
        return []
    first = Sink() if lexer.accept("_") else operand(lexer)
    is_plain_name = isinstance(first, Name) and first.selector is None
    if (is_plain_name or isinstance(first, (Sink, Vector))) and lexer.accept("|"):
        first = unchecked(Pair)(
            first, Sink() if is_plain_name and lexer.accept("_") else name(lexer)
        )
    return [first, *lexer.separated(operand)] if lexer.accept(",") else [first]


def call_operands(lexer: Lexer) -> list[Operand]:
    """`(results), callee, (arguments), prototype`, of which only the callee must be there."""
    found: list[Operand] = []
    if lexer.token == "(":
        found.append(_call_list(lexer))
        lexer.expect(",")
    found.append(name(lexer))
    if not lexer.accept(","):
        return found
    if lexer.token == "(":
        found.append(_call_list(lexer))
        if not lexer.accept(","):
            return found
    return [*found, name(lexer)]


def operand(lexer: Lexer) -> Operand:
    if lexer.kind == NAME:
        base = _selected(lexer)
        if base.selector:
            return base
        return _array_element(lexer, base) if lexer.token == "[" else displaced(lexer, base)
    if lexer.token == "[":
        return _address(lexer)
    if lexer.token == "{":
        return _vector(lexer)
    if lexer.token in ("!", "-") and lexer.name_follows():
        operator = lexer.take()
        return unchecked(Unary)(operator, name(lexer) if operator == "!" else _selected(lexer))
    return constant(lexer)


def _sink_or_constant(lexer: Lexer) -> Operand:
    return Sink() if lexer.accept("_") else constant(lexer)


def _selected(lexer: Lexer) -> Name:
    identifier = lexer.name()
    if lexer.kind == DOTTED and re.fullmatch(SELECTOR, lexer.token):
        return named(identifier, lexer.take())
    return named(identifier)


def _vector(lexer: Lexer) -> Vector:
    lexer.expect("{")
    elements = lexer.separated(_vector_element)
    lexer.expect("}")
    return unchecked(Vector)(tuple(elements))


def _vector_element(lexer: Lexer) -> Operand:
    return _selected(lexer) if lexer.kind == NAME else _sink_or_constant(lexer)


def _call_list(lexer: Lexer) -> CallList:
    lexer.expect("(")
    elements = [] if lexer.token == ")" else lexer.separated(_call_element)
    lexer.expect(")")
    return unchecked(CallList)(tuple(elements))


def _call_element(lexer: Lexer) -> Operand:
    return name(lexer) if lexer.kind == NAME else _sink_or_constant(lexer)


def _array_element(lexer: Lexer, array: Name) -> ArrayElement:
    lexer.expect("[")
    index = displaced(lexer, name(lexer)) if lexer.kind == NAME else constant(lexer)
    lexer.expect("]")
    return unchecked(ArrayElement)(array, index, lexer.accept(".unified"))


def _address(lexer: Lexer) -> Operand:
    lexer.expect("[")
    base = name(lexer) if lexer.kind == NAME else None
    if base and lexer.token == ",":
        return _composite_address(lexer, base)
    if base and lexer.token == "-":
        raise lexer.error("PTX writes a negative offset as '+-4', not '-4'")
    offset = constant(lexer) if base is None or lexer.accept("+") else None
    lexer.expect("]")
    return unchecked(Address)(base, offset, lexer.accept(".unified"))


def _composite_address(lexer: Lexer, handle: Name) -> CompositeAddress:
    """Names, then vectors. How many of each depends on the instruction, and grows with the ISA."""
    elements: list[Operand] = [handle]
    while lexer.accept(","):
        vectors_begun = lexer.token == "{" or isinstance(elements[-1], Vector)
        elements.append(_vector(lexer) if vectors_begun else name(lexer))
    lexer.expect("]")
    return unchecked(CompositeAddress)(tuple(elements))

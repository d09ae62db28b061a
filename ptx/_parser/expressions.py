"""Numbers and constant expressions."""

from __future__ import annotations

import struct

from .._layout import TYPE_SIZES
from .._nodes.base import Operand
from .._nodes.declaring import unchecked
from .._nodes.expressions import (
    BINARY_PRECEDENCE,
    Binary,
    Cast,
    Conditional,
    Float,
    Group,
    Integer,
    Unary,
)
from .lexer import FLOAT, INTEGER, Lexer

_LONGEST_INTEGER = 1000  # characters; Python converts longer ones slowly, or refuses to
_MOST_SHARED_NUMBERS = 2**16
_WARP_SIZE = 32
_SINGLE_BITS = ("0f", "0F")
_DOUBLE_BITS = ("0d", "0D")
_UNARY_OPERATORS = frozenset("+-!~")

# The forms of number that compilers write, for the shortcuts that match text in bulk.
DECIMAL = r"(?:[1-9][0-9]{0,19}|0)"
PLAIN_NUMBER = r"(?:-?[1-9][0-9]{0,19}|0(?:x[0-9a-fA-F]{1,16}|f[0-9a-fA-F]{8}|d[0-9a-fA-F]{16})?)"


class Numbers(dict[str, Operand]):
    """One node for each spelling of a plain number."""

    def __missing__(self, spelling: str) -> Operand:
        if len(self) > _MOST_SHARED_NUMBERS:  # a table of distinct values would only fill memory
            self.clear()
        number = self[spelling] = plain_number(spelling.strip())
        return number


def plain_number(spelling: str) -> Operand:
    """The node for text that matches `PLAIN_NUMBER`."""
    if spelling[0] != "0":
        return unchecked(Integer)(int(spelling))
    return (float_literal if spelling.startswith(("0f", "0d")) else integer_literal)(spelling)


def integer_literal(spelling: str) -> Integer:
    digits = spelling.removesuffix("U")
    if digits == "WARP_SZ":
        value = _WARP_SIZE
    else:
        octal = digits[0] == "0" and digits.isdigit()
        value = int(digits, 8 if octal else 0)
    return unchecked(Integer)(value, None if spelling == str(value) else spelling)


def float_literal(spelling: str) -> Float:
    if not spelling.startswith(_SINGLE_BITS + _DOUBLE_BITS):
        return unchecked(Float)(float(spelling), spelling)
    layout = ">f" if spelling.startswith(_SINGLE_BITS) else ">d"
    return unchecked(Float)(struct.unpack(layout, bytes.fromhex(spelling[2:]))[0], spelling)


def negated(operand: Operand) -> Operand:
    """`-operand`. People read `-4` as one number, so the tree does too."""
    if isinstance(operand, Integer) and operand.value > 0:
        return unchecked(Integer)(-operand.value, operand.spelling and "-" + operand.spelling)
    if isinstance(operand, Float) and operand.spelling and operand.spelling[0] != "-":
        return unchecked(Float)(-operand.value, "-" + operand.spelling)
    return unchecked(Unary)("-", operand)


def integer(lexer: Lexer) -> Integer:
    if lexer.kind != INTEGER:
        raise lexer.unexpected("an integer")
    if len(lexer.token) > _LONGEST_INTEGER:
        raise lexer.error(f"this integer is longer than the limit of {_LONGEST_INTEGER} digits")
    return integer_literal(lexer.take())


def natural(lexer: Lexer) -> int:
    """An integer where PTX takes neither a sign nor an expression."""
    return integer(lexer).value


def constant(lexer: Lexer) -> Operand:
    """An expression, or `0f` bits, which may stand alone but not beside an operator."""
    if lexer.kind == FLOAT and lexer.token.startswith(_SINGLE_BITS):
        return float_literal(lexer.take())
    # Each operator may make the tree one deeper, so each counts towards the limit on nesting.
    depth = lexer.depth
    value = _conditional(lexer)
    lexer.depth = depth
    return value


def _conditional(lexer: Lexer) -> Operand:
    condition = _binary(lexer, 0)
    if lexer.token != "?":
        return condition
    lexer.descend()
    lexer.take()
    if_true = _conditional(lexer)
    lexer.expect(":")
    return unchecked(Conditional)(condition, if_true, _conditional(lexer))


def _binary(lexer: Lexer, above: int) -> Operand:
    left = _unary(lexer)
    while (level := BINARY_PRECEDENCE.get(lexer.token, 0)) > above:
        lexer.descend()
        left = unchecked(Binary)(lexer.take(), left, _binary(lexer, level))
    return left


def _unary(lexer: Lexer) -> Operand:
    if lexer.kind == INTEGER:
        return integer(lexer)
    if lexer.kind == FLOAT:
        if lexer.token.startswith(_SINGLE_BITS):
            raise lexer.error("a 0f literal needs parentheses to be part of an expression")
        return float_literal(lexer.take())
    if lexer.token in _UNARY_OPERATORS:
        lexer.descend()
        operator, operand = lexer.take(), _unary(lexer)
        return negated(operand) if operator == "-" else unchecked(Unary)(operator, operand)
    if lexer.token != "(":
        raise lexer.unexpected("a value")
    lexer.descend()
    lexer.take()
    if lexer.token in TYPE_SIZES:
        cast = lexer.take()
        lexer.expect(")")
        return unchecked(Cast)(cast, _unary(lexer))
    inner = constant(lexer) if lexer.token.startswith(_SINGLE_BITS) else _conditional(lexer)
    lexer.expect(")")
    return unchecked(Group)(inner)

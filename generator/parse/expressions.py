"""Constant expressions, with C's integer rules."""

import math
import operator
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from pycparser import c_ast

from ..errors import Inexpressible
from ..model.declarations import (
    CHAR,
    VOID,
    Array,
    Enum,
    Header,
    Pointer,
    Primitive,
    Record,
    Type,
)
from ..model.layout import layout, record_layout
from ..model.primitives import Traits, traits
from .literals import text_of

INT, SIZE = Primitive("int"), Primitive("size_t")
HUGE = Primitive("__int128")  # gcc's type for a decimal number that `long long` cannot hold
_NOT_CONSTANT = "it is not a constant"
_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,19})(u?l{0,2}|l{1,2}u)")
_COMPARISONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
_ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_UNARY = {"+": operator.pos, "-": operator.neg, "~": operator.invert}


@dataclass(frozen=True)
class Value:
    number: Any  # an int, a float, a text's bytes, or a Compound
    type: Type


def integer_literal(text: str) -> tuple[int, list[Primitive]]:
    """A literal's value and its possible types. C gives it the first that holds the value."""
    match = _INTEGER.fullmatch(text.lower())
    if not match:
        raise Inexpressible(f"{text} is no integer that C can hold")
    digits, suffix = match.groups()
    number = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
    signs = ["unsigned "] if "u" in suffix else ["", "unsigned "] if digits[0] == "0" else [""]
    ranks = ["int", "long", "long long"][suffix.count("l") :]
    types = [Primitive(sign + rank) for rank in ranks for sign in signs]
    return number, types + [HUGE] * (signs == [""] and number < 2**64)


def _single(exact: Fraction | float) -> float:
    """The nearest `float`. Rounds to odd first, since two roundings to nearest can be wrong."""
    double = float(exact)
    if double != exact and not struct.pack("<d", double)[0] & 1:
        double = math.nextafter(double, math.inf if exact > double else -math.inf)
    return float(struct.unpack("<f", struct.pack("<f", double))[0])


def _exact(text: str) -> Fraction:
    """The exact value of a floating literal that has no suffix."""
    is_hexadecimal = text.startswith("0x")
    digits, _, exponent = text.removeprefix("0x").partition("p" if is_hexadecimal else "e")
    if abs(int(exponent or 0)) > 5000:
        raise Inexpressible("its exponent is out of range")
    if not is_hexadecimal:
        return Fraction(text)
    whole, _, fraction = digits.partition(".")
    return int(whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))


def member_path(type: Type, name: str, header: Header) -> tuple[int, ...]:
    """The index of a field, after those of the anonymous members that it is in."""
    record = header.declaration_of(type)
    for index, member in enumerate(record.fields if isinstance(record, Record) else ()):
        if member.name == name:
            return (index,)
        inner = None if member.name else header.declaration_of(member.type)
        if isinstance(inner, Record) and any(each.name == name for each in header.members(inner)):
            return index, *member_path(member.type, name, header)
    raise Inexpressible(f"there is no field {name}")


class Evaluator:
    """`read_compound` gives the value of `(type){...}`. In an `#if`, `int_type` has 64 bits."""

    def __init__(
        self,
        header: Header,
        read_type: Callable[[Any], Type],
        read_compound: Callable[[Any], Value] | None = None,
        int_type: Primitive = INT,
    ) -> None:
        self._header, self._read_type, self._read_compound = header, read_type, read_compound
        self._int = int_type
        self._skipping = False  # in an operand that is not evaluated, where only its type counts
        self.known: dict[str, Value] = {}

    def integer(self, node: Any) -> int:
        number = self.evaluate(node).number
        if not isinstance(number, int):
            raise Inexpressible("it needs an integer constant")
        return number

    def evaluate(self, node: Any) -> Value:
        try:
            return self._evaluate(node)
        except (ArithmeticError, TypeError, ValueError, RecursionError) as error:
            raise Inexpressible(f"{_NOT_CONSTANT} ({error})") from None

    def _evaluate(self, node: Any) -> Value:
        match node:
            case c_ast.Constant():
                return self._literal(node.type, node.value)
            case c_ast.ID() if node.name in self.known:
                return self.known[node.name]
            case c_ast.ID():
                raise Inexpressible(f"{node.name} is not a constant")
            case c_ast.Cast():
                return self.convert(self._evaluate(node.expr).number, self._read_type(node.to_type))
            case c_ast.CompoundLiteral() if self._read_compound:
                return self._read_compound(node)
            case c_ast.UnaryOp(op="sizeof" | "_Alignof" | "alignof"):
                return Value(self._measure(node.op, node.expr), SIZE)
            case c_ast.UnaryOp():
                return self._unary(node.op, node.expr)
            case c_ast.BinaryOp():
                return self._binary(node.op, self._evaluate(node.left), node.right)
            case c_ast.FuncCall(name=c_ast.ID(name="offsetof")):
                record, member = node.args.exprs
                return Value(self._part(self._read_type(record), member)[1], SIZE)
            case c_ast.TernaryOp():
                holds = self._is_true(self._evaluate(node.cond))
                yes, no = self._operand(node.iftrue, holds), self._operand(node.iffalse, not holds)
                return self.convert((yes if holds else no).number, self._common(yes, no))
        raise Inexpressible(_NOT_CONSTANT)

    def _operand(self, node: Any, is_evaluated: bool) -> Value:
        before, self._skipping = self._skipping, self._skipping or not is_evaluated
        try:
            return self._evaluate(node)
        finally:
            self._skipping = before

    def _undefined(self, type: Type, reason: str) -> Value:
        if not self._skipping:
            raise Inexpressible(reason)
        return self.convert(0, type)

    def _is_true(self, value: Value) -> bool:
        if isinstance(value.number, dict):
            raise Inexpressible(_NOT_CONSTANT)
        return bool(value.number != 0)

    def _literal(self, kind: str, text: str) -> Value:
        if text in ("true", "false"):
            return self.known.get(text) or Value(int(text == "true"), INT)
        if text[-1] == "'":  # `with_plain_literals` has made numbers of all portable characters
            raise Inexpressible("compilers disagree on the value of its character")
        if text[-1] == '"':
            data = text_of(text)
            return Value(data, Array(CHAR, len(data) + 1))
        if kind == "long double":
            raise Inexpressible("ctypes has no portable long double")
        if kind in ("float", "double"):
            return self.convert(_exact(text.lower().removesuffix("f")), Primitive(kind))
        number, types = integer_literal(text)
        for type in types:
            if self.convert(number, type).number == number:
                return Value(number, type)
        raise Inexpressible(f"{text} fits no integer type")

    def _primitive(self, type: Type) -> Primitive:
        declared = self._header.declaration_of(type)
        resolved = declared.type if isinstance(declared, Enum) else self._header.resolve(type)
        if not isinstance(resolved, Primitive) or resolved == VOID:
            raise Inexpressible(_NOT_CONSTANT)
        return resolved

    def _traits(self, type: Type) -> Traits:
        if type == HUGE:
            return Traits("", 16)
        return traits(self._primitive(type), self._header.platform)

    def convert(self, number: Any, type: Type) -> Value:
        is_pointer = isinstance(self._header.resolve(type), Pointer)
        if is_pointer and isinstance(number, int | bytes):
            return Value(number if isinstance(number, bytes) else number % 2**64, type)
        if isinstance(number, bytes | dict):
            raise Inexpressible(_NOT_CONSTANT)
        own, name = self._traits(type), self._primitive(type).name
        if own.is_float:
            try:
                return Value(_single(number) if own.size == 4 else float(number), type)
            except OverflowError:
                return self._undefined(type, f"it is too large for a {name}")
        if name == "bool":
            return Value(int(bool(number)), type)
        span = 1 << own.size * 8
        lowest = -span // 2 if own.signed else 0
        if isinstance(number, float) and not lowest - 1 < number < lowest + span:
            return self._undefined(type, f"{number} does not fit {name}")
        wrapped = (int(number) - lowest) % span + lowest
        self._header.may_differ_on_arm |= name == "char" and wrapped < 0
        return Value(wrapped, type)

    def promoted(self, value: Value) -> Type:
        return INT if self._traits(value.type).size < 4 else value.type

    def _common(self, left: Value, right: Value) -> Type:
        def rank(type: Type) -> tuple[bool, int, bool]:
            own = self._traits(type)
            return own.is_float, own.size, not own.signed

        return max(self.promoted(left), self.promoted(right), key=rank)

    def _part(self, type: Type, node: Any) -> tuple[Type, int]:
        """The type and the offset of what `a`, `a.b` or `a[1]` names inside a `type`."""
        if isinstance(node, c_ast.ArrayRef):
            outer, offset = self._part(type, node.name)
            if not isinstance(array := self._header.resolve(outer), Array):
                raise Inexpressible(_NOT_CONSTANT)
            step = layout(array.element, self._header).size
            return array.element, offset + step * self.integer(node.subscript)
        offset = 0
        if isinstance(node, c_ast.StructRef):
            (type, offset), node = self._part(type, node.name), node.field
        for index in member_path(type, getattr(node, "name", ""), self._header):
            record = self._header.declaration_of(type)
            if not isinstance(record, Record) or record.fields[index].width is not None:
                raise Inexpressible("a bit-field has neither a size nor an offset")
            offset += record_layout(record, self._header).offsets[index]
            type = record.fields[index].type
        return type, offset

    def _measure(self, op: str, node: Any) -> int:
        if isinstance(node, c_ast.Typename):
            type = self._read_type(node)
        elif op != "sizeof":
            raise Inexpressible("the alignment of a value is not always that of its type")
        elif isinstance(node, c_ast.StructRef) and node.type == "->":  # sizeof(((T *)0)->member)
            pointer = self._header.resolve(self._evaluate(node.name).type)
            type = self._part(getattr(pointer, "target", VOID), node.field)[0]
        elif isinstance(node, c_ast.ArrayRef):  # as in `sizeof(table) / sizeof(table[0])`
            array = self._header.resolve(self._evaluate(node.name).type)
            type = array.element if isinstance(array, Array) else VOID
        elif (type := self._operand(node, False).type) == HUGE:
            return self._traits(type).size
        found = layout(type, self._header)
        return found.size if op == "sizeof" else found.align

    def _unary(self, op: str, node: Any) -> Value:
        value = self._evaluate(node)
        if op == "!":
            return Value(int(not self._is_true(value)), self._int)
        if op not in _UNARY:
            raise Inexpressible(_NOT_CONSTANT)
        type = self.promoted(value)
        return self.convert(_UNARY[op](value.number), type)  # type: ignore[operator]

    def _binary(self, op: str, left: Value, right_node: Any) -> Value:
        if op in ("&&", "||"):
            decided = self._is_true(left) == (op == "||")
            last = self._operand(right_node, not decided)
            return Value(int(self._is_true(left if decided else last)), self._int)
        right = self._evaluate(right_node)
        if op in ("<<", ">>"):
            type = self.promoted(left)
            if not 0 <= right.number < self._traits(type).size * 8:
                return self._undefined(type, "it shifts by more than the width of its type")
            shift = operator.lshift if op == "<<" else operator.rshift
            return self.convert(shift(left.number, right.number), type)
        type = self._common(left, right)
        a, b = self.convert(left.number, type).number, self.convert(right.number, type).number
        if op in _COMPARISONS:
            return Value(int(_COMPARISONS[op](a, b)), self._int)
        if op in _ARITHMETIC:
            return self.convert(_ARITHMETIC[op](a, b), type)
        if not b:
            return self._undefined(type, "it divides by zero")
        if isinstance(a, float) and op == "%":
            raise Inexpressible(_NOT_CONSTANT)
        if isinstance(a, float):
            return self.convert(a / b, type)
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)  # C rounds towards zero
        return self.convert(quotient if op == "/" else a - quotient * b, type)

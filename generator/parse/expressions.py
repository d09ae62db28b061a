"""Constant expressions, with C's integer rules."""

import ast
import operator
import re
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pycparser import c_ast

from ..errors import Inexpressible
from ..model.declarations import VOID, Enum, Header, Pointer, Primitive, Record, Type
from ..model.layout import layout, record_layout
from ..model.primitives import Traits, traits

INT, SIZE = Primitive("int"), Primitive("size_t")
_NOT_CONSTANT = "it is not a constant"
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
    number: Any  # an int, a float, or a string's bytes
    type: Type


class Evaluator:
    def __init__(self, header: Header, read_type: Callable[[Any], Type]) -> None:
        self._header, self._read_type = header, read_type
        self.known: dict[str, Value] = {}

    def integer(self, node: Any) -> int:
        number = self.evaluate(node).number
        if not isinstance(number, int):
            raise Inexpressible("it needs an integer constant")
        return number

    def evaluate(self, node: Any) -> Value:
        try:
            return self._evaluate(node)
        except (ArithmeticError, TypeError, ValueError, SyntaxError, RecursionError) as error:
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
            case c_ast.UnaryOp():
                return self._unary(node.op, node.expr)
            case c_ast.BinaryOp():
                return self._binary(node.op, self._evaluate(node.left), node.right)
            case c_ast.FuncCall(name=c_ast.ID(name="offsetof")):
                record, member = node.args.exprs
                return Value(self._member(self._read_type(record), member)[1], SIZE)
            case c_ast.TernaryOp():
                yes, no = self._evaluate(node.iftrue), self._evaluate(node.iffalse)
                chosen = yes if self._evaluate(node.cond).number else no
                return self.convert(chosen.number, self._common(yes, no))
        raise Inexpressible(_NOT_CONSTANT)

    def _literal(self, kind: str, text: str) -> Value:
        if text in ("true", "false"):
            return Value(int(text == "true"), INT)
        if text[-1] == "'":
            text = text.lstrip("LuU8")
        elif text[-1] == '"' and not (text := text.removeprefix("u8")).startswith('"'):
            raise Inexpressible("it is a wide text")
        if text[0] in "\"'":
            escaped = text.encode().decode("latin-1").encode("ascii", "backslashreplace").decode()
            data = ast.literal_eval("b" + escaped)
            if kind == "string":
                return Value(data, Pointer(Primitive("char"), const=True))
            return Value(int.from_bytes(data, "big", signed=len(data) == 1), INT)
        if kind in ("float", "double"):
            digits = text.rstrip("fF")
            number = float.fromhex(digits) if "x" in text.lower() else float(digits)
            return self.convert(number, Primitive(kind))
        digits = text.lower().rstrip("ul")
        suffix = text.lower()[len(digits) :]
        number = int(digits, 8) if re.fullmatch(r"0\d+", digits) else int(digits, 0)
        signs = ["unsigned "] if "u" in suffix else ["", "unsigned "] if digits[0] == "0" else [""]
        ranks = ["int", "long", "long long"][suffix.count("l") :]
        for name in [*(sign + rank for rank in ranks for sign in signs), "unsigned long long"]:
            if self.convert(number, Primitive(name)).number == number:
                return Value(number, Primitive(name))
        raise Inexpressible(f"{text} fits no integer type")

    def _primitive(self, type: Type) -> Primitive:
        declared = self._header.declaration_of(type)
        resolved = declared.type if isinstance(declared, Enum) else self._header.resolve(type)
        if not isinstance(resolved, Primitive) or resolved == VOID:
            raise Inexpressible(_NOT_CONSTANT)
        return resolved

    def _traits(self, type: Type) -> Traits:
        return traits(self._primitive(type), self._header.platform)

    def convert(self, number: Any, type: Type) -> Value:
        if isinstance(self._header.resolve(type), Pointer):
            return Value(number if isinstance(number, bytes) else number % 2**64, type)
        if isinstance(number, bytes):
            raise Inexpressible(_NOT_CONSTANT)
        own = self._traits(type)
        if own.is_float:
            code = "f" if own.size == 4 else "d"
            return Value(struct.unpack(code, struct.pack(code, number))[0], type)
        if self._primitive(type).name == "bool":
            return Value(int(bool(number)), type)
        span = 1 << own.size * 8
        lowest = -span // 2 if own.signed else 0
        return Value((int(number) - lowest) % span + lowest, type)

    def _promoted(self, value: Value) -> Type:
        return INT if self._traits(value.type).size < 4 else value.type

    def _common(self, left: Value, right: Value) -> Type:
        def rank(type: Type) -> tuple[bool, int, bool]:
            own = self._traits(type)
            return own.is_float, own.size, not own.signed

        return max(self._promoted(left), self._promoted(right), key=rank)

    def _member(self, type: Type, name: Any) -> tuple[Type, int]:
        record = self._header.declaration_of(type)
        if isinstance(record, Record):
            offsets = record_layout(record, self._header).offsets
            for member, offset in zip(record.fields, offsets, strict=True):
                if member.name == getattr(name, "name", None):
                    return member.type, offset
        raise Inexpressible(_NOT_CONSTANT)

    def _unary(self, op: str, node: Any) -> Value:
        if op in ("sizeof", "_Alignof", "alignof"):
            if isinstance(node, c_ast.Typename):
                type = self._read_type(node)
            elif isinstance(node, c_ast.StructRef):  # sizeof(((T *)0)->member)
                pointer = self._header.resolve(self._evaluate(node.name).type)
                type = self._member(getattr(pointer, "target", VOID), node.field)[0]
            elif isinstance((value := self._evaluate(node)).number, bytes):
                return Value(len(value.number) + 1, SIZE)
            else:
                type = value.type
            found = layout(type, self._header)
            return Value(found.size if op == "sizeof" else found.align, SIZE)
        value = self._evaluate(node)
        if op == "!":
            return Value(int(not value.number), INT)
        if op not in _UNARY:
            raise Inexpressible(_NOT_CONSTANT)
        return self.convert(_UNARY[op](value.number), self._promoted(value))  # type: ignore[operator]

    def _binary(self, op: str, left: Value, right_node: Any) -> Value:
        if op in ("&&", "||"):
            decided = bool(left.number) == (op == "||")
            return Value(int(bool((left if decided else self._evaluate(right_node)).number)), INT)
        right = self._evaluate(right_node)
        if op in ("<<", ">>"):
            type = self._promoted(left)
            if not 0 <= right.number < self._traits(type).size * 8:
                raise Inexpressible("it shifts by more than the width of its type")
            shift = operator.lshift if op == "<<" else operator.rshift
            return self.convert(shift(left.number, right.number), type)
        type = self._common(left, right)
        a, b = self.convert(left.number, type).number, self.convert(right.number, type).number
        if op in _COMPARISONS:
            return Value(int(_COMPARISONS[op](a, b)), INT)
        if op in _ARITHMETIC:
            return self.convert(_ARITHMETIC[op](a, b), type)
        if isinstance(a, float):
            return self.convert(a / b, type)
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)  # C rounds towards zero
        return self.convert(quotient if op == "/" else a - quotient * b, type)

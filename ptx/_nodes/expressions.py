"""Numbers and the constant expressions made of them."""

from __future__ import annotations

import struct

from .base import Operand

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from typing_extensions import Self

_OPERATORS_LOOSEST_FIRST = (
    "||",
    "&&",
    "|",
    "^",
    "&",
    "== !=",
    "< > <= >=",
    "<< >>",
    "+ -",
    "* / %",
)
BINARY_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(_OPERATORS_LOOSEST_FIRST, start=2)
    for operator in operators.split()
}
_CONDITIONAL_PRECEDENCE = 1
_UNARY_PRECEDENCE = max(BINARY_PRECEDENCE.values()) + 1


class Number(Operand):
    """A literal. Two are equal when they print alike, so a NaN equals itself."""

    def replace(self, **changes: Any) -> Self:
        """A copy with some fields changed. A new `value` drops the old `spelling`."""
        if "value" in changes:
            changes.setdefault("spelling", None)
        return super().replace(**changes)

    def _key(self) -> object:
        return str(self)


class Integer(Number):
    """An integer literal: `-4`, `0xFF`, `017`, `0b1U` or `WARP_SZ`.

    It prints as its `spelling`. A plain decimal has none, and prints as its `value`.
    """

    value: int
    spelling: str | None = None

    def __str__(self) -> str:
        return self.spelling or str(self.value)


class Float(Number):
    """A floating-point literal: `1.5e3`, or exact bits, `0f3F800000` and `0d3FF0000000000000`.

    It prints as its `spelling`, or without one as the 64 bits of its `value`.
    """

    value: float
    spelling: str | None = None

    def __str__(self) -> str:
        if self.spelling:
            return self.spelling
        return "0d" + struct.pack(">d", self.value).hex().upper()


class Group(Operand):
    """Parentheses that were written around the expression `inner`."""

    inner: Operand

    def __str__(self) -> str:
        return f"({self.inner})"


class Unary(Operand):
    """An `operator` before one `operand`: `~1`; also a negated register, `!%p` or `-%r`."""

    operator: str
    operand: Operand

    def __str__(self) -> str:
        return self.operator + _bound(self.operand, _UNARY_PRECEDENCE)


class Cast(Operand):
    """A constant `operand` converted to a `type`: `(.u64)-1`."""

    type: str
    operand: Operand

    def __str__(self) -> str:
        return f"({self.type}){_bound(self.operand, _UNARY_PRECEDENCE)}"


class Binary(Operand):
    """An `operator` between `left` and `right`: `1 << 4`.

    The distance between two labels in a debug section is one too.
    """

    operator: str
    left: Operand
    right: Operand

    def __str__(self) -> str:
        level = BINARY_PRECEDENCE[self.operator]
        return f"{_bound(self.left, level)} {self.operator} {_bound(self.right, level + 1)}"


class Conditional(Operand):
    """A choice in a constant expression: `condition` ? `if_true` : `if_false`."""

    condition: Operand
    if_true: Operand
    if_false: Operand

    def __str__(self) -> str:
        condition = _bound(self.condition, _CONDITIONAL_PRECEDENCE + 1)
        branches = [_bound(arm, _CONDITIONAL_PRECEDENCE) for arm in (self.if_true, self.if_false)]
        return f"{condition} ? {branches[0]} : {branches[1]}"


def _bound(operand: Operand, level: int) -> str:
    """The operand's text, in parentheses if it would otherwise come apart at this level."""
    text = str(operand)
    if isinstance(operand, Binary):
        loose = BINARY_PRECEDENCE[operand.operator] < level
    elif isinstance(operand, Conditional):
        loose = level > _CONDITIONAL_PRECEDENCE
    else:  # ptxas takes exact single-precision bits in an expression only in parentheses
        loose = isinstance(operand, Float) and text.startswith(("0f", "0F"))
    return f"({text})" if loose else text

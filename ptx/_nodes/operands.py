"""What an instruction acts on, and what a variable starts as."""

from __future__ import annotations

from .base import Operand
from .expressions import Integer
from .printing import commas, literal


class Name(Operand):
    """An identifier, with its `selector` if it has one: `.x`, `.h0`, `.b3210`."""

    name: str
    selector: str | None = None

    def __str__(self) -> str:
        return self.name + self.selector if self.selector else self.name


class Register(Name):
    """A name that starts with `%`."""


class Symbol(Name):
    """Any other name: a label, function, variable, or a register declared without `%`."""


class Sink(Operand):
    """`_`, a result that is thrown away."""

    def __str__(self) -> str:
        return "_"


class Guard(Operand):
    """`@%p` or `@!%p` before an instruction."""

    predicate: Name
    negated: bool = False

    def __str__(self) -> str:
        return f"@!{self.predicate}" if self.negated else f"@{self.predicate}"


class Offset(Operand):
    """`table+4`"""

    base: Operand
    offset: Operand

    def __str__(self) -> str:
        return f"{self.base}+{self.offset}"


class Address(Operand):
    """`[%rd1]`, `[%rd1+8]`, or the absolute `[240]`, which has no base."""

    base: Name | None
    offset: Operand | None = None
    unified: bool = False

    def __str__(self) -> str:
        inside = "+".join([str(part) for part in (self.base, self.offset) if part is not None])
        return f"[{inside}].unified" if self.unified else f"[{inside}]"


class CompositeAddress(Operand):
    """A texture, surface or tensor, and a place in it: `[image, sampler, {%f1, %f2}]`."""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"[{commas(self.elements)}]"


class ArrayElement(Operand):
    """`table[%r1+1]`"""

    array: Name
    index: Operand
    unified: bool = False

    def __str__(self) -> str:
        return f"{self.array}[{self.index}]{'.unified' if self.unified else ''}"


class Vector(Operand):
    """`{%f1, %f2}`"""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"{{{commas(self.elements)}}}"


class Pair(Operand):
    """Two destinations: `%r1|%p1`."""

    first: Operand
    second: Operand

    def __str__(self) -> str:
        return f"{self.first}|{self.second}"


class CallList(Operand):
    """The results or the arguments of a `call`: `(param0, param1)`."""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"({commas(self.elements)})"


class Aggregate(Operand):
    """An initializer in braces."""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"{{{commas(self.elements)}}}"


class Generic(Operand):
    """`generic(table)` in an initializer."""

    symbol: Name

    def __str__(self) -> str:
        return f"generic({self.symbol})"


class Mask(Operand):
    """One byte of an address or a number, in an initializer: `0xFF00(table)`."""

    mask: Integer
    operand: Operand

    def __str__(self) -> str:
        return f"{self.mask}({self.operand})"


class Field(Operand):
    """`filter_mode = nearest`, in the initializer of a texture, sampler or surface."""

    name: str
    value: Operand

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"


class Range(Operand):
    """`L<4>`, which stands for `L0` to `L3`, in a list of targets."""

    prefix: str
    count: int

    def __str__(self) -> str:
        return f"{self.prefix}<{self.count}>"


class Tagged(Operand):
    """A value in metadata: `.b32 1`, `.metadata_index 0`, or a string with no tag."""

    tag: str | None
    value: int | str

    def __str__(self) -> str:
        return f"{self.tag} {literal(self.value)}" if self.tag else literal(self.value)

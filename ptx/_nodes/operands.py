"""What an instruction acts on, and what a variable starts as."""

from __future__ import annotations

from .base import Operand
from .expressions import Integer
from .printing import commas, literal


class Name(Operand):
    """An identifier's `name`, with its `selector` if it has one: `.x`, `.h0`, `.b3210`."""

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
    """The `predicate` that an instruction depends on: `@%p`, or if it is `negated`, `@!%p`."""

    predicate: Name
    negated: bool = False

    def __str__(self) -> str:
        return f"@!{self.predicate}" if self.negated else f"@{self.predicate}"


class Offset(Operand):
    """A name, `base`, plus a constant `offset`, outside brackets: `table+4`."""

    base: Operand
    offset: Operand

    def __str__(self) -> str:
        return f"{self.base}+{self.offset}"


class Address(Operand):
    """A place in memory: `[%rd1]`, `[%rd1+8]`, or the absolute `[240]`.

    Either `base` or `offset` may be None. `unified` is true where `.unified` follows.
    """

    base: Name | None
    offset: Operand | None = None
    unified: bool = False

    def __str__(self) -> str:
        inside = "+".join([str(part) for part in (self.base, self.offset) if part is not None])
        return f"[{inside}].unified" if self.unified else f"[{inside}]"


class CompositeAddress(Operand):
    """A texture, surface or tensor, and a place in it: `[image, sampler, {%f1, %f2}]`.

    `elements` holds what stands between the commas.
    """

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"[{commas(self.elements)}]"


class ArrayElement(Operand):
    """An `array` at an `index`: `table[%r1+1]`.

    `unified` is true where `.unified` follows.
    """

    array: Name
    index: Operand
    unified: bool = False

    def __str__(self) -> str:
        return f"{self.array}[{self.index}]{'.unified' if self.unified else ''}"


class Vector(Operand):
    """Several `elements` as one operand of an instruction: `{%f1, %f2}`."""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"{{{commas(self.elements)}}}"


class Pair(Operand):
    """Two destinations, `first` and `second`: `%r1|%p1`."""

    first: Operand
    second: Operand

    def __str__(self) -> str:
        return f"{self.first}|{self.second}"


class CallList(Operand):
    """The results or the arguments of a `call`, as `elements`: `(param0, param1)`."""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"({commas(self.elements)})"


class Aggregate(Operand):
    """The `elements` of an initializer in braces: `{1, 2}`."""

    elements: tuple[Operand, ...]

    def __str__(self) -> str:
        return f"{{{commas(self.elements)}}}"


class Generic(Operand):
    """The generic address of a `symbol`, in an initializer: `generic(table)`."""

    symbol: Name

    def __str__(self) -> str:
        return f"generic({self.symbol})"


class Mask(Operand):
    """The byte that `mask` picks from an `operand`, in an initializer: `0xFF00(table)`."""

    mask: Integer
    operand: Operand

    def __str__(self) -> str:
        return f"{self.mask}({self.operand})"


class Field(Operand):
    """A `name` and its `value` in a texture, sampler or surface: `filter_mode = nearest`."""

    name: str
    value: Operand

    def __str__(self) -> str:
        return f"{self.name} = {self.value}"


class Range(Operand):
    """`count` labels with one `prefix`, in a list of targets: `L<4>` stands for `L0` to `L3`."""

    prefix: str
    count: int

    def __str__(self) -> str:
        return f"{self.prefix}<{self.count}>"


class Tagged(Operand):
    """A `value` in metadata: `.b32 1`, `.metadata_index 0`, or a string, whose `tag` is None."""

    tag: str | None
    value: int | str

    def __str__(self) -> str:
        return f"{self.tag} {literal(self.value)}" if self.tag else literal(self.value)

"""Variables and parameters."""

from __future__ import annotations

from .._layout import TYPE_SIZES
from .base import Operand, Statement
from .declaring import NEW_LIST
from .kinds import FunctionDeclarationKind, LinkingDirective
from .operands import Aggregate
from .printing import commas, words
from .statements import Directive

_HANDLE_ALIGNMENT = 4  # a texture takes no room among parameters, but ptxas aligns for it


class Attribute(Operand):
    """The `name` and `arguments` of one attribute: `.managed` or `.unified(19, 95)`."""

    name: str
    arguments: tuple[int, ...] = ()

    def __str__(self) -> str:
        return f"{self.name}({commas(self.arguments)})" if self.arguments else self.name


class AttributeList(Statement):
    """The `attributes` of a variable or a function: `.attribute(.managed)`."""

    kind = FunctionDeclarationKind.ATTRIBUTE
    attributes: tuple[Attribute, ...]

    def __str__(self) -> str:
        return f"{self.kind}({commas(self.attributes)})"


class Pointee(Operand):
    """The state `space` and the `align` of what a parameter points to: `.ptr .global .align 16`.

    ptxas also takes the alignment without the word `.ptr`; then `explicit` is false.
    """

    space: str | None = None
    align: int | None = None
    explicit: bool = True

    def __str__(self) -> str:
        align = None if self.align is None else f".align {self.align}"
        return words(".ptr" if self.explicit else None, self.space, align)


class Declaration(Statement):
    """What variables and parameters share. `kind` is the state space.

    `type` is that of an element, such as ".u32", and `vector` is 4 for `.v4`. `dimensions` are the
    lengths after the `name`, with None for `[]`. `qualifiers` holds the `.align` and `.attribute`
    nodes.
    """

    kind: FunctionDeclarationKind
    type: str
    name: str
    dimensions: tuple[int | None, ...] = ()
    qualifiers: list[Directive | AttributeList] = NEW_LIST
    vector: int = 1

    @property
    def align(self) -> int | None:
        """The alignment that `.align` declares: the largest, if there are several."""
        declared = [int(node.values[0]) for node in self.qualifiers if isinstance(node, Directive)]
        return max(declared, default=None)

    @property
    def element_size(self) -> int:
        """Bytes in one element; 0 for predicates, textures, samplers and surfaces."""
        return TYPE_SIZES[self.type] * self.vector

    @property
    def alignment(self) -> int:
        """The alignment in effect: never less than an element's size."""
        return max(self.align or 1, self.element_size or _HANDLE_ALIGNMENT)

    @property
    def size(self) -> int | None:
        """Bytes in all, or None for an array whose length the module does not give."""
        size = self.element_size
        for dimension in self.dimensions:
            length = self._implied_length() if dimension is None else dimension
            if length is None:
                return None
            size *= length
        return size

    def _implied_length(self) -> int | None:
        return None

    def _typed(self, space: object) -> str:
        vector = f".v{self.vector}" if self.vector > 1 else None
        return words(space, *self.qualifiers, vector, self.type)

    def _shaped_name(self) -> str:
        return self.name + "".join(["[]" if n is None else f"[{n}]" for n in self.dimensions])


class Parameter(Declaration):
    """A parameter or a result of a function. `pointee` is None unless it is declared a pointer."""

    pointee: Pointee | None = None

    def __str__(self) -> str:
        return words(self._typed(self.kind), self.pointee, self._shaped_name())


class Variable(Declaration):
    """One declared name, so `.reg .b32 a, b;` is two nodes, which print as one statement again.

    `count` is 9 for `%r<9>`, `initializer` is what follows `=`, `link_directive` is such as
    `.extern`, and `bank` is 2 for the `.const[2]` of old PTX. Each is None where it is absent.
    """

    __slots__ = ("_after_comma",)
    _incidental = ("line", "column", "_after_comma")

    count: int | None = None
    initializer: Operand | None = None
    link_directive: LinkingDirective | None = None
    bank: int | None = None

    @property
    def copies(self) -> int:
        """How many variables this declares. `size` is that of one."""
        return 1 if self.count is None else self.count

    def _join_previous(self) -> None:
        self._after_comma = True

    def _implied_length(self) -> int | None:
        return len(self.initializer.elements) if isinstance(self.initializer, Aggregate) else None

    def _head(self) -> str:
        space = self.kind if self.bank is None else f"{self.kind}[{self.bank}]"
        return words(self.link_directive, self._typed(space))

    def _declarator(self) -> str:
        text = self._shaped_name() if self.count is None else f"{self.name}<{self.count}>"
        return text if self.initializer is None else f"{text} = {self.initializer}"

    def _continuation(self, previous: Statement) -> str | None:
        if (
            self._after_comma
            and isinstance(previous, Variable)
            and previous._head() == self._head()
        ):
            return self._declarator()
        return None

    def __str__(self) -> str:
        return words(self._head(), self._declarator()) + ";"

"""A whole module and its header."""

from __future__ import annotations

from .._source import type_comments
from .base import Compound, Holding, Node, Statement
from .declaring import NEW_LIST
from .functions import Function
from .kinds import FunctionDeclarationKind
from .printing import commas, write_statements
from .variables import Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    _S = TypeVar("_S", bound=Statement)


class Version(Statement):
    """The `major` and `minor` version of the ISA: `.version 8.7`."""

    kind = FunctionDeclarationKind.VERSION
    major: int
    minor: int

    def __str__(self) -> str:
        return f"{self.kind} {self.major}.{self.minor}"


class Target(Statement):
    """The `name` of the architecture, and the `options` after it: `.target sm_90a, debug`."""

    kind = FunctionDeclarationKind.TARGET
    name: str
    options: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.kind} {commas([self.name, *self.options])}"


class AddressSize(Statement):
    """The `bits` in an address: `.address_size 64`."""

    kind = FunctionDeclarationKind.ADDRESS_SIZE
    bits: int

    def __str__(self) -> str:
        return f"{self.kind} {self.bits}"


_HEADER = (Version, Target, AddressSize)


class _HoldsComments:
    """The comments with C++ types. A lazy parse leaves its text here, to be searched on demand."""

    __slots__ = ("_comments_or_text",)

    @property
    def _type_comments(self) -> tuple[str, ...]:
        if isinstance(self._comments_or_text, str):
            self._type_comments = type_comments(self._comments_or_text)
        return tuple(self._comments_or_text or ())

    @_type_comments.setter
    def _type_comments(self, comments_or_text: tuple[str, ...] | str) -> None:
        self._comments_or_text = comments_or_text


class Module(Node, Holding, _HoldsComments):
    """A PTX file. `body` holds every top-level statement, from `.version` on.

    `functions`, `variables` and `kernels` are made from `body` on each access. Of all comments, a
    module keeps only those in which `cuda_ctypes.compile` notes C++ types, and prints them last.
    """

    __slots__ = ("__weakref__", "_noted_length")
    _incidental = ("_type_comments",)

    body: list[Statement] = NEW_LIST

    @property
    def version(self) -> tuple[int, int]:
        """The ISA version as (major, minor)."""
        node = self._required(Version)
        return node.major, node.minor

    @version.setter
    def version(self, version: tuple[int, int]) -> None:
        node = self._required(Version)
        node.major, node.minor = version

    @property
    def target(self) -> str:
        """The architecture, such as "sm_90a"."""
        return self._required(Target).name

    @target.setter
    def target(self, name: str) -> None:
        self._required(Target).name = name

    @property
    def address_size(self) -> int | None:
        """32 or 64, or None where the module does not say."""
        node = self._first(AddressSize)
        return node.bits if node else None

    @address_size.setter
    def address_size(self, bits: int | None) -> None:
        self.body[:] = [node for node in self.body if not isinstance(node, AddressSize)]
        if bits is not None:
            self.body.insert(len(self._all(Version) + self._all(Target)), AddressSize(bits))

    @property
    def functions(self) -> list[Function]:
        """Kernels, device functions and their prototypes, in source order."""
        return self._all(Function)

    @property
    def variables(self) -> list[Variable]:
        """The variables at module scope, in source order."""
        return self._all(Variable)

    @property
    def kernels(self) -> dict[str, Function]:
        """The kernels that the module defines, by name."""
        return {f.name: f for f in self.functions if f.entry and not f.is_prototype}

    def _all(self, cls: type[_S]) -> list[_S]:
        return [node for node in self.body if isinstance(node, cls)]

    def _first(self, cls: type[_S]) -> _S | None:
        return next((node for node in self.body if isinstance(node, cls)), None)

    def _required(self, cls: type[_S]) -> _S:
        node = self._first(cls)
        if node is None:
            raise ValueError(f"the module has no {cls.kind} directive")
        return node

    def __str__(self) -> str:
        paragraphs: list[list[Statement]] = []
        previous_family = None
        for node in self.body:
            family = Version if isinstance(node, _HEADER) else type(node)
            if family is not previous_family or isinstance(node, Compound):
                paragraphs.append([])
            paragraphs[-1].append(node)
            previous_family = family
        lines: list[str] = []
        for paragraph in paragraphs:
            write_statements(paragraph, lines, "")
            lines.append("")
        if comments := self._type_comments:
            lines += [*comments, ""]
        return "\n".join(lines)

"""Kernels, device functions, and what refers to them."""

from __future__ import annotations

from .._layout import place_parameters
from .base import Deferrable, Statement
from .declaring import NEW_LIST
from .kinds import FunctionDeclarationKind, LinkingDirective
from .printing import INDENT, commas, words, write_braced
from .statements import Directive
from .variables import AttributeList, Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Function(Deferrable):
    """A kernel (`entry` is true) or a device function. A prototype's `body` is None.

    Its head has, in order, `link_directive`, `attribute`, `return_params`, `name`, `parameters`,
    and `directives` such as `.maxntid`.

    Before ISA 1.4 a kernel declared its parameters among its statements. Then `parameters_in_body`
    is true, and `parameters` repeats them but is not printed.
    """

    name: str
    entry: bool = False
    link_directive: LinkingDirective | None = None
    attribute: AttributeList | None = None
    return_params: list[Parameter] = NEW_LIST
    parameters: list[Parameter] = NEW_LIST
    directives: list[Directive] = NEW_LIST
    if TYPE_CHECKING:  # Any in place of None, so that type checkers demand no test for None
        body: list[Statement] | Any = None
    else:
        body: list[Statement] | None = None
    parameters_in_body: bool = False

    @property
    def kind(self) -> FunctionDeclarationKind:  # type: ignore[override]
        """ENTRY for a kernel, and FUNC for a device function."""
        return FunctionDeclarationKind.ENTRY if self.entry else FunctionDeclarationKind.FUNC

    @property
    def is_prototype(self) -> bool:
        """Whether `body` is None, told without reading a deferred one."""
        return self._body is None

    @property
    def signature(self) -> str:
        """The function's head on one line, without performance directives."""
        return f"{self._up_to_name()}({commas(self.parameters)})"

    def parameter_layout(self, arch: str | int) -> list[tuple[int, int]]:
        """Each kernel parameter's (offset, size) in bytes, as ptxas lays them out for `arch`."""
        if not self.entry:
            raise ValueError(f"{self.name} is a .func; only a kernel has a parameter layout")
        return place_parameters([(p.size or 0, p.alignment) for p in self.parameters], arch)

    def _up_to_name(self) -> str:
        results = f"({commas(self.return_params)})" if self.return_params else None
        return words(self.link_directive, self.kind, self.attribute, results, self.name)

    def _write(self, lines: list[str], indent: str) -> None:
        head = indent + self._up_to_name()
        if self.parameters_in_body:
            lines.append(head)
        elif self.parameters:
            listed = ",\n".join([f"{indent}{INDENT}{parameter}" for parameter in self.parameters])
            lines.append(f"{head}(\n{listed}\n{indent})")
        else:
            lines.append(head + "()")
        lines.extend([f"{indent}{directive}" for directive in self.directives])
        if self.body is None:
            lines[-1] += ";"
        else:
            write_braced(self.body, lines, indent)


class CallPrototype(Statement):
    """The type of an indirect call: `label: .callprototype (.param .b32 _) _ (.param .b64 _);`.

    A `call` names it by its `label`. `return_params`, `parameters` and `directives` are as a
    `Function`'s.
    """

    kind = FunctionDeclarationKind.CALL_PROTOTYPE
    label: str
    return_params: list[Parameter] = NEW_LIST
    parameters: list[Parameter] = NEW_LIST
    directives: list[Directive] = NEW_LIST

    def __str__(self) -> str:
        results = f"({commas(self.return_params)})" if self.return_params else None
        parameters = f"_ ({commas(self.parameters)})"
        return words(f"{self.label}:", self.kind, results, parameters, *self.directives) + ";"


class Alias(Statement):
    """Another `name` for the function `aliasee`: `.alias name, aliasee;`."""

    kind = FunctionDeclarationKind.ALIAS
    name: str
    aliasee: str

    def __str__(self) -> str:
        return f"{self.kind} {self.name}, {self.aliasee};"

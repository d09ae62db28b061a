"""The statements inside a function."""

from __future__ import annotations

from .._nodes.base import Operand, Statement
from .._nodes.declaring import unchecked
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Range
from .._nodes.statements import Block, Directive, Label, TargetList
from .debug import loc
from .expressions import natural
from .functions import LINKING_DIRECTIVES, alias, call_prototype, directive, function_head
from .header import target
from .instructions import instruction, prefixed_instruction
from .lexer import NAME, Lexer
from .operands import named
from .shortcuts import Shortcuts
from .variables import starts_variable, variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container


class BodyParser:
    """Reads the bodies of one module, which share their operands."""

    def __init__(self) -> None:
        self._shortcuts = Shortcuts()

    def body(self, lexer: Lexer) -> list[Statement]:
        lexer.descend()
        lexer.expect("{")
        body: list[Statement] = []
        self.take_statements(lexer, body, ("}",))
        lexer.depth -= 1
        lexer.take()
        return body

    def take_statements(self, lexer: Lexer, body: list[Statement], ends: Container[str]) -> None:
        """Append statements until the next token is one of `ends`."""
        while True:
            self._shortcuts.take_statements(lexer, body)
            if lexer.token in ends:
                return
            if starts_variable(lexer.token):
                body += variables(lexer)
            else:
                body.append(lexer.placed(self._statement))

    def _statement(self, lexer: Lexer) -> Statement:
        if lexer.kind == NAME:
            word = lexer.take()
            return _labelled(lexer, word) if lexer.accept(":") else instruction(lexer, word)
        if lexer.token == "{":
            return unchecked(Block)(self.body(lexer))
        parse = _STATEMENT_BY_FIRST_TOKEN.get(lexer.token)
        if parse is None:
            raise lexer.unexpected("a statement or '}'" if lexer.depth else "a statement")
        return parse(lexer)


def _labelled(lexer: Lexer, label: str) -> Statement:
    if lexer.token == ".callprototype":
        return call_prototype(lexer, label)
    if lexer.token not in (".branchtargets", ".calltargets"):
        return unchecked(Label)(label)
    node = unchecked(TargetList)(Kind(lexer.take()), label, lexer.separated(_jump_target))
    lexer.expect(";")
    return node


def _jump_target(lexer: Lexer) -> Operand:
    name = lexer.name()
    if not lexer.accept("<"):
        return named(name)
    count = natural(lexer)
    lexer.expect(">")
    return unchecked(Range)(name, count)


def _prototype(lexer: Lexer) -> Statement:
    link_directive = LINKING_DIRECTIVES.get(lexer.token)
    if link_directive:
        lexer.take()
    if lexer.token != ".func":
        raise lexer.unexpected("'.func', the only thing with linkage inside a function")
    prototype = function_head(lexer, link_directive)
    lexer.expect(";")
    return prototype


def _maxsmem(lexer: Lexer) -> Directive:
    node = directive(lexer)
    lexer.accept(";")
    return node


_STATEMENT_BY_FIRST_TOKEN: dict[str, Callable[[Lexer], Statement]] = {
    "@": prefixed_instruction,
    "\\": prefixed_instruction,
    ".alias": alias,
    ".func": _prototype,
    ".loc": loc,
    ".loc_intermediate": loc,
    ".maxsmem": _maxsmem,
    ".pragma": directive,
    ".target": target,
    **dict.fromkeys(LINKING_DIRECTIVES, _prototype),
}

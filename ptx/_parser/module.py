"""A whole module."""

from __future__ import annotations

import os
from functools import partial

from .._nodes.base import Deferrable, Statement
from .._nodes.debug import Section
from .._nodes.declaring import unchecked
from .._nodes.functions import Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.kinds import LinkingDirective
from .._nodes.module import Module
from .._nodes.variables import Parameter, Variable
from .._source import decode, read_file, type_comments
from .debug import container, dwarf, file, section_body, section_name
from .functions import LINKING_DIRECTIVES, alias, directive, function_head
from .header import header
from .lazy import end_of_braces, take_plain_kernels
from .lexer import END, Lexer
from .variables import starts_variable, variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .body import BodyParser

    _BodyReader = Callable[[Lexer], list[Statement]]

_FIRST_ISA_WITH_PARAMETER_LISTS = (1, 4)
_STATEMENT_BY_FIRST_TOKEN: dict[str, Callable[[Lexer], Statement]] = {
    ".alias": alias,
    ".file": file,
    ".metadata_section": container,
    ".nv_intermediate_source_section": container,
    ".pragma": directive,
    "@@DWARF": dwarf,
}
_NOT_FOR_A_BODY = frozenset(
    {*_STATEMENT_BY_FIRST_TOKEN, *LINKING_DIRECTIVES}
    | {".address_size", ".entry", ".func", ".section", ".version", ""}  # "" is the end of the text
)


def parse(source: str | bytes, *, lazy: bool = False, filename: str = "<string>") -> Module:
    """The tree of a PTX module, or a `ParseError` that names `filename`.

    With `lazy`, the body of a function or a debug section is read when it is first used, and an
    error inside it is raised then.
    """
    text = decode(source, filename)
    module = _ModuleParser(Lexer(text, filename), lazy).module()
    module._type_comments = text if lazy else type_comments(text)
    return module


def parse_file(path: str | os.PathLike[str], *, lazy: bool = False) -> Module:
    """As `parse`, for the file at `path`."""
    return parse(read_file(path), lazy=lazy, filename=os.fspath(path))


def parse_statements(source: str | bytes, *, filename: str = "<string>") -> list[Statement]:
    """The statements in a fragment of PTX, ready to put into a function's or a module's `body`.

    Their lines and columns, like those of a `ParseError`, count from the start of the fragment.
    """
    return _ModuleParser(Lexer(decode(source, filename), filename), lazy=False).fragment()


class _ModuleParser:
    def __init__(self, lexer: Lexer, lazy: bool) -> None:
        self._lexer = lexer
        self._lazy = lazy
        self._body_parser: BodyParser | None = None

    def module(self) -> Module:
        lexer = self._lexer
        module = unchecked(Module)(header(lexer))
        read_later = partial(self._read_later, self._function_body)
        while True:
            if self._lazy:
                take_plain_kernels(lexer, read_later, module.body)
            if lexer.kind == END:
                break
            module.body += self._placed_statements()
        if module.version < _FIRST_ISA_WITH_PARAMETER_LISTS:
            for kernel in module.kernels.values():
                _find_parameters_in_body(kernel)
        return module

    def fragment(self) -> list[Statement]:
        lexer = self._lexer
        nodes: list[Statement] = []
        while True:
            self._bodies().take_statements(lexer, nodes, _NOT_FOR_A_BODY)
            if lexer.kind == END:
                return nodes
            if lexer.token in (".version", ".address_size"):
                raise lexer.error(f"{lexer.token} is for the head of a module, which parse reads")
            nodes += self._placed_statements()

    def _placed_statements(self) -> list[Statement]:
        position = self._lexer.position()
        nodes = self._statements()
        nodes[0].line, nodes[0].column = position
        return nodes

    def _statements(self) -> list[Statement]:
        lexer = self._lexer
        link_directive = LINKING_DIRECTIVES.get(lexer.token)
        if link_directive:
            lexer.take()
        if lexer.token in (".entry", ".func"):
            return [self._function(link_directive)]
        if starts_variable(lexer.token):
            return [*variables(lexer, link_directive)]
        if link_directive:
            raise lexer.unexpected("a function or a variable")
        if lexer.accept(".section"):
            section = unchecked(Section)(section_name(lexer))
            self._fill(section, section_body)
            return [section]
        parse_statement = _STATEMENT_BY_FIRST_TOKEN.get(lexer.token)
        if parse_statement is None:
            raise lexer.unexpected("a function, a variable or a directive of the module")
        return [parse_statement(lexer)]

    def _function(self, link_directive: LinkingDirective | None) -> Function:
        lexer = self._lexer
        function = function_head(lexer, link_directive)
        if lexer.token == "{":
            self._fill(function, self._function_body)
        elif not lexer.accept(";") and function.entry:  # ptxas lets a .func omit the ";"
            raise lexer.unexpected("'{' or ';'")
        return function

    def _function_body(self, lexer: Lexer) -> list[Statement]:
        return self._bodies().body(lexer)

    def _bodies(self) -> BodyParser:
        if self._body_parser is None:
            from .body import BodyParser  # its patterns are slow to compile; a launch needs none

            self._body_parser = BodyParser()
        return self._body_parser

    def _fill(self, node: Deferrable, read: _BodyReader) -> None:
        lexer = self._lexer
        end = end_of_braces(lexer.text, lexer.start) if self._lazy and lexer.token == "{" else None
        if end is None:  # if the braces never close, reading on finds the cause
            node.body = read(lexer)
        else:
            node.body = partial(self._read_later, read, lexer.start, *lexer.position())
            lexer.seek(end)

    def _read_later(
        self, read: _BodyReader, offset: int, line: int, column: int
    ) -> list[Statement]:
        return read(Lexer(self._lexer.text, self._lexer.filename, offset, line, column))


def _find_parameters_in_body(kernel: Function) -> None:
    if kernel.parameters:
        return
    kernel.parameters_in_body = True
    for node in kernel.body or ():
        if isinstance(node, Variable) and node.kind is Kind.PARAM:
            parameter = unchecked(Parameter)(node.kind, node.type, node.name, node.dimensions)
            parameter.qualifiers = [qualifier.replace() for qualifier in node.qualifiers]
            parameter.vector, parameter.line, parameter.column = node.vector, node.line, node.column
            kernel.parameters.append(parameter)

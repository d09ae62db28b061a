"""Line information, debug sections and metadata."""

from __future__ import annotations

import re
import sys

from .._layout import TYPE_SIZES
from .._nodes.base import Operand, Statement
from .._nodes.debug import (
    CodeBlock,
    Container,
    Data,
    DwarfData,
    DwarfSection,
    File,
    IntermediateLoc,
    Loc,
    Metadata,
)
from .._nodes.declaring import unchecked
from .._nodes.expressions import Binary
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.operands import Name, Offset, Tagged
from .._nodes.statements import Label
from .expressions import DECIMAL, Numbers, integer, natural, negated
from .functions import directive
from .lexer import DOTTED, INTEGER, NAME, SOURCE, STRING, Lexer
from .operands import name, named

_DATA_TYPES = frozenset({*TYPE_SIZES, ".byte", ".4byte", ".quad"})
_NOT_SECTION_NAMES = frozenset({*_DATA_TYPES, *Kind})

# A row of plain numbers, such as `.b8 1, 17`. With -G, most lines of a module are such rows.
_PLAIN_DATA = (
    rf"([ \t\n]*)(\.b(?:8|16|32|64))[ \t]+({DECIMAL}(?:, ?{DECIMAL})*)"
    r"(?=[ \t]*(?://[^\n]*)?\n[ \t\n]*[.}$])"
)


def file(lexer: Lexer) -> File:
    lexer.expect(".file")
    node = unchecked(File)(natural(lexer), lexer.string())
    if lexer.accept(","):
        node.timestamp = natural(lexer)
        if lexer.accept(","):
            node.size = natural(lexer)
    return node


def loc(lexer: Lexer) -> Loc:
    if lexer.take() == ".loc_intermediate":
        return unchecked(IntermediateLoc)(*_place(lexer))
    node = unchecked(Loc)(*_place(lexer))
    if lexer.accept(","):
        lexer.expect("function_name")
        node.function_name = _displaced(lexer, _label(lexer))
        lexer.expect(",")
        lexer.expect("inlined_at")
        node.inlined_at = _place(lexer)
    return node


def section_name(lexer: Lexer) -> str:
    if lexer.token in _NOT_SECTION_NAMES:
        raise lexer.unexpected("a section's name")
    return lexer.expect_kind(DOTTED, "a section's name")


def section_body(lexer: Lexer) -> list[Statement]:
    numbers = Numbers()
    rows: dict[str, tuple[Operand, ...]] = {}
    data = unchecked(Data)

    def plain_data(_gap: str, element_type: str, values: str) -> Statement:
        if values not in rows:
            rows[values] = tuple(map(numbers.__getitem__, values.split(",")))
        return data(sys.intern(element_type), rows[values])

    pattern = re.compile(_PLAIN_DATA)
    body: list[Statement] = []
    lexer.expect("{")
    while True:
        lexer.take_run(pattern, plain_data, body)
        if lexer.accept("}"):
            return body
        body.append(lexer.placed(_section_line))


def dwarf(lexer: Lexer) -> Statement:
    lexer.expect("@@DWARF")
    if lexer.accept(".section"):
        section = section_name(lexer)
        lexer.expect(",")
        flags = lexer.string()
        lexer.expect(",")
        lexer.expect("@progbits")
        return unchecked(DwarfSection)(section, flags)
    element_type = lexer.expect_one_of(_DATA_TYPES, ".section, .byte, .4byte or .quad")
    values = lexer.separated(integer) if lexer.kind == INTEGER else [_label(lexer)]
    return unchecked(DwarfData)(element_type, tuple(values))


def container(lexer: Lexer) -> Container:
    node = unchecked(Container)(Kind(lexer.take()))
    lexer.expect("{")
    is_metadata = node.kind is Kind.METADATA_SECTION
    if is_metadata and lexer.token == ".metadata_domain":
        node.body.append(lexer.placed(directive))
    while not lexer.accept("}"):
        node.body.append(lexer.placed(_metadata if is_metadata else _code_block))
    return node


def _place(lexer: Lexer) -> tuple[int, int, int]:
    return natural(lexer), natural(lexer), natural(lexer)


def _label(lexer: Lexer) -> Name:
    return named(section_name(lexer) if lexer.kind == DOTTED else lexer.name())


def _displaced(lexer: Lexer, label: Name) -> Operand:
    return unchecked(Offset)(label, integer(lexer)) if lexer.accept("+") else label


def _signed(lexer: Lexer) -> Operand:
    return negated(integer(lexer)) if lexer.accept("-") else integer(lexer)


def _section_line(lexer: Lexer) -> Statement:
    if lexer.kind == NAME:
        label = unchecked(Label)(lexer.take())
        lexer.expect(":")
        return label
    element_type = lexer.expect_one_of(_DATA_TYPES, "a label, data such as '.b8 1', or '}'")
    if lexer.kind not in (NAME, DOTTED):
        return unchecked(Data)(element_type, tuple(lexer.separated(_signed)))
    names_section = lexer.kind == DOTTED
    first = _label(lexer)
    if not names_section and lexer.accept("-"):
        return unchecked(Data)(element_type, (unchecked(Binary)("-", first, name(lexer)),))
    return unchecked(Data)(element_type, (_displaced(lexer, first),))


def _metadata(lexer: Lexer) -> Statement:
    lexer.expect(".metadata")
    index = natural(lexer)
    lexer.expect("{")
    title = lexer.string()
    lexer.expect(",")
    values = lexer.separated(_metadata_value)
    lexer.expect("}")
    return unchecked(Metadata)(index, title, tuple(values))


def _metadata_value(lexer: Lexer) -> Tagged:
    if lexer.kind == STRING:
        return unchecked(Tagged)(None, lexer.string())
    if lexer.token == ".metadata_label":
        return unchecked(Tagged)(lexer.take(), lexer.string())
    tag = lexer.expect_one_of((*TYPE_SIZES, ".metadata_index"), "a value of metadata")
    return unchecked(Tagged)(tag, natural(lexer))


def _code_block(lexer: Lexer) -> Statement:
    for token in (".code_block", "{", ".ir_name", ":"):
        lexer.expect(token)
    ir_name = lexer.string()
    lexer.expect(".sourceFileName")
    lexer.expect(":")
    index = natural(lexer)
    fenced = lexer.expect_kind(SOURCE, "'.source_begin' at the end of a line")
    lexer.expect("}")
    return unchecked(CodeBlock)(
        ir_name, index, fenced[fenced.index("\n") + 1 : fenced.rindex("\n") + 1]
    )

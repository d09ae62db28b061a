"""`.version`, `.target` and `.address_size`."""

from __future__ import annotations

import re

from .._nodes.base import Statement
from .._nodes.declaring import unchecked
from .._nodes.module import AddressSize, Target, Version
from .._source import identify
from .expressions import natural
from .lexer import END, Lexer

_VERSION = re.compile(r"\.version[ \t]+([0-9]{1,9})\.([0-9]{1,9})(?![0-9])")


def header(lexer: Lexer) -> list[Statement]:
    found: list[Statement] = [lexer.placed(_version), lexer.placed(target)]
    while lexer.token == ".target":
        found.append(lexer.placed(target))
    if lexer.token == ".address_size":
        found.append(lexer.placed(_address_size))
    return found


def target(lexer: Lexer) -> Target:
    lexer.expect(".target")
    name, *options = lexer.separated(Lexer.name)
    return unchecked(Target)(name, tuple(options))


def _version(lexer: Lexer) -> Version:
    match = _VERSION.match(lexer.text, lexer.start)
    if match:
        lexer.seek(match.end())
        return unchecked(Version)(int(match[1]), int(match[2]))
    if lexer.accept(".version"):
        raise lexer.unexpected("a version such as 8.7 on the same line")
    if lexer.kind == END:
        raise lexer.error("there is no PTX here: the text is empty, or only comments")
    lookalike = identify(lexer.text)
    raise lexer.error(f"this is {lookalike}") if lookalike else lexer.unexpected("'.version'")


def _address_size(lexer: Lexer) -> AddressSize:
    lexer.expect(".address_size")
    return unchecked(AddressSize)(natural(lexer))

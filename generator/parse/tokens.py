"""A file's text as lines of C's tokens."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..model.declarations import Position

_SPLICED = re.compile(r"^(?:.*\\[ \t]*\n)+.*", re.MULTILINE)
_LITERAL = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_COMMENT_OR_LITERAL = re.compile(rf"/\*.*?\*/|//[^\n]*|{_LITERAL}", re.DOTALL)
_TOKEN = re.compile(
    rf"(\s*)((?:u8|[LuU])?(?:{_LITERAL})|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+"
    r"|\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|\S)"
)
_IN_COMMENT = "\x1f"  # ends a line that a comment continues. It counts as white space


class Token(NamedTuple):
    text: str
    position: Position
    spaced: bool = True  # white space comes before it
    final: bool = False  # it names a macro that was being expanded, and stays as it is


def tokenize(text: str, position: Position) -> list[Token]:
    return [Token(token, position, bool(space)) for space, token in _TOKEN.findall(text.rstrip())]


def spell(tokens: list[Token]) -> str:
    return "".join(" " * token.spaced + token.text for token in tokens).strip()


def is_identifier(text: str) -> bool:
    return text.replace("$", "_").isidentifier()


def lines_of(text: str) -> Iterator[tuple[int, str]]:
    """Each line that holds code, with its number. A directive is one line, however it is broken."""
    text = _COMMENT_OR_LITERAL.sub(_without_comment, _SPLICED.sub(_spliced, text))
    numbered = enumerate(text.split("\n"), 1)
    for number, line in numbered:
        if line.lstrip().startswith("#"):
            while line.endswith(_IN_COMMENT):
                line += next(numbered)[1] or " "
        if line := line.strip():
            yield number, line


def _spliced(match: re.Match[str]) -> str:
    """Joins continued lines. The breaks move to the end, so later lines keep their numbers."""
    joined, breaks = re.subn(r"\\[ \t]*\n", "", match[0])
    return joined + "\n" * breaks


def _without_comment(match: re.Match[str]) -> str:
    text = match[0]
    return f"{_IN_COMMENT}\n" * text.count("\n") + " " if text[0] == "/" else text

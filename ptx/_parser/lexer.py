"""Tokens, read one at a time so that the parser can jump over text or match it in bulk."""

from __future__ import annotations

import re

from .._errors import ParseError
from .._nodes.spelling import AFTER_DOT, FLOAT_LITERAL, INTEGER_LITERAL, UNRESERVED
from .._source import CUOBJDUMP_TEXT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container
    from typing import TypeVar

    from .._nodes.base import Statement

    _S = TypeVar("_S", bound=Statement)
    _T = TypeVar("_T")

# Comparing, printing and pickling recurse, and must fit in Python's default stack.
MAX_NESTING = 128

# The C preprocessor's line markers, such as `# 12 "a.ptx"`, count as comments, as they do to ptxas.
COMMENT = r'//[^\n]*|/\*(?s:.*?)\*/|\#[ \t]*(?:line[ \t]*)?\d+[ \t]+"[^"\n]*"[ \t\d]*(?=\n)'
GAP = r"[ \t\n]*(?://[^\n]*\n[ \t\n]*)*"  # what compilers put between statements

_SOURCE_BEGIN = r"source_begin[ \t]*\n"

# The kinds of token. Each is the number of its group in the pattern, where the first match wins.
NAME, DOTTED, FLOAT, INTEGER, STRING, SOURCE, END, OTHER = range(1, 9)
_PATTERN_OF_KIND = {
    NAME: UNRESERVED,
    DOTTED: rf"\.(?!{_SOURCE_BEGIN}){AFTER_DOT}",
    FLOAT: FLOAT_LITERAL,
    INTEGER: INTEGER_LITERAL,
    STRING: r'"[^"]*"',
    SOURCE: rf"\.{_SOURCE_BEGIN}(?m:(?s:.*?)^[ \t]*\.source_end[ \t]*$)",
    END: r"\Z",
    OTHER: r"<<|>>|[<>=!]=|&&|\|\||/\*|@@DWARF|@progbits|\.?\w+|.",
}
_TOKEN = re.compile(
    rf"[\s\x1a]*(?:(?:{COMMENT})[\s\x1a]*)*(?:({')|('.join(_PATTERN_OF_KIND.values())}))", re.ASCII
)
_LONGEST_QUOTE = 40


class Lexer:
    """A cursor in the text. `token` is the next one to take, and lies from `start` to `end`."""

    __slots__ = (
        "_counted",
        "_line",
        "_line_start",
        "depth",
        "end",
        "filename",
        "kind",
        "start",
        "text",
        "token",
    )

    def __init__(
        self, text: str, filename: str = "", offset: int = 0, line: int = 1, column: int = 1
    ) -> None:
        self.text = text
        self.filename = filename
        self.depth = 0
        self.token = ""
        self.start = self.end = offset
        self.jump(offset, line, column)

    def jump(self, offset: int, line: int, column: int) -> None:
        """Seek to a place whose position is known, so that no lines need counting."""
        self._line, self._line_start, self._counted = line, offset - column + 1, offset
        self.seek(offset)

    def take(self) -> str:
        """Return the current token, and move to the next."""
        token = self.token
        match = _TOKEN.match(self.text, self.end)
        assert match and match.lastindex  # the last two alternatives take anything
        self.kind = kind = match.lastindex
        self.token = match[kind]
        self.start, self.end = match.span(kind)
        return token

    def seek(self, offset: int) -> None:
        self.end = offset
        self.take()

    def name_follows(self) -> bool:
        """Whether the token after this one is a name."""
        match = _TOKEN.match(self.text, self.end)
        return match is not None and match.lastindex == NAME

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.take()
        return True

    def expect(self, token: str) -> None:
        if self.token != token:
            raise self.unexpected(f"'{token}'")
        self.take()

    def expect_kind(self, kind: int, wanted: str) -> str:
        if self.kind != kind:
            raise self.unexpected(wanted)
        return self.take()

    def expect_one_of(self, tokens: Container[str], wanted: str) -> str:
        if self.token not in tokens:
            raise self.unexpected(wanted)
        return self.take()

    def name(self) -> str:
        return self.expect_kind(NAME, "a name")

    def string(self) -> str:
        return self.expect_kind(STRING, "a string")[1:-1]

    def separated(self, parse: Callable[[Lexer], _T]) -> list[_T]:
        """Read one or more items with commas between them."""
        items = [parse(self)]
        while self.token == ",":
            self.take()
            items.append(parse(self))
        return items

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise self.error(f"blocks and expressions nest deeper than the limit of {MAX_NESTING}")

    def position(self) -> tuple[int, int]:
        """The current token's line and column. No text is counted twice."""
        start = self.start
        line_ends = self.text.count("\n", self._counted, start)
        if line_ends:
            self._line += line_ends
            self._line_start = self.text.rindex("\n", self._counted, start) + 1
        self._counted = start
        return self._line, start - self._line_start + 1

    def placed(self, parse: Callable[[Lexer], _S]) -> _S:
        """Call `parse`, and give its node the line and column at which it started."""
        position = self.position()
        node = parse(self)
        node.line, node.column = position
        return node

    def take_run(
        self, pattern: re.Pattern[str], build: Callable[..., _S | None], nodes: list[_S]
    ) -> None:
        """Append a node for each match in a row, until the pattern or `build` declines.

        The pattern's first group is the gap before a node, and only that may hold line ends.
        `build` is given all the groups.
        """
        text, offset, match_at = self.text, self.start, pattern.match
        match = match_at(text, offset)
        if match is None:
            return
        line, _ = self.position()
        before_line = self._line_start - 1
        while match:
            groups = match.groups()
            node = build(*groups)
            if node is None:
                break
            gap = groups[0]
            if "\n" in gap:
                line += gap.count("\n")
                before_line = offset + gap.rindex("\n")
            node.line = line
            node.column = offset + len(gap) - before_line
            nodes.append(node)
            offset = match.end()
            match = match_at(text, offset)
        if offset != self.start:
            self.jump(offset, line, offset - before_line)

    def error(self, message: str) -> ParseError:
        if self.kind == END:  # point just past the last thing written, not at a blank line
            self.start = len(self.text.rstrip())
            self._line, self._line_start, self._counted = 1, 0, 0
        line, column = self.position()
        line_end = self.text.find("\n", self.start)
        source_line = self.text[self._line_start : line_end if line_end >= 0 else None]
        return ParseError(message, self.filename, line, column, source_line)

    def unexpected(self, wanted: str) -> ParseError:
        return self.error(self._stray() or f"expected {wanted}, found {self._quoted()}")

    def _quoted(self) -> str:
        if self.kind == END:
            return "the end of the text"
        return repr(self.token[:_LONGEST_QUOTE] + "..." * (len(self.token) > _LONGEST_QUOTE))

    def _stray(self) -> str | None:
        """A message if the current token is invalid anywhere in PTX, such as an unclosed string."""
        if re.match(r"Fatbin \w+ code:", self.text[self.start : self.start + 20]):
            return f"this is {CUOBJDUMP_TEXT}"
        if self.kind != OTHER:
            return None
        if self.token == "#":
            directive = re.match(r"#[ \t]*\w*", self.text[self.start : self.start + 20], re.ASCII)
            assert directive
            return f"{directive[0]} is for the C preprocessor; expand the file with cpp first"
        if not self.token.isascii():
            return f"{self.token!a} is not ASCII, and stands outside a comment or string"
        return {
            "/*": "this comment is never closed",
            '"': "this string is never closed",
            ".source_begin": "this .source_begin has no .source_end on a line of its own",
            "\x1b": "this is a terminal's colour code; save the text without colours",
            "\0": "there is a NUL before the end of the text",
        }.get(self.token)

"""The one exception that reading PTX raises."""

from __future__ import annotations

_EXCERPT_RADIUS = 80


class ParseError(ValueError):
    """Text that is not PTX. `str(error)` shows the place and an excerpt.

    `message` says what is wrong in `filename`, at `line` and `column`. Those count from 1, and a
    tab is one column. `source_line` is the text of that line, or empty.
    """

    def __init__(
        self, message: str, filename: str, line: int = 1, column: int = 1, source_line: str = ""
    ) -> None:
        super().__init__(message, filename, line, column, source_line)
        self.message = message
        self.filename = filename
        self.line = line
        self.column = column
        self.source_line = source_line

    def __str__(self) -> str:
        heading = f"{self.filename}:{self.line}:{self.column}: {self.message}"
        if not self.source_line:
            return heading
        caret = self.column - 1
        first = max(0, caret - _EXCERPT_RADIUS)  # an initializer's line can be megabytes long
        excerpt = self.source_line[first : caret + _EXCERPT_RADIUS].replace("\t", " ")
        excerpt = "".join(char if char.isprintable() else "?" for char in excerpt)
        return f"{heading}\n    {excerpt}\n    {' ' * (caret - first)}^"

    def __repr__(self) -> str:
        return f"ParseError({self.message!r}, {self.filename!r}, {self.line}, {self.column})"

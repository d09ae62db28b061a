"""What makes a lazy parse fast: finding the end of a body, and reading nvcc's kernels in bulk."""

from __future__ import annotations

import re
from functools import partial

from .._layout import TYPE_SIZES
from .._nodes.base import Statement
from .._nodes.declaring import unchecked
from .._nodes.functions import Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.kinds import LinkingDirective
from .._nodes.spelling import IDENTIFIER, RESERVED_NAMES
from .._nodes.variables import Parameter, Pointee
from .lexer import GAP, Lexer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# An unclosed comment or string runs to the end, so that no text is searched twice.
_UP_TO_BRACE = re.compile(
    r'[^{}/"]*(?:(?://[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"[^"]*"?|/)[^{}/"]*){0,1000}([{}]?)'
)
_PLAIN_KERNEL_HEAD = re.compile(
    rf"({GAP})(?<=\n)\.visible \.entry ({IDENTIFIER})\(\n([^)]*)\n\)\n(?=\{{)", re.ASCII
)
_PLAIN_TYPES = {
    **{f"\t.param {name}": (name, None) for name in TYPE_SIZES},
    "\t.param .u64 .ptr .align 1": (".u64", unchecked(Pointee)(None, 1)),
}
_NOT_NAMES = RESERVED_NAMES | {"_"}


def end_of_braces(text: str, opening: int) -> int | None:
    """The offset just past the brace that closes the one at `opening`, if any does."""
    closing = text.find("}", opening)
    if closing < 0:
        return None
    inside = text[opening + 1 : closing]
    if "{" not in inside and "/" not in inside and '"' not in inside:
        return closing + 1
    depth = 0
    for match in _UP_TO_BRACE.finditer(text, opening):
        if match[1] == "{":
            depth += 1
        elif match[1]:
            depth -= 1
            if depth == 0:
                return match.end()
    return None


def take_plain_kernels(
    lexer: Lexer, read_body: Callable[[int, int, int], list[Statement]], nodes: list[Statement]
) -> None:
    """Append each kernel in a row whose head is laid out as nvcc does it, with scalar parameters.

    Bodies are deferred to `read_body`, which is given an offset, a line and a column.
    """
    text, offset = lexer.text, lexer.start
    line, _ = lexer.position()
    visible = LinkingDirective.VISIBLE
    while match := _PLAIN_KERNEL_HEAD.match(text, offset):
        gap, name, listed = match.groups()
        head_line = line + gap.count("\n")
        parameters = _plain_parameters(listed, head_line)
        opening = match.end()
        if not parameters or name in RESERVED_NAMES or not (end := end_of_braces(text, opening)):
            break
        line = head_line + len(parameters) + 2
        body: Any = partial(read_body, opening, line, 1)
        kernel = unchecked(Function)(name, True, visible, None, [], parameters, [], body)
        kernel.line, kernel.column = head_line, 1
        nodes.append(kernel)
        line += text.count("\n", opening, end)
        offset = end
    if offset != lexer.start:
        lexer.jump(offset, line, offset - text.rindex("\n", 0, offset))


def _plain_parameters(listed: str, line: int) -> list[Parameter] | None:
    parameters = []
    kind = Kind.PARAM
    for row in listed.split(",\n"):
        typed, _, name = row.rpartition(" ")
        if typed not in _PLAIN_TYPES or name in _NOT_NAMES:
            return None
        if not (name.isidentifier() and name.isascii()):
            return None
        element_type, pointee = _PLAIN_TYPES[typed]
        parameter = unchecked(Parameter)(kind, element_type, name, (), [], 1, pointee)
        line += 1
        parameter.line, parameter.column = line, 2
        parameters.append(parameter)
    return parameters

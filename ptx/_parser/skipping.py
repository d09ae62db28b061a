"""Finds the end of a body without reading it."""

from __future__ import annotations

import re

# An unclosed comment or string runs to the end, so that no text is searched twice.
_BRACE_OR_HIDING_PLACE = re.compile(r'[{}]|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|"[^"]*"?')


def end_of_braces(text: str, opening: int) -> int | None:
    """The offset just past the brace that closes the one at `opening`, if any does."""
    closing = text.find("}", opening)
    if closing < 0:
        return None
    inside = text[opening + 1 : closing]
    if "{" not in inside and "/" not in inside and '"' not in inside:
        return closing + 1
    depth = 0
    for match in _BRACE_OR_HIDING_PLACE.finditer(text, opening):
        found = match[0]
        if found == "{":
            depth += 1
        elif found == "}":
            depth -= 1
            if depth == 0:
                return match.end()
    return None

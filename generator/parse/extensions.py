"""Rewrites gcc's extensions as the C23 that pycparser reads, keeping what affects bindings."""

import json
import re
from collections.abc import Iterator

from ..model.declarations import Position
from .dialect import bracketed
from .tokens import Token

_KEPT = {"aligned", "align", "packed", "deprecated", "default_value", "vector_size", "mode"}
_KEPT |= {"symbol"}
_TAG_KEYWORDS = ("struct", "union", "enum")
# C23 allows no attribute straight after one of these.
_SPECIFIERS = {"typedef", "extern", "static", "inline", "const", "volatile"}


def standard_c(tokens: list[Token]) -> str:
    output: list[Token] = []
    open_bodies: list[int | None] = []  # where the `struct` of each open brace stands in output
    closed_body: int | None = None
    packing = [0]
    stream = iter(tokens)
    for token in stream:
        if token.text == "__attribute__":
            for attribute in _attributes(_parenthesized(stream)):
                place = _place(output, closed_body)
                output.insert(
                    place, Token(attribute, output[place - 1].position if place else token.position)
                )
        elif token.text == "_Pragma":
            _apply_pragma("".join(_parenthesized(stream)), packing)
        else:
            if token.text == "{":
                keyword = _tag_keyword(output)
                open_bodies.append(keyword)
                if keyword is not None and packing[-1]:
                    output.insert(keyword + 1, Token(f"[[pack({packing[-1]})]]", token.position))
            elif token.text == "}":
                closed_body = open_bodies.pop() if open_bodies else None
            output.append(token)
    return _with_line_marks(output)


def _parenthesized(stream: Iterator[Token]) -> list[str]:
    opening = next(stream, None)
    return [token.text for token in bracketed(opening, stream)[1:-1]] if opening else []


def _attributes(texts: list[str]) -> Iterator[str]:
    groups: list[list[str]] = [[]]
    depth = 0
    for text in texts[1:-1]:
        depth += (text == "(") - (text == ")")
        if text == "," and not depth:
            groups.append([])
        else:
            groups[-1].append(text)
    for name, *arguments in filter(None, groups):
        name = name.strip("_")
        if name in _KEPT:
            arguments = [] if name == "deprecated" else arguments
            yield f"[[{'aligned' if name == 'align' else name}{' '.join(arguments)}]]"


def _place(output: list[Token], closed_body: int | None) -> int:
    if output and output[-1].text == "}" and closed_body is not None:
        return closed_body + 1
    place = len(output)
    while place and output[place - 1].text in _SPECIFIERS:
        place -= 1
    return place


def _tag_keyword(output: list[Token]) -> int | None:
    """Where `struct` stands, if the brace that comes next opens the body of one."""
    names = 0
    for index in range(len(output) - 1, -1, -1):
        text = output[index].text
        if text in _TAG_KEYWORDS:
            return index
        names += not text.startswith("[[")
        if names > 1:
            break
    return None


def _apply_pragma(text: str, packing: list[int]) -> None:
    if not re.match(r'"\s*pack\s*\(', text):
        return
    size = re.search(r"\b\d+", text)
    if "push" in text:
        packing.append(packing[-1])
    elif "pop" in text and len(packing) > 1:
        packing.pop()
    if size or not ("push" in text or "pop" in text):
        packing[-1] = int(size[0]) if size else 0


def _with_line_marks(tokens: list[Token]) -> str:
    pieces, current = [], Position("", 0)
    for text, position, *_ in tokens:
        if position != current:
            pieces.append(
                f"\n#line {position.line} {json.dumps(position.file, ensure_ascii=False)}\n"
            )
            current = position
        pieces.append(text + " ")
    return "".join(pieces)

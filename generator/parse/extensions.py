"""Rewrites gcc's extensions as the C23 that pycparser reads, keeping what affects bindings."""

import json
import re
from collections.abc import Iterator
from itertools import takewhile

from ..errors import BindgenError
from ..model.declarations import Platform, Position
from .dialect import bracketed
from .literals import with_plain_literals
from .macros import pragma_in
from .packing import Packing
from .tokens import Token

# ctypes cannot express what these attributes do to a type or a call.
UNBOUND_ATTRIBUTES = {
    *("vector_size", "mode", "scalar_storage_order", "ms_struct", "gcc_struct", "copy"),
    *("ms_abi", "sysv_abi", "transparent_union"),
}
_KEPT = {"aligned", "packed", "deprecated", "default_value", "symbol", *UNBOUND_ATTRIBUTES}
_UNBOUND_PRAGMAS = re.compile(r"\s*(scalar_storage_order\s+big|redefine_extname)")
_TAG_KEYWORDS = ("struct", "union", "enum")
# C23 allows no attribute straight after one of _SPECIFIERS, nor between two of _TYPE_WORDS.
_SPECIFIERS = {"typedef", "extern", "static", "inline", "const", "volatile"}
_TYPE_WORDS = {"signed", "unsigned", "char", "short", "int", "long", "float", "double"}


def standard_c(tokens: list[Token], platform: Platform) -> str:
    output: list[Token] = []
    open_bodies: list[int | None] = []  # where the `struct` of each open brace stands in output
    closed_body: int | None = None
    packing = Packing()
    stream = iter(tokens)
    for token in stream:
        if token.text == "__attribute__":
            for attribute in _attributes(_parenthesized(stream)[1:-1], platform):
                _insert(output, _place(output, closed_body), attribute, token)
        elif token.text == "[" and output and output[-1].text == "[":
            output.pop()
            texts = [each.text for each in bracketed(token, stream)[1:-1]]
            next(stream, None)
            for attribute in _standard_attributes(texts, platform):
                if output and output[-1].text in ("}", *_TYPE_WORDS):
                    raise BindgenError(f"{token.position}: {attribute} cannot be bound there")
                _insert(output, len(output), attribute, token)
        elif token.text == "_Pragma":
            pragma = pragma_in("".join(_parenthesized(stream)))
            if _UNBOUND_PRAGMAS.match(pragma):
                raise BindgenError(f"{token.position}: #pragma {pragma} cannot be bound")
            packing.obey(pragma)
        else:
            if token.text == "{":
                open_bodies.append(_tag_keyword(output))
            elif token.text == "}":
                closed_body = open_bodies.pop() if open_bodies else None
                # gcc lays a struct out at its closing brace, with the packing that holds there.
                if closed_body is not None and packing.limit:
                    _insert(output, closed_body + 1, f"[[pack({packing.limit})]]", token)
            _append(output, token)
    return _with_line_marks(with_plain_literals(output, platform))


def _insert(output: list[Token], place: int, text: str, origin: Token) -> None:
    output.insert(place, Token(text, output[place - 1].position if place else origin.position))


def _append(output: list[Token], token: Token) -> None:
    """`unsigned [[packed]] int` becomes `unsigned int [[packed]]`."""
    place = len(output)
    if token.text in _TYPE_WORDS:
        place -= len(list(takewhile(_is_attribute, reversed(output))))
        place = place if place and output[place - 1].text in _TYPE_WORDS else len(output)
    output.insert(place, token)


def _is_attribute(token: Token) -> bool:
    return token.text.startswith("[[")


def _parenthesized(stream: Iterator[Token]) -> list[str]:
    opening = next(stream, None)
    return [token.text for token in bracketed(opening, stream)[1:-1]] if opening else []


def _split(texts: list[str]) -> list[list[str]]:
    groups: list[list[str]] = [[]]
    depth = 0
    for text in texts:
        depth += (text == "(") - (text == ")")
        if text == "," and not depth:
            groups.append([])
        else:
            groups[-1].append(text)
    return list(filter(None, groups))


def _attributes(texts: list[str], platform: Platform) -> Iterator[str]:
    for name, *arguments in _split(texts):
        name = name.strip("_")
        if name == "align" and platform.bit_fields == "units":  # from `__declspec(align(16))`
            name = "aligned"
        if name in _KEPT:
            arguments = [] if name in ("deprecated", *UNBOUND_ATTRIBUTES) else arguments
            plain = with_plain_literals([Token(a, Position("", 0)) for a in arguments], platform)
            yield f"[[{name}{' '.join(each.text for each in plain)}]]"


def _standard_attributes(texts: list[str], platform: Platform) -> Iterator[str]:
    """The attributes to keep from a `[[...]]`. gcc's own count only with the prefix `gnu::`."""
    for group in _split(texts):
        if [group[0].strip("_"), *group[1:3]] == ["gnu", ":", ":"]:
            yield from _attributes(group[3:], platform)
        elif group[0].strip("_") == "deprecated":
            yield "[[deprecated]]"


def _place(output: list[Token], closed_body: int | None) -> int:
    if output and output[-1].text == "}" and closed_body is not None:
        following = takewhile(_is_attribute, output[closed_body + 1 :])
        return closed_body + 1 + len(list(following))
    if (colon := _colon_of_bit_field(output)) is not None:
        return colon
    place = len(output)
    while place and (length := _specifier_before(output, place)):
        place -= length
    while place < len(output) and place and output[place - 1].text in _TYPE_WORDS | _SPECIFIERS:
        place -= 1
    return place


def _specifier_before(output: list[Token], end: int) -> int:
    """How many tokens the specifier before `end` has, or 0 if there is none."""
    start, depth = end - 1, 0
    while start > 0 and (
        depth := depth + (output[start].text == ")") - (output[start].text == "(")
    ):
        start -= 1
    if start < end - 1:
        return end - start + 1 if output[start - 1].text == "_Alignas" else 0
    return int(output[start].text in _SPECIFIERS)


def _colon_of_bit_field(output: list[Token]) -> int | None:
    """The colon of the bit-field that ends here, if any. C23 puts attributes before it."""
    colon, depth = None, 0
    for index in range(len(output) - 1, -1, -1):
        text = output[index].text
        depth += (text in ")]") - (text in "([")
        if depth < 0 or (not depth and text in ";,{}"):
            break
        colon = index if text == ":" and not depth else colon
    return colon


def _tag_keyword(output: list[Token]) -> int | None:
    """Where `struct` stands, if the brace that comes next opens the body of one."""
    names = 0
    for index in range(len(output) - 1, -1, -1):
        text = output[index].text
        if text in _TAG_KEYWORDS:
            return index
        names += not _is_attribute(output[index])
        if names > 1:
            break
    return None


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

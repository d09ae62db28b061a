"""Character constants and texts, as gcc reads them from a UTF-8 file."""

import re
from collections.abc import Iterator
from itertools import groupby

from ..errors import Inexpressible
from ..model.declarations import Platform
from .tokens import Token

_PIECE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(u.{4}|U.{8})|([^xuU]))|([^\\])")
_ESCAPES = dict(zip("abfnrtveE", "\a\b\f\n\r\t\v\x1b\x1b", strict=True))
# By a literal's prefix: the type of one unit, and its size.
_UNITS = {"u": ("unsigned short", 2), "U": ("unsigned int", 4), "": ("char", 1), "u8": ("char", 1)}
_ENCODINGS = {1: "utf-8", 2: "utf-16-le", 4: "utf-32-le"}


def _units(body: str, size: int) -> Iterator[int]:
    """The numbers that stand between a literal's quotes, each of `size` bytes."""
    if _PIECE.sub("", body):
        raise Inexpressible("it has a broken escape")
    for octal, hexadecimal, universal, escaped, plain in _PIECE.findall(body):
        if octal or hexadecimal:
            yield (int(octal, 8) if octal else int(hexadecimal, 16)) % 256**size
            continue
        try:
            # A byte that is not UTF-8 passes into a narrow literal as it is.
            errors = "surrogateescape" if size == 1 and not universal else "strict"
            letter = chr(int(universal[1:], 16)) if universal else _ESCAPES.get(escaped, escaped)
            data = (letter or plain).encode(_ENCODINGS[size], errors)
        except (ValueError, OverflowError):
            raise Inexpressible("it has a character that Unicode lacks") from None
        yield from (int.from_bytes(data[i : i + size], "little") for i in range(0, len(data), size))


def is_character(text: str) -> bool:
    return text[-1] == "'" and len(text) > 1


def character(text: str, platform: Platform) -> tuple[int, str]:
    """The value of a constant such as `L'a'`, and the type of its units."""
    prefix, _, body = text[:-1].partition("'")
    type, size = platform.wide_character if prefix == "L" else _UNITS[prefix]
    units = list(_units(body, size))
    if prefix == "u8" or not 1 <= len(units) <= (1 if prefix else 4):
        raise Inexpressible(f"compilers disagree on the value of {text}")
    data = b"".join(unit.to_bytes(size, "big") for unit in units)
    if len(units) > 1:
        return int.from_bytes(data.rjust(4, b"\0"), "big", signed=True), "int"
    signed = platform.char_is_signed if type == "char" else type == "int"
    return int.from_bytes(data, "big", signed=signed), type


def text_of(literal: str) -> bytes:
    if not literal.removeprefix("u8").startswith('"'):
        raise Inexpressible("it is a wide text")
    return bytes(_units(literal.removeprefix("u8")[1:-1], 1))


def with_plain_literals(tokens: list[Token], platform: Platform) -> list[Token]:
    """Respell literals for pycparser, which refuses some escapes and joins others wrongly."""
    output: list[Token] = []
    for are_texts, group in groupby(tokens, lambda each: each.text[-1] == '"' != each.text):
        if are_texts:
            first, *rest = group
            output.append(first._replace(text=_joined([first, *rest])))
        else:
            output += (_as_number(t, platform) if is_character(t.text) else t for t in group)
    return output


def _joined(texts: list[Token]) -> str:
    try:
        data = b"".join(text_of(token.text) for token in texts)
    except Inexpressible:
        return 'L""'  # a placeholder, which the evaluator refuses if the value is ever needed
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def _as_number(token: Token, platform: Platform) -> Token:
    try:
        number, type = character(token.text, platform)
    except Inexpressible:
        return token._replace(text="'?'")  # a placeholder, as in `_joined`
    if type == "char":
        return token._replace(text=f"((int)(char){number % 256})")
    return token._replace(text=f"(({type}){number})")

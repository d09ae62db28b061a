"""Hides what pycparser cannot read and bindings do not need: bodies, asm, odd names."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ..model.declarations import Position
from .preprocess import STAND_IN_PREFIX
from .tokens import Token, is_identifier, tokenize

SHIELD = "$c11"  # appended to a C11 name that pycparser, which reads C23, takes for a keyword
_NEW_KEYWORDS = {"bool", "true", "false", "nullptr", "constexpr", "alignas", "alignof"}
_NEW_KEYWORDS |= {"static_assert", "thread_local", "typeof_unqual"}
_QUALIFIERS = {"const", "volatile", "restrict", "extern", "static", "typedef", "inline", "register"}
_KEYWORDS = {
    *_QUALIFIERS,
    *_NEW_KEYWORDS,
    *("void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "struct"),
    *("union", "enum", "sizeof", "typeof", "offsetof", "_Bool", "_Complex", "_Atomic", "_Alignas"),
    *("_Alignof", "_Noreturn", "_Thread_local", "__int128", "__attribute__", "__asm__", "_Pragma"),
    "return",
}
_FORWARDING = re.compile(r"\{ (return )?\w+ \( (\w+ (, \w+ )*)?\) ; \}")
_CLOSING = {"(": ")", "{": "}", "[": "]"}


def bracketed(opening: Token, stream: Iterator[Token]) -> list[Token]:
    """The tokens from `opening`, which was just read, to the bracket that closes it."""
    tokens, depth, closing = [opening], 1, _CLOSING.get(opening.text)
    while closing and depth and (token := next(stream, None)):
        tokens.append(token)
        depth += (token.text == opening.text) - (token.text == closing)
    return tokens


def declarations_only(tokens: list[Token]) -> list[Token]:
    """Drops assertions, assembly, and the bodies that do more than pass a call on."""
    output: list[Token] = []
    stream = iter(tokens)
    last, in_initializer = "", False  # `last` passes over attributes
    for token in stream:
        if token.text in ("__attribute__", "_Pragma"):
            output += [token, *bracketed(next(stream, token), stream)]
        elif token.text in ("_Static_assert", "__asm__"):
            opening = next((each for each in stream if each.text == "("), token)
            inside = "".join(each.text.strip('"') for each in bracketed(opening, stream)[1:-1])
            if token.text == "__asm__" and last not in ("", ";", "}"):  # a symbol's label
                output += tokenize(f"__attribute__((symbol({inside})))", token.position)
        elif token.text == "{" and last == ")" and not in_initializer:
            body = bracketed(token, stream)
            forwards = _FORWARDING.fullmatch(" ".join(each.text for each in body))
            output += body if forwards else [body[0], body[-1], *_pragmas(body)]
            last = "}"
        elif token.text != ";" or last not in ("", ";", "{"):
            output.append(token)
            last = token.text
            in_initializer = last == "=" or (in_initializer and last != ";")
    return output


def _pragmas(body: list[Token]) -> list[Token]:
    """The pragmas in a function's body, which stay in force after it."""
    starts = (index for index, token in enumerate(body) if token.text == "_Pragma")
    return [token for index in starts for token in body[index : index + 4]]


def with_names_shielded(tokens: list[Token]) -> list[Token]:
    """Appends SHIELD to C23 keywords used as names: without stdbool.h, `bool` may be one."""
    followed = pairwise(tokens)
    own = {a.text for a, b in followed if a.text in _NEW_KEYWORDS and b.text in (";", "=")}
    own |= {"true", "false"} if "bool" in own else {"nullptr", "constexpr", "thread_local"}
    names = {"_Bool": "bool", **{name: name + SHIELD for name in own}}
    return [each._replace(text=names[each.text]) if each.text in names else each for each in tokens]


def unknown_types(tokens: list[Token]) -> list[Token]:
    """The names that first appear where only a type can stand."""
    seen, unknown = set(_KEYWORDS), []
    texts = [";", *(token.text for token in tokens), ";", ";"]
    for token, before, after, then in zip(tokens, texts, texts[2:], texts[3:], strict=False):
        text = token.text
        if text in seen:
            continue
        seen.add(text)
        if not (is_identifier(text) and text.isascii()):
            continue
        names_something = is_identifier(after) and after not in ("__attribute__", "_Pragma")
        stands_alone = before in ("(", ",", "const") and after in ",)" and then != "("
        is_parameter = stands_alone and text.endswith("_t")
        if before in {*_QUALIFIERS, *";{}(,)"} and (
            names_something or after == "*" or is_parameter
        ):
            unknown.append(token)
    return unknown


def as_opaque(names: list[str]) -> list[Token]:
    """Declarations for types that must come from the compiler or from a system header."""
    declared = "".join(f"typedef struct {name} {name};" for name in names)
    return tokenize(declared, Position(f"{STAND_IN_PREFIX}unknown", 1))

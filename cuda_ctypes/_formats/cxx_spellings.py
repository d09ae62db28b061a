"""One form for the many ways in which people write a C++ name, so that two can be compared."""

from __future__ import annotations

import re

# Ignored in a comparison: unnamed scopes, ABI tags, the cast in `(char)4`, and optional keywords.
_UNWRITTEN = re.compile(
    r"\(anonymous namespace\)::|\b_INTERNAL_\w+::|\[abi:\w+\]|\((?:\w|::| )+\)(?=-?\d)"
    r"|\b(?:restrict|__restrict__|__restrict|struct|class|enum)\b"
)
_TOKEN = re.compile(r"\w+|::|\S")
_NUMBER = re.compile(r"(\d+)[ulUL]*")
_FIXED_WIDTH = re.compile(r"\b(?:(?:cuda::)?std::)?(u?)int(8|16|32|64)_t\b")
_OF_WIDTH = {"8": "signed char", "16": "short", "32": "int"}
_ALIASES = {
    "half": "__half",
    "half2": "__half2",
    "nv_bfloat16": "__nv_bfloat16",
    "nv_bfloat162": "__nv_bfloat162",
}
_INTEGER_WORDS = re.compile(r"\b(?:(?:unsigned|signed|short|long|int|char)\b\s*)+")


def comparable(name: str, wide: str = "long") -> str:
    """A text that is the same for `f<const unsigned *, 4>` and `f<unsigned int const*, 4ul>`.

    `wide` is the type that `int64_t` is taken for.
    """
    name = _UNWRITTEN.sub("", name.strip().removeprefix("&")).replace("(void)", "()")
    name = re.sub(r"\bsize_t\b", "uint64_t", name)
    name = _FIXED_WIDTH.sub(lambda m: "unsigned " * len(m[1]) + _OF_WIDTH.get(m[2], wide), name)
    name = re.sub(r"\w+", lambda word: _ALIASES.get(word[0], word[0]), name)
    tokens = _TOKEN.findall(_INTEGER_WORDS.sub(_integer, name))
    plain = [number[1] if (number := _NUMBER.fullmatch(each)) else each for each in tokens]
    return " ".join(_with_const_last(plain)).removeprefix(":: ")


def _integer(found: re.Match[str]) -> str:
    words = found[0].split()
    if "char" in words:
        return "unsigned char " if "unsigned" in words else " ".join(sorted(words)[::-1]) + " "
    size = [word for word in words if word in ("short", "long")] or ["int"]
    return " ".join(["unsigned"] * ("unsigned" in words) + size) + " "


def _with_const_last(tokens: list[str]) -> list[str]:
    moved: list[str] = []
    waiting = [False]  # for each open bracket: whether its current type began with `const`
    for token in tokens:
        if token == "const" and moved[-1:] in (["<"], ["("], [","]):
            waiting[-1] = True
            continue
        if token in "*&,>)[(" and waiting[-1]:
            moved.append("const")
            waiting[-1] = False
        if token in "<(":
            waiting.append(False)
        elif token in ">)" and len(waiting) > 1:
            waiting.pop()
        if token != "," or moved[-1:] not in (["<"], [","]):  # c++filt's mark of an empty pack
            moved.append(token)
    return moved

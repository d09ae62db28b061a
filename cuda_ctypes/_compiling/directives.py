"""The files that a text of C++ refers to, as far as that can be told without preprocessing it."""

from __future__ import annotations

import os
import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    Reference = tuple[str, bool, str]  # a name, whether it is in quotes, and its reach

# A reference's reach: which of the files with its name, along the search path, may be read.
FIRST_FOUND, ALL, UNREAD = "the first that is found", "all that are found", "only whether it exists"

_GAP = rb"(?:[ \t\f\v]|/\*(?:[^*]|\*(?!/)){0,999}\*/)*"
_NAME = rb'(<[^>\n]*>|"[^"\n]*"|\w*)'
_DIRECTIVE = re.compile(rb"#%b(include_next|include|import|embed)\b%b%b" % (_GAP, _GAP, _NAME))
_QUESTIONS = [
    re.compile(word + rb"(_next|_NEXT)?(?:\s*\(\s*%b)?" % _NAME)
    for word in (b"has_include", b"HAS_INCLUDE", b"has_embed")
]
# As in `#define MY_HAS_INCLUDE(x) __has_include(x)`, whose uses are found by their name.
_WRAPS_QUESTION = re.compile(rb"\s*#\s*define\s+\w*(?:$|(?:has_include|HAS_INCLUDE)\()")
# What may precede a `__has_include` with no argument. Anywhere else, a macro may be renaming it.
_ASKS_NOTHING = re.compile(
    rb"(?:defined[\s(]*|#\s*(?:ifn?def|undef|define)\s+)\w*$|//|/\*(?!.*\*/)"
)
_MACRO_WITH_PARAMETERS = re.compile(rb"\s*#\s*define\s+\w+\(\s*[\w.]")
# Trigraphs, half of a `__has_include` that a macro pastes, and a comment too long for _GAP.
_UNREADABLE = [
    re.compile(each)
    for each in (rb"\?\?[=/]", rb"__has_?\b", rb"#%b/\*(?:[^*]|\*(?!/)){1000}" % _GAP)
]
_LINE_SPLICE = re.compile(rb"\\[ \t]*\n")
_CLOCKS = (b"__DATE__", b"__TIME__", b"__TIMESTAMP__")
# Thrust, which CUB includes, has macros put together the names of each back end's headers.
_THRUST_MACROS = (b"__THRUST_", b"THRUST_MR_STD_MR_HEADER")
_THRUST_FILE = re.compile(rb"__THRUST_.*[(/](\w+\.h)[)>]")
_BACK_ENDS = [
    f"thrust/system/{system}{part}"
    for system in ("cpp", "cuda", "omp", "tbb")
    for part in ("", "/detail")
]


def references_in(text: bytes) -> list[Reference] | None:
    """The files that `text` refers to. None if they cannot be told, or if `text` uses the clock.

    Where a macro names the file of an `#include`, the name is empty.
    """
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    text = _LINE_SPLICE.sub(b"", text)
    text = text.replace(b"%:", b"#") if b"%" in text else text
    if any(clock in text for clock in _CLOCKS) or any(each.search(text) for each in _UNREADABLE):
        return None
    named = []
    for found in _DIRECTIVE.finditer(text):
        before = _line_up_to(text, found.start()).removeprefix(b"\xef\xbb\xbf").strip()
        if before and not before.endswith(b"*/"):
            continue
        if found[2].startswith(_THRUST_MACROS):
            files = set(map(os.fsdecode, _THRUST_FILE.findall(text)))
            named += [(f"<{end}/{file}>", FIRST_FOUND) for end in _BACK_ENDS for file in files]
        else:
            name = os.fsdecode(found[2]) if found[2][:1] in (b"<", b'"') else "<>"
            named.append((name, ALL if b"next" in found[1] else FIRST_FOUND))
    for found in (found for question in _QUESTIONS for found in question.finditer(text)):
        before, argument = _line_up_to(text, found.start()), found[2]
        if argument is None:
            is_readable = bool(_ASKS_NOTHING.search(before))
        elif argument[:1] in (b"<", b'"'):
            # In the body of a macro, its parameters are replaced inside the angle brackets too.
            is_readable = not _MACRO_WITH_PARAMETERS.match(before)
            named.append((os.fsdecode(argument), ALL if found[1] else UNREAD))
        else:
            is_readable = bool(_WRAPS_QUESTION.match(before))
        if not is_readable:
            return None
    if os.sep != "\\" and any("\\" in name for name, _ in named):  # NVRTC may take it for a slash
        return None
    return [(name[1:-1], name[0] == '"', reach) for name, reach in named]


def _line_up_to(text: bytes, end: int) -> bytes:
    return text[text.rfind(b"\n", 0, end) + 1 : end]

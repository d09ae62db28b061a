"""Asking NVRTC for the types of kernels whose symbols do not spell them.

The symbol of `probe<F>` spells `F`, so one is added to the source for each such kernel. Which
kernels there are is known only after compiling. To save a second run they are guessed first, in
a way that makes a wrong guess harmless.
"""

from __future__ import annotations

import re

from .results import MARK

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'|#(?:\\\r?\n|[^\n])*""",
    re.S,
)
_ATTRIBUTES = r"(?:__\w+__\b\s*(?:\((?:[^()]|\([^()]*\))*\)\s*)?)*"
_STRUCTURE = re.compile(
    rf"\bnamespace\s+(?P<scope>[\w:]*)\s*\{{|[{{}};]|\bvoid\s+{_ATTRIBUTES}(?P<name>\w+)\s*\("
)
_MAY_BE_KERNEL = re.compile(r"__global__|\b[A-Z][A-Z_0-9]+\b")
_NO_KERNEL = re.compile(r"\b(?:template|__device__)\b")

# `@` keeps every word clear of the user's macros. C++11 has no variable templates.
_PREAMBLE = """

#line 1 "@probes"
template <class @F> struct @Tag { typedef @F @type; };
template <class @T, class @F> __device__ @Tag<@F> @pick(@T *, @F *);
#if __cplusplus >= 201402L
template <class @F> __device__ char @probe;
#else
template <class @F> __global__ void @probe() {}
#endif
""".replace("@", MARK)
# The second overload takes over where the name is that of a template or of several functions.
_ASK = """
template <class @T> __device__ auto @ask{0}(int) -> decltype(@pick((@T *)0, {1}));
template <class @T> __device__ @Tag<char> @ask{0}(...);
""".replace("@", MARK)
_ANSWER = "&@probe<decltype(@ask{0}<char>(0))::@type>".replace("@", MARK)


class Probes:
    """For `expressions`, which exist, and for `guesses` such as `ns::name`, which may not."""

    def __init__(self, expressions: list[str], guesses: Iterable[str]) -> None:
        used = set(re.findall(r"\w+", " ".join(expressions)))  # a decoy would make them ambiguous
        guesses = [each for each in dict.fromkeys(guesses) if each not in expressions]
        asked = [*expressions, *(f"::{each}" for each in guesses)]
        decoys = [_decoy(each) for each in guesses if each.rpartition("::")[2] not in used]
        parts = [_PREAMBLE, *decoys, *(_ASK.format(n, each) for n, each in enumerate(asked))]
        self.source = "".join(parts).encode() if asked else b""
        self._subjects = {
            _ANSWER.format(n): each for n, each in enumerate([*expressions, *guesses])
        }
        self.expressions = list(self._subjects)

    def take_answers(self, symbols: dict[str, str]) -> dict[str, str]:
        """Take the probes out of `symbols`, and give each by the symbol of its kernel."""
        answers = {}
        for expression, subject in self._subjects.items():
            probe = symbols.pop(expression)
            if f"{MARK}probeIc" not in probe:
                answers[symbols.get(subject, subject.rpartition("::")[2])] = probe
        return answers


def _decoy(guess: str) -> str:
    """A qualified name finds this only where the scope has no such name of its own."""
    *scopes, name = guess.split("::")
    inner = f"namespace {MARK}decoy {{ enum {{ {name} }}; }} using namespace {MARK}decoy;"
    return "".join(f"namespace {scope} {{ " for scope in scopes) + inner + " }" * len(scopes) + "\n"


def _declarations(text: bytes) -> Iterator[tuple[str, str, str]]:
    """The scope and the name of each `void` function, and its declaration up to the name."""
    code = _NOT_CODE.sub(" ", text.decode("ascii", "replace"))
    scopes: list[str] = []
    start = bodies = 0  # how many braces of classes and functions are open
    for found in _STRUCTURE.finditer(code):
        words, start = code[start : found.start()], found.end()
        if found["name"] and not bodies:
            yield "".join(scopes), found["name"], words + code[found.start() : found.start("name")]
        elif found[0] == "{" and (bodies or words.split()[-1:] != ["extern"]):
            bodies += 1
        elif found[0].endswith("{"):
            scopes.append(f"{found['scope']}::" if found["scope"] else "")
            yield "".join(scopes), "", ""
        elif found[0] == "}" and bodies:
            bodies -= 1
        elif found[0] == "}":
            del scopes[-1:]


def guess_kernels(texts: list[bytes]) -> list[str]:
    if not any(b'"C"' in text for text in texts):
        return []
    return [
        scope + name
        for text in texts
        for scope, name, words in _declarations(text)
        if _MAY_BE_KERNEL.search(words) and not _NO_KERNEL.search(words)
    ]


def in_every_scope(names: list[str], texts: list[bytes]) -> list[str]:
    scopes = {"", *(scope for text in texts for scope, _, _ in _declarations(text))}
    return [scope + name for scope in sorted(scopes) for name in names]

"""PTX for the tests: the samples, wrappers around a fragment, and seeded damage."""

import re
from pathlib import Path

import ptx

SAMPLES = Path(__file__).parent / "samples"
SAMPLE_NAMES = ["modern", "old", "newest"]
HEADER = ".version 9.0\n.target sm_90a\n.address_size 64\n"

_PIECE = re.compile(r'\s+|//[^\n]*|"[^"\n]*"|[.%$]?[\w$]+(?:::\w+)*|.')
_STRAY = [*"{}[]()<>,;:@!|+-*/=?.\"'#_%$\\\0\n é", "/*", "//", "0", "09", "1.0", "0f3F800000", "x"]


def sample(name):
    return (SAMPLES / f"{name}.ptx").read_text()


def in_kernel(statements):
    return f"{HEADER}.visible .entry k()\n{{\n{statements}\n}}\n"


def statements(text):
    return ptx.parse(in_kernel(text)).kernels["k"].body


def top_level(text):
    return ptx.parse(HEADER + text).body[3:]


def pieces(text):
    """The text cut at about every token, by a pattern that owes nothing to the lexer."""
    return _PIECE.findall(text)


def damaged(text, rng):
    """The text with one token lost, doubled, replaced or added, or cut short."""
    parts = pieces(text)
    solid = [n for n, part in enumerate(parts) if not part.isspace()]
    at = rng.choice(solid)
    other = rng.choice([parts[rng.choice(solid)], rng.choice(_STRAY)])
    if rng.random() < 0.03:
        return "".join(parts[:at])
    parts[at] = rng.choice(["", f"{parts[at]} {parts[at]}", other, f"{other} {parts[at]}"])
    return "".join(parts)


def outcome(text, **options):
    """The tree with every position in it, or where the error is: for comparing two parses."""
    try:
        module = ptx.parse(text, **options)
        return module, [
            (n.line, n.column) for n in ptx.walk(module) if isinstance(n, ptx.Statement)
        ]
    except ptx.ParseError as error:
        return None, (error.line, error.column)

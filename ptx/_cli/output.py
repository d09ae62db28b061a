"""Printing results and errors, without the control characters that a file may hold."""

from __future__ import annotations

import sys

from .._source import encode


def emit(text: str) -> None:
    """Write to standard output as bytes, so that PTX that is not UTF-8 comes out as it came in."""
    sys.stdout.buffer.write(encode(text))
    sys.stdout.buffer.flush()


def complain(message: object) -> None:
    if sys.stderr:
        print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)

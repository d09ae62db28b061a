"""Writing: whole or with an error, and with no control character that a file chose."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable
from contextlib import suppress

from .._source import encode


def with_whole_output(command: Callable[[], int]) -> int:
    """Lost output gives the status 1, and a message unless a pipe was closed, as by `| head`."""
    try:
        return command()
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                complain(f"cannot write the output: {error.strerror}")
        for stream in filter(None, [sys.stdout, sys.stderr]):  # or exit would try again
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return 1


def emit(text: str) -> None:
    """All output goes through here."""
    if sys.stdout is None:
        raise OSError(errno.EBADF, "standard output is closed")
    rest = memoryview(encode(text))
    while rest:  # under `python -u`, a write may take only a part
        written: int | None = sys.stdout.buffer.write(rest)
        if written is None:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        rest = rest[written:]
    sys.stdout.buffer.flush()


def complain(message: object) -> None:
    if sys.stderr:
        print("\n".join(map(printable, str(message).split("\n"))), file=sys.stderr)


def printable(text: str) -> str:
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def replace_file(path: str, content: bytes) -> None:
    """All or nothing, so that a full disk or an interrupt leaves the old file whole."""
    import shutil
    import tempfile

    path = os.path.realpath(path)
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    with tempfile.TemporaryDirectory(dir=os.path.dirname(path)) as scratch:
        new = os.path.join(scratch, "new")
        with open(new, "wb") as stream:
            stream.write(content)
        shutil.copymode(path, new)
        os.replace(new, path)


def create_file(path: str, content: bytes) -> None:
    """It follows no link, replaces nothing, and leaves no half of a file."""
    with open(path, "xb") as stream:
        try:
            stream.write(content)
            stream.flush()
        except BaseException as error:
            with suppress(OSError):
                stream.close()
            os.unlink(path)
            if isinstance(error, OSError):
                error.filename = path
            raise

"""How the three commands write: a failure is reported, and never leaves half of a file."""

from __future__ import annotations

import errno
import io
import os
import stat
import sys
from collections.abc import Callable
from contextlib import suppress


def with_whole_output(command: Callable[[], int], failure: int = 1) -> int:
    """Run a command and return its exit status, or `failure` if its output could not be written.

    The command must not catch the OSError of a failed print. A closed pipe, as after `| head`,
    gives no message.
    """
    original = sys.stdout
    if original is None:  # after a shell's `>&-`, print would do nothing
        print("cannot write the output: standard output is closed", file=sys.stderr)
        return failure
    if isinstance(getattr(original, "buffer", None), io.RawIOBase):
        # Under `python -u`, print ignores a write that takes only part of its text.
        buffer = io.BufferedWriter(io.FileIO(original.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, original.encoding, original.errors, None, True)
    try:
        try:
            return command()
        finally:
            sys.stdout.flush()  # also after --help, whose failure argparse ignores
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                print(f"cannot write the output: {error.strerror}", file=sys.stderr, flush=True)
        for descriptor in (1, 2):  # or Python would flush again at exit, and fail again
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return failure
    finally:
        sys.stdout = original


def write_whole(path: str, data: bytes) -> None:
    """Write a file in one step, so that a full disk or an interrupt leaves the old one as it was.

    As with `open`, a link is followed, permissions are kept, and a read-only file is refused.
    """
    exists = os.path.exists(path)
    if exists and not os.path.isfile(path):  # a pipe or a device must not be replaced
        with open(path, "wb") as file:
            file.write(data)
        return
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    real = os.path.realpath(path)
    scratch = os.path.join(os.path.dirname(real), f".{os.urandom(6).hex()}")
    try:
        with open(scratch, "xb") as file:
            if exists:
                os.chmod(scratch, stat.S_IMODE(os.stat(real).st_mode))
            file.write(data)
        os.replace(scratch, real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.remove(scratch)

"""A command's output: whole, or else with an error."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Callable
from contextlib import suppress


def with_whole_output(command: Callable[[], int], failure: int = 1) -> int:
    """Lost output gives `failure`, and a message unless a pipe was closed, as by `| head`.

    The command prints as it likes, and lets the OSError of a failed print pass.
    """
    original = sys.stdout
    if original is None:  # `>&-`, after which print does nothing
        print("cannot write the output: standard output is closed", file=sys.stderr)
        return failure
    if isinstance(getattr(original, "buffer", None), io.RawIOBase):
        # Under `python -u` a short write loses the rest. A buffer writes on, or raises.
        buffer = io.BufferedWriter(io.FileIO(original.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(buffer, original.encoding, original.errors, None, True)
    try:
        try:
            return command()
        finally:
            sys.stdout.flush()  # also after --help, where argparse ignores a failure
    except OSError as error:
        if not isinstance(error, BrokenPipeError):
            with suppress(OSError):
                print(f"cannot write the output: {error.strerror}", file=sys.stderr, flush=True)
        for descriptor in (1, 2):  # or exit would try again
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        return failure
    finally:
        sys.stdout = original


def write_whole(path: str, data: bytes) -> None:
    """A full disk or an interrupt leaves the old file as it was."""
    if os.path.exists(path) and not os.path.isfile(path):  # a pipe or a device is not replaced
        with open(path, "wb") as file:
            file.write(data)
        return
    real = os.path.realpath(path)
    scratch = f"{real}.{os.urandom(6).hex()}"
    try:
        with open(scratch, "xb") as file:
            file.write(data)
        os.replace(scratch, real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.remove(scratch)

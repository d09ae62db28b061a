"""Reporting a failed write to standard output, for `cuda-ctypes`, `cuda-bindgen` and `cuda-ptx`."""

from __future__ import annotations

import io
import os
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

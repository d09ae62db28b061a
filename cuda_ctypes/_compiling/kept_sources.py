"""Line information for `CUDA_CTYPES_DEBUG`, and files for the sources that were given as text.

NVIDIA's tools show a source line only if the file that the line information names exists.
"""

from __future__ import annotations

import copy
import functools
import os
import re
import tempfile

from .folders import private_folder
from .request import Request, line_directive
from .stamps import digest
from .storing import store


def with_line_information(request: Request, home: str | None) -> Request:
    """The request with line information that names real files, which are kept under `home`."""
    more = copy.copy(request)
    more.options = request.options + ["-lineinfo"] * (not request.has_line_information)
    more.headers = {name: _kept(name, text, home) for name, text in request.headers.items()}
    if not request.is_file:
        more.source = _kept(request.name, request.source, home)
    return more


def _kept(name: str, text: bytes, home: str | None) -> bytes:
    """Write the text into a file, and give it back after a `#line` that names this file."""
    plain_name = re.sub(r"[^\w.-]", "_", os.path.basename(name)[-100:], flags=re.ASCII)
    file = f"{digest(text).hex()}.{plain_name}"
    try:
        path = os.path.join(private_folder(home, "sources") or _lasting_folder(), file)
        if not os.path.isfile(path):
            store(path, text)
    except OSError:  # with nowhere to write, the line numbers are still of use
        return text
    return line_directive(path) + text


@functools.cache
def _lasting_folder() -> str:
    """A folder for when there is no cache. It stays, since a profile is read after the run."""
    return tempfile.mkdtemp(prefix="cuda-ctypes-sources-")

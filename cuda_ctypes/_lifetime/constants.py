"""cuda.h's constants as plain integers, as in `constants.CUDA_ERROR_NOT_READY`.

The bindings give enum members, and importing `enum` would slow the start.
"""

from __future__ import annotations

from .._support.functions import STREAM_PER_THREAD
from ..cu11.driver import _api


def __getattr__(name: str) -> int:
    found = [members[name] for members in _api._enums().values() if name in members]
    number: int = found[0] if found else int(_api.value(name))
    globals()[name] = number
    return number


# The driver and the array protocols give these two streams the same numbers.
LEGACY, PER_THREAD = __getattr__("CU_STREAM_LEGACY"), __getattr__("CU_STREAM_PER_THREAD")
DEFAULT = PER_THREAD if STREAM_PER_THREAD else LEGACY

"""How an unpinned module comes to be one of the pinned ones."""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

MAJORS = (13, 12, 11)  # newest first


def become(name: str, pinned: ModuleType) -> None:
    # A thread that is waiting for this import already holds the module that is being replaced.
    vars(sys.modules[name])["__getattr__"] = lambda attribute: getattr(pinned, attribute)
    sys.modules[name] = pinned

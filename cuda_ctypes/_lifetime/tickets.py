"""A ticket lets quick launches into a queue's open batch without its lock.

A launch refers to the ticket from before its checks until the driver has returned. So once the
queue has let go of a ticket and Python has destroyed that, no launch is under way.
"""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType

# Elsewhere an object outlives its last reference, so a launch takes the lock as well.
REPLACE_THE_LOCK = sys.implementation.name == "cpython" and "free-threading" not in sys.version
LAUNCH_FILE = "<kernel launch>"
_PAUSE = 0.00005


class Ticket:
    """`key` stands for it where a reference would be taken for a launch.

    On a foreign stream each launch has to record `marker`, and there is no `unmarked_batch`.
    """

    __slots__ = ("__weakref__", "batch", "key", "marker", "unmarked_batch")

    def __init__(self, batch: object, marker: object = None) -> None:
        self.batch, self.key, self.marker = batch, object(), marker
        self.unmarked_batch = batch if marker is None else self.key


NO_TICKET = Ticket(object())


def have_come_back(issued: list[Callable[[], Ticket | None]], patience: float) -> bool:
    """Whether the weakly referenced tickets go within that many seconds."""
    deadline = None
    while REPLACE_THE_LOCK and any(ticket() for ticket in issued):
        deadline = deadline or time.monotonic() + patience
        if time.monotonic() > deadline or _interrupts_a_launch():
            return False
        time.sleep(_PAUSE)
    return True


def _interrupts_a_launch() -> bool:
    """As a signal handler or a `__del__` may, which would wait for itself."""
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename != LAUNCH_FILE:
        frame = frame.f_back
    return frame is not None

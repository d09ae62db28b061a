"""The ledger: all that is known of one context's resources, streams and unfinished work."""

from __future__ import annotations

import _thread

from .contexts import Context
from .releases import Releases

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ledgers: list[Ledger] = []


class Ledger(Context):
    """A context's records. The resources' modules import this one, so it cannot import them."""

    queues: Any  # its Directory and its Allocator, which `Gpu.ledger` adds
    allocator: Any

    def __init__(self, ordinal: int, device: int) -> None:
        super().__init__(ordinal, device)
        self.captures: dict[Any, None] = {}  # our Captures that are under way
        self.starting: dict[object, Any] = {}  # the streams whose capture is about to start
        self.graph_loans: dict[int, Any] = {}  # to other libraries' captures, by their ids
        self.peers: set[Ledger] = {self}  # the ledgers whose memory its kernels can use
        self.long_calls: dict[object, int] = {}  # device-wide waits under way, with their threads
        self.releases = Releases(self)

    def wrong_device(self, what: str, ordinal: int, advice: str = "") -> ValueError:
        return ValueError(
            f"the {what} is on device {ordinal}, and the work on device {self.ordinal}{advice}"
        )

    def require_reachable(self, other: Ledger) -> None:
        if other not in self.peers:
            other.require_alive()
            self.require_alive()
            advice = ": copy it over, or call enable_peer_access"
            raise self.wrong_device("memory", other.ordinal, advice)

    def captures_of_this_thread(self) -> list[Any]:
        return [each for each in list(self.captures) if each.thread == _thread.get_ident()]

    def lose(self) -> None:
        super().lose()
        self.captures.clear()
        self.releases.abandon_all()


def own_capture(number: int) -> Any:
    """Our Capture that has this id, or None."""
    for ledger in ledgers:
        for capture in list(ledger.captures):
            if capture.number == number:
                return capture
    return None

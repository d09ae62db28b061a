"""What can be given as `stream=`."""

from __future__ import annotations

from ..._lifetime.constants import PER_THREAD
from ..._lifetime.gpus import device_of_stream, ledger_of
from ..._support.conversions import to_address
from ...cu11.checked import driver
from ..base import OnDevice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.queues import Queue

_LOWEST_ADDRESS = 4096


class OnQueue(OnDevice):
    """A Stream. One that is borrowed has a `_resource` of its own, which only says "closed"."""

    _queue: Queue

    def _open_queue(self) -> Queue:
        self._open()
        if self._queue.state:
            raise self._queue.closed_error()
        return self._queue.here()


def queue_for(stream: Any, ledger: Ledger) -> Queue | None:
    """`stream` is None, a Stream, a CUstream, an address or an object with `__cuda_stream__`."""
    if isinstance(stream, OnQueue) and (queue := stream._queue) is stream._resource:  # noqa: SIM102
        if queue.usable_on is ledger:  # the usual case: one of ours, open, and on this device
            return queue
    if stream is None:
        return None
    if isinstance(stream, int) and PER_THREAD < stream < _LOWEST_ADDRESS:
        raise ValueError(f"stream must be a stream's address, which {stream} cannot be")
    if not isinstance(stream, OnQueue):
        return ledger.queues.at(handle_of(stream))
    queue = stream._open_queue()
    if queue.ledger is not ledger:
        queue.ledger.require_alive()
        ledger.require_alive()
        raise ledger.wrong_device("stream", queue.ledger.ordinal)
    return queue


def queue_anywhere(stream: Any, ledger: Ledger) -> Queue:
    """The same for a stream of any device. A default stream is that of `ledger`."""
    if isinstance(stream, OnQueue):
        return stream._open_queue()
    if stream is None:
        return ledger.queues.default()
    handle = handle_of(stream)
    ordinal = ledger.run(device_of_stream, handle)
    return (ledger if ordinal is None else ledger_of(ordinal)).queues.at(handle)


def handle_of(stream: Any) -> int:
    if isinstance(stream, driver.CUstream):
        return int(stream)
    if isinstance(stream, int) and not isinstance(stream, bool):
        return stream if 0 <= stream < 2**64 else to_address(stream, "stream")
    offer = getattr(stream, "__cuda_stream__", None)
    if offer is None:
        wanted = "a Stream, an address or an object with __cuda_stream__"
        raise TypeError(f"stream must be {wanted}, not {type(stream).__name__}")
    answer = offer() if callable(offer) else offer  # the protocol's first draft had an attribute
    if not (isinstance(answer, (tuple, list)) and len(answer) == 2 and answer[0] == 0):
        raise TypeError(f"__cuda_stream__ must give (0, address), not {answer!r}")
    if not isinstance(answer[1], int) or answer[1] >> 64:
        raise TypeError(f"__cuda_stream__ gave {answer[1]!r}, which is no address")
    return answer[1]

"""What can be given as `stream=`."""

from __future__ import annotations

from ..._lifetime import constants
from ..._lifetime.constants import DEFAULT, PER_THREAD
from ..._lifetime.contexts import within
from ..._lifetime.gpus import device_count, ledger_of
from ..._lifetime.ledger import ledgers
from ..._lifetime.streams import capture_id
from ..._support.conversions import offered_stream, to_address
from ..._support.errors import CudaError
from ...cu11.checked import driver
from ..base import OnDevice

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.queues import Queue

_LOWEST_ADDRESS = 4096


class OnQueue(OnDevice):
    """The base of Stream. A borrowed one's `_resource` is not its queue: it only tracks `close`."""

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
        found: Queue = ledger.queues.at(handle_of(stream))
        return found
    queue = stream._open_queue()
    if queue.ledger is not ledger:
        queue.ledger.require_alive()
        ledger.require_alive()
        raise ledger.wrong_device("stream", queue.ledger.ordinal)
    return queue


def queue_anywhere(stream: Any, ledger: Ledger) -> Queue:
    """As `queue_for`, for a stream of any device. A default stream is that of `ledger`."""
    if isinstance(stream, OnQueue):
        return stream._open_queue()
    handle = DEFAULT if stream is None else handle_of(stream)
    ordinal = ledger.run(device_of_stream, handle)
    queue: Queue = (ledger if ordinal is None else ledger_of(ordinal)).queues.at(handle)
    return queue


def handle_of(stream: Any) -> int:
    if isinstance(stream, driver.CUstream):
        return int(stream)
    if isinstance(stream, int) and not isinstance(stream, bool):
        return stream if 0 <= stream < 2**64 else to_address(stream, "stream")
    offer = getattr(stream, "__cuda_stream__", None)
    if offer is None:
        wanted = "a Stream, an address or an object with __cuda_stream__"
        raise TypeError(f"stream must be {wanted}, not {type(stream).__name__}")
    address = offered_stream(offer)
    if not isinstance(address, int) or address >> 64:
        raise TypeError(f"__cuda_stream__ gave {address!r}, which is no address")
    return address


def device_of_stream(handle: int) -> int | None:
    """None for a default stream, and where the driver cannot safely be asked."""
    device_count()
    if handle <= PER_THREAD:
        return None
    for ledger in ledgers:
        if handle in ledger.queues.ours and not ledger.lost:
            return ledger.ordinal
    try:
        if capture_id(handle):
            return None
        return within(int(driver.cuStreamGetCtx(handle)), driver.cuCtxGetDevice)
    except CudaError as error:
        if error.code != constants.CUDA_ERROR_INVALID_CONTEXT:
            raise
        return None

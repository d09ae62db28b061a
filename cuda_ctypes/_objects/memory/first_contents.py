"""Giving a new Buffer its first contents, which then come before any use on any stream."""

from __future__ import annotations

from ..._lifetime import calls
from ..._lifetime.ordering import UNREACHABLE_WORK, capture_of
from ..._support.conversions import wide
from ...cu11.checked import driver
from ..dtypes import BYTE
from ..interop.streams import queue_for
from .buffer import Buffer
from .copying import wait_for_work_on
from .host_data import host_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..hints import AnyStream


def give_first_contents(
    buffer: Buffer, data: Any, stream: AnyStream, as_it_is_now: bool = False
) -> Buffer:
    """`data` is host memory, or None for zeros.

    Pinned memory is read when the stream gets there, unless it is wanted `as_it_is_now`.
    """
    memory: Any = buffer._resource
    try:
        target, queue = buffer._part(0, BYTE, [buffer._nbytes]), queue_for(stream, memory.ledger)
        is_captured = bool(queue and buffer._nbytes and capture_of(queue))
        if is_captured:  # the graph may never run, as when its capture raises
            _set_at_once(target, data)
        if data is None:
            target.fill(0, stream=stream)
        elif is_captured and (as_it_is_now or not host_memory(data, "data")[3]):
            # Each replay sets the contents anew, long after `data` may have changed.
            _set_at_once(snapshot := Buffer(buffer._nbytes, memory.ledger.ordinal), data)
            target.copy_from(snapshot, stream=stream)
        else:
            target.write(data, stream=stream)
            if queue and as_it_is_now and host_memory(data, "data")[3]:
                wait_for_work_on(memory, queue)
        if queue and buffer._nbytes:
            memory.note_first_contents(queue)
    except BaseException:
        memory.abandon()  # the traceback would keep it
        raise
    return buffer


def _set_at_once(target: Buffer, data: Any) -> None:
    """Set `target` now, on the allocator's stream, outside the capture. No work uses it yet."""
    ledger, to, nbytes = target._resource.ledger, target._address, target._nbytes
    stream = ledger.allocator.stream
    if data is None:
        ledger.run(driver.cuMemsetD8Async, to, 0, nbytes, stream)
    else:
        address, _, _, pinned, _pin = host_memory(data, "data")
        if pinned and not pinned.while_open(pinned.wait):
            raise ValueError(UNREACHABLE_WORK)
        copy = calls.cuMemcpyHtoDAsync, wide(to), wide(address), wide(nbytes), stream
        calls.check(ledger.run(*copy), "cuMemcpyHtoDAsync")
    ledger.run(driver.cuStreamSynchronize, stream)

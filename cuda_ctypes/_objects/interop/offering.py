"""Offering a Buffer to another library, after our work on it."""

from __future__ import annotations

import sys

from ..._lifetime.constants import LEGACY
from ..._lifetime.ordering import put_before, wait_for_stream
from ..._lifetime.resources import BARE, LENT
from . import dlpack
from .pytorch import side_stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource
    from ..hints import DeviceBuffer


def _offer_to(memory: Resource, stream: int) -> bool:
    """Make `stream` wait for our work on the memory, and put off its release for work there."""
    ledger = memory.ledger
    memory.expose(LENT)
    consumer: Queue = ledger.queues.at(stream, ledger.sibling())
    ledger.queues.note_consumer(memory, consumer, _is_from_pytorchs_pool(stream, ledger.ordinal))
    return consumer.while_open(_put_uses_before, memory, consumer)


def as_interface(buffer: DeviceBuffer) -> dict[str, Any]:
    memory = buffer._open()
    # Our own streams may be closed before the consumer is done; the legacy one never is.
    # PyTorch does not look at the stream that we name, and uses its current one.
    streams = filter(None, [side_stream(memory.ledger.ordinal), LEGACY])
    is_ordered = all(memory.while_open(_offer_to, memory, each) for each in streams)
    return {
        "version": 3,
        "shape": buffer.shape,
        "typestr": buffer._dtype.typestr,
        "data": (buffer._address, buffer._read_only),
        "strides": None,
        "stream": LEGACY if is_ordered else None,
    }


def as_capsule(
    buffer: DeviceBuffer,
    stream: int | None,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    dlpack.require_cpython()
    versioned = bool(max_version and max_version[0] >= 1)
    if dl_device is not None and tuple(dl_device) == (dlpack.HOST, 0):
        if copy is not None and not copy:
            raise BufferError("a Buffer reaches the host only as a copy, and copy is False")
        ledger = buffer._open().ledger
        return dlpack.export_copy(ledger, buffer._dtype, buffer.shape, versioned, buffer.read_into)
    if dl_device is not None and tuple(dl_device) != buffer.__dlpack_device__():
        raise BufferError(f"the Buffer is on {buffer.__dlpack_device__()}, not {dl_device}")
    if not isinstance(stream, (int, type(None))):
        raise TypeError(f"stream must be an int or None, not {type(stream).__name__}")
    if stream is not None and stream < 1 and stream != dlpack.NO_SYNCHRONIZATION:
        raise ValueError(f"DLPack has no stream {stream}: the legacy default stream is 1")
    exported = buffer
    if copy:
        fresh = buffer._open().ledger.allocator.plain(buffer.nbytes)
        exported = buffer._of(fresh, buffer._dtype, buffer.shape, buffer.nbytes)
        exported.copy_from(buffer)
    memory = exported._open()

    def export() -> object:
        memory.ledger.require_alive()
        memory.expose(LENT)
        if stream != dlpack.NO_SYNCHRONIZATION:
            _offer_to(memory, stream or LEGACY)
        flags = dlpack.READ_ONLY * exported._read_only | dlpack.IS_COPIED * bool(copy)
        return dlpack.export(
            memory, exported._address, buffer._dtype, buffer.shape, versioned, flags
        )

    return memory.while_open(export)


def _put_uses_before(resource: Resource, follower: Queue) -> bool:
    """Make a consumer's stream wait for our work on `resource`.

    Where a capture forbids that, the host waits, and this returns False.
    """
    can_wait = not follower.run(follower.capture_id)
    default = resource.ledger.queues.default()
    if not default.run(default.capture_id):  # other consumers most likely used the memory there
        wait_for_stream(follower if can_wait else None, default)
    for each in resource.with_graphs():
        if each.exposure == BARE:
            if can_wait:
                each.wait_for_raw_work()
            each.ledger.queues.note_unknown_work(each, asked=True)
        for queue, serial in each.unfinished():
            if not can_wait:
                queue.wait_for(serial)  # work that is out of reach is in the consumer's capture
            elif queue is not follower or follower.foreign:
                put_before(queue, serial, follower)
    return can_wait


def _is_from_pytorchs_pool(stream: int, ordinal: int) -> bool:
    """Such streams are never destroyed. An ExternalStream, whose id is its address, may be."""
    if stream != side_stream(ordinal):
        return False
    current = sys.modules["torch"].cuda.current_stream(ordinal)
    return bool(getattr(current, "stream_id", stream) != stream)

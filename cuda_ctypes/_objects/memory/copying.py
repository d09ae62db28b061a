"""Copies to and from a Buffer. They move bytes and convert nothing, so the types must agree."""

from __future__ import annotations

import _thread
import ctypes

from ..._lifetime import calls
from ..._lifetime.captures import Capture, keeper_for
from ..._lifetime.gpus import ledger_of
from ..._lifetime.interrupts import ensure
from ..._lifetime.ordering import capture_of
from ..._lifetime.queues import nothing
from ..._lifetime.work import Work, enqueue
from ..._support.conversions import wide
from ..dtypes import name_of_trait
from ..interop.streams import queue_for
from .awaited import AwaitedWork, perform_now
from .host import HostBuffer
from .host_data import Pin, host_memory, host_view

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..._lifetime.allocations import CapturedMemory
    from ..._lifetime.ledger import Ledger
    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource
    from ..._lifetime.work import Call
    from ..hints import AnyStream, DeviceBuffer

_LARGEST_SNAPSHOT = 2**20  # in bytes


def perform(
    resources: tuple[Resource, ...],
    nbytes: int,
    call: Callable[..., Any],
    arguments: tuple[Any, ...],
    stream: AnyStream,
    pageable: object = None,
) -> None:
    """`call(*arguments, stream)`: queued on `stream`. With None, as in `perform_now`.

    The first of `resources` is the memory of the Buffer whose method was called.
    """
    ledger = resources[0].ledger
    queue = queue_for(stream, ledger)
    if not nbytes:
        return
    if queue is None:
        perform_now(ledger, resources, call, arguments)
    elif pageable is None:
        enqueue(queue, resources, call, (*arguments, queue.argument))
    else:
        _enqueue_pageable(queue, resources[0], call, (*arguments, queue.argument), pageable)


def _enqueue_pageable(
    queue: Queue, memory: Resource, call: Any, arguments: Sequence[Any], host: object
) -> None:
    """A copy of pageable memory may return only when it is done, so it is made outside the lock.

    It is submitted twice over: before the call for the checks, and after it to count as a use.
    """
    begun = []  # `end` clears `long_calls`, and may run again after Ctrl-C

    def begin() -> None:
        if queue.capture:  # it is only recorded, and so does not wait
            calls.check(call(*arguments), call.__name__)
            if keeper := keeper_for(queue, queue.capture):
                keeper.kept.append(host)
        else:
            begun.append(True)
            queue.long_calls[begin] = _thread.get_ident()

    def copy() -> None:
        queue.add_holder(begin)
        memory.add_holder(begin)
        enqueue(queue, (memory,), begin, ())
        if begun:
            calls.check(queue.run(call, *arguments), call.__name__)

    def end() -> None:
        try:
            if begun:
                queue.run(queue.submit, (memory,), nothing, (), True, (host,), True)
        finally:
            queue.long_calls.pop(begin, None)
            memory.remove_holder(begin)
            queue.remove_holder(begin)

    ensure(copy, end)


def write(buffer: DeviceBuffer, data: object, stream: AnyStream) -> None:
    """Outside a capture, ordinary host memory arrives with the values that it has at the call."""
    memory = buffer._open()
    address, nbytes, trait, pinned, pin = host_memory(data, "data")
    buffer._require_room(nbytes)
    if trait:
        _require_same_type(trait, buffer._dtype.trait)
    if len(buffer._shape) > 1:
        _require_same_rows(_host_shape(data), buffer._shape)
    # The driver may read the memory as late as when the copy runs.
    may_change = not (pinned or stream is None or type(data) is bytes)
    queue = queue_for(stream, memory.ledger) if may_change else None
    source: object = wide(address)
    if queue and capture_of(queue):
        queue = None
    elif queue and nbytes <= _LARGEST_SNAPSHOT:
        queue, source = None, ctypes.string_at(address, nbytes)
        pin = source
    used, pageable = ((memory, pinned), None) if pinned else ((memory,), pin)
    arguments = wide(buffer._address), source, wide(nbytes)
    perform(used, nbytes, calls.cuMemcpyHtoDAsync, arguments, stream, pageable)
    if queue:
        wait_for_work_on(memory, queue)


def refuse_shared_input(memory: CapturedMemory) -> None:
    """Before a graph's first replay, a write to its memory can only be meant as an input."""
    captures = {each for each in list(memory.holders) if isinstance(each, Capture)}
    is_recorded = captures and captures.isdisjoint(list(memory.ledger.captures))
    if memory.block and is_recorded and not memory.is_ready():
        raise ValueError(
            "the Buffer shares the memory of an earlier temporary of its capture, which each "
            "replay overwrites: allocate a graph's inputs before the capture"
        )


def wait_for_work_on(memory: Resource, queue: Queue) -> None:
    """Wait for the copy that has just been queued. A foreign stream may have two queues."""
    for other, serial in memory.unfinished():
        if queue.is_same_stream(other):  # type: ignore[arg-type]
            other.wait_for(serial)


def read_into(buffer: DeviceBuffer, target: object, stream: AnyStream) -> None:
    memory, nbytes = buffer._open(), buffer._nbytes
    address, room, trait, pinned, pin = host_memory(target, "target", written=True)
    if room < nbytes:
        raise ValueError(f"target has {room} bytes, and the buffer {nbytes}")
    if trait:
        _require_same_type(buffer._dtype.trait, trait)
    if len(buffer._shape) > 1:
        _require_same_rows(buffer._shape, _host_shape(target))
    used, pageable = ((memory, pinned), None) if pinned else ((memory,), pin)
    arguments = wide(address), wide(buffer._address), wide(nbytes)
    perform(used, nbytes, calls.cuMemcpyDtoHAsync, arguments, stream, pageable)


def contents(buffer: DeviceBuffer) -> bytearray:
    """As `read_into`, with a target that needs no checks."""
    memory, target = buffer._open(), bytearray(buffer._nbytes)
    if target:
        arguments = Pin.from_buffer(target), wide(buffer._address), wide(len(target))
        perform_now(memory.ledger, (memory,), calls.cuMemcpyDtoHAsync, arguments)
    return target


def copy_buffer(buffer: DeviceBuffer, source: DeviceBuffer, stream: AnyStream) -> None:
    memory, other, nbytes = buffer._open(), source._open(), source._nbytes
    arguments = _device_copy(buffer, source._address, nbytes, source._dtype.trait)
    _require_same_rows(source._shape, buffer._shape)
    if other.ledger is memory.ledger:
        perform((memory, other), nbytes, calls.cuMemcpyDtoDAsync, arguments, stream)
        return

    def plan(work: Work) -> Call | None:
        work.use(other)
        return _between(memory.ledger, other.ledger, arguments) if nbytes else None

    _perform_with_care(memory, stream, plan)


def copy_array(buffer: DeviceBuffer, source: object, stream: AnyStream) -> None:
    """Copy from another library's array."""
    from ..interop.foreign import take_array

    def plan(work: Work) -> Call | None:
        array = take_array(source, work, anywhere=True)
        arguments = _device_copy(buffer, array.address, array.nbytes, array.element_trait)
        _require_same_rows(array.shape, buffer._shape)
        there = work.ledger if array.ordinal is None else ledger_of(array.ordinal)
        return _between(work.ledger, there, arguments) if array.nbytes else None

    _perform_with_care(buffer._open(), stream, plan)


def _perform_with_care(
    memory: Resource, stream: AnyStream, plan: Callable[[Work], Call | None]
) -> None:
    def with_memory(work: Work) -> Call | None:
        work.use(memory)
        return plan(work)

    queue = queue_for(stream, memory.ledger)
    (Work(memory.ledger, queue) if queue else AwaitedWork(memory.ledger)).perform(with_memory)


def _device_copy(buffer: DeviceBuffer, address: int, nbytes: int, trait: int) -> tuple[Any, ...]:
    """Check a copy on the device, and give its destination, its source and its size."""
    buffer._require_room(nbytes)
    if abs(address - buffer._address) < nbytes:
        raise ValueError("the source and the destination overlap")
    _require_same_type(trait, buffer._dtype.trait)
    return wide(buffer._address), wide(address), wide(nbytes)


def _between(here: Ledger, there: Ledger, arguments: tuple[Any, ...]) -> Call:
    def copy(queue: Queue) -> None:
        to, source, nbytes = arguments
        call = calls.cuMemcpyDtoDAsync
        ends = [to, source]
        if there is not here and queue.capture:  # the driver cannot capture a copy between peers
            call = calls.cuMemcpyAsync
        elif there is not here:
            call, ends = (
                calls.cuMemcpyPeerAsync,
                [to, wide(here.handle), source, wide(there.handle)],
            )
        calls.check(call(*ends, nbytes, queue.argument), call.__name__)

    return copy


def _host_shape(data: object) -> Sequence[int]:
    return () if isinstance(data, HostBuffer) else host_view(data, "data").shape or ()


def _require_same_rows(source: Sequence[int], target: Sequence[int]) -> None:
    """An array with one axis is taken to be flat, and goes anywhere."""
    if len(source) > 1 and len(target) > 1 and tuple(source[1:]) != tuple(target[1:]):
        raise ValueError(
            f"cannot copy the shape {tuple(source)} into {tuple(target)}, since their rows differ. "
            "To copy the elements in their order, give the Buffer the other shape with view"
        )


def _require_same_type(source: int, target: int) -> None:
    """The two are traits of element types. Plain bytes have none, and go anywhere."""
    if source and target and source != target:
        raise TypeError(
            f"cannot copy {name_of_trait(source)} into {name_of_trait(target)}, since a copy "
            "converts nothing. Convert the data first, as device.array does. To copy the bytes as "
            "they are, give the Buffer the other type with view"
        )

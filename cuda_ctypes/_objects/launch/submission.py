"""The quick launch's second try: a new batch, another context, foreign arrays, a foreign stream.

It is the twin of `Work.perform`, for work that needs no order with any other stream.
"""

from __future__ import annotations

from ..._lifetime import calls
from ..._lifetime.constants import LEGACY, PER_THREAD
from ..._lifetime.tickets import NO_TICKET, REPLACE_THE_LOCK
from ..interop.pytorch import current_stream
from .configuration import STREAM_WORD
from .glances import PYTORCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource
    from .packing import Scratch


def submit(
    launcher: Any,
    asked: Any,
    may_follow: bool,
    owner: int | None,
    resources: tuple[Resource, ...],
    scratch: Scratch,
    values: object,
) -> bool:
    """`resources` starts with the module. False if nothing was launched, as more care is needed."""
    queue, kept = asked, None
    try:
        ledger = queue.ledger
        if may_follow and ledger.captures:
            return False
        if owner is PYTORCH:
            stream = current_stream(ledger.ordinal) or LEGACY
            if stream != LEGACY:
                kept = values  # they may be tensors of the default stream's pool
            if stream != queue.number:
                if not may_follow or resources.count(launcher.nothing) != len(resources) - 1:
                    return False
                queue = ledger.known_queue(stream) or ledger.queue_at(stream)
        elif owner:
            if owner != queue.number:
                return False
        elif owner is not None:
            kept = values
    except Exception:
        return False
    words = scratch[4]
    words[STREAM_WORD] = queue.handle
    is_launched = (
        REPLACE_THE_LOCK and _with_ticket(launcher, queue, resources, scratch, kept)
    ) or _with_lock(launcher, queue, resources, scratch, kept, owner is not None)
    words[STREAM_WORD] = asked.handle
    return is_launched


def _with_ticket(
    launcher: Any, queue: Any, resources: tuple[Resource, ...], scratch: Scratch, kept: object
) -> bool:
    """As the first try, and on a foreign stream too, if that is the one that has the marker."""
    ledger, stream = queue.ledger, queue.argument
    _, config, pointers, cell, _ = scratch
    try:
        ticket = queue.ticket
        batch = ticket.batch
        for resource in resources:
            # It is cleared for only one batch, and may be noted in those of several streams.
            if resource.cleared is not batch and (
                batch not in resource.uses
                or resource.state
                or resource.ledger is not ledger
                or resource.pending_birth()
            ):
                return False
        if ledger.identify(None, cell) or cell[0] != ledger.identity:
            return False
        if queue.shared and (launcher.is_capturing(stream, cell) or cell[0] & 0xFFFFFFFF):
            return False
        if kept:
            if not batch.awaited:
                return False
            batch.kept.append(kept)
        if not queue.foreign:
            status = launcher.call(config, launcher.pointer, pointers, None)
        elif ledger.identify_stream(stream, cell) or cell[0] != queue.marked_id:
            return False
        else:
            record, marker = calls.cuEventRecord, ticket.marker
            try:
                status = launcher.call(config, launcher.pointer, pointers, None)
            finally:  # CPython looks for signals only after a call, so none can skip this one
                if failure := record(marker, stream):
                    calls.check(failure, "cuEventRecord")
        if status:
            launcher.fail(status, config)
        return True
    finally:
        ticket = None


def _with_lock(
    launcher: Any,
    queue: Queue,
    resources: tuple[Resource, ...],
    scratch: Scratch,
    kept: object,
    has_owner: bool,
) -> bool:
    ledger = queue.ledger
    if ledger.forked or ledger is not resources[0].ledger:
        return False
    try:
        queue = queue.here()
    except Exception:
        return False
    with queue.lock:
        is_here = not queue.home and ledger.is_current()
        # An array's owner has answered for the current context, whichever that is.
        if (has_owner and not is_here) or not _is_ready(queue, resources, is_here):
            return False
        batch = queue.batch
        for resource in resources:
            if resource.cleared is not batch and not queue.admit(resource):
                return False
        if kept:
            batch.kept.append(kept)
            if not batch.awaited:
                queue.watch(batch)
        launch = launcher.call, scratch[1], launcher.pointer, scratch[2], None
        if status := queue.submit(*launch) if is_here else queue.run(queue.submit, *launch):
            launcher.fail(status, scratch[1])
        if is_here and queue.ticket is NO_TICKET and queue.batch is batch:
            queue.issue_ticket()
    return True


def _is_ready(queue: Queue, resources: tuple[Resource, ...], is_here: bool) -> bool:
    if queue.state or queue.ledger.captures:
        return False
    try:
        if queue.shared and (queue.capture_id() if is_here else queue.run(queue.capture_id)):
            return False
        if not queue.foreign or (is_here and queue.is_marked_stream()):
            return True
        # The handle may have passed to another stream, even one of another device.
        if any(resource.pending_birth() for resource in resources):
            return False
        return queue.number <= PER_THREAD or queue.ledger.queue_at(queue.number).is_same_stream(
            queue
        )
    except Exception:
        return False

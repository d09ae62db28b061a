"""Submitting a quick launch whose arrays are another library's, in order with that library."""

from __future__ import annotations

import ctypes

from ..._lifetime import calls
from ..._lifetime.constants import LEGACY, PER_THREAD
from ..._lifetime.interrupts import ensure
from ..interop.pytorch import current_stream, is_compiling
from .configuration import STREAM_WORD
from .shortcuts import NO_STREAM, PYTORCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource

_Answer = ctypes.c_size_t * 1


def submit_beside(
    owner: int,
    asked: Queue,
    may_follow: bool,
    used: list[Resource],
    call: Any,
    arguments: tuple[object, ...],
    words: Any,
    values: object,
) -> bool:
    """False if the launch has to take the careful way, as it does in any capture.

    `owner` is the arrays' stream. With `may_follow` no stream was asked for, so the launch may run
    on PyTorch's. That is then written into `words`, the CUlaunchConfig as 64-bit words.
    """
    ledger, kept = asked.ledger, None
    if owner == NO_STREAM:
        stream, kept = asked.number, values
    elif owner is not PYTORCH:
        stream = owner
    elif is_compiling():
        return False
    elif (stream := current_stream(ledger.ordinal) or LEGACY) != LEGACY:
        kept = values  # they may be tensors of the default stream's pool
    if stream == asked.number:
        return asked.submit(used, call, arguments, False, kept)
    theirs: Queue | None = ledger.queues.known(stream)
    if not theirs:
        return False
    if not may_follow:
        return _submit_between_events(theirs, asked, used, call, arguments, values)
    # With our own buffers among the arguments it has to keep order with the default stream too.
    if owner is not PYTORCH or len(used) > 1:
        return False
    try:
        words[STREAM_WORD] = theirs.handle
        return theirs.submit(used, call, arguments, False, kept)
    finally:
        words[STREAM_WORD] = asked.handle


def _submit_between_events(
    theirs: Queue,
    ours: Queue,
    used: list[Resource],
    call: Any,
    arguments: tuple[object, ...],
    values: object,
) -> bool:
    """Our stream waits for the owner's work so far, and the owner's later work waits for ours."""

    def order(leader: Queue, follower: Queue, event: Any) -> None:
        if status := calls.cuEventRecord(event, leader.argument):
            calls.check(status, "cuEventRecord")
        if status := calls.cuStreamWaitEvent(follower.argument, event, 0):
            calls.check(status, "cuStreamWaitEvent")

    def launch() -> None:
        ours.spare(event := ours.take_event())  # nobody else can take it while we have the lock
        order(theirs, ours, event)
        if status := ensure(lambda: call(*arguments), lambda: order(ours, theirs, event)):
            calls.check(status, call.__name__)

    ledger = ours.ledger
    if ours.number == LEGACY or not (theirs.foreign or theirs.number == LEGACY):
        return False
    # Hold the legacy stream's lock, so that no capture of ours can begin between these calls.
    with ledger.queues.legacy.locked():
        return (
            not ledger.captures
            and ledger.is_current()
            and _takes_our_events(theirs)
            and ours.submit(used, launch, (), False, values)
        )


def _takes_our_events(theirs: Queue) -> bool:
    """Whether it is outside any capture, and its handle still names a stream of our context."""
    answer = _Answer()
    if calls.cuStreamIsCapturing(theirs.argument, answer) or answer[0]:
        return False
    if theirs.number <= PER_THREAD:
        return True
    return not calls.cuStreamGetCtx(theirs.argument, answer) and answer[0] == theirs.ledger.handle

"""Copies and fills without a stream: they follow a buffer's earlier work, and the host waits."""

from __future__ import annotations

import ctypes

from ..._lifetime import calls
from ..._lifetime.constants import PER_THREAD
from ..._lifetime.ordering import UNREACHABLE_WORK, capture_of, wait_for_stream
from ..._lifetime.work import CAPTURING_HERE, Work
from ..._support.conversions import wide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.resources import Resource
    from ..._lifetime.work import Call

_PER_THREAD, _Status = wide(PER_THREAD), ctypes.c_int * 1


def perform_now(
    ledger: Ledger, resources: Sequence[Resource], call: Any, arguments: Sequence[Any]
) -> None:
    """`call(*arguments, stream)`, after all earlier work on `resources`. It waits for the call.

    The stream is the thread's own default one, which no other thread's capture can reach.
    """
    if ledger.captures and ledger.captures_of_this_thread():
        raise ValueError(CAPTURING_HERE)
    token = object()
    try:
        for resource in resources:
            resource.add_holder(token)
            if resource.ledger is not ledger:
                resource.ledger.require_alive()
        for resource in resources:
            if not resource.wait(then_on=ledger):
                raise ValueError(UNREACHABLE_WORK)
        ledger.run(_call_and_wait, call, arguments)
    finally:
        try:
            for resource in resources:
                resource.remove_holder(token)
        except BaseException:  # as in `ensure`
            for resource in resources:
                resource.remove_holder(token)
            raise
    if ledger.releases.notices:
        ledger.releases.release_due()


def wait_for_uses(resource: Resource) -> None:
    """Wait on the host for all earlier work on it."""
    perform_now(resource.ledger, (resource,), lambda _: None, ())


def _call_and_wait(call: Any, arguments: Sequence[Any]) -> None:
    capturing = _Status()
    if status := calls.cuStreamIsCapturing(_PER_THREAD, capturing):
        calls.check(status, "cuStreamIsCapturing")
    if capturing[0]:
        raise ValueError(CAPTURING_HERE)
    try:
        if status := call(*arguments, _PER_THREAD):
            calls.check(status, call.__name__)
        if status := calls.cuStreamSynchronize(_PER_THREAD):
            calls.check(status, "cuStreamSynchronize")
    except BaseException:  # the copy may be under way, and its memory is about to be let go of
        calls.cuStreamSynchronize(_PER_THREAD)
        raise


class AwaitedWork(Work):
    """`perform_now`, for a copy from another library's array: the host waits for its owner too."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger, ledger.queues.at(PER_THREAD))

    def hand_over(self, borrower: Resource) -> None:
        """For `borrow`, which queues nothing: wait for the owners. `borrower` keeps the arrays."""
        for owner in self.owners():
            if not capture_of(owner):
                wait_for_stream(None, owner)
        borrower.kept += self._take_kept(everything=True)

    def _perform(self, plan: Callable[[Any], Call | None]) -> None:
        if self.ledger.captures_of_this_thread():
            raise ValueError(CAPTURING_HERE)
        if (call := plan(self)) is not None:
            for owner in self.owners():
                wait_for_stream(None, owner)
            perform_now(self.ledger, self.used, lambda _: call(self.queue), ())

"""A batch: a stretch of one queue's work, which ends with a marker event."""

from __future__ import annotations

from ..cu11.checked import driver
from . import constants
from .interrupts import ensure
from .resources import Resource, drop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .hints import Queue


def new_marker() -> driver.CUevent:
    return driver.cuEventCreate(constants.CU_EVENT_DISABLE_TIMING)


class Batch(Resource):
    """`handle` is the marker. `serial` is 0 until the batch is sealed, and then its place in line.

    Once its work is known to have run it is `finished`, and closed as a resource. So is the batch
    that it `covers`, which is one that could not be given a marker. One that `is_partial` stands
    beside the open batch, and marks all of that but a launch that is under way.
    """

    __slots__ = (
        *("_waiting", "awaited", "cover", "covers", "finished", "is_partial", "queue"),
        *("recorded", "serial", "used"),
    )

    def __init__(self, queue: Queue, is_partial: bool = False) -> None:
        super().__init__(queue.ledger, "a marker", None, driver.cuEventDestroy)
        self.queue, self.serial, self.is_partial = queue, 0, is_partial
        self.used = self.awaited = self.recorded = self.finished = False
        self.covers: Batch | None = None
        self.cover: Batch | None = None  # the one that covers this
        self._waiting: list[Resource] = []

    def marker(self) -> driver.CUevent:
        """Its event, made on first use. The queue's lock is held."""
        if not self.handle:
            made = new_marker()
            self.handle = self.handle or made
            if self.handle is not made:  # a signal handler has come in between
                driver.cuEventDestroy(made)
        event: driver.CUevent = self.handle
        return event

    def with_marker(self, action: Callable[[Any], object]) -> object:
        """`action(event)`, or True if the batch has finished and the event may be gone."""
        token = object()

        def enter() -> object:
            self.holders.add(token)
            return self.finished or action(self.handle)

        return ensure(enter, lambda: self.remove_holder(token))

    def wait(self) -> bool:
        if self.finished or not self.ledger.is_alive():
            return True
        return self.ledger.run(self._wait)

    def _wait(self) -> bool:
        sealed = self.queue.mark(self)
        if sealed is None:
            return False
        sealed.with_marker(driver.cuEventSynchronize)
        self.queue.finish_through(sealed)
        return True

    def notify_when_finished(self, resource: Resource) -> bool:
        """False if it has finished already."""
        self._waiting.append(resource)
        self.queue.watch(self)
        return not self.finished

    def finish(self) -> None:
        if self.covers:
            self.covers.finish()
            self.covers = None
        self.finished = True
        for resource in list(self._waiting):
            resource.ledger.notify(resource)
        self._waiting.clear()
        drop(self.kept)
        self.close(wait=False)

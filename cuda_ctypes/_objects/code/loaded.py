"""Loaded code as a resource."""

from __future__ import annotations

from ..._lifetime.resources import StallingResource


class Code(StallingResource):
    """A module. Its globals are part of it, so each launch of one of its kernels uses them."""

    _has_raw_launches = False

    def expose_handle(self) -> None:
        """Note that a handle is going out, with which a program can launch on any stream."""
        self._has_raw_launches = True
        self.expose()

    def wait_for_raw_work(self) -> bool:
        if self._has_raw_launches and self.ledger.is_alive():
            self.ledger.queues.wait_for_device()
            return True
        return super().wait_for_raw_work()

"""The devices that this process sees, and the ledger of each."""

from __future__ import annotations

import _thread
import os

from .._support.errors import CudaError
from ..cu11.checked import driver
from . import collector
from .allocator import Allocator
from .contexts import AFTER_FORK, current_context
from .directory import Directory
from .ledger import Ledger, ledgers

_gpus: dict[int, Gpu] = {}
_count: int | None = None
_forked = False
_retaining = _thread.RLock()


def _after_fork() -> None:
    global _forked
    _forked = _count is not None
    for ledger in ledgers:
        ledger.forked = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def refuse_after_fork() -> None:
    if _forked:
        raise CudaError(AFTER_FORK)


def device_count() -> int:
    """How many devices there are. The first call starts the driver."""
    global _count
    refuse_after_fork()
    if _count is None:
        driver.cuInit(0)
        _count = driver.cuDeviceGetCount()
    return _count


class Gpu:
    """A device. It has no context until `ledger` is called."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal, self.handle = ordinal, driver.cuDeviceGet(ordinal)
        self.known_ledger: Ledger | None = None

    def ledger(self) -> Ledger:
        """The ledger of the primary context as it is now: a reset brings a new one."""
        refuse_after_fork()
        known = self.known_ledger
        if known and known.is_alive():
            return known
        with _retaining:
            if self.known_ledger is None or self.known_ledger is known:
                fresh = Ledger(self.ordinal, self.handle)
                fresh.queues, fresh.allocator = Directory(fresh), Allocator(fresh)
                ledgers.append(fresh)
                collector.serve(lambda: _sweep(fresh))
                self.known_ledger = fresh
            return self.known_ledger


def _sweep(ledger: Ledger) -> int:
    ledger.releases.tidy(everything=True)
    try:
        ledger.allocator.trim_if_idle()
    except (CudaError, ValueError) as error:
        if not ledger.lost:
            collector.warn(f"device {ledger.ordinal} keeps its unused memory", error)
    return len(ledger.releases.watched) + len(ledger.releases.loans)


def gpu_of(device: object) -> Gpu:
    """The Gpu for a Device or its number. None means the current device, or else device 0."""
    count = device_count()
    if device is None:
        device = _current_device()
    ordinal = getattr(device, "ordinal", device)
    if not hasattr(ordinal, "__index__"):
        raise TypeError(f"device must be a Device or its number, not {type(device).__name__}")
    number = ordinal.__index__()
    if not 0 <= number < count:
        raise ValueError(f"there is no device {number}: this process sees {count}")
    return _gpus.get(number) or _gpus.setdefault(number, Gpu(number))


def ledger_of(device: object) -> Ledger:
    return gpu_of(device).ledger()


def _current_device() -> int:
    context = current_context()
    for ledger in ledgers:
        if ledger.handle == context:  # after a reset the driver cannot name its device
            return ledger.ordinal
    return driver.cuCtxGetDevice() if context else 0

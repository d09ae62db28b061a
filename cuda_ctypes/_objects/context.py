"""Each device's primary context, made current only for as long as a call needs it."""

from __future__ import annotations

import _thread
import os

from .._support.errors import CudaError
from ..cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .device import Device

# Why the driver cannot be called freely just now: the captures under way, or a fork.
# While this holds anything, launches take their careful path and nothing is freed.
restrictions: set[object] = set()

_FORKED = "forked"
_contexts: dict[int, Context] = {}
_device_count: int | None = None
_retaining = _thread.RLock()


def _after_fork() -> None:
    if _device_count is not None:
        restrictions.add(_FORKED)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def refuse_after_fork() -> None:
    if _FORKED in restrictions:
        raise CudaError(
            "CUDA does not work after fork: start processes with the 'spawn' method, "
            "as in multiprocessing.get_context('spawn')"
        )


def device_count() -> int:
    """The first call starts the driver."""
    global _device_count
    refuse_after_fork()
    if _device_count is None:
        driver.cuInit(0)
        _device_count = driver.cuDeviceGetCount()
    return _device_count


class Context:
    """Retained on first use and then for good, as the CUDA runtime does."""

    def __init__(self, ordinal: int) -> None:
        self.ordinal = ordinal
        self.device = driver.cuDeviceGet(ordinal)
        self.reachable = {ordinal}  # the devices whose memory its kernels can use
        self._handle: driver.CUcontext | None = None

    @property
    def handle(self) -> driver.CUcontext:
        refuse_after_fork()
        if self._handle is None:
            with _retaining:
                self._handle = self._handle or driver.cuDevicePrimaryCtxRetain(self.device)
        return self._handle

    def __enter__(self) -> None:
        handle = self.handle
        if self.ordinal == 0 and not driver.cuCtxGetCurrent():
            driver.cuCtxSetCurrent(handle)
        driver.cuCtxPushCurrent(handle)

    def __exit__(self, *_: object) -> None:
        driver.cuCtxPopCurrent()

    def require_reachable(self, ordinal: int) -> None:
        if ordinal not in self.reachable:
            raise ValueError(
                f"the memory is on device {ordinal}, and the work on device {self.ordinal}: "
                "copy it over, or call enable_peer_access"
            )


def context_of(device: Device | int | None) -> Context:
    """None stands for the device that is current on this thread, or else device 0."""
    count = device_count()
    if device is None:
        device = driver.cuCtxGetDevice() if driver.cuCtxGetCurrent() else 0
    ordinal = getattr(device, "ordinal", device)
    if not hasattr(ordinal, "__index__"):
        raise TypeError(f"device must be a Device or its number, not {type(device).__name__}")
    number = ordinal.__index__()
    if not 0 <= number < count:
        raise ValueError(f"there is no device {number}: this process sees {count}")
    return _contexts.get(number) or _contexts.setdefault(number, Context(number))

"""Small things to ask of the driver about streams and events, in the current context."""

from __future__ import annotations

import ctypes

from .._support.conversions import wide
from ..cu11.checked import driver
from . import calls, constants
from .contexts import IdentityCell
from .interrupts import ensure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _T = TypeVar("_T")

BLOCKED = -1  # the capture id of the legacy stream, while one that keeps order with it is captured
WHILE_BLOCKED = (
    "the default stream cannot be used while a stream that keeps order with it is being "
    "captured: pass stream=, or capture a non_blocking stream"
)
# For an event of a capture that has ended, some drivers are reported to give INVALID_VALUE.
OF_ENDED_CAPTURE = constants.CUDA_ERROR_CAPTURED_EVENT, constants.CUDA_ERROR_INVALID_VALUE
_Status = ctypes.c_int * 1


def capture_id(stream: int) -> int:
    """The id of the capture that a stream is in, or 0, or BLOCKED. Asking spoils nothing."""
    capturing, number = _Status(), IdentityCell()
    status = calls.cuStreamGetCaptureInfo_v2(wide(stream), capturing, number, None, None, None)
    if status:
        if status == constants.CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
            return BLOCKED
        calls.check(status, "cuStreamGetCaptureInfo")
    # Add 1, since the driver's ids may start at 0, and an invalidated capture has none.
    return number[0] + 1 if capturing[0] else 0


def new_event() -> driver.CUevent:
    return driver.cuEventCreate(constants.CU_EVENT_DISABLE_TIMING)


def _with_handle(make: Callable[[], Any], action: Callable[[Any], _T], destroy: Any) -> _T:
    made: list[Any] = []  # so that a second clean-up destroys nothing

    def enter() -> _T:
        made.append(make())
        return action(made[0])

    return ensure(enter, lambda: made and destroy(made.pop()))


def with_event(action: Callable[[driver.CUevent], _T]) -> _T:
    """`action(event)`, with an event that is destroyed afterwards."""
    return _with_handle(new_event, action, driver.cuEventDestroy)


def with_stream(action: Callable[[driver.CUstream], _T], blocking: bool = False) -> _T:
    """`action(stream)`, with a new stream, which nobody else can capture or hold up."""
    flags = constants.CU_STREAM_DEFAULT if blocking else constants.CU_STREAM_NON_BLOCKING
    return _with_handle(lambda: driver.cuStreamCreate(flags), action, driver.cuStreamDestroy)

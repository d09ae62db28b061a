"""Calling the driver in the right context, and leaving the thread as it was."""

from __future__ import annotations

import ctypes

from .._support.conversions import wide
from .._support.errors import CudaError
from ..cu11.checked import driver
from ..cu11.driver import _driver
from . import calls, constants
from .collector import unpatched
from .interrupts import ensure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    _T = TypeVar("_T")

AFTER_FORK = (
    "CUDA does not work after fork: start processes with the 'spawn' method, "
    "as in multiprocessing.get_context('spawn')"
)
IdentityCell = ctypes.c_uint64 * 1
spare_cells: list[tuple[memoryview, Any]] = []
RELAXED = constants.CU_STREAM_CAPTURE_MODE_RELAXED
_SIGNS_OF_RESET = (
    constants.CUDA_ERROR_CONTEXT_IS_DESTROYED,
    constants.CUDA_ERROR_INVALID_CONTEXT,
    constants.CUDA_ERROR_INVALID_VALUE,
)


class _Thread(unpatched("_local")):  # type: ignore[misc]
    """Avoids `cuCtxGetId` on a thread with no context: compute-sanitizer reports the failure."""

    has_context = False  # as of the last `current_context()`, unless we have popped one since


this_thread = _Thread()


def new_cell() -> tuple[memoryview, Any]:
    """Eight bytes for the driver's answer: a view that reads them as `[0]`, and their address."""
    cell = IdentityCell()
    return memoryview(cell).cast("B").cast("Q"), ctypes.byref(cell)


def current_context() -> int:
    """0 if the thread has none."""
    cell = IdentityCell()
    calls.check(calls.cuCtxGetCurrent(cell), "cuCtxGetCurrent")
    this_thread.has_context = bool(cell[0])
    return int(cell[0])


def within(context: int, action: Callable[..., _T], *arguments: Any) -> _T:
    """Call `action` with `context` current."""
    before = current_context()
    if before == context:
        return action(*arguments)

    def enter() -> _T:
        calls.check(calls.cuCtxPushCurrent(wide(context)), "cuCtxPushCurrent")
        return action(*arguments)

    def leave() -> None:
        if current_context() != before:
            this_thread.has_context = False
            driver.cuCtxPopCurrent()

    return ensure(enter, leave)


def relaxed(action: Callable[..., _T], arguments: Sequence[Any]) -> _T:
    """Call `action` in the mode in which allocating, freeing and waiting spoil no capture."""
    try:
        mode, mode_at = cell = spare_cells.pop()
    except IndexError:
        mode, mode_at = cell = new_cell()
    exchange, mode[0] = calls.cuThreadExchangeStreamCaptureMode, RELAXED
    try:  # as in `ensure`. The cell holds the thread's own mode until that has been put back.
        try:
            if status := exchange(mode_at):
                calls.check(status, exchange.__name__)
            result = action(*arguments)
        finally:
            if mode[0] != RELAXED:
                exchange(mode_at)
    except BaseException:
        if mode[0] != RELAXED:
            exchange(mode_at)
        raise
    spare_cells.append(cell)
    return result


class Context:
    """One life of a device's primary context. It is retained for good, as the runtime does.

    A reset keeps the handle, so a life is known by `identity`. `identify(None, cell)` writes that
    of the current context, and `identify_stream(handle, cell)` that of a stream.
    """

    def __init__(self, ordinal: int, device: int) -> None:
        self.ordinal, self.device = ordinal, device
        self.lost = self.forked = False
        # Changing the capture mode is not known to work on a thread that has no context.
        retain = driver.cuDevicePrimaryCtxRetain
        self.handle = int(relaxed(retain, [device]) if current_context() else retain(device))
        self.identify: Callable[[None, Any], int] = within(self.handle, self._identifier)
        self.identity = self._ask_identity()
        self.identify_stream: Any = lambda *_: constants.CUDA_ERROR_NOT_SUPPORTED
        if hasattr(library := _driver.load(), "cuStreamGetId"):  # since CUDA 12
            self.identify_stream = library["cuStreamGetId"]

    def _identifier(self) -> Callable[[None, Any], int]:
        if hasattr(_driver.load(), "cuCtxGetId"):
            return calls.keeping_gil("cuCtxGetId")  # type: ignore[no-any-return]
        # Before CUDA 12 only allocations have ids that are never used again.
        witness = wide(relaxed(driver.cuMemAlloc, [1]))
        question = constants.CU_POINTER_ATTRIBUTE_BUFFER_ID

        def identify(_: None, cell: Any) -> int:
            is_ours = current_context() == self.handle
            return not is_ours or calls.cuPointerGetAttribute(cell, question, witness)

        return identify

    def run(self, action: Callable[..., _T], *arguments: Any) -> _T:
        """Call `action` with this context current, in relaxed mode."""
        if self.is_current():
            return relaxed(action, arguments)
        self.require_alive()
        self.adopt_thread()
        return within(self.handle, lambda: relaxed(action, arguments))

    def run_if_alive(self, action: Callable[..., _T], *arguments: Any) -> _T | None:
        """As `run`, but after a reset it does nothing."""
        if self.is_current():
            return relaxed(action, arguments)
        return self.run(action, *arguments) if self.is_alive() else None

    def adopt_thread(self) -> None:
        """As the CUDA runtime does, leave device 0 current on a thread that has no context."""
        if self.ordinal == 0 and not current_context():
            driver.cuCtxSetCurrent(self.handle)

    def is_current(self) -> bool:
        if self.forked:
            raise CudaError(AFTER_FORK)
        cell = IdentityCell()
        if not (this_thread.has_context or current_context()) or self.identify(None, cell):
            this_thread.has_context = False
            return False
        return bool(cell[0] == self.identity)

    def is_alive(self) -> bool:
        """False after a reset. It asks the driver, so this is where a reset is found."""
        if self.is_current():
            return True
        try:
            if not self.lost and self._ask_identity() != self.identity:
                self.lose()
        except CudaError as error:
            if error.code not in _SIGNS_OF_RESET:
                raise
            self.lose()
        return not self.lost

    def require_alive(self) -> None:
        if not self.is_alive():
            raise ValueError(self.why_lost())

    def _ask_identity(self) -> int:
        calls.check(within(self.handle, self.identify, None, cell := IdentityCell()), "cuCtxGetId")
        return int(cell[0])

    def lose(self) -> None:
        self.lost = True

    def why_lost(self) -> str:
        return f"device {self.ordinal} was reset, which closed everything that was made on it"

    def sibling(self) -> int:
        """The current context if it is another of this device, such as a green one, or else 0."""
        if self.is_current() or (context := current_context()) in (0, self.handle):
            return 0
        device = IdentityCell()
        return 0 if calls.cuCtxGetDevice(device) or device[0] != self.device else context

"""The thread that releases what was dropped, and what was waiting for work to finish.

A finalizer may run anywhere: in a host function, in a capture, inside one of our locks. So all that
it does is post a notice and call `wake`.
"""

from __future__ import annotations

import _thread
import atexit
import sys
import time

from .._support.errors import CudaWarning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .hints import Ledger

EVERYTHING = float("inf")
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.1
_PAUSE_FOR_EACH_PENDING = 0.0002  # so that polling takes a small share of the time, however much
_LONGEST_WAIT_AT_EXIT = 2

ledgers: list[Ledger] = []
_sweeping = _thread.allocate_lock()
_stopped = _polling = False

wake: Callable[[object], object]
if sys.implementation.name == "cpython":
    from _queue import Empty, SimpleQueue

    _alarms: SimpleQueue[object] = SimpleQueue()
    wake = _alarms.put

    def _sleep_until_woken(timeout: float | None) -> bool:
        try:
            _alarms.get(timeout=timeout)
        except Empty:
            return False
        for _ in range(_alarms.qsize()):
            _alarms.get()
        return True

else:  # PyPy has no queue that a finalizer may use, so there the thread looks by itself
    wake = id

    def _sleep_until_woken(timeout: float | None) -> bool:
        time.sleep(_LONGEST_PAUSE / 4)
        return False


def serve(ledger: Ledger) -> None:
    """The first ledger starts the thread. The caller holds a lock."""
    ledgers.append(ledger)
    if len(ledgers) == 1:
        atexit.register(_stop)
        try:
            _thread.start_new_thread(_collect, ())
        except RuntimeError:  # at exit; allocating and closing still release what is due
            return


def is_polling() -> bool:
    """Whether it will look again without being woken."""
    return _polling


def warn(what: str, error: Exception) -> None:
    """For a failure that has nobody to be raised to."""
    import warnings

    warnings.warn(f"{what}: {error}", CudaWarning, stacklevel=2)


def _stop() -> None:
    """The driver may be torn down after Python, so no call must be under way by then."""
    global _stopped
    _stopped = True
    if not ledgers[0].forked:
        _sweeping.acquire(timeout=_LONGEST_WAIT_AT_EXIT)


def _collect() -> None:
    global _polling
    pause, next_poll = _SHORTEST_PAUSE, 0.0
    while True:
        woken = _sleep_until_woken(pause if _polling else None)
        pause = _SHORTEST_PAUSE if woken else min(2 * pause, _LONGEST_PAUSE)
        with _sweeping:
            if _stopped:
                return
            _polling = False
            polls = time.monotonic() >= next_poll
            pending = sum([_sweep(ledger, polls) for ledger in list(ledgers)])
            _polling = pending > 0
        if polls:
            next_poll = time.monotonic() + pending * _PAUSE_FOR_EACH_PENDING
        time.sleep(_SHORTEST_PAUSE)  # a loop that drops things should not wake it each time


def _sweep(ledger: Ledger, polls: bool) -> int:
    try:
        ledger.tidy(EVERYTHING if polls else 0)
    except Exception:  # such as a warning that a filter has made an error
        sys.excepthook(*sys.exc_info())
    return ledger.pending()

"""The thread that releases what was dropped, and what was waiting for work to finish.

A finalizer may run anywhere: in a host function, in a capture, inside one of our locks. So all that
it does is add a notice to a set, which this thread looks at from time to time.
"""

from __future__ import annotations

import _thread
import atexit
import ctypes
import os
import sys

from .._support.errors import CudaWarning

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.05
_PAUSE_FOR_EACH_PENDING = 0.0002  # more to poll means a longer rest, which bounds the load
_LONGEST_WAIT_AT_EXIT = 2


def unpatched(name: str) -> Any:
    """A member of `_thread` that gevent and eventlet replace with one for greenlets."""
    if gevent := sys.modules.get("gevent.monkey"):
        return gevent.get_original("_thread", name)
    eventlet = sys.modules.get("eventlet.patcher")
    return getattr(eventlet.original("_thread") if eventlet else _thread, name)


_sweeps: list[Callable[[], int]] = []
sweeping = _thread.RLock()  # the thread holds it while it works
# The thread sleeps in timed waits for these two locks. `wake` releases the first to end a wait.
_alarm, _rest = (unpatched("allocate_lock")() for _ in range(2))
_alarm.acquire(), _rest.acquire()
_stopped = is_running = False


def serve(sweep: Callable[[], int]) -> None:
    """Call `sweep` from time to time. It returns how many things it has to look at again.

    The first call starts the thread. Without one, the user's own calls do its work.
    """
    global is_running
    _sweeps.append(sweep)
    if len(_sweeps) == 1 and _is_main_interpreter():
        atexit.register(_stop, os.getpid())
        try:
            unpatched("start_new_thread")(_collect, ())
        except RuntimeError:  # Python is exiting
            return
        is_running = True


def _is_main_interpreter() -> bool:
    """Python aborts if a sub-interpreter ends while it has a thread."""
    if sys.implementation.name != "cpython":
        return True
    ask = ctypes.PYFUNCTYPE(ctypes.c_void_p)
    this, main = (ask((f"PyInterpreterState_{x}", ctypes.pythonapi))() for x in ("Get", "Main"))
    return bool(this == main)


def wake() -> None:
    """Make the thread look soon, as work has begun to keep something alive."""
    try:
        _alarm.release()
    except RuntimeError:  # it has been woken already
        return


def warn(what: str, error: Exception) -> None:
    """Report a failure that no call of the user's is there to raise."""
    import warnings

    warnings.warn(f"{what}: {error}", CudaWarning, stacklevel=2)


def _stop(process: int) -> None:
    """The driver may be torn down after Python, so no call must be under way by then."""
    global _stopped
    _stopped = True
    if os.getpid() == process:  # a forked child has no such thread
        sweeping.acquire(timeout=_LONGEST_WAIT_AT_EXIT)


def _collect() -> None:
    pause = _SHORTEST_PAUSE
    while True:
        woken = _alarm.acquire(timeout=pause)
        with sweeping:
            if _stopped:
                return
            pending = sum([_try(sweep) for sweep in list(_sweeps)])
        pause = _SHORTEST_PAUSE if woken else min(2 * pause, _LONGEST_PAUSE)
        _rest.acquire(timeout=max(_SHORTEST_PAUSE, pending * _PAUSE_FOR_EACH_PENDING))


def _try(sweep: Callable[[], int]) -> int:
    try:
        return sweep()
    except Exception:  # such as a warning that a filter has made an error
        sys.excepthook(*sys.exc_info())
        return 0

"""Code that interrupts ours: Ctrl-C, other signal handlers, and `__del__` methods."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    _T = TypeVar("_T")


class ReentryError(RuntimeError):
    """A handler needs a stream that the call which it has interrupted is half way through using."""

    def __str__(self) -> str:
        return (
            "a signal handler or a __del__ has interrupted a call on this stream, and cannot use "
            "the stream until that call has returned. It may only drop and close objects"
        )


def ensure(action: Callable[[], _T], cleanup: Callable[[], object]) -> _T:
    """Run `action`, then `cleanup`, which must be right after any part of either.

    Ctrl-C can land inside a `finally` block too, so the clean-up then runs again. Code that is
    too hot for two closures spells out the same two `try` blocks.
    """
    try:
        try:
            return action()
        finally:
            cleanup()
    except BaseException:
        cleanup()
        raise

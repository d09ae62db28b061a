"""Clean-up that Ctrl-C cannot skip."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _H = TypeVar("_H")
    _T = TypeVar("_T")


def ensure(action: Callable[[], _T], cleanup: Callable[[], object]) -> _T:
    """Run `action`, then `cleanup`, which must be right after any part of either.

    An interrupt can land inside a `finally` block or an `__exit__` too, so it runs again.
    """
    try:
        try:
            return action()
        finally:
            cleanup()
    except BaseException:
        cleanup()
        raise


def with_temporary(
    make: Callable[[], _H], action: Callable[[_H], _T], destroy: Callable[[_H], object]
) -> _T:
    """`action(handle)`, with a handle that is destroyed afterwards, and never twice."""
    made: list[_H] = []

    def enter() -> _T:
        made.append(make())
        return action(made[0])

    return ensure(enter, lambda: made and destroy(made.pop()))


def call_and_note(results: list[Any], function: Callable[[Any], Any], argument: object) -> None:
    """Append the result of a C function. No bytecode runs in between, so no interrupt does."""
    results.extend(map(function, [argument]))


def is_taken(lock: Any, patience: float) -> bool:
    """Whether this thread holds an RLock, or another does for longer than that many seconds."""
    if lock._is_owned():
        return True
    return not ensure(
        lambda: lock.acquire(timeout=patience), lambda: lock._is_owned() and lock.release()
    )

"""Making a context current for `with device:`, in a way that Ctrl-C cannot leave half done."""

from __future__ import annotations

from .._lifetime import calls
from .._lifetime.contexts import Context, current_context, this_thread
from .._support.conversions import wide

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def push_context(context: Context) -> None:
    """Make it current until `pop_context`."""
    context.adopt_thread()
    before = current_context()
    pushed: list[int] = []
    try:
        _call_and_note(pushed, calls.cuCtxPushCurrent, wide(context.handle))
        calls.check(pushed[0], "cuCtxPushCurrent")
    except BaseException:
        if pushed == [0] or current_context() != before:
            pop_context()
        raise


def pop_context() -> None:
    popped: list[int] = []
    top: list[int] = []

    def pop_once() -> None:
        top.append(current_context())  # on PyPy, an interrupt can lose the result of a call
        this_thread.has_context = False
        if not popped and top[-1] == top[0]:
            _call_and_note(popped, calls.cuCtxPopCurrent, None)

    try:  # not `ensure`, whose own start an interrupt could hit
        pop_once()
    except BaseException:
        pop_once()
        raise
    calls.check(popped[0], "cuCtxPopCurrent")


def _call_and_note(results: list[Any], function: Callable[[Any], Any], argument: object) -> None:
    """Append the result of a C function. No bytecode runs in between, so no interrupt does."""
    results.extend(map(function, [argument]))

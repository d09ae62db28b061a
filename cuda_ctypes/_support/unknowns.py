"""Struct fields in which a library sets all bits to say that it does not know the value.

They read as None once a checked call has filled the struct in. Raw calls leave C's number.
"""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class WithUnknowns:
    """A struct's mixin. `_unknown_` names such fields, and pointers to structs that have any."""

    _unknown_: tuple[str, ...] = ()
    _is_checked_ = False

    def __getattribute__(self, name: str) -> Any:
        value = super().__getattribute__(name)
        if type(value) is int and name in self._unknown_ and _is_from_checked_call(self):
            return None if value + 1 == 1 << 8 * getattr(type(self), name).size else value
        return value

    def _shown_values_(self: Any) -> dict[str, Any]:
        unknown = [name for name in self._unknown_ if getattr(self, name) is None]
        return {**self._values_(), **dict.fromkeys(unknown)}

    def __copy__(self) -> Any:
        copy = super().__copy__()  # type: ignore[misc]
        copy._is_checked_ = _is_from_checked_call(self)
        return copy

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return type(self), (), {**self._values_(), "_is_checked_": _is_from_checked_call(self)}

    def __setstate__(self, state: Any) -> None:
        super().__setstate__(state)  # type: ignore[misc]
        self._is_checked_ = state.get("_is_checked_", False)


def _is_from_checked_call(view: Any) -> bool:
    """Whether `mark_checked` marked `view`, or the array or struct that it was read from."""
    while view is not None and not getattr(view, "_is_checked_", False):
        view = getattr(view, "_b_base_", None)
    return view is not None


def mark_checked(result: Any) -> Any:
    """Marks a struct or a list of them, and the caller's arrays that a struct points to."""
    pending = [result]
    while pending:
        each: Any = pending.pop()
        if isinstance(each, (dict, list, tuple)):
            pending += each.values() if isinstance(each, dict) else each
        elif isinstance(each, (WithUnknowns, ctypes.Array)):
            vars(each)["_is_checked_"] = True
            pending += [each._objects] if getattr(each, "_counts_", None) else []
    return result

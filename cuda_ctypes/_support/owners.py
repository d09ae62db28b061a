"""Checked calls: keeping objects alive until a handle is destroyed."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_kept_by_owner: dict[object, dict[object, Any]] = {}
# The (kernel, sizes) that passed `require_parameters`. Destroying any handle empties this set,
# since a kernel's address may be reused once its module or context is gone.
fitting_parameters: set[tuple[object, ...]] = set()


def _identity(owner: Any) -> object:
    if isinstance(owner, ctypes.Structure):  # one that the library knows by its address
        return None, ctypes.addressof(owner)
    return None if owner is None else (getattr(owner, "_tag_", None), int(owner))


def keep_until_released(owner: Any, thing: object, key: object = None) -> None:
    """Keeps `thing` alive until `owner` is released, or for good if `owner` is None.

    A later thing with the same `key` takes its place.
    """
    _kept_by_owner.setdefault(_identity(owner), {})[key or id(thing)] = thing


def note_of(handle: Any) -> int:
    """A number set by the call that made the handle, such as cuRAND's host or device. Else 0."""
    return getattr(handle, "_note_", 0)


def to_owned(value: Any, label: str) -> Any:
    """Checks that the caller may destroy `value`, and returns it."""
    if hasattr(type(value), "handle") and hasattr(value, "close"):
        raise TypeError(f"{label} belongs to a {type(value).__name__}: use its close()")
    if getattr(value, "_alive_", None) is False:
        raise ValueError(f"{label} has been destroyed already")
    return value


def release(owner: Any) -> None:
    """Lets go of all that was kept for a handle that has been destroyed.

    Only a handle that a checked call made has `_alive_`.
    """
    if hasattr(owner, "_tag_"):
        fitting_parameters.clear()
    if hasattr(owner, "_alive_"):
        owner._alive_ = False
    for thing in _kept_by_owner.pop(_identity(owner), {}).values():
        if hasattr(thing, "unregister"):
            thing.unregister()

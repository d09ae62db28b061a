"""Checked calls: what lives as long as a handle does, and the end of a handle."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_kept_by_owner: dict[object, dict[object, Any]] = {}
# Kernels, each with the sizes of parameters that it is known to take. When a module or a context
# ends, a kernel's address may come to mean another, so the end of any handle empties this.
fitting_parameters: set[tuple[object, ...]] = set()


def _identity(owner: Any) -> object:
    if isinstance(owner, ctypes.Structure):  # one that the library knows by its address
        return None, ctypes.addressof(owner)
    return None if owner is None else (getattr(owner, "_tag_", None), int(owner))


def keep_until_released(owner: Any, thing: object, key: object = None) -> None:
    """Keeps `thing` alive until `owner` is released, or for good if that is None.

    A later thing with the same `key` takes its place.
    """
    _kept_by_owner.setdefault(_identity(owner), {})[key or id(thing)] = thing


def note_of(handle: Any) -> int:
    """What the checked call that made this handle noted about it, or else 0."""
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

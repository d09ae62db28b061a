"""Checked calls: what lives as long as a handle does, and the end of a handle."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_kept_by_owner: dict[object, dict[object, Any]] = {}


def _identity(owner: Any) -> object:
    if isinstance(owner, ctypes.Structure):  # one that the library knows by its address
        return None, ctypes.addressof(owner)
    return getattr(owner, "_tag_", None), int(owner or 0)


def keep_until_released(owner: Any, thing: object, key: object = None) -> None:
    """A later thing with the same `key` takes its place. With no owner, it is kept for good."""
    _kept_by_owner.setdefault(_identity(owner), {})[key or id(thing)] = thing


def to_owned(value: Any, label: str) -> Any:
    """What a call is about to destroy."""
    if hasattr(type(value), "handle") and hasattr(value, "close"):
        raise TypeError(f"{label} belongs to a {type(value).__name__}: use its close()")
    if getattr(value, "_alive_", None) is False:
        raise ValueError(f"{label} has been destroyed already")
    return value


def release(owner: Any) -> None:
    """After it was destroyed. Only a handle that a checked call made has `_alive_`."""
    if hasattr(owner, "_alive_"):
        owner._alive_ = False
    for thing in _kept_by_owner.pop(_identity(owner), {}).values():
        if hasattr(thing, "unregister"):
            thing.unregister()

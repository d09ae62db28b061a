"""How much memory lies behind a pointer, by what its ctypes object keeps alive."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def room_at(address: int, holder: Any) -> tuple[int | None, bool]:
    """The bytes up to the end of the object that it points into, and if that is read-only."""
    if isinstance(kept := getattr(holder, "_objects", None), dict) and not holder._b_base_:
        for each in kept.values():  # the usual case, quickly: a list that we made into an array
            array: Any = each[-1] if type(each) is tuple else None
            if getattr(array, "_room_", None) and ctypes.addressof(array) == address:
                return array._room_, False
    found = [
        (start + size - address, read_only)
        for start, size, read_only in _allocations(holder)
        if start <= address <= start + size
    ]
    return max(found) if found else (None, False)


def _allocations(holder: Any) -> Iterator[tuple[int, int, bool]]:
    """Each whole one that a ctypes object lies in or keeps alive: start, size, read-only."""
    pending, seen = [holder], set()
    while pending:
        kept = pending.pop()
        if kept is None or id(kept) in seen:
            continue
        seen.add(id(kept))
        if issubclass(type(kept), bytes):  # a UUID field only claims to be one
            yield ctypes.cast(kept, ctypes.c_void_p).value or 0, len(kept) + 1, True
        elif isinstance(kept, (dict, tuple, list)):
            pending += kept.values() if isinstance(kept, dict) else kept
        elif isinstance(kept, memoryview):
            is_ctypes = hasattr(kept.obj, "_b_base_")
            pending.append(kept.obj if is_ctypes else getattr(kept.obj, "referents", None))
            if kept.c_contiguous and not kept.readonly and not is_ctypes:
                yield ctypes.addressof((ctypes.c_char * 0).from_buffer(kept)), kept.nbytes, False
        elif hasattr(kept, "_objects"):
            pending += [kept._objects, getattr(kept, "_b_base_", None)]
            # What we make for a pointer field says its own size, which may be a Buffer's.
            if (size := getattr(kept, "_room_", None)) is not None:
                yield ctypes.addressof(kept), size, False
            elif getattr(kept, "_b_needsfree_", None):
                yield ctypes.addressof(kept), ctypes.sizeof(kept), False

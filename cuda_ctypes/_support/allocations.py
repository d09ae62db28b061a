"""Finding the size of a pointer's memory among what its ctypes object keeps alive."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any


def room_at(address: int, holder: Any) -> tuple[int | None, bool]:
    """How many bytes lie between `address` and the end of its object, and if that is read-only.

    `holder` is the ctypes object that has the address. The size is None if it cannot be known.
    """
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
    """The start, size and read-only flag of each allocation that `holder` lies in or keeps."""
    pending, seen = [holder], set()
    while pending:
        kept = pending.pop()
        if kept is None or id(kept) in seen:
            continue
        seen.add(id(kept))
        if issubclass(type(kept), bytes):  # a UUID field would fool `isinstance`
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
            # An object that we made for a pointer field has its true size in `_room_`.
            if (size := getattr(kept, "_room_", None)) is not None:
                yield ctypes.addressof(kept), size, False
            elif getattr(kept, "_b_needsfree_", None):
                yield ctypes.addressof(kept), ctypes.sizeof(kept), False

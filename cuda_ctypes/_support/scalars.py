"""Checked calls: one number by pointer, which may be on the host or on the device."""

from __future__ import annotations

import ctypes
import struct

from .conversions import wrong_type
from .device_arrays import is_device_memory
from .memory import to_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Scalar:
    """`code` is the number's `struct` format: doubled if complex, and empty if unknown.

    `kind` is the type that the pointer points to, unless it is a `void *`.
    """

    def __init__(
        self,
        value: Any,
        code: str,
        label: str,
        on_device: bool = False,
        written: bool = False,
        kind: Any = None,
    ) -> None:
        self._code, self._cell = code, None
        is_on_device = type(value) is not float and is_device_memory(value)
        is_array = is_on_device or bool(getattr(value, "ndim", None))
        is_number = (hasattr(value, "__float__") or isinstance(value, complex)) and not is_array
        if on_device and ((is_number and not written) or (value is None and written)):
            wanted = "a Buffer or a c_void_p, as the pointer mode is the device's"
            raise wrong_type(value, wanted, label)
        if is_on_device and not on_device:
            raise TypeError(f"{label} is on the device, but the pointer mode is the host's")
        if on_device or not (value is None if written else is_number):
            if value is None and not on_device:
                raise wrong_type(value, "a number", label)
            # Behind a `void *`, a library may take a complex type to mean its real one.
            extent = struct.calcsize(code if kind or written else code[:1])
            self.pointer = to_memory(value, extent, label, written, on_device, kind=kind)
        elif not code:
            raise wrong_type(value, "a buffer, as the bindings do not know its type", label)
        else:
            self.pointer = self._cell = (ctypes.c_longdouble * 2)()  # aligned for any number
            self._store(0 if written else value, label)

    def _store(self, value: Any, label: str) -> None:
        if len(self._code) == 1 and complex(value).imag:
            raise wrong_type(value, "a real number", label)
        parts = (complex(value).real, complex(value).imag) if self._code[1:] else (value,)
        if self._code[0] not in "efd" and not hasattr(value, "__index__"):
            raise wrong_type(value, "an integer", label)
        try:
            struct.pack_into(f"={self._code}", self.pointer, 0, *parts)
        except (struct.error, OverflowError):
            raise OverflowError(f"{label} cannot hold {value}") from None

    def read(self) -> Any:
        """What the call wrote, or None if the caller gave the memory."""
        if self._cell is None:
            return None
        parts = struct.unpack_from(f"={self._code}", self._cell)
        return complex(*parts) if parts[1:] else parts[0]

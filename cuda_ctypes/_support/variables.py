"""Variables that a library exports, and constants that are structs or arrays."""

from __future__ import annotations

import ctypes

from .declarations import Computed
from .errors import FunctionNotAvailableError, LibraryNotFoundError
from .pointers import ctype_of, pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .library import Library


def _copy_of(kind: Any, address: int) -> Any:
    copy = kind()
    ctypes.memmove(ctypes.addressof(copy), address, ctypes.sizeof(kind))
    return copy


class ExportedVariable(Computed):
    """A `const` variable gives its value, any other a ctypes view of the library's memory.

    One of unknown size gives its address: as a pointer, a handle or a `c_void_p`.
    """

    def __init__(self, library: Library, symbol: str, kind: Any, const: bool = False) -> None:
        self._library, self.symbol, self.kind, self.const = library, symbol, kind, const

    def is_there(self) -> bool:
        try:
            return self._library.symbol(self.symbol) is not None
        except (LibraryNotFoundError, FunctionNotAvailableError):
            return False

    def compute(self) -> Any:
        found, kind = self._library.symbol(self.symbol), ctype_of(self.kind)
        if found is None:
            where = f"{self._library.title} ({self._library.path})"
            raise FunctionNotAvailableError(f"the variable {self.symbol} is not in {where}.")
        address: Any = ctypes.cast(found, ctypes.c_void_p).value
        is_text = getattr(kind, "_type_", None) is ctypes.c_char and issubclass(kind, ctypes.Array)
        if is_text and self.const:
            return kind.from_address(address).value if kind._length_ else ctypes.string_at(address)
        if not hasattr(kind, "from_param"):
            return pointer(kind)(address) if kind else ctypes.c_void_p(address)
        if getattr(kind, "_length_", None) == 0:
            return ctypes.cast(address, pointer(kind._type_))
        if not self.const:
            return type(kind).from_address(kind, address)  # a field may be called `from_address`
        copy = _copy_of(kind, address)
        return copy.value if kind.__base__ is ctypes._SimpleCData else copy


class CompoundConstant(Computed):
    """A struct or an array. Each use gives a new copy, so that nobody can change the constant.

    `values` is keyed by field name or by index. Everything else is zero.
    """

    def __init__(self, kind: Any, values: dict[Any, Any]) -> None:
        self.kind, self.values = ctype_of(kind), values
        self._memory = ctypes.create_string_buffer(ctypes.sizeof(self.kind))
        self._fill(self.kind, ctypes.addressof(self._memory), values)

    def compute(self) -> Any:
        return _copy_of(self.kind, ctypes.addressof(self._memory))

    def _fill(self, kind: Any, address: int, value: Any) -> None:
        if isinstance(value, bytes):  # `values` keeps the text alive
            ctypes.c_char_p.from_address(address).value = value
        elif not isinstance(value, dict):
            is_number = isinstance(getattr(kind, "_type_", None), str) and kind._type_ not in "zP"
            scalar = (kind if is_number else ctypes.c_void_p).from_address(address)
            scalar.value = value % 256 if kind is ctypes.c_char else value
        elif issubclass(kind, ctypes.Array):
            element: Any = kind._type_
            for index, item in value.items():
                self._fill(element, address + index * ctypes.sizeof(element), item)
        else:
            for name, item in value.items():
                own, *width = kind._settable_[name]
                if width:
                    bits = item & (1 << width[0]) - 1
                    getattr(kind, name).__set__(type(kind).from_address(kind, address), bits)
                else:
                    self._fill(own, address + getattr(kind, name).offset, item)

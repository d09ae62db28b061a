"""Element types, as NumPy, the CUDA array interface and DLPack each spell them."""

from __future__ import annotations

import ctypes
import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "V": 4, "c": 5, "b": 6}


class DType:
    def __init__(self, name: str, kind: str, size: int, layout: str) -> None:
        self.name, self.kind, self.size, self._layout = name, kind, size, layout
        self.typestr = f"{'<' if size > 1 else '|'}{kind}{size}"
        self.dlpack_code = _DLPACK_CODES[kind]

    def pack(self, value: Any) -> bytes:
        needs = "__index__" if self.kind in "iu" else "__float__"
        if not hasattr(value, needs) and not (self.kind == "c" and isinstance(value, complex)):
            raise TypeError(f"a {type(value).__name__} is no value for {self.name}")
        parts = (complex(value).real, complex(value).imag) if self.kind == "c" else (value,)
        try:
            packed = struct.pack(f"<{self._layout}", *parts)
        except (struct.error, OverflowError):
            raise OverflowError(f"{value} does not fit in {self.name}") from None
        if self.name != "bfloat16":
            return packed
        bits = int.from_bytes(packed, "little")  # its upper half, rounded to the nearest even
        return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).to_bytes(2, "little")


DTYPES = {
    dtype.name: dtype
    for dtype in [
        DType("bool", "b", 1, "?"),
        *(DType(f"int{8 << n}", "i", 1 << n, code) for n, code in enumerate("bhiq")),
        *(DType(f"uint{8 << n}", "u", 1 << n, code) for n, code in enumerate("BHIQ")),
        *(DType(f"float{16 << n}", "f", 2 << n, code) for n, code in enumerate("efd")),
        DType("bfloat16", "V", 2, "f"),
        DType("complex64", "c", 8, "2f"),
        DType("complex128", "c", 16, "2d"),
    ]
}
BYTE = DTYPES["uint8"]
# "V2" is any two bytes, so it does not stand for bfloat16.
BY_TYPESTR = {dtype.typestr[1:]: dtype for dtype in DTYPES.values() if dtype.kind != "V"}
_KIND_OF_CODE = {"?": "b", **dict.fromkeys("bhilq", "i"), **dict.fromkeys("BHILQ", "u")}
_KIND_OF_CODE.update(dict.fromkeys("efd", "f"))


def to_dtype(value: Any) -> DType:
    """From a name, a typestr, a code of `array`, or a type of ctypes, NumPy or PyTorch."""
    if isinstance(value, type):
        text = value._type_ if issubclass(value, ctypes._SimpleCData) else value.__name__  # type: ignore[attr-defined]
    else:
        text = str(value).removeprefix("torch.")
    if text in _KIND_OF_CODE:
        text = f"{_KIND_OF_CODE[text]}{struct.calcsize(text)}"
    dtype = DTYPES.get(text.rstrip("_")) or BY_TYPESTR.get(text.lstrip("<|="))
    if dtype is None:
        raise TypeError(f"{value!r} is not an element type; these are: {', '.join(DTYPES)}")
    return dtype

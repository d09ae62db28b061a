"""Element types, as NumPy, the CUDA array interface and DLPack each spell them."""

from __future__ import annotations

import ctypes
import struct

from .minifloats import MINIFLOATS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_DLPACK_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
# An array's traits are bits, so that a launch checks them all with one mask. Besides these, each
# element type has a bit.
READ_ONLY, OTHER_ELEMENTS, RECORDS = 1, 2, 1 << 19
ADDRESS_BITS_AT = 20  # from this bit on, a Buffer's traits have the lowest byte of its address


class DType:
    """An element type. `kind` is NumPy's letter, which is "V" for the floats that NumPy lacks.

    Copies compare `trait`, the type's bit, and launches check `held`. The two differ for plain
    bytes made from a typed array: only `held` has that array's type. If the array had records,
    `records` describes one: a ctypes type, a NumPy dtype, or the `descr` of an array interface.
    """

    trait = held = 0
    records: object = None

    def __init__(self, name: str, kind: str, size: int, code: str, dlpack_code: int = 0) -> None:
        self.name, self.kind, self.size, self._code = name, kind, size, code
        self.typestr = f"{'<' if size > 1 else '|'}{kind}{size}"
        self.dlpack_code = dlpack_code or _DLPACK_CODES[kind]
        self._pack_real = None if kind in "cV" else struct.Struct(f"<{code}").pack

    def pack(self, value: Any) -> bytes:
        if self._pack_real and (type(value) is int or type(value) is float):
            try:
                return self._pack_real(value)
            except (struct.error, OverflowError):  # the code below words the error
                pass
        # NumPy's bool has no __index__.
        if getattr(getattr(value, "dtype", None), "kind", "") == "b":
            value = bool(value)
        needs = "__index__" if self.kind in "iu" else "__float__"
        if not hasattr(value, needs) and not (self.kind == "c" and isinstance(value, complex)):
            raise TypeError(f"a {type(value).__name__} is no value for {self.name}")
        try:
            return self._pack([value])
        except (struct.error, OverflowError):
            raise OverflowError(f"{value} does not fit in {self.name}") from None

    def pack_all(self, values: Sequence[Any]) -> bytes:
        if {int, bool, float}.issuperset(map(type, values)):
            try:
                return self._pack(values)
            except (struct.error, OverflowError):  # packing one by one finds the culprit
                pass
        if self.kind != "c" and any(getattr(value, "imag", 0) for value in values):
            raise TypeError(f"a complex number is no value for {self.name}")
        return b"".join(map(self.pack, values))

    def _pack(self, values: Sequence[Any]) -> bytes:
        if self.kind == "c":
            values = [part for each in map(complex, values) for part in (each.real, each.imag)]
        elif self.kind == "V":
            values = list(map(MINIFLOATS[self.name].encode, map(float, values)))
        return struct.pack(f"<{len(values)}{self._code}", *values)

    def unpack_all(self, packed: bytes | bytearray) -> list[Any]:
        values = struct.unpack(f"<{len(packed) // struct.calcsize(self._code)}{self._code}", packed)
        if self.kind == "c":
            return list(map(complex, values[::2], values[1::2]))
        if self.kind == "V":
            return list(map(MINIFLOATS[self.name].decode, values))
        return list(values)


DTYPES = {
    dtype.name: dtype
    for dtype in [
        DType("bool", "b", 1, "?"),
        *(DType(f"int{8 << n}", "i", 1 << n, code) for n, code in enumerate("bhiq")),
        *(DType(f"uint{8 << n}", "u", 1 << n, code) for n, code in enumerate("BHIQ")),
        *(DType(f"float{16 << n}", "f", 2 << n, code) for n, code in enumerate("efd")),
        DType("bfloat16", "V", 2, "H", dlpack_code=4),
        DType("float8_e4m3fn", "V", 1, "B", dlpack_code=10),
        DType("float8_e5m2", "V", 1, "B", dlpack_code=12),
        DType("complex64", "c", 8, "f"),
        DType("complex128", "c", 16, "d"),
    ]
}
for _place, _dtype in enumerate(DTYPES.values(), start=1):
    _dtype.trait = _dtype.held = OTHER_ELEMENTS << _place
ANY_ELEMENTS = OTHER_ELEMENTS + sum(dtype.trait for dtype in DTYPES.values())
BYTE = DType("uint8", "u", 1, "B")  # plain bytes, which have no trait and so fit any type
# "V2" is any two bytes, so it does not stand for bfloat16.
BY_TYPESTR = {dtype.typestr[1:]: dtype for dtype in DTYPES.values() if dtype.kind != "V"}
_KIND_OF_CODE = {"?": "b", **dict.fromkeys("bhilq", "i"), **dict.fromkeys("BHILQ", "u")}
_KIND_OF_CODE.update(dict.fromkeys("efd", "f"))


def find_dtype(value: Any) -> DType | None:
    """The DType for a name, typestr, code of `array`, or type of ctypes, NumPy or PyTorch."""
    if isinstance(value, type):
        text = value._type_ if issubclass(value, ctypes._SimpleCData) else value.__name__  # type: ignore[attr-defined]
    else:
        text = str(value).removeprefix("torch.")
    if text in _KIND_OF_CODE:
        text = f"{_KIND_OF_CODE[text]}{struct.calcsize(text)}"
    return DTYPES.get(text.rstrip("_")) or BY_TYPESTR.get(text.lstrip("<|="))


def to_dtype(value: Any) -> DType:
    if type(value) is str and value in DTYPES:
        return DTYPES[value]
    if (dtype := find_dtype(value)) is None:
        raise TypeError(f"{value!r} is not an element type; these are: {', '.join(DTYPES)}")
    return dtype


def dtype_of_format(view: memoryview) -> DType | None:
    """The type of a host buffer's elements, whatever their byte order."""
    code = view.format.lstrip("@=<>!")
    kind = "c" if code in ("Zf", "Zd", "F", "D") else _KIND_OF_CODE.get(code)
    return BY_TYPESTR.get(f"{kind}{view.itemsize}")


def bytes_of(array: Any, trait: int, descr: Any = None) -> DType:
    """A DType of plain bytes that remembers the element type of `array`, for launches to check.

    `trait` is used unless the array, or the `descr` of its array interface, tells more.
    """
    if trait == OTHER_ELEMENTS and isinstance(array, memoryview):
        array = array.obj
    ctype, dtype, records = type(array), getattr(array, "dtype", None), None
    while issubclass(ctype, ctypes.Array):
        ctype = ctype._type_  # type: ignore[assignment]
    if issubclass(ctype, (ctypes.Structure, ctypes.Union)):
        records = ctype
    elif getattr(dtype, "names", None):
        records = dtype
    elif descr and any(field[0] for field in descr):
        records = descr
    elif issubclass(ctype, (ctypes.c_void_p, ctypes._Pointer)):
        trait = DTYPES["uint64"].trait
    elif trait == OTHER_ELEMENTS and dtype is not None:
        if known := find_dtype(dtype):
            trait = known.trait
        elif getattr(dtype, "kind", "") in ("m", "M") and dtype.isnative:  # times are counts
            trait = DTYPES["int64"].trait
        elif getattr(dtype, "name", "").startswith(("void", "bytes", "str")):
            trait = 0
    if not (trait or records):
        return BYTE
    plain = DType("uint8", "u", 1, "B")
    plain.held, plain.records = RECORDS if records else trait, records
    return plain


def name_of_trait(trait: int) -> str:
    names = [name for name, dtype in DTYPES.items() if dtype.trait == trait]
    return names[0] if names else "elements of another type"

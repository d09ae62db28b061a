"""The slot for a C++ pointer: which arrays it takes."""

from __future__ import annotations

from ..._formats.cuda_types import cuda_type, is_byte
from ..._formats.cxx_types import structure_of, uniform_elements
from ..dtypes import ADDRESS_BITS_AT, ANY_ELEMENTS, DTYPES, READ_ONLY, RECORDS
from ..parameters import Address, Parameter
from . import kinds
from .records import RecordCheck
from .slots import Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._formats.cxx_types import CxxType

_COMPLEX = {"float32": "complex64", "float64": "complex128"}
# Kernels use these to move 8 to 32 bytes of any type at once.
_WIDE_LOADS = ("int4", "uint2", "uint4", "ulong2", "ulong4", "ulonglong2", "ulonglong4")
_WIDEST_ALIGNMENT = 256  # every allocation of the driver's is aligned to this


class PointerSlot(Slot):
    code, test, takes_memory = "Q", "type({v}) is not int", True

    def __init__(self, kind: CxxType, name: str) -> None:
        assert kind.target
        self._target = element = kind.target
        while element.kind == "array" and element.target:
            element = element.target
        is_typed = not _stands_for_anything(element)
        self._elements = _elements_for(element) if is_typed else []
        self._records = RecordCheck(element) if is_typed else None
        self.alignment = min(kind.target.alignment, _WIDEST_ALIGNMENT)
        allowed = sum(DTYPES[each].trait for each in self._elements)
        self._other_elements = ANY_ELEMENTS - allowed if allowed else 0
        self.forbidden = self._other_elements | (0 if kind.to_const else READ_ONLY)
        # No mask can check records, so the quick launch has to hand them to `convert`.
        self.forbidden |= RECORDS * is_typed | self.alignment - 1 << ADDRESS_BITS_AT
        key = "pointer", self.forbidden, structure_of(element)
        super().__init__(Parameter("ptr", name), kind.name, key)

    def convert(self, value: Any) -> int:
        if isinstance(value, Address):
            return self._check(value)
        if value is None:
            return 0
        if not isinstance(number := kinds.plain(value), int) or isinstance(number, bool):
            raise kinds.wrong_type(value, "device memory, an address or None", True)
        kinds.require_range(number, 0, 2**64 - 1, self.type_name)
        return number

    def _check(self, array: Address) -> int:
        if array.traits & self.forbidden & READ_ONLY:
            raise TypeError("the array is read-only, and the pointer is not to const")
        if array.traits & self._other_elements:
            given = [name for name, dtype in DTYPES.items() if dtype.trait & array.traits]
            wanted = " or ".join(self._elements)
            raise TypeError(f"expected an array of {wanted}, not of {[*given, 'another type'][0]}")
        if array.records and self._records:
            self._records.require_elements(array.records)
        if excess := array.address % self.alignment:
            raise ValueError(
                f"{self._target.name} needs an alignment of {self.alignment} bytes, and the array "
                f"starts {excess} past that, at {array.address:#x}"
            )
        return array.address


def _stands_for_anything(element: CxxType) -> bool:
    """Whether kernels use a pointer to this type for memory of any type."""
    if element.kind == "struct" and cuda_type(element.name):
        return element.name.partition("_")[0] in _WIDE_LOADS
    return element.kind in ("opaque", "unknown") or element.name == "char" or is_byte(element.name)


def _elements_for(element: CxxType) -> list[str]:
    """The element types of the arrays of numbers that can hold `element`. Empty means any."""
    if element.kind in ("pointer", "integer", "enum") and element.size <= 8:
        return [f"uint{8 * element.size}", f"int{8 * element.size}"]
    if element.kind in ("uint8", "int8"):
        return [element.kind, "bool"]
    if element.kind != "struct":
        return [element.kind] if element.kind in DTYPES else []
    if not (uniform := uniform_elements(element)) or uniform[0].kind not in DTYPES:
        return []
    scalar = uniform[0]
    names = [scalar.kind]
    if scalar.kind in _COMPLEX and element.size == 2 * scalar.size:
        names.append(_COMPLEX[scalar.kind])
    if cuda_type(element.name):
        return names
    # A struct of integers may be storage for anything, and records are often kept as bytes.
    return [*names, "uint8"] if "float" in scalar.kind else []

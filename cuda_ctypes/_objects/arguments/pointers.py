"""The slot for a C++ pointer: which arrays it takes."""

from __future__ import annotations

from ..._formats.cxx_types import uniform_elements
from ..dtypes import ADDRESS_BITS_AT, ANY_ELEMENTS, DTYPES, READ_ONLY
from ..parameters import Address, Parameter
from . import kinds
from .slots import Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._formats.cxx_types import CxxType

_COMPLEX = {"float32": "complex64", "float64": "complex128"}
# Kernels use these to move 8 to 32 bytes of any type at once.
_WIDE_LOADS = ("int4", "uint2", "uint4", "ulong2", "ulong4", "ulonglong2", "ulonglong4")
_WIDEST_ALIGNMENT = 256  # which all that the driver allocates has


class PointerSlot(Slot):
    code, test, takes_memory = "Q", "type({v}) is not int", True

    def __init__(self, kind: CxxType, name: str) -> None:
        assert kind.target
        self._target, self._elements = kind.target, _elements_for(kind.target)
        self.alignment = min(kind.target.alignment, _WIDEST_ALIGNMENT)
        allowed = sum(DTYPES[each].trait for each in self._elements)
        self._other_elements = ANY_ELEMENTS - allowed if allowed else 0
        self.forbidden = self._other_elements | (0 if kind.to_const else READ_ONLY)
        self.forbidden |= self.alignment - 1 << ADDRESS_BITS_AT
        super().__init__(Parameter("ptr", name), kind.name, ("pointer", self.forbidden))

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
        if excess := array.address % self.alignment:
            raise ValueError(
                f"{self._target.name} needs an alignment of {self.alignment} bytes, and the array "
                f"starts {excess} past that, at {array.address:#x}"
            )
        return array.address


def _elements_for(target: CxxType) -> list[str]:
    """The element types of the arrays that can hold `target`. None at all stands for any."""
    while target.kind == "array" and target.target:
        target = target.target
    if target.kind == "struct":
        return _elements_for_struct(target)
    if target.size == 1 and target.kind in ("integer", "int8", "uint8", "enum"):
        return []  # bytes stand for anything
    if target.kind in ("pointer", "integer", "enum") and target.size <= 8:
        return [f"uint{8 * target.size}", f"int{8 * target.size}"]
    return [target.kind] if target.kind in DTYPES else []


def _elements_for_struct(target: CxxType) -> list[str]:
    from ..._formats.cuda_types import cuda_type

    if not (uniform := uniform_elements(target)) or uniform[0].kind not in DTYPES:
        return []
    element = uniform[0]
    names = [element.kind]
    if element.kind in _COMPLEX and target.size == 2 * element.size:
        names.append(_COMPLEX[element.kind])
    if cuda_type(target.name):
        return [] if target.name.partition("_")[0] in _WIDE_LOADS else names
    # A struct of integers may be storage for anything, and records are often kept as bytes.
    return [*names, "uint8"] if "float" in element.kind else []

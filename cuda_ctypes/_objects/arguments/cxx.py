"""The slots of a kernel whose C++ types are known."""

from __future__ import annotations

from ..._formats.cxx_types import INTEGERS, Field
from ..parameters import Address, Parameter, Untyped
from . import kinds
from .numbers import ComplexSlot, FloatSlot, IntegerSlot, SmallFloatSlot
from .pointers import PointerSlot
from .slots import PtxSlot, Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..._formats.cxx_types import CxxType, KernelTypes


def slots_of(kernel: KernelTypes, declared: Sequence[Parameter]) -> list[Slot] | None:
    """None if they are not the types of this code: PTX can be edited, and can carry any name."""
    pairs = list(zip(kernel.parameters, declared))
    if len(kernel.parameters) != len(declared) or not all(_fits(f.type, p) for f, p in pairs):
        return None
    return [_slot_of_parameter(*pair) for pair in pairs]


def _fits(kind: CxxType, declared: Parameter) -> bool:
    if kind.kind in (*INTEGERS, "pointer") and declared.type[0] == "f":
        return False
    return kind.size == declared.size


def _slot_of_parameter(field: Field, declared: Parameter) -> Slot:
    name = field.name or declared.name
    if field.type.kind not in ("opaque", "unknown"):
        return _slot(field.type, name)
    slot = (_EnumOrStructSlot if field.type.kind == "opaque" else PtxSlot)(declared)
    slot.type_name = field.type.name
    return slot


def _slot(kind: CxxType, name: str = "", width: int = 0) -> Slot:
    if kind.kind in INTEGERS:
        return IntegerSlot(kind, name, width)
    if kind.kind == "pointer":
        return PointerSlot(kind, name)
    if kind.kind in ("float32", "float64"):
        return FloatSlot(kind, name)
    if "float" in kind.kind:
        return SmallFloatSlot(kind, name)
    if "complex" in kind.kind:
        return ComplexSlot(kind, name)
    if kind.kind in ("opaque", "unknown"):
        return PtxSlot(Parameter(f"b8[{kind.size}]", name))
    from .structs import StructSlot

    if element := kind.target:
        slot = _slot(element)
        members = [(Field("", element, n * element.size), slot) for n in range(kind.length)]
    else:
        members = [(f, _slot(f.type, f.name, f.bits[1] if f.bits else 0)) for f in kind.fields]
    return StructSlot(kind, name, members)


class _EnumOrStructSlot(PtxSlot):
    """A mangled name does not tell which it is. PTX does, by its own type, and a cubin does not."""

    def __init__(self, declared: Parameter) -> None:
        super().__init__(declared)
        self.key, self.takes_memory = ("enum or struct", self.key), False
        # Few enums are so wide, and an integer for a struct is always a mistake.
        self._is_struct = isinstance(declared, Untyped) and declared.size >= 8
        if self._is_struct:
            self.test = "True"

    def convert(self, value: Any) -> Any:
        is_float = isinstance(kinds.plain(value), (float, Address))
        if is_float or isinstance(value, (tuple, dict)) or (self._is_struct and type(value) is int):
            raise TypeError(
                f"{kinds.wrong_type(value, 'a ctypes or NumPy object, or bytes')}: the code does "
                f"not say what {self.type_name} holds, as that of cuda_ctypes.compile does"
            )
        return super().convert(value)

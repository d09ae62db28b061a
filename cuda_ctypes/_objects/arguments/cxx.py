"""The slots of a kernel whose C++ types are known."""

from __future__ import annotations

from ..._formats.cxx_types import INTEGERS, Field
from ..parameters import Address, Parameter, Untyped
from . import kinds
from .numbers import ComplexSlot, FloatSlot, IntegerSlot, SmallFloatSlot
from .pointers import PointerSlot
from .slots import PtxSlot, Slot
from .spans import SpanSlot, view_in
from .structs import StructSlot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..._formats.cxx_types import CxxType, KernelTypes

_FLOATS_IN_PTX = {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}


def slots_of(symbol: str, kernel: KernelTypes, declared: Sequence[Parameter]) -> list[Slot] | None:
    """None if the C++ types contradict those that the code declares or the user gives.

    PTX can be edited after it was compiled, and another language may mangle names in its own way.
    """
    pairs = list(zip(kernel.parameters, declared))
    if len(kernel.parameters) != len(declared) or not all(_fits(f.type, p) for f, p in pairs):
        return None
    return [_slot_of_parameter(symbol, *pair) for pair in pairs]


def _fits(kind: CxxType, declared: Parameter) -> bool:
    if kind.size != declared.size:
        return False
    if _is_bits(declared):
        return True
    if kind.kind in _FLOATS_IN_PTX:
        # Numba, among others, declares a 16-bit float as an integer.
        return declared.type in (_FLOATS_IN_PTX[kind.kind], "u16")
    if kind.kind in INTEGERS:
        return declared.type[0] in "su"
    return kind.kind != "pointer" or declared._takes_memory


def _is_bits(declared: Parameter) -> bool:
    """Whether its type says nothing but its size."""
    return "[" in declared.type or (declared.type[0] == "b" and declared.type != "bf16")


def _slot_of_parameter(symbol: str, field: Field, declared: Parameter) -> Slot:
    if field.type.kind not in ("opaque", "unknown"):
        return _slot(field.type, field.name or declared.name)
    is_enum_or_struct = field.type.kind == "opaque" and _is_bits(declared)
    slot = _EnumOrStructSlot(declared) if is_enum_or_struct else PtxSlot(declared, symbol)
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
    if element := kind.target:
        slot = _slot(element)
        members = [(Field("", element, n * element.size), slot) for n in range(kind.length)]
    else:
        members = [(f, _slot(f.type, f.name, f.bits[1] if f.bits else 0)) for f in kind.fields]
    if view := view_in(kind):
        return SpanSlot(kind, name, members, view)
    return StructSlot(kind, name, members)


class _EnumOrStructSlot(PtxSlot):
    """For an enum or struct known only by name, from the symbol. An integer must mean an enum."""

    def __init__(self, declared: Parameter) -> None:
        super().__init__(declared)
        self.key, self.takes_memory, self.is_untyped = ("enum or struct", self.key), False, False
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

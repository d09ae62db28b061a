"""Slots for C++'s numbers."""

from __future__ import annotations

from ..._formats.cuda_types import SURFACES
from ..dtypes import DTYPES
from ..parameters import Address, Parameter, Surface
from . import kinds
from .kinds import FLOAT_CODES, INTEGER_CODES
from .records import RecordCheck
from .slots import Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from ..._formats.cxx_types import CxxType

_SMALL_IN_PTX = {"float16": "f16", "bfloat16": "bf16"}


class IntegerSlot(Slot):
    """For integers, `bool` and enums. A bit-field has a `width`, and its struct places it."""

    def __init__(self, kind: CxxType, name: str, width: int = 0) -> None:
        size, bits = kind.size, width or 8 * kind.size
        is_signed = kind.kind.startswith("int")
        self._lowest = -(1 << bits - 1) if is_signed else 0
        self._highest = self._lowest + (1 << bits) - 1
        if kind.kind == "integer":  # its sign is not known, so both ranges fit
            self._highest, is_signed = (1 << bits) - 1, False
        elif kind.kind == "bool":
            self._highest = 1
        self._mask = -1 if is_signed and size < 16 and not width else (1 << bits) - 1
        spelling = "b128" if size == 16 else f"{'s' if is_signed else 'u'}{8 * size}"
        type_name = f"{kind.name} : {width}" if width else kind.name
        parameter = (Surface if kind.name in SURFACES else Parameter)(spelling, name)
        super().__init__(parameter, type_name, (type(parameter), kind.kind, size, width))
        self._is_wide = size == 16 and not width
        code = INTEGER_CODES.get(size, "16s")
        self.code = code.lower() if is_signed else code
        if size == 16:
            self.test = "True"
        elif kind.kind == "bool":
            self.test = "type({v}) is not bool"
        else:
            self.test = "type({v}) is not int" + " or {v} < 0" * (kind.kind == "integer")

    def convert(self, value: Any) -> Any:
        if isinstance(value, Address):
            raise TypeError("expected an integer, not device memory; its address is its .ptr")
        if self._is_wide and isinstance(value, kinds.MEMORY):
            return kinds.to_bytes(value, 16)
        if not isinstance(number := kinds.plain(value), int):
            raise kinds.wrong_type(value, "an integer")
        kinds.require_range(number, self._lowest, self._highest, self.type_name)
        number &= self._mask
        return number.to_bytes(16, "little") if self._is_wide else number


class FloatSlot(Slot):
    """For `float` and `double`."""

    test = "type({v}) is not float"

    def __init__(self, kind: CxxType, name: str) -> None:
        super().__init__(Parameter(f"f{8 * kind.size}", name), kind.name, kind.kind)
        self.code, self._size = FLOAT_CODES[kind.size], kind.size

    def convert(self, value: Any) -> float:
        return kinds.to_float(value, self._size)


class SmallFloatSlot(Slot):
    """For `__half`, `__nv_bfloat16` and the floats of 8 bits."""

    def __init__(self, kind: CxxType, name: str) -> None:
        super().__init__(Parameter(_SMALL_IN_PTX.get(kind.kind, "b8"), name), kind.name, kind.kind)
        self.code, self._kind = f"{kind.size}s", kind

    def convert(self, value: Any) -> bytes:
        number = kinds.plain(value)
        if isinstance(number, int) and not isinstance(value, int):
            # Libraries that lack these types keep their bits in integers.
            raise kinds.may_mean_bits(value)
        if isinstance(number, (int, float)):
            return DTYPES[self._kind.kind].pack(number)
        return RecordCheck(self._kind).to_bytes(value, "a number")


class ComplexSlot(Slot):
    """For the `complex` of libcu++ and of Thrust."""

    def __init__(self, kind: CxxType, name: str) -> None:
        super().__init__(Parameter(f"b8[{kind.size}]", name), kind.name, kind.kind)
        self.code, self._kind = f"{kind.size}s", kind

    def convert(self, value: Any) -> bytes:
        if isinstance(value, (tuple, list)) and len(value) == 2:
            value = complex(*(kinds.to_float(part, 8) for part in value))
        number = complex(value) if kinds.is_complex(value) else kinds.plain(value)
        if isinstance(number, (int, float, complex)):
            return DTYPES[self._kind.kind].pack(number)
        return RecordCheck(self._kind).to_bytes(value, "a number, or a real and an imaginary part")

"""Slots that go by a kernel's C++ types."""

from __future__ import annotations

import struct

from ..dtypes import ANY_ELEMENTS, DTYPES, READ_ONLY
from ..parameters import Address, Parameter
from . import arguments
from .slots import MISTAKES, Doubt, Slot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..._formats.signatures import CxxType, Signature
    from ..dtypes import DType
    from .arguments import Converter

_PREFIXES = {"signed": "int", "unsigned": "uint", "float": "float"}
_SCALARS = {"char": "int8", "short": "int16", "int": "int32", "long": "int64", "longlong": "int64"}
_SCALARS |= {f"u{name}": f"u{dtype}" for name, dtype in _SCALARS.items()}
_SCALARS |= {"float": "float32", "double": "float64"}
# CUDA's own records: the type of their elements, and how many they have.
_VECTORS = {f"{name}{n}": (dtype, n) for name, dtype in _SCALARS.items() for n in (1, 2, 3, 4)}
_VECTORS |= {f"{name}4_{n}a": (dtype, 4) for name, dtype in _SCALARS.items() for n in (16, 32)}
_VECTORS |= {"dim3": ("uint32", 3), "__half": ("float16", 1), "__half2": ("float16", 2)}
_VECTORS |= {"__nv_bfloat16": ("bfloat16", 1), "__nv_bfloat162": ("bfloat16", 2)}
_VECTORS |= {
    f"__nv_fp8{times}_{kind}": (dtype, n)
    for kind, dtype in [("e4m3", "float8_e4m3fn"), ("e5m2", "float8_e5m2")]
    for times, n in [("", 1), ("x2", 2), ("x4", 4)]
}
_COMPLEX = {"float2": "complex64", "double2": "complex128"}


def fits(signature: Signature, parameters: Sequence[Parameter]) -> bool:
    """Hand-written PTX may carry any name."""
    pairs = zip(signature.parameters, parameters)
    agree = all(kind.size in (None, parameter.size) for kind, parameter in pairs)
    return agree and len(signature.parameters) == len(parameters)


class CxxSlot(Slot):
    """Unless it is `strict`, what the parameter's own type takes is only a Doubt."""

    def __init__(self, parameter: Parameter, kind: CxxType, strict: bool) -> None:
        super().__init__(parameter)
        self.label, self.key = kind.text, (self.key, kind.text, kind.kind, strict)
        self._kind, self._strict = kind, strict
        self._lenient_code, self._lenient = self.code, self.convert
        if exact := self._choose_conversion(kind, parameter.size):
            self._exact = exact
            self.convert = exact if strict else self._exactly_or_with_doubt
            self.takes_memory = kind.kind == "pointer"

    def _choose_conversion(self, kind: CxxType, size: int) -> Converter | None:
        if kind.pointee:
            self._become("ptr", "Q", "type({v}) is not int")
            self.forbidden = _forbidden_traits(kind.pointee)
            return self._to_pointer
        if kind.kind == "bool":
            self._become("u8", "B", "type({v}) is not bool")
            return lambda value: self._to_integer(value, 0, 1)
        if kind.kind == "float" and size in arguments.FLOAT_CODES:
            self._become(f"f{8 * size}", arguments.FLOAT_CODES[size], "type({v}) is not float")
            return lambda value: arguments.to_float(value, size)
        if kind.kind in ("signed", "unsigned") and size in arguments.INTEGER_CODES:
            code, lowest = arguments.INTEGER_CODES[size], 0
            if kind.kind == "signed":
                code, lowest = code.lower(), -(1 << 8 * size - 1)
            self._become(f"{kind.kind[0]}{8 * size}", code, "type({v}) is not int")
            return lambda value: self._to_integer(value, lowest, lowest + (1 << 8 * size) - 1)
        name, count = _VECTORS.get(kind.bare, ("", 0))
        if count and DTYPES[name].size * count == size:
            self.code, self.test = f"{size}s", "True"
            return lambda value: self._to_vector(value, DTYPES[name], count)
        return self._to_record if kind.kind == "enum or record" else None

    def _become(self, spelling: str, code: str, test: str) -> None:
        self.code, self.test = code, test
        if self._strict:
            self.parameter = Parameter(spelling, self.parameter.name)

    def _exactly_or_with_doubt(self, value: Any) -> Any:
        try:
            return self._exact(value)
        except MISTAKES as error:
            reason = str(error)
        packed = struct.pack(f"<{self._lenient_code}", self._lenient(value))
        raise Doubt(reason, struct.unpack(f"<{self.code}", packed)[0])

    def _to_integer(self, value: Any, lowest: int, highest: int) -> int:
        number = arguments.plain(value)
        if isinstance(value, Address):
            raise TypeError("expected an integer, not device memory; its address is its .ptr")
        if not isinstance(number, int):
            wanted = "an address or device memory" if self._kind.pointee else "an integer"
            raise arguments.wrong_type(value, wanted, 8 if self._kind.pointee else 0)
        if not lowest <= number <= highest:
            raise OverflowError(
                f"{number} does not fit in {self._kind.bare} ({lowest} to {highest})"
            )
        return number

    def _to_pointer(self, value: Any) -> int:
        if not isinstance(value, Address):
            return self._to_integer(value, 0, 2**64 - 1)
        if value.traits & self.forbidden & READ_ONLY:
            raise TypeError("the array is read-only, and the pointer is not to const")
        if value.traits & self.forbidden:
            wanted = " or ".join(_names(~self.forbidden))
            given = "".join(_names(value.traits)) or "another type"
            raise TypeError(f"expected an array of {wanted}, not of {given}")
        return value.address

    def _to_record(self, value: Any) -> Any:
        """Its name does not tell a struct from an enum, and a cubin does not either."""
        if isinstance(value, (float, Address)):
            raise arguments.wrong_type(value, "a ctypes object or bytes, or an enum's number", 0)
        return self._lenient(value)

    def _to_vector(self, value: Any, element: DType, count: int) -> bytes:
        number = arguments.plain(value)
        if isinstance(value, complex) and self._kind.bare in _COMPLEX:
            value = value.real, value.imag
        if isinstance(value, (tuple, list)):
            if len(value) != count:
                raise ValueError(f"expected {count} numbers, not {len(value)}")
            return element.pack_all(value)
        if count == 1 and isinstance(number, (int, float)):
            # An integer is also the only way to give an untyped parameter a small float's bits.
            may_be_bits = type(value) is not int or (
                self._lenient_code in "BH" and not self._strict
            )
            if (
                isinstance(number, int)
                and element.kind in "fV"
                and element.size < 4
                and may_be_bits
            ):
                raise TypeError(f"expected a float, and this {type(value).__name__} may mean bits")
            return element.pack(number)
        try:
            return arguments.to_bytes(value, element.size * count)
        except TypeError:
            wanted = f"a tuple of {count} numbers" if count > 1 else "a number"
            raise arguments.wrong_type(value, wanted, 0) from None


def _names(traits: int) -> list[str]:
    return [name for name, dtype in DTYPES.items() if dtype.trait & traits]


def _forbidden_traits(pointee: CxxType) -> int:
    if pointee.kind == "bool":
        names = ["bool"]
    elif pointee.kind in _PREFIXES and (pointee.size or 1) > 1:  # bytes stand for anything
        names = [f"{_PREFIXES[pointee.kind]}{8 * (pointee.size or 0)}"]
    else:
        names = [_VECTORS.get(pointee.bare, ("", 0))[0], _COMPLEX.get(pointee.bare, "")]
        if pointee.bare.startswith(("long", "ulong")):  # its size is the host's
            names.append(names[0].replace("64", str(8 * struct.calcsize("l"))))
    allowed = sum({DTYPES[name].trait for name in names if name in DTYPES})
    return (ANY_ELEMENTS - allowed if allowed else 0) | (0 if pointee.const else READ_ONLY)

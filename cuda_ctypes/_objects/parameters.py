"""The types of a kernel's parameters."""

from __future__ import annotations

import ctypes

from .base import public

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_SIZES = {f"{kind}{8 * size}": size for kind in "bsu" for size in (1, 2, 4, 8)}
_SIZES.update(f16=2, bf16=2, f32=4, f64=8, b128=16, ptr=8)
_KIND_OF_CODE = {**dict.fromkeys("bhilq", "s"), **dict.fromkeys("BHILQ?c", "u"), "f": "f", "d": "f"}


@public
class Parameter:
    """One parameter of a kernel, with its `type`, its `name` and its `size` in bytes.

    `type` is one of PTX's, such as "u32", "f64" or "b8[24]", or "bf16" or "ptr", or a ctypes type.
    """

    __slots__ = ("name", "size", "type")

    def __init__(self, type: str | type, name: str = "") -> None:
        self.type = type.removeprefix(".") if isinstance(type, str) else _spell(type)
        self.name = name
        element, bracket, length = self.type.partition("[")
        valid_length = length.endswith("]") and length[:-1].isdecimal()
        if element not in _SIZES or (bracket and not valid_length):
            raise ValueError(
                f"{type!r} is not a parameter type; these are: {', '.join(_SIZES)}, "
                "and for a struct of 24 bytes b8[24]"
            )
        self.size = _SIZES[element] * (int(length[:-1]) if bracket else 1)

    @property
    def _takes_memory(self) -> bool:
        """PTX declares most pointers as plain 64-bit integers."""
        return self.type in ("ptr", "u64", "s64", "b64")

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Parameter):
            return NotImplemented
        return (self.type, self.name) == (other.type, other.name)

    def __hash__(self) -> int:
        return hash((self.type, self.name))

    def __str__(self) -> str:
        return f"{self.type} {self.name}".rstrip()

    def __repr__(self) -> str:
        return f"Parameter({self.type!r}, {self.name!r})"


def _spell(ctype: Any) -> str:
    if isinstance(ctype, type):
        if issubclass(ctype, (ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer)):
            return "ptr"
        if issubclass(ctype, (ctypes.Structure, ctypes.Union, ctypes.Array)):
            return f"b8[{ctypes.sizeof(ctype)}]"
        if kind := _KIND_OF_CODE.get(getattr(ctype, "_type_", "")):
            return f"{kind}{8 * ctypes.sizeof(ctype)}"  # type: ignore[arg-type]
    raise TypeError(f"a parameter type is a text such as 'f32' or a ctypes type, not {ctype!r}")


class Untyped(Parameter):
    """All that machine code says of a parameter is its size, so it may as well be a struct."""

    __slots__ = ()


class Surface(Parameter):
    """A `cudaSurfaceObject_t`: a 64-bit integer for which neither a Texture nor memory will do."""

    __slots__ = ()
    _takes_memory = False


class HoldsMemory(Parameter):
    """A struct that takes an array as a whole, such as a span."""

    __slots__ = ()
    _takes_memory = True


def untyped(size: int) -> Parameter:
    return Untyped(f"b{8 * size}" if size in (1, 2, 4, 8) else f"b8[{size}]")


class Address:
    """An array as a kernel's argument.

    `traits` are the bits of `dtypes.py`. `layout` is its shape, its strides if it has any, and the
    unit of those. `records` describes its elements if they are records, as in `DType`.
    """

    __slots__ = ("address", "layout", "nbytes", "records", "traits")

    def __init__(
        self,
        address: int,
        traits: int,
        nbytes: int,
        layout: tuple[Sequence[int], Sequence[int] | None, int],
        records: object = None,
    ) -> None:
        self.address, self.traits, self.nbytes = address, traits, nbytes
        self.layout, self.records = layout, records

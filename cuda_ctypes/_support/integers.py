"""Integer typedefs such as `CUdeviceptr`, whose instances convert with `int()`."""

from __future__ import annotations

import copyreg
import ctypes

from .pointers import number_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_integer_types: dict[type, Any] = {}


def integer_type(plain: Any) -> Any:
    """A stand-in for `plain`, the ctypes integer, that can be used wherever `plain` can.

    ctypes reads a field or an item as a Python int only if its class derives directly from
    `_SimpleCData`. So that is the base, and `plain` is put into the MRO by hand.
    """

    class Metaclass(type(plain)):  # type: ignore[misc]
        def mro(cls) -> list[type]:
            inherited: list[type] = type.mro(cls)
            return inherited if plain in inherited else [cls, *plain.__mro__]

        def __mul__(cls, length: int) -> Any:
            return plain * length

        def __instancecheck__(cls, value: object) -> bool:
            return type.__instancecheck__(plain if cls is Integer else cls, value)

    class Integer(ctypes._SimpleCData, metaclass=Metaclass):  # type: ignore[type-arg]
        _type_ = plain._type_

        def __init__(self, init_value: Any = 0) -> None:
            plain.__init__(self, number_in(init_value))

        def __int__(self) -> int:
            return int(self.value)

        def __reduce__(self) -> tuple[Any, ...]:
            return plain, (self.value,)

    def reduce_class(cls: type) -> Any:
        return (integer_type, (plain,)) if cls is Integer else cls.__qualname__

    copyreg.pickle(Metaclass, reduce_class)
    Integer.__name__ = Integer.__qualname__ = plain.__name__
    return _integer_types.setdefault(plain, Integer)

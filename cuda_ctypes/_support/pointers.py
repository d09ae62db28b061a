"""Pointer types: to data, to opaque structs (handles) and to functions."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_initialize = ctypes.c_void_p.__init__
_to_void_pointer = ctypes.c_void_p.from_param


def number_in(value: Any) -> Any:
    """The number in an integer of ctypes or NumPy, or in a handle. Any other value is returned."""
    if isinstance(value, ctypes._SimpleCData):
        return value.value or 0
    return int(value) if hasattr(value, "getPtr") or hasattr(value, "__index__") else value


class _HandleType(type(ctypes.c_void_p)):  # type: ignore[misc]
    def __instancecheck__(cls, value: object) -> bool:
        """Each generated package has its own class for a handle, and accepts the others' too."""
        tag = getattr(cls, "_tag_", None)
        return getattr(type(value), "_tag_", "") == tag or type.__instancecheck__(cls, value)


class Handle(ctypes.c_void_p, metaclass=_HandleType):
    """A pointer to an opaque struct. It compares and hashes by address."""

    __slots__ = ()
    _tag_: str

    def __init__(self, init_value: Any = None) -> None:
        if init_value is not None and type(init_value) is not int:
            init_value = number_in(self._refuse_other_kinds(init_value))
        _initialize(self, init_value)

    @classmethod
    def from_param(cls, value: Any) -> Any:
        """A raw call also takes a plain `c_void_p`, as hand-written bindings have."""
        if type(value) is cls:
            return value
        if type(value) is not int:
            value = cls._refuse_other_kinds(getattr(value, "_as_parameter_", value))
        return _to_void_pointer(value)

    @classmethod
    def _refuse_other_kinds(cls, value: Any) -> Any:
        if getattr(value, "_tag_", cls._tag_) != cls._tag_:
            raise TypeError(f"a {type(value).__name__} is not a {cls.__name__}")
        return value

    def __int__(self) -> int:
        return self.value or 0

    def __eq__(self, other: object) -> bool:
        return self.value == other.value if isinstance(other, type(self)) else NotImplemented

    def __hash__(self) -> int:
        return hash(int(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({int(self):#x})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _restore_handle, (self._tag_, type(self).__name__, int(self))


class Opaque:
    """A struct that the header never defines. Only pointers to it exist."""

    handle: type[Handle]

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} is opaque: use {self.handle.__name__}")


_opaque_types: dict[str, type[Opaque]] = {}


def opaque_type(tag: str, handle_name: str) -> type[Opaque]:
    """One class for each tag, whichever API or version asks."""
    handle = _HandleType(handle_name, (Handle,), {"__slots__": (), "_tag_": tag})
    return _opaque_types.setdefault(tag, type(tag, (Opaque,), {"handle": handle}))


def _restore_handle(tag: str, name: str, address: int) -> Handle:
    return opaque_type(tag, name).handle(address)


def ctype_of(declared: Any) -> Any:
    """An enum's integer type; any other type as it is."""
    is_record = hasattr(declared, "_members_")  # whose `ctype` would be a field
    return declared if is_record else getattr(declared, "ctype", declared)


def pointer(target: Any) -> Any:
    if isinstance(target, type) and issubclass(target, Opaque):
        return target.handle
    return ctypes.POINTER(ctype_of(target))


class DeviceAddress(ctypes.c_uint64):
    """A raw call's parameter such as `CUdeviceptr`, which also takes a plain `c_void_p`."""

    @classmethod
    def from_param(cls, value: Any) -> Any:
        if type(value) is int or is_untyped_pointer(type(value)):
            return _to_void_pointer(value)
        return ctypes.c_uint64.from_param(value)


def is_untyped_pointer(kind: type) -> bool:
    return issubclass(kind, ctypes.c_void_p) and not hasattr(kind, "_tag_")


_PLAIN_CODES = [*"iIlLqQPz"]
_loose_pointer_types: dict[type, type] = {}


def loose_pointer(target: Any) -> Any:
    """A raw call's pointer to a handle, an address, a text or an enum.

    Hand-written bindings keep these in whatever integer or pointer has the right size, so a
    pointer to one of those is taken too, but not a pointer to another kind of handle.
    """
    strict = pointer(target)

    def from_param(value: Any) -> Any:
        item: Any = getattr(value, "_obj", None)  # of a `byref`
        item = getattr(value, "_type_", None) if item is None else type(item)
        if isinstance(item, type) and not hasattr(item, "_tag_"):
            is_plain = (
                issubclass(item, ctypes._Pointer) or getattr(item, "_type_", 0) in _PLAIN_CODES
            )
            if is_plain and ctypes.sizeof(item) == ctypes.sizeof(strict._type_):
                return value
        return strict.from_param(value)

    if strict not in _loose_pointer_types:
        members = {"_type_": strict._type_, "from_param": staticmethod(from_param)}
        _loose_pointer_types[strict] = type(strict)(strict.__name__, (strict,), members)
    return _loose_pointer_types[strict]


_callback_types: dict[type, type] = {}


def callback(*types: Any) -> Any:
    """A function pointer type, result first. Unlike ctypes' own, it takes None for NULL."""
    plain: Any = ctypes.CFUNCTYPE(*map(ctype_of, types))

    def from_param(value: object) -> object:
        return plain() if value is None else plain.from_param(value)

    members = {name: getattr(plain, name) for name in ("_flags_", "_restype_", "_argtypes_")}
    members["from_param"] = staticmethod(from_param)
    return _callback_types.setdefault(plain, type("Callback", (plain,), members))

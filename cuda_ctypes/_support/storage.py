"""Memory for structs and arrays: aligned as C wants it, read and written as plain values."""

from __future__ import annotations

import ctypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ALLOCATOR_ALIGNMENT = 8  # what ctypes can be trusted to give
_ADDRESSES = (ctypes.c_void_p, ctypes.c_char_p, ctypes._Pointer, ctypes._CFuncPtr)  # type: ignore[attr-defined]
_array_types: dict[object, type] = {}


class _Memory(bytearray):
    """A struct's memory. It keeps `referents` alive, even if the struct is assigned to a field."""

    referents: object


def allocate(kind: Any, referents: object = None) -> Any:
    """A zeroed, aligned `kind`, which keeps `referents` alive."""
    align = max(kind._align_, _ALLOCATOR_ALIGNMENT)
    memory = _Memory(ctypes.sizeof(kind) + align)
    memory.referents = referents
    start = ctypes.addressof(ctypes.c_char.from_buffer(memory))
    return kind.from_buffer(memory, -start % align)


def referents_of(value: Any) -> Any:
    """What a ctypes object's pointers keep alive. ctypes stores that on the outermost object."""
    while getattr(value, "_b_base_", None) is not None:
        value = value._b_base_
    return getattr(value, "_objects", None)


class Aligning:
    """Mixed into a metaclass: instances, and arrays of them, are aligned to `_align_`."""

    def __call__(cls: Any, /, *values: Any, **named: Any) -> Any:
        if cls._align_ <= _ALLOCATOR_ALIGNMENT:
            return super().__call__(*values, **named)  # type: ignore[misc]
        instance = allocate(cls)
        instance.__init__(*values, **named)
        return instance

    def __mul__(cls: Any, length: int) -> Any:
        if cls._align_ <= _ALLOCATOR_ALIGNMENT:
            return super().__mul__(length)  # type: ignore[misc]
        members = {"_type_": cls, "_length_": length, "_align_": cls._align_}
        array = _ArrayType(f"{cls.__name__}_Array_{length}", (ctypes.Array,), members)
        return _array_types.setdefault((cls, length), array)

    __rmul__ = __mul__


class _ArrayType(Aligning, type(ctypes.Array)):  # type: ignore[misc]
    pass


class Bytes:
    """Mixed into a binary `char[N]`, whose value is all N bytes, NULs included."""

    def __eq__(self: Any, other: Any) -> bool:
        comparable = isinstance(other, (bytes, bytearray, memoryview, Bytes))
        return bytes(self) == bytes(other) if comparable else NotImplemented

    def __repr__(self: Any) -> str:
        return repr(bytes(self))

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return bytes, (bytes(self),)

    def hex(self: Any, *separator: Any) -> str:
        return bytes(self).hex(*separator)


def bytes_type(length: int) -> Any:
    members: dict[str, Any] = {"_type_": ctypes.c_ubyte, "_length_": length}
    if length == 16:  # `uuid.UUID(bytes=...)` reads any buffer, but asserts that it is `bytes`
        members["__class__"] = property(lambda _: bytes)
    return _array_types.setdefault((Bytes, length), type("Bytes", (Bytes, ctypes.Array), members))


def read_plain(kind: Any, address: int) -> Any:
    """A value that compares and pickles. A pointer is its address, and is never followed."""
    if issubclass(kind, Bytes):
        return ctypes.string_at(address, kind._length_)
    if issubclass(kind, ctypes.Array) and kind._type_ is not ctypes.c_char:
        element: Any = kind._type_
        step = ctypes.sizeof(element)
        return tuple(read_plain(element, address + i * step) for i in range(kind._length_))
    if issubclass(kind, _ADDRESSES):
        return ctypes.c_void_p.from_address(address).value or 0
    view = kind.from_address(address)
    return view if isinstance(view, (ctypes.Structure, ctypes.Union)) else view.value


def write_plain(kind: Any, address: int, value: Any) -> None:
    if isinstance(value, tuple):
        step = ctypes.sizeof(kind._type_)
        for i, item in enumerate(value[: kind._length_]):
            write_plain(kind._type_, address + i * step, item)
    elif isinstance(value, (int, float)):
        scalar: Any = ctypes.c_void_p if issubclass(kind, _ADDRESSES) else kind
        scalar.from_address(address).value = value
    else:
        ctypes.memmove(address, bytes(value), min(len(bytes(value)), ctypes.sizeof(kind)))

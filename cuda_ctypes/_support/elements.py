"""Checked calls: which element types a typed pointer takes. A kernel's launch has the same rule.

An element type is NumPy's name for it, and "" stands for plain bytes, which fit any pointer.
"""

from __future__ import annotations

import ctypes

from .pointers import ctype_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FAMILIES = {
    **dict.fromkeys("bhilqn", "int"),
    **dict.fromkeys("BHILQNPz&", "uint"),
    **dict.fromkeys("efd", "float"),
    **dict.fromkeys("ZFD", "complex"),
}
_NUMBER_CODES = [*"?bBhHiIlLqQfd"]
_elements_taken: dict[Any, tuple[str, ...]] = {}


def _element_name(code: str, size: int) -> str:
    """`code` is a format as the `struct` module and `memoryview` write it."""
    if code[0] in _FAMILIES:
        return f"{_FAMILIES[code[0]]}{8 * size}"
    return {"?": "bool", "T": "records"}.get(code[0], f"the format {code!r}")


def _scalars_in(kind: Any) -> set[Any]:
    if hasattr(kind, "_members_"):
        return set().union(*(_scalars_in(ctype_of(own)) for own, *_ in kind._members_.values()))
    return _scalars_in(kind._type_) if hasattr(kind, "_length_") else {kind}


def _elements_for(kind: Any) -> tuple[str, ...]:
    """The element types of the arrays that can hold a `kind`. Empty means any."""
    size = ctypes.sizeof(ctype_of(kind))
    if hasattr(kind, "_members_"):
        scalar, *others = _scalars_in(kind) or [None]
        if others or scalar not in (ctypes.c_float, ctypes.c_double):
            return ()  # a struct of integers may be storage for anything
        bits = 8 * ctypes.sizeof(scalar)
        return (*[f"complex{2 * bits}"] * (4 * size == bits), f"float{bits}", "records")
    is_enum_or_pointer = hasattr(kind, "ctype") or getattr(kind, "_type_", "P") not in _NUMBER_CODES
    if is_enum_or_pointer:
        return f"uint{8 * size}", f"int{8 * size}"
    return (_element_name(kind._type_, size), *["bool"] * (kind._type_ in "bB"))


def require_elements(given: str, kind: Any, label: str) -> None:
    """`kind` is what the pointer points to: a ctypes type or an enum."""
    if (taken := _elements_taken.get(kind)) is None:
        taken = _elements_taken[kind] = _elements_for(kind)
    if given and taken and given not in taken:
        raise TypeError(f"{label} must be an array of {taken[0]} or plain bytes, not of {given}")


def elements_on_host(value: Any, view: memoryview) -> str:
    """A host buffer's element type. Bytes count as uint8 only if they have a `dtype`."""
    code = view.format.lstrip("@=<")
    is_plain = code in "Bc" and not hasattr(value, "dtype")
    return "" if is_plain else _element_name(code, view.itemsize)

"""Structs and unions as values."""

from __future__ import annotations

import ctypes
import operator

from .pointers import ctype_of
from .storage import Aligning, Bytes, allocate, bytes_type, read_plain, referents_of, write_plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, ClassVar, TypeVar

    AnyRecord = TypeVar("AnyRecord", bound="Record")

_set_field = object.__setattr__


def _deciding(left: Any, right: Any) -> tuple[Any, Any]:
    """The first pair that differs. Tuples' own comparison takes a NaN for equal on PyPy."""
    if not isinstance(left, tuple):
        return left, right
    return next(((a, b) for a, b in map(_deciding, left, right) if a != b), (0, 0))


def _comparison(compare: Any) -> Any:
    def method(self: Record, other: Record) -> Any:
        same = isinstance(other, Record) and other._members_ is self._members_
        return compare(*_deciding(self._key_(), other._key_())) if same else NotImplemented

    return method


def _snapshot(kept: Any) -> object:
    return [_snapshot(item) for item in kept.values()] if isinstance(kept, dict) else kept


def _show(value: Any, enum: Any) -> str:
    if isinstance(value, tuple):
        return f"[{', '.join(_show(item, enum) for item in value)}]"
    return next((name for name, number in enum.items() if number == value), None) or repr(value)


class Record:
    """What structs and unions share. Its own names cannot clash with a field's."""

    __slots__ = ()
    _align_ = 1
    _members_: ClassVar[dict[str, tuple[Any, ...]]]  # name -> (declared type, width of a bit-field)
    # name -> (ctypes type, width), through anonymous members too
    _settable_: ClassVar[dict[str, tuple[Any, ...]]]
    # name -> the least int that does not fit. An int in `range(limit)` needs no other check.
    _limits_: ClassVar[dict[str, int]] = {}
    _start_: ClassVar[dict[str, Any]] = {}  # first values, for fields that do not start as zero
    _uses_: ClassVar[dict[str, str]] = {}  # see `to_field`
    _counts_: ClassVar[dict[str, str]] = {}  # a pointer or an array -> the field that counts it

    def __init__(self, /, *values: Any, **named: Any) -> None:
        if not (values or named or self._start_):
            return None
        given = dict(zip(self._members_, values)) if values else {}
        if len(given) < len(values):
            raise TypeError(f"{type(self).__name__} has only {len(given)} fields")
        if given and (twice := given.keys() & named):
            raise TypeError(f"{type(self).__name__} got two values for {min(twice)!r}")
        limits = self._limits_
        for name, value in {**self._start_, **given, **named}.items():
            if isinstance(value, int) and 0 <= value < limits.get(name, 0):
                _set_field(self, name, value)
            elif name in self._settable_ or name in given:
                setattr(self, name, value)
            else:
                raise TypeError(f"{type(self).__name__} has no field {name!r}")
        # A later assignment is not checked, since a list and its count change one at a time.
        if self._counts_ and (given or named):
            for count in self._counts_.values():
                if getattr(self, count):
                    from .counts import require_own_counts

                    return require_own_counts(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if isinstance(value, int) and 0 <= value < self._limits_.get(name, 0):
            pass
        elif field := self._settable_.get(name):
            if type(value) is not field[0]:
                label = f"{type(self).__name__}.{name}"
                value = _checked(value, field[0], label, self._uses_.get(name, ""), *field[1:])
        elif not name.startswith("_") and "_members_" in vars(type(self)):  # a subclass may add
            raise AttributeError(f"{type(self).__name__} has no field {name!r}")
        _set_field(self, name, value)

    @classmethod
    def from_buffer_copy(cls: Any, source: Any, offset: int = 0) -> Any:
        record, size = cls(), ctypes.sizeof(cls)
        ctypes.memmove(
            ctypes.byref(record), (ctypes.c_char * size).from_buffer_copy(source, offset), size
        )
        return record

    def _values_(self: Any) -> dict[str, Any]:
        kind, start = type(self), ctypes.addressof(self)
        return {
            name: getattr(self, name)
            if width
            else read_plain(ctype_of(declared), start + getattr(kind, name).offset)
            for name, (declared, *width) in self._members_.items()
        }

    def _key_(self: Any) -> Any:
        return bytes(self) if isinstance(self, ctypes.Union) else tuple(self._values_().values())

    __eq__, __ne__ = _comparison(operator.eq), _comparison(operator.ne)
    __lt__, __le__ = _comparison(operator.lt), _comparison(operator.le)
    __gt__, __ge__ = _comparison(operator.gt), _comparison(operator.ge)

    def __hash__(self) -> int:
        return hash(self._key_())

    def _shown_values_(self) -> dict[str, Any]:
        return self._values_()

    def _shown_(self) -> str:
        return ", ".join(
            f"{name}={_show(value, getattr(self._members_[name][0], 'members', {}))}"
            if name in self._settable_
            else value._shown_()
            for name, value in self._shown_values_().items()
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._shown_()})"

    def __copy__(self: AnyRecord) -> AnyRecord:
        original: Any = self
        # The copy keeps its pointers' targets alive, even if the original changes or dies.
        copy: Any = allocate(type(self), _snapshot(referents_of(self)))
        ctypes.memmove(ctypes.byref(copy), ctypes.byref(original), ctypes.sizeof(original))
        return copy  # type: ignore[no-any-return]

    def __deepcopy__(self: AnyRecord, memo: object) -> AnyRecord:
        return self.__copy__()

    def __reduce__(self: Any) -> tuple[Any, ...]:
        return type(self), (), bytes(self) if isinstance(self, ctypes.Union) else self._values_()

    def __setstate__(self: Any, state: Any) -> None:
        kind, start = type(self), ctypes.addressof(self)
        if isinstance(state, bytes):
            return write_plain(kind, start, state)
        for name in state.keys() & self._members_:  # a reserved field may since have gone
            declared, *width = self._members_[name]
            if width:
                setattr(self, name, state[name])
            else:
                write_plain(ctype_of(declared), start + getattr(kind, name).offset, state[name])
        return None


def _checked(value: Any, kind: Any, label: str, use: str, bits: int = 0) -> Any:
    """Checks and converts a field's new value. ctypes alone would cut a number in silence."""
    code = getattr(kind, "_type_", None)
    if isinstance(value, kind) or code in ("c", "?", "d"):
        return value
    if issubclass(kind, Record):
        return kind(*value) if isinstance(value, (list, tuple)) else value
    if issubclass(kind, ctypes.Array):
        return _checked_items(value, kind, label)
    if code == "f":
        if abs(kind(value).value) == float("inf") != abs(value):
            raise OverflowError(f"{label} cannot hold {value}")
        return value
    if not isinstance(value, int) or not isinstance(code, str):
        value = _converted(value, kind, label, use)
    bits = bits or 8 * ctypes.sizeof(kind)
    if isinstance(value, int) and not -(1 << bits - 1) <= value < 1 << bits:
        raise OverflowError(f"{label} has {bits} bits, and cannot hold {value}")
    return value


def _converted(value: Any, kind: Any, label: str, use: str) -> Any:
    from .fields import to_field  # late: it is slow to import, and few programs need it

    return to_field(value, kind, label, use)


def _checked_items(value: Any, kind: Any, label: str) -> Any:
    if issubclass(kind, Bytes) and isinstance(value, (bytes, bytearray, memoryview)):
        if len(bytes(value)) > ctypes.sizeof(kind):
            raise ValueError(f"{label} holds {ctypes.sizeof(kind)} bytes, not {len(bytes(value))}")
        return tuple(bytes(value))
    if isinstance(value, (list, tuple)):
        return tuple(_checked(item, kind._type_, label, "") for item in value)
    # A field's array has a class of ours, and ctypes would take no array of the plain class.
    return kind.from_buffer(value) if _shape(type(value)) == _shape(kind) else value


def _shape(kind: Any) -> Any:
    return (kind._length_, _shape(kind._type_)) if issubclass(kind, ctypes.Array) else kind


class _Items:
    """Mixed into a field's array, whose items are then checked as fields are."""

    def __setitem__(self: Any, index: Any, value: Any) -> None:
        label = "an item of this array"
        if isinstance(index, slice):
            value = [_checked(item, self._type_, label, "") for item in value]
        else:
            value = _checked(value, self._type_, label, "")
        super().__setitem__(index, value)  # type: ignore[misc]


_field_types: dict[object, Any] = {}


def _field_type(kind: Any) -> Any:
    """An array class that checks its items. Arrays of chars or structs need no such check."""
    if not issubclass(kind, ctypes.Array):
        return kind
    item: Any = kind._type_
    if item is ctypes.c_char or issubclass(item, Record):
        return kind
    if kind not in _field_types:
        members = {"_type_": _field_type(item), "_length_": kind._length_}
        _field_types.setdefault(kind, type(kind)(kind.__name__, (_Items, kind), members))
    return _field_types[kind]


class _StructType(Aligning, type(ctypes.Structure)):  # type: ignore[misc]
    pass


class _UnionType(Aligning, type(ctypes.Union)):  # type: ignore[misc]
    pass


class Struct(Record, ctypes.Structure, metaclass=_StructType):
    __slots__ = ()


class Union(Record, ctypes.Union, metaclass=_UnionType):
    __slots__ = ()


def record_type(
    name: str,
    module: str,
    is_union: bool,
    align: int = 1,
    pack: int = 0,
    floats: bool = False,
    start: dict[str, Any] | None = None,
    uses: dict[str, str] | None = None,
    counts: dict[str, str] | None = None,
    unknown: Sequence[str] = (),
    mixin: Any = None,
) -> Any:
    """A struct or union without its fields, so that a field can point to it."""
    base: Any = Union if is_union else Struct
    members: dict[str, Any] = {"__slots__": (), "__module__": module, "_align_": align}
    members["__doc__"] = f"{'union' if is_union else 'struct'} {name}"  # or help() reads the source
    if pack:
        members.update(_pack_=pack, _layout_="ms")
    if floats:
        members["__hash__"] = None
    members.update(_start_=start or {}, _uses_=uses or {}, _counts_=counts or {}, _unknown_=unknown)
    return type(base)(name, (mixin, base) if mixin else (base,), members)


def set_fields(record: Any, declared: list[tuple[Any, ...]]) -> None:
    """A field named "" is an anonymous member, and one named None is padding."""
    fields: list[tuple[Any, ...]] = []
    anonymous = []
    record._members_, record._settable_ = {}, {}
    for index, (name, kind, *width) in enumerate(declared):
        if getattr(kind, "_type_", None) is ctypes.c_ubyte and hasattr(kind, "_length_"):
            kind = bytes_type(kind._length_)
        # ctypes copies an anonymous member's padding to its owner, where it must hide no member.
        label = name or (f"_unnamed{index}" if name == "" else f"_padding{index}")
        ctype = _field_type(ctype_of(kind)) if name else ctype_of(kind)
        fields.append((label, ctype, *width))
        if name is not None:
            record._members_[label] = (kind, *width)
            record._settable_.update({name: (ctype, *width)} if name else kind._settable_)
        if name == "":
            anonymous.append(label)
    # Before Python 3.13 only an empty array can tell ctypes of an alignment, and only up to 16.
    natural = max((ctypes.alignment(field[1]) for field in fields), default=1)
    for filler in (ctypes.c_longdouble, ctypes.c_int64, ctypes.c_int32, ctypes.c_int16):
        if natural < ctypes.alignment(filler) <= record._align_:
            fields.append(("_alignment", filler * 0))
            break
    record._limits_ = {
        name: 1 << 8 * ctypes.sizeof(kind)
        for name, (kind, *width) in record._settable_.items()
        if getattr(kind, "_type_", None) in [*"bBhHiIlLqQP"] and not width
    }
    record._anonymous_ = anonymous
    record._fields_ = fields

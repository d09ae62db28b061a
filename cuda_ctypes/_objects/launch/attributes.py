"""Launch attributes by name, in the layout of the newest header."""

from __future__ import annotations

import ctypes

from ..._formats.names import unknown_name
from ..._support.conversions import to_value
from ...cu13 import driver as newest
from ..event import Event
from ..memory.buffer import Buffer
from ..sizes import to_dimensions, to_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from ..._lifetime.work import Work

_PREFIX = "CU_LAUNCH_ATTRIBUTE_"
# The fields of CUlaunchAttributeValue that are not named after their attribute.
_FIELDS = {
    "cluster_dimension": "clusterDim",
    "preferred_cluster_dimension": "preferredClusterDim",
    "preferred_shared_memory_carveout": "sharedMemCarveout",
    "programmatic_stream_serialization": "programmaticStreamSerializationAllowed",
    "synchronization_policy": "syncPolicy",
}
_IDS = {
    name.removeprefix(_PREFIX).lower(): int(number)
    for name, number in newest.CUlaunchAttributeID.__members__.items()
}


def _attribute_name(given: object) -> str:
    """The attribute for a number, or for a name in either case, with or without its prefix.

    An attribute that is newer than our header has its number for a name.
    """
    if isinstance(given, int) and not isinstance(given, bool):
        known = [name for name, number in _IDS.items() if number == given]
        return (
            known[0] if known else str(to_size(given, "a launch attribute's number", ctypes.c_int))
        )
    if not isinstance(given, str):
        raise TypeError(f"a launch attribute's name is a str, not {type(given).__name__}")
    if (name := given.upper().removeprefix(_PREFIX).lower()) not in _IDS:
        raise ValueError(unknown_name("launch attribute", name, _IDS))
    return name


class Attributes:
    """`array` is for the driver. `events` are recorded by a launch, and `buffers` used by it."""

    def __init__(self, given: Any, named: dict[str, Any]) -> None:
        """`named` has the attributes that other options, such as `cluster=`, have set."""
        if not hasattr(given, "items"):
            raise TypeError(f"attributes must be a dict by name, not {type(given).__name__}")
        for key, value in given.items():
            if (name := _attribute_name(key)) in named:
                raise ValueError(f"the launch attribute {name} is given twice")
            named[name] = value
        self.cluster: tuple[int, int, int] | None = None
        self.array: Any = (newest.CUlaunchAttribute * len(named))()
        self.events: list[Event] = []
        self.buffers: list[Buffer] = []
        self._answers: list[tuple[Any, Any]] = []
        for entry, (name, value) in zip(self.array, named.items()):
            entry.id = _IDS[name] if name in _IDS else int(name)
            if isinstance(value, newest.CUlaunchAttributeValue):
                entry.value = value
                self._answers.append((value, entry.value))
            elif name not in _IDS:
                contents = _unnamed_value(value, f"launch attribute {name}")
                ctypes.memmove(ctypes.byref(entry.value), contents, len(contents))
            elif name != "ignore":
                self._set(entry.value, _FIELDS.get(name, name), value, name)
            if name == "cluster_dimension":
                shape = entry.value.clusterDim
                self.cluster = shape.x, shape.y, shape.z
        self.need_care = bool(self.events or self.buffers or self._answers)

    def declare(self, work: Work) -> None:
        for event in self.events:
            if event._open().ledger is not work.ledger:
                raise work.ledger.wrong_device("event", event._resource.ledger.ordinal)
            if event._timing or event._for_others:
                raise ValueError("a launch records only an event without timing that is not shared")
            work.hold(event._resource)
        for buffer in self.buffers:
            work.use(buffer._open())

    def note_launch(self, work: Work) -> None:
        for event in self.events:
            event._recorded_on, event._capture = work.queue, work.capture
        for theirs, ours in self._answers:
            ctypes.memmove(ctypes.byref(theirs), ctypes.byref(ours), ctypes.sizeof(ours))

    def _set(self, record: Any, name: object, value: Any, label: str) -> None:
        fields = {_squeezed(field): field for field in record._members_}
        if (field := fields.get(_squeezed(name))) is None:
            raise ValueError(f"{label}: {unknown_name('field', str(name), record._members_)}")
        kind = record._members_[field][0]
        if hasattr(kind, "_members_") and not isinstance(value, kind):
            for part, each in _parts(kind, value, label).items():
                self._set(getattr(record, field), part, each, f"{label}[{part!r}]")
            return
        if isinstance(value, Event) and kind is newest.CUevent:
            self.events.append(value)
            value = value.handle
        elif isinstance(value, Buffer) and kind is ctypes.c_void_p:
            self.buffers.append(value)
            value = value._address
        elif isinstance(value, str) and hasattr(kind, "members"):
            value = _member(kind.members, value, label)
        setattr(record, field, to_value(value, kind, label))


def _unnamed_value(value: Any, label: str) -> bytes:
    """The bytes for an unknown attribute. An integer goes as a C `int`, as most hold one."""
    if isinstance(value, int):
        if not -(2**31) <= value < 2**32:
            raise OverflowError(f"{label} is given {value}: pass a wider value as a ctypes object")
        return bytes(ctypes.c_uint(value))
    if not isinstance(value, (bytes, ctypes._SimpleCData, ctypes.Structure, ctypes.Array)):
        raise TypeError(
            f"{label} takes an int, bytes or a ctypes object, not {type(value).__name__}"
        )
    if len(contents := bytes(value)) > (room := ctypes.sizeof(newest.CUlaunchAttributeValue)):
        raise ValueError(f"{label} has room for {room} bytes, not {len(contents)}")
    return contents


def _squeezed(name: object) -> str:
    return str(name).replace("_", "").lower()


def _parts(kind: Any, value: Any, label: str) -> Mapping[str, Any]:
    """A struct's fields. A value that is no dict gives them in their order, or gives the first."""
    fields = list(kind._members_)
    if isinstance(value, dict):
        if "num_bytes" in fields and isinstance(value.get("base_ptr"), Buffer):
            return {"num_bytes": value["base_ptr"].nbytes, **value}
        return {**dict.fromkeys(fields, 1), **value} if fields == list("xyz") else value
    if fields == list("xyz"):
        return dict(zip(fields, to_dimensions(value, label)))
    values = value if isinstance(value, (tuple, list)) else [value]
    if len(values) > len(fields):
        raise ValueError(f"{label} has {len(fields)} fields: {', '.join(fields)}")
    return _parts(kind, dict(zip(fields, values)), label)


def _member(members: Mapping[str, int], given: str, label: str) -> int:
    """The enum member whose name ends in `given`, such as "persisting"."""
    found = {n for name, n in members.items() if f"_{name}".endswith(f"_{given.upper()}")}
    if len(found) != 1:
        raise ValueError(f"{label} must be one of {', '.join(members)}; not {given!r}")
    return found.pop()

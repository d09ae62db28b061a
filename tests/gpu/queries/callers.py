"""One question, put to a raw function, to a checked one and to cuda-bindings'."""

from __future__ import annotations

import ctypes
import enum
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from cuda_ctypes import CudaError

from .answers import UNKNOWN, plain

_NOT_READY = 600
_GUARD = b"\xa5" * 2048  # after each raw output, to show a type that is too small
_LAST_ERROR = ("cudaPeekAtLastError", "cudaGetLastError")


class Count(int):
    """A length that C and cuda-bindings take, and that a checked call finds by itself."""


class Answer(NamedTuple):
    status: int
    outputs: list[Any]  # less the lengths of arrays


def parameters(raw: Any, name: str) -> list[tuple[str, str]]:
    """Each one's type and name, from the function's prototype."""
    listed = re.split(r"[()]", getattr(raw, name).__doc__)[1]
    return re.findall(r"(\w+) \**(\w+)(?:,|$)", listed)


def ask_checked(checked: Any, name: str, inputs: Sequence[Any]) -> Answer:
    function = getattr(checked, name)
    if name in _LAST_ERROR:
        try:
            checked.cudaSetDevice(-1)
        except CudaError:
            return Answer(int(function()), [])
    try:
        result = function(*[each for each in inputs if not isinstance(each, Count)])
    except CudaError as error:
        assert error.code is not None, error
        return Answer(int(error.code), [])
    if name.endswith("Query"):
        assert isinstance(result, bool)
        return Answer(0 if result else _NOT_READY, [])
    return Answer(0, plain(list(result) if isinstance(result, tuple) else [result]))


def ask_raw(raw: Any, checked: Any, name: str, inputs: Sequence[Any]) -> Answer:
    """Whatever the checked call does not take, and is no count, is an output."""
    function = getattr(raw, name)
    taken = inspect.signature(getattr(checked, name)).parameters
    call = _RawCall(raw, inputs)
    for (_, parameter), kind in zip(parameters(raw, name), function.argtypes):
        call.add(kind, is_input=parameter in taken, is_length=parameter == "numDependencies_out")
    assert not call.pending, f"{name} does not take {call.pending}"
    if name in _LAST_ERROR:
        raw.cudaSetDevice(-1)
    result = function(*call.arguments)
    assert call.guards_are_whole(), f"{name} wrote past the end of an output"
    if not isinstance(result, int):
        return Answer(0, [plain(result)])
    return Answer(result, [] if result else plain([read() for read in call.readers]))


class _RawCall:
    """C's arguments, and a reader for each output."""

    def __init__(self, raw: Any, inputs: Sequence[Any]) -> None:
        self._raw = raw
        self.pending = list(inputs)
        self.arguments: list[Any] = []
        self.readers: list[Callable[[], Any]] = []
        self._memories: list[bytearray] = []
        self._count = next((each for each in inputs if isinstance(each, Count)), None)
        self._length = ctypes.c_size_t(self._count or 0)
        self._attribute = next((each for each in inputs if isinstance(each, (enum.Enum, tuple))), 0)

    def add(self, kind: Any, *, is_input: bool, is_length: bool) -> None:
        is_pointer = issubclass(kind, ctypes._Pointer)
        counts = kind is ctypes.POINTER(ctypes.c_size_t) or not is_pointer
        if is_length:
            self.arguments.append(ctypes.byref(self._length))
        elif is_input or (counts and self.pending and isinstance(self.pending[0], Count)):
            value = self.pending.pop(0)
            if isinstance(value, tuple):
                value = (kind._type_ * len(value))(*value)
            elif is_pointer:
                value = ctypes.byref(self._length if isinstance(value, Count) else value)
            self.arguments.append(value)
        else:
            self.arguments.append(self._output(kind))

    def _output(self, kind: Any) -> Any:
        if kind is ctypes.c_void_p:
            cell = self._cell(self._attribute)
            self.readers.append(lambda: cell[0])
            return cell
        target = kind._type_
        if target is ctypes.c_void_p and isinstance(self._attribute, tuple):
            cells = [self._cell(each) for each in self._attribute]
            self.readers.append(lambda: [cell[0] for cell in cells])
            return (target * len(cells))(*map(ctypes.addressof, cells))
        if target is ctypes.c_char:
            text = self._guarded(target, self._count or 8)  # only a LUID comes without a length
            self.readers.append(lambda: text.value)
            return text
        array = self._guarded(target, self._count or 1)
        if issubclass(target, ctypes._Pointer):  # an array of the library's own
            self.readers.append(lambda: array[0][: self._length.value] if array[0] else [])
        elif self._count:
            self.readers.append(lambda: array[: self._length.value])
        else:
            self.readers.append(lambda: array[0])
        return array

    def _cell(self, attribute: Any) -> Any:
        """For a `void *`. A number of fewer bits reads right from 64 that start as zeros."""
        name = getattr(attribute, "name", None) or ""
        if name.endswith("P2P_TOKENS"):
            return self._guarded(self._raw.CUDA_POINTER_ATTRIBUTE_P2P_TOKENS, 1)
        is_signed = name.endswith(("DEVICE_ORDINAL", "LOCATION_ID", "LocationId"))
        return self._guarded(ctypes.c_int if is_signed else ctypes.c_uint64, 1)

    def _guarded(self, kind: Any, length: int) -> Any:
        self._memories.append(bytearray(ctypes.sizeof(kind) * length) + _GUARD)
        return (kind * length).from_buffer(self._memories[-1])

    def guards_are_whole(self) -> bool:
        return all(memory.endswith(_GUARD) for memory in self._memories)


def ask_peer(peer: Any, raw: Any, query: str, name: str, inputs: Sequence[Any]) -> Answer | None:
    """None where cuda-bindings lacks the function, or refuses an attribute that is new to it.

    `name` is `query`, or a revision of it that takes the same inputs.
    """
    function = getattr(peer, name, None) or getattr(peer, query, None)
    if function is None:
        return None
    types = [kind for kind, _ in parameters(raw, name)]
    if name in _LAST_ERROR:
        peer.cudaSetDevice(-1)
    try:
        status, *outputs = function(*[_for_peer(peer, each, types) for each in inputs])
    except (TypeError, RuntimeError) as error:
        if re.match(r"Unsupported attribute|[Ff]unction .* not found", str(error)):
            return None
        raise
    if re.search("Nodes|Edges|Dependencies|CaptureInfo", name):
        # Its edges' data lie in memory that it has freed, and the last output is the length.
        outputs = [UNKNOWN if _is_edge_data(each) else each for each in outputs[:-1]]
    return Answer(int(status), [] if status else outputs)


def _is_edge_data(output: Any) -> bool:
    return isinstance(output, list) and any("EdgeData" in type(each).__name__ for each in output)


def _for_peer(peer: Any, value: Any, types: list[str]) -> Any:
    if isinstance(value, tuple):
        return [_for_peer(peer, each, types) for each in value]
    if isinstance(value, enum.Enum):  # by name, so that a wrong number of ours shows
        return _members(peer).get(value.name, value)
    if isinstance(value, ctypes.Structure):
        kind = next(each for each in types if type(value).__name__.startswith(each))
        return getattr(peer, kind)(_ptr=ctypes.addressof(value))
    return value


@functools.cache
def _members(peer: Any) -> dict[str, Any]:
    enums = [each for each in vars(peer).values() if hasattr(each, "__members__")]
    return {name: member for each in enums for name, member in each.__members__.items()}

"""The kernel nodes of a graph that take its inputs, and the places in them where each input goes.

The driver patches a node from a CUDA_KERNEL_NODE_PARAMS, which points to each argument's bytes.
All parameters of one type that take one input point to the same bytes. So a new value is checked
and packed once, however many nodes take it, and then each node costs one call.
"""

from __future__ import annotations

import ctypes
import struct

from ..._lifetime import calls
from ..._support.conversions import wide
from ...cu11 import driver as raw
from ..arguments.slots import Slot
from ..attributes import device_attribute
from ..parameters import Parameter
from ..sizes import to_size
from .inputs import GraphInput

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    from ..._lifetime.queues import Queue
    from ..._lifetime.resources import Resource
    from .configuration import Configuration
    from .launcher import Launcher


class Taker:
    """The parameters and fields that take an input by one rule, and the memory of each of them."""

    def __init__(self, slot: Slot, label: str) -> None:
        self.slot, self.label = slot, label
        self.pack = struct.Struct("<" + slot.code).pack
        self.places: list[memoryview | _BitField] = []
        self.cell: Any = None  # the bytes that whole parameters share


class _BitField:
    """Some bits of `view`, read and written like a memoryview of the field's whole type."""

    def __init__(self, view: memoryview, size: int, first: int, width: int) -> None:
        self._view, self._size = view[: (first + width + 7) // 8], size
        self._first, self._mask = first, (1 << width) - 1 << first

    def __bytes__(self) -> bytes:
        bits = int.from_bytes(self._view, "little") & self._mask
        return (bits >> self._first).to_bytes(self._size, "little")

    def __setitem__(self, _: slice, contents: bytes) -> None:
        others = int.from_bytes(self._view, "little") & ~self._mask
        bits = int.from_bytes(contents, "little") << self._first
        self._view[:] = (others | bits).to_bytes(len(self._view), "little")


class Node:
    """The launch that `queue` has just captured. `arguments` are the driver's, to patch it."""

    def __init__(
        self,
        launcher: Launcher,
        configuration: Configuration,
        converted: Sequence[object],
        queue: Queue,
    ) -> None:
        self._launcher, self._configuration = launcher, configuration
        self._scratch = launcher.packing.packed(converted)  # never returned to `packing.spare`
        self._pointers = ctypes.cast(self._scratch[2], ctypes.POINTER(ctypes.c_void_p))
        shape = *configuration.grid, *configuration.block, configuration.shared_bytes
        self._struct = raw.CUDA_KERNEL_NODE_PARAMS(launcher.function, *shape, self._pointers)
        self.arguments = wide(_last_node(queue)), ctypes.byref(self._struct)

    def connect(
        self, values: Sequence[Any], graph: Resource, taker_of: Callable[[Any, Slot, str], Taker]
    ) -> Iterator[GraphInput]:
        """Yield the inputs, adding each one's place here to its `taker_of(input, slot, label)`."""
        launcher, shape = self._launcher, memoryview(self._struct).cast("B")
        for field, given in self._configuration.inputs.items():
            slot: Slot = _SharedBytes(launcher, graph)
            if field != "sharedMemBytes":
                slot = _GridLength("XYZ".index(field[-1]), self._configuration, graph)
            start = getattr(raw.CUDA_KERNEL_NODE_PARAMS, field).offset
            taker_of(given, slot, launcher.name).places.append(shape[start : start + 4])
            yield given
        for n, (value, slot) in enumerate(zip(values, launcher.slots)):
            index, size = launcher.positions[n], slot.parameter.size
            own = (ctypes.c_char * size).from_address(self._pointers[index])
            if type(value) is GraphInput:
                taker = taker_of(value, slot, launcher.describe(n))
                if taker.cell is None:
                    taker.cell = own
                    taker.places.append(memoryview(taker.cell).cast("B"))
                self._pointers[index] = ctypes.addressof(taker.cell)
                yield value
                continue
            for start, bits, part, given in slot.fields_given(value):
                if type(given) is GraphInput:
                    rest, size = memoryview(own).cast("B")[start:], part.parameter.size
                    label = f"{launcher.describe(n)}, field {part.parameter.name}".rstrip()
                    place = _BitField(rest, size, *bits) if bits else rest[:size]
                    taker_of(given, part, label).places.append(place)
                    yield given


def _last_node(queue: Queue) -> int:
    """Just after a captured launch, that launch is the stream's only dependency."""
    nodes, edges, count = ctypes.POINTER(ctypes.c_size_t)(), ctypes.c_void_p(), ctypes.c_size_t()
    answers = [ctypes.byref(each) for each in (nodes, edges, count)]
    # From CUDA 12.3 an edge may carry data, and the older call then refuses to answer.
    if not (ask := getattr(raw._driver.load(), "cuStreamGetCaptureInfo_v3", None)):
        ask = calls.cuStreamGetCaptureInfo_v2
        del answers[1]
    status = ask(queue.argument, ctypes.byref(ctypes.c_int()), None, None, *answers)
    calls.check(status, "cuStreamGetCaptureInfo")
    if count.value != 1:
        raise ValueError("other work was captured on the stream in the middle of this launch")
    return nodes[0]  # type: ignore[no-any-return]


class _GridLength(Slot):
    """A grid length. It checks what the driver would, so that no replay fails half patched."""

    code = "I"

    def __init__(self, axis: int, configuration: Configuration, graph: Resource) -> None:
        self._axis = "xyz"[axis]
        self._cluster = configuration.cluster[axis] if configuration.cluster else 1
        self._most = device_attribute(graph.ledger.device, f"MAX_GRID_DIM_{self._axis.upper()}")
        super().__init__(Parameter("u32"), "grid", ("grid", axis, self._cluster))

    def convert(self, value: Any) -> int:
        length = to_size(value, "grid", ctypes.c_uint, least=1)
        if length > self._most:
            raise ValueError(f"a grid's {self._axis} is at most {self._most}, not {length}")
        if length % self._cluster:
            raise ValueError(f"the grid's {length} is not a multiple of cluster {self._cluster}")
        return length


class _SharedBytes(Slot):
    code = "I"

    def __init__(self, launcher: Launcher, graph: Resource) -> None:
        super().__init__(Parameter("u32"), "shared_bytes", ("shared_bytes", launcher))
        self._launcher, self._graph = launcher, graph

    def convert(self, value: Any) -> int:
        nbytes = to_size(value, "shared_bytes", ctypes.c_int)
        if nbytes > self._launcher.shared_limit:
            # The module may be closed by now. The graph keeps it loaded.
            self._graph.call(self._launcher.raise_shared_limit, nbytes)
        return nbytes

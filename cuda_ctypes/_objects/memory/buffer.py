"""Buffers: device memory."""

from __future__ import annotations

from ..._lifetime.constants import LEGACY
from ..._lifetime.gpus import ledger_of
from ..._lifetime.ordering import put_uses_before
from ..._lifetime.resources import Resource
from ..._lifetime.work import AwaitedWork, Work
from ...cu11.checked import driver
from ..base import Closable, public
from ..dtypes import BYTE, to_dtype
from ..interop.streams import queue_for
from ..sizes import product, to_size
from .allocators import DEVICE_MEMORY
from .host import host_size, pin

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.resources import Owner
    from ..._lifetime.work import Call
    from ..dtypes import DType
    from ..hints import AnyDevice, AnyStream, Dimensions, HostMemory
    from ..parameters import Parameter


@public
class Buffer(Closable):
    """Device memory, as bytes until `view` gives it a type and a shape.

    Without `stream`, a method waits for the buffer's earlier work and has finished when it
    returns. With one, it only queues its work.
    """

    _read_only = False

    def __init__(self, nbytes: int, device: AnyDevice = None) -> None:
        size = to_size(nbytes, "nbytes")
        self._own(DEVICE_MEMORY.allocate(ledger_of(device), size))
        self._set(self._resource.handle, BYTE, (size,), owns=True)

    def _set(self, address: int, dtype: DType, shape: Sequence[int], owns: bool) -> None:
        self._address, self._owns = address, owns
        self._dtype, self._shape = dtype, tuple(shape)
        self._nbytes = dtype.size * product(shape)

    @staticmethod
    def _over(
        memory: Resource, owner: Owner | None, address: int, dtype: DType, shape: Sequence[int]
    ) -> Buffer:
        """Part of a resource that closing this leaves alone."""
        buffer = Buffer.__new__(Buffer)
        buffer._resource, buffer._owner = memory, owner
        buffer._set(address, dtype, shape, owns=False)
        return buffer

    def _part(self, offset: int, dtype: DType, shape: Sequence[int]) -> Buffer:
        owner = self._owner  # first, as `close` drops it last
        part = self._over(self._open(), owner, self._address + offset, dtype, shape)
        part._read_only = self._read_only
        return part

    @staticmethod
    def _borrowed(array: object, ledger: Ledger) -> Buffer:
        from ..interop.foreign import take_array

        buffer = Buffer.__new__(Buffer)
        buffer._own(Resource(ledger, "the Buffer"))

        def plan(work: AwaitedWork) -> None:
            found = take_array(array, work, anywhere=True)
            if found.ordinal not in (None, ledger.ordinal):
                raise ValueError(f"the array is on device {found.ordinal}, not {ledger.ordinal}")
            work.hand_over(buffer._resource)
            buffer._set(found.address, found.dtype, found.shape, owns=True)
            buffer._read_only, buffer._resource.nbytes = found.read_only, found.nbytes

        AwaitedWork(ledger).perform(plan)
        return buffer

    def close(self) -> None:
        """Wait for the work that uses the memory, free it, and close its slices and views.

        Closing one of those frees nothing. A second call does nothing.
        """
        if self._owns:
            self._resource.close()
        else:
            closed = Resource(self._resource.ledger, "the Buffer")
            closed.close(wait=False)
            self._resource, self._owner = closed, None

    @property
    def ptr(self) -> int:
        """Its address on the device."""
        self._open().exposed = True
        return self._address

    handle = ptr

    @property
    def nbytes(self) -> int:
        """Its size in bytes."""
        return self._nbytes

    @property
    def dtype(self) -> str:
        """The name of its element type, which is "uint8" until `view` gives it another."""
        return self._dtype.name

    @property
    def shape(self) -> tuple[int, ...]:
        """Its length along each axis, in elements."""
        return self._shape

    def __repr__(self) -> str:
        plain = self._dtype is BYTE and len(self._shape) == 1
        return self._describe(
            f"of {self._nbytes} bytes" if plain else f"of {self.dtype}{list(self._shape)}"
        )

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a Buffer of no dimensions has no length")
        return self._shape[0]

    def __bool__(self) -> bool:
        return self._nbytes > 0

    def __getitem__(self, part: slice) -> Buffer:
        """A slice along the first axis, of the same memory."""
        if not isinstance(part, slice):
            raise TypeError(f"a Buffer takes a slice, as in [4:8], not {type(part).__name__}")
        start, stop, step = part.indices(len(self))
        if step != 1:
            raise ValueError("a slice of a Buffer cannot have a step")
        row = self._shape[1:]
        offset = start * self._dtype.size * product(row)
        return self._part(offset, self._dtype, (max(stop - start, 0), *row))

    def view(self, dtype: object, shape: Dimensions | None = None) -> Buffer:
        """The same memory as an array of `dtype`, such as "float32". It is flat by default."""
        element = to_dtype(dtype)
        given: Any = self._nbytes // element.size if shape is None else shape
        lengths = [to_size(n, "shape") for n in (given if hasattr(given, "__len__") else [given])]
        if element.size * product(lengths) != self._nbytes:
            raise ValueError(f"{self._nbytes} bytes do not make {element.name}{lengths}")
        if self._address % element.size:
            raise ValueError(f"the address {self._address:#x} is not aligned for {element.name}")
        return self._part(0, element, lengths)

    def read(self) -> bytes:
        """Its contents, after all earlier work on it."""
        self._open()
        contents = bytearray(self._nbytes)
        self.read_into(contents)
        return bytes(contents)

    def read_into(self, target: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy its contents to the start of `target`."""
        size = self._nbytes

        def plan(work: Work) -> Call | None:
            if (room := host_size(target, "target")) < size:
                raise ValueError(f"target has {room} bytes, and the buffer {size}")
            host = pin(target, work, "target", written=True)
            return _if(size, lambda on: driver.cuMemcpyDtoHAsync(host, self._address, size, on))

        self._perform(stream, plan)

    def write(self, data: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy host memory to its start."""

        def plan(work: Work) -> Call | None:
            size = self._require_room(host_size(data, "data"))
            host = pin(data, work, "data")
            return _if(size, lambda on: driver.cuMemcpyHtoDAsync(self._address, host, size, on))

        self._perform(stream, plan)

    def fill(self, value: complex | bytes, *, stream: AnyStream = None) -> None:
        """Set each element to `value`, or repeat a pattern of bytes."""
        from .filling import LONGEST_PATTERN, fill

        pattern = bytes(value) if isinstance(value, (bytes, bytearray)) else self._dtype.pack(value)
        if not 0 < len(pattern) <= LONGEST_PATTERN or self._nbytes % len(pattern):
            raise ValueError(
                f"a pattern must have 1 to {LONGEST_PATTERN} bytes and divide the buffer's "
                f"{self._nbytes}; this one has {len(pattern)}"
            )

        def plan(_: Work) -> Call | None:
            size = self._require_room(self._nbytes)
            return _if(size, lambda on: fill(self._address, size, pattern, on))

        self._perform(stream, plan)

    def copy_from(self, source: object, *, stream: AnyStream = None) -> None:
        """Copy a Buffer or another library's device array, on any device, to its start."""

        def plan(work: Work) -> Call | None:
            here = there = work.ledger
            if isinstance(source, Buffer):
                work.use(memory := source._open())
                address, size, there = source._address, source.nbytes, memory.ledger
            else:
                from ..interop.foreign import take_array

                array = take_array(source, work, anywhere=True)
                address, size = array.address, array.nbytes
                there = here if array.ordinal is None else ledger_of(array.ordinal)
            if abs(address - self._address) < self._require_room(size):
                raise ValueError("the source and the destination overlap")
            if there is not here:
                ends = self._address, here.handle, address, there.handle
                return _if(size, lambda on: driver.cuMemcpyPeerAsync(*ends, size, on))
            return _if(size, lambda on: driver.cuMemcpyDtoDAsync(self._address, address, size, on))

        self._perform(stream, plan)

    def _perform(self, stream: AnyStream, plan: Callable[[Work], Call | None]) -> None:
        memory = self._open()
        queue = queue_for(stream, memory.ledger)
        work = Work(memory.ledger, queue) if queue else AwaitedWork(memory.ledger)

        def with_memory(work: Work) -> Call | None:
            work.use(memory)
            return plan(work)

        work.perform(with_memory)

    def _require_room(self, size: int) -> int:
        if self._read_only:
            raise TypeError("the Buffer is borrowed from a read-only array")
        if size > self._nbytes:
            raise ValueError(f"{size} bytes do not fit in a buffer of {self._nbytes}")
        return size

    def _as_argument(self, parameter: Parameter, work: Work) -> object:
        if not parameter._takes_memory:
            return self
        memory = self._open()
        work.ledger.require_reachable(memory.ledger)
        work.use(memory)
        work.in_default_order = True
        return self._address

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        from ..interop.pytorch import side_stream

        memory = self._open()
        # Our own streams may be closed before the consumer is done; the legacy one never is.
        # PyTorch does not look at the stream that we name, and uses its current one.
        streams = filter(None, [side_stream(memory.ledger.ordinal), LEGACY])
        is_ordered = all(memory.while_open(self._offer_to, memory, each) for each in streams)
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.typestr,
            "data": (self._address if self._nbytes else 0, self._read_only),
            "strides": None,
            "stream": LEGACY if is_ordered else None,
        }

    @staticmethod
    def _offer_to(memory: Resource, stream: int) -> bool:
        memory.exposed = True
        consumer = memory.ledger.queue_at(stream, memory.ledger.sibling())
        return consumer.while_open(put_uses_before, memory, consumer)

    def __dlpack_device__(self) -> tuple[int, int]:
        from ..interop.dlpack import CUDA

        return CUDA, self._open().ledger.ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from ..interop import dlpack

        dlpack.require_cpython()
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the Buffer is on {self.__dlpack_device__()}, not {dl_device}")
        if not isinstance(stream, (int, type(None))):
            raise TypeError(f"stream must be an int or None, not {type(stream).__name__}")
        if stream is not None and stream < 1 and stream != dlpack.NO_SYNCHRONIZATION:
            raise ValueError(f"DLPack has no stream {stream}: the legacy default stream is 1")
        exported = self
        if copy:
            exported = Buffer(self._nbytes, self.device).view(self.dtype, self._shape)
            exported.copy_from(self)
        memory = exported._open()

        def export() -> object:
            memory.ledger.require_alive()
            memory.exposed = True
            if stream != dlpack.NO_SYNCHRONIZATION:
                self._offer_to(memory, stream or LEGACY)
            versioned = bool(max_version and max_version[0] >= 1)
            flags = dlpack.READ_ONLY * exported._read_only | dlpack.IS_COPIED * bool(copy)
            address = exported._address if self._nbytes else 0
            return dlpack.export(memory, address, self._dtype, self._shape, versioned, flags)

        return memory.while_open(export)


def _if(nbytes: int, call: Call) -> Call | None:
    return call if nbytes else None

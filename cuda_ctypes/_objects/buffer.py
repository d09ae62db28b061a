"""Buffers: device memory."""

from __future__ import annotations

from .._support.errors import OutOfMemoryError
from ..cu11.checked import driver
from .allocation import Allocation
from .context import context_of
from .dtypes import BYTE, to_dtype
from .exports import release_unused
from .host import host_size, pin
from .ownership import Resource
from .queues import LEGACY, queue_for
from .sizes import product, to_size
from .work import Work

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .device import Device
    from .dtypes import DType
    from .hints import AnyStream, Dimensions, HostMemory

DLPACK_CUDA = 2


class Buffer(Resource):
    """Device memory, as bytes until `view` gives it a type and a shape.

    Without `stream`, a method waits for the buffer's earlier work and has finished when it
    returns. With one, it only queues its work.
    """

    _owned: Allocation

    def __init__(self, nbytes: int, device: Device | int | None = None) -> None:
        size, context = to_size(nbytes, "nbytes"), context_of(device)
        release_unused()
        with context:
            try:
                address = driver.cuMemAlloc(size) if size else 0  # the driver refuses 0
            except OutOfMemoryError as error:
                error.args = (f"{error} (asked for {size:,} bytes on device {context.ordinal})",)
                raise
            memory = Allocation(context, address, driver.cuMemFree if size else None)
        self._set(memory, address, BYTE, (size,), owns=True)

    def _set(
        self, memory: Allocation, address: int, dtype: DType, shape: Sequence[int], owns: bool
    ) -> None:
        self._owned, self._address, self._owns = memory, address, owns
        self._dtype, self._shape = dtype, tuple(shape)
        self._nbytes = dtype.size * product(shape)

    @staticmethod
    def _over(
        memory: Allocation, address: int, dtype: DType, shape: Sequence[int], owns: bool = False
    ) -> Buffer:
        buffer = Buffer.__new__(Buffer)
        buffer._set(memory, address, dtype, shape, owns)
        return buffer

    def close(self) -> None:
        """Free the memory and close its slices and views. Closing one of those frees nothing."""
        if not self._owns:
            self._owned = Allocation(self._owned.context, 0)
        self._owned.close()
        release_unused()

    @property
    def ptr(self) -> int:
        """Its address on the device."""
        self._context()
        return self._address

    handle = ptr

    @property
    def nbytes(self) -> int:
        return self._nbytes

    @property
    def dtype(self) -> str:
        return self._dtype.name

    @property
    def shape(self) -> tuple[int, ...]:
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
        address = self.ptr + start * self._dtype.size * product(row)
        return self._over(self._owned, address, self._dtype, (max(stop - start, 0), *row))

    def view(self, dtype: object, shape: Dimensions | None = None) -> Buffer:
        """The same memory as an array of `dtype`, such as "float32". It is flat by default."""
        element = to_dtype(dtype)
        given: Any = self._nbytes // element.size if shape is None else shape
        lengths = [to_size(n, "shape") for n in (given if hasattr(given, "__len__") else [given])]
        if element.size * product(lengths) != self._nbytes:
            raise ValueError(f"{self._nbytes} bytes do not make {element.name}{lengths}")
        if self.ptr % element.size:
            raise ValueError(f"the address {self.ptr:#x} is not aligned for {element.name}")
        return self._over(self._owned, self.ptr, element, lengths)

    def read(self) -> bytes:
        """Its contents."""
        self._context()
        contents = bytearray(self._nbytes)
        self.read_into(contents)
        return bytes(contents)

    def read_into(self, target: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy its contents to the start of `target`."""
        with self._work(stream) as work:
            if (room := host_size(target, "target")) < self._nbytes:
                raise ValueError(f"target has {room} bytes, and the buffer {self._nbytes}")
            host = pin(target, work, "target", written=True)
            work.use(self._owned)
            if self._nbytes and stream is None:
                driver.cuMemcpyDtoH(host, self._address, self._nbytes)
            elif self._nbytes:
                driver.cuMemcpyDtoHAsync(host, self._address, self._nbytes, work.start())

    def write(self, data: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy host memory to its start."""
        with self._work(stream) as work:
            size = self._require_room(host_size(data, "data"))
            host = pin(data, work, "data")
            work.use(self._owned)
            if size and stream is None:
                driver.cuMemcpyHtoD(self._address, host, size)
            elif size:
                driver.cuMemcpyHtoDAsync(self._address, host, size, work.start())

    def fill(self, value: complex | bytes, *, stream: AnyStream = None) -> None:
        """Set each element to `value`, or repeat a pattern of bytes."""
        from .filling import LONGEST_PATTERN, fill

        pattern = bytes(value) if isinstance(value, (bytes, bytearray)) else self._dtype.pack(value)
        if not 0 < len(pattern) <= LONGEST_PATTERN or self._nbytes % len(pattern):
            raise ValueError(
                f"a pattern must have 1 to {LONGEST_PATTERN} bytes and divide the buffer's "
                f"{self._nbytes}; this one has {len(pattern)}"
            )
        with self._work(stream) as work:
            if self._require_room(self._nbytes):
                work.use(self._owned)
                fill(self._address, self._nbytes, pattern, work.start())

    def copy_from(self, source: object, *, stream: AnyStream = None) -> None:
        """Copy a Buffer or another library's device array, on any device, to its start."""
        with self._work(stream) as work:
            here = there = self._owned.context
            if isinstance(source, Buffer):
                address, size, there = source.ptr, source.nbytes, source._context()
                work.use(source._owned)
            else:
                array = work.borrow(source, anywhere=True)
                address, size = array.address, array.nbytes
                there = here if array.ordinal is None else context_of(array.ordinal)
            if abs(address - self._address) < self._require_room(size):
                raise ValueError("the source and the destination overlap")
            work.use(self._owned)
            if size and there is here:
                driver.cuMemcpyDtoDAsync(self._address, address, size, work.start())
            elif size:
                ends = self._address, here.handle, address, there.handle
                driver.cuMemcpyPeerAsync(*ends, size, work.start())

    def _work(self, stream: AnyStream) -> Work:
        return Work(queue_for(stream, self._context()), wait=stream is None)

    def _require_room(self, size: int) -> int:
        if self._owned.read_only:
            raise TypeError("the Buffer is borrowed from a read-only array")
        if size > self._nbytes:
            raise ValueError(f"{size} bytes do not fit in a buffer of {self._nbytes}")
        return size

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        address = self.ptr if self._nbytes else 0
        self._context()
        # Our own streams may be closed before the consumer is done; the legacy one never is.
        self._owned.put_work_before(LEGACY)
        return {
            "version": 3,
            "shape": self._shape,
            "typestr": self._dtype.typestr,
            "data": (address, self._owned.read_only),
            "strides": None,
            "stream": LEGACY,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self._context().ordinal

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        from .dlpack import NO_SYNCHRONIZATION, export, require_cpython

        require_cpython()
        if dl_device is not None and tuple(dl_device) != self.__dlpack_device__():
            raise BufferError(f"the Buffer is on {self.__dlpack_device__()}, not {dl_device}")
        if not isinstance(stream, (int, type(None))):
            raise TypeError(f"stream must be an int or None, not {type(stream).__name__}")
        if stream is not None and stream < 1 and stream != NO_SYNCHRONIZATION:
            raise ValueError(f"DLPack has no stream {stream}: the legacy default stream is 1")
        exported = self
        if copy:
            exported = Buffer(self._nbytes, self.device).view(self.dtype, self._shape)
            exported.copy_from(self)
        self._context()
        if stream != NO_SYNCHRONIZATION:
            exported._owned.put_work_before(stream or LEGACY)
        return export(exported, bool(max_version and max_version[0] >= 1), bool(copy))

"""Buffers: device memory."""

from __future__ import annotations

from ..._lifetime.gpus import ledger_of
from ..._lifetime.resources import Resource
from ..._lifetime.work import AwaitedWork, Work
from ...cu11.checked import driver
from ..base import Closable, public
from ..dtypes import BYTE, READ_ONLY, to_dtype, warn_of_other_elements
from ..interop.streams import queue_for
from ..parameters import Address
from ..sizes import product, to_shape, to_size
from .allocators import DEVICE_MEMORY
from .host_data import HostData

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
    from .allocators import Allocator
    from .sharing import SharedBuffer
    from .tensor_map import TensorMap


@public
class Buffer(Closable):
    """Device memory: plain bytes, or an array with a `dtype` and a `shape`.

    Without `stream`, a method waits for the buffer's earlier work and has finished when it
    returns. With one, it only queues its work.
    """

    _owns = True

    def __init__(self, nbytes: int, device: AnyDevice = None) -> None:
        size = to_size(nbytes, "nbytes")
        self._own(DEVICE_MEMORY.allocate(ledger_of(device), size))
        self._set(self._resource.handle, BYTE, (size,))

    def _set(
        self, address: int, dtype: DType, shape: Sequence[int], read_only: bool = False
    ) -> None:
        self._address, self._dtype, self._shape = address, dtype, tuple(shape)
        self._read_only, self._traits = read_only, dtype.trait | READ_ONLY * read_only
        self._nbytes = dtype.size * product(shape)

    @staticmethod
    def _new(
        ledger: Ledger, dtype: DType, shape: Sequence[int], source: Allocator = DEVICE_MEMORY
    ) -> Buffer:
        buffer = Buffer.__new__(Buffer)
        buffer._own(source.allocate(ledger, to_size(dtype.size * product(shape), "nbytes")))
        buffer._set(buffer._resource.handle, dtype, shape)
        return buffer

    @staticmethod
    def _over(
        memory: Resource,
        owner: Owner | None,
        address: int,
        dtype: DType,
        shape: Sequence[int],
        read_only: bool = False,
    ) -> Buffer:
        """Part of a resource that closing this leaves alone."""
        buffer = Buffer.__new__(Buffer)
        buffer._resource, buffer._owner = memory, owner
        buffer._set(address, dtype, shape, read_only)
        buffer._owns = False
        return buffer

    def _part(self, offset: int, dtype: DType, shape: Sequence[int]) -> Buffer:
        owner = self._owner  # first, as `close` drops it last
        address = self._address + offset
        return self._over(self._open(), owner, address, dtype, shape, self._read_only)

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
            buffer._set(found.address, found.dtype, found.shape, found.read_only)
            buffer._resource.nbytes = found.nbytes

        AwaitedWork(ledger).perform(plan)
        return buffer

    @staticmethod
    def _at(address: int, nbytes: int, owner: object, ledger: Ledger) -> Buffer:
        from .borrowing import require_range

        require_range(ledger, address, nbytes)
        buffer = Buffer.__new__(Buffer)
        buffer._own(memory := Resource(ledger, "the Buffer", nbytes=nbytes))
        buffer._set(address, BYTE, (nbytes,))
        memory.kept.append(owner)
        memory.exposed = True
        return buffer

    def close(self) -> None:
        """Wait for the work that uses the memory, free it, and close its slices and views.

        Memory from a pool is freed after that work, with no wait. Closing a slice or a view frees
        nothing. A second call does nothing.
        """
        if self._owns:
            self._resource.close()
        else:
            closed = Resource(self._resource.ledger, "the Buffer")
            closed.close(wait=False)
            whole, self._resource, self._owner = self._resource, closed, None
            whole.stop_bound_launches()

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
        """The name of its element type, which is "uint8" for plain bytes."""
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
        lengths = list(to_shape(self._nbytes // element.size if shape is None else shape, "shape"))
        if element.size * product(lengths) != self._nbytes:
            raise ValueError(f"{self._nbytes} bytes do not make {element.name}{lengths}")
        if self._address % element.size:
            raise ValueError(f"the address {self._address:#x} is not aligned for {element.name}")
        return self._part(0, element, lengths)

    def read(self) -> bytes:
        """Its contents, after all earlier work on it."""
        return bytes(self._contents())

    def _contents(self) -> bytearray:
        self._open()
        contents = bytearray(self._nbytes)
        self.read_into(contents)
        return contents

    def tolist(self) -> Any:
        """Its elements as Python's numbers, in one level of lists for each axis."""
        from .values import nested

        return nested(self._dtype.unpack_all(self._contents()), self._shape)

    def numpy(self) -> Any:
        """A copy of it as a NumPy array. The types that NumPy lacks need ml_dtypes imported."""
        from .values import empty_numpy_array

        self._open()
        self.read_into(array := empty_numpy_array(self._dtype, self._shape))
        return array

    def read_into(self, target: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy its bytes to the start of `target`."""
        size = self._nbytes

        def plan(work: Work) -> Call | None:
            data = HostData(target, "target")
            if data.nbytes < size:
                raise ValueError(f"target has {data.nbytes} bytes, and the buffer {size}")
            host = data.pin(work, written=True)
            warn_of_other_elements(self._dtype, data.dtype)
            return _if(size, lambda on: driver.cuMemcpyDtoHAsync(host, self._address, size, on))

        self._perform(stream, plan)

    def write(self, data: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy the bytes of host memory to its start."""

        def plan(work: Work) -> Call | None:
            source = HostData(data, "data")
            size, host = self._require_room(source.nbytes), source.pin(work)
            warn_of_other_elements(source.dtype, self._dtype)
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
                dtype = source._dtype
            else:
                from ..interop.foreign import take_array

                array = take_array(source, work, anywhere=True)
                address, size, dtype = array.address, array.nbytes, array.dtype
                there = here if array.ordinal is None else ledger_of(array.ordinal)
            if abs(address - self._address) < self._require_room(size):
                raise ValueError("the source and the destination overlap")
            warn_of_other_elements(dtype, self._dtype)
            if there is not here:
                ends = self._address, here.handle, address, there.handle
                return _if(size, lambda on: driver.cuMemcpyPeerAsync(*ends, size, on))
            return _if(size, lambda on: driver.cuMemcpyDtoDAsync(self._address, address, size, on))

        self._perform(stream, plan)

    def share(self) -> SharedBuffer:
        """A handle for another process to `open`. Waits for the buffer's earlier work."""
        from .sharing import share

        return share(self)

    def tensor_map(
        self,
        box: Dimensions,
        *,
        swizzle: int | None = None,
        element_strides: Dimensions | None = None,
        l2_promotion: int | None = None,
        fill: str = "zero",
    ) -> TensorMap:
        """A TMA descriptor of this array, for tiles of the shape `box`.

        `box` and `element_strides` are in the order of `shape`, while a kernel gives coordinates
        from the last axis to the first. `swizzle` is 32, 64 or 128 bytes, and `l2_promotion` 64,
        128 or 256. What lies outside the array reads as `fill`, which is "zero" or "nan".
        """
        from .tensor_map import tensor_map

        return tensor_map(self, box, swizzle, element_strides, l2_promotion, fill)

    def _wait(self) -> None:
        self._perform(None, lambda _: lambda _: None)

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
        work.use_memory(memory)
        return Address(self._address, self._traits)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        from ..interop.offering import as_interface

        return as_interface(self)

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
        from ..interop.offering import as_capsule

        return as_capsule(self, stream, max_version, dl_device, bool(copy))


def _if(nbytes: int, call: Call) -> Call | None:
    return call if nbytes else None

"""Buffers: device memory."""

from __future__ import annotations

from ..._lifetime.gpus import ledger_of
from ..._lifetime.resources import LENT, Resource
from ..._lifetime.work import AwaitedWork
from ..base import Closable, public
from ..dtypes import ADDRESS_BITS_AT, BYTE, READ_ONLY, RECORDS, name_of_trait, to_dtype
from ..parameters import Address
from ..sizes import product, to_size
from . import copying
from .allocators import plain_memory
from .filling import filling
from .indexing import nested, reshaped, select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any, NoReturn, SupportsIndex

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.resources import Lifeline
    from ..._lifetime.work import Work
    from ..dtypes import DType
    from ..hints import AnyDevice, AnyStream, Dimensions, HostMemory
    from ..parameters import Parameter
    from .sharing import SharedBuffer
    from .tensor_map import TensorMap


@public
class Buffer(Closable):
    """Device memory: plain bytes, or an array with a `dtype` and a `shape`.

    Without `stream`, a method waits for the buffer's earlier work and has finished when it
    returns. With one, it only queues its work.
    """

    _is_part = False  # of another's memory, which closing this leaves alone

    def __init__(self, nbytes: int, device: AnyDevice = None) -> None:
        size = to_size(nbytes, "nbytes")
        self._own(plain_memory(ledger_of(device), size))
        self._set(self._resource.handle, BYTE, (size,))

    def _set(self, start: int, dtype: DType, shape: Sequence[int], read_only: bool = False) -> None:
        self._start, self._dtype, self._shape = start, dtype, tuple(shape)
        self._nbytes = nbytes = dtype.size * (shape[0] if len(shape) == 1 else product(shape))
        self._address = start if nbytes else 0  # an empty slice may start past its memory's end
        self._read_only, low_bits = read_only, self._address & 0xFF
        self._traits = dtype.held | READ_ONLY * read_only | low_bits << ADDRESS_BITS_AT

    @property
    def _held_elements(self) -> str:
        """The element type that a checked call tests. It is empty for plain bytes."""
        held = self._dtype.held
        return "records" if held == RECORDS else name_of_trait(held) if held else ""

    @staticmethod
    def _of(memory: Resource, dtype: DType, shape: Sequence[int]) -> Buffer:
        """All of a resource that is new."""
        buffer = Buffer.__new__(Buffer)
        buffer._resource, buffer._lifeline = memory, memory.lifeline()
        buffer._set(memory.handle, dtype, shape)
        return buffer

    @staticmethod
    def _over(
        memory: Resource,
        lifeline: Lifeline | None,
        address: int,
        dtype: DType,
        shape: Sequence[int],
        read_only: bool = False,
    ) -> Buffer:
        """Part of a resource that closing this leaves alone."""
        buffer = Buffer.__new__(Buffer)
        buffer._resource, buffer._lifeline = memory, lifeline
        buffer._set(address, dtype, shape, read_only)
        buffer._is_part = True
        return buffer

    def _part(self, offset: int, dtype: DType, shape: Sequence[int]) -> Buffer:
        lifeline = self._lifeline  # first, as `close` drops it last
        start = self._start + offset
        return self._over(self._open(), lifeline, start, dtype, shape, self._read_only)

    @staticmethod
    def _borrowed(array: object, ledger: Ledger) -> Buffer:
        from ..interop.foreign import take_array

        if isinstance(array, Buffer):
            if (there := array._open().ledger).ordinal != ledger.ordinal:
                raise ValueError(f"the array is on device {there.ordinal}, not {ledger.ordinal}")
            return array._part(0, array._dtype, array._shape)
        buffer = Buffer.__new__(Buffer)
        buffer._own(Resource(ledger, "the Buffer"))
        buffer._resource.expose(LENT)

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
        memory.expose()
        return buffer

    def close(self) -> None:
        """Wait for the work that uses the memory, free it, and close its slices and views.

        Memory from a pool is freed after that work, with no wait. Closing a slice or a view frees
        nothing. A second call does nothing.
        """
        if self._is_part:
            closed = Resource(self._resource.ledger, "the Buffer")
            closed.mark_closed()
            self._resource, self._lifeline = closed, None
        else:
            self._resource.close()

    @property
    def ptr(self) -> int:
        """Its address on the device."""
        self._open().expose()
        return self._start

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
        plain = not self._dtype.trait and len(self._shape) == 1
        return self._describe(
            f"of {self._nbytes} bytes" if plain else f"of {self.dtype}{list(self._shape)}"
        )

    def __len__(self) -> int:
        if not self._shape:
            raise TypeError("a Buffer of no dimensions has no length")
        return self._shape[0]

    def __bool__(self) -> bool:
        return self._nbytes > 0

    def __getitem__(self, key: SupportsIndex | slice | tuple[SupportsIndex | slice, ...]) -> Buffer:
        """An item or a slice along the first axis, of the same memory, as in NumPy."""
        first, shape = select(self._shape, key)
        return self._part(first * self._dtype.size, self._dtype, shape)

    def __iter__(self) -> Iterator[Buffer]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, _: object) -> NoReturn:
        raise TypeError("a Buffer's values are on the device: look in its tolist()")

    def __array__(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("a Buffer is on the device: call its numpy() for a copy on the host")

    def view(self, dtype: object, shape: Dimensions | None = None) -> Buffer:
        """The same memory as an array of `dtype`, such as "float32". It is flat by default.

        One length of `shape` may be -1, which stands for the rest.
        """
        element = to_dtype(dtype)
        lengths = list(reshaped(-1 if shape is None else shape, self._nbytes // element.size))
        if element.size * product(lengths) != self._nbytes:
            raise ValueError(f"{self._nbytes} bytes do not make {element.name}{lengths}")
        if self._start % element.size:
            raise ValueError(f"the address {self._start:#x} is not aligned for {element.name}")
        return self._part(0, element, lengths)

    def read(self) -> bytes:
        """Its contents, after all earlier work on it."""
        return bytes(copying.contents(self))

    def tolist(self) -> Any:
        """Its elements as Python's numbers, in one level of lists for each axis."""
        return nested(self._dtype.unpack_all(copying.contents(self)), self._shape)

    def numpy(self) -> Any:
        """A copy of it as a NumPy array. The types that NumPy lacks need ml_dtypes imported."""
        from .elements import empty_numpy_array

        self._open()
        self.read_into(array := empty_numpy_array(self._dtype, self._shape))
        return array

    def read_into(self, target: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy its bytes to the start of `target`."""
        copying.read_into(self, target, stream)

    def write(self, data: HostMemory, *, stream: AnyStream = None) -> None:
        """Copy host memory to its start: plain bytes, or an array of its own element type."""
        copying.write(self, data, stream)

    def fill(self, value: complex | bytes, *, stream: AnyStream = None) -> None:
        """Set each element to `value`, or repeat a pattern of bytes."""
        pattern = bytes(value) if isinstance(value, (bytes, bytearray)) else self._dtype.pack(value)
        call, arguments = filling(self._address, self._nbytes, pattern)
        memory = self._open()
        self._require_room(0)
        copying.perform((memory,), self._nbytes, call, arguments, stream)

    def copy_from(self, source: object, *, stream: AnyStream = None) -> None:
        """Copy a Buffer or another library's device array, on any device, to its start."""
        if isinstance(source, Buffer):
            copying.copy_buffer(self, source, stream)
        else:
            copying.copy_array(self, source, stream)

    def share(self) -> SharedBuffer:
        """A handle for another process to `open`. Waits for the buffer's earlier work.

        The buffer needs a block of its own: `shareable=True`, or a multiple of 2 MiB.
        """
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

    def _require_room(self, size: int) -> None:
        if self._read_only:
            raise TypeError("the Buffer is borrowed from a read-only array")
        if size > self._nbytes:
            raise ValueError(f"{size} bytes do not fit in a buffer of {self._nbytes}")

    def _as_argument(self, parameter: Parameter, work: Work) -> object:
        if not parameter._takes_memory:
            return self
        memory = self._open()
        work.ledger.require_reachable(memory.ledger)
        work.use_memory(memory)
        layout = self._shape, None, 1
        return Address(self._address, self._traits, self._nbytes, layout, self._dtype.records)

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

        return as_capsule(self, stream, max_version, dl_device, copy)

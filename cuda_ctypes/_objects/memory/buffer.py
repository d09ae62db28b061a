"""Buffers: device memory."""

from __future__ import annotations

import math

from ..._lifetime.allocations import CapturedMemory
from ..._lifetime.gpus import ledger_of
from ..._lifetime.resources import LENT, Resource
from ..base import Closable, public
from ..dtypes import ADDRESS_BITS_AT, BYTE, READ_ONLY, RECORDS, name_of_trait, to_dtype
from ..parameters import Address
from ..sizes import to_size
from . import copying
from .awaited import AwaitedWork
from .borrowing import require_range
from .filling import filling
from .host_data import host_view
from .indexing import broadcast, nested, reshaped, select
from .sharing import SharedBuffer, share

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from types import EllipsisType
    from typing import Any, NoReturn, SupportsIndex

    from ..._lifetime.ledger import Ledger
    from ..._lifetime.resources import Lifeline
    from ..._lifetime.work import Work
    from ..dtypes import DType
    from ..hints import AnyDevice, AnyStream, Dimensions, HostMemory
    from ..parameters import Parameter
    from .tensor_map import TensorMap

    Index = SupportsIndex | slice | EllipsisType | tuple[SupportsIndex | slice, ...]

_new = object.__new__


class _Itself:
    """A new Buffer is the lifeline of its own slices, which saves an object for each temporary."""

    def __get__(self, instance: object, _: object = None) -> object:
        return instance


@public
class Buffer(Closable):
    """Device memory: plain bytes, or an array with a `dtype` and a `shape`.

    Without `stream`, a method waits for the buffer's earlier work and has finished when it
    returns. With one, it only queues its work.
    """

    _is_part = False  # true of a slice or a view, whose `close` leaves the memory alone
    _read_only = False
    _lifeline: Any = _Itself()

    def __init__(self, nbytes: int, device: AnyDevice = None) -> None:
        size = to_size(nbytes, "nbytes")
        self._own(ledger_of(device).allocator.plain(size))
        self._set(self._resource.handle, BYTE, (size,))

    def _set(self, start: int, dtype: DType, shape: Sequence[int], read_only: bool = False) -> None:
        self._start, self._dtype, self._shape = start, dtype, tuple(shape)
        self._nbytes = nbytes = dtype.size * (shape[0] if len(shape) == 1 else math.prod(shape))
        self._address = start if nbytes else 0  # an empty slice may start past its memory's end
        self._read_only, low_bits = read_only, self._address & 0xFF
        self._traits = dtype.held | READ_ONLY * read_only | low_bits << ADDRESS_BITS_AT

    @property
    def _held_elements(self) -> str:
        """The element type that a checked call tests. It is empty for plain bytes."""
        held = self._dtype.held
        return "records" if held == RECORDS else name_of_trait(held) if held else ""

    @staticmethod
    def _of(memory: Resource, dtype: DType, shape: tuple[int, ...], nbytes: int) -> Buffer:
        """A Buffer that owns a new resource. `_set` is inlined, to keep temporaries cheap."""
        buffer = _new(Buffer)
        buffer._resource = memory
        memory.close_with(buffer)
        buffer._start = buffer._address = memory.handle if nbytes else 0
        buffer._dtype, buffer._shape, buffer._nbytes = dtype, shape, nbytes
        buffer._traits = dtype.held  # the driver aligns each allocation to 256 bytes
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
        """A Buffer over a part of a resource. Closing it leaves the resource alone."""
        buffer = Buffer.__new__(Buffer)
        buffer._resource, buffer._lifeline = memory, lifeline
        buffer._set(address, dtype, shape, read_only)
        buffer._is_part = True
        return buffer

    def _part(self, offset: int, dtype: DType, shape: Sequence[int]) -> Buffer:
        lifeline = self._lifeline  # read before `_resource`, as `close` clears it after that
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
        require_range(ledger, address, nbytes)
        buffer = Buffer.__new__(Buffer)
        buffer._own(memory := Resource(ledger, "the Buffer", nbytes=nbytes))
        buffer._set(address, BYTE, (nbytes,))
        memory.kept.append(owner)
        memory.expose()
        return buffer

    def close(self) -> None:
        """Wait for the work that uses the memory, free it, and close its slices and views.

        Memory that was allocated on a stream is reused after that work, with no wait. Closing a
        slice or a view frees nothing. A second call does nothing.
        """
        memory = self._resource
        if self._is_part:
            self._resource, self._lifeline = memory.ledger.allocator.closed, None
        else:
            memory.close()
            self._resource = memory.ledger.allocator.closed  # so that `reuse` finds it unreferenced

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

    @property
    def size(self) -> int:
        """Its number of elements."""
        return self._nbytes // self._dtype.size

    @property
    def ndim(self) -> int:
        """Its number of axes."""
        return len(self._shape)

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
        """The truth of its only element, as in NumPy. Plain bytes are true unless empty."""
        if self.size == 1:
            return bool(self._dtype.unpack_all(copying.contents(self))[0])
        if self._nbytes and self._dtype is not BYTE:
            raise TypeError("a Buffer of several elements is neither true nor false")
        return self._nbytes > 0

    def __eq__(self, other: object) -> bool:
        """Two arrays are equal only if they are one object. To compare values is a TypeError."""
        if isinstance(other, Buffer):
            compares_values = other is not self and not (self._shape and other._shape)
        else:
            compares_values = isinstance(other, (complex, list)) or hasattr(other, "__float__")
        if compares_values:
            raise TypeError("a Buffer's values are on the device: compare its tolist()")
        return True if other is self else NotImplemented

    __hash__ = object.__hash__

    def __getitem__(self, key: Index) -> Buffer:
        """An item or a slice along the first axis, of the same memory, as in NumPy."""
        first, shape = select(self._shape, key)
        return self._part(first * self._dtype.size, self._dtype, shape)

    def __setitem__(self, key: Index, value: object) -> None:
        """Set a part to a number, to nested lists or to an array, as in NumPy."""
        part = self[key]
        if isinstance(value, Buffer) or hasattr(value, "__cuda_array_interface__"):
            part._assign(value if isinstance(value, Buffer) else self.device.borrow(value))
        elif isinstance(value, (int, float, complex)):
            part.fill(value)
        else:
            from .elements import to_elements

            elements, _, shape = to_elements(value, self._dtype.name)
            if shape != part._shape:
                elements = broadcast(bytes(host_view(elements, "value")), shape, part._shape)
            part._part(0, BYTE, [part._nbytes]).write(elements)

    def _assign(self, source: Buffer) -> None:
        if [n for n in source._shape if n != 1] != [n for n in self._shape if n != 1]:
            raise ValueError(f"cannot set the shape {self._shape} to a Buffer of {source._shape}")
        if abs(source._address - self._address) < self._nbytes:  # the driver forbids an overlap
            memory = self._open().ledger.allocator.plain(source._nbytes)
            spare = Buffer._of(memory, source._dtype, source._shape, memory.nbytes)
            spare.copy_from(source)
            source = spare
        self.copy_from(source._part(0, source._dtype, self._shape))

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
        if element.size * math.prod(lengths) != self._nbytes:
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
        if type(self._resource) is CapturedMemory:
            copying.refuse_shared_input(self._resource)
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

"""Devices."""

from __future__ import annotations

import math

from .._lifetime import constants
from .._lifetime.gpus import device_count, gpu_of, ledger_of, refuse_after_fork
from .._lifetime.queues import Queue
from .._support.conversions import to_address
from .._support.errors import CudaError
from ..cu11.checked import driver
from .attributes import architecture, attribute_number, compute_capability, uuid_of
from .base import OnDevice, public
from .current import pop_context, push_context
from .dtypes import BYTE, DTYPES, bytes_of, to_dtype
from .event import Event
from .interop.streams import queue_for
from .memory.buffer import Buffer
from .memory.first_contents import give_first_contents
from .memory.host import HostBuffer
from .memory.host_data import host_memory
from .memory.sharing import SHAREABLE_BLOCK
from .sizes import to_shape, to_size
from .stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence
    from typing import Any

    from .._compiling.folders import Cache
    from .._compiling.request import Source
    from .._lifetime.allocations import DeviceMemory
    from .._lifetime.allocator import Allocator
    from .code.compiled import CompiledModule
    from .dtypes import DType
    from .hints import AnyStream, Dimensions, HostMemory
    from .memory.texture import Texture

_SMALL = 2**30  # a size below this needs no further check
_buffer_of = Buffer._of


@public
class Device:
    """A GPU, by its number. Without one: the device that is current, or else device 0.

    `with device:` makes its primary context current, for raw calls and for other libraries.
    """

    def __init__(self, ordinal: Device | int | None = None) -> None:
        self._gpu = gpu_of(ordinal)

    @classmethod
    def all(cls) -> list[Device]:
        """The devices that this process sees. Listing them makes no context."""
        try:
            return [cls(ordinal) for ordinal in range(device_count())]
        except CudaError as error:
            if error.code == constants.CUDA_ERROR_NO_DEVICE:
                return []
            raise

    def __enter__(self) -> Device:
        push_context(self._gpu.ledger())
        return self

    def __exit__(self, *_: object) -> None:
        pop_context()

    def __eq__(self, other: object) -> bool:
        return self._gpu is other._gpu if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.ordinal)

    def __repr__(self) -> str:
        return f"Device({self.ordinal})"

    def __reduce__(self) -> tuple[type[Device], tuple[int]]:
        return type(self), (self.ordinal,)

    @property
    def ordinal(self) -> int:
        """Its number, from 0."""
        return self._gpu.ordinal

    @property
    def handle(self) -> int:
        """The CUdevice."""
        refuse_after_fork()
        return self._gpu.handle

    @property
    def context(self) -> driver.CUcontext:
        """The primary context."""
        return driver.CUcontext(self._gpu.ledger().handle)

    @property
    def name(self) -> str:
        """The product's name, such as "NVIDIA H100"."""
        return driver.cuDeviceGetName(self.handle)

    @property
    def uuid(self) -> str:
        """What names it in every process. nvidia-smi shows it after "GPU-" or "MIG-"."""
        return uuid_of(self.handle)

    @property
    def pci_bus_id(self) -> str:
        """Its PCI address, such as "0000:3B:00.0"."""
        return driver.cuDeviceGetPCIBusId(self.handle)

    @property
    def compute_capability(self) -> tuple[int, int]:
        """The major and the minor version, such as (9, 0)."""
        return compute_capability(self.handle)

    @property
    def arch(self) -> str:
        """The architecture, such as "sm_90"."""
        return architecture(self.handle)

    @property
    def total_memory(self) -> int:
        """The size of its memory, in bytes."""
        return driver.cuDeviceTotalMem(self.handle)

    @property
    def free_memory(self) -> int:
        """How many bytes the driver has left. What is kept for reuse counts after `trim`."""
        ledger = self._gpu.ledger()
        ledger.releases.tidy()
        return ledger.run(driver.cuMemGetInfo)[0]

    def attribute(self, attribute: int | str) -> int:
        """A CUdevice_attribute, or its name, such as "multiprocessor_count"."""
        number = attribute_number(attribute, "CUdevice_attribute", "CU_DEVICE_ATTRIBUTE_")
        return driver.cuDeviceGetAttribute(number, self.handle)

    def alloc(self, nbytes: int, *, stream: AnyStream = None, shareable: bool = False) -> Buffer:
        """Device memory, not cleared. With `stream` it is the pool's, in that stream's order.

        `shareable` memory has a block of its own, as `share` needs, and is never the pool's.
        """
        size = nbytes if type(nbytes) is int and 0 <= nbytes < _SMALL else to_size(nbytes, "nbytes")
        return self._allocate(size, BYTE, (size,), stream, shareable)

    def empty(
        self, shape: Dimensions, dtype: object, *, stream: AnyStream = None, shareable: bool = False
    ) -> Buffer:
        """An array of `dtype`, such as "float32", not cleared. The options are as in `alloc`."""
        element = (type(dtype) is str and DTYPES.get(dtype)) or to_dtype(dtype)
        if type(shape) is int and 0 <= shape < _SMALL:
            return self._allocate(element.size * shape, element, (shape,), stream, shareable)
        lengths = to_shape(shape, "shape")
        if (size := element.size * math.prod(lengths)) >= _SMALL:
            to_size(size, "nbytes")
        return self._allocate(size, element, lengths, stream, shareable)

    def zeros(
        self, shape: Dimensions, dtype: object, *, stream: AnyStream = None, shareable: bool = False
    ) -> Buffer:
        """As `empty`, and cleared."""
        buffer = self.empty(shape, dtype, stream=stream, shareable=shareable)
        return give_first_contents(buffer, None, stream)

    def array(
        self,
        data: object,
        dtype: object = None,
        *,
        stream: AnyStream = None,
        shareable: bool = False,
    ) -> Buffer:
        """An array with the values of nested lists or of a host array, converted to `dtype`.

        Without `dtype`, a host array keeps its type. The options are as in `alloc`.
        """
        from .memory.elements import to_elements

        elements, kind, shape = to_elements(data, dtype)
        size = to_size(kind.size * math.prod(shape), "nbytes")
        buffer = self._allocate(size, kind, shape, stream, shareable)
        return give_first_contents(buffer, elements, stream, as_it_is_now=True)

    _new_buffer = staticmethod(Buffer._of)

    def _allocate(
        self, nbytes: int, dtype: DType, shape: tuple[int, ...], stream: AnyStream, shareable: bool
    ) -> Buffer:
        # An open Stream of ours saves asking the driver whether its ledger is alive.
        queue: Any = stream._resource if type(stream) is Stream else None
        ledger = self._gpu.known_ledger
        if not (type(queue) is Queue and ledger and queue.usable_on is ledger):
            ledger = self._gpu.ledger()
            queue = queue_for(stream, ledger)
        allocator: Allocator = ledger.allocator
        if shareable:
            memory = _shareable(allocator, nbytes)
        elif queue:
            memory = allocator.reuse(queue, nbytes) or allocator.on_stream(queue, nbytes)
        else:
            memory = allocator.plain(nbytes)
        return _buffer_of(memory, dtype, shape, nbytes)

    def alloc_host(self, nbytes: int) -> HostBuffer:
        """Pinned host memory, not cleared."""
        return HostBuffer(nbytes, self)

    def upload(self, data: HostMemory, *, stream: AnyStream = None) -> Buffer:
        """A new buffer with a copy of the bytes of `data`."""
        _, nbytes, trait, _, _ = host_memory(data, "data")
        buffer = self._allocate(nbytes, bytes_of(data, trait), (nbytes,), None, False)
        return give_first_contents(buffer, data, stream)

    def borrow(
        self,
        array: object = None,
        nbytes: int | None = None,
        owner: object = None,
        *,
        address: int | None = None,
    ) -> Buffer:
        """Memory from elsewhere as a Buffer, not copied.

        `borrow(array)` takes another library's device array, and waits for its pending work.
        Of one of our own buffers it gives a view.
        `borrow(address, nbytes, owner)` takes any device memory, and keeps `owner` alive for as
        long as the Buffer or its work needs that.
        """
        if array is not None and address is not None:
            raise TypeError("borrow takes an array or an address, not both")
        if nbytes is not None:
            start = to_address(array if address is None else address, "address")
            return Buffer._at(start, to_size(nbytes, "nbytes"), owner, self._gpu.ledger())
        if isinstance(array, int) or address is not None or owner is not None:
            raise TypeError("to borrow an address, give its size too: borrow(address, nbytes)")
        return Buffer._borrowed(array, self._gpu.ledger())

    def texture(self, data: object, **options: Any) -> Texture:
        """A texture with a copy of a host array. The options are those of `Texture`."""
        from .memory.texture import Texture

        return Texture(data, self, **options)

    def compile(
        self,
        source: Source,
        *,
        names: Sequence[str] = (),
        options: Sequence[str] = (),
        headers: Mapping[str, str] | None = None,
        name: str | None = None,
        cache: Cache = True,
        compiler: str = "nvrtc",
    ) -> CompiledModule:
        """Compile CUDA C++, as text or a Path, for this device and its driver, and load it.

        The arguments are those of `cuda_ctypes.compile`. The cache is on unless `cache` is False.
        """
        from .code.compiled import CompiledModule

        return CompiledModule(
            source,
            self,
            names=names,
            options=options,
            headers=headers,
            name=name,
            cache=cache,
            compiler=compiler,
        )

    def stream(self, *, priority: int = 0, non_blocking: bool = False) -> Stream:
        """A new stream."""
        return Stream(self, priority=priority, non_blocking=non_blocking)

    def event(self, *, timing: bool = True) -> Event:
        """A new event."""
        return Event(self, timing=timing)

    def synchronize(self) -> None:
        """Wait for all work in the device's primary context, whoever queued it."""
        ledger = self._gpu.ledger()
        ledger.releases.tidy(everything=True)  # first, so that the wait covers dropped resources
        if not ledger.queues.wait_for_device():
            raise ValueError("cannot wait for a device while one of its streams is being captured")
        ledger.releases.tidy(everything=True, at_once=True)
        ledger.releases.release_stalling()

    def trim(self) -> None:
        """Give back to the driver all memory that is kept for reuse. It may wait for the device."""
        self._gpu.ledger().allocator.trim()

    def enable_peer_access(self, peer: Device | int) -> None:
        """Let this device's kernels use the memory of `peer`."""
        other, ledger = ledger_of(peer), self._gpu.ledger()
        if other in ledger.peers:
            return
        try:
            ledger.run(driver.cuCtxEnablePeerAccess, other.handle, 0)
        except CudaError as error:
            if error.code != constants.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
                raise
        if pool := other.allocator.find_pool():  # cuCtxEnablePeerAccess does not cover pools
            access = driver.CUmemAccessDesc(flags=constants.CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
            access.location.type = constants.CU_MEM_LOCATION_TYPE_DEVICE
            access.location.id = self.ordinal
            ledger.run(driver.cuMemPoolSetAccess, pool, [access])
        ledger.peers.add(other)


def _shareable(allocator: Allocator, nbytes: int) -> DeviceMemory:
    memory = allocator.plain(nbytes + -nbytes % SHAREABLE_BLOCK)
    # The other process gets the rest of the block too, which may hold this process's old data.
    rest = Buffer._over(memory, None, memory.handle + nbytes, BYTE, [memory.nbytes - nbytes])
    try:
        rest.fill(0)
    except BaseException:
        memory.abandon()
        raise
    return memory


OnDevice._device_type = Device

"""Devices."""

from __future__ import annotations

from .._lifetime import constants
from .._lifetime.contexts import pop_context
from .._lifetime.gpus import device_count, gpu_of, ledger_of, refuse_after_fork
from .._support.conversions import to_address
from .._support.errors import CudaError
from ..cu11.checked import driver
from .attributes import architecture, attribute_number, compute_capability, uuid_of
from .base import OnDevice, public
from .dtypes import BYTE, bytes_of, to_dtype
from .event import Event
from .interop.streams import queue_for
from .memory.allocators import SHAREABLE_BLOCK, plain_memory, pool_memory
from .memory.buffer import Buffer
from .memory.host import HostBuffer
from .memory.host_data import host_memory
from .sizes import product, to_shape, to_size
from .stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from .._compiling.folders import Cache
    from .._compiling.request import Source
    from .._lifetime.allocations import DeviceMemory
    from .._lifetime.queues import Queue
    from .code.compiled import CompiledModule
    from .hints import AnyStream, Dimensions, HostMemory
    from .memory.texture import Texture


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
        self._gpu.ledger().push()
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
        """How many bytes no program is using. Dropped memory counts once its work has run."""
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
        size = to_size(nbytes, "nbytes")
        return Buffer._of(self._memory(size, stream, shareable), BYTE, (size,))

    def empty(
        self, shape: Dimensions, dtype: object, *, stream: AnyStream = None, shareable: bool = False
    ) -> Buffer:
        """An array of `dtype`, such as "float32", not cleared. The options are as in `alloc`."""
        element, lengths = to_dtype(dtype), to_shape(shape, "shape")
        size = to_size(element.size * product(lengths), "nbytes")
        return Buffer._of(self._memory(size, stream, shareable), element, lengths)

    def zeros(
        self, shape: Dimensions, dtype: object, *, stream: AnyStream = None, shareable: bool = False
    ) -> Buffer:
        """As `empty`, and cleared."""
        buffer = self.empty(shape, dtype, stream=stream, shareable=shareable)
        return self._filled(buffer, stream, buffer.fill, b"\0")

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
        size = to_size(kind.size * product(shape), "nbytes")
        buffer = Buffer._of(self._memory(size, stream, shareable), kind, shape)
        as_bytes = buffer._part(0, BYTE, [size])  # whatever type `elements` claims
        return self._filled(buffer, stream, as_bytes.write, elements)

    _new_buffer = staticmethod(Buffer._of)

    def _queue(self, stream: AnyStream) -> Queue | None:
        # An open Stream of ours saves asking the driver whether its ledger is alive.
        if type(stream) is Stream and (queue := stream._queue) is stream._resource:  # noqa: SIM102
            if queue.usable_on and queue.ledger.ordinal == self._gpu.ordinal:
                return queue
        return queue_for(stream, self._gpu.ledger())

    def _memory(self, nbytes: int, stream: AnyStream, shareable: bool) -> DeviceMemory:
        queue = None if stream is None else self._queue(stream)
        if not shareable:
            return pool_memory(queue, nbytes) if queue else plain_memory(self._gpu.ledger(), nbytes)
        memory = plain_memory(self._gpu.ledger(), nbytes + -nbytes % SHAREABLE_BLOCK)
        # The other process gets the rest of the block too, which may hold this one's old data.
        rest = Buffer._over(memory, None, memory.handle + nbytes, BYTE, [memory.nbytes - nbytes])
        try:
            rest.fill(0)
        except BaseException:
            memory.abandon()
            raise
        return memory

    def _filled(
        self, buffer: Buffer, stream: AnyStream, fill: Callable[..., None], contents: object
    ) -> Buffer:
        """A new buffer gets its first contents, which then come before any use on any stream."""
        memory: Any = buffer._resource
        try:
            fill(contents, stream=stream)
            if buffer and stream is not None:
                memory.note_first_contents(self._queue(stream))
        except BaseException:
            memory.abandon()  # the traceback would keep it
            raise
        return buffer

    def alloc_host(self, nbytes: int) -> HostBuffer:
        """Pinned host memory, not cleared."""
        return HostBuffer(nbytes, self)

    def upload(self, data: HostMemory, *, stream: AnyStream = None) -> Buffer:
        """A new buffer with a copy of the bytes of `data`."""
        _, nbytes, trait, _, _ = host_memory(data, "data")
        buffer = Buffer._of(self._memory(nbytes, None, False), bytes_of(data, trait), (nbytes,))
        return self._filled(buffer, stream, buffer.write, data)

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
        self._gpu.ledger().synchronize()

    def enable_peer_access(self, peer: Device | int) -> None:
        """Let this device's kernels use the memory of `peer`."""
        other = ledger_of(peer)
        self._gpu.ledger().reach(other)


OnDevice._device_type = Device

"""Devices."""

from __future__ import annotations

from .._support.errors import CudaError
from ..cu11.checked import driver
from .allocation import Allocation
from .attributes import attribute_number
from .buffer import Buffer
from .context import context_of, device_count, refuse_after_fork
from .event import Event
from .exports import release_unused
from .foreign import borrow_array
from .host import HostBuffer, host_size
from .ownership import let_go
from .queues import DEFAULT, queue_for, synchronize
from .stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hints import AnyStream, HostMemory

_COMPUTE_CAPABILITY_MAJOR, _COMPUTE_CAPABILITY_MINOR = 75, 76
_NO_DEVICE, _PEER_ACCESS_ALREADY_ENABLED = 100, 704


class Device:
    """A GPU, by its number. Without one: the device that is current, or else device 0.

    `with device:` makes its primary context current, for raw calls and for other libraries.
    """

    def __init__(self, ordinal: Device | int | None = None) -> None:
        self._context = context_of(ordinal)

    @classmethod
    def all(cls) -> list[Device]:
        """The devices that this process sees. Listing them makes no context."""
        try:
            return [cls(ordinal) for ordinal in range(device_count())]
        except CudaError as error:
            if error.code == _NO_DEVICE:
                return []
            raise

    def __enter__(self) -> Device:
        self._context.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._context.__exit__()

    def __eq__(self, other: object) -> bool:
        return self._context is other._context if isinstance(other, Device) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.ordinal)

    def __repr__(self) -> str:
        return f"Device({self.ordinal})"

    def __reduce__(self) -> tuple[type[Device], tuple[int]]:
        return type(self), (self.ordinal,)

    @property
    def ordinal(self) -> int:
        return self._context.ordinal

    @property
    def handle(self) -> int:
        """The CUdevice."""
        refuse_after_fork()
        return self._context.device

    @property
    def context(self) -> driver.CUcontext:
        """The primary context."""
        return self._context.handle

    @property
    def name(self) -> str:
        return driver.cuDeviceGetName(self.handle)

    @property
    def compute_capability(self) -> tuple[int, int]:
        return self.attribute(_COMPUTE_CAPABILITY_MAJOR), self.attribute(_COMPUTE_CAPABILITY_MINOR)

    @property
    def arch(self) -> str:
        """The architecture, such as "sm_90"."""
        return "sm_{}{}".format(*self.compute_capability)

    @property
    def total_memory(self) -> int:
        """In bytes."""
        return driver.cuDeviceTotalMem(self.handle)

    @property
    def free_memory(self) -> int:
        """In bytes."""
        release_unused()
        with self._context:
            return driver.cuMemGetInfo()[0]

    def attribute(self, attribute: int | str) -> int:
        """A CUdevice_attribute, or its name, such as "multiprocessor_count"."""
        number = attribute_number(attribute, "CUdevice_attribute", "CU_DEVICE_ATTRIBUTE_")
        return driver.cuDeviceGetAttribute(number, self.handle)

    def alloc(self, nbytes: int) -> Buffer:
        """Device memory, not cleared."""
        return Buffer(nbytes, self)

    def alloc_host(self, nbytes: int) -> HostBuffer:
        """Pinned host memory, not cleared."""
        return HostBuffer(nbytes, self)

    def upload(self, data: HostMemory, *, stream: AnyStream = None) -> Buffer:
        """A new buffer with a copy of `data`."""
        buffer = self.alloc(host_size(data, "data"))
        try:
            buffer.write(data, stream=stream)
        except BaseException:
            buffer._owned.close_quietly()
            raise
        return buffer

    def borrow(self, array: object) -> Buffer:
        """Another library's device array as a Buffer, not copied. Waits for its pending work."""
        queue = queue_for(None, self._context)
        with self._context:
            found = borrow_array(array, self._context, DEFAULT)
            kept = [found.owner]
            memory = Allocation(self._context, found.address, lambda _: let_go(kept))
            if found.ordinal not in (None, self.ordinal):
                memory.close()
                raise ValueError(f"the array is on device {found.ordinal}, not {self.ordinal}")
            driver.cuStreamSynchronize(found.stream or queue.handle)
        memory.read_only = found.read_only
        return Buffer._over(memory, found.address, found.dtype, found.shape, owns=True)

    def stream(self, *, priority: int = 0, non_blocking: bool = False) -> Stream:
        """A new stream."""
        return Stream(self, priority=priority, non_blocking=non_blocking)

    def event(self, *, timing: bool = True) -> Event:
        """A new event."""
        return Event(self, timing=timing)

    def synchronize(self) -> None:
        """Wait for all work on the device."""
        synchronize(self._context)
        release_unused()

    def enable_peer_access(self, peer: Device | int) -> None:
        """Let this device's kernels use the memory of `peer`."""
        other = context_of(peer)
        if other.ordinal not in self._context.reachable:
            try:
                with self._context:
                    driver.cuCtxEnablePeerAccess(other.handle, 0)
            except CudaError as error:
                if error.code != _PEER_ACCESS_ALREADY_ENABLED:
                    raise
            self._context.reachable.add(other.ordinal)

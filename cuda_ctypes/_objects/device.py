"""Devices."""

from __future__ import annotations

from .._lifetime import constants
from .._lifetime.contexts import pop_context
from .._lifetime.gpus import device_count, gpu_of, ledger_of, refuse_after_fork
from .._support.errors import CudaError
from ..cu11.checked import driver
from .attributes import architecture, attribute_number, compute_capability
from .base import OnDevice, public
from .event import Event
from .memory.buffer import Buffer
from .memory.host import HostBuffer, host_size
from .stream import Stream

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .hints import AnyStream, HostMemory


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
        ledger.tidy()
        return ledger.run(driver.cuMemGetInfo)[0]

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
            buffer._resource.abandon()  # the traceback would keep it
            raise
        return buffer

    def borrow(self, array: object) -> Buffer:
        """Another library's device array as a Buffer, not copied. Waits for its pending work."""
        return Buffer._borrowed(array, self._gpu.ledger())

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
        other, ledger = ledger_of(peer), self._gpu.ledger()
        if other not in ledger.peers:
            try:
                ledger.run(driver.cuCtxEnablePeerAccess, other.handle, 0)
            except CudaError as error:
                if error.code != constants.CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
                    raise
            ledger.peers.add(other)


OnDevice._device_type = Device

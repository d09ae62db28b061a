"""The vocabulary of the objects' annotations. It does not exist at run time."""

from collections.abc import Sequence
from typing import Protocol

from typing_extensions import Buffer, TypeAlias

from ..cu11.driver import CUstream
from .code.module import Module as Module
from .device import Device as Device
from .memory.buffer import Buffer as _DeviceBuffer
from .memory.host import HostBuffer
from .stream import Stream as Stream

class OffersStream(Protocol):
    def __cuda_stream__(self) -> tuple[int, int]: ...

AnyDevice: TypeAlias = Device | int | None
AnyStream: TypeAlias = OffersStream | CUstream | int | None
DeviceBuffer: TypeAlias = _DeviceBuffer
HostMemory: TypeAlias = Buffer | HostBuffer
Dimensions: TypeAlias = int | Sequence[int]

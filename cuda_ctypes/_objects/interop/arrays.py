"""What another library's array says of itself, through the CUDA array interface or DLPack."""

from __future__ import annotations

import math
import sys

from ..._lifetime import constants
from ..._lifetime.gpus import device_count
from ..._support.conversions import to_address
from ..._support.errors import CudaError
from ...cu11.checked import driver
from ..dtypes import BY_TYPESTR, BYTE, DTYPES, OTHER_ELEMENTS, READ_ONLY, bytes_of
from ..memory.host_data import refuse_mask
from ..memory.pinned import PinnedMemory
from ..parameters import Address
from ..sizes import to_size
from . import dlpack

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..dtypes import DType

_BY_DLPACK_TYPE = {(dtype.dlpack_code, 8 * dtype.size): dtype for dtype in DTYPES.values()}


class ForeignArray:
    """Another library's array, valid while `keeper` lives. An unknown element type is bytes."""

    stream: int | None = None  # the owner's, if the array names it
    ordinal: int | None = None  # None where any device can use the memory
    read_only = False
    layout: tuple[Sequence[int], Sequence[int] | None, int]  # shape, strides, and an element's size

    def __init__(
        self, keeper: object, address: int, dtype: DType | None, shape: Sequence[int], nbytes: int
    ) -> None:
        self.keeper, self.address, self.nbytes = keeper, address, nbytes
        self.dtype, self.shape = (dtype, shape) if dtype else (BYTE, [nbytes])
        self.element_trait = dtype.trait if dtype else OTHER_ELEMENTS

    def as_address(self) -> Address:
        address, traits = self.address if self.nbytes else 0, READ_ONLY * self.read_only
        traits |= self.element_trait
        return Address(address, traits, self.nbytes, self.layout, self.dtype.records)


def through_interface(array: Any) -> ForeignArray | None:
    """The array as its CUDA array interface describes it. None if DLPack has to be used."""
    has_dlpack = hasattr(array, "__dlpack__")
    try:
        interface: dict[str, Any] = array.__cuda_array_interface__
    except AttributeError:
        if has_dlpack:
            return None
        raise _not_on_device(array) from None
    except Exception:  # such as for an element type that the interface cannot spell
        if has_dlpack and dlpack.SUPPORTED:
            return None
        raise
    # Before version 3 the interface says nothing of streams, and JAX gives such a version.
    if has_dlpack and dlpack.SUPPORTED and "stream" not in interface:
        return None
    return _described(array, interface)


def in_pinned_memory(array: Any) -> tuple[ForeignArray, PinnedMemory] | None:
    """A NumPy array that is a view of a HostBuffer, and the HostBuffer's memory."""
    if not issubclass(type(array), getattr(sys.modules.get("numpy"), "ndarray", ())):
        return None
    interface = array.__array_interface__
    if not (pinned := PinnedMemory.around(interface["data"][0], 0)):
        return None
    refuse_mask(array, "the array")
    return _described(array, interface), pinned


def _not_on_device(array: object) -> TypeError:
    return TypeError(
        f"this {type(array).__name__} is not device memory; "
        "device.array and device.upload copy host memory there"
    )


def _described(array: object, interface: dict[str, Any]) -> ForeignArray:
    try:
        shape = [to_size(length, "shape") for length in interface["shape"]]
        typestr, (address, read_only) = interface["typestr"], interface["data"]
        itemsize = int(typestr[2:].partition("[")[0]) * (4 if typestr[1] == "U" else 1)
        address = to_address(address, "data") if type(address) is not int else address
        stream = interface.get("stream")
        stream = stream if stream is None or stream == 1 else to_address(stream, "stream")
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(f"its __cuda_array_interface__ is malformed: {error!r}") from None
    if interface.get("mask") is not None:
        raise ValueError("the array has a mask, which would be lost")
    if stream == 0:
        raise ValueError("its __cuda_array_interface__ names stream 0, which the protocol forbids")
    dtype = BY_TYPESTR.get(typestr.lstrip("<|="))
    described = ForeignArray(array, address, dtype, shape, itemsize * math.prod(shape))
    described.stream, described.read_only = stream, bool(read_only)
    described.layout = shape, interface.get("strides"), itemsize
    if typestr[1] == "V":  # records, raw bytes with "|", or a float that NumPy lacks with "<"
        trait = DTYPES["bfloat16"].trait if typestr == "<V2" else OTHER_ELEMENTS * ("<" in typestr)
        described.dtype = bytes_of(array, trait, interface.get("descr"))
        described.element_trait = described.dtype.held
    described.ordinal = _device_of(address) if address and device_count() > 1 else None
    return described


def _device_of(address: int) -> int | None:
    questions = [
        constants.CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        constants.CU_POINTER_ATTRIBUTE_IS_MANAGED,
        constants.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ]
    try:
        kind, managed, ordinal = driver.cuPointerGetAttributes(questions, address)
    except CudaError:  # the producer vouches for an address that the driver does not know
        return None
    return int(ordinal) if kind == constants.CU_MEMORYTYPE_DEVICE and not managed else None


def dlpack_ordinal(array: Any) -> int | None:
    device_type, ordinal = array.__dlpack_device__()
    if device_type not in (dlpack.CUDA, dlpack.MANAGED):
        raise _not_on_device(array)
    return int(ordinal) if device_type == dlpack.CUDA else None


def through_dlpack(array: Any, stream: int) -> ForeignArray:
    """The array as DLPack describes it. The producer makes `stream` wait for its work."""
    dlpack.require_cpython()
    keeper = dlpack.Import(array, stream)
    tensor = keeper.tensor
    shape = tensor.shape[: tensor.ndim] if tensor.ndim else []
    dtype = _BY_DLPACK_TYPE.get((tensor.code, tensor.bits * tensor.lanes))
    described = ForeignArray(
        keeper,
        (tensor.data or 0) + tensor.byte_offset,
        dtype if tensor.lanes == 1 else None,
        shape,
        (math.prod(shape) * tensor.bits * tensor.lanes + 7) // 8,
    )
    described.ordinal = tensor.device_id if tensor.device_type == dlpack.CUDA else None
    described.read_only = keeper.read_only
    described.layout = shape, tensor.strides[: tensor.ndim] if tensor.strides else None, 1
    return described

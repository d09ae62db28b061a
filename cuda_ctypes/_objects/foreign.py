"""Other libraries' device arrays, through the CUDA array interface or DLPack."""

from __future__ import annotations

from .._support.errors import CudaError
from .._support.values import to_address
from ..cu11.checked import driver
from . import dlpack
from .context import context_of, device_count
from .dtypes import BY_TYPESTR, BYTE, DTYPES
from .queues import LEGACY
from .sizes import product, require_contiguous, to_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .context import Context
    from .dtypes import DType

_DLPACK_CUDA, _DLPACK_MANAGED = 2, 13
_BY_DLPACK_TYPE = {(dtype.dlpack_code, 8 * dtype.size): dtype for dtype in DTYPES.values()}
_POINTER_MEMORY_TYPE, _POINTER_IS_MANAGED, _POINTER_DEVICE = 2, 8, 9
_DEVICE_MEMORY = 2


class ForeignArray:
    """Valid while `owner` lives. An element type that we do not know is taken as bytes."""

    stream: int | None = None  # the producer's, where ordering the two is left to us
    ordinal: int | None = None  # None where any device can use the memory
    read_only = False

    def __init__(
        self, owner: object, address: int, dtype: DType | None, shape: Sequence[int], nbytes: int
    ) -> None:
        self.owner, self.address, self.nbytes = owner, address, nbytes
        self.dtype, self.shape = (dtype, shape) if dtype else (BYTE, [nbytes])


def borrow_array(
    array: Any, context: Context, stream: int | None, anywhere: bool = False
) -> ForeignArray:
    """`stream` will use the array, in `context`. With None, the order is left alone."""
    interface = _interface_to_use(array)
    described = None if interface is None else _through_interface(array, interface)
    ordinal = described.ordinal if described else _dlpack_ordinal(array)
    if ordinal is None or ordinal == context.ordinal:
        return described or _through_dlpack(array, stream)
    if not anywhere:
        context.require_reachable(ordinal)
    # The protocols' streams are those of the array's device, so the host does the waiting.
    with context_of(ordinal):
        borrowed = described or _through_dlpack(array, stream and LEGACY)
        if stream:
            driver.cuStreamSynchronize(borrowed.stream or LEGACY)
    borrowed.stream = None
    return borrowed


def _interface_to_use(array: Any) -> dict[str, Any] | None:
    """None where DLPack is the better way, or the only one."""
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
    # Before version 3, where PyTorch's stands, the interface says nothing of streams.
    return None if has_dlpack and dlpack.SUPPORTED and "stream" not in interface else interface


def _not_on_device(array: object) -> TypeError:
    return TypeError(
        f"this {type(array).__name__} is not device memory; device.upload copies host memory there"
    )


def _through_interface(array: object, interface: dict[str, Any]) -> ForeignArray:
    try:
        shape = [to_size(length, "shape") for length in interface["shape"]]
        typestr, (address, read_only) = interface["typestr"], interface["data"]
        itemsize = int(typestr[2:].partition("[")[0]) * (4 if typestr[1] == "U" else 1)
        address = to_address(address, "data") if type(address) is not int else address
    except (KeyError, TypeError, ValueError) as error:
        raise TypeError(f"its __cuda_array_interface__ is malformed: {error!r}") from None
    if interface.get("mask") is not None:
        raise ValueError("the array has a mask, which would be lost")
    if interface.get("stream") == 0:
        raise ValueError("its __cuda_array_interface__ names stream 0, which the protocol forbids")
    require_contiguous(shape, interface.get("strides"), itemsize)
    dtype = BY_TYPESTR.get(typestr.lstrip("<|="))
    borrowed = ForeignArray(array, address, dtype, shape, itemsize * product(shape))
    borrowed.stream, borrowed.read_only = interface.get("stream"), bool(read_only)
    borrowed.ordinal = _home_of(address) if address and device_count() > 1 else None
    return borrowed


def _home_of(address: int) -> int | None:
    questions = [_POINTER_MEMORY_TYPE, _POINTER_IS_MANAGED, _POINTER_DEVICE]
    try:
        kind, managed, ordinal = driver.cuPointerGetAttributes(questions, address)
    except CudaError:  # the producer vouches for an address that the driver does not know
        return None
    return int(ordinal) if kind == _DEVICE_MEMORY and not managed else None


def _dlpack_ordinal(array: Any) -> int | None:
    device_type, ordinal = array.__dlpack_device__()
    if device_type not in (_DLPACK_CUDA, _DLPACK_MANAGED):
        raise _not_on_device(array)
    return int(ordinal) if device_type == _DLPACK_CUDA else None


def _through_dlpack(array: Any, stream: int | None) -> ForeignArray:
    dlpack.require_cpython()
    owner = dlpack.Import(array, stream or dlpack.NO_SYNCHRONIZATION)
    tensor = owner.tensor
    shape = tensor.shape[: tensor.ndim] if tensor.ndim else []
    try:
        require_contiguous(shape, tensor.strides[: tensor.ndim] if tensor.strides else None, 1)
    except ValueError:
        owner.close()
        raise
    dtype = _BY_DLPACK_TYPE.get((tensor.code, tensor.bits * tensor.lanes))
    borrowed = ForeignArray(
        owner,
        (tensor.data or 0) + tensor.byte_offset,
        dtype if tensor.lanes == 1 else None,
        shape,
        (product(shape) * tensor.bits * tensor.lanes + 7) // 8,
    )
    borrowed.ordinal = tensor.device_id if tensor.device_type == _DLPACK_CUDA else None
    borrowed.read_only = owner.read_only
    return borrowed

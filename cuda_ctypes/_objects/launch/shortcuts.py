"""How a quick launch takes an argument that is neither a Buffer nor a plain number.

`shortcuts[type(value)](value, slot, used, owner, strided)` adds to `used`, which starts with the
module, the resources that the kernel will use. It gives what to pack, and the stream that owns the
foreign arrays so far. It raises any exception to send the launch the careful way.
"""

from __future__ import annotations

import ctypes
import sys

from ..._lifetime import calls, constants
from ..._lifetime.gpus import device_count
from ..._support.conversions import wide
from ..arguments.kinds import is_array
from ..base import is_our_argument
from ..dtypes import BY_TYPESTR, DTYPES, OTHER_ELEMENTS, READ_ONLY, find_dtype
from ..interop.pytorch import autograd_is_off
from ..sizes import require_contiguous

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from ..._lifetime.resources import Resource
    from ..arguments.slots import Slot

    Owner = int | None
    Used = list[Resource]
    Taken = tuple[object, Owner]

# An owner's stream is its number, or one of these. None means that there is no foreign array.
NO_STREAM, PYTORCH = 0, -1
_MOST_TYPES = 256
_VALUES = int, float, complex, bytes, tuple, list, dict, type(None)
_BY_TYPESTR = {dtype.typestr: dtype for dtype in BY_TYPESTR.values()}
_COMPLEX = DTYPES["complex64"].trait | DTYPES["complex128"].trait
_tensor_traits: dict[object, int] = {}
tensor_types: set[type] = set()
_Ordinal = ctypes.c_int * 1


class _Needs:
    """Stands in for the Work that `_as_argument` is given."""

    def __init__(self, used: Used) -> None:
        self.ledger = used[0].ledger
        self.use = self.use_memory = used.append


def _at_ours(value: Any, slot: Slot, used: Used, owner: Owner, _: bool) -> Taken:
    return slot.convert(value._as_argument(slot.parameter, _Needs(used))), owner


def _at_value(value: Any, slot: Slot, used: Used, owner: Owner, _: bool) -> Taken:
    return slot.convert(value), owner


def _at_tensor(tensor: Any, slot: Slot, used: Used, owner: Owner, strided: bool) -> Taken:
    """PyTorch's own methods take a fiftieth of the time of either protocol.

    The quick launch has the same test in line, for the types that have passed here.
    """
    if (traits := _tensor_traits.get(tensor.dtype)) is None:
        dtype = find_dtype(tensor.dtype)
        traits = _tensor_traits[tensor.dtype] = dtype.trait if dtype else OTHER_ELEMENTS
    if (
        (owner is PYTORCH or owner is None)
        and slot.takes_memory
        and not traits & slot.forbidden
        and tensor.is_cuda
        and tensor.get_device() == used[0].ledger.ordinal
        and (tensor.is_contiguous() or strided)
        and (not tensor.requires_grad or autograd_is_off())
        and not (traits & _COMPLEX and tensor.is_conj())
        and (address := tensor.data_ptr())
        and not address % slot.alignment
    ):
        if not traits & _COMPLEX and len(tensor_types) < _MOST_TYPES:
            tensor_types.add(type(tensor))
            slot.tensor_dtypes.add(tensor.dtype)
        return address, PYTORCH
    raise ValueError


def _at_any(array: Any, slot: Slot, used: Used, owner: Owner, strided: bool) -> Taken:
    if not (slot.takes_memory or slot.parameter._takes_memory):  # such as a struct
        return slot.convert(array), owner
    try:
        interface = array.__cuda_array_interface__
    except AttributeError:
        if is_array(array):
            raise
        return slot.convert(array), owner
    address, read_only = interface["data"]
    dtype, shape = _BY_TYPESTR[interface["typestr"]], interface["shape"]
    if "stream" in interface:
        if (stream := interface["stream"]) is None:
            stream = NO_STREAM
        elif type(stream) is not int or stream <= 0:
            raise ValueError
    elif hasattr(array, "__dlpack__"):
        raise ValueError
    else:
        stream = NO_STREAM
    if (
        (owner is not None and owner != stream)
        or not slot.takes_memory
        or slot.forbidden & (dtype.trait | READ_ONLY if read_only else dtype.trait)
        or type(address) is not int
        or address % slot.alignment
        or type(shape) is not tuple
        or 0 in shape
        or interface.get("mask") is not None
    ):
        raise ValueError
    if (strides := interface.get("strides")) is not None and not strided:
        require_contiguous(shape, strides, dtype.size)
    if _has_peers:
        found = _Ordinal()
        if _ask(found, _WHICH_DEVICE, wide(address)) or found[0] != used[0].ledger.ordinal:
            raise ValueError
    return address, stream


class _Shortcuts(dict[type, "Callable[..., Taken]"]):
    def __missing__(self, kind: type) -> Callable[..., Taken]:
        global _has_peers, _ask
        if len(self) > _MOST_TYPES:
            self.clear()
        shortcut: Callable[..., Taken] = _at_any
        numpy_scalar = getattr(sys.modules.get("numpy"), "generic", ())
        if is_our_argument(kind):
            shortcut = _at_ours
        elif issubclass(kind, getattr(sys.modules.get("torch"), "Tensor", ())):
            shortcut = _at_tensor
        elif issubclass(kind, (*_VALUES, numpy_scalar)):
            shortcut = _at_value
        else:
            _has_peers, _ask = device_count() > 1, calls.cuPointerGetAttribute
        return self.setdefault(kind, shortcut)


_has_peers = False
_ask: Any = None
_WHICH_DEVICE = constants.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL
shortcuts = _Shortcuts()

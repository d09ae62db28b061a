"""Descriptors for the Tensor Memory Accelerator (TMA) of sm_90 and later."""

from __future__ import annotations

import ctypes

from ..._support.conversions import wide
from ...cu12 import driver as newer
from ..attributes import architecture, choose, compute_capability
from ..base import OnDevice, public
from ..sizes import c_strides, to_shape

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..._lifetime.work import Work
    from ..hints import DeviceBuffer, Dimensions
    from ..parameters import Parameter

_MOST_AXES, _LONGEST_AXIS, _LONGEST_BOX, _LONGEST_STEP, _ALIGNMENT = 5, 2**31, 256, 8, 16
_SWIZZLES = {None: "NONE", 32: "32B", 64: "64B", 128: "128B"}
_PROMOTIONS = {None: "NONE", 64: "L2_64B", 128: "L2_128B", 256: "L2_256B"}
_FILLS = {"zero": "NONE", "nan": "NAN_REQUEST_ZERO_FMA"}
_FLOATS = ("float16", "float32", "float64", "bfloat16")


@public
class TensorMap(OnDevice):
    """What `Buffer.tensor_map` gives: an argument for a `const __grid_constant__ CUtensorMap`.

    It keeps its array open, and closes with it. `bytes(tensor_map)` is the descriptor itself.
    """

    _descriptor: bytes
    _details: str

    def __init__(self) -> None:
        raise TypeError("a TensorMap is made by `array.tensor_map(box=...)`")

    def __bytes__(self) -> bytes:
        self._open().expose()
        return self._descriptor

    def __repr__(self) -> str:
        return self._describe(self._details)

    def _as_argument(self, parameter: Parameter, work: Work) -> object:
        if parameter.size != len(self._descriptor):
            raise TypeError(
                f"a TensorMap is a struct of {len(self._descriptor)} bytes; for a pointer to one, "
                "pass device.upload(bytes(tensor_map))"
            )
        work.ledger.require_reachable(self._open().ledger)
        work.use_memory(self._resource)
        return self._descriptor


def tensor_map(
    array: DeviceBuffer,
    box: Dimensions,
    swizzle: int | None,
    element_strides: Dimensions | None,
    l2_promotion: int | None,
    fill: str,
) -> TensorMap:
    memory, lengths = array._open(), to_shape(box, "box")
    steps = to_shape(
        [1] * len(lengths) if element_strides is None else element_strides, "element_strides"
    )
    options = [
        newer.CU_TENSOR_MAP_INTERLEAVE_NONE,
        getattr(newer, f"CU_TENSOR_MAP_SWIZZLE_{choose('swizzle', swizzle, _SWIZZLES)}"),
        getattr(
            newer, f"CU_TENSOR_MAP_L2_PROMOTION_{choose('l2_promotion', l2_promotion, _PROMOTIONS)}"
        ),
        getattr(newer, f"CU_TENSOR_MAP_FLOAT_OOB_FILL_{choose('fill', fill, _FILLS)}"),
    ]
    _check_array(array)
    _check_box(array, lengths, steps, swizzle)
    if fill == "nan" and array.dtype not in _FLOATS:
        raise ValueError(f"fill='nan' is for {', '.join(_FLOATS)}, not {array.dtype}")
    if compute_capability(device := memory.ledger.device) < (9, 0):
        raise ValueError(f"TMA needs sm_90 or later, and this device is {architecture(device)}")
    descriptor, size = newer.CUtensorMap(), array._dtype.size
    # The driver counts axes from the innermost, whose stride it leaves out. The spare 0 is for
    # one axis, where it still wants a pointer.
    sizes = [array.shape[::-1], [*c_strides(array.shape, size)[-2::-1], 0]]
    axes = [(ctypes.c_uint64 * len(each))(*each) for each in sizes]
    axes += [(ctypes.c_uint32 * len(each))(*each[::-1]) for each in (lengths, steps)]  # type: ignore[misc]
    head = descriptor, _data_type(array), len(lengths), wide(array._address)
    newer.check(memory.call(newer.cuTensorMapEncodeTiled, *head, *axes, *options))
    made = TensorMap.__new__(TensorMap)
    made._resource, made._lifeline, made._descriptor = memory, array._lifeline, bytes(descriptor)
    made._details = f"of {array.dtype}{list(array.shape)} in boxes of {list(lengths)}"
    return made


def _data_type(array: DeviceBuffer) -> int:
    """A copy needs only the size, so a type that TMA lacks goes as unsigned integers."""
    same_size = getattr(newer, f"CU_TENSOR_MAP_DATA_TYPE_UINT{8 * array._dtype.size}")
    return int(getattr(newer, f"CU_TENSOR_MAP_DATA_TYPE_{array.dtype.upper()}", same_size))


def _check_array(array: DeviceBuffer) -> None:
    shape, size = array.shape, array._dtype.size
    if size > 8:
        raise TypeError(f"TMA has no element type of the size of {array.dtype}")
    if not 1 <= len(shape) <= _MOST_AXES:
        raise ValueError(f"a tensor map has 1 to {_MOST_AXES} axes, and this array {len(shape)}")
    if not all(1 <= length <= _LONGEST_AXIS for length in shape):
        raise ValueError(f"each axis must have 1 to 2**31 elements, and the shape is {shape}")
    if array._address % _ALIGNMENT:
        raise ValueError(
            f"the address must be aligned to {_ALIGNMENT} bytes, and it is {array._address:#x}"
        )
    if len(shape) > 1 and shape[-1] * size % _ALIGNMENT:
        raise ValueError(
            f"the stride between rows must be a multiple of {_ALIGNMENT} bytes, and rows of "
            f"{shape[-1]} {array.dtype} make it {shape[-1] * size}: pad the last axis"
        )


def _check_box(
    array: DeviceBuffer, box: Sequence[int], steps: Sequence[int], swizzle: int | None
) -> None:
    for label, values, most in [
        ("box", box, _LONGEST_BOX),
        ("element_strides", steps, _LONGEST_STEP),
    ]:
        if len(values) != len(array.shape):
            raise ValueError(f"{label} {values} needs one number for each axis of {array.shape}")
        if not all(1 <= value <= most for value in values):
            raise ValueError(f"each number of {label} must be from 1 to {most}, not {values}")
    if steps[-1] != 1:
        raise ValueError("the last of element_strides must be 1: TMA cannot step along that axis")
    row = box[-1] * array._dtype.size
    facts = f"and {box[-1]} {array.dtype} are {row}"
    if row % _ALIGNMENT:
        raise ValueError(f"the box's last axis must be a multiple of {_ALIGNMENT} bytes, {facts}")
    if swizzle and row > swizzle:
        raise ValueError(f"the box's last axis must fit in the swizzle's {swizzle} bytes, {facts}")

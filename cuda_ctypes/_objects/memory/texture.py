"""Textures: read-only arrays that the hardware samples."""

from __future__ import annotations

import ctypes

from ..._lifetime import calls, constants
from ..._lifetime.gpus import ledger_of
from ..._lifetime.resources import Resource, StallingResource
from ...cu11.checked import driver
from ..attributes import choose, device_attribute
from ..base import Closable, public
from .awaited import perform_now
from .elements import to_elements
from .host_data import host_memory

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from ..._lifetime.work import Work
    from ..dtypes import DType
    from ..hints import AnyDevice
    from ..parameters import Parameter

_FORMATS = {f"int{bits}": f"SIGNED_INT{bits}" for bits in (8, 16, 32)}
_FORMATS |= {f"uint{bits}": f"UNSIGNED_INT{bits}" for bits in (8, 16, 32)}
_FORMATS |= {"float16": "HALF", "float32": "FLOAT"}
_ADDRESS_MODES = {mode: mode.upper() for mode in ("clamp", "border", "wrap", "mirror")}
_FILTERS = {"point": "POINT", "linear": "LINEAR"}
_EXTENTS = ("WIDTH", "HEIGHT", "DEPTH")


@public
class Texture(Closable):
    """A copy of a host array of one to three axes, and an argument for a `cudaTextureObject_t`.

    The array's last axis is x. With 2 or 4 `channels`, one more axis at the end holds them.
    `address_mode` is "clamp", "border", "wrap" or "mirror", or one of them for each axis. `filter`
    is "point" or "linear". `normalized` coordinates run from 0 to 1. `as_float` reads 8-bit and
    16-bit integers as fractions of their range.
    """

    def __init__(
        self,
        data: object,
        device: AnyDevice = None,
        *,
        dtype: object = None,
        channels: int = 1,
        address_mode: str | Sequence[str] = "clamp",
        filter: str = "point",
        normalized: bool = False,
        as_float: bool = False,
        border_color: Sequence[float] = (0, 0, 0, 0),
    ) -> None:
        elements, self._dtype, self._shape = to_elements(data, dtype)
        ledger = ledger_of(device)
        extents = _extents(self._shape, channels, ledger.device)
        layout = _layout(self._dtype, channels, extents)
        sampling = _sampling(self._dtype, filter, normalized, as_float)
        sampling.addressMode[:] = _address_modes(address_mode, len(extents), normalized)
        if not hasattr(border_color, "__len__") or len(border_color) != 4:
            raise ValueError("border_color must be four numbers, one for each channel")
        sampling.borderColor[:] = border_color
        address, nbytes, _, pinned, _pin = host_memory(elements, "data")
        ledger.allocator.make_room(may_stall=True)
        array = ledger.allocator.retrying(nbytes, ledger.run, driver.cuArray3DCreate, layout)
        storage = StallingResource(ledger, "the Texture", array, driver.cuArrayDestroy, nbytes)
        self._own(Resource(ledger, "the Texture", None, driver.cuTexObjectDestroy, nbytes))
        try:
            self._resource.hold(storage)
            copy = ctypes.byref(_upload(address, array, extents, channels * self._dtype.size))
            perform_now(ledger, [pinned] if pinned else [], calls.cuMemcpy3DAsync, [copy])
            source = driver.CUDA_RESOURCE_DESC(resType=constants.CU_RESOURCE_TYPE_ARRAY)
            source.res.array.hArray = array
            self._resource.handle = ledger.run(driver.cuTexObjectCreate, source, sampling, None)
        except BaseException:
            self._resource.abandon()  # the traceback would keep it
            raise
        finally:
            storage.abandon()

    def close(self) -> None:
        """Wait for the launches that use it, and free it. A second call does nothing."""
        super().close()
        self._release_due(may_stall=True)

    @property
    def handle(self) -> int:
        """The CUtexObject."""
        texture = self._open()
        texture.expose()
        return int(texture.handle)

    @property
    def dtype(self) -> str:
        """The name of its element type."""
        return self._dtype.name

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the array that it was made from."""
        return self._shape

    def __repr__(self) -> str:
        return self._describe(f"of {self.dtype}{list(self._shape)}")

    def _as_argument(self, parameter: Parameter, work: Work) -> object:
        if not parameter._takes_memory or parameter.type == "ptr":
            raise TypeError("a Texture is for a cudaTextureObject_t, which is a 64-bit integer")
        texture = self._open()
        if texture.ledger is not work.ledger:
            texture.ledger.require_alive()
            raise work.ledger.wrong_device("Texture", texture.ledger.ordinal)
        work.use(texture)
        return texture.handle


def _extents(shape: tuple[int, ...], channels: int, device: int) -> tuple[int, ...]:
    """The texture's width, then its height and its depth if it has them."""
    if choose("channels", channels, {n: n for n in (1, 2, 4)}) > 1 and shape[-1:] != (channels,):
        raise ValueError(f"the last axis must hold the {channels} channels; the shape is {shape}")
    extents = (shape[:-1] if channels > 1 else shape)[::-1]
    if not 1 <= len(extents) <= 3:
        raise ValueError(f"a texture has one to three axes besides its channels, not {shape}")
    for name, length in zip(_EXTENTS, extents):
        most = device_attribute(device, f"MAXIMUM_TEXTURE{len(extents)}D_{name}")
        if not 1 <= length <= most:
            raise ValueError(
                f"a {len(extents)}-D texture's {name.lower()} is from 1 to {most}, not {length}"
            )
    return extents


def _layout(dtype: DType, channels: int, extents: tuple[int, ...]) -> Any:
    if dtype.name not in _FORMATS:
        raise TypeError(
            f"a texture holds {', '.join(_FORMATS)}, not {dtype.name}: dtype= converts the data"
        )
    elements = getattr(constants, f"CU_AD_FORMAT_{_FORMATS[dtype.name]}")
    width, height, depth = [*extents, 0, 0][:3]
    return driver.CUDA_ARRAY3D_DESCRIPTOR(width, height, depth, elements, channels)


def _sampling(dtype: DType, filter: str, normalized: bool, as_float: bool) -> Any:
    mode = getattr(constants, f"CU_TR_FILTER_MODE_{choose('filter', filter, _FILTERS)}")
    flags = constants.CU_TRSF_NORMALIZED_COORDINATES if normalized else 0
    if dtype.kind != "f":
        if (as_float or filter == "linear") and dtype.size == 4:
            raise ValueError(f"{dtype.name} can be neither filtered nor read as floats")
        if filter == "linear" and not as_float:
            raise ValueError(f"filter='linear' gives floats, so {dtype.name} needs as_float=True")
        flags |= 0 if as_float else constants.CU_TRSF_READ_AS_INTEGER
    return driver.CUDA_TEXTURE_DESC(filterMode=mode, flags=flags)


def _address_modes(given: Any, axes: int, normalized: bool) -> list[int]:
    modes = list(given) if isinstance(given, (list, tuple)) else [given] * axes
    if len(modes) != axes:
        raise ValueError(f"address_mode has {len(modes)} modes, and the texture {axes} axes")
    names = [choose("address_mode", mode, _ADDRESS_MODES) for mode in modes[::-1]]
    if not normalized and {"WRAP", "MIRROR"} & set(names):
        raise ValueError("'wrap' and 'mirror' need normalized=True, or the hardware would clamp")
    names += ["CLAMP"] * (3 - axes)
    return [getattr(constants, f"CU_TR_ADDRESS_MODE_{name}") for name in names]


def _upload(address: int, array: driver.CUarray, extents: tuple[int, ...], texel: int) -> Any:
    width, height, depth = [*extents, 1, 1][:3]
    copy = driver.CUDA_MEMCPY3D(WidthInBytes=width * texel, Height=height, Depth=depth)
    copy.srcMemoryType, copy.srcHost = constants.CU_MEMORYTYPE_HOST, address
    copy.srcPitch, copy.srcHeight = width * texel, height
    copy.dstMemoryType, copy.dstArray = constants.CU_MEMORYTYPE_ARRAY, array
    return copy

"""Textures and tensor maps as the driver gets them. tests/gpu has kernels that read them."""

import itertools
import struct
from array import array

import pytest

import ptx
from cuda_ctypes import CudaError, Device, TensorMap
from cuda_ctypes.cu13 import driver as raw

from .kit import HEADER, Echo, address, collect

TAKES_MAP = HEADER + ".visible .entry k(.param .align 64 .b8 map[128]) { ret; }"


@pytest.mark.parametrize(
    ("shape", "channels", "extents"),
    [
        ((6,), 1, [6, 0, 0]),
        ((2, 3), 1, [3, 2, 0]),
        ((1, 2, 3), 1, [3, 2, 1]),
        ((3, 2), 2, [3, 0, 0]),
        ((1, 2, 3, 4), 4, [3, 2, 1]),
    ],
)
def test_the_last_axis_is_x(device, stand_in, shape, channels, extents):
    values = array("f", range(len(list(itertools.product(*map(range, shape))))))
    texture = device.texture(memoryview(values).cast("B").cast("f", shape), channels=channels)
    (made,) = stand_in.textures()
    assert (made["extents"], made["channels"]) == (extents, channels)
    assert (made["format"], made["data"]) == (raw.CU_AD_FORMAT_FLOAT, values.tobytes().hex())
    assert (texture.shape, texture.dtype) == (shape, "float32")


def test_the_options_reach_the_driver(device, stand_in):
    modes = {"address_mode": ("mirror", "border"), "border_color": (0.5, 0, 0, 0)}
    device.texture([[1]], dtype="uint8", filter="linear", normalized=True, as_float=True, **modes)
    device.texture([1], dtype="int16")
    first, second = stand_in.textures()
    assert first["modes"][:2] == [raw.CU_TR_ADDRESS_MODE_BORDER, raw.CU_TR_ADDRESS_MODE_MIRROR]
    assert (first["filter"], first["border"]) == (raw.CU_TR_FILTER_MODE_LINEAR, 0.5)
    assert first["flags"] == raw.CU_TRSF_NORMALIZED_COORDINATES
    assert (second["modes"][0], second["filter"]) == (raw.CU_TR_ADDRESS_MODE_CLAMP, 0)
    assert second["flags"] == raw.CU_TRSF_READ_AS_INTEGER
    assert second["format"] == raw.CU_AD_FORMAT_SIGNED_INT16


@pytest.mark.parametrize(
    ("data", "options", "error", "words"),
    [
        ([1.0], {"dtype": None}, TypeError, "not float64: dtype="),
        (1, {}, ValueError, "one to three axes"),
        ([[[[1]]]], {}, ValueError, "one to three axes"),
        ([], {}, ValueError, "width is from 1 to"),
        (range(200_000), {}, ValueError, "width is from 1 to"),
        ([[1, 2, 3]], {"channels": 3}, ValueError, "channels must be one of 1, 2, 4"),
        ([[1, 2, 3]], {"channels": 2}, ValueError, "last axis"),
        ([1], {"address_mode": "wrap"}, ValueError, "normalized=True"),
        ([1], {"address_mode": "repeat"}, ValueError, "'wrap'"),
        ([1], {"address_mode": ["clamp"] * 2}, ValueError, "2 modes"),
        ([1], {"filter": "cubic"}, ValueError, "'linear'"),
        ([1], {"dtype": "uint8", "filter": "linear"}, ValueError, "as_float=True"),
        ([1], {"dtype": "int32", "as_float": True}, ValueError, "int32"),
        ([1], {"border_color": (1,)}, ValueError, "four numbers"),
    ],
)
def test_a_wrong_texture(device, data, options, error, words):
    with pytest.raises(error, match=words):
        device.texture(data, **{"dtype": "float32", **options})


@pytest.mark.parametrize("function", ["cuArray3DCreate", "cuMemcpy3DAsync", "cuTexObjectCreate"])
def test_a_failure_leaks_nothing(device, stand_in, function):
    stand_in.fail(function, 1)
    with pytest.raises(CudaError, match=function):
        device.texture([1], dtype="float32")


@pytest.mark.runs_kernels
def test_a_texture_is_an_argument_and_outlives_its_launch(device, controls):
    echo, texture = Echo(device, controls, ".u64 {}"), device.texture([1], dtype="float32")
    assert address(echo(texture)[0]) == texture.handle
    stream = device.stream(non_blocking=True)
    echo.kernel(device.texture([1], dtype="float32"), grid=1, block=1, stream=stream)
    collect()
    go = echo.kernel.bind(texture, grid=1, block=1, stream=stream)
    go(), go()
    texture.close()
    with pytest.raises(ValueError, match="Texture is closed"):
        go()
    for declaration in (".u32 {}", ".u64 .ptr .global .align 4 {}"):
        with pytest.raises(TypeError, match="cudaTextureObject_t"):
            Echo(device, controls, declaration)(device.texture([1], dtype="float32"))


def test_a_texture_of_another_device_is_refused(device, stand_in):
    with pytest.raises(ValueError, match="Texture is on device 1"):
        Echo(device, stand_in, ".u64 {}")(Device(1).texture([1], dtype="float32"))


@pytest.fixture
def hopper(device):
    if device.compute_capability < (9, 0):
        pytest.skip("needs sm_90")
    return device


def fields(tensor_map):
    """Of the stand-in's descriptor."""
    found = struct.unpack_from("<10Q5H10B", bytes(tensor_map))
    rank = found[20]
    axes = [list(found[at : at + rank - (at == 6)]) for at in (1, 6, 10, 15)]
    return found[0], *axes, *found[21:]


def test_a_tensor_map_counts_axes_from_the_last(device, stand_in):
    x = device.empty((3, 5, 64), "bfloat16")[1:]
    options = {"swizzle": 64, "element_strides": (1, 2, 1), "l2_promotion": 128, "fill": "nan"}
    assert fields(x.tensor_map(box=(1, 4, 32), **options)) == (
        *(x.ptr, [64, 5, 2], [128, 640], [32, 4, 1], [1, 2, 1]),
        *(raw.CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, raw.CU_TENSOR_MAP_SWIZZLE_64B),
        *(raw.CU_TENSOR_MAP_L2_PROMOTION_L2_128B, 1),
    )
    flat = device.empty(5, "int16")
    uint16 = raw.CU_TENSOR_MAP_DATA_TYPE_UINT16
    assert fields(flat.tensor_map(8)) == (flat.ptr, [5], [], [8], [1], uint16, 0, 0, 0)


@pytest.mark.parametrize(
    ("shape", "box", "options", "words"),
    [
        ((), (), {}, "1 to 5 axes"),
        ((1,) * 5 + (4,), (1,) * 5 + (4,), {}, "1 to 5 axes"),
        ((0, 4), (1, 4), {}, "1 to 2\\*\\*31"),
        ((8, 6), (4, 4), {}, "stride between rows must be a multiple of 16 bytes.* 24"),
        ((8, 8), (4,), {}, "one number for each axis"),
        ((8, 8), (0, 4), {}, "from 1 to 256"),
        ((8, 8), (257, 4), {}, "from 1 to 256"),
        ((8, 8), (4, 6), {}, "last axis must be a multiple of 16 bytes.* 24"),
        ((8, 64), (4, 64), {"swizzle": 128}, "swizzle's 128 bytes.* 256"),
        ((8, 8), (4, 4), {"swizzle": 16}, "swizzle must be one of None, 32"),
        ((8, 8), (4, 4), {"element_strides": (9, 1)}, "from 1 to 8"),
        ((8, 8), (4, 4), {"element_strides": (1, 2)}, "last of element_strides"),
        ((8, 8), (4, 4), {"fill": "nan"}, "not int32"),
    ],
)
def test_a_wrong_tensor_map_names_its_rule(hopper, shape, box, options, words):
    with pytest.raises(ValueError, match=words):
        hopper.empty(shape, "int32").tensor_map(box, **options)


def test_what_passes_our_rules_passes_the_drivers(hopper):
    accepted, whole = 0, hopper.alloc(4096)
    for name, offset, row, inner, swizzle in itertools.product(
        ["uint8", "float16", "float32", "int64"], [0, 8, 16], [24, 32], [8, 16, 48], [None, 32, 128]
    ):
        size = whole.view(name).nbytes // len(whole.view(name))
        x = whole[offset : offset + 2 * row * size].view(name, (2, row))
        try:
            accepted += isinstance(x.tensor_map((2, inner), swizzle=swizzle), TensorMap)
        except ValueError as refusal:
            assert "must" in str(refusal)
    assert 50 < accepted < 150


def test_a_tensor_map_is_an_argument_that_stands_for_its_array(hopper, controls):
    kernel, stream = ptx.load(TAKES_MAP, hopper)["k"], hopper.stream(non_blocking=True)
    for _ in range(2):
        kernel(hopper.empty(8, "int32").tensor_map(4), grid=1, block=1, stream=stream)
        collect()
    x = hopper.empty(8, "int32")
    go = kernel.bind(tiles := x.tensor_map(4), grid=1, block=1, stream=stream)
    go(), go()
    assert not controls or controls.launches()[-1]["arguments"] == [bytes(tiles)]
    with pytest.raises(TypeError, match="upload"):
        Echo(hopper, controls, ".u64 {}")(tiles)
    x.close()
    with pytest.raises(ValueError, match="closed"):
        go()

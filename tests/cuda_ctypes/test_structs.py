"""Structs as values."""

import copy
import ctypes
import gc
import importlib
import pickle
import pydoc
import random
from array import array
from collections.abc import Hashable

import pytest

from cuda_ctypes.cu11 import runtime as runtime11
from cuda_ctypes.cu12 import driver as driver12
from cuda_ctypes.cu13 import driver, runtime
from tests.support.building import fresh


def test_a_descriptor_is_equal_ordered_and_hashable():
    kind = driver.CUDA_ARRAY3D_DESCRIPTOR_st
    assert kind is driver.CUDA_ARRAY3D_DESCRIPTOR
    assert [name for name, _ in kind._fields_] == [
        "Width",
        "Height",
        "Depth",
        "Format",
        "NumChannels",
        "Flags",
    ]
    one = kind(Width=4, Height=9, Format=driver.CU_AD_FORMAT_FLOAT)
    assert one == kind(4, 9, 0, 0x20) != kind()
    assert kind() < one < kind(Width=5) <= kind(Width=5)
    assert {one: "found"}[copy.copy(one)] == "found"
    assert "Width=4, Height=9, Depth=0, Format=CU_AD_FORMAT_FLOAT" in repr(one)


def test_a_texture_reference_is_equal_and_ordered_but_not_hashable():
    kind = runtime11.textureReference
    one = kind(addressMode=[runtime11.cudaAddressModeClamp] * 3, mipmapLevelBias=0.5)
    one.channelDesc.x = 32
    assert ctypes.sizeof(kind) == 124
    assert len(getattr(one, "__cudaReserved")) == 14
    assert one == copy.deepcopy(one)
    assert kind() < one
    assert "addressMode=[cudaAddressModeClamp, cudaAddressModeClamp, " in repr(one)
    assert not isinstance(one, Hashable)
    assert kind(mipmapLevelBias=0.0) == kind(mipmapLevelBias=-0.0)
    assert kind(mipmapLevelBias=float("nan")) != kind(mipmapLevelBias=float("nan"))


def test_padding_is_ignored_but_a_union_compares_by_bytes():
    dirty = driver.CUlaunchConfig()
    ctypes.memset(ctypes.addressof(dirty) + 28, 0xFF, 4)
    assert dirty == driver.CUlaunchConfig()
    assert hash(dirty) == hash(driver.CUlaunchConfig())
    value = driver.CUlaunchAttributeValue
    assert value(cooperative=1) == value(priority=1) != value(priority=2)


def test_different_structs_are_unequal_and_unordered():
    assert runtime.uint3(1, 2, 3) != runtime.dim3(1, 2, 3)
    with pytest.raises(TypeError):
        assert runtime.uint3() < runtime.dim3()


@pytest.mark.parametrize(
    "kind", [driver.CUlaunchConfig, driver.CUlaunchAttributeValue, driver.CUuuid, runtime.float4]
)
def test_a_misspelt_field_raises(kind):
    with pytest.raises(TypeError, match="no field 'prioritee'"):
        kind(prioritee=1)
    with pytest.raises(AttributeError, match="prioritee"):
        kind().prioritee = 1


@pytest.mark.parametrize(
    ("kind", "field", "value"),
    [
        (driver.CUlaunchConfig, "gridDimX", 2**32 + 1),
        (driver.CUlaunchConfig, "gridDimX", -(2**31) - 1),
        (driver.CUlaunchConfig, "hStream", 2**64),
        (driver.CUlaunchAttribute, "id", 2**32),
        (driver.CUDA_MEMCPY2D, "srcHost", 2**64),
        (driver.CUDA_MEMCPY2D, "Height", 2**64),
        (driver.CUlaunchAttributeValue, "clusterDim", (1, 2**32, 1)),
        (runtime.char1, "x", 256),
        (runtime.float1, "x", 1e39),
        (runtime.cudaDeviceProp, "maxGridSize", [1, 2**32, 1]),
    ],
)
def test_a_number_that_fits_neither_signed_nor_unsigned_raises(kind, field, value):
    with pytest.raises(OverflowError, match="cannot hold"):
        kind(**{field: value})
    with pytest.raises(OverflowError, match="cannot hold"):
        setattr(kind(), field, value)


def test_a_number_that_fits_either_way_is_taken():
    assert driver.CUlaunchConfig(gridDimX=-1).gridDimX == 2**32 - 1
    assert runtime.int1(2**32 - 1).x == -1
    assert runtime.float1(float("inf")).x == float("inf")


def test_a_pointer_field_takes_a_list_or_a_buffer_and_keeps_it():
    config = driver.CUlaunchConfig(attrs=[driver.CUlaunchAttribute(id=n) for n in (2, 3)])
    copying = driver.CUDA_MEMCPY2D(srcHost=bytes([1, 2]), dstHost=bytearray(b"to"))
    node = driver.CUDA_KERNEL_NODE_PARAMS(kernelParams=[ctypes.c_int(5), array("i", [6])])
    twin = copy.copy(copying)
    del copying
    gc.collect()
    overwriting = [(bytes([9, 9]), bytearray(b"no"), ctypes.c_int(9)) for _ in range(50)]
    assert (config.attrs[1].id, len(overwriting)) == (3, 50)
    assert [ctypes.string_at(each, 2) for each in (twin.srcHost, twin.dstHost)] == [b"\1\2", b"to"]
    assert [ctypes.c_int.from_address(each).value for each in node.kernelParams[:2]] == [5, 6]
    for kind, wrong in [
        (driver.CUDA_MEMCPY2D, {"dstHost": b"read-only"}),
        (driver.CUlaunchConfig, {"attrs": [1]}),
        (driver.CUlaunchConfig, {"attrs": (ctypes.c_int * 18)()}),
        (driver.CUDA_KERNEL_NODE_PARAMS, {"kernelParams": [5]}),
    ]:
        with pytest.raises(TypeError):
            kind(**wrong)


def test_a_users_subclass_may_have_attributes_of_its_own():
    class Noted(runtime.dim3):
        pass

    noted = Noted(1, 2, 3)
    noted.note = "mine"
    assert (noted.z, noted.note) == (3, "mine")


def test_too_many_values_raise():
    with pytest.raises(TypeError, match="only 4 fields"):
        runtime.float4(1, 2, 3, 4, 5)
    with pytest.raises(TypeError, match="two values for 'x'"):
        runtime.float4(1, x=2)


def test_binary_fields_keep_their_nuls_and_text_ends_at_one():
    one, other = driver.CUuuid(bytes=b"\0" + b"1" * 15), driver.CUuuid(bytes=b"\0" + b"2" * 15)
    assert one.bytes == bytes(one.bytes) == b"\0" + b"1" * 15
    assert one != other
    assert pickle.loads(pickle.dumps(one)) == one
    assert "111111" in repr(one)
    with pytest.raises(ValueError, match="16 bytes"):
        one.bytes = bytes(17)
    properties = runtime.cudaDeviceProp(name=b"GPU", luid=b"\0\1")
    assert (properties.name, properties.luid) == (b"GPU", b"\0\1" + bytes(6))


@pytest.mark.parametrize(
    ("kind", "alignment"),
    [
        (driver.CUtensorMap, 128),
        (driver12.CUtensorMap, 64),
        (runtime.float4, 16),
        (runtime.double4_32a, 32),
    ],
)
def test_over_aligned_types_are_aligned_in_memory(kind, alignment):
    makers = [
        kind,
        kind * 3,
        kind * 2 * 2,
        lambda: copy.copy(kind()),
        lambda: pickle.loads(pickle.dumps(kind())),
        lambda: kind.from_buffer_copy(bytes(256), 1),
    ]
    made = [make() for make in makers for _ in range(20)]
    assert {ctypes.addressof(each) % alignment for each in made} == {0}


def test_a_users_struct_places_a_float4_as_c_does():
    class Particle(ctypes.Structure):
        _fields_ = (("id", ctypes.c_int), ("position", runtime.float4))

    assert Particle.position.offset == 16


def test_a_copy_keeps_alive_what_it_points_to():
    config = driver.CUlaunchConfig(
        attrs=(driver.CUlaunchAttribute * 1)(driver.CUlaunchAttribute(id=2))
    )
    twin = copy.copy(config)
    config.attrs = (driver.CUlaunchAttribute * 1)()
    del config
    gc.collect()
    overwriting = [
        (driver.CUlaunchAttribute * 1)(driver.CUlaunchAttribute(id=9)) for _ in range(50)
    ]
    assert (twin.attrs[0].id, len(overwriting)) == (2, 50)


@pytest.mark.parametrize("api", ["driver", "runtime", "nvrtc"])
@pytest.mark.parametrize("pin", ["cu11", "cu12", "cu13"])
def test_every_struct_prints_copies_and_pickles_whatever_it_holds(pin, api):
    module = importlib.import_module(f"cuda_ctypes.{pin}.{api}")
    chance = random.Random(0)
    names = [
        name for name, found in module._api.declared.items() if found[0] in ("struct", "union")
    ]
    for kind in (getattr(module, name) for name in names):
        # Wild pointers, and no byte that makes a NaN or ends a text.
        value = kind.from_buffer_copy(bytes(chance.choices(range(1, 127), k=ctypes.sizeof(kind))))
        assert repr(value).startswith(kind.__name__)
        assert pickle.loads(pickle.dumps(value)) == copy.copy(value) == value != kind()


def test_an_enum_is_four_bytes_ordered_and_hashable():
    kind = runtime.cudaTextureAddressMode
    names = [f"cudaAddressMode{name}" for name in ("Wrap", "Clamp", "Mirror", "Border")]
    assert [(member.name, member) for member in kind] == list(zip(names, range(4)))
    assert ctypes.sizeof(kind.ctype) == 4
    assert runtime.cudaAddressModeWrap is kind.cudaAddressModeWrap < kind.cudaAddressModeClamp
    assert len({*kind, kind(1)}) == 4


def test_an_enum_carries_an_unknown_value():
    unknown = driver.CUresult(12345)
    assert isinstance(unknown, driver.CUresult)
    assert pickle.loads(pickle.dumps(unknown)) == unknown == 12345
    assert "12345" in repr(unknown)
    assert driver.CU_COREDUMP_LOG_ONLY == -(2**31)


def test_a_handle_is_its_address():
    stream = driver.CUstream(2**40)
    assert stream == driver.CUstream(2**40) != driver.CUevent(2**40)
    assert {stream: "found"}[pickle.loads(pickle.dumps(stream))] == "found"
    assert (int(stream), repr(stream)) == (2**40, "CUstream(0x10000000000)")
    assert (int(driver.CUstream()), bool(driver.CUstream())) == (0, False)
    assert driver.CUlaunchConfig(hStream=driver.CU_STREAM_LEGACY).hStream == driver.CUstream(1)


def test_handles_are_shared_and_structs_are_not():
    assert runtime.cudaStream_t is driver.CUstream is runtime11.cudaStream_t
    assert driver12.CUuuid is not driver.CUuuid


@pytest.mark.parametrize("name", ["cu12.driver", "cu12.checked.runtime"])
@pytest.mark.slow
def test_dir_help_and_import_star_work_without_a_library(name, monkeypatch):
    for variable in ("CUDA_CTYPES_DRIVER", "CUDA_CTYPES_RUNTIME"):
        monkeypatch.setenv(variable, "/no/such/library")
    module, names = fresh(name), {}
    exec(f"from {module.__name__} import *", names)
    assert {"check", "available", "CUuuid"} <= names.keys() - {"__builtins__"} <= set(dir(module))
    assert not {"c_int", "pointer", "to_integer"} & names.keys()
    function = names.get("cuMemAlloc") or names["cudaMalloc"]
    assert "size_t" in pydoc.render_doc(function)
    assert "CUuuid_st" in pydoc.render_doc(module)
    assert not hasattr(module, "cuNothing")

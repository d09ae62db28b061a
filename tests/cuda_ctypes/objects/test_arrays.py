"""Typed arrays. NumPy and ml_dtypes are the judges of bytes, shapes and values."""

import ctypes
import enum
import math
import random
import struct
import sys
import uuid
from array import array
from types import SimpleNamespace

import pytest

from cuda_ctypes._objects.dtypes import DTYPES
from cuda_ctypes.cu11.checked import driver

from .kit import WithInterface, collect, cpython_only, eventually

SMALL_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]
USUAL = [name for name in DTYPES if name not in SMALL_FLOATS]


@pytest.fixture
def numpy():
    return pytest.importorskip("numpy")


@pytest.fixture
def ml_dtypes():
    return pytest.importorskip("ml_dtypes")


@pytest.mark.parametrize("name", USUAL)
@pytest.mark.parametrize("values", [[[0, 1, 100], [3, 4, 5]], [1], 7, [], [[], []], [[[1], [0]]]])
def test_lists_go_there_and_back(device, numpy, name, values):
    x, expected = device.array(values, name), numpy.array(values, name)
    assert (x.dtype, x.shape, x.read()) == (name, expected.shape, expected.tobytes())
    assert repr(x.tolist()) == repr(expected.tolist())
    assert repr(x.numpy()) == repr(expected)


@pytest.mark.parametrize(
    "values", [[1, 2], [1, 2.5], [True, False], [True, 2], [1, 2j], (), range(3), 2.0, [(1, 2)]]
)
def test_a_list_gets_the_type_that_numpy_gives_it(device, numpy, values):
    assert repr(device.array(values).numpy()) == repr(numpy.array(values))


def test_a_list_may_hold_numpys_scalars_and_rows(device, numpy):
    rows = [numpy.arange(2, dtype="float32"), [numpy.float32(5), numpy.float32(6)]]
    assert repr(device.array(rows).numpy()) == repr(numpy.array(rows))


@pytest.mark.parametrize("name", USUAL)
def test_a_host_array_keeps_its_type_and_shape_however_it_lies(device, numpy, name):
    whole = numpy.arange(24).astype(name).reshape(2, 3, 4)
    swapped = whole.astype(whole.dtype.newbyteorder())
    for host in (whole, whole.T, whole[:, ::-2, 1], whole[1, 2, 3], whole[:0], swapped, swapped.T):
        back = device.array(host).numpy()
        assert (back.dtype, back.shape, back.tolist()) == (name, host.shape, host.tolist())


def test_the_standard_librarys_arrays(device):
    square = ((ctypes.c_int16 * 2) * 2)((1, 2), (3, -4))
    for host, name, values in [
        (array("f", [1.5]), "float32", [1.5]),
        (b"\1\xff", "uint8", [1, 255]),
        (square, "int16", [[1, 2], [3, -4]]),
        (memoryview(array("q", range(4)))[::2], "int64", [0, 2]),
    ]:
        x = device.array(host)
        assert (x.dtype, x.tolist()) == (name, values)


def test_a_tensor_on_the_host_keeps_even_a_type_that_numpy_lacks(device, numpy, monkeypatch):
    class Tensor:
        def __init__(self, bits, dtype):
            self.bits, self.dtype = bits, dtype

        def detach(self):
            return self

        def view(self, dtype):
            return Tensor(self.bits, dtype)

        def __array__(self):
            assert self.dtype == "torch.int16"
            return self.bits

    monkeypatch.setitem(sys.modules, "torch", SimpleNamespace(Tensor=Tensor, int16="torch.int16"))
    tensor = Tensor(numpy.array([[0x3F80, 0x4000]], "int16").T, "torch.bfloat16")
    assert [device.array(tensor, kind).tolist() for kind in (None, "float32")] == [[[1], [2]]] * 2
    with pytest.raises(TypeError, match="array takes it"):
        device.upload(tensor)


def test_a_dtype_converts_the_values(device, numpy):
    doubles = numpy.arange(6.0).reshape(2, 3).T / 3
    assert device.array(doubles, "float32").read() == doubles.astype("float32").tobytes()
    assert device.array(numpy.arange(3), "float16").tolist() == [0, 1, 2]
    assert device.array(array("d", [0.5]), "bfloat16").read() == b"\0\x3f"


def test_a_value_that_would_be_lost_is_refused(device, numpy):
    for data, name, error in [
        ([1, 300], "uint8", OverflowError),
        ([-1], "uint32", OverflowError),
        ([1e40], "float32", OverflowError),
        ([449, 465], "float8_e4m3fn", OverflowError),
        ([math.inf], "float8_e4m3fn", OverflowError),
        ([1.5], "int32", TypeError),
        (["1"], "float32", TypeError),
        ([None], None, TypeError),
        ([1j], "float64", TypeError),
        (numpy.array([2**40]), "int32", OverflowError),
        (numpy.array([-1]), "uint64", OverflowError),
        (numpy.array([2**63], "uint64"), "int64", OverflowError),
        (numpy.array([1e40]), "float32", OverflowError),
        (numpy.array([70000]), "float16", OverflowError),
        (numpy.array([1000.0]), "float8_e4m3fn", OverflowError),
        ([numpy.complex64(1j)], "float32", TypeError),
        (numpy.array([1.5]), "int32", TypeError),
        (numpy.array(["a"]), None, TypeError),
        (numpy.zeros(1, "i4,f4"), None, TypeError),
        ([[1, 2], [3]], "int32", ValueError),
        ([[1], 2], "int32", ValueError),
        ([1, [2]], "int32", ValueError),
        ("text", None, TypeError),
    ]:
        with pytest.raises(error):
            device.array(data, name)
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested"):
        device.array(endless)


def test_empty_and_zeros(device):
    dirty = device.empty((3, 4), "float32")
    assert (dirty.dtype, dirty.shape, dirty.nbytes) == ("float32", (3, 4), 48)
    dirty.fill(5)
    dirty.close()
    assert device.zeros((3, 4), "float32").tolist() == [[0] * 4] * 3
    assert [device.zeros(shape, "int8").tolist() for shape in (2, (), (2, 0))] == [
        [0, 0],
        0,
        [[], []],
    ]
    for shape, error in [(-1, ValueError), (2.0, TypeError), ((2**40, 2**40), OverflowError)]:
        with pytest.raises(error):
            device.empty(shape, "float32")


def test_closing_an_array_frees_it(device, stand_in):
    x = device.zeros(4, "int32")
    row = x[:1]
    x.close()
    assert row.closed and "memory" not in stand_in.live()


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_every_code_of_a_small_float_reads_and_writes_as_in_ml_dtypes(
    device, numpy, ml_dtypes, name
):
    size = DTYPES[name].size
    codes = numpy.arange(256**size, dtype=f"u{size}").view(name)
    with numpy.errstate(invalid="ignore"):
        expected = codes.astype("float64")
    values = device.array(codes).tolist()
    assert numpy.array_equal(values, expected, equal_nan=True)
    again = device.array(values, name).numpy()
    assert again.dtype == name
    assert again[expected == expected].tobytes() == codes[expected == expected].tobytes()
    assert numpy.isnan(again[expected != expected].astype("float32")).all()


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_rounding_is_that_of_ml_dtypes(device, numpy, ml_dtypes, name):
    generator, info = random.Random(name), ml_dtypes.finfo(name)
    exponents = range(info.minexp - info.nmant - 12, info.maxexp - 11)
    # Few bits, so that many lie half way between two codes.
    values = [
        math.ldexp(generator.randint(-1024, 1024), generator.choice(exponents)) for _ in range(4000)
    ]
    expected = numpy.array(values, "float32").astype(name)
    assert device.array(values, name).read() == expected.tobytes()


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_each_copy_takes_an_array_of_ml_dtypes(device, numpy, ml_dtypes, name):
    host = numpy.arange(6).astype(name).reshape(2, 3)
    x, back = device.upload(host), numpy.zeros_like(host)
    assert (x.dtype, x.read()) == ("uint8", host.tobytes())
    x.view(host.dtype, (2, 3)).read_into(back)
    assert back.tolist() == device.array(host.T).numpy().T.tolist() == host.tolist()
    assert device.array(host[0, 1]).tolist() == 1
    record = numpy.ones(2, [("a", name, 2), ("b", "i4")])
    assert device.upload(record).read() == record.tobytes()


def test_numpy_is_not_needed_and_not_imported(python):
    code = """
        import sys, cuda_ctypes
        x = cuda_ctypes.Device(0).array([[1.5, 2]], "bfloat16")
        print(x.tolist(), "numpy" in sys.modules)
    """
    assert python(code=code).strip() == "[[1.5, 2.0]] False"


def test_a_type_that_numpy_lacks_names_ml_dtypes(python, numpy):
    code = 'import cuda_ctypes; cuda_ctypes.Device(0).zeros(1, "bfloat16").numpy()'
    assert "ml_dtypes" in python(code=code, status=1)


def test_a_copy_between_element_types_raises(device, numpy):
    x, doubles = device.array([1, 2, 3, 4], "float32"), array("d", [1, 2])
    for copy in (
        lambda: x.write(doubles),
        lambda: x.write(numpy.zeros(4, "uint8"), stream=device.stream()),
        lambda: x.write((ctypes.c_int * 2)()),
        lambda: x.write(numpy.zeros(1, "f4,f4")),
        lambda: x.view("int32").write(array("I", [3])),
        lambda: x.read_into(doubles),
        lambda: x.copy_from(device.array(doubles)),
        lambda: x.copy_from(device.zeros(4, "uint8")),
        lambda: x.view("float64").copy_from(WithInterface(device.alloc(16))),
    ):
        with pytest.raises(TypeError, match=r"cannot copy .* into "):
            copy()
    assert x.tolist() == [1, 2, 3, 4]


def test_plain_bytes_go_anywhere(device):
    x, packed, host = device.zeros(2, "int32"), struct.pack("ii", 1, 2), device.alloc_host(8)
    host.memory[:] = packed
    as_bytes = memoryview(array("i", [1, 2])).cast("B")
    chars = ctypes.create_string_buffer(packed, 8)
    for data in (packed, bytearray(packed), as_bytes, chars, host, host.memory) * 2:
        x.fill(0)
        x.write(data)
        assert x.tolist() == [1, 2]
    x.copy_from(device.upload(array("I", [3])))
    (plain := device.alloc(8)).copy_from(x)
    plain.read_into(target := array("i", [0, 0]))
    assert list(target) == [3, 2]


def test_another_byte_order_and_a_mask_are_never_dropped(device, numpy):
    x, swapped = device.zeros(2, "float32"), numpy.array([1, 2], ">f4")
    masked = numpy.ma.array([1, 2], "float32", mask=[0, 1])
    for _ in range(2):  # the second time, NumPy's arrays have been seen
        for copy in (x.write, x.read_into, device.upload):
            with pytest.raises(TypeError, match="big-endian"):
                copy(swapped)
            with pytest.raises(TypeError, match="mask"):
                copy(masked)
        x.write(swapped.astype("<f4"))
    for data in (masked, [masked], [1.0, numpy.ma.masked]):
        with pytest.raises(TypeError, match="mask"):
            device.array(data)


class Colour(enum.IntEnum):
    RED = 2**53 + 1


def random_value(numpy, generator, kinds):
    kind, number = generator.choice(kinds), generator.randrange(100)
    if kind in (Colour, "large", "negative"):
        return {Colour: Colour.RED, "large": 2**63 + 1, "negative": -(2**62) - 1}[kind]
    if kind is numpy.longlong:
        number += 2**60
    return numpy.array(kind(number)) if generator.random() < 0.2 else kind(number)


@pytest.mark.parametrize("seed", range(4))
def test_random_lists_get_the_type_and_the_values_that_numpy_gives(device, numpy, seed):
    generator = random.Random(seed)
    kinds = [bool, int, float, complex, Colour, "large", "negative", numpy.longlong]
    kinds += [numpy.ulonglong, numpy.intc, *(numpy.dtype(name).type for name in USUAL)]
    for _ in range(150):
        chosen = generator.sample(kinds, generator.randint(1, 2))
        data = [[random_value(numpy, generator, chosen) for _ in range(3)] for _ in range(2)]
        data = generator.choice([data, data[0], data[0][0], tuple(map(numpy.array, data))])
        x, expected = device.array(data), numpy.array(data)
        assert (x.dtype, x.shape) == (expected.dtype.name, expected.shape), data
        assert x.read() == expected.tobytes(), data


@pytest.mark.parametrize("name", ["float16", "float32", *SMALL_FLOATS])
@pytest.mark.parametrize("has_ml_dtypes", [True, False])
def test_numpy_converts_whole_arrays(device, numpy, ml_dtypes, monkeypatch, name, has_ml_dtypes):
    source = numpy.random.default_rng(0).normal(size=(70_000, 2)).astype("float32")[:, 0]
    source[40_000:40_003] = numpy.nan, 2**-130, 0 if "e4m3" in name else -numpy.inf
    expected, too_large = source.astype(name), numpy.append(source, [1e300])
    if not has_ml_dtypes:
        monkeypatch.delitem(sys.modules, "ml_dtypes")
    with monkeypatch.context() as patch:
        if has_ml_dtypes or "float8" not in name:
            patch.setattr(type(DTYPES[name]), "pack_all", None)  # which goes value by value
        assert device.array(source, name).read() == expected.tobytes()
    with pytest.raises(OverflowError, match=r"1e\+300"):
        device.array(too_large[-2:], name)


def test_numpy_converts_lists_of_its_rows_and_complex_numbers(device, numpy, monkeypatch):
    matrix = numpy.arange(12.0).reshape(4, 3) / 3
    waves = (matrix + 1j * matrix[::-1]).T
    with monkeypatch.context() as patch:
        patch.setattr(type(DTYPES["bool"]), "pack_all", None)  # which goes value by value
        for data, name in [
            *[(list(matrix), name) for name in (None, "float16", "complex64", "bool")],
            ([tuple(matrix[:2]), list(matrix[2:])], "float32"),
            ([matrix[0], numpy.arange(3)], None),
            (list(matrix[0]), "float32"),
            *[(each, "complex64") for each in (waves, waves.astype(">c16"), list(waves))],
            (waves.astype("complex64"), "complex128"),
        ]:
            assert repr(device.array(data, name).numpy()) == repr(numpy.array(data, name))
    large = [numpy.array([2**62 + 1]), numpy.array([2**62 + 1], "uint64")]
    assert device.array(large, "int64").tolist() == [[2**62 + 1]] * 2
    for data, name, error in [
        (numpy.array([1e300j]), "complex64", OverflowError),
        ([numpy.array([300])], "uint8", OverflowError),
        (list(matrix), "int32", TypeError),
        ([matrix[0], matrix[0, :2]], None, ValueError),
    ]:
        with pytest.raises(error):
            device.array(data, name)


def test_a_row_in_pinned_memory_is_waited_for(device, numpy):
    host, stream = device.alloc_host(8), device.stream(non_blocking=True)
    rows = list(numpy.frombuffer(host.memory, "int32").reshape(2, 1))
    host.memory[:] = bytes(8)
    device.array([1, 2], "int32").read_into(host, stream=stream)
    assert device.array(rows).tolist() == [[1], [2]]


@pytest.mark.parametrize(
    "key", [1, -1, (1, 2), (1, -1, 3), (0, slice(1, None)), (slice(1, 2), slice(None)), ()]
)
def test_indexing_is_numpys(device, numpy, key):
    expected = numpy.arange(24, dtype="int16").reshape(2, 3, 4)
    x = device.array(expected)
    assert (x[key].shape, x[key].tolist()) == (expected[key].shape, expected[key].tolist())
    assert [row.tolist() for row in x[numpy.int8(0)]] == expected[0].tolist()
    assert x.view("int32", (-1, 2)).shape == (6, 2)
    with pytest.raises(ValueError, match="contiguous"):
        x[:, 1]
    with pytest.raises(TypeError, match=r"numpy\(\)"):
        numpy.asarray(x)


@cpython_only
@pytest.mark.parametrize("shape", [(2, 3), (), (0,)])
def test_dlpack_copies_to_the_host_on_request(device, shape):
    numpy = pytest.importorskip("numpy", "2.1")
    expected = numpy.arange(math.prod(shape), dtype="float32").reshape(shape) + 1
    with device.array(expected) as x:
        copy = numpy.from_dlpack(x, device="cpu")
        with pytest.raises(BufferError, match="copy"):
            numpy.from_dlpack(x, device="cpu", copy=False)
    collect()
    assert (copy.dtype, copy.tolist()) == (expected.dtype, expected.tolist())


def test_python_objects_are_refused_at_any_depth(device, numpy):
    class Hidden(ctypes.Union):
        _fields_ = (("number", ctypes.c_int64), ("thing", ctypes.py_object * 1))

    deep = numpy.zeros(1, [("a", "i8"), ("b", [("c", [("d", "O", 2)])])])
    target = device.alloc(32)
    for data in (numpy.array([None]), deep, deep[0], memoryview(deep), (Hidden * 2)()):
        for copy in (device.upload, device.array, target.write, target[:8].read_into):
            with pytest.raises(TypeError, match="Python objects"):
                copy(data)
    assert device.upload(numpy.ones(1, [("O", "u1"), ("aOb", "u1")])).read() == b"\1\1"


class Lender:
    def __init__(self, device, log):
        self.device, self.log = device, log
        with device:
            self.address = driver.cuMemAlloc(64)

    def __del__(self):
        self.log.append("gone")


def test_an_address_is_borrowed_and_its_owner_kept_for_its_work(device):
    log, stream = [], device.stream(non_blocking=True)
    lender = Lender(device, log)
    address, x = lender.address, device.borrow(lender.address + 16, 8, owner=lender)
    del lender
    collect()
    x.view("int32").fill(7, stream=stream)
    assert (x.ptr, x.nbytes, log) == (address + 16, 8, [])
    del x
    stream.synchronize()
    assert eventually(lambda: log)
    assert device.borrow(address=address, nbytes=64)[16:24].view("int32").tolist() == [7, 7]
    with device:
        driver.cuMemFree(address)


def test_an_address_that_is_known_to_be_wrong_is_refused(device):
    x = device.alloc(2**21)
    for arguments, error, words in [
        ((x.ptr + 8, 2**21), ValueError, "allocation ends"),
        ((0, 8), ValueError, "no 8 bytes"),
        ((x.ptr,), TypeError, "size"),
        ((x.ptr, -1), ValueError, "nbytes"),
        ((-8, 8), OverflowError, "address"),
        ((b"12345678", 8), TypeError, "address"),
    ]:
        with pytest.raises(error, match=words):
            device.borrow(*arguments)


def test_another_devices_address_is_refused(python, no_gpu):
    code = """
        from cuda_ctypes import Device
        x = Device(1).alloc(8)
        Device(0).borrow(x.ptr, 8)
    """
    assert "memory is on device 1" in python(code=code, status=1)


def test_a_device_tells_its_uuid_and_pci_address(device):
    assert uuid.UUID(device.uuid).bytes == bytes(driver.cuDeviceGetUuid_v2(device.handle))
    assert str(uuid.UUID(device.uuid)) == device.uuid
    assert int(device.pci_bus_id.split(":")[1], 16) == device.attribute("pci_bus_id")

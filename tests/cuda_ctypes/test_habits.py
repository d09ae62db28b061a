"""What programs do that were written for hand-written ctypes, cuda-bindings or pynvml."""

import ctypes
import itertools
import pickle
import sys
import uuid
from ctypes import POINTER, byref, c_int, c_uint64, c_void_p

import pytest

from cuda_ctypes._support import parameters
from cuda_ctypes.driver import CUdeviceptr, CUstream
from tests.support.building import python, sibling

BIG = 2**40
EDGES = 0, 7, 8, 15, 16, 31, 32, 63, 64  # the bits of the integer types, with a sign and without


@pytest.fixture
def raw(echo):
    return sibling(echo.driver, "driver")


class OwnStream(c_void_p):
    pass


class Wrapper:
    def __init__(self, value):
        self._as_parameter_ = value


def test_a_raw_call_takes_a_plain_pointer_for_a_handle_but_no_other_handle(raw, echo):
    for given in (c_void_p(BIG), OwnStream(BIG), Wrapper(c_void_p(BIG)), BIG, raw.CUstream(BIG)):
        echo.seen[0] = 0
        raw.cuStreamQuery(given)
        assert echo.seen[0] == BIG
    for given in (raw.CUevent(1), Wrapper(raw.CUevent(1)), 1.0):
        with pytest.raises(ctypes.ArgumentError):
            raw.cuStreamQuery(given)


def test_a_raw_call_writes_a_handle_to_a_plain_pointer(raw):
    for kind in (c_void_p, OwnStream, raw.CUstream):
        for pointing in (byref, ctypes.pointer):
            raw.cuStreamCreate(pointing(stream := kind()), 0)
            assert stream.value == BIG
    raw.cuStreamCreate(streams := (c_void_p * 1)(), 0)
    assert streams[0] == BIG
    for given in (byref(raw.CUevent()), (raw.CUevent * 1)(), byref(c_int()), c_void_p()):
        with pytest.raises(ctypes.ArgumentError):
            raw.cuStreamCreate(given, 0)


def test_a_raw_call_takes_plain_types_for_a_device_address_and_an_enum(raw, echo):
    for kind in (c_void_p, c_uint64, raw.CUdeviceptr):
        raw.cuMemAlloc(byref(address := kind()), 8)
        raw.cuMemsetD8(address, 0, 8)
        assert echo.seen[0] == address.value == 2**63
    echo["capturing"] = 1
    raw.cuStreamIsCapturing(None, byref(status := c_int()))
    assert status.value == 1
    # Python 3.9 takes whatever has `__int__` for an integer.
    for given in [b"bytes", *[raw.CUstream(8)] * (sys.version_info >= (3, 10))]:
        with pytest.raises(ctypes.ArgumentError):
            raw.cuMemsetD8(given, 0, 8)
    with pytest.raises(ctypes.ArgumentError):
        raw.cuMemAlloc(byref(c_int()), 8)


def test_a_raw_call_writes_a_text_or_an_address_to_any_pointer(raw, echo):
    raw.cuGetErrorString(1, byref(text := POINTER(ctypes.c_char)()))
    assert ctypes.string_at(text) == b"its description"
    runtime = sibling(raw, "cu13.runtime")
    assert runtime.cudaMallocManaged(byref(POINTER(ctypes.c_float)()), 8, 1) == 0
    with pytest.raises(ctypes.ArgumentError):
        runtime.cudaMallocManaged(byref(ctypes.c_double()), 8, 1)


def test_a_checked_call_takes_the_handles_of_hand_written_bindings(echo):
    class Empty(ctypes.Structure):
        _fields_ = ()

    for given in (OwnStream(BIG), ctypes.cast(BIG, POINTER(Empty))):
        echo.seen[0] = 0
        echo.driver.cuStreamQuery(given)
        assert echo.seen[0] == BIG


def test_handles_and_integers_are_made_and_read_as_in_cuda_bindings(raw):
    for kind in (raw.CUstream, raw.CUdeviceptr, raw.CUdevice, raw.cuuint64_t, raw.CUtexObject):
        made = [kind(5), kind(init_value=5), kind(kind(5)), kind(c_void_p(5))]
        assert ([*map(int, made)], int(kind())) == ([5] * 4, 0)
        assert pickle.loads(pickle.dumps(kind(5))).value == 5
        with pytest.raises(TypeError):
            kind(value=5)
    assert raw.CUstream(raw.CU_STREAM_LEGACY) == raw.CU_STREAM_LEGACY
    with pytest.raises(TypeError, match="CUevent is not a CUstream"):
        raw.CUstream(raw.CUevent(1))


def test_an_integer_typedef_still_works_as_its_ctypes_type(raw):
    class Own(ctypes.Structure):
        _fields_ = (("one", raw.CUdeviceptr), ("two", raw.CUdeviceptr * 2))

    own = Own(c_uint64(1), (2, raw.CUdeviceptr(3)))
    assert (own.one, own.two[:], ctypes.pointer(raw.CUdeviceptr(4))[0]) == (1, [2, 3], 4)
    assert isinstance(raw.CUdeviceptr(), c_uint64)
    assert pickle.loads(pickle.dumps(raw.CUdeviceptr)) is raw.CUdeviceptr
    assert raw.CUDA_MEMCPY2D(srcDevice=raw.CUdeviceptr(BIG)).srcDevice == BIG
    for given in (addresses := (raw.CUdeviceptr * 1)(7), ctypes.pointer(raw.CUdeviceptr(7))):
        assert raw.CUDA_MEMCPY_BATCH_NODE_PARAMS(dsts=given).dsts[0] == addresses[0]


def test_a_uuid_converts_and_stays_a_view(raw):
    wanted = uuid.UUID(int=2**100 + 5)
    ours = raw.CUuuid(wanted.bytes)
    assert uuid.UUID(bytes=ours.bytes) == wanted
    assert (ours.bytes.hex(), pickle.loads(pickle.dumps(ours.bytes))) == (wanted.hex, wanted.bytes)
    ours.bytes[15] = 6
    assert uuid.UUID(bytes=ours.bytes).int == wanted.int + 1


def test_zero_is_a_null_pointer_and_parameters_may_come_with_their_types(echo):
    driver = echo.driver
    for given in (((BIG, 5), (c_void_p, c_int)), ((c_uint64(BIG), 5), (None, c_int))):
        echo.seen[0] = 0
        driver.cuLaunchKernelEx(0, 1, given, extra=0)
        assert echo.seen[:2] == [BIG, 5]
    for error, given in [
        (OverflowError, ((1, BIG), (c_void_p, c_int))),
        (TypeError, ((1, 1), (c_void_p, None))),
        (ValueError, ((1, 1), (c_void_p,))),
    ]:
        with pytest.raises(error, match="kernelParams"):
            driver.cuLaunchKernelEx(0, 1, given, 0)
    driver.cuGraphAddDependencies(1, [2, 3], [4, 5], edgeData=0)
    assert echo.seen[:] == [3, 4, 0, 2]


def test_each_status_has_a_class_that_all_pins_share(echo):
    errors, oldest = echo.driver.errors, sibling(echo.driver, "cu11.driver")
    echo["status"] = 1
    with pytest.raises(errors.CUDA_ERROR_INVALID_VALUE) as raised:
        echo.driver.cuMemAlloc(8)
    assert isinstance(raised.value, RuntimeError)
    assert not isinstance(raised.value, errors.CUDA_ERROR_NOT_SUPPORTED)
    with pytest.raises(errors.CUDA_ERROR_INVALID_VALUE):
        oldest.check(1)
    assert issubclass(errors.CUDA_ERROR_OUT_OF_MEMORY, echo.errors.OutOfMemoryError)
    assert "cudaErrorNotReady" in dir(echo.runtime.errors)
    assert not hasattr(errors, "CUDA_SUCCESS")
    with pytest.raises(AttributeError, match="this module's `errors`"):
        sibling(oldest, "checked.nvml").NVMLError_NotSupported  # noqa: B018
    assert not hasattr(sibling(oldest, "checked.nccl").errors, "ncclInProgress")


def test_an_error_of_a_status_loads_in_a_new_process():
    raising = """
import itertools
import pickle
from cuda_ctypes import nvml
try:
    nvml.check(nvml.NVML_ERROR_NOT_SUPPORTED)
except RuntimeError as error:
    print([pickle.dumps(each, n) for each in (error, type(error)) for n in (2, 5)])
"""
    loading = f"""
import itertools
import pickle
*errors, kind, same = map(pickle.loads, {python(raising)})
from cuda_ctypes.checked import nvml
assert kind is same is nvml.errors.NVML_ERROR_NOT_SUPPORTED
print(*{{(type(each) is kind, int(each.code), str(each)[:28]) for each in errors}})
"""
    assert python(loading) == "(True, 3, 'NVML_ERROR_NOT_SUPPORTED (3)')"


def test_a_sticky_error_blames_earlier_work_and_names_the_switch(echo, monkeypatch):
    echo["status"] = 700
    for switch, is_named in (("", True), ("1", False)):
        monkeypatch.setenv("CUDA_CTYPES_DEBUG", switch)
        for call in (echo.driver.cuMemAlloc, echo.runtime.cudaFree):
            with pytest.raises(RuntimeError, match="Earlier work") as raised:
                call(8)
            assert ("CUDA_CTYPES_DEBUG=1" in str(raised.value)) == is_named


@pytest.mark.skipif(sys.implementation.name != "cpython", reason="PyPy runs no __del__ at exit")
def test_a_destructor_can_clean_up_while_python_exits(echo_library):
    code = """
from cuda_ctypes.checked import driver
class Owner:
    def __del__(self, driver=driver, print=print):
        print(driver.cuLinkDestroy(8), driver.cuMemcpyDtoH(bytearray(8), 8, 8))
driver.cuDriverGetVersion()
owner = Owner()
"""
    assert python(code, CUDA_CTYPES_DRIVER=echo_library) == "None None"


def test_the_quick_way_for_values_and_types_agrees_with_the_plain_one():
    names = "byte ubyte short ushort int uint long ulong longlong size_t float double void_p bool"
    kinds = [getattr(ctypes, f"c_{name}") for name in names.split()]
    kinds += [CUdeviceptr, CUstream, ctypes.c_char_p, c_int * 2, POINTER(c_int), None]
    values = [sign * 2**bits - less for sign in (1, -1) for bits in EDGES for less in (0, 1)]
    values += [0.5, 1e39, -1e39, float("inf"), 10**400, True, None, c_int(3)]
    taken = 0
    for kind, value in itertools.product(kinds, values):
        if quick := parameters._typed_numbers((value,), (kind,)):
            plain = parameters._typed_values((value,), (kind,), "label")
            assert (type(quick[0]), bytes(quick[0])) == (kind, bytes(plain[0]))
            taken += 1
    assert taken > 200
    assert parameters._typed_numbers((1, 2), (c_int,)) is None


def test_numpys_scalars_go_with_their_types():
    numpy = pytest.importorskip("numpy")
    for name in ("bool", "int8", "uint16", "int32", "uint64", "float32", "float64"):
        value = numpy.dtype(name).type(1)
        array = parameters.to_parameters(((value,), (numpy.ctypeslib.as_ctypes_type(name),)), "p")
        assert ctypes.string_at(array[0], value.nbytes) == value.tobytes()


def test_an_array_in_fortrans_order_is_told_to_pass_its_transpose(echo):
    numpy = pytest.importorskip("numpy")
    with pytest.raises(ValueError, match="transpose"):
        echo.driver.cuMemcpyHtoD(BIG, numpy.zeros((2, 3), order="F"), 48)

"""What checked calls take, refuse, return and raise."""

import ctypes
import mmap
import os
import pickle
import re
import sys
import threading
from array import array
from collections import deque
from pathlib import Path

import pytest

from tests.support.building import sibling

MISTAKES = {
    TypeError: [
        "cuMemAlloc(1.5)",
        "cuMemAlloc('8')",
        "cuMemAlloc()",
        "cuMemAlloc(8, 8)",
        "cuMemAlloc(None)",
        "cuCtxSetLimit(0.0, 1)",
        "cuParamSetf(1, 0, '1')",
        "cuStreamQuery(CUevent(1))",
        "cuStreamQuery(1.0)",
        "cuMemcpyHtoD(bytearray(8), b'12345678', 8)",
        "cuMemcpyHtoD(1, 'text', 4)",
        "cuMemcpyDtoH(bytes(8), 1, 8)",
        "cuMemcpyDtoH(memoryview(bytearray(8)).toreadonly(), 1, 8)",
        "cudaFree(bytearray(8))",
        "cudaMemcpy(bytearray(8), 1, 8, cudaMemcpyHostToDevice)",
        "cuModuleLoad(5)",
        "cuGraphAddDependencies(1, 2, 3, None)",
        "cuGraphAddDependencies(1, [CUstream(2)], [3], None)",
        "cuLaunchKernelEx(CUlaunchAttribute(), 1, None, None)",
        "cuLaunchHostFunc(0, 'not callable')",
        "cuMemcpyDtoH(c_char_p(b'12345678'), 1, 8)",
        "cuMemcpyDtoH(cast(c_char_p(b'12345678'), c_void_p), 1, 8)",
        "cuLaunchKernelEx(CUlaunchConfig(), 1, [5], None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 1, [c_uint(), 2**46], None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 1, [None], None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 1, 5, None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 77, [c_void_p()], None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 77, (c_void_p * 1)(), None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 1, None, [1, bytes(8), 2, 8, 0])",
        "cuLinkCreate([5, 6], [bytes(8), 8])",
        "cuLinkCreate([5, 6], [bytearray(8), bytearray(8)])",
    ],
    OverflowError: [
        "cuMemAlloc(-1)",
        "cuMemAlloc(2**64)",
        "cuDeviceGet(2**31)",
        "cuDeviceGet(-2**31 - 1)",
        "cuMemsetD8(1, 256, 1)",
        "cuCtxSetLimit(2**32, 1)",
        "cuParamSetf(1, 0, 1e39)",
        "cuStreamQuery(-1)",
        "cuMemcpyHtoD(1, 2**64, 0)",
    ],
    ValueError: [
        "cuMemcpyHtoD(1, bytes(8), 9)",
        "cuMemcpyDtoH(bytearray(8), 1, 9)",
        "cuMemcpyHtoD(1, memoryview(bytes(8))[::2], 4)",
        "cudaMemcpy2D(bytearray(11), 8, 1, 8, 4, 2, cudaMemcpyDeviceToHost)",
        "cuModuleLoad('a\\0b')",
        "cuGraphAddDependencies(1, [2, 3], [4], None)",
        "cuMemcpyDtoH(byref(c_uint()), 1, 8)",
        "cuMemcpyDtoH(byref((c_uint * 4)(), 12), 1, 8)",
        "cuMemcpyDtoH(pointer(c_uint()), 1, 8)",
        "cuMemcpyDtoH(cast((c_uint * 1)(), c_void_p), 1, 8)",
        "cuMemcpyDtoH(byref(c_uint.from_buffer(bytearray(7))), 1, 8)",
        "cuMemcpyHtoD(1, c_char_p(b'abc'), 8)",
        "cuLaunchKernelEx(CUlaunchConfig(), 77, [c_uint(), c_uint()], None)",
        "cuLaunchKernelEx(CUlaunchConfig(), 1, None, [1, bytes(8), 2, c_size_t(9), 0])",
        "cuLinkCreate([5, 6], [bytearray(8), 65536])",
        "cuLinkCreate([4, 3], [c_uint(16), bytearray(8)])",
        "cuLinkCreate([17, 19], [(c_void_p * 1)(), 2])",
        "cuMemGetLocationInfo(1, 2**40, 0, 0)",
    ],
}


@pytest.mark.parametrize(
    ("error", "call"), [(error, call) for error in MISTAKES for call in MISTAKES[error]]
)
def test_a_mistake_is_caught_before_the_call(echo, error, call):
    module = echo.runtime if call.startswith("cuda") else echo.driver
    if sys.implementation.name != "cpython" and re.search(r"byref|pointer|cast|c_char_p", call):
        pytest.skip("only CPython tells what a ctypes pointer points into")
    names = {
        name: getattr(home, name)
        for name in compile(call, "", "eval").co_names
        for home in (module, ctypes)
        if hasattr(home, name)
    }
    with pytest.raises(error, match=call.partition("(")[0]):
        eval(call, names)
    assert echo["calls"] == 0


def test_numbers_arrive_whole(echo):
    assert echo.driver.cuMemAlloc(bytesize=2**64 - 1) == 2**63
    assert echo.seen[0] == 2**64 - 1
    echo.driver.cuDeviceGet(-(2**31))
    assert echo.seen[0] == 2**64 - 2**31
    echo.driver.cuMemsetD8(echo.driver.CUdeviceptr(2**40), 255, True)
    assert echo.seen[:3] == [2**40, 255, 1]
    echo.driver.cuParamSetf(1, 0, 21)
    assert echo.seen[0] == 42


def test_several_outputs_are_a_named_tuple(echo):
    info = echo.driver.cuMemGetInfo()
    assert (info.free, info.total) == info == pickle.loads(pickle.dumps(info)) == (1, 2)


def test_a_handle_is_a_handle_an_address_or_none(echo):
    for given in (echo.driver.CUstream(2**40), 2**40, ctypes.c_void_p(2**40), 0, None):
        echo.driver.cuStreamQuery(given)
        assert echo.seen[0] == (2**40 if given else 0)


def test_cpp_defaults_are_defaults(echo):
    echo.runtime.cudaMemcpyAsync(1, 2, 3, 3, stream=9)
    assert echo.seen[0] == 9
    echo.runtime.cudaMemcpyAsync(1, 2, 3, 3)
    assert echo.seen[0] == 0


def test_host_memory_is_any_buffer_and_is_not_copied(echo):
    for memory in (bytearray(8), array("i", [0, 0]), mmap.mmap(-1, 8), (ctypes.c_int * 2)()):
        echo.driver.cuMemcpyDtoH(memory, 1, 8)
        assert bytes(memory) == b"\7" * 8
        written = echo.seen[0]
        echo.driver.cuMemcpyHtoD(1, memoryview(memory).cast("B").toreadonly()[2:], 6)
        assert echo.seen[1:3] == [written + 2, 7]
    echo.driver.cuMemcpyHtoD(1, b"abc", 2)
    assert echo.seen[2] == ord("b")
    echo.driver.cuMemcpyHtoD(1, bytearray(), 0)
    echo.runtime.cudaMemcpy2D(bytearray(12), 8, 1, 8, 4, 2, echo.runtime.cudaMemcpyDeviceToHost)


def test_a_pointer_may_reach_to_the_end_of_what_it_points_into(echo):
    numbers, data = (ctypes.c_int * 4)(), bytearray(16)
    for given in (
        ctypes.byref(numbers, 8),
        ctypes.byref(ctypes.c_char.from_buffer(data, 8)),
        ctypes.byref(ctypes.c_char.from_buffer(numbers, 8)),
        ctypes.byref(ctypes.c_char.from_address(ctypes.addressof(numbers))),
        ctypes.cast(numbers, ctypes.c_char_p),
        ctypes.cast(numbers, ctypes.POINTER(ctypes.c_int)),
    ):
        echo.driver.cuMemcpyDtoH(given, 1, 8)
    assert bytes(numbers) == b"\7" * 16
    assert data == bytes(8) + b"\7" * 8


def test_an_options_number_may_be_a_ctypes_one(echo):
    for kind in (ctypes.c_uint, ctypes.c_size_t, ctypes.c_void_p):
        echo.driver.cuLinkCreate([6, 5], [kind(16), bytearray(16)])
        assert echo.seen[0] == 16


class PeerNumber:
    """As cuda-bindings' CUdeviceptr and CUdevice, which have no `__index__`."""

    def __int__(self):
        return 9

    def getPtr(self):
        return 0


def test_a_device_pointer_may_be_a_c_void_p_or_cuda_bindings(echo):
    for given in (ctypes.c_void_p(9), PeerNumber()):
        echo.driver.cuMemsetD8(given, 0, 1)
        assert echo.seen[0] == 9
        echo.runtime.cudaFree(given)
        assert echo.seen[0] == 9
    echo.driver.cuStreamQuery(PeerNumber())
    assert echo.seen[0] == 9


def test_a_handle_is_destroyed_once(echo):
    state = echo.driver.cuLinkCreate([0, 1], [1, 1])
    echo.driver.cuLinkDestroy(state)
    with pytest.raises(ValueError, match=r"cuLinkDestroy\(state\) has been destroyed already"):
        echo.driver.cuLinkDestroy(state)
    assert echo.driver.cuLinkDestroy(echo.driver.cuLinkCreate([0, 1], [1, 1])) is None


def test_each_call_goes_as_it_is_documented(echo):
    d = echo.driver
    for strides in ([], None):
        d.cuTensorMapEncodeTiled(0, 8, [64], strides, [8], [1], 0, 0, 0, 0)
        assert echo.seen[0] == 1 and echo.seen[1]
    groups = [d.CU_DEV_SM_RESOURCE_GROUP_PARAMS()]
    assert d.cuDevSmResourceSplit(None, 0, groups, result=None, remainder=None) == (None, None)
    assert (echo.seen[:3], groups[0].smCount) == ([0, 1, 0], 12)
    assert len(d.cuDevSmResourceSplit(None, 0, groups).result) == 1
    echo.runtime.cudaMallocManaged(8)
    assert echo.seen[:2] == [8, echo.runtime.cudaMemAttachGlobal]


def test_a_name_that_only_older_pins_have_says_so(echo):
    for module in (echo.driver, echo.errors.driver):
        with pytest.raises(
            AttributeError, match=r"cuda_ctypes\.cu12 and cuda_ctypes\.cu11 have it"
        ):
            module.cuCtxCreate_v2  # noqa: B018
    with pytest.raises(AttributeError, match=r"cuda_ctypes\.cu11 have it"):
        echo.runtime.textureReference  # noqa: B018


def test_numpy(echo):
    numpy = pytest.importorskip("numpy")
    matrix = numpy.zeros((2, 4), numpy.uint8)
    echo.driver.cuMemcpyDtoH(matrix, numpy.uint64(1), numpy.int32(8))
    assert matrix.sum() == 56
    matrix.flags.writeable = False
    echo.driver.cuMemcpyHtoD(1, matrix, 8)
    assert echo.seen[1] == matrix.ctypes.data
    with pytest.raises(ValueError, match="contiguous"):
        echo.driver.cuMemcpyHtoD(1, matrix.T, 8)
    with pytest.raises(TypeError, match="scalar"):
        echo.driver.cuMemcpyHtoD(1, numpy.uint64(4096), 8)
    with pytest.raises(TypeError, match="integer"):
        echo.driver.cuMemAlloc(numpy.float32(8))


def test_text_and_images_end_in_a_nul(echo):
    echo.driver.cuModuleLoad(Path("é.ptx"))
    assert echo.seen[0] == 6
    for image in ("abc", b"abc", bytearray(b"abc\0"), memoryview(b"abcdef")[:3]):
        echo.driver.cuModuleLoadData(image)
        assert echo.seen[0] == 3


def test_arrays_are_sequences_and_their_count_is_dropped(echo):
    echo.driver.cuGraphAddDependencies(
        1, from_=(2, echo.driver.CUgraphNode(3)), to=range(4, 6), edgeData=None
    )
    assert echo.seen[:] == [3, 4, 0, 2]


def test_kernel_parameters_are_the_objects_that_store_them(echo):
    echo.driver.cuLaunchKernelEx(
        echo.driver.CUlaunchConfig(), 1, [ctypes.c_void_p(2**40), array("i", [5, 0])], None
    )
    assert echo.seen[:2] == [2**40, 5]


def test_kernel_parameters_may_be_cs_own_array_or_its_address(echo):
    values = ctypes.c_uint64(8), ctypes.c_int(9)
    pointers = (ctypes.c_void_p * 2)(*map(ctypes.addressof, values))
    for given in (pointers, list(pointers), ctypes.addressof(pointers)):
        echo.seen[0] = 0
        echo.driver.cuLaunchKernelEx(echo.driver.CUlaunchConfig(), 1, given, None)
        assert echo.seen[:2] == [8, 9]


def test_an_attribute_has_the_type_that_its_name_decides(echo):
    d = echo.driver
    assert d.cuPointerGetAttribute(d.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 1) == -2
    assert d.cuPointerGetAttribute(d.CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 1) is d.CU_MEMORYTYPE_DEVICE
    assert d.cuPointerGetAttribute(d.CU_POINTER_ATTRIBUTE_CONTEXT, 1) == d.CUcontext(2)
    assert d.cuCoredumpGetAttribute(d.CU_COREDUMP_FILE) == "core"
    assert d.cuCoredumpGetAttribute(d.CU_COREDUMP_LIGHTWEIGHT) is True


def test_a_query_answers_or_raises(echo):
    assert echo.driver.cuStreamQuery(0) is True
    echo["status"] = 600
    assert echo.driver.cuStreamQuery(0) is False
    echo["status"] = 700
    with pytest.raises(echo.errors.CudaError, match="sticky"):
        echo.driver.cuStreamQuery(0)


@pytest.mark.parametrize(
    ("status", "name", "words"),
    [
        (
            1,
            "CUDA_ERROR_INVALID_VALUE",
            "cuMemAlloc failed: CUDA_ERROR_INVALID_VALUE (1): its description",
        ),
        (2, "CUDA_ERROR_OUT_OF_MEMORY", "(2)"),
        (3, "CUDA_ERROR_NOT_INITIALIZED", "Call cuInit(0) first"),
        (201, "CUDA_ERROR_INVALID_CONTEXT", "cuCtxSetCurrent"),
        (222, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION", "too old"),
        (54321, "UNKNOWN_54321", "(54321)"),
    ],
)
def test_a_failure_says_what_happened(echo, status, name, words):
    echo["status"] = status
    with pytest.raises(echo.errors.CudaError) as raised:
        echo.driver.cuMemAlloc(8)
    error = pickle.loads(pickle.dumps(raised.value))
    assert (error.code, error.name, error.function) == (status, name, "cuMemAlloc")
    assert words in str(error)
    assert isinstance(error, echo.errors.OutOfMemoryError) == (status == 2)


def test_a_failure_after_fork_says_to_spawn(echo, monkeypatch):
    echo["status"] = 3
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(echo.errors.CudaError, match=r"does not work after fork.*spawn"):
        echo.driver.cuMemAlloc(8)


def test_what_a_call_says_about_its_failure_is_on_the_error(echo):
    echo["status"] = 910
    with pytest.raises(echo.errors.CudaError) as raised:
        echo.driver.cuGraphExecUpdate(1, 2)
    assert raised.value.outputs["resultInfo"].result == 2


def test_a_blocking_call_lets_other_threads_run(echo):
    def release_once_it_blocks():
        while not echo["calls"]:
            pass
        echo["released"] = 1

    threading.Thread(target=release_once_it_blocks).start()
    assert echo.driver.cuCtxSynchronize() is None


def test_help_says_what_a_call_returns(echo):
    for name, words in [
        ("cuMemGetInfo", "Returns the named tuple (free: int, total: int)."),
        ("cuStreamCreate", "Returns phStream: CUstream."),
        ("cuGraphGetNodes", "Returns nodes: list[CUgraphNode]."),
        ("cuStreamQuery", "Returns True if"),
        ("cuInit", "Returns None."),
    ]:
        assert words in getattr(echo.driver, name).__doc__


def test_what_is_remembered_of_a_kernel_refuses_no_right_call(echo):
    def launch(second):
        echo.driver.cuLaunchKernelEx(None, 77, [ctypes.c_void_p(), second], None)

    launch(ctypes.c_int())
    echo["asked"] = 0
    launch(ctypes.c_int())
    assert echo["asked"] == 0
    with pytest.raises(ValueError, match="kernel takes 4"):
        launch((ctypes.c_short * 1)())
    try:
        echo["second_size"] = 2  # as if another kernel had come to have this address
        launch((ctypes.c_short * 1)())
    finally:
        echo["second_size"] = 4
        echo.driver.cuModuleUnload(1)
    with pytest.raises(ValueError, match="kernel takes 4"):
        launch((ctypes.c_short * 1)())


def test_the_quick_way_for_lists_of_integers_agrees_with_the_plain_one(echo):
    to_array = sibling(echo.driver, "_support.arrays").to_array

    def outcome(values, kind):
        try:
            return bytes(to_array(values, kind, "label"))
        except (TypeError, OverflowError) as error:
            return repr(error)

    edges = [
        sign * 2**bits + step
        for sign in (1, -1)
        for bits in (7, 8, 31, 32, 63, 64)
        for step in (-1, 0)
    ]
    for kind in (
        ctypes.c_int8,
        ctypes.c_uint,
        ctypes.c_int64,
        ctypes.c_size_t,
        echo.driver.CUresult,
    ):
        for value in (0, -1, True, 1.0, None, *edges):
            assert outcome([1, value], kind) == outcome(deque([1, value]), kind)

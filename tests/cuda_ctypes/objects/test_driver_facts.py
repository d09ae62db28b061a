"""What the stand-in assumes about memory, modules and launches, tried on either driver."""

import ctypes
import os

import pytest

from cuda_ctypes.cu11 import driver as raw

from . import laboratory
from .laboratory import (
    LEGACY,
    SLOW,
    alone,
    assumed,
    cu,
    cu12,
    documented,
    needs_driver,
    on_thread,
    reported,
    status,
)

lab = laboratory.lab
HEADER = ".version 7.8\n.target sm_60\n.address_size 64\n"
EMPTY = HEADER + ".visible .entry empty() { ret; }"
BUFFER_ID = cu.CU_POINTER_ATTRIBUTE_BUFFER_ID


def launch(kernel, grid=(1, 1, 1), block=(1, 1, 1), shared=0):
    return status(cu.cuLaunchKernel, kernel, *grid, *block, shared, None, None, None)


@pytest.fixture
def empty(lab):
    return cu.cuModuleGetFunction(lab.module(EMPTY), "empty")


@documented
def test_calls_need_init_and_then_a_context(python):
    code = """
        from cuda_ctypes.cu11 import driver
        print(driver.cuCtxSynchronize(), driver.cuInit(0), driver.cuCtxSynchronize())
    """
    assert python(code=code) == "3 0 201\n"


@reported
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_cannot_use_the_driver(python):
    code = """
        import os, signal
        from cuda_ctypes.cu11 import driver
        assert driver.cuInit(0) == 0
        if not os.fork():
            signal.alarm(20)
            os._exit(driver.cuInit(0))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert python("-W", "ignore::DeprecationWarning", code=code) == "3\n"


@documented
def test_sizes_that_cannot_be_allocated(lab):
    assert status(cu.cuMemAlloc, 0) == 1
    assert status(cu.cuMemAlloc, 1 << 44) == 2
    assert lab.memory()


@assumed
def test_a_copy_past_the_end_of_an_allocation_is_refused(lab):
    size = 2 << 20
    assert status(cu.cuMemcpyHtoD, lab.memory(size) + size - 1, bytes(4), 4) == 1


@assumed
def test_a_wide_fill_must_be_aligned(lab):
    address, seen = lab.memory(8), bytearray(8)
    assert status(cu.cuMemsetD32Async, address + 2, 0, 1, None) == 1
    cu.cuMemsetD16Async(address, 0x0201, 4, None)
    cu.cuMemcpyDtoH(seen, address, 8)
    assert seen == b"\1\2" * 4


@documented
def test_a_synchronous_upload_has_taken_the_bytes_when_it_returns(lab):
    address, source, seen = lab.memory(), bytearray(b"good"), bytearray(4)
    lab.store(LEGACY, after=SLOW)
    cu.cuMemcpyHtoD(address, source, 4)
    source[:] = b"late"
    cu.cuMemcpyDtoH(seen, address, 4)
    assert seen == b"good"


@documented
def test_an_asynchronous_upload_reads_pinned_memory_when_it_runs(lab):
    stream, address, seen = lab.stream(), lab.memory(), lab.word()
    source = lab.store(stream, after=SLOW)
    cu.cuMemcpyHtoDAsync(address, source.address, 4, stream)
    cu.cuMemcpyDtoHAsync(seen.address, address, 4, stream)
    cu.cuStreamSynchronize(stream)
    assert seen.value == 7


@documented
def test_a_buffer_id_is_never_used_again(lab):
    ids = set()
    for _ in range(5):
        address = cu.cuMemAlloc(256)
        ids |= {cu.cuPointerGetAttribute(BUFFER_ID, address + at) for at in (0, 255)}
        cu.cuMemFree(address)
    assert len(ids) == 5


@documented
def test_a_pointer_tells_its_context_device_and_kind(lab):
    address, kind = lab.memory(), cu.CU_POINTER_ATTRIBUTE_MEMORY_TYPE
    assert cu.cuPointerGetAttribute(cu.CU_POINTER_ATTRIBUTE_CONTEXT, address) == lab.context
    assert cu.cuPointerGetAttribute(cu.CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address) == 0
    assert cu.cuPointerGetAttribute(kind, address) == cu.CU_MEMORYTYPE_DEVICE
    assert cu.cuPointerGetAttribute(kind, lab.word().address) == cu.CU_MEMORYTYPE_HOST


@documented
def test_asking_about_an_unknown_pointer_does_no_harm(lab):
    assert status(cu.cuPointerGetAttribute, cu.CU_POINTER_ATTRIBUTE_CONTEXT, 4096) == 1
    assert cu.cuPointerGetAttributes([cu.CU_POINTER_ATTRIBUTE_MEMORY_TYPE], 4096) == [0]


@assumed
def test_a_freed_pointer_has_no_buffer_id(lab):
    address = cu.cuMemAlloc(256)
    cu.cuMemFree(address)
    assert status(cu.cuPointerGetAttribute, BUFFER_ID, address) == 1


@assumed
def test_a_buffer_id_needs_no_context(lab):
    address = lab.memory()
    here = cu.cuPointerGetAttribute(BUFFER_ID, address)
    assert on_thread(lambda: cu.cuPointerGetAttribute(BUFFER_ID, address), None) == here


@documented
def test_a_module_has_its_own_names_and_globals(lab):
    module, seen = lab.module(EMPTY + ".visible .global .u32 answer = 42;"), ctypes.c_uint32()
    address, size = cu.cuModuleGetGlobal(module, "answer")
    cu.cuMemcpyDtoH(seen, address, size)
    assert (seen.value, size) == (42, 4)
    assert status(cu.cuModuleGetGlobal, module, "question") == 500
    assert status(cu.cuModuleGetFunction, module, "question") == 500


@reported
@pytest.mark.parametrize(
    "text, expected",
    [
        pytest.param(EMPTY.replace("ret", "nonsense"), 218, id="wrong"),
        pytest.param(EMPTY.replace("7.8", "99.0"), 222, id="too new"),
        pytest.param("not code at all", 200, id="garbage"),
    ],
)
def test_code_that_does_not_load(lab, text, expected):
    assert status(cu.cuModuleLoadData, text) == expected


@documented
def test_the_error_log_says_what_is_wrong(lab):
    log = ctypes.create_string_buffer(4096)
    options = [cu.CU_JIT_ERROR_LOG_BUFFER, cu.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
    values = (ctypes.c_void_p * 2)(ctypes.addressof(log), len(log))
    assert status(cu.cuModuleLoadDataEx, EMPTY.replace("ret", "nonsense"), options, values)
    assert b"nonsense" in log.value
    assert len(log.value) <= values[1] < len(log)


@documented
def test_the_driver_tells_the_sizes_of_parameters(lab):
    needs_driver(12, 4)
    layout = [tuple(cu12.cuFuncGetParamInfo(lab.storing, n)) for n in range(3)]
    assert layout == [(0, 8), (8, 4), (16, 8)]
    assert status(cu12.cuFuncGetParamInfo, lab.storing, 3) == 1


@documented
def test_a_launch_copies_its_arguments(lab):
    word, value = lab.word(), ctypes.c_uint32(7)
    lab.store(LEGACY, after=SLOW)
    parameters = [ctypes.c_uint64(word.address), value, ctypes.c_uint64(0)]
    cu.cuLaunchKernel(lab.storing, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
    value.value = 8
    cu.cuCtxSynchronize()
    assert word.value == 7


@reported
def test_impossible_dimensions_are_refused_at_once_and_do_not_stick(empty):
    assert launch(empty, grid=(0, 1, 1)) == launch(empty, grid=(1, 1 << 16, 1)) == 1
    assert launch(empty, block=(2048, 1, 1)) == launch(empty, block=(32, 32, 2)) == 1
    assert launch(empty) == status(cu.cuCtxSynchronize) == 0


@documented
def test_more_than_48_kb_of_shared_memory_must_be_asked_for(empty):
    most = cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 0)
    if most <= 48 << 10:
        pytest.skip("this device has no more")
    assert launch(empty, shared=most) != 0
    cu.cuFuncSetAttribute(empty, cu.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most)
    assert launch(empty, shared=most) == 0


@documented
def test_a_cooperative_grid_must_fit_on_the_device(empty):
    if not cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH, 0):
        pytest.skip("this device has no cooperative launches")
    blocks = cu.cuOccupancyMaxActiveBlocksPerMultiprocessor(empty, 256, 0)
    blocks *= cu.cuDeviceGetAttribute(cu.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0)
    attribute = raw.CUlaunchAttribute(id=cu.CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
    attribute.value.cooperative = 1
    for grid, expected in (blocks, 0), (blocks + 1, 720):
        config = raw.CUlaunchConfig(grid, 1, 1, 256, 1, 1, 0, None, ctypes.pointer(attribute), 1)
        assert status(cu.cuLaunchKernelEx, config, empty, None, None) == expected


@assumed
@alone
def test_a_launch_on_a_thread_with_no_context_is_refused(lab):
    assert on_thread(lambda: status(lab.store, None), None) in (201, 400, 709)

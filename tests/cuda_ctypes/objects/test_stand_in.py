"""The stand-in catches what the other tests count on it to catch."""

import ctypes
import subprocess
import threading
import time
from functools import partial

import pytest

from cuda_ctypes import CudaError, Device
from cuda_ctypes.cu11 import driver as oldest
from cuda_ctypes.cu11.checked import driver

from ...support import stand_in as stand_ins
from ...support.kernels import SPINNING
from ...support.needs import program
from . import laboratory
from .kit import HEADER, on_new_thread, saxpy
from .laboratory import LEGACY, PER_THREAD, RELAXED, alone, inside, on_thread, status, thread_mode

lab = laboratory.lab


@pytest.fixture
def inner(lab, controls, no_gpu):
    """The stand-in's controls, beside a laboratory."""
    return controls


def status_of(function, *arguments):
    with pytest.raises(CudaError) as failure:
        function(*arguments)
    return failure.value.code


def test_needs_init(python, no_gpu):
    assert python(code="from cuda_ctypes import driver; print(driver.cuCtxSynchronize())") == "3\n"


def test_needs_the_right_context_and_bounds(device, stand_in):
    buffer, kernel = device.alloc(4), saxpy(device)
    assert on_new_thread(lambda: status_of(driver.cuMemAlloc, 4)) == 201
    assert status_of(driver.cuMemAlloc, 0) == 1
    assert status_of(driver.cuMemcpyHtoD, buffer.ptr + 1, bytes(4), 4) == 1
    with Device(1):
        assert status_of(driver.cuFuncGetAttribute, 0, kernel.handle) == 400


def test_reports_stale_handles_and_use_after_free(device, stand_in):
    with device.stream() as stream:
        stale = stream.handle
    assert status_of(driver.cuStreamSynchronize, stale) == 400
    kernel, address = saxpy(device), driver.cuMemAlloc(4)
    kernel(1, 2.0, address, 0, grid=1, block=1)
    driver.cuMemFree(address)
    assert status_of(driver.cuMemFree, address) == 1
    stand_in.finish()
    assert len(stand_in.violations()) == 3


def test_a_missing_wait_gives_stale_data(device, stand_in):
    buffer, stream, seen = device.upload(b"old"), device.stream(non_blocking=True), bytearray(3)
    buffer.write(b"new", stream=stream)
    driver.cuMemcpyDtoH(seen, buffer.ptr, 3)
    assert seen == b"old"


def test_the_oldest_has_only_the_symbols_of_its_release(no_gpu):
    def symbols(release):
        command = [program("nm"), "-D", "--defined-only", "-j", stand_ins.library(release)]
        return {s for s in subprocess.check_output(command, text=True).split() if s[:2] == "cu"}

    assert symbols("11.8") <= set(dir(oldest))
    assert not (symbols("13.5") - symbols("11.8")) & set(dir(oldest))
    assert {"cuCtxGetId", "cuFuncGetParamInfo", "cuGreenCtxCreate"} <= symbols("13.5")


def test_the_per_thread_build_takes_null_for_the_threads_stream(python, no_gpu):
    code = f"""
        import ctypes
        cu, context = ctypes.CDLL({str(stand_ins.library(per_thread=True))!r}), ctypes.c_void_p()
        cu.cuInit(0)
        cu.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        cu.cuCtxSetCurrent(context)
        state = ctypes.c_int()
        print(cu.cuStreamBeginCapture_v2_ptsz(None, 0), end=" ")
        cu.cuStreamGetCaptureInfo_ptsz(ctypes.c_void_p(2), ctypes.byref(state), None)
        print(state.value)
    """
    assert python(code=code) == "0 1\n"


@alone
def test_a_reset_destroys_everything_and_each_later_use_is_reported(lab, inner, capfd):
    stream, event, address, called = lab.stream(), lab.event(), lab.memory(), []
    driver.cuLaunchHostFunc(stream, called.append, 1)
    capturing = lab.begin(RELAXED)
    lab.reset()
    assert (inner.live(), inner.captures(), called) == ({}, 0, [])
    driver.cuDevicePrimaryCtxRetain(0)
    uses = [
        partial(driver.cuStreamDestroy, stream),
        partial(driver.cuStreamIsCapturing, capturing),
        partial(driver.cuEventQuery, event),
        partial(driver.cuMemFree, address),
        partial(driver.cuMemsetD8Async, address, 0, 1, None),
        partial(lab.store, None),
    ]
    for use in uses:
        assert status(use) and len(inner.violations()) == 1
    assert capfd.readouterr().err.count("violation") == len(uses)


@pytest.mark.parametrize(
    "function, arguments",
    [
        (driver.cuMemFree, [0]),
        (driver.cuMemHostAlloc, [4, 0]),
        (driver.cuMemFreeHost, [0]),
        (driver.cuModuleLoadData, [SPINNING]),
        (driver.cuModuleUnload, [None]),
        (driver.cuStreamQuery, [PER_THREAD]),
        (driver.cuStreamSynchronize, [PER_THREAD]),
        (driver.cuMemcpyHtoD, [0, bytes(4), 4]),
        (driver.cuMemcpyDtoH, [bytearray(4), 0, 4]),
        (driver.cuGraphInstantiateWithFlags, [None, 0]),
        (driver.cuGraphExecDestroy, [None]),
        (driver.cuCtxEnablePeerAccess, [None, 0]),
    ],
)
def test_takes_every_doubtful_call_for_unsafe(lab, inner, function, arguments):
    stream = lab.begin()
    assert on_thread(partial(status, function, *arguments), laboratory.primary(1)) == 900
    assert inner.captures() == 1
    assert lab.is_spoilt(stream) and inner.captures() == 0


def test_a_branch_may_be_joined_through_another_but_even_an_empty_one_must_be(lab, inner):
    first, second = lab.stream(), lab.stream()
    for joined, expected in (second, 0), (first, 904):
        stream = lab.begin()
        for waiter, awaited in (first, stream), (second, first), (stream, joined):
            driver.cuStreamWaitEvent(waiter, lab.record(awaited), 0)
        assert status(lab.end, stream) == expected


def test_freeing_and_unloading_do_not_wait(lab, inner):
    address, module = driver.cuMemAlloc(4), driver.cuModuleLoadData(SPINNING)
    lab.store(None, at=address)
    lab.storing = driver.cuModuleGetFunction(module, "spin_then_store")
    word = lab.store(None)
    driver.cuMemFree(address)
    driver.cuModuleUnload(module)
    inner.finish()
    freed, unloaded = inner.violations()
    assert "freed" in freed and "unloaded" in unloaded and word.value == 0


def test_waiting_for_a_context_hides_no_missing_wait(lab, inner):
    with inside(lab.other("green")):
        green = lab.store(None)
    copy = lab.copy(source=lab.store(lab.stream()), stream=lab.stream())
    driver.cuCtxSynchronize()
    assert (copy.value, green.value) == (0, 0)


def test_a_query_of_the_legacy_stream_puts_nothing_in_order(lab, inner):
    word, stream = lab.store(lab.stream(blocking=True)), lab.stream(blocking=True)
    assert not driver.cuStreamQuery(LEGACY)
    copy = lab.copy(stream, word)
    driver.cuStreamSynchronize(stream)
    assert copy.value == 0


def test_reports_calls_from_host_functions_and_destructors(lab, inner):
    statuses = []

    def call(_):
        statuses.append(oldest.cuCtxSynchronize())

    driver.cuLaunchHostFunc(None, call, None)
    driver.cuCtxSynchronize()
    thing = driver.cuUserObjectCreate(None, call, 1, driver.CU_USER_OBJECT_NO_DESTRUCTOR_SYNC)
    assert inner.live()["user objects"] == 1
    driver.cuUserObjectRelease(thing, 1)
    assert statuses == [800, 800] and len(inner.violations()) == 2


def test_a_second_waiter_waits_for_a_running_host_function(lab, inner):
    stream, started, ends = lab.stream(), threading.Event(), []
    driver.cuLaunchHostFunc(stream, lambda _: (started.set(), time.sleep(0.1), ends.append(1)), 0)
    first = threading.Thread(target=inner.finish)
    first.start()
    assert started.wait(10)
    driver.cuStreamSynchronize(stream)
    assert ends == [1]
    first.join()


def test_runs_long_chains(lab, inner):
    stream, event = lab.stream(), lab.event()
    word = lab.store(stream)
    for _ in range(100_000):
        oldest.cuEventRecord(event, stream)
    address = lab.memory()
    for _ in range(100_000):
        oldest.cuMemsetD8Async(address, 0, 1, stream)
    copy = lab.copy(stream, word)
    driver.cuStreamSynchronize(stream)
    assert copy.value == 7 and driver.cuEventQuery(event)


def test_does_not_slow_down_with_the_number_of_handles(lab, inner):
    stream, event, address = lab.stream(blocking=True), lab.event(), lab.memory()

    def seconds():
        start = time.thread_time()
        for _ in range(300):
            oldest.cuMemsetD8Async(address, 0, 1, stream)
            oldest.cuEventRecord(event, LEGACY)
            oldest.cuCtxSynchronize()
        return time.thread_time() - start

    few = min(seconds() for _ in range(3))
    many = [(driver.cuStreamCreate(0), driver.cuMemAlloc(4)) for _ in range(30_000)]
    for each, memory in many:
        oldest.cuMemsetD8Async(memory, 0, 1, each)
    crowded = min(seconds() for _ in range(3))
    for each, memory in many:
        oldest.cuStreamDestroy(each)
        oldest.cuMemFree(memory)
    assert max(crowded, min(seconds() for _ in range(3))) < 10 * few


def test_twins_check_their_bounds_and_can_be_turned_off(lab, inner, monkeypatch):
    entry = ".visible .entry selftest_add(.param .u64 a, .param .u32 b, .param .u32 c) { ret; }"
    kernel = driver.cuModuleGetFunction(lab.module(HEADER + entry), "selftest_add")
    address, seen = lab.memory(12), (ctypes.c_uint32 * 3)()

    def add(count):
        parameters = [ctypes.c_uint64(address), ctypes.c_uint32(count), ctypes.c_uint32(5)]
        driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
        driver.cuMemcpyDtoH(seen, address, 12)
        return list(seen), len(inner.violations())

    assert [add(2), add(3), add(4)] == [([5, 5, 0], 0), ([10, 10, 5], 0), ([10, 10, 5], 1)]
    monkeypatch.setenv("STAND_IN_RUNS_NO_KERNEL", "1")
    assert add(3) == ([10, 10, 5], 0)


def test_failures_and_calls_are_each_threads_own(lab, inner):
    def ask():
        return status(driver.cuDeviceGetCount)

    inner.fail("cuDeviceGetCount", 999, skip=1)
    assert [on_new_thread(ask), ask(), on_new_thread(ask), ask(), ask()] == [0, 0, 0, 999, 0]
    inner.fail("cuDeviceGetCount", 999, anywhere=True)
    assert on_new_thread(ask) == 999
    assert inner.calls().count("cuDeviceGetCount") == 3
    assert inner.calls() == []
    assert inner.calls(anywhere=True).count("cuDeviceGetCount") == 3


def test_interrupts_one_call_which_still_does_its_work(lab, inner):
    with thread_mode(laboratory.GLOBAL):
        inner.interrupt(1)
        on_new_thread(driver.cuDeviceGetCount)
        driver.cuDeviceGetCount()
        with pytest.raises(KeyboardInterrupt):
            driver.cuThreadExchangeStreamCaptureMode(RELAXED)
            time.sleep(5)
        assert inner.capture_mode() == RELAXED and inner.interrupt(None) is True
    inner.interrupt(0)
    assert inner.interrupt(None) is False
    driver.cuDeviceGetCount()


def test_reuses_the_handles_of_streams_only_on_request(lab, inner):
    def handles():
        old = driver.cuStreamCreate(driver.CU_STREAM_NON_BLOCKING)
        word = lab.store(old)
        driver.cuStreamDestroy(old)
        new = lab.stream()
        driver.cuStreamSynchronize(new)
        assert word.value == 0
        return len({old, new})

    inner.reuse_stream_handles(True)
    assert handles() == 1
    inner.reset()
    assert handles() == 2

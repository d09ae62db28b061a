"""The stand-in catches what the other tests count on it to catch."""

import subprocess

import pytest

from cuda_ctypes import CudaError, Device
from cuda_ctypes.cu11 import driver as oldest
from cuda_ctypes.cu11.checked import driver

from ...support import stand_in as stand_ins
from ...support.needs import program
from .kit import on_new_thread, saxpy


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

"""Checked calls take the objects, although the support code does not know them."""

import ctypes
from array import array

import pytest

from cuda_ctypes._support.memory import to_device_pointer
from cuda_ctypes.cu11.checked import driver


def test_a_buffer_a_stream_an_event_and_a_device(device):
    buffer, stream, event = device.alloc(8), device.stream(), device.event()
    host = device.alloc_host(8)
    with device:
        driver.cuMemcpyHtoD(buffer, b"12345678", 8)
        driver.cuMemcpyDtoHAsync(host, buffer, 8, stream)
        driver.cuEventRecord(event, stream)
        driver.cuEventSynchronize(event)
    assert bytes(host.memory) == b"12345678"
    assert driver.cuDeviceGetName(device) == device.name
    assert driver.CUlaunchConfig(hStream=stream).hStream == stream.handle
    assert driver.CUDA_MEMCPY2D(dstDevice=buffer).dstDevice == buffer.ptr


def test_a_temporary_buffer_lasts_until_the_call_is_made(device):
    result = bytearray(4)
    with device:
        driver.cuMemcpyDtoH(result, device.upload(b"1234"), 4)
    assert result == b"1234"


def test_an_object_in_the_wrong_place_is_refused(device):
    buffer, stream = device.alloc(8), device.stream()
    for error, function, *arguments in [
        (ValueError, "cuMemcpyHtoD", buffer, bytes(9), 9),
        (ValueError, "cuMemsetD32", buffer, 0, 3),
        (TypeError, "cuMemcpyDtoH", buffer, buffer, 8),
        (TypeError, "cuMemcpyHtoD", device.alloc_host(8), bytes(8), 8),
        (TypeError, "cuMemAlloc", buffer),
        (TypeError, "cuDeviceGetName", buffer),
        (TypeError, "cuMemsetD8", device, 0, 1),
        (TypeError, "cuEventQuery", stream),
        (TypeError, "cuStreamQuery", buffer),
        (TypeError, "cuMemFree", buffer),
        (TypeError, "cuStreamDestroy", stream),
    ]:
        with pytest.raises(error, match=function):
            getattr(driver, function)(*arguments)
    buffer.close()
    with pytest.raises(ValueError, match="closed"):
        driver.cuMemsetD8(buffer, 0, 1)


def test_a_buffer_of_plain_bytes_fits_a_typed_pointer_and_one_of_another_type_does_not(device):
    plain = device.alloc(8)
    assert to_device_pointer(plain, 8, "x", kind=ctypes.c_float) == plain.ptr
    uploaded = device.upload(array("d", [1]))
    for name, typed in (("uint8", plain.view("uint8")), ("float64", uploaded)):
        with pytest.raises(TypeError, match=f"array of float32 or plain bytes, not of {name}"):
            to_device_pointer(typed, 8, "x", kind=ctypes.c_float)

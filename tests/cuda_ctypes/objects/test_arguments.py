import ctypes
import enum
import struct
from array import array

import pytest

from .kit import Echo, WithInterface, address


class Pair(ctypes.Structure):
    _fields_ = (("small", ctypes.c_int), ("large", ctypes.c_double))


class Halves(ctypes.Structure):
    _fields_ = (("low", ctypes.c_short), ("high", ctypes.c_short))


Colour = enum.IntEnum("Colour", "RED GREEN")
STRUCT = ".align 8 .b8 {}[16]"
INFINITY = float("inf")

# The expected bytes are what C would hold, as ctypes says.
c = ctypes
PACKED = {
    ".u8 {}": [(True, c.c_bool(True)), (255, c.c_uint8(255)), (-128, c.c_int8(-128))],
    ".s16 {}": [(65535, c.c_uint16(65535)), (-32768, c.c_int16(-32768))],
    ".u32 {}": [
        (2**32 - 1, c.c_uint32(2**32 - 1)),
        (-(2**31), c.c_int32(-(2**31))),
        (Colour.GREEN, c.c_int32(2)),
        (c.c_int(-5), c.c_int32(-5)),
    ],
    ".u64 {}": [
        (2**64 - 1, c.c_uint64(2**64 - 1)),
        (-(2**63), c.c_int64(-(2**63))),
        (c.c_void_p(2**40), c.c_uint64(2**40)),
        (c.c_void_p(), c.c_uint64(0)),
        (None, c.c_uint64(0)),
    ],
    ".f32 {}": [(0.1, c.c_float(0.1)), (2, c.c_float(2)), (-INFINITY, c.c_float(-INFINITY))],
    ".f64 {}": [(0.1, c.c_double(0.1)), (2**70, c.c_double(2**70)), (c.c_float(2), c.c_double(2))],
    ".b32 {}": [
        *[(each, each) for each in (c.c_int32(2), c.c_float(2), c.c_float(-0.0), Halves(1, 2))],
        *[(zero, c.c_int32(0)) for zero in (0, 0.0, False)],
    ],
    ".b64 {}": [(c.c_int(-2), c.c_int64(-2)), (c.c_float(2), c.c_double(2)), (None, c.c_int64(0))],
    STRUCT: [
        (Pair(1, 2.5), Pair(1, 2.5)),
        (b"\0" + b"x" * 15, b"\0" + b"x" * 15),
        ((c.c_float * 4)(1, 2, 3, 4), struct.pack("4f", 1, 2, 3, 4)),
    ],
}
GUESSES = [(number, TypeError) for number in (2, -1, 2.0, -0.0, True, Colour.RED)]
REFUSED = {
    ".u8 {}": [(256, OverflowError), (-129, OverflowError), (1.0, TypeError)],
    ".u32 {}": [
        *[(2**32, OverflowError), (-(2**31) - 1, OverflowError)],
        *[(2.0, TypeError), ("2", TypeError), (None, TypeError), (c.c_float(1), TypeError)],
    ],
    ".u64 {}": [(2**64, OverflowError), (-(2**63) - 1, OverflowError), (1.0, TypeError)],
    ".u64 .ptr .global {}": [(1.0, TypeError)],
    ".b64 .ptr .global {}": [(1.0, TypeError)],
    ".f32 {}": [(1e39, OverflowError), (10**400, OverflowError), (1j, TypeError), ("1", TypeError)],
    ".b8 {}": GUESSES,
    ".b16 {}": [*GUESSES, (c.c_float(1), TypeError)],
    ".b32 {}": [*GUESSES, (c.c_double(1e39), OverflowError), (Pair(), ValueError)],
    ".b64 {}": GUESSES,
    STRUCT: [(bytes(15), ValueError), (bytes(17), ValueError), (Halves(), ValueError)],
    ".align 8 .b8 {}[8]": [(8, TypeError), ((1, 2), TypeError), (array("d", [1]), TypeError)],
}


@pytest.mark.parametrize("declaration", PACKED)
@pytest.mark.runs_kernels
def test_packs_by_the_declared_type(device, controls, declaration):
    echo = Echo(device, controls, ".u8 {}", declaration, ".u16 {}")
    for value, expected in PACKED[declaration]:
        assert echo(1, value, 2) == [b"\1", bytes(expected), b"\2\0"], value


def assert_refused(echo, controls, values, error, words):
    for launch in echo.launchers():
        with pytest.raises(error, match=words) as failure:
            launch(*values)
        assert failure.type is error
    assert not controls or "cuLaunchKernelEx" not in controls.calls()


@pytest.mark.parametrize("declaration", REFUSED)
def test_refuses_and_names_the_parameter(device, controls, declaration):
    echo = Echo(device, controls, ".u8 {}", declaration)
    for value, error in REFUSED[declaration]:
        assert_refused(echo, controls, (1, value), error, r"^echo, parameter 1 \(\S+ p1\): ")


def test_wrong_count(device, controls):
    echo = Echo(device, controls, ".u32 {}", ".f32 {}")
    words = r"echo\(u32 p0, f32 p1\) takes 2 arguments, not "
    assert_refused(echo, controls, [1], TypeError, words + r"1: .* parameter 1 \(f32 p1\)")
    assert_refused(echo, controls, [1, 2, 3], TypeError, words + "3")


def test_no_parameters(device, controls):
    echo = Echo(device, controls)
    assert_refused(echo, controls, [1], TypeError, "takes 0 arguments")
    assert echo() == []


@pytest.mark.parametrize("declaration", [".u64 {}", ".b64 {}", ".u64 .ptr .global .align 4 {}"])
@pytest.mark.runs_kernels
def test_device_memory(device, controls, declaration):
    echo, buffer = Echo(device, controls, declaration), device.alloc(16)
    raw = c.c_void_p(buffer.ptr + 4) if declaration == ".b64 {}" else buffer.ptr + 4
    for value in (buffer[4:], buffer[4:].view("int32"), raw, WithInterface(buffer[4:])):
        assert address(*echo(value)) == buffer.ptr + 4


def test_host_memory(device, controls):
    echo, number = Echo(device, controls, ".b64 {}"), ctypes.c_int()
    buffers = [bytes(8), bytearray(8), array("d", [1]), (ctypes.c_int * 2)()]
    for value in [*buffers, [1.0], ctypes.pointer(number), ctypes.byref(number)]:
        assert_refused(echo, controls, [value], TypeError, "host memory")


def test_a_buffer_where_a_number_belongs(device, controls):
    echo, buffer = Echo(device, controls, ".u32 {}", ".f64 {}"), device.alloc(8)
    assert_refused(echo, controls, [buffer, 1], TypeError, "parameter 0 .* not Buffer")
    assert_refused(echo, controls, [1, buffer], TypeError, "parameter 1 .* not Buffer")


def test_a_closed_buffer(device, controls):
    echo, buffer = Echo(device, controls, ".u64 {}"), device.alloc(8)
    part, view = buffer[4:], buffer[:4]
    echo(buffer)
    if controls:
        controls.calls()
    view.close()
    assert_refused(echo, controls, [view], ValueError, "parameter 0 .* Buffer is closed")
    buffer.close()
    for value in (buffer, part):
        assert_refused(echo, controls, [value], ValueError, "parameter 0 .* Buffer is closed")


@pytest.mark.runs_kernels
def test_numpy(device, controls):
    np = pytest.importorskip("numpy")
    types = [".u32 {}", ".f32 {}", ".u8 {}", ".b16 {}", ".b64 {}", ".align 8 .b8 {}[8]"]
    echo = Echo(device, controls, *types)
    good = [np.int64(-3), np.float64(0.1), np.True_, np.float16(1.5), np.uint8(2), np.complex64(1j)]
    expected = [np.int32(-3), np.float32(0.1), *good[2:4], np.int64(2), good[5]]
    for n, value, error in [
        (0, np.float32(1), TypeError),
        (0, np.int64(2**32), OverflowError),
        (0, np.array(1), TypeError),
        (1, np.ones(1), TypeError),
        (4, np.ones(4), TypeError),
        (4, np.array(1), TypeError),
        (5, np.complex128(1), ValueError),
    ]:
        assert_refused(echo, controls, [*good[:n], value, *good[n + 1 :]], error, f"parameter {n}")
    assert echo(*good) == [value.tobytes() for value in expected]

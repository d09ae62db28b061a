"""A struct passed by value."""

import ctypes
from pathlib import Path

import cuda_ctypes
import ptx


class Ramp(ctypes.Structure):
    _fields_ = (("count", ctypes.c_int), ("first", ctypes.c_double), ("step", ctypes.c_double))


device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
out = device.empty(5, "float64")

loaded["ramp"](Ramp(count=5, first=-1, step=0.5), out, grid=1, block=32)

print(out.tolist())
assert out.tolist() == [-1, -0.5, 0, 0.5, 1]

"""A kernel on CuPy's arrays, and CuPy on our memory. Nothing is copied."""

from pathlib import Path

import cupy

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n = 256
x, y = cupy.arange(n, dtype="float32"), cupy.ones(n, dtype="float32")

stream = device.stream(non_blocking=True)
loaded["saxpy"](n, 2.0, x, y, grid=1, block=n, stream=stream)
assert cupy.array_equal(y, 2 * x + 1)  # CuPy's stream was made to wait for ours

ours = device.empty(n, "float32")
ours.fill(5.0)
loaded["saxpy"](n, 3.0, x, ours, grid=1, block=n, stream=stream)

for shared in (cupy.asarray(ours), cupy.from_dlpack(ours)):
    print(shared[:4])
    assert shared.data.ptr == ours.ptr
    assert cupy.array_equal(shared, 3 * x + 5)

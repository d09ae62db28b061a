"""A sum with dynamic shared memory. The kernel is C++, and is found by its plain name."""

from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n, block = 10_000, 256
values, result = device.array(range(n), "int32"), device.zeros((), "int32")

grid = (n + block - 1) // block
loaded["total"](n, values, result, grid=grid, block=block, shared_bytes=4 * block)

print(result.tolist())
assert result.tolist() == sum(range(n))

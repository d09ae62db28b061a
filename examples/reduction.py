"""A sum with dynamic shared memory. The kernel is C++, and is found by its plain name."""

from array import array
from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n, block = 10_000, 256
values = device.upload(array("i", range(n)))
result = device.alloc(4)
result.fill(0)

grid = (n + block - 1) // block
loaded["total"](n, values, result, grid=grid, block=block, shared_bytes=4 * block)

(total,) = array("i", result.read())
print(total)
assert total == sum(range(n))

"""Writing a __constant__ variable and reading a __device__ one."""

from array import array
from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)

loaded.globals["increment"].write(array("i", [3]))
loaded["count"](grid=2, block=32)

(counter,) = array("i", loaded.globals["counter"].read())
print(counter)
assert counter == 100 + 3 * 64

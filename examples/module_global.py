"""Writing a __constant__ variable and reading a __device__ one."""

from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)

loaded.globals["increment"].view("int32").fill(3)
loaded["count"](grid=2, block=32)

(counter,) = loaded.globals["counter"].view("int32").tolist()
print(counter)
assert counter == 100 + 3 * 64

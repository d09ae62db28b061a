"""y += a * x, timed with events."""

from array import array
from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n = 10_000
x = device.upload(array("f", range(n)))
y = device.upload(array("f", [1] * n))

start = device.event().record()
loaded["saxpy"](n, 2.0, x, y, grid=(n + 255) // 256, block=256)
milliseconds = device.event().record().milliseconds_since(start)

result = array("f", y.read())
print(f"{result[:4].tolist()}... in {milliseconds:.3f} ms on {device.name}")
assert result == array("f", [2 * i + 1 for i in range(n)])

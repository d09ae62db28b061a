"""y += a * x on typed arrays, timed with events."""

from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n = 10_000
x, y = device.array(range(n), "float32"), device.array([1] * n, "float32")

start = device.event().record()
loaded["saxpy"](n, 2.0, x, y, grid=(n + 255) // 256, block=256)
milliseconds = device.event().record().milliseconds_since(start)

print(f"{y[:4].tolist()}... in {milliseconds:.3f} ms on {device.name}")
assert y.tolist() == [2 * i + 1 for i in range(n)]

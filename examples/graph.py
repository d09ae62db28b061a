"""A copy in, a kernel and a copy out, captured once and replayed with new input."""

from array import array
from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n = 256
host = device.alloc_host(4 * n)
floats = host.memory.cast("f")
x, y = device.empty(n, "float32"), device.empty(n, "float32")
stream = device.stream()

with stream.capture() as graph:
    x.write(host, stream=stream)
    y.fill(1.0, stream=stream)
    loaded["saxpy"](n, 2.0, x, y, grid=1, block=n, stream=stream)
    y.read_into(host, stream=stream)

for value in (1, 10, 100):
    floats[:] = array("f", [value] * n)
    graph.launch(stream)
    stream.synchronize()
    print(floats[0])
    assert floats.tolist() == [2 * value + 1] * n

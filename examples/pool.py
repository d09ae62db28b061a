"""Temporaries that come and go in a stream's order. Each reuses the memory of the last."""

from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
saxpy = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)["saxpy"]
stream, n = device.stream(), 256
total = device.zeros(n, "float32", stream=stream)

for step in range(100):
    with device.empty(n, "float32", stream=stream) as term:
        term.fill(step, stream=stream)
        saxpy(n, 1.0, term, total, grid=1, block=n, stream=stream)

print(total[:1].tolist())
assert total.tolist() == [sum(range(100))] * n
device.trim()  # gives that memory back now, and not a few seconds later

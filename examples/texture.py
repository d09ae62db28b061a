"""A texture that the hardware interpolates, and clamps at its edge."""

from pathlib import Path

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
rows = [[0, 0, 0], [10, 20, 40]]
image = device.texture(rows, dtype="float32", address_mode="clamp", filter="linear")
out = device.empty(3, "float32")

loaded["between"](image, 1, out, grid=1, block=3)

print(out.tolist())
assert out.tolist() == [15, 30, 40]

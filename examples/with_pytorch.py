"""A kernel on PyTorch's tensors and stream, and PyTorch on our memory. Nothing is copied."""

from pathlib import Path

import torch

import cuda_ctypes
import ptx

device = cuda_ctypes.Device(0)
loaded = ptx.load_file(Path(__file__).with_name("kernels.ptx"), device=device)
n = 256
x, y = torch.arange(n, dtype=torch.float32, device="cuda"), torch.ones(n, device="cuda")

loaded["saxpy"](n, 2.0, x, y, grid=1, block=n)
assert torch.equal(y, 2 * x + 1)

side = torch.cuda.Stream()
ours = device.empty(n, "float32")
ours.fill(5.0)
loaded["saxpy"](n, 3.0, x, ours, grid=1, block=n, stream=side.cuda_stream)

shared = torch.from_dlpack(ours)
print(shared[:4])
assert shared.data_ptr() == ours.ptr
assert torch.equal(shared, 3 * x + 5)
assert torch.as_tensor(ours, device="cuda").data_ptr() == ours.ptr

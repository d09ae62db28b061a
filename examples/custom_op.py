"""A kernel as one of PyTorch's own operators: it has a gradient, and `torch.compile` takes it."""

import torch

import cuda_ctypes

SOURCE = """
__global__ void cube(int n, const float *x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = x[i] * x[i] * x[i];
}
__global__ void cube_backward(int n, const float *x, const float *dy, float *dx) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) dx[i] = 3 * x[i] * x[i] * dy[i];
}
"""
module = cuda_ctypes.Device(0).compile(SOURCE)


def elementwise(name, *tensors):
    """Launch a kernel on PyTorch's current stream, and return its new output."""
    out = tensors[0].new_empty(tensors[0].shape)
    if n := out.numel():
        inputs = [each.contiguous() for each in tensors]
        module[name](n, *inputs, out, grid=(n + 255) // 256, block=256)
    return out


@torch.library.custom_op("example::cube", mutates_args=())
def cube(x: torch.Tensor) -> torch.Tensor:
    return elementwise("cube", x)


# The backward pass is traced too, so its kernel also has to be an operator.
@torch.library.custom_op("example::cube_backward", mutates_args=())
def cube_backward(x: torch.Tensor, dy: torch.Tensor) -> torch.Tensor:
    return elementwise("cube_backward", x, dy)


# These tell the compiler the shape of each result without running a kernel.
cube.register_fake(lambda x: x.new_empty(x.shape))
cube_backward.register_fake(lambda x, dy: x.new_empty(x.shape))
cube.register_autograd(
    lambda ctx, dy: cube_backward(*ctx.saved_tensors, dy),
    setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs),
)


def train(device, backend="inductor"):
    x = torch.linspace(-1, 1, 1000, device=device, requires_grad=True)
    loss = torch.compile(lambda x: cube(2 * x).sum(), fullgraph=True, backend=backend)(x)
    loss.backward()
    torch.testing.assert_close(x.grad, 24 * x.detach() ** 2)
    print("the gradient at 1 is", x.grad[-1].item())


if __name__ == "__main__":
    train("cuda")

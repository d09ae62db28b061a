"""PyTorch's CPU build on the stand-in. Its tensors say that they are on device 0."""

import os
import textwrap

import pytest

from ..support import nvidia
from ..support.stand_in import ROOT

pytestmark = pytest.mark.slow
# The stand-in runs no kernel, so `run_launches` does their arithmetic on the bytes that they got.
PRELUDE = """
import contextlib, ctypes, os, torch, cuda_ctypes, custom_op
from tests.cuda_ctypes.objects.kit import tensor_in
from tests.support.stand_in import StandIn

stand_in, kernels = StandIn(os.environ["CUDA_CTYPES_DRIVER"]), custom_op.module
torch._C._cuda_getCurrentRawStream = lambda ordinal: 0

def export(tensor, stream, max_version=None, export=torch.Tensor.__dlpack__):
    capsule = export(tensor, max_version=max_version)
    tensor_in(capsule)[1] = 2
    return capsule

torch.Tensor.__dlpack__, torch.Tensor.__dlpack_device__ = export, lambda _: (2, 0)
torch.cuda.current_device = lambda: 0

@contextlib.contextmanager
def on_device():
    tensor = torch.Tensor
    tensor.is_cuda, tensor.get_device = tensor.is_cpu, tensor.storage_offset
    try:
        yield
    finally:
        del tensor.is_cuda, tensor.get_device

def run_launches():
    for launch in stand_in.launches():
        n, *addresses = [int.from_bytes(each, "little") for each in launch["arguments"]]
        x, *others, out = [(ctypes.c_float * n).from_address(each) for each in addresses]
        out[:] = [3 * a * a * b for a, b in zip(x, *others)] if others else [a**3 for a in x]

def launcher(name):
    def launch(*arguments, **options):
        with on_device():
            kernels[name](*arguments, **options)
        run_launches()
    return launch

custom_op.module = {name: launcher(name) for name in ("cube", "cube_backward")}
"""


@pytest.fixture
def with_torch(python, no_gpu):
    torch = nvidia.wheels("torch==2.13.0", "numpy", dependencies=True)
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, [ROOT, ROOT / "examples", torch])),
        "CUDA_CTYPES_NVRTC": str(nvidia.libnvrtc("13.5")),
    }
    return lambda code: python(code=PRELUDE + textwrap.dedent(code), **variables)


def test_the_recipe_trains_under_fullgraph(with_torch):
    code = """
        custom_op.train("cpu", "aot_eager")
        x = torch.rand(3, 2).t().requires_grad_()
        print(set(torch.library.opcheck(custom_op.cube, (x,)).values()))
    """
    assert with_torch(code) == "the gradient at 1 is 24.0\n{'SUCCESS'}\n"


def test_a_tensor_that_requires_a_gradient_is_taken_wherever_autograd_is_off(with_torch):
    code = """
        class Cube(torch.autograd.Function):
            @staticmethod
            def forward(ctx, x):
                return custom_op.elementwise("cube", x)

        x = torch.full((1,), 2.0, requires_grad=True)
        for mode in (torch.no_grad, torch.inference_mode):
            with mode():
                print(custom_op.elementwise("cube", x).item())
        print(Cube.apply(x).item(), custom_op.cube(x).item())
        try:
            custom_op.elementwise("cube", x)
        except BufferError as error:
            print("custom_op" in str(error))
    """
    assert with_torch(code).split() == ["8.0"] * 4 + ["True"]


def test_torch_compile_runs_a_launch_eagerly_or_names_the_recipe(with_torch):
    code = """
        cube, out = kernels["cube"], torch.zeros(1)
        step, x = cube.configure(grid=1, block=1), torch.ones(1)
        ways = [lambda x: cube(1, x, out, grid=1, block=1), lambda x: step(1, x, out)]
        ways.append(lambda x: cube.bind(1, x, out, grid=1, block=1)())
        ways.append(lambda x: (kernels.device.borrow(x), step(1, x, out)))
        for way in ways:
            for relabelled in (contextlib.nullcontext, on_device):
                def model(x):
                    y = x + 1
                    way(y)
                    return y
                torch._dynamo.reset()
                with relabelled():
                    y = torch.compile(model, backend="eager")(x)
                out.zero_(), run_launches()
                print(out.item())
        for way in ways[:2]:
            try:
                torch.compile(way, fullgraph=True, backend="eager")(x)
            except Exception as error:
                print("torch.library.custom_op" in str(error))
    """
    assert with_torch(code).split() == ["8.0"] * 8 + ["True"] * 2

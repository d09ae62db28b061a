"""The scenarios of order with an array's owner, on the real PyTorch."""

import contextlib

import pytest

from ..cuda_ctypes.objects import test_foreign_order as order
from ..cuda_ctypes.objects.laboratory import SLOW
from ..cuda_ctypes.objects.neighbours import Neighbour
from .real_libraries import InAGreenContext, InBothModes, marks_for

pytestmark = marks_for("torch")
loaded = order.loaded


class PyTorch(Neighbour):
    def __init__(self, lab, torch):
        super().__init__(lab)
        self.torch = torch

    def stream(self):
        return self.torch.cuda.current_stream().cuda_stream or 1

    def side(self):
        return self.torch.cuda.stream(self.torch.cuda.Stream())

    @contextlib.contextmanager
    def capture(self):
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            yield graph.replay

    def array(self, value, after=0):
        tensor = self.torch.empty(1, dtype=self.torch.int32, device="cuda")
        self.write(tensor, value, after)
        return tensor

    def parameter(self):
        return self.torch.nn.Parameter(self.torch.empty(1, device="cuda"))

    def in_use(self):
        return self.torch.cuda.memory_allocated()

    def write(self, tensor, value, after=0):
        if after:
            self.delay(after)
        tensor.fill_(value)

    def copy(self, to, source):
        to.copy_(source)

    def read(self, tensor):
        return tensor.item()

    def from_dlpack(self, buffer):
        return self.torch.from_dlpack(buffer)

    def from_interface(self, buffer):
        return self.torch.as_tensor(buffer, device="cuda")


@pytest.fixture(scope="module")
def torch():
    """Warmed up in the primary context, since a kernel's first launch may wait for the device."""
    torch = pytest.importorskip("torch")
    if not torch.cuda.is_available():
        pytest.skip("this PyTorch has no CUDA")
    library = PyTorch(None, torch)
    with library.side():
        library.copy(library.ready(1), library.ready(2))
    library.ready(3)
    return torch


@pytest.fixture
def owner(torch, lab):
    return PyTorch(lab, torch)


class TestGreen(InAGreenContext):
    pass


class TestPrimary(InBothModes, order.Tensors):
    def test_pytorchs_stream_is_taken_as_it_is(self, torch, owner, ours):
        tensor, side = owner.ready(0), torch.cuda.Stream()
        ours.store(tensor, 7, SLOW, side)
        assert owner.read(tensor) == 7

    @pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "bool", "complex64"])
    def test_a_slice_of_any_type(self, torch, owner, ours, dtype):
        words = torch.tensor([0, 0, 0x01000101, 0], dtype=torch.int32, device="cuda")
        ours.copy(ours.out, words[2:].view(getattr(torch, dtype)))
        assert ours.result() == 0x01000101

    def test_what_is_not_plain_device_memory_is_refused(self, torch, ours):
        with pytest.raises(ValueError, match="not contiguous"):
            ours.store(torch.empty(2, 3, device="cuda").T, 7)
        for tensor in (torch.empty(1), torch.empty(1, pin_memory=True)):
            with pytest.raises(TypeError, match="not device memory"):
                ours.store(tensor, 7)

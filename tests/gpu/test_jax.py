"""The scenarios of order with an array's owner, on the real JAX."""

import importlib

import pytest

from ..cuda_ctypes.objects import test_foreign_order as order
from ..cuda_ctypes.objects.laboratory import LEGACY, cu
from ..cuda_ctypes.objects.neighbours import Neighbour, numpy
from .real_libraries import InBothModes, marks_for

pytestmark = marks_for("jax", XLA_PYTHON_CLIENT_PREALLOCATE="false")
loaded = order.loaded


class Late:
    """JAX shows a stream only to a producer, so this one puts a slow store there."""

    def __init__(self, lab, buffer, value, after):
        self.lab, self.buffer, self.value, self.after = lab, buffer, value, after

    def __dlpack_device__(self):
        return self.buffer.__dlpack_device__()

    def __dlpack__(self, stream=None, **_):
        self.lab.store(stream or LEGACY, self.value, self.after, at=self.buffer.ptr)
        if not stream:
            cu.cuStreamSynchronize(LEGACY)
        return self.buffer.__dlpack__(stream=-1)


class Jax(Neighbour):
    def __init__(self, lab, jax, device):
        super().__init__(lab)
        self.jax, self.device = jax, device

    def array(self, value, after=0):
        """JAX's own memory, which its own stream writes once the slow store has run."""
        late = Late(self.lab, self.device.alloc(4).view("int32"), value + 1, after)
        return self.from_dlpack(late) - 1

    def read(self, array):
        return int(numpy.asarray(array - 1)[0]) + 1  # JAX caches an array's copy on the host

    def from_dlpack(self, buffer):
        return self.jax.dlpack.from_dlpack(buffer)


@pytest.fixture(scope="module")
def jax():
    jax = pytest.importorskip("jax")
    importlib.import_module("jax.dlpack")
    if jax.default_backend() == "cpu":
        pytest.skip("this JAX has no CUDA")
    return jax


class TestPrimary(InBothModes, order.UnknownStream):
    @pytest.fixture
    def owner(self, jax, lab, device):
        library = Jax(lab, jax, device)
        library.ready(1)  # compiling outlasts any spin
        return library

    def test_a_type_that_the_interface_cannot_spell(self, jax, ours):
        ours.out.copy_from(jax.numpy.ones(2, dtype="bfloat16"))
        assert ours.result() == 0x3F803F80

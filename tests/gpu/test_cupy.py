"""The scenarios of order with an array's owner, on the real CuPy."""

import contextlib

import pytest

from ..cuda_ctypes.objects import test_foreign_order as order
from ..cuda_ctypes.objects.neighbours import Neighbour
from .real_libraries import InAGreenContext, InBothModes, marks_for

pytestmark = marks_for("cupy")
loaded = order.loaded


class CuPy(Neighbour):
    def __init__(self, lab, cupy):
        super().__init__(lab)
        self.cupy = cupy

    def stream(self):
        return self.cupy.cuda.get_current_stream().ptr or 1

    def side(self, blocking=False):
        """It is destroyed after the block, maybe with our work still queued."""
        return self.cupy.cuda.Stream(non_blocking=not blocking)

    @contextlib.contextmanager
    def capture(self, blocking=False):
        self.cupy.cuda.runtime.deviceSynchronize()
        with self.side(blocking) as stream:
            stream.begin_capture()
            try:
                yield lambda: graph.launch()
            finally:
                graph = stream.end_capture()

    def array(self, value, after=0):
        array = self.cupy.empty(1, dtype="int32")
        self.write(array, value, after)
        return array

    def in_use(self):
        return self.cupy.get_default_memory_pool().used_bytes()

    def write(self, array, value, after=0):
        if after:
            self.delay(after)
        array.fill(value)

    def copy(self, to, source):
        self.cupy.copyto(to, source)

    def read(self, array):
        return int(array.get()[0])

    def from_dlpack(self, buffer):
        return self.cupy.from_dlpack(buffer)

    def from_interface(self, buffer):
        return self.cupy.asarray(buffer)


@pytest.fixture(scope="module")
def cupy():
    """Warmed up in the primary context, since compiling a kernel outlasts any spin."""
    cupy = pytest.importorskip("cupy")
    library = CuPy(None, cupy)
    library.copy(library.ready(1), library.ready(0))
    return cupy


@pytest.fixture
def owner(cupy, lab):
    return CuPy(lab, cupy)


class TestGreen(InAGreenContext):
    pass


class TestPrimary(InBothModes, order.NamedStream):
    def test_cupys_per_thread_stream(self, cupy, owner, ours):
        array = owner.ready(0)
        with cupy.cuda.Stream.ptds:
            owner.write(array, 5, 2 * order.SLOW)
            ours.copy(ours.out, array, order.SLOW, ours.stream)
            owner.write(array, 9)
            assert owner.read(array) == 9
        assert ours.result() == 5

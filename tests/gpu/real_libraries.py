"""How the scenarios of test_foreign_order.py run on a real PyTorch, CuPy or JAX."""

import importlib.util

import pytest

from ..cuda_ctypes.objects import test_foreign_order as order
from ..cuda_ctypes.objects.laboratory import inside

_PER_THREAD = pytest.mark.own_worker(CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM="1")


def marks_for(library, **variables):
    """For a file's `pytestmark`. A worker of its own keeps the library away from other tests."""
    is_absent = not importlib.util.find_spec(library)
    return [
        pytest.mark.gpu,
        pytest.mark.own_worker(**variables),
        pytest.mark.skipif(is_absent, reason=f"{library} is not installed"),
    ]


class InBothModes:
    """In the primary context, with the legacy default stream and with one for each thread."""

    @pytest.fixture(autouse=True, params=["legacy", pytest.param("per-thread", marks=_PER_THREAD)])
    def mode(self):
        """The parameter's mark does the work."""

    @pytest.fixture
    def lab(self, primary_lab):
        return primary_lab


@pytest.mark.own_worker(CUDA_CTYPES_TEST_CONTEXT="green")
class InAGreenContext(order.Scenarios):
    """Only on the default stream: a library's streams and pools would not outlive the context."""

    @pytest.fixture
    def lab(self, primary_lab):
        with inside(primary_lab.other("green")):
            yield primary_lab

    @order.all_streams
    @order.operations
    def test_we_read_between_the_owners_writes(self, owner, ours, on, how):
        scenario = order.KnownStream.test_we_read_between_the_owners_writes
        scenario(self, owner, ours, "default", on, how)

    @order.our_streams
    def test_the_owner_reads_what_we_wrote(self, owner, ours, on):
        order.KnownStream.test_the_owner_reads_what_we_wrote(self, owner, ours, "default", on)

"""Work on a foreign array is in order with its owner, both ways.

The classes without `Test` in their names are scenarios, which tests/gpu also runs on the real
libraries. Whatever ought to come first is slow, so a missing order gives a wrong value.
"""

import contextlib
import gc
import itertools
import sys

import pytest

import ptx
from cuda_ctypes import Device, Stream

from ...support import stand_in as stand_ins
from ...support.kernels import SPINNING
from . import neighbours
from .kit import collect, cpython_only, eventually, on_new_thread
from .laboratory import SLOW, Lab, cu, inside
from .neighbours import CuPy, Jax, PyTorch

pytestmark = cpython_only

imitated = pytest.mark.usefixtures("stand_in")  # a GPU has the real libraries
owner_streams = pytest.mark.parametrize("where", ["default", "side"])
our_streams = pytest.mark.parametrize("on", ["none", "ours"])
all_streams = pytest.mark.parametrize("on", ["none", "ours", "theirs"])
operations = pytest.mark.parametrize("how", ["launch", "copy_from"])
protocols = pytest.mark.parametrize("protocol", ["from_dlpack", "from_interface"])
_unused_values = itertools.count(100, 2)  # a pool's memory may still hold an earlier test's

if neighbours.IS_PER_THREAD:

    @pytest.fixture(scope="session")
    def controls():
        """In this mode the functions have other names, and so another build of the stand-in."""
        path = stand_ins.library(per_thread=True)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CUDA_CTYPES_DRIVER", str(path))
            yield stand_ins.StandIn(path)


@pytest.fixture(scope="module")
def loaded(controls):
    """The kernels, raw and as our module. Loading them, or a full collection, outlasts a test."""
    first = Lab()
    cu.cuCtxPopCurrent()
    gc.collect()
    gc.freeze()
    with ptx.load(SPINNING, device=0) as module:
        yield first, module
    gc.unfreeze()
    cu.cuCtxPushCurrent(first.context)
    first.close()


class LoadedLab(Lab):
    def __init__(self, first):
        self.storing, self.copying = first.storing, first.copying
        super().__init__()

    def load_kernels(self):
        pass


class Ours:
    """Our side. All is made beforehand, since loading or allocating may wait for the device."""

    def __init__(self, device, module=None):
        self.device, self.module = device, module or ptx.load(SPINNING, device=device)
        self._store, self._copy = self.module["spin_then_store"], self.module["spin_then_copy"]
        self.stream = device.stream(non_blocking=True)
        self.out, self.other = (device.upload(bytes(4)).view("int32") for _ in range(2))
        self.store(self.other, 0)
        self.copy(self.other, self.out)
        device.synchronize()

    def choose(self, on, owner):
        if on == "theirs":
            return Stream.borrow(owner.stream(), self.device)
        return self.stream if on == "ours" else None

    def store(self, to, value, after=0, stream=None):
        self._store(to, value, int(after * 1e9), grid=1, block=1, stream=stream)

    def copy(self, to, source, after=0, stream=None):
        self._copy.configure(grid=1, block=1, stream=stream)(to, source, int(after * 1e9))

    def fetch(self, how, source, after=0, stream=None):
        """Copies to `out`."""
        if how == "launch":
            self.copy(self.out, source, after, stream)
            return
        if after:
            self.store(self.other, 0, after, stream)
        self.out.copy_from(source, stream=stream)

    def result(self):
        return number_in(self.out)


def number_in(buffer):
    return int.from_bytes(buffer.read(), "little")


class Scenarios:
    """A subclass gives the fixture `owner`."""

    @pytest.fixture
    def primary_lab(self, device, loaded):
        was_enabled = gc.isenabled()
        gc.disable()  # or another library's finalizer could run into a capture
        lab = LoadedLab(loaded[0])
        yield lab
        lab.close()
        if was_enabled:
            gc.enable()

    @pytest.fixture(params=["primary", "green"])
    def lab(self, request, primary_lab):
        is_green = request.param == "green"
        with inside(primary_lab.other("green")) if is_green else contextlib.nullcontext():
            yield primary_lab

    @pytest.fixture
    def ours(self, device, owner, loaded):
        ours = Ours(device, loaded[1])
        yield ours
        vars(ours).clear()  # pytest keeps it until after the search for leaks


class AnyOwner(Scenarios):
    def test_borrow_waits_for_the_owner_and_keeps_the_array(self, owner, ours):
        value = next(_unused_values)
        borrowed = ours.device.borrow(owner.array(value, SLOW))
        assert number_in(borrowed) == value
        collect()
        owner.ready(9)
        assert number_in(borrowed) == value

    def test_our_graph_keeps_an_array(self, owner, ours):
        array = owner.ready(5)
        with ours.stream.capture() as graph:
            ours.copy(ours.out, array, stream=ours.stream)
        del array
        collect()
        owner.ready(9)
        graph.launch()
        assert ours.result() == 5

    @our_streams
    def test_a_replay_comes_before_the_owners_read(self, owner, ours, on):
        array = owner.ready(0)
        with ours.stream.capture() as graph:
            ours.store(array, 7, SLOW, ours.stream)
        graph.launch(ours.choose(on, owner))
        assert owner.read(array) == 7

    @our_streams
    def test_dlpack_puts_our_work_before_the_consumer(self, owner, ours, on):
        ours.store(ours.out, 7, SLOW, ours.choose(on, owner))
        assert owner.read(owner.from_dlpack(ours.out)) == 7


class KnownStream(AnyOwner):
    """For PyTorch and CuPy."""

    @owner_streams
    @all_streams
    @operations
    def test_we_read_between_the_owners_writes(self, owner, ours, where, on, how):
        with owner.on(where):
            array, stream = owner.ready(0), ours.choose(on, owner)
            owner.write(array, 5, 2 * SLOW)
            ours.fetch(how, array, SLOW, stream)
            owner.write(array, 9)
            assert owner.read(array) == 9
        assert ours.result() == 5

    @owner_streams
    @our_streams
    def test_the_owner_reads_what_we_wrote(self, owner, ours, where, on):
        with owner.on(where):
            array = owner.ready(0)
            ours.store(array, 7, SLOW, ours.choose(on, owner))
            assert owner.read(array) == 7

    def test_a_launch_with_buffers_keeps_order_with_the_default_stream(self, owner, ours):
        with owner.side():
            array = owner.ready(0)
            ours.store(ours.out, 5, 2 * SLOW)
            ours.copy(array, ours.out, SLOW)
            ours.store(ours.out, 9)
            assert ours.result() == 9
            assert owner.read(array) == 5

    @pytest.mark.skipif(neighbours.IS_PER_THREAD, reason="only the legacy stream does that")
    def test_a_launch_with_buffers_comes_after_our_blocking_streams(self, owner, ours):
        stream = ours.device.stream()
        with owner.side():
            array = owner.ready(0)
            ours.store(ours.out, 5, SLOW, stream)
            ours.copy(array, ours.out)
            assert owner.read(array) == 5

    @our_streams
    @operations
    def test_a_temporary_lives_until_our_work_has_run(self, owner, ours, on, how):
        array = owner.ready(5)
        with owner.side():  # the pool reuses it on the default stream, which waits for nothing
            ours.fetch(how, array, SLOW, ours.choose(on, owner))
        del array
        collect()
        owner.ready(9)
        assert ours.result() == 5

    @our_streams
    def test_a_side_streams_temporary_is_not_reused_too_soon(self, owner, ours, on):
        with owner.side():
            ours.copy(ours.out, owner.ready(5), SLOW, ours.choose(on, owner))
            owner.ready(9)
        assert ours.result() == 5

    def test_a_temporary_goes_back_with_no_other_call(self, owner, ours):
        collect()
        with owner.side():
            before = owner.in_use()
            ours.copy(ours.out, owner.array(5), SLOW, ours.stream)
            cu.cuStreamSynchronize(owner.stream())
            assert eventually(lambda: owner.in_use() <= before)

    @owner_streams
    def test_borrow_waits_for_the_current_stream(self, owner, ours, where):
        with owner.on(where):
            array = owner.ready(0)
            owner.write(array, 5, SLOW)
            assert number_in(ours.device.borrow(array)) == 5

    @owner_streams
    @our_streams
    def test_a_replay_keeps_order_with_the_stream_of_the_moment(self, owner, ours, where, on):
        array = owner.ready(0)
        with owner.side(), ours.stream.capture() as graph:
            ours.copy(ours.out, array, SLOW, ours.stream)
        with owner.on(where):
            owner.write(array, 5, 2 * SLOW)
            graph.launch(ours.choose(on, owner))
            owner.write(array, 9)
            assert owner.read(array) == 9
        assert ours.result() == 5

    def test_our_capture_of_a_blocking_stream_leaves_the_default_one_alone(self, owner, ours):
        array, stream = owner.ready(0), ours.device.stream()
        with stream.capture() as graph:
            ours.store(array, 7, SLOW, stream)
        assert owner.read(array) == 0
        graph.launch(stream)
        assert owner.read(array) == 7

    @protocols
    @our_streams
    def test_our_work_comes_before_a_consumers_side_stream(self, owner, ours, protocol, on):
        with owner.side():
            ours.store(ours.out, 7, SLOW, ours.choose(on, owner))
            assert owner.read(getattr(owner, protocol)(ours.out)) == 7

    def test_the_interface_puts_our_work_before_the_consumer(self, owner, ours):
        ours.store(ours.out, 7, SLOW, ours.stream)
        assert owner.read(owner.from_interface(ours.out)) == 7

    @all_streams
    def test_a_launch_is_captured_between_the_owners_work(self, owner, ours, on):
        first, second, third = (owner.ready(0) for _ in range(3))
        with owner.capture() as replay:
            owner.write(first, 5, 2 * SLOW)
            ours.copy(second, first, SLOW, ours.choose(on, owner))
            owner.copy(third, second)
        owner.write(first, 3)
        assert [owner.read(each) for each in (second, third)] == [0, 0]
        replay()
        assert owner.read(third) == 5
        ours.out.fill(1, stream=ours.stream)  # it has left the capture
        assert ours.result() == 1

    @pytest.mark.parametrize("on", ["ours", "theirs"])
    def test_a_copy_is_captured(self, owner, ours, on):
        array = owner.ready(0)
        with owner.capture() as replay:
            owner.write(array, 5, SLOW)
            ours.out.copy_from(array, stream=ours.choose(on, owner))
            owner.write(array, 9)
        assert ours.result() == 0
        replay()
        assert (owner.read(array), ours.result()) == (9, 5)

    def test_the_owners_graph_keeps_our_buffer_and_module(self, owner, device):
        ours = Ours(device)
        array, source = owner.ready(0), ours.device.upload((5).to_bytes(4, "little"))
        with owner.capture() as replay:
            ours.copy(array, source)
            source.close()
        ours.module.close()
        collect()
        with ours.device.upload(bytes(4)):  # it would get the same address
            replay()
            assert owner.read(array) == 5

    def test_what_cannot_be_captured_is_refused_and_spoils_nothing(self, owner, ours):
        array = owner.ready(0)
        with ours.stream.capture() as graph:
            ours.store(array, 9, stream=ours.stream)
        with graph, owner.capture() as replay:
            for refused in (lambda: ours.out.copy_from(array), graph.launch):
                with pytest.raises(ValueError, match="being captured"):
                    refused()
            ours.store(array, 7)
        replay()
        assert owner.read(array) == 7

    @protocols
    def test_offering_spoils_no_capture(self, owner, ours, protocol):
        array = owner.ready(0)
        with owner.capture() as replay:
            ours.store(ours.out, 7, 4 * SLOW, ours.stream)
            owner.copy(array, getattr(owner, protocol)(ours.out))
        with owner.side():
            replay()
            assert owner.read(array) == 7


class Tensors(KnownStream):
    def test_a_tensor_that_requires_grad_is_refused_with_advice(self, owner, ours):
        with pytest.raises(BufferError, match=r"parameter 0 .*detach"):
            ours.store(owner.parameter(), 7)

    @pytest.mark.parametrize("lab", ["primary"], indirect=True)  # a green one's is not followed
    def test_a_temporary_on_the_default_stream_is_not_held_back(self, owner, ours, lab):
        collect()
        before = owner.in_use()
        ours.copy(ours.out, owner.array(5), SLOW)
        assert owner.in_use() <= before
        owner.ready(9)
        assert ours.result() == 5

    def test_a_temporary_in_a_capture_is_left_to_the_graphs_pool(self, owner, ours):
        array = owner.ready(0)
        with owner.capture() as replay:
            before = owner.in_use()
            ours.copy(array, owner.array(5), SLOW)
            after = owner.in_use()
            owner.array(9)
        replay()
        assert owner.read(array) == 5
        assert after <= before


class NamedStream(KnownStream):
    """For CuPy, whose streams keep order with the default one unless they are told not to."""

    @pytest.mark.parametrize("how", ["launch", "copy_from", "borrow"])
    def test_the_default_stream_stands_for_the_blocking_ones(self, owner, ours, how):
        array, side = owner.ready(0), owner.side(blocking=True)
        with side:
            owner.write(array, 5, SLOW)
        ours.fetch(how, ours.device.borrow(array) if how == "borrow" else array, 0, ours.stream)
        assert ours.result() == 5

    def test_a_temporary_on_the_owners_stream_is_not_held_back(self, owner, ours):
        collect()
        with owner.side():
            before = owner.in_use()
            ours.copy(ours.out, owner.array(5), SLOW, ours.choose("theirs", owner))
            assert owner.in_use() <= before
            owner.ready(9)
        assert ours.result() == 5

    @protocols
    def test_the_capture_of_a_blocking_stream_is_not_spoilt(self, owner, ours, protocol):
        first, second = owner.ready(0), owner.ready(0)
        with owner.capture(blocking=True) as replay:
            ours.store(ours.out, 7, SLOW, ours.stream)
            owner.copy(first, getattr(owner, protocol)(ours.out))
            ours.copy(second, ours.out)
        replay()
        assert (owner.read(first), owner.read(second)) == (7, 7)


class UnknownStream(AnyOwner):
    """For JAX."""

    @our_streams
    @operations
    def test_we_read_after_the_producer(self, owner, ours, on, how):
        value = next(_unused_values)
        ours.fetch(how, owner.array(value, SLOW), 0, ours.choose(on, owner))
        assert ours.result() == value

    @our_streams
    def test_the_owner_reads_what_we_wrote(self, owner, ours, on):
        array = owner.ready(0)
        ours.store(array, 7, SLOW, ours.choose(on, owner))
        assert owner.read(array) == 7

    @our_streams
    @operations
    def test_a_temporary_lives_until_our_work_has_run(self, owner, ours, on, how):
        ours.fetch(how, owner.ready(5), SLOW, ours.choose(on, owner))
        collect()
        owner.ready(9)
        assert ours.result() == 5

    def test_the_per_thread_stream_is_not_told_to_the_producer(self, owner, ours):
        value = next(_unused_values)
        ours.copy(ours.out, owner.array(value, SLOW), 0, Stream.borrow(2, ours.device))
        assert ours.result() == value

    @pytest.mark.parametrize("non_blocking", [False, True])
    def test_our_capture_takes_an_array_that_is_not_ready(self, owner, ours, non_blocking):
        value, stream = next(_unused_values), ours.device.stream(non_blocking=non_blocking)
        array = owner.array(value, 2 * SLOW)
        with stream.capture() as graph:
            ours.copy(ours.out, array, stream=stream)
        graph.launch(ours.stream)
        assert ours.result() == value


def imitate(library, lab, monkeypatch, ordinal=0):
    made = library(lab, ordinal)
    if library is PyTorch:
        monkeypatch.setitem(sys.modules, "torch", made.module)
    return made


@imitated
class TestPyTorch(Tensors):
    @pytest.fixture
    def owner(self, lab, monkeypatch):
        return imitate(PyTorch, lab, monkeypatch)

    def test_a_launch_runs_on_the_current_stream(self, owner, ours, stand_in):
        with owner.side():
            array = owner.array(0)
            owner.delay(0)
            ours.store(array, 7)
        theirs, launch = stand_in.launches()[-2:]
        assert launch["stream"] == theirs["stream"]

    def test_our_stream_does_not_stay_forked_from_the_capture(self, owner, ours):
        array = owner.ready(5)
        with owner.capture() as replay:
            ours.copy(ours.other, array, stream=ours.stream)
            ours.copy(ours.out, ours.other, stream=ours.stream)
        replay()
        assert (owner.read(array), ours.result()) == (5, 5)

    def test_the_graph_keeps_what_our_joined_stream_uses(self, owner, ours):
        array, source = owner.ready(0), ours.device.upload((5).to_bytes(4, "little"))
        with owner.capture() as replay:
            ours.store(array, 3, stream=ours.stream)
            ours.copy(ours.other, source, stream=ours.stream)
            ours.copy(array, ours.other, stream=ours.stream)
        source.close()
        replay()
        assert owner.read(array) == 5


@imitated
class TestCuPy(NamedStream):
    @pytest.fixture
    def owner(self, lab):
        return CuPy(lab)


@imitated
class TestJax(UnknownStream):
    @pytest.fixture
    def owner(self, lab):
        return Jax(lab)


@imitated
class TestSeveralOwners(Scenarios):
    @pytest.fixture
    def lab(self, primary_lab):
        return primary_lab

    @pytest.fixture
    def owner(self, lab, monkeypatch):
        return imitate(PyTorch, lab, monkeypatch)

    @our_streams
    @pytest.mark.parametrize("library", [CuPy, Jax])
    def test_another_librarys_array_comes_first(self, owner, ours, lab, library, on):
        other = library(lab)
        with owner.side(), other.side():
            tensor = owner.ready(0)
            owner.write(tensor, 5, 2 * SLOW)
            array = other.array(3, 3 * SLOW)
            ours.copy(array, tensor, SLOW, ours.choose(on, owner))
            assert other.read(array) == 5

    @pytest.mark.parametrize("tensor_is_first", [True, False])
    def test_cupys_capture_is_followed_beside_a_tensor(self, owner, ours, lab, tensor_is_first):
        cupy = CuPy(lab)
        pair = [(owner, owner.ready(5)), (cupy, cupy.ready(3))][:: 1 if tensor_is_first else -1]
        (reader, to), (_, source) = pair
        with cupy.capture() as replay:
            ours.copy(to, source)
        replay()
        assert reader.read(to) == (3 if tensor_is_first else 5)

    @our_streams
    def test_a_capture_takes_a_jax_array_that_is_not_ready(self, owner, ours, lab, on):
        cupy, jax = CuPy(lab), Jax(lab)
        array = cupy.ready(0)
        with cupy.capture() as replay:
            source = jax.array(5, 4 * SLOW)
            ours.copy(array, source, stream=ours.choose(on, cupy))
        with cupy.side():
            replay()
            assert cupy.read(array) == 5

    @pytest.mark.parametrize("library", [PyTorch, CuPy])
    @all_streams
    def test_the_host_does_not_wait(self, ours, lab, monkeypatch, stand_in, library, on):
        owner = imitate(library, lab, monkeypatch)
        stand_in.executed()
        with owner.side():
            ours.copy(ours.out, owner.array(5, SLOW), stream=ours.choose(on, owner))
        assert stand_in.executed() == []

    def test_a_thread_with_no_context(self, owner, ours):
        with owner.side():
            tensor = owner.array(5, 2 * SLOW)
            on_new_thread(lambda: ours.store(tensor, 7, SLOW))
            assert owner.read(tensor) == 7

    def test_a_refused_launch_keeps_nothing(self, owner, ours):
        with owner.side(), pytest.raises(TypeError, match="parameter 1"):
            ours.store(owner.array(5), "seven")
        gc.collect()
        assert owner.in_use() == 0

    def test_borrow_waits_only_once(self, owner, ours):
        with owner.side():
            tensor = owner.array(5)
            borrowed = ours.device.borrow(tensor)
            owner.write(tensor, 9)
            assert number_in(borrowed) == 5


@imitated
class TestAnotherDevice(Scenarios):
    """The work is on device 0, and the array on device 1."""

    @pytest.fixture(params=[PyTorch, CuPy, Jax])
    def owner(self, request, lab, monkeypatch):
        lab.other("device")
        return imitate(request.param, lab, monkeypatch, ordinal=1)

    @owner_streams
    @our_streams
    def test_a_copy_comes_between_the_owners_writes(self, owner, ours, where, on):
        with owner.on(where):
            array = owner.array(5)
            ours.out.copy_from(array, stream=ours.choose(on, owner))
            owner.write(array, 9)
            assert owner.read(array) == 9
        assert ours.result() == 5

    def test_a_launch_on_its_own_device(self, owner):
        there = Ours(Device(1))
        with owner.side():
            array = owner.array(5)
            there.store(array, 7)
            assert owner.read(array) == 7


@imitated
class TestPyTorchOnTheSecondDeviceOnly(Scenarios):
    def test_a_tensor_is_taken(self, primary_lab, monkeypatch):
        primary_lab.other("device")
        owner = imitate(PyTorch, primary_lab, monkeypatch, ordinal=1)
        owner.remembered_device = 0
        tensor = owner.array(5)
        Ours(Device(1)).store(tensor, 7)
        assert owner.read(tensor) == 7


@pytest.mark.slow
def test_with_a_default_stream_for_each_thread(request, no_gpu):
    neighbours.run_in_a_process(request, "not for_each_thread", per_thread=True)

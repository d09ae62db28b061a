"""The quick ways to launch do what the careful one does, and are taken where they should be."""

import itertools
import random
import sys
import types
import weakref

import pytest

from cuda_ctypes import Device
from cuda_ctypes._objects.launch.launcher import Launcher
from cuda_ctypes.cu11.checked import driver

from . import scene as scenes
from .kit import (
    NumpyOnDevice,
    WithInterface,
    carefully,
    collect,
    cpython_only,
    eventually,
    on_new_thread,
)
from .scene import word

scene, spinning = scenes.scene, scenes.spinning
pytestmark = cpython_only


class Tensor(NumpyOnDevice):
    is_cuda, requires_grad, conjugate, dtype = True, False, False, "torch.int32"

    def get_device(self):
        return self.ordinal

    def is_contiguous(self):
        return self.array.flags.c_contiguous

    def is_conj(self):
        return self.conjugate

    def data_ptr(self):
        return self.buffer.ptr

    def __dlpack_device__(self):
        return 2 if self.is_cuda else 1, self.ordinal

    def __dlpack__(self, **options):
        if self.requires_grad or self.conjugate:
            raise BufferError("PyTorch does not export this")
        return super().__dlpack__(**options)


@pytest.fixture
def torch(monkeypatch):
    numpy = pytest.importorskip("numpy", "2.1")
    module = types.SimpleNamespace(Tensor=Tensor, current=0)
    module.cuda = types.SimpleNamespace(current_device=lambda: int(driver.cuCtxGetDevice()))
    module._C = types.SimpleNamespace(_cuda_getCurrentRawStream=lambda _: module.current)

    def tensor(buffer, step=1, **changes):
        made = Tensor(numpy.zeros(2 * step, "int32")[::step], buffer)
        vars(made).update(changes)
        return made

    module.tensor = tensor
    monkeypatch.setitem(sys.modules, "torch", module)
    return module


@pytest.fixture
def careful(monkeypatch):
    """Counts the launches that take the careful way."""
    count, run = [], Launcher.run
    monkeypatch.setattr(Launcher, "run", lambda *arguments: count.append(1) or run(*arguments))
    return count


def outcome(launch, stand_in):
    try:
        launch()
    except (TypeError, ValueError, OverflowError, BufferError) as error:
        return type(error), str(error)
    record = stand_in.launches()[-1]
    return record["stream"] or 1, record["arguments"]


def test_each_way_gives_the_same_launch_or_the_same_error(scene, stand_in, torch):
    x, elsewhere, closed = scene.device.alloc(8), Device(1).alloc(8), scene.device.alloc(8)
    ours, raw = scene.stream("non-blocking"), int(scene.raw())
    closed.close()
    good = [x, x[4:], x.ptr, scene.device.alloc_host(4), torch.tensor(x), torch.tensor(x[4:])]
    good += [WithInterface(x, stream=each) for each in (None, 1, 2, raw, int(ours.handle))]
    good += [WithInterface(x, strides=(4,)), WithInterface(x, typestr="|V4")]
    wrong = [closed, "0", 1.0, b"12345678", torch.tensor(x, 2), torch.tensor(x, is_cuda=False)]
    wrong += [torch.tensor(x, requires_grad=True), torch.tensor(elsewhere, ordinal=1)]
    wrong += [torch.tensor(x, dtype="torch.complex64", conjugate=True), WithInterface(elsewhere)]
    changes = [{"strides": (8,)}, {"mask": x}, {"stream": 0}, {"stream": "1"}, {"shape": None}]
    changes += [{"data": (1.5, False)}, {"data": (-1, False)}, {"data": None}, {"typestr": 4}]
    wrong += [WithInterface(x, **each) for each in changes]
    kernel, generator, launched = scene.module["spin_then_copy"], random.Random(0), []
    pairs = [*itertools.product(good, good), *itertools.product(good[::4], wrong)]
    for pair in [*pairs, *zip(wrong, wrong)]:
        values = [*generator.sample(pair, 2), 0]
        torch.current = generator.choice([0, raw, int(ours.handle)])
        options = {"grid": 1, "block": 1, "stream": generator.choice([None, None, ours, raw])}
        ways = [
            lambda: carefully(kernel, *values, **options),  # noqa: B023
            *[lambda: kernel(*values, **options)] * 2,  # noqa: B023
            *[lambda step=kernel.configure(**options): step(*values)] * 2,  # noqa: B008, B023
            lambda: kernel.bind(*values, **options)(),  # noqa: B023
        ]
        first, *others = (outcome(way, stand_in) for way in ways)
        assert others == [first] * len(others), (values, options)
        launched.append(isinstance(first[0], int))
    # Another test may have enabled peer access, which makes two of the wrong ones right.
    assert all(launched[: len(good) ** 2]) and sum(launched[len(good) ** 2 :]) <= 10
    scene.device.synchronize()


CASES = {
    "buffers": ["cuCtxGetId"],
    "buffers, shared": ["cuCtxGetId", "cuStreamIsCapturing"],
    "tensors": ["cuCtxGetId"],
    "tensors, side": ["cuCtxGetId", "cuStreamIsCapturing", "cuStreamGetId", "cuEventRecord"],
    "arrays": [*["cuPointerGetAttribute"] * 2, "cuCtxGetId", "cuStreamIsCapturing"],
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("way", ["plain", "configured", "bound"])
def test_a_usual_launch_asks_the_driver_no_more_than_it_must(
    scene, stand_in, torch, careful, case, way
):
    kernel, values = scene.module["spin_then_copy"], [scene.word(), scene.word()]
    options = {"grid": 1, "block": 1, "stream": (stream := scene.stream("non-blocking"))}
    if "shared" in case or case == "arrays":
        handle = int(stream.handle)
    if case == "arrays":
        values = [WithInterface(each, stream=handle) for each in values]
    if "tensors" in case:
        values, options["stream"] = map(torch.tensor, values), None
        torch.current = int(scene.raw()) if "side" in case else 0
    values = [*values, 0]
    step, go = kernel.configure(**options), kernel.bind(*values, **options)
    launch = {"plain": lambda: kernel(*values, **options), "configured": lambda: step(*values)}
    logs = []
    for n in range(20):  # the collector may take a foreign stream's event at any time
        launch.get(way, go)()
        logs.append(sorted(stand_in.calls()))
        careful.clear() if n == 0 else None
    scene.device.synchronize()  # as the arrays' owner would
    assert not careful
    assert min(logs, key=len) == sorted([*CASES[case], "cuLaunchKernelEx"])


def test_a_handle_that_passes_to_a_new_stream_loses_no_work(scene, stand_in):
    stand_in.reuse_stream_handles(True)
    first, second = scene.word(), scene.word()
    old = scene.call(driver.cuStreamCreate, 1)
    for _ in range(3):
        scene.store(second, 0, int(old))
    assert second.read() == word(0)
    for target in (second, first, first):
        scene.store(target, 7, int(old))
    scene.call(driver.cuStreamDestroy, old)
    assert int(scene.raw()) == int(old)
    scene.store(second, 7, int(old))
    assert first.read() == word(7)


def test_a_handle_that_passes_to_another_device_is_refused(scene, stand_in):
    stand_in.reuse_stream_handles(True)
    x, old = scene.word(), scene.call(driver.cuStreamCreate, 1)
    for _ in range(3):
        scene.store(x, 7, int(old))
    scene.call(driver.cuStreamDestroy, old)
    assert int(scene.raw(context=Device(1).context)) == int(old)
    with pytest.raises(ValueError, match="stream is on device 1"):
        scene.store(x, 7, int(old))


def test_each_thread_marks_its_own_default_stream(scene):
    x, y, seven = scene.word(), scene.word(), scene.word(7)
    step = scene.module["spin_then_copy"].configure(grid=1, block=1, stream=2)
    for source in (y, seven, seven):
        step(x, source, 0)

    def elsewhere():
        with scene.device:
            step(y, seven, scenes.SLOW)

    on_new_thread(elsewhere)
    assert y.read() == word(7)


@pytest.mark.parametrize("owner", ["tensor", "array with no stream"])
def test_a_temporary_is_kept_by_each_launch_until_it_has_run(scene, stand_in, torch, owner):
    torch.current, out = int(scene.raw()), scene.word()
    make = torch.tensor if owner == "tensor" else WithInterface
    kept, temporaries = make(out), [make(scene.word(value)) for value in range(5)]
    alive = weakref.WeakSet(temporaries)
    while temporaries:
        scene.copy(kept, temporaries.pop(0))
    collect()
    assert len(alive) == 5
    assert eventually(lambda: stand_in.finish() or not alive)
    assert out.read() == word(4)


@pytest.mark.parametrize("way", ["configured", "bound"])
def test_a_capture_that_begins_after_quick_launches_is_seen(scene, way):
    stream, x = scene.stream("non-blocking"), scene.word()
    kernel, options = scene.module["spin_then_store"], {"grid": 1, "block": 1}
    steps = [kernel.configure(**options, stream=on) for on in (stream, None)]
    on_stream, on_default = [lambda step=step: step(x, 7, 0) for step in steps]
    if way == "bound":
        on_stream, on_default = (
            kernel.bind(x, 7, 0, **options, stream=on) for on in (stream, None)
        )
    for launch in [on_default] * 3:
        launch()
    with stream.capture(), pytest.raises(ValueError, match="pass the stream"):
        on_default()
    for launch in [on_stream] * 3:
        launch()
    with scene.their_capture(stream.handle) as graph:
        on_stream()
    x.close()
    graph.replay()  # which the stand-in would find to write freed memory


def test_a_plain_launch_remembers_its_rare_options_and_leaves_them_behind(scene, stand_in, careful):
    kernel, x = scene.module["spin_then_store"], scene.word()
    rare = [
        {"cluster": 2},
        {"attributes": {"priority": 1}, "cooperative": True},
        {"cluster": None},
        {},
    ]
    seen = []
    for _ in range(2):
        careful.clear()
        for options in rare:
            kernel(x, 1, 0, grid=4, block=1, **options)
        seen.append(stand_in.launches())
    assert seen[0] == seen[1] and not careful
    assert [len(launch["attributes"]) for launch in seen[1]] == [1, 2, 0, 0]
    with pytest.raises(ValueError, match="multiple"):
        kernel(x, 1, 0, grid=3, block=1, cluster=2)
    with pytest.raises(TypeError, match="cluster"):
        kernel(x, 1, 0, grid=4, block=1, cluster=2.0)


def test_our_capture_refuses_a_launch_that_would_follow_pytorch_out_of_it(scene, torch):
    torch.current, tensor = int(scene.raw()), torch.tensor(scene.word())
    for _ in range(3):
        scene.store(tensor, 7)
    with scene.stream("non-blocking").capture(), pytest.raises(ValueError, match="pass the"):
        scene.store(tensor, 7)


def test_two_streams_share_a_kernel_and_a_buffer(scene, careful):
    streams, source = [scene.stream("non-blocking") for _ in range(2)], scene.word(7)
    targets = [scene.word() for _ in streams]
    for _ in range(4):
        for target, stream in zip(targets, streams):
            scene.copy(target, source, stream, after=0)
    assert not careful
    with streams[0].capture() as graph:  # which keeps it from being freed
        scene.copy(targets[0], source, streams[0])
    source.close()
    with graph, pytest.raises(ValueError, match="closed"):
        scene.copy(targets[1], source, streams[1])
    assert [target.read() for target in targets] == [word(7)] * 2

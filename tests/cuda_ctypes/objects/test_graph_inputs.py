"""`graph.input` names what changes from one replay to the next."""

import copy
import operator
import random
import struct
import weakref

import pytest

import ptx
from cuda_ctypes import CudaError
from cuda_ctypes._objects.executables import Executable
from cuda_ctypes.cu11.checked import driver

from . import scene as scenes
from . import test_struct_arguments as structs
from .kit import HEADER, Echo, WithInterface, collect, cpython_only, eventually
from .scene import word

scene, spinning, module, echo = scenes.scene, scenes.spinning, structs.module, structs.echo
PATCH = "cuGraphExecKernelNodeSetParams"
SIZES = f"""{HEADER}
.visible .entry sizes(.param .u64 out) {{
    .reg .b64 %at; .reg .b32 %n;
    ld.param.u64 %at, [out];
    mov.u32 %n, %nctaid.x; st.global.u32 [%at], %n;
    mov.u32 %n, %nctaid.y; st.global.u32 [%at+4], %n;
    mov.u32 %n, %dynamic_smem_size; st.global.u32 [%at+8], %n;
}}"""


@pytest.fixture
def stream(scene):
    with scene.stream("non-blocking") as stream:
        yield stream


def storing(scene, stream, first, way="quick"):
    """A graph that stores the input `value` to the input `out`."""
    with stream.capture() as graph:
        scene.store(graph.input("out", first), graph.input("value", 1), stream, way)
    return graph


def executed(stand_in):
    stand_in.finish()
    return stand_in.executed()


@pytest.mark.parametrize("way", scenes.WAYS)
@pytest.mark.parametrize("kind", scenes.STREAMS)
def test_each_replay_has_its_own_values_and_those_left_out_stay(scene, stream, way, kind):
    words, on = [scene.word() for _ in range(4)], scene.stream(kind)
    graph = storing(scene, stream, words[0], way)
    graph.launch(on)
    graph.launch(on, out=words[1], value=7)
    graph.launch(stream=on, out=words[2])
    graph.launch(on, value=8, out=words[3])
    graph.launch(on, value=9)
    assert [each.read() for each in words] == [word(n) for n in (1, 7, 7, 9)]


def test_only_the_nodes_that_change_are_patched(scene, stream, stand_in):
    x = scene.word()
    with stream.capture() as graph:
        for names in ["a"] * 2 + ["b"] * 3 + ["ab", ""]:
            value, after = ([graph.input(name, 0) for name in names] + [0, 0])[:2]
            scene.store(x, value, stream, after=after)
    changes = [({}, 0), ({"a": 0}, 0), ({"a": 1}, 3), ({"a": 1, "b": 1}, 4), ({"a": 2, "b": 2}, 6)]
    for given, count in changes:
        stand_in.calls()
        graph.launch(stream, **given)
        assert stand_in.calls().count(PATCH) == count


@pytest.mark.runs_kernels
def test_the_grid_and_the_shared_memory(device, controls):
    kernel, stream = ptx.load(SIZES, device)["sizes"], device.stream()
    out = device.zeros(3, "uint32")

    def seen():
        stored = out.tolist()
        launch = controls and controls.executed()[-1]
        return [*launch["grid"][:2], launch["shared_bytes"]] if controls else stored

    with stream.capture() as graph:
        grid, shared = (graph.input("x", 4), graph.input("y", 1)), graph.input("shared", 0)
        kernel(out, grid=grid, block=1, shared_bytes=shared, stream=stream)
    for given, expected in [({}, [4, 1, 0]), ({"y": 3, "shared": 60_000}, [4, 3, 60_000])]:
        graph.launch(stream, **given)
        assert seen() == expected
    for wrong in [{"x": 0}, {"y": 65536}, {"shared": 2**20}, {"shared": -1}]:
        with pytest.raises(ValueError, match=f"input '{next(iter(wrong))}'"):
            graph.launch(stream, **{"x": 9, **wrong})
    graph.launch(stream)
    assert seen() == [4, 3, 60_000]


def test_a_grid_stays_a_multiple_of_its_cluster(scene, stream, stand_in):
    options = {"cluster": 2, "attributes": {"programmatic_stream_serialization": 1}}
    x = scene.word()
    with stream.capture() as graph:
        grid = graph.input("blocks", 4)
        step = scene.module["spin_then_store"].configure(
            grid=grid, block=1, stream=stream, **options
        )
        step(x, 1, 0)
    with pytest.raises(ValueError, match="multiple of cluster 2"):
        graph.launch(stream, blocks=3)
    graph.launch(stream, blocks=6)
    launch = executed(stand_in)[-1]
    assert (launch["grid"][0], launch["cluster"][0], len(launch["attributes"])) == (6, 2, 2)
    with pytest.raises(TypeError, match="in its own capture"):
        step(x, 1, 0)


@pytest.mark.runs_kernels
def test_a_value_is_checked_and_packed_for_each_parameter_that_takes_it(device, controls):
    both, stream = Echo(device, controls, ".f32 {}", ".u8 {}", ".f64 {}"), device.stream()
    with stream.capture() as graph:
        number = graph.input("n", 1)
        both.kernel(number, number, number, grid=1, block=1, stream=stream)
    graph.launch(stream, n=200)
    for wrong, kind in [(256, OverflowError), (1.5, TypeError), ("1", TypeError)]:
        with pytest.raises(kind, match="input 'n'"):
            graph.launch(stream, n=wrong)
    with pytest.raises(TypeError, match="did you mean: n"):
        graph.launch(stream, N=1)
    graph.launch(stream)
    seen = executed(controls)[-1]["arguments"] if controls else both.seen()
    assert seen == [struct.pack("<f", 200), bytes([200]), struct.pack("<d", 200)]


@pytest.mark.runs_kernels
def test_fields_get_the_bytes_of_a_launch_with_those_values(device, echo, controls):
    stream, generator = device.stream(), random.Random(0)
    arrays = [device.zeros(4, "float32") for _ in range(3)]

    def draw():
        numbers = {"n": generator.randrange(8), "high": generator.randrange(-16, 16)}
        return {**numbers, "f": generator.random(), "x": generator.choice(arrays)}

    shapes = {
        "Params": lambda n, f, x, **_: {"x": x, "n": n, "scale": (1, f)},
        "Nested": lambda n, f, x, **_: ([(1, arrays[0], (f, 2)), (n, x, (3, f))], x),
        "Flags": lambda n, high, **_: (n, high, (1, n, 3)),
        "Choice": lambda n, f, **_: {"tag": n, "f": f},
    }
    for name, shape in shapes.items():
        kernel = echo(name)
        with stream.capture() as graph:
            inputs = {name: graph.input(name, first) for name, first in draw().items()}
            kernel.kernel(shape(**inputs), grid=1, block=1, stream=stream)
        for _ in range(5):
            graph.launch(stream, **(values := draw()))
            stream.synchronize()
            replayed = controls.executed()[-1]["arguments"] if controls else kernel.seen()
            kernel.kernel(shape(**values), grid=1, block=1)
            assert replayed == kernel.seen()
            device.synchronize()


def test_an_array_needs_the_first_ones_type_and_shape(scene, stream):
    first, other = (scene.device.zeros((1, 1), "uint32") for _ in range(2))
    closed = scene.device.zeros((1, 1), "uint32")
    closed.close()
    graph = storing(scene, stream, first)
    graph.launch(stream, out=first, value=2)
    for wrong in [other[0], other.view("int32", (1, 1)), closed, WithInterface(other)]:
        with pytest.raises(ValueError, match="input 'out'"):
            graph.launch(stream, value=3, out=wrong)
    for wrong in [{"out": other.ptr}, {"out": None}, {"value": other}, {"out": bytearray(4)}]:
        with pytest.raises(TypeError, match="input '"):
            graph.launch(stream, **wrong)
    first.fill(0)
    graph.launch(stream)
    assert (first.read(), other.read()) == (word(2), word(0))


@cpython_only
def test_an_array_is_kept_until_it_is_replaced_and_its_replays_have_run(scene, stream, stand_in):
    def live():
        collect()
        scene.device.trim()
        return stand_in.live()["memory"]

    out = scene.word()
    before, first = live(), scene.word(1)
    with stream.capture() as graph:
        scene.copy(out, graph.input("source", first), stream)
    del first
    for value in range(2, 6):
        graph.launch(stream, source=scene.word(value))
        collect()
    assert out.read() == word(5) and live() == before + 1
    out.fill(0)
    graph.launch(stream)
    assert out.read() == word(5)
    graph.close()
    assert live() == before


@pytest.mark.parametrize("where", ["same", "other", "legacy"])
def test_another_librarys_array_is_ordered_both_ways(scene, stream, where):
    theirs = {"same": int(stream.handle), "other": int(scene.raw()), "legacy": 1}[where]

    class Array(WithInterface):
        dtype, shape = "float32", (1,)

    out, spare = scene.word(), scene.word()
    with stream.capture() as graph:
        scene.copy(out, graph.input("source", Array(spare, stream=theirs)), stream)
    for value in (5, 6, 7):
        array = Array(scene.word(), stream=theirs)
        scene.call(driver.cuMemsetD32Async, array.buffer.ptr, value, 1, theirs)
        graph.launch(stream, source=array)
        scene.call(driver.cuMemsetD32Async, array.buffer.ptr, 0, 1, theirs)
        scene.call(driver.cuStreamSynchronize, theirs)
        assert out.read() == word(value)
    alive = weakref.ref(array)
    del array
    graph.close()
    assert eventually(lambda: collect() or alive() is None)


def test_any_other_use_raises(scene, stream):
    numpy, x = pytest.importorskip("numpy"), scene.word()
    kernel, elsewhere = scene.module["spin_then_store"], scene.stream("non-blocking")
    binary = [operator.add, operator.mul, operator.eq, operator.lt, operator.floordiv, min, pow]
    uses = [bool, int, float, abs, range, len, list, copy.copy, numpy.asarray, operator.neg]
    uses += [lambda n, f=f: f(n, 1) for f in binary] + [lambda n, f=f: f(1, n) for f in binary]
    uses += [lambda n: n.shape, lambda n: x[n], lambda n: x[:n], lambda n: f"{n:d}"]
    uses += [lambda n, f=f: f(n, stream=stream) for f in (x.fill, x.write, x.copy_from)]
    uses += [lambda n: scene.device.empty(n, "uint8", stream=stream)]
    uses += [lambda n: kernel(x, 1, 0, grid=1, block=n, stream=stream)]
    uses += [lambda n: scene.store(x, n, elsewhere)]
    with stream.capture() as graph:
        inputs = graph.input("n", 1), graph.input("x", x)
        for use in uses:
            for each in inputs:
                with pytest.raises(TypeError):
                    use(each)
    with pytest.raises(TypeError, match="in its own capture"):
        scene.store(x, inputs[0], stream)
    with stream.capture(), pytest.raises(TypeError, match="in its own capture"):
        scene.store(x, inputs[0], stream)


def test_what_cannot_be_an_input(scene, stream):
    with stream.capture() as graph:
        assert graph.input("self", 1) is graph.input("self", 1)
        for name, first in [("self", 2), ("self", 1.0), ("stream", 1)]:
            with pytest.raises(ValueError, match=name):
                graph.input(name, first)
        for name, first in [(1, 1), ("x", (1, 2)), ("x", None), ("x", b"1234")]:
            with pytest.raises(TypeError):
                graph.input(name, first)
    graph.launch(stream, self=3)
    with pytest.raises(ValueError, match="inside"):
        graph.input("late", 1)
    with stream.capture() as plain:
        pass
    with pytest.raises(TypeError, match="no input 'n'"):
        plain.launch(stream, n=1)


def test_an_update_brings_its_own_inputs(scene, stream):
    x, y = scene.word(), scene.word()
    graph = storing(scene, stream, x)
    with stream.capture(update=graph):
        scene.store(y, graph.input("other", 3), stream)
    graph.launch(stream, other=4)
    with pytest.raises(TypeError, match="value"):
        graph.launch(stream, value=5)
    with stream.capture(update=graph):
        scene.store(x, 6, stream)
    graph.launch(stream)
    assert (x.read(), y.read()) == (word(6), word(4))


@pytest.mark.parametrize("skip", range(3))
def test_a_replay_that_the_driver_refuses_half_way_changes_nothing(scene, stream, stand_in, skip):
    words = [scene.word() for _ in range(3)]
    with stream.capture() as graph:
        for each in words:
            scene.store(each, graph.input("value", 1), stream)
    stand_in.fail(PATCH, 1, skip)
    with pytest.raises(CudaError, match=PATCH):
        graph.launch(stream, value=2)
    graph.launch(stream)
    assert [each.read() for each in words] == [word(1)] * 3


def test_a_usual_replay_takes_the_quick_way(scene, stream, monkeypatch):
    words = [scene.word() for _ in range(3)]
    graph = storing(scene, stream, words[0])
    graph.launch(stream, value=0)
    monkeypatch.delattr(Executable, "replay_with_care")
    for value, out in enumerate(words):
        graph.launch(stream, out=out, value=value)
    assert [each.read() for each in words] == [word(n) for n in range(3)]


def test_a_raw_replay_counts_as_work_on_the_arrays(scene, stream):
    first, second = scene.word(), scene.word()
    graph = storing(scene, stream, first)
    scene.call(driver.cuGraphLaunch, graph.handle, stream)
    assert first.read() == word(1)
    graph.launch(stream, out=second)
    second.fill(0)
    scene.call(driver.cuGraphLaunch, graph.handle, stream)
    assert second.read() == word(1)


def test_on_a_driver_of_cuda_11(python, no_gpu):
    code = f"""
        import cuda_ctypes, ptx
        from tests.support.kernels import SPINNING
        device = cuda_ctypes.Device(0)
        stream, x = device.stream(), device.zeros(1, "uint32")
        with stream.capture() as graph:
            store = ptx.load(SPINNING, device)["spin_then_store"]
            store(x, graph.input("value", 1), 0, grid=1, block=1, stream=stream)
        graph.launch(stream, value={2**31})
        print(x.tolist())
    """
    assert python(code=code, release="11.8") == f"[{2**31}]\n"

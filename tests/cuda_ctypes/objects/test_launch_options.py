"""Launch attributes, bound launches, bounds on the block, and the less usual arguments."""

import ctypes
import struct
import threading
import weakref

import pytest

import ptx
from cuda_ctypes import Module, Stream
from cuda_ctypes.cu11.checked import driver
from cuda_ctypes.cu13 import driver as newest

from . import scene as scenes
from .kit import (
    HEADER,
    Echo,
    NumpyOnDevice,
    WithInterface,
    address,
    collect,
    cpython_only,
    eventually,
    machine_code,
    thrice,
)
from .scene import WAYS, word

scene, spinning = scenes.scene, scenes.spinning
NOTHING = HEADER + ".visible .entry k() { ret; }"


@pytest.fixture(scope="module")
def kernel(controls):
    with ptx.load(NOTHING, 0) as module:
        yield module["k"]


def each_way(kernel, *values, **options):
    yield lambda: kernel(*values, **options)
    yield lambda: kernel.configure(**options)(*values)
    yield lambda: thrice(kernel.bind(*values, **options))


def packed(layout, *values):
    return struct.pack(layout, *values).ljust(64, b"\0").hex()


ATTRIBUTES = {
    "programmatic_stream_serialization": (True, packed("i", 1)),
    "priority": (-2, packed("i", -2)),
    "cooperative": (1, packed("i", 1)),
    "ignore": (None, packed("")),
    "cluster_dimension": ((2, 1), packed("3I", 2, 1, 1)),
    "preferred_cluster_dimension": ({"x": 4}, packed("3I", 4, 1, 1)),
    "cluster_scheduling_policy_preference": ("load_balancing", packed("i", 2)),
    "mem_sync_domain": (newest.CU_LAUNCH_MEM_SYNC_DOMAIN_REMOTE, packed("i", 1)),
    "mem_sync_domain_map": ({"default": 1, "remote": 2}, packed("2B", 1, 2)),
    "preferred_shared_memory_carveout": (50, packed("I", 50)),
    "nvlink_util_centric_scheduling": (1, packed("I", 1)),
    "portable_cluster_size_mode": (1, packed("i", 1)),
    "shared_memory_mode": (2, packed("i", 2)),
    "access_policy_window": (
        {"base_ptr": 4096, "num_bytes": 64, "hit_ratio": 0.5, "hitProp": "persisting"},
        packed("QQfi", 4096, 64, 0.5, 2),
    ),
}
TESTED_BELOW = {"programmatic_event", "launch_completion_event", "device_updatable_kernel_node"}


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_an_attribute_reaches_the_driver(kernel, stand_in, name):
    value, expected = ATTRIBUTES[name]
    number = getattr(newest, f"CU_LAUNCH_ATTRIBUTE_{name.upper()}")
    for key in (name, f"CU_LAUNCH_ATTRIBUTE_{name.upper()}", number):
        for launch in each_way(kernel, grid=4, block=1, attributes={key: value}):
            launch()
            assert stand_in.launches()[-1]["attributes"] == {str(number): expected}


def test_no_attribute_of_the_newest_header_is_left_out(kernel):
    names = {name[20:].lower() for name in newest.CUlaunchAttributeID.__members__}
    assert names - ATTRIBUTES.keys() - TESTED_BELOW == {"synchronization_policy"}
    assert kernel.configure(grid=1, block=1, attributes={"synchronization_policy": "spin"})


def test_attributes_stand_beside_the_other_options(kernel, stand_in):
    kernel(grid=4, block=1, cluster=2, cooperative=True, attributes={"priority": 1})
    launch = stand_in.launches()[-1]
    assert (launch["cluster"], launch["cooperative"], len(launch["attributes"])) == (
        [2, 1, 1],
        1,
        3,
    )


@pytest.mark.parametrize(
    ("value", "layout"), [(-2, "<i"), (ctypes.c_int64(-2), "<q"), (b"\xfe", "<b")]
)
def test_an_attribute_that_is_newer_than_our_header_goes_by_number(kernel, stand_in, value, layout):
    for launch in each_way(kernel, grid=1, block=1, attributes={1000: value}):
        launch()
        assert stand_in.launches()[-1]["attributes"] == {"1000": packed(layout, -2)}


@pytest.mark.parametrize(
    ("attributes", "error", "words"),
    [
        ({"programmatic_stream_serialisation": 1}, ValueError, "mean: programmatic_stream_seri"),
        ({"99": 1}, ValueError, "no launch attribute"),
        ({99: 1.0}, TypeError, "an int, bytes or a ctypes object"),
        ({99: 2**32}, OverflowError, "ctypes object"),
        ({99: bytes(65)}, ValueError, "room for 64"),
        ({-1: 1}, ValueError, "at least 0"),
        ({None: 1}, TypeError, "name"),
        (["priority"], TypeError, "dict"),
        ({"priority": 2**31}, OverflowError, "priority"),
        ({"priority": "high"}, TypeError, "priority"),
        ({"mem_sync_domain": "far"}, ValueError, "DOMAIN_REMOTE"),
        ({"mem_sync_domain_map": {"remot": 1}}, ValueError, "did you mean: remote"),
        ({"mem_sync_domain_map": {"remote": 256}}, OverflowError, "remote"),
        ({"mem_sync_domain_map": (1, 2, 3)}, ValueError, "2 fields"),
        ({"cluster_dimension": 3}, ValueError, "not a multiple"),
        ({"cluster_dimension": {"x": 0}}, ValueError, "not a multiple"),
        ({"priority": 1, "PRIORITY": 2}, ValueError, "twice"),
    ],
)
def test_a_wrong_attribute(kernel, attributes, error, words):
    for launch in each_way(kernel, grid=4, block=1, attributes=attributes):
        with pytest.raises(error, match=f"^k: .*{words}"):
            launch()


@pytest.mark.parametrize("name", ["programmatic_event", "launch_completion_event"])
def test_an_attribute_records_an_event(kernel, device, stand_in, name):
    event, stream = device.event(timing=False), device.stream()
    go = kernel.bind(grid=1, block=1, stream=stream, attributes={name: event})
    go()
    assert not event.done
    event.synchronize()
    assert len(stand_in.executed()) == 1
    event.close()
    with pytest.raises(ValueError, match="Event is closed"):
        go()
    with pytest.raises(ValueError, match="without timing"):
        kernel(grid=1, block=1, attributes={name: {"event": device.event(), "flags": 0}})


def test_a_window_takes_a_buffer_and_a_union_gets_the_drivers_answer(kernel, device, stand_in):
    x, stream = device.alloc(64), device.stream()
    kernel(grid=1, block=1, attributes={"access_policy_window": x})
    assert stand_in.launches()[-1]["attributes"] == {"1": packed("QQ", x.ptr, 64)}
    value = newest.CUlaunchAttributeValue()
    value.deviceUpdatableKernelNode.deviceUpdatable = 1
    with stream.capture():
        kernel(grid=1, block=1, stream=stream, attributes={"device_updatable_kernel_node": value})
    assert value.deviceUpdatableKernelNode.devNode


def test_a_bound_launch_keeps_its_arguments_and_its_stream(scene):
    x = scene.word()
    source = scene.word(7)
    alive = weakref.ref(source)
    kernel = scene.module["spin_then_copy"]
    go = kernel.bind(x, source, 0, grid=1, block=1, stream=scene.stream("non-blocking"))
    del source
    for _ in range(3):
        collect()
        x.fill(0)
        thrice(go)
        assert x.read() == word(7)
    del go
    collect()
    assert alive() is None


@pytest.mark.parametrize("what", ["buffer", "view", "host", "stream", "borrowed", "module"])
@pytest.mark.parametrize("held", [False, True], ids=["free", "held by a graph"])
def test_a_bound_launch_raises_once_something_is_closed(device, what, held):
    module, stream = scenes.load(device), device.stream(non_blocking=True)
    things = {"buffer": device.alloc(8), "host": device.alloc_host(4), "module": module}
    things.update(view=things["buffer"][4:], stream=stream, borrowed=Stream.borrow(stream.handle))
    values, options = (things["view"], things["host"], 0), {"grid": 1, "block": 1}
    with stream.capture() as graph:
        module["spin_then_copy"](*values, stream=stream, **options)
    graph.close() if not held else None
    on = things["borrowed" if what == "borrowed" else "stream"]
    go = module["spin_then_copy"].bind(*values, stream=on, **options)
    thrice(go)
    things[what].close()
    for _ in range(2):
        with pytest.raises(ValueError, match="closed"):
            go()


@pytest.mark.runs_kernels
def test_bind_checks_at_once_and_packs_what_it_is_given_then(device, controls):
    echo, number, data = (
        Echo(device, controls, ".u32 {}", ".b8 {}[2]"),
        ctypes.c_int(1),
        bytearray(2),
    )
    for values, error in [
        ((1,), TypeError),
        ((1.0, data), TypeError),
        ((2**32, data), OverflowError),
    ]:
        with pytest.raises(error):
            echo.kernel.bind(*values, grid=1, block=1)
    stream = device.stream()
    go = echo.kernel.bind(number, data, grid=1, block=1, stream=stream)
    number.value = data[0] = 9
    go()
    assert echo.seen() == [word(1), bytes(2)]
    with stream.capture() as graph:  # which takes the careful way
        go()
    graph.launch()
    assert echo.seen() == [word(1), bytes(2)]


@pytest.mark.runs_kernels
def test_a_bound_launch_looks_at_a_foreign_array_each_time(device, controls):
    echo, first, second = Echo(device, controls, ".u64 {}"), device.alloc(4), device.alloc(4)
    go = echo.kernel.bind(array := WithInterface(first), grid=1, block=1)
    thrice(go)
    array.__cuda_array_interface__["data"] = second.ptr, False
    go()
    assert address(echo.seen()[0]) == second.ptr


@cpython_only  # PyPy's compiled loop would keep the buffer past the search for leaks
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("kind", ["default", "non-blocking", "raw"])
def test_launches_without_end_starve_no_read_and_no_release(scene, stand_in, way, kind):
    stream, x, stop = scene.stream(kind), scene.word(), threading.Event()
    go = scene.module["spin_then_store"].bind(x, 7, 0, grid=1, block=1, stream=stream)

    def loop():
        while not stop.is_set():
            go() if way == "bound" else scene.store(x, 7, stream, way, after=0)

    (thread := threading.Thread(target=loop)).start()
    try:
        before = stand_in.live()["memory"]
        for n in range(5):
            with scene.word() as y:
                scene.store(y, n, stream)
                assert y.read() == word(n)
        scene.store(scene.word(), 1, stream)
        assert eventually(lambda: stand_in.finish() or stand_in.live()["memory"] == before)
    finally:
        stop.set()
        thread.join()


@pytest.mark.parametrize("form", ["ptx", "cubin", "fatbin"])
def test_a_block_must_keep_to_the_kernels_bounds(device, tool, tmp_path, form):
    text = HEADER + ".visible .entry exact() .reqntid 32, 2 { ret; }\n"
    text += ".visible .entry most() .maxntid 16, 4 { ret; }"
    if form == "ptx":
        module = ptx.load(text, device)
    else:
        module = Module(machine_code(tool, tmp_path, text, device.arch, form), device)
    for name, good, wrong, words in [
        ("exact", [(32, 2), [32, 2, 1]], [64, (2, 32), (32, 2, 2)], r"reqntid .* \(32, 2, 1\)"),
        ("most", [64, (1, 64), 1], [65, (8, 3, 3)], r"maxntid \(16, 4, 1\) allows 64 threads"),
    ]:
        for launch in [
            way for block in good for way in each_way(module[name], grid=1, block=block)
        ]:
            launch()
        for launch in [
            way for block in wrong for way in each_way(module[name], grid=1, block=block)
        ]:
            with pytest.raises(ValueError, match=words):
                launch()


@pytest.mark.parametrize("way", WAYS)
def test_a_kernel_writes_pinned_memory_which_outlives_it(scene, way):
    host, stream = scene.device.alloc_host(4), scene.stream("non-blocking")
    scene.store(host, 7, stream, way)
    stream.synchronize()
    assert host.memory == word(7)
    scene.copy(out := scene.word(), host, stream, way)
    host.close()
    assert out.read() == word(7)


@pytest.mark.parametrize("way", WAYS)
def test_an_address_is_a_stream(scene, way):
    raw, ours = scene.raw(), scene.stream("non-blocking")
    for number in (int(raw), int(ours.handle), 0, 1, 2):
        host = scene.device.alloc_host(4)
        for value in (5, 6, 7):
            scene.store(host, value, number, way)
        scene.call(driver.cuStreamSynchronize, number)
        assert host.memory == word(7)
    for wrong, error in [(-1, OverflowError), (2**64, OverflowError), (True, TypeError)]:
        with pytest.raises(error, match="stream"):
            scene.store(host, 1, wrong, way)


def strided_arrays(buffer, numpy):
    yield WithInterface(buffer, shape=(2, 2), strides=(4, 8))
    if numpy:
        yield NumpyOnDevice(numpy.zeros((2, 2), "f4").T, buffer)


@cpython_only
@pytest.mark.runs_kernels
def test_a_strided_array_is_taken_when_the_caller_says_so(device, controls):
    echo, buffer = Echo(device, controls, ".u64 {}"), device.alloc(16)
    for array in strided_arrays(buffer, pytest.importorskip("numpy", "2.1")):
        for launch in [*each_way(echo.kernel, array, grid=1, block=1, strided=True)] * 2:
            launch()
            assert address(echo.seen()[0]) == buffer.ptr
        for options in ({}, {"strided": False}):
            for launch in each_way(echo.kernel, array, grid=1, block=1, **options):
                with pytest.raises(ValueError, match="strided=True"):
                    launch()


@pytest.mark.runs_kernels
def test_the_type_bf16(device, controls):
    echo = Echo(device, controls, ".b16 {}")
    echo.kernel = echo.module.kernel("echo", ["bf16"])
    assert [echo(value) for value in (1.5, -2)] == [[b"\xc0\x3f"], [b"\0\xc0"]]
    for value, error in [(1e39, OverflowError), ("1", TypeError)]:
        with pytest.raises(error):
            echo(value)


@pytest.mark.parametrize("size", [1, 2, 4, 8, 16, 24])
@pytest.mark.runs_kernels
def test_a_cubin_takes_each_struct_that_its_ptx_takes(device, controls, tool, tmp_path, size):
    numpy = pytest.importorskip("numpy")
    pytest.importorskip("ml_dtypes")
    data = bytes(range(1, size + 1))

    class Record(ctypes.Structure):
        _fields_ = (("all", ctypes.c_ubyte * size),)

    records = numpy.frombuffer(data, [("all", "u1", (size,))])
    values = [data, bytearray(data), memoryview(data), Record.from_buffer_copy(data)]
    values += [values[-1].all, records, records[0], records.reshape(()), records.reshape(1, 1)]
    names = ["u1", "float8_e5m2", "bfloat16", "f2", "f4", "i4", "f8", "c8", "c16"]
    values += [numpy.frombuffer(data, n)[0] for n in names if numpy.dtype(n).itemsize == size]
    echo = Echo(device, controls, f".align {min(size, 8)} .b8 {{}}[{size}]")
    assert [echo(value) for value in values] == [[data]] * len(values)
    echo.module = Module(machine_code(tool, tmp_path, echo.text, device.arch), device)
    echo.kernel = echo.module["echo"]
    assert [echo(value) for value in values] == [[data]] * len(values)
    for wrong in (numpy.zeros(2, records.dtype), numpy.zeros(1, f"V{size}"), data + b"\0"):
        with pytest.raises((TypeError, ValueError)):
            echo(wrong)


def test_a_record_with_a_python_object_is_no_struct(device, controls):
    record = pytest.importorskip("numpy").zeros(1, [("a", "O"), ("b", "i8")])
    with pytest.raises(TypeError, match="Python objects"):
        Echo(device, controls, ".b8 {}[16]")(record)

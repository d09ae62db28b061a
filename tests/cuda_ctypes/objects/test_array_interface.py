import weakref

import pytest

from cuda_ctypes import Device, Stream

from .kit import WithInterface, WithStream, collect, saxpy


def test_offered(device):
    buffer = device.alloc(24)
    assert buffer.view("float32", (2, 3)).__cuda_array_interface__ == {
        "version": 3,
        "shape": (2, 3),
        "typestr": "<f4",
        "data": (buffer.ptr, False),
        "strides": None,
        "stream": 1,
    }
    assert buffer[8:8].__cuda_array_interface__["data"] == (0, False)


def test_types_are_spelt_as_numpy_does(device):
    numpy = pytest.importorskip("numpy")
    for dtype in map(numpy.dtype, "?bBhHiIlLefdFD"):
        for given in (dtype, dtype.type, dtype.str):
            view = device.alloc(16).view(given)
            assert (view.dtype, view.__cuda_array_interface__["typestr"]) == (dtype.name, dtype.str)


@pytest.mark.parametrize("foreign", [False, True])
def test_the_offered_stream_covers_all_pending_work(device, stand_in, foreign):
    buffer, kernel = device.alloc(4), saxpy(device)
    streams = [device.stream(non_blocking=True) for _ in range(2)]
    for stream in map(WithStream, streams) if foreign else streams:
        kernel(1, 2.0, buffer, buffer, grid=1, block=1, stream=stream)
    Stream.borrow(buffer.__cuda_array_interface__["stream"]).synchronize()
    assert len(stand_in.executed()) == 2


def test_the_producers_stream_comes_before_and_after(device, stand_in):
    theirs, ours = device.stream(non_blocking=True), device.stream(non_blocking=True)
    kernel, array = saxpy(device), WithInterface(device.alloc(4), stream=int(theirs.handle))
    kernel(1, 0, 0, 0, grid=1, block=1, stream=theirs)
    kernel(2, 0, array, array, grid=1, block=1, stream=ours)
    assert stand_in.executed() == []  # the host did not wait
    ours.synchronize()
    assert [each["arguments"][0][0] for each in stand_in.executed()] == [1, 2]
    kernel(3, 0, array, array, grid=1, block=1, stream=ours)
    kernel(4, 0, 0, 0, grid=1, block=1, stream=theirs)
    theirs.synchronize()
    assert [each["arguments"][0][0] for each in stand_in.executed()] == [3, 4]


def test_an_array_is_kept_until_the_launch_is_done(device, stand_in):
    stream, kernel, array = device.stream(), saxpy(device), WithInterface(device.alloc(4))
    kernel(1, 2.0, array, 0, grid=1, block=1, stream=stream)
    alive = weakref.ref(array)
    del array
    collect()
    assert alive() is not None
    stream.synchronize()
    collect()
    assert alive() is None


def test_a_graph_keeps_an_array_and_waits_for_no_stream(device):
    theirs, ours, target = device.stream(), device.stream(), device.alloc(4)
    array = WithInterface(device.upload(b"abcd"), stream=int(theirs.handle))
    with ours.capture() as graph:
        target.copy_from(array, stream=ours)
    del array
    collect()
    graph.launch()
    assert target.read() == b"abcd"


@pytest.mark.parametrize(
    "layout",
    [
        {"shape": (2, 2), "strides": (8, 4)},
        {"shape": (1, 4, 1), "strides": (999, 4, 0)},
        {"shape": (2,), "typestr": "|V8"},
        {"version": 2, "stream": 2},
    ],
)
def test_taken(device, layout):
    target = device.alloc(16)
    target.copy_from(WithInterface(device.upload(b"0123456789abcdef"), **layout))
    assert target.read() == b"0123456789abcdef"


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"shape": (2,), "strides": (8,)}, ValueError, "not contiguous"),
        ({"shape": (2, 2), "strides": (4, 8)}, ValueError, "not contiguous"),
        ({"strides": (-4,)}, ValueError, "not contiguous"),
        ({"mask": object()}, ValueError, "mask"),
        ({"stream": 0}, ValueError, "stream 0"),
        ({"data": None}, TypeError, "malformed"),
    ],
)
def test_refused(device, changes, error, words):
    with pytest.raises(error, match=rf"saxpy, parameter 3 \(u64 y\): .*{words}"):
        saxpy(device)(1, 2.0, 0, WithInterface(device.alloc(16), **changes), grid=1, block=1)


def test_borrowed_as_a_buffer(device):
    stream, source = device.stream(non_blocking=True), device.alloc(8)
    source.fill(ord("x"), stream=stream)
    array = WithInterface(source, stream=int(stream.handle), data=(source.ptr, True))
    with device.borrow(array) as borrowed:
        assert (borrowed.ptr, borrowed.dtype, borrowed.shape) == (source.ptr, "float32", (2,))
        assert borrowed.read() == b"x" * 8
        with pytest.raises(TypeError, match="read-only"):
            borrowed.fill(0)
    assert source.read() == b"x" * 8


def test_an_array_on_another_device(device, stand_in):
    theirs, target = Device(1).stream(non_blocking=True), device.alloc(4)
    array = WithInterface(Device(1).upload(b"abcd", stream=theirs), stream=int(theirs.handle))
    for use in (device.borrow, lambda a: saxpy(device)(1, 2.0, a, a, grid=1, block=1)):
        with pytest.raises(ValueError, match="is on device 1"):
            use(array)
    target.copy_from(array)
    assert target.read() == b"abcd"

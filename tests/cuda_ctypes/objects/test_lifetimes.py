import weakref
from array import array

import pytest

import ptx
from cuda_ctypes import CudaError, Module, Stream
from cuda_ctypes.cu11.checked import driver

from .kit import SAXPY, WithStream, collect, eventually, saxpy


def empty_graph(device):
    with device.stream() as stream, stream.capture() as graph:
        pass
    return graph


MAKERS = {
    "memory": lambda device: device.alloc(4),
    "host memory": lambda device: device.alloc_host(4),
    "streams": lambda device: device.stream(),
    "events": lambda device: device.event(),
    "modules": lambda device: Module(SAXPY, device),
    "executable graphs": empty_graph,
}


@pytest.mark.parametrize("kind", MAKERS)
def test_is_a_context_manager_and_closes_twice(device, kind):
    with MAKERS[kind](device) as resource:
        assert int(resource.handle) and not resource.closed
        assert resource.device == device and "on device 0" in repr(resource)
    resource.close()
    assert resource.closed and "closed" in repr(resource)
    with pytest.raises(ValueError, match="is closed"):
        int(resource.handle)


@pytest.mark.parametrize("kind", MAKERS)
def test_is_released_on_close_and_on_collection(device, stand_in, kind):
    closed, dropped = MAKERS[kind](device), MAKERS[kind](device)
    assert stand_in.live() == {kind: 2}
    closed.close()
    assert stand_in.live() == {kind: 1}
    del dropped
    collect()
    if kind in ("host memory", "modules"):  # whose release may wait for the whole device
        device.synchronize()
    assert stand_in.live() == {}


def test_a_slice_keeps_its_memory_and_closes_with_it(device):
    part = device.upload(b"abcdef")[2:]
    collect()
    part[:2].close()
    assert part.read() == b"cdef"
    whole = device.alloc(8)
    view = whole[4:].view("int32")
    whole.close()
    with pytest.raises(ValueError, match="Buffer is closed"):
        view.read()


def test_a_kernel_and_a_global_keep_their_module(device):
    text = SAXPY + ".visible .global .u8 seven = 7;"
    step = ptx.load(text)["saxpy"].configure(grid=1, block=1, stream=device.stream())
    seven = ptx.load(text).globals["seven"]
    collect()
    step(1, 2.0, 0, 0)
    assert seven.read() == b"\7"


def test_closing_a_module_closes_its_kernels_and_globals(device):
    with ptx.load(SAXPY + ".visible .global .u8 seven = 7;") as module:
        kernel, seven = module["saxpy"], module.globals["seven"]
        step = kernel.configure(grid=1, block=1)
        step(1, 2.0, seven, seven)
    uses = [lambda: step(1, 2.0, 0, 0), lambda: kernel(1, 2.0, 0, 0, grid=1, block=1)]
    for use in [*uses, lambda: kernel.registers, lambda: module["saxpy"], seven.read]:
        with pytest.raises(ValueError, match="is closed"):
            use()


def test_closing_waits_for_the_work_that_uses_it(device, stand_in):
    kernel, stream = saxpy(device), device.stream(non_blocking=True)
    for used in (stream, WithStream(stream)):
        with device.alloc(4) as buffer:
            kernel(1, 2.0, buffer, buffer, grid=1, block=1, stream=used)
        assert len(stand_in.executed()) == 1


@pytest.mark.parametrize("foreign", [False, True])
def test_an_asynchronous_copy_keeps_its_host_memory(device, stand_in, foreign):
    stream, data, buffer = device.stream(), array("B", bytes(4)), device.upload(b"abcd")
    buffer.read_into(data, stream=WithStream(stream) if foreign else stream)
    alive = weakref.ref(data)
    del data
    collect()
    assert alive() is not None
    stream.synchronize()
    collect()
    assert alive() is None
    assert buffer.read() == b"abcd"


def test_pinned_memory_outlives_close_while_in_use(device, stand_in):
    stream, buffer = device.stream(), device.alloc(4)
    with device.alloc_host(4) as host:
        view = host.memory
        view[:] = b"abcd"
        buffer.write(host, stream=stream)
    assert bytes(view) == b"abcd"
    del view
    collect()
    assert "host memory" in stand_in.live()
    assert buffer.read() == b"abcd"
    device.synchronize()
    assert "host memory" not in stand_in.live()


def test_a_failure_to_close_is_raised_but_hides_no_other(device, stand_in):
    buffer, stream = device.alloc(4), device.stream()
    buffer.fill(0, stream=stream)
    stand_in.fail("cuEventSynchronize", 700)
    with pytest.raises(CudaError, match="sticky"):
        buffer.close()
    assert buffer.closed and "memory" in stand_in.live()  # nothing shows that its work is over
    stand_in.fail("cuStreamSynchronize", 700)
    with pytest.raises(ZeroDivisionError), stream:
        raise ZeroDivisionError
    stand_in.finish()
    assert eventually(lambda: stand_in.live() == {})


def test_a_borrowed_stream_is_left_alone(device):
    with device:
        raw = driver.cuStreamCreate(0)
        with Stream.borrow(int(raw)) as borrowed:
            assert borrowed.handle == raw
            buffer = device.upload(b"abcd", stream=borrowed)
        assert borrowed.closed
        driver.cuStreamDestroy(raw)
    assert buffer.read() == b"abcd"  # without the handle, which is stale by now


def test_exit_is_silent(python):
    code = f"""
        import sys, cuda_ctypes, ptx
        device = cuda_ctypes.Device(0)
        stream, host, event = device.stream(), device.alloc_host(4), device.event()
        x = device.upload(host, stream=stream)
        kernel = ptx.load({SAXPY!r})["saxpy"]
        with stream.capture() as graph:
            kernel(1, 2.0, x, x, grid=1, block=1, stream=stream)
        graph.launch(stream)
        cycle = [device.alloc(4), host.memory]
        cycle.append(cycle)
        sys.capsule = x.__dlpack__() if sys.implementation.name == "cpython" else x
        print("numpy" in sys.modules)
    """
    assert python("-Xdev", code=code) == "False\n"

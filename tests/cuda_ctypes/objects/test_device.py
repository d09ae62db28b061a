import copy
import gc
import pickle

import pytest

from cuda_ctypes import CudaError, Device, OutOfMemoryError
from cuda_ctypes.cu11.checked import driver

from ...support.stand_in import library
from .kit import SAXPY, collect, on_new_thread, saxpy


def test_describes_itself_as_the_driver_does(device):
    assert Device.all()[0] == device == pickle.loads(pickle.dumps(device))
    assert len({*Device.all(), device}) == driver.cuDeviceGetCount()
    assert device.name == driver.cuDeviceGetName(device.handle)
    assert device.arch == "sm_{}{}".format(*device.compute_capability)
    assert device.compute_capability[0] >= 3
    assert 0 < device.free_memory <= device.total_memory


@pytest.mark.parametrize("name", ["warp_size", "WARP_SIZE", "CU_DEVICE_ATTRIBUTE_WARP_SIZE", 10])
def test_attribute_by_name_or_number(device, name):
    assert device.attribute(name) == 32


def test_mistakes(device):
    with pytest.raises(ValueError, match="did you mean: warp_size"):
        device.attribute("wrap_size")
    for ordinal in (-1, 99):
        with pytest.raises(ValueError, match=f"no device {ordinal}"):
            Device(ordinal)
    with pytest.raises(TypeError, match="Device or its number"):
        Device("0")
    with pytest.raises(OutOfMemoryError, match="1,125,899,906,842,624 bytes"):
        device.alloc(2**50)
    with pytest.raises(TypeError, match="cannot be pickled or copied"):
        copy.deepcopy(device.alloc(4))


def use_everything(device):
    buffer, stream, kernel = device.upload(b"abcd"), device.stream(), saxpy(device)
    for _ in range(2):  # the second time on the quick path
        kernel(1, 2.0, buffer, buffer, grid=1, block=1)
        kernel.configure(grid=1, block=1, stream=stream)(1, 2.0, buffer, buffer)
    with stream.capture() as graph:
        buffer.fill(7, stream=stream)
    graph.launch(stream)
    stream.record().synchronize()
    assert kernel.registers > 0
    assert buffer.read() == b"\7\7\7\7"
    return driver.cuCtxGetCurrent()


def test_device_0_stays_current_on_a_thread_that_had_no_context(device):
    assert on_new_thread(lambda: use_everything(device)) == device.context


def test_another_device_leaves_no_context(stand_in):
    assert not on_new_thread(lambda: use_everything(Device(1)))
    assert [launch["device"] for launch in stand_in.launches()] == [1] * 4


@pytest.mark.parametrize(("current", "used"), [(0, 1), (1, 0)])
def test_the_callers_context_is_kept(stand_in, current, used):
    with Device(current) as outer:
        assert Device() == outer
        assert use_everything(Device(used)) == outer.context
    assert [launch["device"] for launch in stand_in.launches()] == [used] * 4


def test_with_nests_and_survives_an_error(stand_in):
    def nest():
        with Device(1):
            with pytest.raises(ZeroDivisionError), Device(0):
                assert driver.cuCtxGetDevice() == 0
                raise ZeroDivisionError
            assert driver.cuCtxGetDevice() == 1
        return driver.cuCtxGetCurrent()

    assert not on_new_thread(nest)


def test_a_quick_launch_works_on_a_new_thread(device):
    step = saxpy(device).configure(grid=1, block=1)
    step(1, 2.0, 0, 0)
    assert on_new_thread(lambda: step(1, 2.0, 0, 0) or driver.cuCtxGetCurrent()) == device.context


def test_a_collection_leaves_no_context_on_its_thread(device):
    buffers = [device.alloc(4)]
    assert not on_new_thread(lambda: [buffers.clear(), gc.collect(), driver.cuCtxGetCurrent()][-1])


def test_memory_of_another_device(stand_in):
    here, there = Device(1).alloc(4), Device(0).upload(b"abcd")
    here.copy_from(there)
    assert here.read() == b"abcd"
    with pytest.raises(ValueError, match=r"parameter 2 .* on device 1, and the work on device 0"):
        saxpy(0)(1, 2.0, here, there, grid=1, block=1)
    with pytest.raises(ValueError, match="the stream is on device 1"):
        saxpy(0)(1, 2.0, there, there, grid=1, block=1, stream=Device(1).stream())
    assert stand_in.launches() == []


def test_using_another_device_never_touches_device_0(python, no_gpu):
    code = f"""
        import os, cuda_ctypes, ptx
        from tests.support import stand_in
        zero, one = cuda_ctypes.Device.all()
        print(zero.name, zero.arch, zero.total_memory)
        x = one.upload(b"abcd")
        kernel = ptx.load({SAXPY!r}, device=one)["saxpy"]
        kernel(1, 2.0, x, x, grid=1, block=1)
        del x
        controls = stand_in.StandIn(os.environ["CUDA_CTYPES_DRIVER"])
        print(controls.retained(0), controls.retained(1))
        theirs = zero.alloc(4)
        one.enable_peer_access(zero)
        kernel(1, 2.0, theirs, theirs, grid=1, block=1)
        one.synchronize()
        print(len(controls.executed()), controls.violations())
    """
    assert python(code=code) == "Stand-in GPU 0 sm_90 17179869184\n0 1\n2 []\n"


def test_no_device_is_an_empty_list(python, no_gpu):
    code = """
        import ctypes, os, cuda_ctypes
        library = ctypes.CDLL(os.environ["CUDA_CTYPES_DRIVER"])
        library.standInFail(b"cuInit", 100, 0)
        print(cuda_ctypes.Device.all())
    """
    assert python(code=code) == "[]\n"


def test_after_fork_everything_says_to_use_spawn(python):
    code = f"""
        import os, sys, cuda_ctypes, ptx
        device = cuda_ctypes.Device(0)
        x, stream, kernel = device.alloc(4), device.stream(), ptx.load({SAXPY!r})["saxpy"]
        step = kernel.configure(grid=1, block=1)
        step(1, 2.0, x, x)
        if os.fork() == 0:
            for use in (
                x.read, stream.synchronize, cuda_ctypes.Device, device.stream, lambda: device.name,
                lambda: step(1, 2.0, x, x), lambda: kernel(1, 2.0, x, x, grid=1, block=1),
            ):
                try:
                    use()
                except cuda_ctypes.CudaError as error:
                    print("spawn" in str(error), error.code)
            x.close()
            del stream
            sys.stdout.flush()
            os._exit(0)
        print(os.wait()[1], len(x.read()))
    """
    assert python("-Wignore", code=code) == "True None\n" * 7 + "0 4\n"


def test_works_on_the_oldest_driver(python, no_gpu):
    code = """
        from cuda_ctypes import Device
        from cuda_ctypes.cu12 import driver
        from tests.cuda_ctypes.objects.test_device import use_everything
        assert not driver.available("cuFuncGetParamInfo")
        print(use_everything(Device(0)) == Device(0).context)
    """
    assert python(code=code, release="11.8") == "True\n"


def test_with_a_default_stream_for_each_thread(python, no_gpu):
    code = """
        from cuda_ctypes import Device, Stream
        from tests.cuda_ctypes.objects.test_device import use_everything
        use_everything(Device(0))
        print(Stream.borrow(2).handle, *Stream.borrow(2).__cuda_stream__(), Stream.borrow(0).handle)
    """
    variables = {
        "CUDA_CTYPES_DRIVER": str(library("11.8", per_thread=True)),
        "CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM": "1",
    }
    assert python(code=code, **variables) == "CUstream(0x0) 0 2 CUstream(0x1)\n"


@pytest.mark.parametrize(
    "function",
    """cuMemAlloc cuMemcpyHtoDAsync cuStreamSynchronize cuStreamCreate cuModuleLoadDataEx
    cuModuleGetFunction cuLaunchKernelEx cuStreamBeginCapture cuMemsetD8Async
    cuGraphInstantiateWithFlags cuGraphLaunch cuEventCreate cuEventRecord cuEventSynchronize
    cuFuncGetAttribute cuMemcpyDtoHAsync
    cuThreadExchangeStreamCaptureMode cuStreamGetCaptureInfo""".split(),  # noqa: SIM905
)
def test_any_failure_is_raised_and_leaks_nothing(device, stand_in, function):
    collect()
    stand_in.fail(function, 999)
    with pytest.raises(CudaError, match=function) as failure:
        use_everything(device)
    assert failure.value.code == 999

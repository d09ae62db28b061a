"""Checked calls take other libraries' arrays and streams."""

import ctypes
import weakref

import pytest

ADDRESS = 2**40


class Array:
    """As CuPy's, Numba's or JAX's."""

    def __init__(self, shape=(4,), typestr="<f4", address=ADDRESS, read_only=False, **more):
        self.__cuda_array_interface__ = {
            "shape": shape,
            "typestr": typestr,
            "data": (address, read_only),
            **more,
        }


class Tensor:
    """As one of PyTorch's that requires a gradient, with two rows of two floats."""

    is_cuda, nbytes, dtype, shape, ndim = True, 16, "torch.float32", (2, 2), 2

    def __init__(self, strides=(2, 1)):
        self.stride, self.is_contiguous = lambda: strides, lambda: strides == (2, 1)

    def data_ptr(self):
        return ADDRESS

    @property
    def __cuda_array_interface__(self):
        raise RuntimeError("it requires a gradient")


@pytest.mark.parametrize("kind", [Array, Tensor])
def test_a_device_array_goes_wherever_a_buffer_does(echo, kind):
    driver, runtime = echo.driver, echo.runtime
    for call in (
        lambda size: driver.cuMemsetD8(kind(), 0, size),
        lambda size: runtime.cudaMemcpy(kind(), bytes(17), size, runtime.cudaMemcpyHostToDevice),
        lambda size: runtime.cudaMemcpy(kind(), bytes(17), size, runtime.cudaMemcpyDefault),
    ):
        echo.seen[0] = 0
        call(16)
        assert echo.seen[0] == ADDRESS
        with pytest.raises(ValueError, match="has 16 bytes, and the call needs 17"):
            call(17)
    driver.cuLaunchKernelEx(None, 1, [kind(), ctypes.c_int(5)], None)
    assert echo.seen[:2] == [ADDRESS, 5]
    assert driver.CUDA_MEMCPY2D(dstDevice=kind()).dstDevice == ADDRESS
    assert runtime.cudaMemsetParams(dst=kind()).dst == ADDRESS
    for mistake in (lambda: driver.cuMemcpyHtoD(1, kind(), 4), lambda: runtime.cudaFree(kind())):
        with pytest.raises(TypeError):
            mistake()


@pytest.mark.parametrize(
    ("array", "error"),
    [
        (Array(strides=(8,)), ValueError),
        (Array(strides=(-4,)), ValueError),
        (Array((2, 2), strides=(4, 8)), ValueError),
        (Tensor((1, 2)), ValueError),
        (Array(mask=Array()), ValueError),
        (Array(read_only=True), TypeError),
        (Array(typestr=""), TypeError),
        (Array(address=2**64), OverflowError),
    ],
)
def test_an_array_that_the_call_would_misread_is_refused(echo, array, error):
    with pytest.raises(error, match="cuMemsetD8"):
        echo.driver.cuMemsetD8(array, 0, 1)


def test_strides_that_change_nothing_are_taken_and_a_read_only_array_is_read(echo):
    for array in (Array((2, 1, 2), strides=(8, 99, 4)), Array((0, 2), strides=(1, 1))):
        echo.driver.cuMemsetD8(array, 0, 0)
    echo.driver.cuMemcpyDtoH(bytearray(4), Array(read_only=True), 4)
    assert echo["calls"] == 3


def test_a_struct_keeps_the_array_that_it_points_to(echo):
    array = Array()
    parameters, alive = echo.runtime.cudaMemsetParams(dst=array), weakref.ref(array)
    del array
    assert (alive() is not None, parameters.dst) == (True, ADDRESS)


def test_a_stream_of_another_library_is_a_stream_and_no_other_handle(echo):
    def stream(answer):
        return type("Stream", (), {"__cuda_stream__": lambda _: answer})()

    echo.driver.cuStreamQuery(stream((0, ADDRESS)))
    assert echo.seen[0] == ADDRESS
    assert int(echo.driver.CUlaunchConfig(hStream=stream((0, ADDRESS))).hStream) == ADDRESS
    with pytest.raises(TypeError, match="must give"):
        echo.driver.cuStreamQuery(stream((1, ADDRESS)))
    with pytest.raises(TypeError, match="CUgraphNode"):
        echo.driver.cuGraphNodeSetParams(stream((0, ADDRESS)), None)

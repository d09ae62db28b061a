"""Python callables as callbacks, and how long things are kept alive."""

import gc
import sys
import weakref
from array import array

import pytest

from tests.support import nvidia
from tests.support.building import python, shared_library


def watched(calls):
    def function(*arguments):
        calls.append(arguments)

    return function, weakref.ref(function)


def is_alive(reference):
    for _ in range(3):
        gc.collect()
    return reference() is not None


@pytest.mark.parametrize("capturing", [False, True])
def test_a_host_function_lives_until_it_has_run_or_for_good_in_a_graph(echo, capturing):
    echo["capturing"], calls = capturing, []
    function, reference = watched(calls)
    echo.driver.cuLaunchHostFunc(0, function, {"any": "object"})
    del function
    assert is_alive(reference)
    for _ in range(1 + capturing):
        echo.c.run_host_function()
    assert calls == [({"any": "object"},)] * (1 + capturing)
    assert is_alive(reference) == capturing


def test_a_failed_call_keeps_nothing(echo):
    echo["status"] = 1
    function, reference = watched([])
    with pytest.raises(echo.errors.CudaError):
        echo.driver.cuLaunchHostFunc(0, function)
    del function
    assert not is_alive(reference)


def test_a_registered_callback_lives_until_it_is_unregistered(echo):
    calls = []
    function, reference = watched(calls)
    handle = echo.driver.cuLogsRegisterCallback(function, 7)
    del function
    assert is_alive(reference)
    echo.c.run_log_function()
    assert calls == [(7, echo.driver.CU_LOG_LEVEL_WARNING, "careful", 7)]
    echo.driver.cuLogsUnregisterCallback(int(handle))
    assert not is_alive(reference)


def test_a_callback_in_a_struct_outlives_the_struct(echo):
    calls = []
    function, reference = watched(calls)
    parameters = echo.driver.CUDA_HOST_NODE_PARAMS(fn=echo.driver.CUhostFn(function))
    echo.driver.cuGraphHostNodeSetParams(1, parameters)
    del function, parameters
    assert is_alive(reference)
    echo.c.run_host_function()
    assert len(calls) == 1


def test_an_exception_is_reported_and_stays_out_of_c(echo, capsys):
    echo.driver.cuLaunchHostFunc(0, lambda _: 1 / 0)
    echo.c.run_host_function()
    assert "ZeroDivisionError" in capsys.readouterr().err
    assert echo.driver.cuOccupancyMaxPotentialBlockSize(1, lambda _: [][0], 0, 0).blockSize == 0
    assert "IndexError" in capsys.readouterr().err


def test_a_callback_may_answer_or_be_none(echo):
    ask = echo.driver.cuOccupancyMaxPotentialBlockSize
    assert ask(1, lambda block: block * 4, 0, 0).blockSize == 128
    assert ask(1, None, 0, 0).blockSize == -1


def test_a_linkers_log_buffer_lives_as_long_as_the_linker(echo):
    d, log = echo.driver, array("b", bytes(64))
    state = d.cuLinkCreate(
        [d.CU_JIT_ERROR_LOG_BUFFER, d.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES], [log, 64]
    )
    assert echo.seen[:2] == [log.buffer_info()[0], 64]
    reference = weakref.ref(log)
    del log
    assert is_alive(reference)
    d.cuLinkDestroy(state)
    assert not is_alive(reference)


def test_the_struct_of_a_recapture_lives_as_long_as_its_graph(echo):
    r, calls = echo.runtime, []
    data = r.cudaGraphRecaptureCallbackData(callbackFunc=lambda *given: calls.append(given) or 0)
    data.userData = pointed_to = array("b", [1])  # only the struct keeps this alive
    reference = weakref.ref(pointed_to)
    r.cudaStreamBeginRecaptureToGraph(0, 0, 5, data)
    del data, pointed_to
    assert is_alive(reference)
    assert (echo.c.run_recapture(), len(calls)) == (0, 1)
    r.cudaGraphDestroy(5)
    assert not is_alive(reference)


@pytest.mark.skipif(sys.implementation.name != "cpython", reason="PyPy outlives its libraries")
@pytest.mark.parametrize(
    "registering",
    [
        "d.cuLogsRegisterCallback(say)",
        "d.cuLaunchHostFunc(0, say)",
        "d.cuUserObjectCreate(None, say, 1, 1)",
        "d.cuLaunchHostFunc(0, d.CUhostFn(say))",
        "d.cuGraphHostNodeSetParams(1, d.CUDA_HOST_NODE_PARAMS(fn=say))",
    ],
)
def test_a_callback_after_python_has_ended_does_nothing(echo_library, registering):
    run = "run_log_function" if "Logs" in registering else "run_host_function"
    code = f"""
import atexit, ctypes
from cuda_ctypes.checked import driver as d
library = ctypes.CDLL({str(echo_library)!r})
ctypes.c_int.in_dll(library, "capturing").value = 1
atexit.register(library.{run})  # it runs after any that the bindings register
say = lambda *_: print("called", flush=True)
{registering}
"""
    printed = python(code, CUDA_CTYPES_DRIVER=echo_library, ECHO_AT_EXIT=1)
    assert printed.split() == ["called", "survived"]


def test_the_real_driver_may_log_after_python_has_ended(tmp_path):
    late = "int cuInit(int); __attribute__((destructor)) void late(void) { cuInit(77); }"
    real = nvidia.libcuda("13.2")
    code = f"""
import ctypes
from cuda_ctypes import driver as raw
from cuda_ctypes.checked import driver
driver.cuLogsRegisterCallback(lambda *_: print("logged"))
kept = ctypes.CDLL({str(shared_library(tmp_path / "late.so", late, "-xnone", real))!r})
raw.cuInit(77)
"""
    assert python(code, CUDA_CTYPES_DRIVER=real).startswith("logged")

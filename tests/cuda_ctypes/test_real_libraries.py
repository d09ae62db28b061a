"""NVIDIA's own libraries, as far as they answer without a GPU, each in a process of its own."""

import pytest

from tests.support import nvidia
from tests.support.building import python

UNEXPORTED = """
functions = [name for name, found in module._api.declared.items() if found[0] == "function"]
unexported = [name for name in functions if not module.available(name)]
"""


@pytest.mark.parametrize("per_thread", "01")
@pytest.mark.parametrize("api", ["runtime", pytest.param("nvrtc", marks=pytest.mark.slow)])
@pytest.mark.parametrize(("pin", "release"), nvidia.SHIPPED.items())
def test_the_library_exports_every_function(pin, release, api, per_thread):
    code = f"from cuda_ctypes.{pin} import {api} as module\n{UNEXPORTED}print(unexported)"
    library = nvidia.libcudart(release) if api == "runtime" else nvidia.libnvrtc(release)
    variables = {f"CUDA_CTYPES_{api.upper()}": library}
    assert python(code, CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM=per_thread, **variables) == "[]"


@pytest.mark.parametrize(("pin", "release"), nvidia.SHIPPED.items())
def test_the_runtime_answers(pin, release):
    code = f"""
import ctypes
from cuda_ctypes import CudaError
from cuda_ctypes.{pin} import runtime as raw
from cuda_ctypes.{pin}.checked import runtime
version = ctypes.c_int()
if raw.CUDART_VERSION >= 12000:  # older ones want a driver even for this
    assert raw.cudaRuntimeGetVersion(ctypes.byref(version)) == raw.cudaSuccess
    assert version.value == runtime.cudaRuntimeGetVersion() == raw.CUDART_VERSION
for module in (raw, runtime):
    made = module.cudaCreateChannelDesc(8, 16, 32, -1, raw.cudaChannelFormatKindFloat)
    assert made == raw.cudaChannelFormatDesc(8, 16, 32, -1, 2)
named = [runtime.cudaGetErrorName(code) == code.name for code in raw.cudaError_t]
assert sum(named) > 0.95 * len(named)
try:
    runtime.cudaMalloc(1 << 60)
except CudaError as error:
    assert runtime.cudaGetErrorString(error.code) in str(error)
    assert runtime.cudaPeekAtLastError() is runtime.cudaGetLastError() is error.code
    print(error.function)
"""
    assert python(code, CUDA_CTYPES_RUNTIME=nvidia.libcudart(release)) == "cudaMalloc"


@pytest.mark.parametrize("per_thread", "01")
@pytest.mark.parametrize("pin", nvidia.SHIPPED)
@pytest.mark.parametrize("release", ["12.9", "13.2"])
def test_the_driver_has_each_symbol_from_the_release_that_we_name(pin, release, per_thread):
    code = f"""
import ctypes, re
from cuda_ctypes.{pin} import driver as module
from cuda_ctypes.cu11.checked import driver
{UNEXPORTED}
def address(name, version):
    found = ctypes.c_void_p()
    driver._api.value("cuGetProcAddress")(name.encode(), ctypes.byref(found), version, 1)
    return found.value
wrong = []
for name in functions:
    function = getattr(module, name)
    said = re.search(r"since CUDA (\\d+)\\.(\\d+)", function.__doc__)
    # NVIDIA dates the first 12.9, whose driver lacks it. These drivers all lack the second.
    if not said or name in ("cuGreenCtxGetId", "cuEventCreateFromEGLSync"):
        continue
    major, minor = map(int, said.groups())
    since, plain = major * 1000 + minor * 10, re.sub(r"_v\\d$", "", name)
    if (name in unexported) != (since > driver.cuDriverGetVersion()):
        wrong.append(name)
    elif name not in unexported and function.__name__ == name:
        own = ctypes.cast(function, ctypes.c_void_p).value
        wrong += [name] * (address(plain, since) != own or address(plain, since - 10) == own)
print(wrong + [name for name in functions if "since" not in getattr(module, name).__doc__][5:])
"""
    variables = {
        "CUDA_CTYPES_DRIVER": nvidia.libcuda(release),
        "CUDA_CTYPES_PER_THREAD_DEFAULT_STREAM": per_thread,
    }
    assert python(code, **variables) == "[]"


def test_the_driver_answers():
    code = """
from cuda_ctypes import CudaError
from cuda_ctypes.checked import driver
assert driver.cuDriverGetVersion() == 13020
assert driver.cuGetErrorName(driver.CUDA_ERROR_INVALID_PTX) == "CUDA_ERROR_INVALID_PTX"
found = driver.cuGetProcAddress("cuInit", 12000, 0)
assert found.pfn and found.symbolStatus is driver.CU_GET_PROC_ADDRESS_SUCCESS
try:
    driver.cuMemAlloc(8)
except CudaError as error:
    print(error)
"""
    printed = python(code, CUDA_CTYPES_DRIVER=nvidia.libcuda("13.2"))
    assert printed.startswith(
        "cuMemAlloc failed: CUDA_ERROR_NOT_INITIALIZED (3): initialization error"
    )

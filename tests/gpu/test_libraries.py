"""NVML, NCCL and a cuBLAS product on the GPU. Each runs in a process of its own."""

import importlib.util
import subprocess
import sys

import pytest

from ..support.building import ROOT

pytestmark = pytest.mark.gpu


def require(python, name, function):
    asking = f"from cuda_ctypes import {name}; print({name}.available({function!r}))"
    if python(code=asking).strip() != "True":
        pytest.skip(f"{name} is not installed")


def test_nvml_describes_the_device_that_the_driver_has(python):
    require(python, "nvml", "nvmlInit")
    code = """
        import cuda_ctypes
        from cuda_ctypes.checked import driver, nvml

        device = cuda_ctypes.Device(0)
        nvml.nvmlInit()
        handle = nvml.nvmlDeviceGetHandleByPciBusId(driver.cuDeviceGetPCIBusId(device))
        assert device.name.startswith(nvml.nvmlDeviceGetName(handle))
        assert "sm_{}{}".format(*nvml.nvmlDeviceGetCudaComputeCapability(handle)) == device.arch
        assert nvml.nvmlSystemGetCudaDriverVersion() >= 11080
        try:
            memory = nvml.nvmlDeviceGetMemoryInfo_v2(handle)  # refused unless its version is set
            assert memory.total >= driver.cuDeviceTotalMem(device)
            assert len(nvml.nvmlDeviceGetCpuAffinity(handle, 16)) == 16
            assert isinstance(nvml.nvmlDeviceGetComputeRunningProcesses(handle), list)
        except cuda_ctypes.CudaError as error:  # in a container, or on a part of a GPU
            assert error.name in ("NVML_ERROR_NO_PERMISSION", "NVML_ERROR_NOT_SUPPORTED"), error
        nvml.nvmlShutdown()
        print("done")
    """
    assert python(code=code) == "done\n"


def test_nccl_reduces_on_one_rank(python):
    require(python, "nccl", "ncclGetVersion")
    code = """
        from array import array
        import cuda_ctypes
        from cuda_ctypes.checked import nccl

        device = cuda_ctypes.Device(0)
        source, target = device.upload(array("f", [1, 2, 3])), device.alloc(12)
        stream, on_host = device.stream(), nccl.ncclScalarHostImmediate
        device.synchronize()
        with device:
            config = nccl.ncclConfig_t(blocking=1)
            comm = nccl.ncclCommInitRankConfig(1, nccl.ncclGetUniqueId(), 0, config)
            double = nccl.ncclRedOpCreatePreMulSum(2, nccl.ncclFloat, on_host, comm)
            nccl.ncclAllReduce(source, target, 3, nccl.ncclFloat, double, comm, stream)
            stream.synchronize()
            print(nccl.ncclCommCount(comm), *array("f", target.read()))
            nccl.ncclCommDestroy(comm)
    """
    assert python(code=code, NCCL_DEBUG="NONE").splitlines()[-1] == "1 2.0 4.0 6.0"


def test_cublas_multiplies_two_matrices(python, tmp_path, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    if not importlib.util.find_spec("jinja2"):
        pytest.skip("the generator's extra is not installed")
    pytest.importorskip("pycparser", minversion="3.12")
    command = [sys.executable, "-m", "generator", "generate", "--api", "cublas"]
    done = subprocess.run(
        [*command, "-o", tmp_path / "blas"], cwd=ROOT, capture_output=True, text=True
    )
    if done.returncode == 2:
        pytest.skip(done.stderr.strip().splitlines()[-1])  # there is no header
    assert done.returncode == 0, done.stderr
    code = """
        from array import array
        import cuda_ctypes
        from blas import checked as cublas

        device = cuda_ctypes.Device(0)
        a, b = device.upload(array("f", [1, 2, 3, 4])), device.upload(array("f", [5, 6, 7, 8]))
        c = device.upload(array("f", [1, 1, 1, 1]))
        device.synchronize()
        with device:
            handle, plain = cublas.cublasCreate(), cublas.CUBLAS_OP_N
            cublas.cublasSgemm(handle, plain, plain, 2, 2, 2, 2, a, 2, b, 2, 0.5, c, 2)
            dot = cublas.cublasSdot(handle, 4, a, 1, b, 1)
            cublas.cublasDestroy(handle)
        device.synchronize()
        print(*array("f", c.read()), dot)
    """
    assert python(code=code, cwd=tmp_path) == "46.5 68.5 62.5 92.5 70.0\n"

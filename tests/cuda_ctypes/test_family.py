"""The libraries that are shipped once, as far as the real ones work without a GPU."""

import ctypes
import subprocess
import textwrap

import pytest

from tests.support import nvidia
from tests.support.building import ROOT, fresh, python, shared_library, sibling
from tests.support.needs import program

slow = pytest.mark.slow
PTX = f"code = open({str(ROOT / 'examples/kernels.ptx')!r}, 'rb').read()\n"
IR = """
target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"
define void @nothing() { ret void }
!nvvm.annotations = !{!0}
!0 = !{void ()* @nothing, !"kernel", i32 1}
!nvvmir.version = !{!1}
!1 = !{i32 2, i32 0}
"""


def run(name, code, wheel=None, first="", cwd=None):
    """With the library's wheel installed, as it were, and its checked calls as `lib`."""
    start = "import ctypes\nfrom cuda_ctypes import CudaError\n"
    start += f"from cuda_ctypes.checked import {name} as lib\n"
    path = f"{ROOT}:{wheel or nvidia.library_wheel(name)}"
    return python(start + first + textwrap.dedent(code), cwd=cwd, PYTHONPATH=path)


@pytest.mark.parametrize(
    "name",
    ["nvfatbin", "cufile", *(pytest.param(n, marks=slow) for n in ("nvjitlink", "nvvm", "nccl"))],
)
def test_the_library_exports_every_function(name, tmp_path):
    code = "print([n for n in dir(lib) if lib._api.is_function(n) and not lib.available(n)])"
    assert run(name, code, cwd=tmp_path) == "[]"


@slow
@pytest.mark.parametrize("wheel", ["nvidia-nvjitlink==13.5.*", "nvidia-nvjitlink-cu12==12.9.*"])
def test_nvjitlink_links(wheel):
    code = """
        linker = lib.nvJitLinkCreate(["-arch=sm_90"])
        lib.nvJitLinkAddData(linker, lib.NVJITLINK_INPUT_PTX, code, len(code), "kernels")
        lib.nvJitLinkComplete(linker)
        cubin = lib.nvJitLinkGetLinkedCubin(linker)
        assert cubin[:4] == b"\\x7fELF" and len(cubin) == lib.nvJitLinkGetLinkedCubinSize(linker)
        lib.nvJitLinkDestroy(linker)
        linker, bad = lib.nvJitLinkCreate(["-arch=sm_90"]), code.replace(b"ret;", b"nonsense;")
        try:
            lib.nvJitLinkAddData(linker, lib.NVJITLINK_INPUT_PTX, bad, len(bad), "bad")
            lib.nvJitLinkComplete(linker)
        except CudaError:
            print(*lib.nvJitLinkVersion(), "nonsense" in lib.nvJitLinkGetErrorLog(linker))
    """
    version = wheel.partition("==")[2].split(".")[:2]
    assert run("nvjitlink", code, nvidia.wheels(wheel), PTX).split() == [*version, "True"]


@slow
def test_nvvm_compiles():
    code = """
        program = lib.nvvmCreateProgram()
        lib.nvvmAddModuleToProgram(program, ir, len(ir), "nothing")
        lib.nvvmCompileProgram(program, ["-arch=compute_90"])
        ptx = lib.nvvmGetCompiledResult(program)
        assert b".entry nothing" in ptx and ptx.index(0) == len(ptx) - 1
        try:
            lib.nvvmCompileProgram(program, ["-nonsense"])
        except CudaError as error:
            print(error.name, "-nonsense" in lib.nvvmGetProgramLog(program))
        lib.nvvmDestroyProgram(program)
    """
    assert run("nvvm", code, first=f"ir = {IR.encode()!r}\n") == "NVVM_ERROR_INVALID_OPTION True"


def test_nvfatbin_builds_a_fatbin():
    code = """
        import re, struct
        builder = lib.nvFatbinCreate(["-compress=false"])
        arch = re.search(rb"sm_(\\d+)", code)[1]
        lib.nvFatbinAddPTX(builder, code, len(code), arch, "kernels", "")
        fatbin = lib.nvFatbinGet(builder)
        lib.nvFatbinDestroy(builder)
        magic, _, header, rest = struct.unpack_from("<IHHQ", fatbin)
        print(hex(magic), header + rest == len(fatbin), b"saxpy" in fatbin)
    """
    assert run("nvfatbin", code, first=PTX) == "0xba55ed50 True True"


def test_cufile_answers_and_its_status_is_a_struct(tmp_path):
    code = """
        from cuda_ctypes import cufile as raw
        raw.check(raw.cuFileGetVersion(ctypes.byref(ctypes.c_int())))
        for call, given in [(raw.check, raw.cuFileGetVersion(None)), (lib.cuFileSetStatsLevel, 99)]:
            try:
                call(given)
            except CudaError as error:
                assert error.name.startswith("CU_FILE_") and "cu_err" in error.outputs
                print(lib.cuFileGetVersion())
    """
    assert run("cufile", code, cwd=tmp_path).split() == ["1200"] * 2


def test_a_read_of_cufile_gives_its_count_or_raises(tmp_path, monkeypatch):
    code = """
    #include <errno.h>
    long cuFileRead(long answer) { errno = ENOSPC; return answer - 6000; }
    """
    monkeypatch.setenv("CUDA_CTYPES_CUFILE", str(shared_library(tmp_path / "cufile.so", code)))
    cufile = fresh("checked.cufile")
    assert cufile.cuFileRead(6004, bytearray(8), 4, 0, 4) == 4
    with pytest.raises(ValueError, match="needs 9"):
        cufile.cuFileRead(6004, bytearray(8), 4, 0, 5)
    for answer, words in [(-1, "No space left"), (-5022, "CU_FILE_INVALID_VALUE")]:
        with pytest.raises(sibling(cufile, "").CudaError, match=f"cuFileRead failed: {words}"):
            cufile.cuFileRead(6000 + answer, 1, 4, 0, 0)


@slow
def test_every_public_export_of_nccl_is_bound():
    command = [program("nm"), "-D", "--defined-only", "-j", nvidia.library("nccl")]
    exports = subprocess.check_output(command, text=True).split()
    nccl = fresh("checked.nccl")
    missing = [name for name in exports if name.startswith("nccl") and not hasattr(nccl, name)]
    assert missing == ["ncclResetDebugInitInternal"]
    assert int(nccl.ncclWindow_t(8)) == 8


@slow
def test_nccl_answers():
    code = """
        assert lib.ncclGetVersion() == lib.NCCL_VERSION_CODE
        try:
            lib.ncclCommCount(None)
        except CudaError as error:
            print(error.name, lib.ncclGetErrorString(error.code) in str(error))
    """
    assert run("nccl", code) == "ncclInvalidArgument True"


@slow
@pytest.mark.parametrize(
    ("struct", "macro"),
    [
        ("ncclConfig_t", "CONFIG"),
        ("ncclCollConfig_t", "COLLCONFIG"),
        ("ncclSimInfo_t", "SIM_INFO"),
        ("ncclCommProperties_t", "COMM_PROPERTIES"),
        ("ncclDevCommRequirements_t", "DEV_COMM_REQUIREMENTS"),
        ("ncclEncryptionConfig_t", "ENCRYPTION_CONFIG"),
    ],
)
def test_a_struct_of_nccl_starts_as_gcc_initializes_it(tmp_path, struct, macro):
    folders = [
        nvidia.include("13.5"),
        nvidia.crt_include(),
        ROOT / "generator/headers/stand_ins/cuda",
    ]
    folders += nvidia.library_wheel("nccl").glob("nvidia/*/include")
    code = f"#include <nccl_device/host.h>\n{struct} start = NCCL_{macro}_INITIALIZER;"
    library = shared_library(tmp_path / "start.so", code, *(f"-I{folder}" for folder in folders))
    kind = getattr(fresh("nccl"), struct)
    assert bytes(kind()) == bytes(kind.in_dll(ctypes.CDLL(str(library)), "start"))


def test_nccl_takes_our_streams_and_is_not_failing_while_in_progress(tmp_path, monkeypatch):
    code = """
    int ncclGetVersion(int *version) { *version = 22705; return 0; }
    int ncclAllReduce(long a, long b, long count, int type, int op, long comm, long stream) {
        return stream;
    }
    """
    monkeypatch.setenv("CUDA_CTYPES_NCCL", str(shared_library(tmp_path / "nccl.so", code)))
    nccl = fresh("checked.nccl")
    stream = sibling(nccl, "driver").CUstream

    class Buffer:
        ptr, nbytes = 8, 16

    assert (
        nccl.ncclAllReduce(Buffer(), 8, 4, nccl.ncclFloat, 0, 1, stream(nccl.ncclInProgress))
        is None
    )
    with pytest.raises(ValueError, match="has 16 bytes, and the call needs 32"):
        nccl.ncclAllReduce(Buffer(), 8, 4, nccl.ncclDouble, 0, 1, stream(0))
    with pytest.raises(sibling(nccl, "").CudaError, match="ncclInvalidUsage"):
        nccl.ncclAllReduce(8, 8, 4, nccl.ncclFloat, 0, 1, stream(nccl.ncclInvalidUsage))


def test_nvml_asks_again_when_a_list_has_grown(tmp_path, monkeypatch):
    code = """
    int nvmlDeviceGetAccountingPids(long device, unsigned *count, unsigned *pids) {
        static unsigned running;
        unsigned room = *count;
        *count = running += running < 3;
        for (unsigned i = 0; i < room; i++) pids[i] = 100 + i;
        return room < running ? 7 : 0;
    }
    int nvmlDeviceGetCpuAffinity(long device, unsigned size, long *set) {
        while (size--) set[size] = size;
        return 0;
    }
    """
    monkeypatch.setenv("CUDA_CTYPES_NVML", str(shared_library(tmp_path / "nvml.so", code)))
    nvml = fresh("checked.nvml")
    assert nvml.nvmlDeviceGetAccountingPids(1) == [100, 101, 102]
    assert nvml.nvmlDeviceGetCpuAffinity(1, 16) == list(range(16))

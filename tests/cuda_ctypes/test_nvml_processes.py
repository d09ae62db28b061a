"""NVML's process lists, from libraries that behave as older drivers do."""

import copy
import ctypes
import pickle
import subprocess
import sys

import pytest

from tests.support import nvidia
from tests.support.building import ROOT, fresh, shared_library, sibling
from tests.support.needs import program

KINDS = ["Compute", "Graphics", "MPSCompute"]
LIBRARY = """
#include <string.h>
struct row { unsigned pid; unsigned long long memory; unsigned gpu, compute; MORE };
unsigned processes, leaving, clears;
static int list(unsigned *count, struct row *rows) {
    unsigned room = *count;
    if (rows) processes -= leaving, leaving = 0;
    *count = processes;
    if (room < processes) return 7;
    if (clears && rows) memset(rows, 0, room * sizeof *rows);
    for (unsigned i = 0; i < processes; i++) rows[i] = (struct row){100 + i, i * 4096ull << 20};
    return 0;
}
"""


def load(tmp_path, monkeypatch, *suffixes, more=""):
    code = LIBRARY.replace("MORE", more) + "".join(
        f"int nvmlDeviceGet{kind}RunningProcesses{suffix}(void *d, unsigned *n, void *r)"
        f"{{ return {'list(n, r)' if suffix == suffixes[0] else 999}; }}\n"
        for kind in KINDS
        for suffix in suffixes
    )
    path = shared_library(tmp_path / "libnvidia-ml.so.1", code)
    monkeypatch.setenv("CUDA_CTYPES_NVML", str(path))
    return fresh("checked.nvml")


def listed(nvml, kind="Compute", **state):
    for name, value in state.items():
        ctypes.c_uint.in_dll(nvml._nvml.load(), name).value = value
    rows = getattr(nvml, f"nvmlDeviceGet{kind}RunningProcesses")(1)
    assert all(type(row) is nvml.nvmlProcessInfo_t for row in rows)
    return [(row.pid, row.usedGpuMemory, row.gpuInstanceId, row.computeInstanceId) for row in rows]


def expected(count):
    return [(100 + i, i << 32, 0, 0) for i in range(count)]


@pytest.mark.parametrize("suffixes", [["_v2"], ["_v3", "_v2"]])
def test_the_newest_list_that_the_driver_has_is_used(tmp_path, monkeypatch, suffixes):
    nvml = load(tmp_path, monkeypatch, *suffixes)
    assert [listed(nvml, kind, processes=3) for kind in KINDS] == [expected(3)] * 3
    assert all(nvml.available(f"nvmlDeviceGet{kind}RunningProcesses") for kind in KINDS)


def test_a_driver_without_either_is_told_of_the_newer(tmp_path, monkeypatch):
    nvml = load(tmp_path, monkeypatch)
    with pytest.raises(sibling(nvml, "").FunctionNotAvailableError, match="Processes_v3"):
        listed(nvml)
    assert not nvml.available("nvmlDeviceGetComputeRunningProcesses")


def test_a_struct_of_an_older_version_is_taken_if_it_says_so(tmp_path, monkeypatch):
    code = """int nvmlDeviceGetGpuFabricInfoV(void *device, unsigned *info) {
        return *info >> 24 == 2 ? info[6] = 7, 0 : 25;
    }"""
    monkeypatch.setenv("CUDA_CTYPES_NVML", str(shared_library(tmp_path / "nvml.so", code)))
    nvml = fresh("checked.nvml")
    with pytest.raises(nvml.errors.NVML_ERROR_ARGUMENT_VERSION_MISMATCH):
        nvml.nvmlDeviceGetGpuFabricInfoV(1)
    assert nvml.nvmlDeviceGetGpuFabricInfoV(1, nvml.nvmlGpuFabricInfo_v2_t()).cliqueId == 7
    too_short = nvml.nvmlGpuFabricInfo_v2_t(version=nvml.nvmlGpuFabricInfo_v3)
    for wrong in (too_short, nvml.nvmlGpuFabricInfo_t(), nvml.nvmlMemory_v2_t()):
        with pytest.raises(TypeError, match="nvmlGpuFabricInfo_v3_t"):
            nvml.nvmlDeviceGetGpuFabricInfoV(1, wrong)


def test_an_error_that_a_program_raises_has_its_code():
    nvml = fresh("checked.nvml")
    assert nvml.errors.NVML_ERROR_NOT_FOUND().code == nvml.NVML_ERROR_NOT_FOUND == 6


@pytest.mark.parametrize("suffix", ["_v2", "_v3"])
@pytest.mark.parametrize("more", ["", "unsigned long long protected;"], ids=["24", "32"])
def test_rows_of_either_size_are_read_right(tmp_path, monkeypatch, more, suffix):
    nvml = load(tmp_path, monkeypatch, suffix, more=more)
    for count in (*range(9), 5000):
        for leaving in range(4):
            for clears in (0, 1):
                state = {"processes": count + leaving, "leaving": leaving, "clears": clears}
                assert listed(nvml, **state) == expected(count), state


UNKNOWING = """
#include <string.h>
int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, void *rows) {
    if (rows) memset(rows, 255, 24);
    *count = 1;
    return rows ? 0 : 7;
}
int nvmlDeviceGetAccountingStats(void *device, unsigned pid, unsigned *stats) {
    memset(stats, 255, 24);
    stats[1] = 40;
    return 0;
}
int nvmlDeviceGetRunningProcessDetailList(void *device, void **list) {
    memset(list[2], 255, 32);
    return 0;
}
"""


def test_a_value_that_nvml_does_not_know_is_none_from_a_checked_call(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_CTYPES_NVML", str(shared_library(tmp_path / "nvml.so", UNKNOWING)))
    nvml = fresh("checked.nvml")
    [row] = nvml.nvmlDeviceGetComputeRunningProcesses(1)
    for each in (row, copy.copy(row), pickle.loads(pickle.dumps(row))):
        assert (each.usedGpuMemory, each.gpuInstanceId, each) == (None, 2**32 - 1, row)
        assert "usedGpuMemory=None" in repr(each)
    stats = nvml.nvmlDeviceGetAccountingStats(1, 5)
    assert (stats.gpuUtilization, stats.memoryUtilization, stats.maxMemoryUsage) == (None, 40, None)
    own = (nvml.nvmlProcessDetail_v1_t * 1)()
    details = nvml.nvmlProcessDetailList_t(procArray=own, numProcArrayEntries=1)
    nvml.nvmlDeviceGetRunningProcessDetailList(1, details)
    for each in (details.procArray[0], own[0]) if sys.implementation.name == "cpython" else ():
        assert each.usedGpuMemory is each.usedGpuCcProtectedMemory is None
    stats = nvml.nvmlAccountingStats_t()
    sibling(nvml, "nvml").nvmlDeviceGetAccountingStats(1, 5, ctypes.byref(stats))
    assert stats.maxMemoryUsage == 2**64 - 1


def test_our_declarations_of_the_older_lists_are_nvidias():
    ours = ROOT / "generator/headers/stand_ins/additions/nvml_older_lists.h"
    theirs = next(nvidia.library_wheel("nvml").glob("nvidia/*/include/nvml.h"))
    command = [
        program("gcc"),
        "-fsyntax-only",
        "-Wredundant-decls",
        "-include",
        theirs,
        "-xc",
        ours,
    ]
    done = subprocess.run(
        [*command, "-DNVML_NO_UNVERSIONED_FUNC_DEFS"], capture_output=True, text=True, check=True
    )
    assert done.stderr.count("warning: redundant redeclaration") == len(KINDS)

"""`cuda-ctypes selftest`, as a user runs it."""

from __future__ import annotations

import json
import shutil
import subprocess
import sys

import pytest

from cuda_ctypes import Device
from cuda_ctypes._cli.main import main
from cuda_ctypes._cli.selftest import PTX

from ...support import nvidia
from ...support import stand_in as stand_ins
from ...support.building import ROOT, clean_environment
from .kit import eventually

STEPS = ["context", "copy", "load", "launch", "graph", "release"]


def selftest(*options, driver=None, before="", **variables):
    """The exit status and the output of a new process, in which `before` runs first."""
    code = f"{before}\nimport runpy; runpy.run_module('cuda_ctypes', run_name='__main__')"
    done = subprocess.run(
        [sys.executable, "-c", code, "selftest", *options],
        env=clean_environment(CUDA_CTYPES_DRIVER=driver or stand_ins.library(), **variables),
        capture_output=True,
        text=True,
    )
    assert done.stderr == ""
    return done.returncode, json.loads(done.stdout) if options else done.stdout


def failing(function, status, skip=0):
    controls = f"stand_in.StandIn({str(stand_ins.library())!r})"
    return f"from tests.support import stand_in; {controls}.fail({function!r}, {status}, {skip})"


def results(part):
    return {step["name"]: step["result"] for step in part["steps"]}


def error_of(part):
    [error] = [step["error"] for step in part["steps"] if step["error"] is not None]
    return error


def test_every_step_passes_on_every_device(device, capsys):
    status = main(["selftest", "--json"])
    passed = {"result": "passed", "error": None}
    assert json.loads(capsys.readouterr().out) == {
        "format_version": 1,
        "passed": True,
        "steps": [{"name": name, **passed} for name in ("driver", "devices")],
        "devices": [
            {
                "ordinal": each.ordinal,
                "name": each.name,
                "arch": each.arch,
                "passed": True,
                "steps": [{"name": name, **passed} for name in STEPS],
            }
            for each in Device.all()
        ],
    }
    assert status == 0


def test_the_command_prints_each_step(python):
    lines = python("-m", "cuda_ctypes", "selftest").splitlines()
    assert lines[:2] == ["driver    passed", "devices   passed"]
    assert lines[2].startswith("device 0  ")
    assert [line.split() for line in lines[3:9]] == [[name, "passed"] for name in STEPS]
    assert lines[-1] == "The self-test passed."


@pytest.mark.parametrize("absent", ["cu13", "cu1[23]"])
def test_it_needs_no_newer_driver_than_11_8_no_newer_pin_and_no_ptx(python, tmp_path, absent):
    left_out = shutil.ignore_patterns(absent, "__pycache__")
    shutil.copytree(ROOT / "cuda_ctypes", tmp_path / "cuda_ctypes", ignore=left_out)
    command = ("-S", "-m", "cuda_ctypes", "selftest")
    printed = python(*command, release=stand_ins.OLDEST, cwd=tmp_path, PYTHONPATH=str(tmp_path))
    assert printed.endswith("The self-test passed.\n")


@pytest.mark.parametrize(
    ("step", "function", "status", "skip"),
    [
        ("context", "cuDeviceGetName", 999, 0),
        ("context", "cuDevicePrimaryCtxRetain", 46, 0),
        ("copy", "cuMemAlloc", 999, 0),
        ("load", "cuModuleLoadDataEx", 221, 0),
        ("launch", "cuLaunchKernelEx", 701, 0),
        ("graph", "cuStreamBeginCapture", 801, 0),
        ("graph", "cuGraphLaunch", 719, 1),
        ("release", "cuModuleUnload", 999, 0),
    ],
)
def test_a_failed_call_names_its_step_and_hides_no_other_device(
    no_gpu, step, function, status, skip
):
    code, report = selftest("--json", before=failing(function, status, skip))
    first, second = report["devices"]
    assert (code, report["passed"], first["passed"], second["passed"]) == (1, False, False, True)
    at = STEPS.index(step)
    expected = ["passed"] * at + ["failed"] + ["skipped"] * (len(STEPS) - at - 1)
    assert results(first) == dict(zip(STEPS, expected))
    assert f"({status})" in error_of(first)


def test_a_failed_step_leaves_nothing_open(stand_in, capsys):
    before = stand_in.live()
    stand_in.fail("cuGraphLaunch", 999)
    assert main(["selftest"]) == 1
    assert "  graph     FAILED: cuGraphLaunch failed" in capsys.readouterr().out
    assert eventually(lambda: stand_in.live() == before)  # a spare event goes a moment later


def test_a_kernel_that_does_nothing_is_found_out(no_gpu):
    code, text = selftest(STAND_IN_RUNS_NO_KERNEL="1")
    wrong = "1000 of 1024 numbers are wrong: number 0 is 0x0, not 0x9abcdef1"
    assert text.count(f"  launch    FAILED: after the launch, {wrong}\n  graph     skipped\n") == 2
    assert (code, text.splitlines()[-1]) == (1, "The self-test failed.")


@pytest.mark.parametrize(
    ("fault", "step", "told"),
    [
        ("Buffer.read = lambda self: bytes(self.nbytes)", "copy", "to the device and back, 1023"),
        ("Buffer.read = lambda self: b''", "copy", "IndexError"),
        ("Graph.launch = lambda self, stream: None", "graph", "after replay 1, 1000"),
        (
            "launch = Graph.launch; Graph.launch = lambda self, stream: "
            "(launch(self, stream), setattr(Graph, 'launch', lambda *_: None))",
            "graph",
            "after replay 2, 1000",
        ),
    ],
)
def test_each_result_is_checked(no_gpu, fault, step, told):
    code, report = selftest("--json", before=f"from cuda_ctypes import Buffer, Graph; {fault}")
    first = report["devices"][0]
    assert (code, results(first)[step]) == (1, "failed")
    assert told in error_of(first)


def test_no_driver(no_gpu, tmp_path):
    code, report = selftest("--json", driver=tmp_path / "absent.so")
    assert (code, report["passed"], report["devices"]) == (1, False, [])
    assert results(report) == {"driver": "failed", "devices": "skipped"}
    assert "absent.so" in error_of(report)


def test_a_driver_that_does_not_start(no_gpu):
    code, report = selftest("--json", before=failing("cuInit", 803))
    assert (code, results(report)) == (1, {"driver": "failed", "devices": "skipped"})
    assert "reboot" in error_of(report)


def test_the_real_driver_with_no_device(no_gpu):
    code, report = selftest("--json", driver=nvidia.libcuda("13.2"), CUDA_VISIBLE_DEVICES="")
    assert (code, results(report)) == (1, {"driver": "passed", "devices": "failed"})
    assert "no device" in error_of(report)


@pytest.mark.parametrize(
    ("wheel", "archs"),
    [
        pytest.param("nvidia-cuda-nvcc-cu11==11.8.*", ["sm_35", "sm_90"], marks=pytest.mark.slow),
        ("nvidia-cuda-nvcc==13.5.*", ["sm_75", "sm_121"]),
    ],
)
def test_the_oldest_and_the_newest_assembler_take_its_kernel(no_gpu, tmp_path, wheel, archs):
    ptxas = next(nvidia.wheels(wheel).glob("nvidia/*/bin/ptxas"))
    (tmp_path / "in.ptx").write_text(PTX)
    for arch in archs:
        command = [ptxas, "--verbose", f"-arch={arch}", "in.ptx", "-o", "out.cubin"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert f"'selftest_add' for '{arch}'" in done.stdout + done.stderr

"""No command loses output in silence, and a closed pipe ends each one quietly."""

import os
import resource
import subprocess
import sys

import pytest

from ..support.building import ROOT, clean_environment

EXAMPLE = str(ROOT / "examples" / "kernels.ptx")
COMMANDS = {
    "fmt": ["ptx", "fmt", EXAMPLE],
    "cuda-ptx --help": ["ptx", "info", "--help"],
    "cuda-ctypes info": ["cuda_ctypes", "info", "--json"],
    "cuda-ctypes --help": ["cuda_ctypes", "--help"],
    "cuda-bindgen --help": ["generator", "--help"],
    "diff": [
        "generator",
        "diff",
        "--header",
        "enums.h",
        *[str(ROOT / "tests/generator/headers")] * 2,
    ],
}


@pytest.fixture(params=COMMANDS)
def run(request):
    if request.param == "diff":
        pytest.importorskip("pycparser")

    def run(stdout, unbuffered, prepare=None):
        command = [sys.executable, "-m", *COMMANDS[request.param]]
        environment = clean_environment(
            PYTHONUNBUFFERED="1" * unbuffered, PYTHONDONTWRITEBYTECODE=1
        )
        done = subprocess.run(
            command, env=environment, stdout=stdout, stderr=subprocess.PIPE, preexec_fn=prepare
        )
        assert done.returncode == (2 if "generator" in command else 1), done.stderr
        return done.stderr.decode()

    return run


@pytest.fixture(params=[True, pytest.param(False, marks=pytest.mark.slow)])
def unbuffered(request):
    return request.param


def test_a_limit_on_the_size_of_files(run, unbuffered, tmp_path):
    with open(tmp_path / "out", "wb") as out:
        said = run(out, unbuffered, lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20)))
    assert said.endswith("File too large\n") and "Traceback" not in said
    assert (tmp_path / "out").stat().st_size == 20


def test_a_closed_pipe(run, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "wb") as out:
        assert run(out, unbuffered) == ""


@pytest.mark.slow
def test_no_standard_output(run):
    assert "standard output is closed" in run(None, False, lambda: os.close(1))

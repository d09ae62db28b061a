"""The README's examples make no bad access, and no call that fails, by NVIDIA's own checker."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from cuda_ctypes import nvrtc

from ..support.building import ROOT

pytestmark = pytest.mark.gpu


def sanitized(code, folder):
    """What compute-sanitizer says of a program, and how many errors it counts."""
    toolkit = os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
    sanitizer = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if not sanitizer:
        pytest.skip("compute-sanitizer is not installed")
    (folder / "program.py").write_text(code, encoding="utf-8")
    done = subprocess.run(
        [sanitizer, "--tool=memcheck", "--report-api-errors=all", sys.executable, "program.py"],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    output = done.stdout + done.stderr
    if "Device not supported" in output:
        pytest.skip("compute-sanitizer does not support this device")
    summary = re.search(r"ERROR SUMMARY: (\d+) error", output)
    assert summary and "Traceback" not in output, output
    return output, int(summary[1])


def test_a_call_that_fails_is_reported(tmp_path):
    """Otherwise a clean report of the examples would mean nothing."""
    code = "from cuda_ctypes import Device, driver\nwith Device(0): driver.cuMemFree(4096)"
    output, errors = sanitized(code, tmp_path)
    assert errors and "cuMemFree" in output, output


def test_the_readmes_examples_are_clean(tmp_path):
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    examples = re.findall(r"^```python\n(.*?)^```", readme, re.DOTALL | re.MULTILINE)
    if not nvrtc.available("nvrtcVersion"):
        examples = [each for each in examples if "compile(" not in each]
    output, errors = sanitized("\n".join(examples), tmp_path)  # each goes on from the last
    assert errors == 0, output

"""Why the driver refuses a module, in the terms of its source."""

from __future__ import annotations

import re

from ..._lifetime import constants
from ..._lifetime.ledger import Ledger
from ..._support.errors import CompileError, CudaError
from ...cu11.checked import driver
from ..attributes import architecture

_NO_BINARY = constants.CUDA_ERROR_NO_BINARY_FOR_GPU
_PTX_TOO_NEW = constants.CUDA_ERROR_UNSUPPORTED_PTX_VERSION
_REFUSALS = (
    constants.CUDA_ERROR_INVALID_IMAGE,
    constants.CUDA_ERROR_INVALID_PTX,
    constants.CUDA_ERROR_INVALID_SOURCE,
    _NO_BINARY,
    _PTX_TOO_NEW,
)
_MOST_LINES, _LONGEST_LINE = 10, 200
_WAY_THROUGH = (
    "Update the driver, or use an older NVRTC or nvcc, or compile to machine code: "
    'cuda_ctypes.Module(cuda_ctypes.compile(source, arch=device.arch, output="cubin"))'
)


def explain(
    error: CudaError, log: str, ptx: str | None, filename: str, ledger: Ledger
) -> CudaError:
    if error.code not in _REFUSALS:
        return error
    code = re.sub(r"//[^\n]*|/\*.*?\*/", "", ptx or "", flags=re.DOTALL)
    version = re.search(r"\.version\s+(\d+)\.(\d+)", code)
    lines = [f"{filename} does not load: {error.name} ({int(error.code or 0)})"]
    if error.code == _PTX_TOO_NEW or "Unsupported .version" in log:
        lines += [_too_new(version), _WAY_THROUGH]
    elif ptx is not None and not version:
        lines += ["It is no cubin or fatbin, and no PTX. To load a file, pass a pathlib.Path."]
    elif error.code == _NO_BINARY or re.search(r"\.target|SM version", log):
        target = re.search(r"\.target\s+(\w+)", code)
        made_for = f"The PTX is for {target[1]}" if target else "The code is for another GPU"
        lines += [f"{made_for}, and device {ledger.ordinal} is {architecture(ledger.device)}."]
    lines += filter(None, [log, *_offending_lines(log, ptx or "", filename)])
    refusal = CompileError("\n".join(lines), log)
    refusal.code, refusal.name, refusal.function = error.code, error.name, error.function
    return refusal


def release_of_isa(major: int, minor: int) -> str | None:
    """From ISA 7.0 on. CUDA 12.6 brought no new ISA."""
    if not 7 <= major <= 9:
        return None
    return f"{major + 4}.{minor + (major == 8 and minor >= 6)}"


def _too_new(version: re.Match[str] | None) -> str:
    number = driver.cuDriverGetVersion()
    release = version and release_of_isa(int(version[1]), int(version[2]))
    what = f"PTX ISA {version[1]}.{version[2]}" if version else "Its PTX"
    needed = f"a driver for CUDA {release} or later" if release else "a newer driver"
    return f"{what} needs {needed}; this one is for CUDA {number // 1000}.{number % 1000 // 10}."


def _offending_lines(log: str, ptx: str, filename: str) -> list[str]:
    source = ptx.split("\n")
    numbers = dict.fromkeys(map(int, re.findall(r"\bline (\d+)", log)))
    named = [number for number in numbers if ptx and 1 <= number <= len(source)]
    return [f"{filename}:{n}: {source[n - 1].strip()[:_LONGEST_LINE]}" for n in named[:_MOST_LINES]]

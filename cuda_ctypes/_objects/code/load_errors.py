"""Why the driver refuses a module, in the terms of its source."""

from __future__ import annotations

import re

from ..._formats.architectures import release_of_isa
from ..._formats.images import Image
from ..._formats.ptx_text import PtxText
from ..._formats.regions import to_name
from ..._lifetime import constants
from ..._lifetime.ledger import Ledger
from ..._support.errors import CompileError, CudaError
from ..attributes import architecture, driver_release
from .inspection import summary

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
    error: CudaError, log: str, code: bytes | list[Image], filename: str, ledger: Ledger
) -> CudaError:
    """The error to raise. `code` is the text of PTX, or the images of a cubin or a fatbin."""
    if error.code not in _REFUSALS:
        return error
    lines = [f"{filename} does not load: {error.name} ({int(error.code or 0)})"]
    is_too_new = error.code == _PTX_TOO_NEW or "Unsupported .version" in log
    is_for_another = error.code == _NO_BINARY or bool(re.search(r"\.target|SM version", log))
    arch = architecture(ledger.device)
    device = f"device {ledger.ordinal} is {arch}"
    if isinstance(code, bytes):
        text = PtxText(code)
        if is_too_new:
            lines += [_too_new(text.version), _WAY_THROUGH]
        elif not text.version:
            lines += ["It is no cubin or fatbin, and no PTX. To load a file, pass a pathlib.Path."]
        elif is_for_another:
            lines += [f"The PTX is for {text.arch or 'another GPU'}, and {device}."]
        lines += filter(None, [log, *_offending_lines(log, code.decode("ascii"), filename)])
    else:
        fitting = [image for image in code if image.runs_on(arch)]
        if is_too_new:
            lines += [_too_new(min((i.isa for i in fitting if i.isa), default=None)), _WAY_THROUGH]
        elif fitting and (needed := _release_lacking(fitting, arch)):
            lines += [_needs("Its code", needed)]
        elif is_for_another or not fitting:
            lines += [f"The code is for another GPU, and {device}. It has {summary(code)}:"]
            lines += dict.fromkeys(f"  {i.obstacle(arch)}" for i in code if not i.runs_on(arch))
        lines += filter(None, [log])
    printable = (
        to_name(line.expandtabs().encode(errors="replace")) for line in "\n".join(lines).split("\n")
    )
    refusal = CompileError("\n".join(printable), log)
    refusal.code, refusal.name, refusal.function = error.code, error.name, error.function
    return refusal


def _release_lacking(fitting: list[Image], arch: str) -> tuple[int, int] | None:
    oldest = min(image.oldest_cuda(arch) or (0, 0) for image in fitting)
    return oldest if oldest > driver_release() else None


def _too_new(isa: tuple[int, int] | None) -> str:
    return _needs("PTX ISA {}.{}".format(*isa) if isa else "Its PTX", isa and release_of_isa(*isa))


def _needs(what: str, release: tuple[int, int] | None) -> str:
    needed = "a driver for CUDA {}.{} or later".format(*release) if release else "a newer driver"
    return "{} needs {}; this one is for CUDA {}.{}.".format(what, needed, *driver_release())


def _offending_lines(log: str, ptx: str, filename: str) -> list[str]:
    source = ptx.split("\n")
    numbers = dict.fromkeys(map(int, re.findall(r"\bline (\d+)", log)))
    named = [number for number in numbers if 1 <= number <= len(source)]
    return [f"{filename}:{n}: {source[n - 1].strip()[:_LONGEST_LINE]}" for n in named[:_MOST_LINES]]

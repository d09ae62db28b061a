"""`cuda-ctypes build`: a file of CUDA C++ to a fatbin, and where that runs."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from .._compiling import compilers, fatbins
from .._compiling.logs import WHERE_THE_LOG_IS
from .._compiling.request import Request
from .._formats.images import Image, images
from .._formats.type_table import TypeTable
from .._support.errors import CompileError
from .output import write_whole


def build(source: Path, output: Path, arch: list[str], options: list[str], names: list[str]) -> str:
    """It shows progress and warnings on standard error, and gives the summary."""
    targets, request = fatbins.targets_for(arch), Request(source, options, None, None, names)
    if output.suffix in (".cu", ".cuh", ".h") or (output.exists() and output.samefile(source)):
        raise ValueError(f"{output} is named like a source: choose a name such as kernels.fatbin")
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"{output} must be a file in a folder that exists")
    nvrtc = compilers.default()

    def starting(target: str) -> None:
        place = f"[{targets.index(target) + 1}/{len(targets)}]"
        print(f"{place} compiling {source} for {target} with {nvrtc}", file=sys.stderr, flush=True)

    fatbin = fatbins.build(nvrtc, request, targets, True, starting)
    found = images(fatbin)
    failures = dict.fromkeys(filter(None, (TypeTable(each.data).failure for each in found)))
    for text in filter(None, [fatbin.log, *(f"warning: no types: {why}" for why in failures)]):
        print(text, file=sys.stderr)
    write_whole(os.fspath(output), fatbin)
    count = len({symbol for each in found for symbol in each.kernels})
    head = f"Wrote {output}: {count} kernel{'s' * (count != 1)}, {len(fatbin):,} bytes."
    return "\n".join([head, *_where_it_runs(found, nvrtc)])


def failure_text(error: CompileError, verbose: bool) -> str:
    """The error's message, for someone who has no error object to read the whole log from."""
    if verbose and WHERE_THE_LOG_IS in str(error):
        return f"{str(error).replace(WHERE_THE_LOG_IS, 'the whole log follows')}\n\n{error.log}"
    return str(error).replace(WHERE_THE_LOG_IS, "--verbose shows the whole log")


def _where_it_runs(found: list[Image], nvrtc: compilers.Nvrtc) -> list[str]:
    def verdict(gpu: str) -> str:
        running = [each for each in found if each.runs_on(gpu)]
        fitting = [each for each in running if each.kind == "cubin"] or running
        if not fitting:
            return "does not run"
        # A driver takes machine code from any NVRTC up to its own major.
        oldest = min(each.oldest_cuda(gpu) or (0, 0) for each in fitting)
        code = "machine code" if fitting[0].kind == "cubin" else "PTX"
        release = "{}.{}".format(*max(oldest, (nvrtc.version[0], 0)))
        return f"runs {code}, with a driver for CUDA {release} or later"

    gpus = {f"sm_{number}": f"sm_{number}" for number in sorted(nvrtc.architectures())}
    gpus["sm_9990"] = "later GPUs"
    groups: dict[str, list[str]] = {}
    for gpu, title in gpus.items():
        groups.setdefault(verdict(gpu), []).append(title)
    return [f"  {', '.join(titles)}: {text}" for text, titles in groups.items()]

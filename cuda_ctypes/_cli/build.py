"""`cuda-ctypes build`: compiles a file of CUDA C++ to a fatbin, and lists the GPUs it runs on."""

from __future__ import annotations

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from .._compiling import fatbins
from .._compiling.advice import USE_NVCC
from .._compiling.logs import WHERE_THE_LOG_IS, first_error_line
from .._compiling.request import Request
from .._compiling.targets import default_compiler
from .._formats.images import Image, images
from .._formats.type_table import TypeTable
from .._support.errors import CompileError, LibraryNotFoundError
from .._support.files import write_whole

if TYPE_CHECKING:
    from .._compiling.job import Compiler
    from .._compiling.results import CompiledBytes


def build(
    source: Path,
    output: Path,
    arch: list[str],
    options: list[str],
    names: list[str],
    compiler_name: str | None,
) -> str:
    """Write the fatbin, and give the summary. Progress and warnings go to standard error."""
    targets = fatbins.targets_for(arch)
    request = Request(source, options, None, None, names, compiler_name or "nvrtc")
    if output.suffix in (".cu", ".cuh", ".h") or (output.exists() and output.samefile(source)):
        raise ValueError(f"{output} is named like a source: choose a name such as kernels.fatbin")
    if output.is_dir() or not output.parent.is_dir():
        raise ValueError(f"{output} must be a file in a folder that exists")
    compiler, fatbin = (_compile if compiler_name else _compile_with_either)(request, targets)
    found = images(fatbin)
    failures = dict.fromkeys(filter(None, (TypeTable(each.data).failure for each in found)))
    for text in filter(None, [fatbin.log, *(f"warning: no types: {why}" for why in failures)]):
        print(text, file=sys.stderr)
    write_whole(os.fspath(output), fatbin)
    count = len({symbol for each in found for symbol in each.kernels})
    head = f"Wrote {output}: {count} kernel{'s' * (count != 1)}, {len(fatbin):,} bytes."
    return "\n".join([head, *_where_it_runs(found, compiler)])


def _compile(request: Request, targets: list[str]) -> tuple[Compiler, CompiledBytes]:
    compiler = default_compiler(request)

    def starting(target: str) -> None:
        step = f"[{targets.index(target) + 1}/{len(targets)}] compiling {request.name}"
        print(f"{step} for {target} with {compiler}", file=sys.stderr, flush=True)

    return compiler, fatbins.build(compiler, request, targets, True, starting)


def _compile_with_either(request: Request, targets: list[str]) -> tuple[Compiler, CompiledBytes]:
    """Compile with NVRTC, or with nvcc if NVRTC is missing or refuses the code."""
    try:
        return _compile(request, targets)
    except (CompileError, LibraryNotFoundError) as error:
        refusal, reason = error, first_error_line(getattr(error, "log", ""))
    if not reason and (isinstance(refusal, CompileError) or _is_installed(request)):
        raise refusal  # nvcc would do no better, as for a file with no kernel
    request.compiler = "nvcc"
    try:
        default_compiler(request)
    except LibraryNotFoundError as absence:
        refusal.args = (f"{refusal}\nnvcc might compile it. {absence}",)
        raise refusal from None
    why = f"cannot compile {request.name}" if reason else "is not installed"
    print(
        f"NVRTC {why}, so nvcc is used.", *[f"  {reason}"] * bool(reason), sep="\n", file=sys.stderr
    )
    return _compile(request, targets)


def _is_installed(request: Request) -> bool:
    try:
        return bool(default_compiler(request))
    except LibraryNotFoundError:
        return False


def failure_text(error: CompileError, verbose: bool) -> str:
    """The error's message, for someone who has no error object to read the whole log from."""
    text = str(error).replace(USE_NVCC, "pass --compiler nvcc")
    if verbose and WHERE_THE_LOG_IS in text:
        return f"{text.replace(WHERE_THE_LOG_IS, 'the whole log follows')}\n\n{error.log}"
    return text.replace(WHERE_THE_LOG_IS, "--verbose shows the whole log")


def _where_it_runs(found: list[Image], compiler: Compiler) -> list[str]:
    def verdict(gpu: str) -> str:
        running = [each for each in found if each.runs_on(gpu)]
        fitting = [each for each in running if each.kind == "cubin"] or running
        if not fitting:
            return "does not run"
        # A driver takes machine code from any compiler up to its own major.
        oldest = min(each.oldest_cuda(gpu) or (0, 0) for each in fitting)
        code = "machine code" if fitting[0].kind == "cubin" else "PTX"
        release = "{}.{}".format(*max(oldest, (compiler.version[0], 0)))
        return f"runs {code}, with a driver for CUDA {release} or later"

    gpus = {f"sm_{number}": f"sm_{number}" for number in sorted(compiler.architectures())}
    gpus["sm_9990"] = "later GPUs"
    groups: dict[str, list[str]] = {}
    for gpu, title in gpus.items():
        groups.setdefault(verdict(gpu), []).append(title)
    return [f"  {', '.join(titles)}: {text}" for text, titles in groups.items()]

"""CUDA C to PTX or a cubin, through NVRTC."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, overload

from ._support.errors import CompileError, CudaError
from .checked import nvrtc


@overload
def compile(
    source: str | bytes,
    arch: str | None = ...,
    options: Sequence[str] = ...,
    *,
    output: Literal["ptx"] = ...,
    name: str = ...,
    headers: Mapping[str, str] | None = ...,
) -> str: ...
@overload
def compile(
    source: str | bytes,
    arch: str | None = ...,
    options: Sequence[str] = ...,
    *,
    output: Literal["cubin"],
    name: str = ...,
    headers: Mapping[str, str] | None = ...,
) -> bytes: ...
def compile(
    source: str | bytes,
    arch: str | None = None,
    options: Sequence[str] = (),
    *,
    output: str = "ptx",
    name: str = "kernel.cu",
    headers: Mapping[str, str] | None = None,
) -> str | bytes:
    """Compile CUDA C to PTX text, or with `output="cubin"` to machine code.

    `arch` is such as "sm_90"; PTX can do without. A cubin also loads where the driver is too old
    for this NVRTC's PTX. `headers` maps the names in `#include` lines to their text.
    """
    if not isinstance(source, (str, bytes)):
        raise TypeError(f"source must be the text of CUDA C, not {type(source).__name__}")
    if isinstance(options, (str, bytes)):
        raise TypeError("options must be a list of options, not one text")
    flags = [*_architecture(arch, output), *options]
    text = source.encode() if isinstance(source, str) else source
    included = headers or {}
    contents = [content.encode() for content in included.values()]
    program = nvrtc.nvrtcCreateProgram(text, name, contents, list(included))
    try:
        _run(program, flags, name)
        return nvrtc.nvrtcGetPTX(program) if output == "ptx" else _cubin(program)
    finally:
        nvrtc.nvrtcDestroyProgram(program)


compile.__module__ = __name__.rpartition(".")[0]


def _architecture(arch: str | None, output: str) -> list[str]:
    if output not in ("ptx", "cubin"):
        raise ValueError(f"output must be 'ptx' or 'cubin', not {output!r}")
    if arch is None:
        if output == "cubin":
            raise ValueError("a cubin is for one architecture: pass arch, such as device.arch")
        return []
    kind, _, number = str(arch).partition("_")
    if kind not in ("sm", "compute") or not number[:1].isdigit() or not number.isalnum():
        raise ValueError(f"arch must be like 'sm_90', not {arch!r}")
    return [f"--gpu-architecture={'sm' if output == 'cubin' else 'compute'}_{number}"]


def _run(program: nvrtc.nvrtcProgram, flags: list[str], name: str) -> None:
    try:
        nvrtc.nvrtcCompileProgram(program, flags)
    except CudaError as failure:
        log = nvrtc.nvrtcGetProgramLog(program).strip()
        message = f"{name} does not compile ({failure.name}):\n{log}"
        if "--gpu-architecture" in log:
            known = ", ".join(f"sm_{number}" for number in nvrtc.nvrtcGetSupportedArchs())
            message += "\nNVRTC {}.{} knows ".format(*nvrtc.nvrtcVersion()) + known
        error = CompileError(message, log)
        error.code, error.name, error.function = failure.code, failure.name, failure.function
        raise error from None


def _cubin(program: nvrtc.nvrtcProgram) -> bytes:
    if not nvrtc.nvrtcGetCUBINSize(program):
        raise CompileError("NVRTC made no cubin: the options ask for another output")
    return nvrtc.nvrtcGetCUBIN(program)

"""`compile` and `link`, which need no GPU."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal, overload

from .job import Job
from .request import DEFAULT_NAME, Request, architecture_number, texts
from .results import PACKAGE, CompiledBytes, CompiledText
from .targets import default_compiler


@overload
def compile(
    source: str | bytes | os.PathLike[str],
    arch: str | None = ...,
    options: Sequence[str] = ...,
    *,
    output: Literal["ptx"] = ...,
    name: str = ...,
    headers: Mapping[str, str] | None = ...,
    names: Sequence[str] = ...,
    cache: bool | str | os.PathLike[str] | None = ...,
    compiler: Literal["nvrtc", "nvcc"] = ...,
) -> CompiledText: ...
@overload
def compile(
    source: str | bytes | os.PathLike[str],
    arch: str | None = ...,
    options: Sequence[str] = ...,
    *,
    output: Literal["cubin", "ltoir"],
    name: str = ...,
    headers: Mapping[str, str] | None = ...,
    names: Sequence[str] = ...,
    cache: bool | str | os.PathLike[str] | None = ...,
    compiler: Literal["nvrtc", "nvcc"] = ...,
) -> CompiledBytes: ...
@overload
def compile(
    source: str | bytes | os.PathLike[str],
    arch: str | Sequence[str],
    options: Sequence[str] = ...,
    *,
    output: Literal["fatbin"],
    name: str = ...,
    headers: Mapping[str, str] | None = ...,
    names: Sequence[str] = ...,
    cache: bool | str | os.PathLike[str] | None = ...,
    compiler: Literal["nvrtc", "nvcc"] = ...,
) -> CompiledBytes: ...
def compile(
    source: str | bytes | os.PathLike[str],
    arch: str | Sequence[str] | None = None,
    options: Sequence[str] = (),
    *,
    output: str = "ptx",
    name: str = DEFAULT_NAME,
    headers: Mapping[str, str] | None = None,
    names: Sequence[str] = (),
    cache: bool | str | os.PathLike[str] | None = None,
    compiler: str = "nvrtc",
) -> CompiledText | CompiledBytes:
    """Compile CUDA C++, as text or a Path, to PTX text, or to a "cubin", "fatbin" or "ltoir".

    `arch` is such as "sm_90". A cubin needs one, and a fatbin a list: it gets machine code for
    each, and PTX for later GPUs. `headers` maps the names in `#include` lines to their text, and
    CUDA's own are found by themselves. `names` are templates to instantiate,
    such as "axpy<float>"; the result's `names` has their symbols, and its `log` the warnings.
    `cache` is a folder in which to keep results, or True for the one of `Device.compile`.
    With `compiler="nvcc"`, the source may also have host code, which is left out.
    """
    request = Request(source, options, name, headers, names, compiler)
    if output == "fatbin":
        from . import fatbins

        targets = fatbins.targets_for(arch)
        return fatbins.build(default_compiler(request), request, targets, cache)
    flags = _flags(arch, output) + ["-dlto"] * (output == "ltoir" and not request.asks_for_ltoir)
    job = Job(default_compiler(request), request, flags, output, cache)
    return (job.cached() or job.run()).result()


def link(
    codes: Iterable[str | bytes | os.PathLike[str]], arch: str, options: Sequence[str] = ()
) -> CompiledBytes:
    """Link PTX, cubins, LTO IR, fatbins and the Paths of such files into a cubin for `arch`.

    LTO IR is optimized across its inputs. PTX and cubins that call each other have to be compiled
    with "-rdc=true". `options` are nvJitLink's. The result has the `names` of all the inputs.
    """
    if isinstance(codes, (str, bytes)) or not hasattr(codes, "__iter__"):
        raise TypeError(f"codes must be a list of what to link, not one {type(codes).__name__}")
    inputs, number, flags = list(codes), architecture_number(arch), texts(options, "options")
    if not inputs:
        raise ValueError("there is nothing to link")
    from . import linking

    return linking.link(inputs, number, flags)


compile.__module__ = link.__module__ = PACKAGE


def _flags(arch: object, output: str) -> list[str]:
    if output not in ("ptx", "cubin", "ltoir"):
        raise ValueError(f"output must be 'ptx', 'cubin', 'fatbin' or 'ltoir', not {output!r}")
    if isinstance(arch, (list, tuple)):
        raise ValueError('only a fatbin holds several architectures: pass output="fatbin"')
    if arch is None:
        if output == "cubin":
            raise ValueError("a cubin is for one architecture: pass arch, such as device.arch")
        return []
    kind = "sm" if output == "cubin" else "compute"
    return [f"--gpu-architecture={kind}_{architecture_number(arch)}"]

"""One file for several architectures: machine code for each, and PTX for later ones.

Each image carries its own types, since `__CUDA_ARCH__` can change them. Nothing is compressed, so
that reading them needs no more than the standard library.
"""

from __future__ import annotations

from .._formats.architectures import split
from .._formats.images import images
from .._formats.type_table import TypeTable
from .._support.errors import CompileError
from ..checked import nvfatbin
from .request import architecture_number, texts
from .results import CompiledBytes
from .targets import job_for, refuse_linkable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from .folders import Cache
    from .job import Compiler
    from .request import Request


def targets_for(arch: str | Sequence[str] | None) -> list[str]:
    """The images to make, such as "sm_80" and "compute_80", the oldest first and PTX last."""
    names = texts([arch] if isinstance(arch, str) else arch or [], "arch")
    if not names:
        raise ValueError('a fatbin needs architectures: pass arch, such as ["sm_80", "sm_90"]')
    for name in names:
        architecture_number(name)
    machine = sorted({name for name in names if name.startswith("sm_")}, key=split)
    virtual = sorted(set(names) - set(machine), key=split)
    # Code for `sm_90a` may use what no later GPU has, so it is not made into PTX for them.
    portable = [name.replace("sm_", "compute_") for name in machine if name[-1].isdigit()]
    return machine + (virtual or portable[-1:])


def build(
    compiler: Compiler,
    request: Request,
    targets: list[str],
    cache: Cache,
    starting: Callable[[str], object] = str,
) -> CompiledBytes:
    """Compile a fatbin. `starting` is told each target before it is compiled."""
    _refuse_what_would_fail_later(compiler, request, targets)
    codes, logs, names = {}, [], {}
    for target in targets:
        starting(target)
        output = "cubin" if target.startswith("sm_") else "ptx"
        job = job_for(compiler, request, target, output, cache, named=True)
        try:
            done = job.cached() or job.run()
        except CompileError as error:
            error.args = (f"For {target}, {error}",)
            raise
        codes[target] = done.code.encode() if isinstance(done.code, str) else done.code
        logs.append(done.log)
        names.update(done.names)
    if not any(any(images(code)[0]._kernels_and_variables()) for code in codes.values()):
        hint = ". A template is compiled only for the instances that you name, such as axpy<float>"
        message = f"{request.name} has no kernel{hint * (b'template' in request.source)}"
        raise CompileError(message, logs[0])
    result = CompiledBytes(_pack(codes))
    result.log, result.names = "\n".join(filter(None, dict.fromkeys(logs))), names
    return result


def _refuse_what_would_fail_later(compiler: Compiler, request: Request, targets: list[str]) -> None:
    refuse_linkable(request)
    if request.values("-arch", "--gpu-architecture"):
        raise ValueError("a fatbin is for the list in arch: take -arch out of the options")
    known = compiler.architectures()
    for target in targets:
        if split(target)[0] not in known:
            listed = ", ".join(f"sm_{number}" for number in known)
            raise CompileError(f"{compiler} does not know {target}. It knows {listed}")
    nvfatbin.nvFatbinVersion()  # which raises if the library is missing


def _pack(codes: dict[str, bytes]) -> bytes:
    # nvFatbin strips comments from PTX, and our lines of types are comments. So each is replaced
    # with a placeholder of the same length, and put back after packing.
    lines: dict[bytes, bytes] = {}
    handle = nvfatbin.nvFatbinCreate(["-compress=false"])
    try:
        for target, code in codes.items():
            kind, _, number = target.partition("_")
            if kind == "sm":
                nvfatbin.nvFatbinAddCubin(handle, code, len(code), number, target)
                continue
            for line in map(str.encode, TypeTable(code).lines):
                word = (b"~types~%d~" % len(lines)).ljust(len(line), b"~")
                code, lines[word] = code.replace(line, word), line
            nvfatbin.nvFatbinAddPTX(handle, code + b"\0", len(code) + 1, number, target, "")
        packed = nvfatbin.nvFatbinGet(handle)
    finally:
        nvfatbin.nvFatbinDestroy(handle)
    for word, line in lines.items():
        packed = packed.replace(word, line)
    for image, (target, code) in zip(images(packed), codes.items()):
        if TypeTable(image.data).lines != TypeTable(code).lines:
            raise CompileError(f"this nvFatbin did not keep the types of the code for {target}")
    return packed

"""Choosing the compiler, the architecture and the form of code for a GPU and its driver.

A driver loads cubins from any compiler up to its own major, but PTX only from one that is no newer
than itself. A cubin also needs no second compiler at load time, so it comes first.
"""

from __future__ import annotations

from .._formats.architectures import split
from .._support.errors import LibraryNotFoundError
from . import compilers
from .job import Job
from .request import architecture_number

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from .folders import Cache
    from .job import Compiler
    from .request import Request
    from .results import Build

    Version = tuple[int, int]

_RELOCATABLE = ("-dc", "--device-c")


def _finder(request: Request) -> ModuleType:
    """The module that finds the request's compiler: `default`, `installed` and `to_install`."""
    if request.compiler == "nvrtc":
        return compilers
    from . import nvcc  # which imports subprocess, and that takes milliseconds

    return nvcc


def default_compiler(request: Request) -> Compiler:
    """The compiler to use where no GPU decides."""
    compiler: Compiler = _finder(request).default()
    return compiler


def build_for(gpu: int, driver: Version, request: Request, cache: Cache) -> Build:
    """Code that this GPU and driver load. `gpu` is the number of an architecture, such as 90."""
    refuse_linkable(request)
    chosen = request.values("-arch", "--gpu-architecture")[-1:]
    wanted = split(architecture_number(chosen[0]))[0] if chosen else gpu
    output = "ptx" if chosen and chosen[0].startswith("compute") else "cubin"
    found: dict[Compiler, str] = {}
    lacking: list[Compiler] = []
    for compiler in _finder(request).installed():
        if not _can_load(driver, compiler, output):
            found[compiler] = "is too new for the driver"
            continue
        # `a` adds what only this very architecture has, such as wgmma.
        native = f"sm_{gpu}" + "a" * (gpu >= 90 and compiler.version[0] >= 12)
        job = job_for(compiler, request, "" if chosen else native, output, cache)
        if build := job.cached():
            return build
        try:
            known = compiler.architectures()
        except OSError as error:
            found[compiler] = f"does not load: {error}"
            continue
        if wanted in known:
            return job.run()
        found[compiler] = f"knows only sm_{min(known)} to sm_{max(known)}"
        lacking.append(compiler)
    for compiler in [] if chosen else sorted(lacking, key=lambda each: each.version, reverse=True):
        if older := _older_target(gpu, driver, compiler):
            output = "ptx" if older.startswith("compute") else "cubin"
            job = job_for(compiler, request, older, output, cache)
            return job.cached() or job.run()
    if not found:
        default_compiler(request)  # raises an error that lists the folders searched
    raise LibraryNotFoundError(_explain(request, wanted, driver, found))


def refuse_linkable(request: Request) -> None:
    relocatable = request.values("-rdc", "--relocatable-device-code")[-1:] == ["true"]
    if request.asks_for_ltoir or relocatable or request.has(*_RELOCATABLE):
        raise ValueError(
            "these options make code that has to be linked: pass the PTX, cubin or LTO IR of "
            "cuda_ctypes.compile to cuda_ctypes.link, and load the result with cuda_ctypes.Module"
        )


def job_for(
    compiler: Compiler, request: Request, arch: str, output: str, cache: Cache, named: bool = False
) -> Job:
    flags = [f"--gpu-architecture={arch}"] if arch else []
    if compiler.version[0] < 12 and not request.values("-std", "--std"):
        flags.append("--std=c++17")  # the default from CUDA 12 on
    return Job(compiler, request, flags, output, cache, named)


def _can_load(driver: Version, compiler: Compiler, output: str) -> bool:
    return compiler.version <= driver if output == "ptx" else compiler.version[0] <= driver[0]


def _older_target(gpu: int, driver: Version, compiler: Compiler) -> str | None:
    """What to compile for if the GPU is newer than the compiler."""
    older = [number for number in compiler.architectures() if number < gpu]
    if older and _can_load(driver, compiler, "ptx"):
        return f"compute_{max(older)}"
    family = gpu // 10 * 10
    return f"sm_{family}" if family in older else None


def _explain(request: Request, gpu: int, driver: Version, found: dict[Compiler, str]) -> str:
    major = min(driver[0], 12 if gpu < 75 else 13)  # CUDA 13 dropped the GPUs before Turing
    title = "NVRTC" if request.compiler == "nvrtc" else "nvcc"
    lines = [
        f"No installed {title} suits sm_{gpu} and a driver for CUDA {driver[0]}.{driver[1]}:",
        *(f"  {compiler} ({compiler.path}) {why}" for compiler, why in found.items()),
    ]
    return "\n".join(lines + _finder(request).to_install(major))

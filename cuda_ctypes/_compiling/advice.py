"""What to do about a compiler's error, where its log does not say."""

from __future__ import annotations

import os
import re

from .host_headers import IN_LIBCUDACXX, can_stand_in
from .installations import has_header, header_folders, installations
from .logs import (
    IN_THRUST_OR_CUB,
    MISSING_HEADER,
    MOST_ERRORS,
    first_errors,
    has_host_launches,
    undeclared,
)
from .supplements import ALL_ON_DEVICE
from .unpacking import has_bundle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .._support.errors import CompileError
    from .compilers import Nvrtc
    from .request import Request

_DRIVER_TYPE = re.compile(r'identifier "(CU[a-z]\w+)" is undefined')
_OF_CUDA = re.compile(
    r"(?:crt|cub|cuda|nv|thrust|cooperative_groups)/|cuda\w*\.h|cooperative_groups\.h|mma\.h"
    r"|cuComplex\.h|math_constants\.h|sm_\d+_\w+\.h|(?:builtin|channel|device|driver|library|math"
    r"|surface|texture|vector)_(?:\w+_)?(?:types|functions|descriptor)\.h"
)
_OF_LIBRARY = re.compile(
    r"(curand|cublas|cufft|cusparse|cusolver)(?:Lt|Xt|Dn|Sp|_v2|_api|_kernel|_mtgp32\w*)?\.h"
)
_OLD_CUTE = re.compile(r"\bcute[/\\].*: declaration is incompatible .*tuple_size\.h")
_HOST_CODE = re.compile(r"not allowed in JIT mode|function main cannot")
_ONLY_ON_HOST = re.compile(
    r'"std" has no|kernel launch|identifier "(?:cuda[A-Z]\w+|FILE|f?printf|f?open|exit|s?rand)"'
)
_INSTEAD_OF_THRUST = {
    "complex": "complex",
    "functional": "functional",
    "limits": "limits",
    "optional": "optional",
    "pair": "utility",
    "swap": "utility",
    "tuple": "tuple",
}
USE_NVCC = 'pass compiler="nvcc"'
_NEEDS_LINKING = (
    'A kernel that launches a kernel needs linking: pass "-rdc=true" to cuda_ctypes.compile, its '
    "result to cuda_ctypes.link, and that to Module."
)
_DEVICE_STREAM = r'identifier "cudaStream(?:Graph)?(?:TailLaunch|FireAndForget)\w*" is undefined'
_LONG = r"(?<!long )\blong\b(?! long)|\bsize_t\b"
# Patterns of a log, each with what to do about it.
_FOR_NVRTC = {
    _DEVICE_STREAM: f"For this stream, include <cuda_device_runtime_api.h>, or {USE_NVCC}.",
    rf"device-side kernel launch|kernel launch from __device__|{_DEVICE_STREAM}": _NEEDS_LINKING,
    rf"(?s)\A(?=.*int(?:\w*64|ptr|max)_t\b)(?=.*(?:{_LONG}|already been defined))": (
        "With NVRTC, int64_t is long long, and with nvcc on Linux it is long. If the code counts "
        f"on that, {USE_NVCC}."
    ),
    "zero used for undefined": (
        "The real header might define this name. If it is your own, define it, as with -DNAME=0. "
        f"Otherwise {USE_NVCC}."
    ),
}
_FOR_ANY_COMPILER = {
    r"error: (?:texture|surface) is not a template": (
        "CUDA 12 removed texture and surface references. Give the kernel a cudaTextureObject_t or "
        "a cudaSurfaceObject_t parameter instead. For the first, pass a cuda_ctypes.Texture."
    ),
}
_FOR_NVCC = {
    "kernel launch from __device__": _NEEDS_LINKING,
    "Failed to preprocess host compiler|Cannot find compiler|cannot execute .cc1plus": (
        "nvcc needs the host's C++ compiler. Install g++, or Visual Studio's on Windows."
    ),
    r"error: (?:nv|cub|thrust|cuda)/\S+: No such file": (
        "This looks like a header of CCCL, which comes with: pip install nvidia-cuda-cccl"
    ),
    r"error: (?!(?:nv|cub|thrust|cuda)/)\S+: No such file": (
        'Pass the folder of that header as options=["-I<folder>"].'
    ),
}
_FILE_NAME = re.compile(rb"[^\n;{}#]{1,4096}\.(?:cuh?|c|cc|cpp|cxx|h|hpp)\s*")


def explain_for_nvcc(error: CompileError, request: Request) -> None:
    """Shorten the message of nvcc's error, and add advice."""
    _rewrite(error, MOST_ERRORS, _by_pattern(error.log, request, _FOR_NVCC))


def _by_pattern(log: str, request: Request, patterns: dict[str, str]) -> list[str]:
    if _FILE_NAME.fullmatch(request.source):
        name = request.source.decode(errors="replace").strip()
        return [f"Text is taken as the code itself. For a file, pass pathlib.Path({name!r})."]
    patterns = {**patterns, **_FOR_ANY_COMPILER}
    return [advice for pattern, advice in patterns.items() if re.search(pattern, log)]


def _rewrite(error: CompileError, most_errors: int, advice: list[str]) -> None:
    shown = first_errors(error.log, most_errors)
    error.args = ("\n".join([error.args[0].replace(error.log, shown), *advice]),)


class Advisor:
    """Advice on NVRTC's errors. `request` is the last one tried. `folders` hold CUDA's headers."""

    def __init__(
        self, nvrtc: Nvrtc, request: Request, folders: list[str], could_unpack: bool
    ) -> None:
        self._nvrtc, self._request = nvrtc, request
        self._folders, self._could_unpack = folders, could_unpack

    def explain(self, error: CompileError) -> None:
        """Shorten the message, and add advice."""
        log, nvrtc = error.log, self._nvrtc
        lines = self._for_headers(log)
        if "nvrtc: error" in log and "--gpu-architecture" in log:
            known = ", ".join(f"sm_{number}" for number in nvrtc.architectures())
            lines += [f"{nvrtc} knows {known}"]
        if _OLD_CUTE.search(log):
            lines += [
                f"This CuTe, even with -default-device, does not suit the C++ library of {nvrtc}. "
                "Use a newer CUTLASS (4.7 does), or NVRTC 12.9."
            ]
        if self._is_host_code(log):
            lines += [f"NVRTC compiles only device code. Take the host's code out, or {USE_NVCC}."]
            _rewrite(error, 2, lines)
        else:
            _rewrite(error, MOST_ERRORS, lines + _by_pattern(log, self._request, _FOR_NVRTC))

    def _for_headers(self, log: str) -> list[str]:
        nvrtc, missing = self._nvrtc, MISSING_HEADER.search(log)
        lacks_host = not missing or "." not in missing[1]
        if lacks_host and (library := IN_THRUST_OR_CUB.search(log)):
            if library[1] == "thrust":
                return _for_thrust(self._request.source.decode("latin-1") + log)
            if missing:
                return [
                    "This part of CUB is for the host. "
                    f"Its block and warp headers compile in CUDA 12.9. For the rest, {USE_NVCC}."
                ]
        if missing:
            return _for_header(missing[1], nvrtc, self._folders, self._could_unpack)
        if (undefined := _DRIVER_TYPE.search(log)) and not _has_runtime_headers(nvrtc):
            return [f"{undefined[1]} may be in the real cuda.h.", *_to_install(nvrtc)]
        return _for_empty_headers(self._request.stand_ins, log, nvrtc, self._folders)

    def _is_host_code(self, log: str) -> bool:
        if _HOST_CODE.search(log):
            return True
        # The compiler may have given up before it came to the host's part.
        gave_up = "Compilation terminated" in log or bool(IN_THRUST_OR_CUB.search(log))
        if gave_up and has_host_launches(self._request.source):
            return True
        # Host functions were compiled as device functions, and use what only the host has.
        was_tried = self._request.has(ALL_ON_DEVICE)
        return was_tried and bool(_ONLY_ON_HOST.search(log))


def _for_thrust(text: str) -> list[str]:
    named = set(re.findall(r"thrust[/\\](?:detail[/\\])?(\w+)", text))
    return [
        f"NVRTC cannot compile <thrust/{name}.h>: include <cuda/std/{twin}>, and write cuda::std:: "
        f"for thrust::. Or {USE_NVCC}."
        for name, twin in _INSTEAD_OF_THRUST.items()
        if name in named
    ] or [f"Thrust is for the host. Use <cub/cub.cuh> and <cuda/std/...>, or {USE_NVCC}."]


def _for_empty_headers(names: list[str], log: str, nvrtc: Nvrtc, folders: list[str]) -> list[str]:
    """Advice for code that may need the real headers `names`, which NVRTC got nearly empty."""
    plain, in_std = undeclared(log)
    lines = []
    for name in names:
        library = None if has_header(folders, name) else _OF_LIBRARY.match(name)
        if library and any(each.lower().startswith(library[1]) for each in plain):
            lines += _for_library(name, library[1], nvrtc)
        elif name in IN_LIBCUDACXX and (in_std or name in plain):
            lines += [f"In place of <{name}>, include <cuda/std/{name}>, and use cuda::std."]
    if names and (plain or in_std or "zero used for undefined" in log):
        listed = ", ".join(f"<{name}>" for name in names)
        lines.insert(0, f"NVRTC compiles only device code, and took {listed} to be empty.")
        lines += [f"For the real ones, {USE_NVCC}."] * bool(plain or in_std)
    return lines


def _for_library(header: str, library: str, nvrtc: Nvrtc) -> list[str]:
    major = nvrtc.version[0]
    wheel = f"nvidia-{library}" + f"-cu{major}" * (major < 13)
    runtime = [] if _has_runtime_headers(nvrtc) else _to_install(nvrtc)
    return [f"{header} comes with: pip install {wheel}", *runtime]


def _for_header(name: str, nvrtc: Nvrtc, folders: list[str], could_unpack: bool) -> list[str]:
    # If the CUDA headers that would lie beside it are installed, `name` is a typo or the user's.
    neighbour = "/".join(name.split("/")[:-1][:2]) or "driver_types.h"
    if _OF_CUDA.match(name) and not has_header(folders, neighbour):
        lines = [f"{name} looks like one of CUDA's own headers.", *_to_install(nvrtc)]
        if not could_unpack and has_bundle(nvrtc):
            lines += [f"{nvrtc} has most of them in it, but no folder to unpack them is writable."]
        return lines
    if library := _OF_LIBRARY.match(name):
        return _for_library(name, library[1], nvrtc)
    lines = [f'Pass the folder of {name} as options=["-I<folder>"], or its text in headers=.']
    if can_stand_in(name, is_quoted=False):
        lines += [f"If the host's header is meant, always write it as <{name}>, or {USE_NVCC}."]
    elif name.startswith("sys/"):
        lines += [f"If the host's header is meant, {USE_NVCC}."]
    return lines


def _has_runtime_headers(nvrtc: Nvrtc) -> bool:
    return has_header(header_folders(nvrtc), "cuda.h")


def _to_install(nvrtc: Nvrtc) -> list[str]:
    major, minor = nvrtc.version
    parts = ["runtime", "crt", "cccl"] if major >= 13 else ["runtime", "nvcc", "cccl"]
    suffix = f"-cu{major}" * (major < 13)
    wheels = " ".join(f'"nvidia-cuda-{part}{suffix}=={major}.{minor}.*"' for part in parts)
    lines = [
        f"For {nvrtc}, install a CUDA {major}.{minor} toolkit and set CUDA_HOME, or run one of:",
        f"  pip install {wheels}",
        f"  conda install cuda-cudart-dev cuda-crt cuda-cccl cuda-version={major}.{minor}",
    ]
    others = {os.path.realpath(each): version for each, version in installations(nvrtc).items()}
    for folder, version in others.items():
        if version and version[0] != major:
            lines += [f"The headers in {folder} are those of CUDA {version[0]}, and do not fit."]
    return lines

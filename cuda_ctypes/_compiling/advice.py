"""What to do about a compiler's error, where its log does not say."""

from __future__ import annotations

import os
import re

from .installations import header_folders, installations
from .unpacking import has_bundle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .compilers import Nvrtc

_MISSING = re.compile(r'(?:cannot|could not) open source file "([^"]+)"')
_IN_CUB = re.compile(r"\bcub[/\\][\w/\\]+\.cuh\(\d+\): catastrophic")
_DRIVER_TYPE = re.compile(r'identifier "(CU[a-z]\w+)" is undefined')
_OF_CUDA = re.compile(
    r"(?:crt|cub|cuda|nv|thrust|cooperative_groups)/|cuda\w*\.h|cooperative_groups\.h|mma\.h"
    r"|cuComplex\.h|math_constants\.h|sm_\d+_\w+\.h|(?:builtin|channel|device|driver|library|math"
    r"|surface|texture|vector)_(?:\w+_)?(?:types|functions|descriptor)\.h"
)
_OF_LIBRARY = re.compile(r"(curand|cublas|cufft|cusparse|cusolver)[\w-]*\.h")
_IN_LIBCUDACXX = re.compile(
    "array|atomic|barrier|bit|chrono|complex|concepts|functional|iterator|limits|numeric|optional"
    "|ratio|span|tuple|type_traits|utility|variant"
)


def advice(log: str, nvrtc: Nvrtc, folders: list[str], could_unpack: bool) -> list[str]:
    if missing := _MISSING.search(log):
        if "." not in missing[1] and _IN_CUB.search(log):
            return [
                "This part of CUB is for the host. Its block and warp headers compile in CUDA 12.9."
            ]
        return _for_header(missing[1], nvrtc, folders, could_unpack)
    if "nvrtc: error" in log and "--gpu-architecture" in log:
        return [f"{nvrtc} knows " + ", ".join(f"sm_{number}" for number in nvrtc.architectures())]
    if (undefined := _DRIVER_TYPE.search(log)) and not _has_runtime_headers(nvrtc):
        return [f"{undefined[1]} may be in the real cuda.h.", *_to_install(nvrtc)]
    return []


def _for_header(name: str, nvrtc: Nvrtc, folders: list[str], could_unpack: bool) -> list[str]:
    major = nvrtc.version[0]
    # Where its neighbours are installed, the name is misspelt or the user's own.
    neighbour = "/".join(name.split("/")[:-1][:2]) or "driver_types.h"
    if _OF_CUDA.match(name) and not any(os.path.exists(f"{each}/{neighbour}") for each in folders):
        lines = [f"{name} looks like one of CUDA's own headers.", *_to_install(nvrtc)]
        if not could_unpack and has_bundle(nvrtc):
            lines += [f"{nvrtc} has most of them in it, but no folder to unpack them is writable."]
        return lines
    if library := _OF_LIBRARY.match(name):
        wheel = f"nvidia-{library[1]}" + f"-cu{major}" * (major < 13)
        runtime = [] if _has_runtime_headers(nvrtc) else _to_install(nvrtc)
        return [f"{name} comes with: pip install {wheel}", *runtime]
    if _IN_LIBCUDACXX.fullmatch(name):
        return [
            f"NVRTC has no C++ library of the host's: include <cuda/std/{name}>, and use cuda::std."
        ]
    if name.isidentifier():
        return [f"NVRTC compiles only device code, and has no <{name}>: take the host's code out."]
    return [f'Pass the folder of {name} as options=["-I<folder>"], or its text in headers=.']


def _has_runtime_headers(nvrtc: Nvrtc) -> bool:
    return any(os.path.isfile(f"{folder}/cuda.h") for folder in header_folders(nvrtc))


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

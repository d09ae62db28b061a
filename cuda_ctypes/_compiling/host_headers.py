"""The headers that only host code uses, which files with kernels often include all the same.

NVRTC gets a nearly empty stand-in for such a header. Using a name from it is then an error, except
in `#if`, where an unknown name counts as 0. So the conditions are checked in a run of their own.
"""

from __future__ import annotations

import os
import re

from .results import MARK

# With this macro, NVRTC warns of each unknown name in an `#if` that follows a stand-in.
CHECK_CONDITIONS = f"{MARK}check_conditions"

# These have a twin in <cuda/std/...>.
IN_LIBCUDACXX = """array atomic barrier bit chrono complex concepts ctime expected functional
    initializer_list iterator latch limits mdspan numeric optional ratio semaphore span tuple
    type_traits utility variant version""".split()  # noqa: SIM905
_CXX = """algorithm any bitset cctype cerrno cfenv charconv clocale codecvt compare
    condition_variable coroutine csetjmp csignal cstdarg cstdbool ctgmath cuchar cwchar cwctype
    deque exception execution filesystem format forward_list fstream future iomanip ios iosfwd
    iostream istream list locale map memory memory_resource mutex new numbers ostream print queue
    random ranges regex set shared_mutex source_location sstream stack stdexcept stdfloat streambuf
    string string_view system_error thread typeindex typeinfo unordered_map unordered_set valarray
    vector"""
_C_AND_SYSTEM = """alloca arpa/inet bits/stdc++ complex conio ctype direct dirent dlfcn errno
    execinfo fcntl fenv getopt glob immintrin intrin io libgen locale malloc memory mpi netdb
    netinet/in omp pthread sched semaphore setjmp signal stdalign stdarg strings tgmath time unistd
    wchar wctype windows Windows x86intrin"""
_IN_SYS = """cdefs dir epoll errno eventfd fcntl file inotify ioctl ipc mman msg param poll prctl
    queue random resource select sem sendfile shm signal socket stat statfs statvfs syscall sysctl
    sysinfo sysmacros time timeb timerfd times types uio un unistd utsname vfs wait"""
# After a change to these, run scripts/list-host-macros.
C_HEADERS = [f"{name}.h" for name in _C_AND_SYSTEM.split()]
C_HEADERS += [f"sys/{name}.h" for name in _IN_SYS.split()]
_NAMES = {*IN_LIBCUDACXX, *_CXX.split(), *C_HEADERS}
# The standard gives the other headers of C++ no macro that a condition could use.
_CXX_WITH_MACROS = ("atomic", "cerrno", "cfenv", "clocale", "csignal", "ctime", "cwchar")

# Exact names, since users give their own headers names such as `cublas_utils.h`.
_NVIDIAS = re.compile(
    r"(?:cublas(?:_v2|_api|Lt|Xt)?|cufft(?:w|Xt|Mp)?|cusparse(?:_v2|Lt)?|cusolver(?:Dn|Sp|Rf|Mg)"
    r"|cusolver_common|cudnn(?:_adv|_backend|_cnn|_frontend|_graph|_ops)?|cutensor(?:Mg)?|cufile"
    r"|cupti(?:_activity|_callbacks|_events|_metrics|_profiler_target|_target)?|nvjpeg(?:2k)?"
    r"|npp(?:i|s|core|defs)?|curand|nccl|nvml|nvrtc|cuda_profiler_api|cudaProfiler"
    r"|cuda_(?:e?gl|vdpau|d3d\d+)_interop|(?:nvtx3/)?nvToolsExt(?:Cuda|CudaRt|Sync|Mem)?)\.h"
    r"|(?:nvtx3/)?nvtx3\.hpp"
)
_LIBRARY = re.compile(r"cu(?:blas|fft|sparse|solver|dnn|tensor|rand)|nccl|npp|nvjpeg|nvtx")
# An error in one of these inner files counts against the public header that includes it.
_PARTS = {
    r"nvtx3/nvtxDetail/.*": "nvtx3/nvToolsExt.h",
    r"generated_\w+_meta\.h|cupti_\w+\.h": "cupti.h",
    r"cudnn_\w+\.h": "cudnn.h",
    r"npp[is]_\w+\.h": "npp.h",
}
_UNKNOWN_IN_CONDITION = re.compile(
    r'(?m)^(\S.*?)\(\d+\): warning #193-D: .* identifier "(\w+)"(?:\n  .*)*'
)
_OF_COMPILERS = re.compile(r"_WIN\d+|_MSC_\w+|__(?:CUDA|HIP|cpp_)\w+|__\w+__")


def can_stand_in(name: str, is_quoted: bool) -> bool:
    """Whether a missing header is host-only. A "time.h" in quotes may well be the user's own."""
    if _NVIDIAS.fullmatch(name):
        return True
    return name in _NAMES and not (is_quoted and "." in name)


def stand_in(name: str) -> bytes:
    """The text that NVRTC gets in place of a host-only header."""
    if not may_define_macros(name):
        return b"// NVRTC has no such header.\n"
    lines = [f"#ifdef {CHECK_CONDITIONS}", "#pragma nv_diag_warning 193", "#endif"]
    if not _NVIDIAS.fullmatch(name):
        lines.append("#include <endian.h>")
    elif library := _LIBRARY.match(name):
        # Define each version macro as itself: `#ifdef` finds it, and `#if` warns of its value.
        macros = [f"{library[0].upper()}_{end}" for end in ("VERSION", "VER_MAJOR", "MAJOR")]
        lines += [f"#define {macro} {macro}" for macro in macros]
    return "\n".join([*lines, ""]).encode()


def may_define_macros(name: str) -> bool:
    return "." in name or name in _CXX_WITH_MACROS


def doubtful_conditions(log: str, stand_ins: list[str], folders: list[str]) -> list[str]:
    """NVRTC's warnings of names in the user's `#if` lines that the real headers might define.

    `folders` have CUDA's own headers, which count on unknown names being 0.
    """
    only_nvidias = all(map(_NVIDIAS.fullmatch, filter(may_define_macros, stand_ins)))
    prefixes = ("CU", "NV", "NCCL", "NPP") if only_nvidias else ("",)
    return [
        found[0].replace("warning #193-D", "error", 1)
        for found in _UNKNOWN_IN_CONDITION.finditer(log)
        if found[2].startswith(prefixes)
        and not _OF_COMPILERS.fullmatch(found[2])
        and not found[1].startswith(tuple(os.path.join(each, "") for each in folders))
    ]


def names_of_installed(path: str, folders: list[str]) -> list[str]:
    """The names that `#include` may give `path`, if it is a host header in CUDA's `folders`.

    The folder is checked as well as the name: a user's header may be named like one of NVIDIA's,
    and its errors must be shown.
    """
    real = os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    for folder in (os.path.join(os.path.realpath(each), "") for each in folders):
        if real.startswith(folder):
            name = real[len(folder) :].replace(os.sep, "/")
            name = next((whole for part, whole in _PARTS.items() if re.fullmatch(part, name)), name)
            # Headers in the same folder include it by its bare name.
            return [name, name.rpartition("/")[2]] if _NVIDIAS.fullmatch(name) else []
    return []

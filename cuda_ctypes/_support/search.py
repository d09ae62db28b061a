"""Where libraries are installed."""

from __future__ import annotations

import ctypes
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

WINDOWS = sys.platform == "win32"
SYSTEM_PATH = ""  # stands among the folders for the system loader's own search
_WSL = "/usr/lib/wsl/lib"


def listing(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder), reverse=True)
    except OSError:
        return []


def _library_folders(root: str, more: Sequence[str]) -> list[str]:
    if WINDOWS:
        inside = ["bin", "bin/x64", "bin/x86_64", "Library/bin", "Library/bin/x64"]
    else:
        inside = ["lib64", "lib", *(f"targets/{t}/lib" for t in listing(f"{root}/targets"))]
    return [os.path.normpath(f"{root}/{folder}") for folder in (*inside, *more)]


def _named_roots() -> list[str]:
    variables = ["CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"]
    return list(filter(None, map(os.environ.get, variables)))


def _roots_of_nvcc() -> list[str]:
    """The toolkits whose nvcc is on the PATH, or is the target of a link there."""
    files = [os.path.join(folder, "nvcc" + ".exe" * WINDOWS) for folder in os.get_exec_path()]
    found = [os.path.realpath(f) for f in files if os.path.isabs(f) and os.path.isfile(f)]
    return [os.path.dirname(os.path.dirname(file)) for file in found]


def stub_folders() -> list[str]:
    roots = [*_named_roots(), "/usr/local/cuda"]
    return [f"{root}/{lib}/stubs" for root in roots for lib in ("lib64", "lib")]


def toolkit_folders(more: Sequence[str] = (), package: str = "") -> list[str]:
    """NVIDIA's wheels, conda, the toolkit that the environment names, then the system's.

    `more` are folders inside each of those, besides the usual ones. `package` is where a wheel
    installs, if not under `nvidia`.
    """
    wheels = [os.path.abspath(os.path.join(entry, "nvidia")) for entry in sys.path]
    roots = [f"{folder}/{wheel}" for folder in wheels for wheel in listing(folder)]
    own = [os.path.abspath(os.path.join(entry, package)) for entry in sys.path if package]
    roots += filter(os.path.isdir, own)
    roots += [sys.prefix] if os.path.isdir(f"{sys.prefix}/conda-meta") else []
    folders = [folder for root in roots + _named_roots() for folder in _library_folders(root, more)]
    usual = [f"/usr/local/{name}" for name in listing("/usr/local") if name.startswith("cuda")]
    roots = _roots_of_nvcc() + ([] if WINDOWS else [*usual, "/opt/cuda"])
    others = [folder for root in roots for folder in _library_folders(root, more)]
    if WINDOWS:  # Python's loader leaves PATH out
        return [*folders, SYSTEM_PATH, *filter(os.path.isabs, os.get_exec_path()), *others]
    return [*folders, SYSTEM_PATH, *others, _WSL]


def driver_folders() -> list[str]:
    if WINDOWS:
        return [SYSTEM_PATH]
    # Under WSL a distribution's own libcuda is on the system path, and cannot reach the GPU.
    return [_WSL, SYSTEM_PATH, "/run/opengl-driver/lib", "/usr/local/nvidia/lib64"]


def already_loaded(names: Sequence[str]) -> list[str]:
    """The files of these libraries in this process, also if renamed to `libx-1a2b3c4d.so`."""
    if sys.platform == "win32":
        kernel, file = ctypes.WinDLL("kernel32"), ctypes.create_unicode_buffer(32768)
        kernel.GetModuleHandleW.restype = ctypes.c_void_p
        modules = map(ctypes.c_void_p, filter(None, map(kernel.GetModuleHandleW, names)))
        return [file.value for each in modules if kernel.GetModuleFileNameW(each, file, len(file))]
    try:
        with open("/proc/self/maps", "rb") as maps:
            lines = os.fsdecode(maps.read()).split("\n")
    except OSError:
        return []
    stems = tuple(name.partition(".so")[0] for name in names)
    found = []
    for path in dict.fromkeys(line[line.find("/") :] for line in lines if ".so" in line):
        stem = os.path.basename(path).partition(".so")[0]
        if stem in stems or (stem[:-9] in stems and not stem[-8:].strip("0123456789abcdef")):
            found.append(path)
    return found


def file_of(path: str) -> str:
    """The file that the system's loader takes for a bare name, or the name if we cannot tell."""
    if os.path.dirname(path):
        return path
    handle = ctypes.CDLL(path)._handle
    files = filter(os.path.isfile, already_loaded([path]))
    return next((file for file in files if ctypes.CDLL(file)._handle == handle), path)


def files_in(folders: list[str], names: Sequence[str]) -> list[str]:
    paths = [(folder, os.path.join(folder, name)) for folder in folders for name in names]
    return [path for folder, path in paths if folder == SYSTEM_PATH or os.path.isfile(path)]


def major_in_name(path: str) -> int | None:
    """12 for `libcudart.so.12.9.79`, `cudart64_12.dll` or `nvrtc64_120_0.dll`."""
    name = os.path.basename(os.path.realpath(path) if os.path.dirname(path) else path)
    digits = name.partition("_")[2][:2] if WINDOWS else name.partition(".so.")[2].partition(".")[0]
    return int(digits) if digits.isdigit() else None

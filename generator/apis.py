"""What is particular to each API. The stages read these and know no API by name."""

import re
from dataclasses import dataclass, field
from pathlib import PurePath

from .roles import tables
from .roles.kinds import RoleTable


@dataclass(frozen=True)
class Api:
    name: str  # of its module
    header: str
    title: str
    files: tuple[str, ...]  # `{}` is the major version, where the ABI changes with it
    install: str  # ends the sentence "Install ..."
    wheel: str = ""  # the project on PyPI that has the header, less any `-cu12`
    defines: tuple[str, ...] = ()
    prefix: str = ""  # of every name, in lower case, where they share one
    version_macro: str = ""
    version_function: str = ""
    unasked_major: int = 0  # of a library that starts the driver when it is asked its version
    name_function: str = ""
    text_function: str = ""
    history_header: str = ""  # tells which release added each symbol
    companion: str = ""  # in the names of libraries that it opens by itself
    loader: str = "ToolkitLibrary"  # its class in the support code
    has_cuda_statuses: bool = False
    roles: RoleTable = field(default_factory=dict, compare=False)

    @property
    def variable(self) -> str:
        return f"CUDA_CTYPES_{self.name.upper()}"

    @property
    def identifier(self) -> str:
        """Its library's global in generated code, where a user's `api.h` must not hide `_api`."""
        return f"_{self.name}" if self.wheel else "_library"

    @property
    def changes_with_major(self) -> bool:
        return any("{}" in name for name in self.files)


_TOOLKIT_OR_WHEEL = "a CUDA {} toolkit, or NVIDIA's wheel %s (before CUDA 13, add -cu11 or -cu12)"

DRIVER = Api(
    name="driver",
    header="cuda.h",
    title="the CUDA driver",
    files=("libcuda.so.1", "libcuda.so", "nvcuda.dll"),
    install="NVIDIA's GPU driver (a container also needs `--gpus all`)",
    wheel="nvidia-cuda-runtime",
    version_macro="CUDA_VERSION",
    version_function="cuDriverGetVersion",
    name_function="cuGetErrorName",
    text_function="cuGetErrorString",
    history_header="cudaTypedefs.h",
    loader="DriverLibrary",
    has_cuda_statuses=True,
    roles=tables.DRIVER,
)
RUNTIME = Api(
    name="runtime",
    header="cuda_runtime_api.h",
    title="the CUDA runtime",
    files=("libcudart.so.{}", "libcudart.so.{}.0", "cudart64_{}.dll", "cudart64_{}0.dll"),
    install=_TOOLKIT_OR_WHEEL % "nvidia-cuda-runtime",
    wheel="nvidia-cuda-runtime",
    version_macro="CUDART_VERSION",
    version_function="cudaRuntimeGetVersion",
    unasked_major=11,
    name_function="cudaGetErrorName",
    text_function="cudaGetErrorString",
    has_cuda_statuses=True,
    roles=tables.RUNTIME,
)
NVRTC = Api(
    name="nvrtc",
    header="nvrtc.h",
    title="NVRTC",
    files=("libnvrtc.so.{}", "libnvrtc.so.{}.2", "nvrtc64_{}0_0.dll", "nvrtc64_{}2_0.dll"),
    install=_TOOLKIT_OR_WHEEL % "nvidia-cuda-nvrtc",
    wheel="nvidia-cuda-nvrtc",
    prefix="nvrtc",
    version_function="nvrtcVersion",
    name_function="nvrtcGetErrorString",
    companion="nvrtc-builtins",
    roles=tables.NVRTC,
)
NVJITLINK = Api(
    name="nvjitlink",
    header="nvJitLink.h",
    title="nvJitLink",
    files=(
        "libnvJitLink.so.13",
        "libnvJitLink.so.12",
        "nvJitLink_130_0.dll",
        "nvJitLink_120_0.dll",
    ),
    install="a CUDA toolkit, or NVIDIA's wheel nvidia-nvjitlink (for CUDA 12, add -cu12)",
    wheel="nvidia-nvjitlink",
    defines=("NVJITLINK_NO_INLINE",),
    version_function="nvJitLinkVersion",
    roles=tables.NVJITLINK,
)
APIS = (DRIVER, RUNTIME, NVRTC)
PER_THREAD_MACRO = "CUDA_API_PER_THREAD_DEFAULT_STREAM"

# When another header includes one of these, what it declares belongs to another library.
HEADERS_OF_OTHER_LIBRARIES = (*(api.header for api in APIS), "cuda_runtime.h")


def api_of_header(header: str, libraries: list[str]) -> Api:
    path = PurePath(header)
    return Api(
        name=re.sub(r"\W", "_", path.stem.lower(), flags=re.ASCII),
        header=header,
        title=f"the library of {path.name}",
        files=tuple(libraries),
        install="the package that has it",
    )

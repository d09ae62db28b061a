"""CUDA for Python with nothing but ctypes.

`driver`, `runtime`, `nvrtc`, `nvml` and the like are the raw bindings, and `checked` has the same
with Python's habits. `cu11`, `cu12` and `cu13` pin a version. `Device` leads to the objects.
"""

from __future__ import annotations

import sys

from ._support.errors import (
    CompileError,
    CudaError,
    CudaWarning,
    FunctionNotAvailableError,
    LibraryNotFoundError,
    OutOfMemoryError,
)

__version__ = "0.4.0"

CudaWarning.__module__ = __name__  # not beside the errors: generated bindings do not export it

# A pickle of version 0.1 looks for `compile` in a module of this name.
sys.modules[f"{__name__}._compile"] = sys.modules[__name__]

__all__ = [
    "Buffer",
    "CompileError",
    "CompiledBytes",
    "CompiledModule",
    "CompiledText",
    "CudaError",
    "CudaWarning",
    "Device",
    "Event",
    "FunctionNotAvailableError",
    "Graph",
    "GraphInput",
    "HostBuffer",
    "Image",
    "Kernel",
    "KernelResources",
    "LibraryNotFoundError",
    "Module",
    "OutOfMemoryError",
    "Parameter",
    "SharedBuffer",
    "SharedEvent",
    "Stream",
    "TensorMap",
    "Texture",
    "compile",
    "demangle",
    "images",
    "library_path",
    "link",
    "use_library",
]

# Each name's module is imported on first use.
_HOMES = {
    "Buffer": "_objects.memory.buffer",
    "CompiledBytes": "_compiling.results",
    "CompiledModule": "_objects.code.compiled",
    "CompiledText": "_compiling.results",
    "Device": "_objects.device",
    "Event": "_objects.event",
    "Graph": "_objects.graph",
    "GraphInput": "_objects.launch.inputs",
    "HostBuffer": "_objects.memory.host",
    "Image": "_formats.images",
    "Kernel": "_objects.launch.kernel",
    "KernelResources": "_formats.cubin",
    "Module": "_objects.code.module",
    "Parameter": "_objects.parameters",
    "SharedBuffer": "_objects.memory.sharing",
    "SharedEvent": "_objects.event",
    "Stream": "_objects.stream",
    "TensorMap": "_objects.memory.tensor_map",
    "Texture": "_objects.memory.texture",
    "compile": "_compiling.functions",
    "demangle": "_formats.signatures",
    "images": "_formats.images",
    "library_path": "_libraries",
    "link": "_compiling.functions",
    "use_library": "_libraries",
}

# The imports below also show PyInstaller and Nuitka what to bundle. Nuitka would drop them as dead
# code if it could tell that this is false.
TYPE_CHECKING = not globals()
if TYPE_CHECKING:
    from ._compiling.functions import compile, link
    from ._compiling.results import CompiledBytes, CompiledText
    from ._formats.cubin import KernelResources
    from ._formats.images import Image, images
    from ._formats.signatures import demangle
    from ._libraries import library_path, use_library
    from ._objects.code.compiled import CompiledModule
    from ._objects.code.module import Module
    from ._objects.device import Device
    from ._objects.event import Event, SharedEvent
    from ._objects.graph import Graph
    from ._objects.launch.inputs import GraphInput
    from ._objects.launch.kernel import Kernel
    from ._objects.memory.buffer import Buffer
    from ._objects.memory.host import HostBuffer
    from ._objects.memory.sharing import SharedBuffer
    from ._objects.memory.tensor_map import TensorMap
    from ._objects.memory.texture import Texture
    from ._objects.parameters import Parameter
    from ._objects.stream import Stream
else:

    def _submodules():
        from ._pins import LIBRARIES, MAJORS

        return ["checked", *(f"cu{major}" for major in MAJORS), *LIBRARIES]

    def __getattr__(name):
        if name not in _HOMES and not name.startswith("_") and name in _submodules():
            __import__(name, globals(), level=1)
            # Another thread's import may have finished, and not yet have set the attribute.
            return sys.modules[f"{__name__}.{name}"]
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if _HOMES[name].startswith("_objects"):  # every object's `device` needs it
            __import__(_HOMES["Device"], globals(), level=1)
        home = __import__(_HOMES[name], globals(), fromlist=[name], level=1)
        return globals().setdefault(name, getattr(home, name))

    def __dir__():
        return [*__all__, *_submodules()]

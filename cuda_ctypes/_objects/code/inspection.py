"""What can be learnt of a module's names and parameters without the `ptx` package's parser."""

from __future__ import annotations

import ctypes
import os

from ..._formats import architectures, elf, fatbin, lto_ir
from ..._formats.images import Image, first_fatbin, images
from ..._formats.regions import Region
from ..._formats.type_table import TypeTable
from ..._lifetime import constants
from ..attributes import architecture, driver_release

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

    from ..._formats.cubin import KernelResources
    from ..._formats.ptx_text import PtxText
    from ..parameters import Parameter


class Contents:
    """The names in a module. `unlisted` says why, where they could not be read.

    `image` is the one that the names are from. `resources` is empty unless the device runs machine
    code that could be read. `ptx` reads the PTX that suits the device best, if there is any.
    """

    def __init__(self, kernels: Iterable[str] = (), variables: Iterable[str] = ()) -> None:
        self.kernels, self.variables = dict.fromkeys(kernels), dict.fromkeys(variables)
        self.resources: dict[str, KernelResources] = {}
        self.unlisted: str | None = None
        self.image: Image | None = None
        self.ptx: Callable[[], PtxText] | None = None
        self._heads: dict[str, str] | None = None

    def declared(self, symbol: str) -> list[Parameter] | None:
        """A kernel's parameters as the PTX declares them. None if it does not, or is unreadable."""
        if self._heads is None:
            try:
                self._heads = self.ptx().kernel_heads() if self.ptx else {}
            except ModuleNotFoundError:  # it is compressed
                self._heads = {}
        if symbol not in self._heads:
            return None
        from .declarations import declared_parameters  # `re` is slow to import

        return declared_parameters(self._heads[symbol])


def contents_of_ptx(text: bytes) -> Contents:
    from ..._formats.ptx_text import PtxText  # `re` is slow to import

    read = PtxText(text)
    contents = Contents(read.kernels(), read.variables())
    contents.ptx = lambda: read
    return contents


def checked_images(code: bytes, filename: str) -> list[Image]:
    """The images of a cubin or a fatbin, checked: the driver gets no size, and trusts them."""
    if code.startswith(fatbin.MAGIC):
        found = first_fatbin(code)
        for image in found:
            if not image.compression:
                _check(image)
                if image.kind in ("ptx", "cubin"):  # so that damage shows on every GPU alike
                    TypeTable(image.data)
        return found
    found = images(code)
    if elf.is_cubin(Region(code, filename)):
        return found
    if code.startswith(lto_ir.MAGIC):
        raise ValueError(f"{filename} is LTO IR, which does not load until it is linked")
    holds = f"It holds {summary(found)}" if found else "It holds no GPU code"
    raise ValueError(
        f"{filename} is a host library, executable or object file, not a cubin or a fatbin. "
        f"{holds}. cuda_ctypes.images(path) lists its code, and an image's .data loads"
    )


def contents_on(device: int, found: list[Image]) -> Contents:
    """The contents of the image that the driver will take. It checks compressed candidates too."""
    arch, unread = architecture(device), Contents()
    ranked = _as_the_driver_prefers(found, arch)
    for image in ranked:
        if image.compression and image.runs_on(arch):
            try:  # noqa: SIM105 (contextlib is slow to import)
                _check(image)
            except ModuleNotFoundError:  # the driver has its own way to unpack
                pass
    for image in ranked:  # any of them has the names
        try:
            contents = Contents(*image._kernels_and_variables())
        except ModuleNotFoundError as error:
            unread.unlisted = unread.unlisted or str(error)
            continue
        contents.image = image
        contents.ptx = next((each._text for each in ranked if each.kind == "ptx"), None)
        if image is ranked[0] and (image.runs_on(arch) or len(found) == 1):
            contents.resources = image.resources
        return contents
    return unread


def _check(image: Image) -> None:
    if image.kind == "cubin" and not image._is_scrambled:
        image._parsed()
    else:
        image._read(image._title())


def _as_the_driver_prefers(found: list[Image], arch: str) -> list[Image]:
    release = driver_release()
    preferred = "ptx" if os.environ.get("CUDA_FORCE_PTX_JIT") == "1" else "cubin"

    def rank(image: Image) -> tuple[object, ...]:
        is_known = (image.oldest_cuda(arch) or release) <= release
        number, suffix = architectures.split(image.arch)
        return image.runs_on(arch), is_known, image.kind == preferred, number, suffix == "a", suffix

    readable = [i for i in found if i.kind in ("ptx", "cubin") and not i._is_scrambled]
    return sorted(readable, key=rank, reverse=True)


def summary(found: list[Image]) -> str:
    """A list such as "machine code for sm_80, sm_90; PTX for sm_90"."""
    parts = []
    for kind, name in [("cubin", "machine code"), ("ptx", "PTX"), ("ltoir", "LTO IR")]:
        archs = sorted({i.arch for i in found if i.kind == kind}, key=architectures.split)
        parts += [f"{name} for {', '.join(archs)}"] if archs else []
    return "; ".join(parts) or "no machine code and no PTX"


def parameter_sizes(function: Any) -> list[int] | None:
    """A CUfunction's parameter sizes, or None if the driver cannot tell. Its context is current."""
    try:
        from ...cu12 import driver as newer
    except ModuleNotFoundError:  # an embedded copy may leave the newer pins out
        return None
    if not newer.available("cuFuncGetParamInfo"):
        return None
    sizes: list[int] = []
    while True:
        offset, size = ctypes.c_size_t(), ctypes.c_size_t()
        status = newer.cuFuncGetParamInfo(function, len(sizes), offset, size)
        if status == constants.CUDA_ERROR_INVALID_VALUE:  # past the last one
            return sizes
        newer.check(status)
        if not size.value:
            return None
        sizes.append(size.value)

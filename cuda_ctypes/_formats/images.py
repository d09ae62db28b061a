"""The GPU code in any file, with no driver and no toolkit."""

from __future__ import annotations

import os
from mmap import ACCESS_READ, mmap

from . import architectures, elf, fatbin, hosts, lto_ir
from .cubin import Cubin, KernelResources
from .regions import Region

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .ptx_text import PtxText

MAX_IMAGES = 2**18
MAX_UNMAPPED = 2**30

_TITLES = {"ptx": "the PTX", "cubin": "the cubin", "ltoir": "the LTO IR"}
_LONGEST_PTX_HEADER = 2**20
_ZSTD_SINCE = 12, 4  # an older driver unpacks only LZ4
_OTHER_FILES = {
    b"PK\3\4": "a zip archive, such as a wheel; unpack it, and name a library in it",
    b"\x1f\x8b": "a gzip archive; unpack it first",
    b"!<thin>\n": "a thin archive, which only names its members; name those",
    b"version https://git-lfs": "a pointer of Git LFS; `git lfs pull` fetches the file",
    b"\xff\xfe": "UTF-16 text; save it as UTF-8",
}


class Image:
    """One piece of GPU code in a file. `images` finds them.

    `kind` is "ptx", "cubin" or "ltoir"; Tile IR is "tileir", and all else "other". `arch` is what
    it was compiled for, such as "sm_90a". `isa` is the version of PTX, such as (8, 7), or None.
    `size` is its size when unpacked, padding included, and `compression` is "zstd", "lz4" or None.

    Images with the same number in `fatbin` come from the same source, and the driver takes one of
    them. `relocatable` code is yet to be linked, or is kept for the driver to link again. `member`
    is the name of its object file in a static library, or None.
    """

    def __init__(
        self,
        kind: str,
        arch: str,
        version: tuple[int, int],
        size: int,
        read: Callable[[str], bytes],
    ) -> None:
        self.kind, self.arch, self.size = kind, arch, size
        self.isa = version if kind == "ptx" else None
        self.compression: str | None = None
        self.fatbin = 0
        self.relocatable = False
        self.member: str | None = None
        self._abi, self._read = version[1], read
        self._is_scrambled = False
        self._cubin: Cubin | None = None

    def __repr__(self) -> str:
        return f"<Image: {self.kind} for {self.arch}, {self.size} bytes>"

    @property
    def data(self) -> bytes:
        """Its bytes, unpacked anew at each use. A compressed one needs the extra `[binaries]`.

        nvcc scrambles the LTO IR that it compresses. Such an image is returned inside a fatbin of
        its own, which the linker takes.
        """
        data = self._read(self._title())
        if self._is_scrambled or self.kind not in ("ptx", "cubin"):
            return data
        return data.rstrip(b"\0") if self.kind == "ptx" else elf.without_padding(data)

    @property
    def kernels(self) -> list[str]:
        """The symbols of the kernels in PTX or a cubin. Other kinds do not show theirs."""
        return self._text().kernels() if self.kind == "ptx" else list(self.resources)

    @property
    def resources(self) -> dict[str, KernelResources]:
        """What a cubin records of each kernel, by symbol. Empty for other kinds."""
        return dict(self._parsed().kernels) if self.kind == "cubin" else {}

    @property
    def types(self) -> dict[str, Any]:
        """The C++ types that PTX or a cubin from `compile` carries, as plain data.

        "kernels" has each one's `name` and `parameters` by symbol, and a parameter has `name` and
        `type`. "variables" has a type for each symbol. "structs" has the `kind`, `size` and
        `fields` of each struct that these use. A field is like a parameter, plus `offset` and
        `bits` (a bit-field's width, or None). All are empty for other code. Damaged types raise
        `ValueError`.
        """
        from .type_listing import listing
        from .type_table import TypeTable

        is_readable = self.kind in ("ptx", "cubin") and not self._is_scrambled
        table = TypeTable(self.data if is_readable else b"")
        return listing(table, *(self._kernels_and_variables() if table.lines else ([], [])))

    def runs_on(self, arch: str) -> bool:
        """Whether a GPU of this architecture runs it, given a driver that is new enough."""
        return self.obstacle(arch) is None

    def obstacle(self, arch: str) -> str | None:
        """Why a GPU of this architecture does not run it, as a sentence. None if it does."""
        obstacle = architectures.obstacle(self.kind, self.arch, arch)
        return obstacle or (architectures.header_fault(self.isa, self.arch) if self.isa else None)

    def oldest_cuda(self, arch: str) -> tuple[int, int] | None:
        """The oldest driver that runs it on that GPU, as a CUDA release. None if not known."""
        if not self.runs_on(arch):
            return None
        if self.isa:
            release = architectures.release_of_isa(*self.isa)
        else:
            release = architectures.release_of_cubin(self.arch, self._abi, arch)
        # An unknown release stays None for new code, which needs a later driver than zstd does.
        if self.compression != "zstd" or (not release and (self.isa or self._abi >= 8)):
            return release
        return max(release or _ZSTD_SINCE, _ZSTD_SINCE)

    def _title(self) -> str:
        place = f" in {self.member}" if self.member else ""
        return f"{_TITLES.get(self.kind, 'the image')} for {self.arch}{place}"

    def _plain_data(self) -> bytes:
        if self._is_scrambled:
            raise ValueError(f"{self._title()} is scrambled, and only NVIDIA's tools read it")
        return self._read(self._title())

    def _text(self) -> PtxText:
        from .ptx_text import PtxText

        return PtxText(self._plain_data())

    def _parsed(self) -> Cubin:
        if self._cubin is None:
            file = Region(self._plain_data(), self._title())
            if not elf.is_cubin(file):
                raise file.damaged("it is no ELF file for a GPU")
            self._cubin = Cubin(file)
        return self._cubin

    def _kernels_and_variables(self) -> tuple[list[str], list[str]]:
        if self.kind == "ptx":
            text = self._text()
            return text.kernels(), text.variables()
        return self.kernels, self._parsed().variables


def images(source: str | os.PathLike[str] | bytes | bytearray | memoryview) -> list[Image]:
    """The GPU code in a file, given by its path or its bytes. It needs no driver.

    The file may be PTX, a cubin, LTO IR, a fatbin, an object file, a static or shared library, an
    executable or a Windows DLL. It is mapped, and stays so while one of its images lives. Nothing
    is unpacked. A file of another kind, or a damaged one, raises `ValueError`.
    """
    if isinstance(source, (bytes, bytearray, memoryview)):
        return _images_in(Region(bytes(source), "the file"))
    if not isinstance(source, (str, os.PathLike)):
        raise TypeError(f"source must be a path or bytes, not {type(source).__name__}")
    if isinstance(source, str) and "\n" in source and ".version" in source:
        raise ValueError("a str is a path; give the text of PTX as bytes")
    return _images_in(Region(_map(source), "the file"))


def _map(path: str | os.PathLike[str]) -> bytes | mmap:
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size:
            return mmap(file.fileno(), 0, access=ACCESS_READ)
        data = file.read(MAX_UNMAPPED + 1)  # a pipe, or an empty file
    if len(data) > MAX_UNMAPPED:
        raise ValueError(f"the pipe holds more than the limit of {MAX_UNMAPPED >> 30} GiB")
    return data


def _images_in(file: Region) -> list[Image]:
    finder = _Finder()
    if file.peek(8) == hosts.ARCHIVE_MAGIC:
        for name, member in hosts.members(file.called("the library")):
            finder.search(member.called(f"the library's member {name}"), name)
    elif not finder.search(file, None):
        finder.add(_bare_ptx(file), 0, None, False)
    return finder.found


def first_fatbin(code: bytes) -> list[Image]:
    """The images of the first fatbin in these bytes, which is all that the driver reads."""
    finder = _Finder()
    finder.add_fatbin(next(fatbin.split(Region(code, "the fatbin"))), None, False)
    return finder.found


class _Finder:
    def __init__(self) -> None:
        self.found: list[Image] = []
        self._last_bundle: list[tuple[fatbin.Entry, bytes]] = []

    def search(self, file: Region, member: str | None) -> bool:
        """Add the file's images. Return whether it is a kind of binary that can hold any."""
        if elf.is_cubin(file):
            cubin = Cubin(file if member else file.called("the cubin"))
            image = Image("cubin", cubin.arch, (1, cubin.abi), file.size, lambda _: file.read())
            image._cubin = cubin
            self.add(image, self._next_number(), member, cubin.is_relocatable)
            return True
        if file.peek(4) == lto_ir.MAGIC:
            image = Image("ltoir", lto_ir.arch(file), (0, 0), file.size, lambda _: file.read())
            self.add(image, self._next_number(), member, True)
            return True
        if file.peek(4) == fatbin.MAGIC:
            sections = [(file if member else file.called("the fatbin"), False)]
        elif (found := hosts.fatbin_sections(file)) is not None:
            sections = found
        else:
            return False
        for section, relocatable in sections:
            for body in fatbin.split(section):
                self.add_fatbin(body, member, relocatable)
        return True

    def add_fatbin(self, body: Region, member: str | None, relocatable: bool) -> None:
        number = self._next_number()
        for entry in fatbin.entries(body):
            read = _reader(entry, self._last_bundle)
            image = Image(entry.kind, entry.arch, entry.version, entry.size, read)
            image.compression, image._is_scrambled = entry.compression, entry.is_scrambled
            self.add(image, number, member, relocatable)

    def add(self, image: Image, number: int, member: str | None, relocatable: bool) -> None:
        if len(self.found) == MAX_IMAGES:
            raise ValueError(f"the file has more than the limit of {MAX_IMAGES} images")
        image.fatbin, image.member, image.relocatable = number, member, relocatable
        self.found.append(image)

    def _next_number(self) -> int:
        return self.found[-1].fatbin + 1 if self.found else 0


def _reader(entry: fatbin.Entry, last: list[tuple[fatbin.Entry, bytes]]) -> Callable[[str], bytes]:
    return lambda title: entry.read(title, last)


def _bare_ptx(file: Region) -> Image:
    from .ptx_text import PtxText

    head = file.peek(_LONGEST_PTX_HEADER)
    text = PtxText(head)
    if text.version and text.arch:
        return Image("ptx", text.arch, text.version, file.size, lambda _: file.read())
    for magic, description in _OTHER_FILES.items():
        if head.startswith(magic):
            raise ValueError(f"this is {description}")
    if b"\nFatbin " in head:
        raise ValueError("this is text that cuobjdump printed; give the binary itself")
    kinds = "PTX, cubin, fatbin, object file, library or executable"
    raise ValueError(f"this is no {kinds}" if head else "the file is empty")


for _public in (Image, images, Image.runs_on, Image.obstacle, Image.oldest_cuda):
    _public.__module__ = KernelResources.__module__

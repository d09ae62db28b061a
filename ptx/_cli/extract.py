"""`cuda-ptx extract`: some kernels of PTX, or the images of a binary."""

from __future__ import annotations

import errno
import os
import shutil
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator

from .._analysis.extraction import extract as extract_kernels
from .._architectures import split
from .._parser.module import parse
from .._source import encode
from .companion import write_whole
from .cxx import choose, matching
from .inputs import FATBIN_MAGIC, Input, Inputs
from .output import emit, printable
from .tables import architectures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda_ctypes import Image


def extract(inputs: Inputs, options: Namespace) -> None:
    def start(file: Input) -> Iterator[str]:
        if file.is_binary():
            return _ImageWriter(inputs, file, options).write_all()
        return iter([_cut_ptx(file, options)])

    for texts in inputs.map(start):
        for text in texts:
            emit(text)


def _cut_ptx(file: Input, options: Namespace) -> str:
    module = file.parse(lazy=True)
    if options.arch or options.kind:
        raise ValueError("this is PTX; --arch and --kind choose among the images of a binary")
    functions = [each.name for each in module.functions if not each.is_prototype]
    text = str(extract_kernels(module, choose(options.kernel, module.kernels, functions)))
    if options.output in (None, "-"):
        return text
    write_whole(options.output, encode(text))
    return ""


class _ImageWriter:
    """Writes images to files that are named as cuobjdump names them.

    No text from inside the binary goes into a name, so the binary cannot choose a path.
    """

    def __init__(self, inputs: Inputs, file: Input, options: Namespace) -> None:
        self._inputs, self._file, self._options = inputs, file, options
        self._unseen = dict.fromkeys(options.kernel)
        self._folder = options.output or os.curdir
        if self._folder == "-":
            raise ValueError("a binary's images go into a folder, not to standard output")
        stem = "stdin" if file.is_piped else os.path.splitext(os.path.basename(file.name))[0]
        found, counts = file.images(), Counter[str]()
        self._chosen: dict[str, Image] = {}
        for image in found:
            counts[image.kind] += 1
            if self._is_wanted(image):
                self._chosen[f"{stem}.{counts[image.kind]}.{image.arch}.{image.kind}"] = image
        if not self._chosen:
            has = [f"{kind} for {architectures(found, kind)}" for kind in counts]
            raise ValueError(f"no such image; it has {'; '.join(has)}" if has else "no GPU code")
        os.makedirs(self._folder, exist_ok=True)
        size = sum(image.size for image in self._chosen.values())
        if not options.kernel and size > shutil.disk_usage(self._folder).free:
            raise ValueError(f"its images unpack to {size:,} bytes, more than the disk has free")

    def _is_wanted(self, image: Image) -> bool:
        archs, kinds = self._options.arch, self._options.kind
        if kinds and image.kind not in kinds:
            return False
        return not archs or any(_is_made_for(image, arch) for arch in archs)

    def write_all(self) -> Iterator[str]:
        """Write the chosen images, and yield a line with the path of each."""
        for name, image in self._chosen.items():
            for path in self._inputs.attempt(self._file, self._write, name, image):
                yield f"{printable(path)}\n" if path else ""
        for kernel in () if self._inputs.failures else self._unseen:
            hint = "`cuda-ptx info --kernels` lists them"
            self._inputs.fail(f"{self._file.name}: no kernel is called {kernel!r}; {hint}")

    def _write(self, name: str, image: Image) -> str | None:
        data = self._with_the_kernels(name, image) if self._options.kernel else image.data
        if data is None:
            return None
        name += ".fatbin" * data.startswith(FATBIN_MAGIC)  # scrambled LTO IR comes as a fatbin
        path = os.path.normpath(os.path.join(self._folder, name))
        if os.path.lexists(path):
            if _holds(path, data):
                return path
            if not self._options.force:
                raise FileExistsError(errno.EEXIST, "it is there; --force replaces it", path)
            os.unlink(path)  # if it is a link, its target must stay as it is
        write_whole(path, data)
        return path

    def _with_the_kernels(self, name: str, image: Image) -> bytes | None:
        """The image's bytes if it has a kernel that was asked for. PTX is cut down to those."""
        symbols, found = dict.fromkeys(image.kernels), []
        for kernel in self._options.kernel:
            if matches := matching(kernel, symbols):
                self._unseen.pop(kernel, None)
                found += matches
        if not found:
            return None
        if image.kind != "ptx":
            return image.data
        return encode(str(extract_kernels(parse(image.data, lazy=True, filename=name), found)))


def _is_made_for(image: Image, arch: str) -> bool:
    """An `arch` without a suffix also stands for its `a` and `f` forms."""
    number, suffix = split(arch)
    return (image.arch if suffix else image.arch.rstrip("af")) == f"sm_{number}{suffix}"


def _holds(path: str, data: bytes) -> bool:
    if not os.path.isfile(path) or os.path.getsize(path) != len(data):
        return False
    with open(path, "rb") as stream:
        return stream.read() == data

"""The files that a command is given."""

from __future__ import annotations

import errno
import os
import sys
from collections.abc import Callable, Iterator

from .._errors import ParseError
from .._nodes.module import Module
from .._parser.module import parse
from .._source import BINARIES, read_file, read_stream
from .companion import cuda_ctypes
from .output import complain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import TypeVar

    from cuda_ctypes import Image

    _T = TypeVar("_T")

STANDARD_INPUT = "-"
FATBIN_MAGIC = b"\x50\xed\x55\xba"
_ELF_MACHINE, _CUDA_MACHINE = slice(18, 20), b"\xbe\0"


class Input:
    """One file. A binary is mapped, and so is not bound by the limit on the size of PTX."""

    def __init__(self, path: str, name: str | None = None) -> None:
        self.path, self.is_piped = path, path == STANDARD_INPUT
        self.name = name or ("<stdin>" if self.is_piped else path)
        self._content: bytes | None = None

    def read(self) -> bytes:
        if self._content is None:
            if self.is_piped and sys.stdin is None:
                raise OSError(errno.EBADF, "standard input is closed")
            stream = sys.stdin.buffer if self.is_piped else None
            self._content = read_stream(stream, self.name) if stream else read_file(self.path)
        return self._content

    def parse(self, lazy: bool = False) -> Module:
        return parse(self.read(), lazy=lazy, filename=self.name)

    def head(self, size: int) -> bytes:
        if self.is_piped or not os.path.isfile(self.path):  # a pipe can be read only once
            return self.read()[:size]
        with open(self.path, "rb") as stream:
            return stream.read(size)

    def is_binary(self) -> bool:
        return self.head(4).startswith(BINARIES)

    def is_only_gpu_code(self) -> bool:
        """Whether it is PTX, a cubin or a fatbin, with no host code around it."""
        head = self.head(_ELF_MACHINE.stop)
        is_cubin = head.startswith(b"\x7fELF") and head[_ELF_MACHINE] == _CUDA_MACHINE
        return is_cubin or head.startswith(FATBIN_MAGIC) or not head.startswith(BINARIES)

    def images(self) -> list[Image]:
        return cuda_ctypes.images(self.path if self._content is None else self._content)


class Inputs:
    """The files of one run. A bad one is reported, and the others are still handled."""

    def __init__(self, paths: list[str]) -> None:
        self._paths = paths
        self._said: set[str] = set()
        self.failures = 0

    def fail(self, message: object) -> None:
        self.failures += 1
        complain(message)

    def map(self, handle: Callable[[Input], _T]) -> Iterator[_T]:
        for file in map(Input, self._paths):
            yield from self.attempt(file, handle, file)

    def attempt(self, file: Input, handle: Callable[..., _T], *arguments: object) -> list[_T]:
        """Call `handle`, and return its result in a list. On bad input, report it and return []."""
        try:
            return [handle(*arguments)]
        except ParseError as error:
            self.fail(error)
        except OSError as error:
            self.fail(f"{error.filename or file.name}: {error.strerror}")
        except ValueError as error:  # such as a .target that is no architecture
            self.fail(f"{file.name}: {error}")
        except ModuleNotFoundError as error:  # the extra [binaries] is missing: say so only once
            if str(error.name) not in self._said:
                self._said.add(str(error.name))
                self.fail(f"{file.name}: {error}")
        return []

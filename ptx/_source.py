"""From what a user hands over to the text that the lexer reads."""

from __future__ import annotations

import os
import re

from ._errors import ParseError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

MAX_SIZE = 512 * 2**20
_CHUNK = 2**20
TYPES_MARK = "cuda-ctypes types"  # at both ends of a comment with C++ types
_TYPE_COMMENT = f"// {TYPES_MARK} "

_BINARIES = {
    b"\x7fELF": "a cubin, a library or another ELF file",
    b"\x50\xed\x55\xba": "a fatbin",
    b"\xed\x43\x4e\x7f": "LTO IR",
    b"!<ar": "a static library",
    b"!<th": "a static library",
    b"MZ": "a Windows DLL or executable",
    **dict.fromkeys([b"\x64\x86", b"\x64\xaa", b"\0\0\xff\xff"], "a Windows object file"),
}
BINARIES = tuple(_BINARIES)
_SIGNATURES = {
    **{
        signature: f"{what}, not PTX; `cuda-ptx extract` writes out any PTX in it"
        for signature, what in _BINARIES.items()
    },
    b"PK\3\4": "a zip archive, such as a wheel, not PTX; unpack it first",
    b"BC\xc0\xde": "LLVM bitcode, not PTX; `llc -march=nvptx64` compiles it to PTX",
    b"\x1f\x8b": "a gzip archive, not PTX; unpack it first",
    b"\xff\xfe": "UTF-16 text; save it as UTF-8",
    b"\xfe\xff": "UTF-16 text; save it as UTF-8",
}
CUOBJDUMP_TEXT = (
    "text that cuobjdump printed, with its banners; "
    "`cuda-ptx extract` on the binary writes each image to a file of its own"
)
_LOOKALIKES = {
    r"\A.?\0[^\0]\0": "UTF-16 text; save it as UTF-8",
    r"\b__(?:global|device)__\b|#[ \t]*include[ \t]*<": (
        "CUDA C source, not PTX; compile it with `nvcc -ptx` or NVRTC"
    ),
    r"(?m)^target triple\b": "LLVM IR, not PTX; `llc -march=nvptx64` compiles it to PTX",
    r"\A[^\n]{1,4096}\.ptx\Z": "a file's name, not its text; use parse_file",
}


def read_file(path: str | os.PathLike[str]) -> bytes:
    with open(path, "rb") as stream:
        _check_size(os.fstat(stream.fileno()).st_size, os.fspath(path))
        return read_stream(stream, os.fspath(path))


def read_stream(stream: BinaryIO, filename: str) -> bytes:
    """All of a stream, which may be a pipe that never ends."""
    chunks, size = [], 0
    while chunk := stream.read(_CHUNK):
        size += len(chunk)
        _check_size(size, filename)
        chunks.append(chunk)
    return b"".join(chunks)


def decode(source: str | bytes, filename: str) -> str:
    """The text without a byte-order mark or closing NULs, and with only "\\n" as a line's end."""
    if not isinstance(source, (str, bytes, bytearray, memoryview)):
        found = type(source).__name__
        raise TypeError(f"PTX must be str or bytes, not {found}; parse_file takes a path")
    _check_size(len(source), filename)
    head = source[:4].encode("latin-1", "replace") if isinstance(source, str) else bytes(source[:4])
    for signature, description in _SIGNATURES.items():
        if head.startswith(signature):
            raise ParseError(f"this is {description}", filename)
    text = source if isinstance(source, str) else str(source, "utf-8", "surrogateescape")
    if "\r" in text:
        # If the text has any "\n", a lone CR is only white space, as it is to ptxas.
        text = text.replace("\r\n" if "\n" in text else "\r", "\n")
    text = text.removeprefix("\ufeff")
    if "\0" in text:
        text = text.rstrip("\0\n") + "\n"
    return text


def encode(text: str) -> bytes:
    """The inverse of `decode`: bytes that were not UTF-8 come back as they were."""
    return text.encode("utf-8", "surrogateescape")


def type_comments(text: str) -> tuple[str, ...]:
    """The lines in which `cuda_ctypes.compile` notes the C++ types of kernels and variables."""
    found = []
    start = text.find(_TYPE_COMMENT)
    while start >= 0:
        end = text.find("\n", start)
        found.append(text[start:end] if end >= 0 else text[start:])
        start = text.find(_TYPE_COMMENT, start + len(found[-1]))
    return tuple(found)


def identify(text: str) -> str | None:
    """What a text seems to be, such as CUDA C, if it does not start as PTX does."""
    if re.search(r"(?m)^Fatbin [\w ]{1,20} code:|^member .{1,4096}:$|^\tcode for sm_", text):
        return CUOBJDUMP_TEXT
    if re.search(r"(?m)^[ \t]*\.version\b", text):
        return None
    return next((what for mark, what in _LOOKALIKES.items() if re.search(mark, text)), None)


def _check_size(size: int, filename: str) -> None:
    if size > MAX_SIZE:
        raise ParseError(f"the input is larger than the limit of {MAX_SIZE >> 20} MiB", filename)

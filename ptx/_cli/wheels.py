"""Unpacking an untrusted wheel, one file at a time."""

from __future__ import annotations

import io
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .inputs import Input, Inputs
from .output import printable
from .packages import HEAD_SIZE, may_hold_gpu_code

MAX_FILES = 2**18
MAX_FILE_SIZE = 2**31
# Real wheels unpack to a few times their size, and a zip bomb to a thousand times.
MAX_UNPACKED, MAX_RATIO = 2**29, 32

_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)  # zipfile does not bound bzip2 or LZMA
_ENCRYPTED = 1


def files_in_wheel(inputs: Inputs, wheel: Input) -> Iterator[Input]:
    """Unpack each file that may hold GPU code, and delete it when the next is asked for."""
    is_file = not wheel.is_piped and os.path.isfile(wheel.path)
    size = os.path.getsize(wheel.path) if is_file else len(wheel.read())
    with _as_damage("the wheel"):
        archive = zipfile.ZipFile(wheel.path if is_file else io.BytesIO(wheel.read()))
    with archive, _scratch_folder() as scratch:
        for number, member in enumerate(_chosen(archive, MAX_UNPACKED + MAX_RATIO * size)):
            name = f"{wheel.name}/{printable(member.filename)}"
            file = Input(os.path.join(scratch, str(number)), name)
            yield from inputs.attempt(file, _unpack, archive, member, file)
            with suppress(OSError):  # Windows refuses while the file is still mapped
                os.unlink(file.path)


def _chosen(archive: zipfile.ZipFile, allowance: int) -> list[zipfile.ZipInfo]:
    """The files to unpack, with every limit checked. zipfile enforces the sizes that they claim."""
    members = archive.infolist()
    if len(members) > MAX_FILES:
        raise ValueError(f"the wheel has more than the limit of {MAX_FILES} files")
    chosen = []
    for member in members:
        name = printable(member.filename)
        if member.compress_type not in _METHODS or member.flag_bits & _ENCRYPTED:
            raise ValueError(f"{name} is encrypted, or compressed in another way than by deflate")
        with _as_damage(name), archive.open(member) as stream:
            if not may_hold_gpu_code(name, stream.read(HEAD_SIZE)):
                continue
        if member.file_size > MAX_FILE_SIZE:
            limit = f"the limit of {MAX_FILE_SIZE >> 30} GiB"
            raise ValueError(f"{name} would unpack to {member.file_size} bytes, past {limit}")
        chosen.append(member)
    if (total := sum(member.file_size for member in chosen)) > allowance:
        limit = f"the limit of {MAX_UNPACKED >> 20} MiB plus {MAX_RATIO} times the wheel's size"
        raise ValueError(f"its binaries would unpack to {total} bytes, past {limit}")
    return chosen


def _unpack(archive: zipfile.ZipFile, member: zipfile.ZipInfo, file: Input) -> Input:
    with _as_damage("the file"), archive.open(member) as stream, open(file.path, "xb") as copy:
        shutil.copyfileobj(stream, copy)
    return file


@contextmanager
def _scratch_folder() -> Iterator[str]:
    folder = tempfile.mkdtemp(prefix="cuda-ptx-")
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _as_damage(title: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OverflowError) as error:
        fault = str(error) or "it ends too early"
        raise ValueError(f"{title} is cut short or damaged: {fault}") from None

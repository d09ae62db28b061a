"""Writing into the cache, and keeping it within its size."""

from __future__ import annotations

import os
from contextlib import suppress

from .._support.files import write_whole

SIZE_VARIABLE = "CUDA_CTYPES_CACHE_SIZE"
_DEFAULT_SIZE, _BLOCK = 256 * 2**20, 4096


def store_if_it_fits(path: str, data: bytes) -> None:
    """Store data of up to half the cache's size. A failed write is ignored: it costs a compile."""
    if _on_disk(len(data)) <= _limit() // 2:
        with suppress(OSError):
            store(path, data)


def store(path: str, data: bytes) -> None:
    """Write a file of the cache, and now and then remove the oldest files beside it."""
    limit = _limit()
    write_whole(path, data, private=True)
    # Listing a full cache takes longer than a small compile. So trim at random: a trim frees an
    # eighth of the cache, and on average 16 trims run while that much is written.
    if int.from_bytes(os.urandom(4), "little") * limit < 128 * _on_disk(len(data)) << 32:
        _trim(os.path.dirname(path), limit - limit // 8)


def _limit() -> int:
    text = os.environ.get(SIZE_VARIABLE, "").strip()
    if text and not text.isdecimal():
        raise ValueError(f"{SIZE_VARIABLE} must be a number of bytes, not {text!r}")
    return int(text) if text else _DEFAULT_SIZE


def _on_disk(size: int) -> int:
    return size + -size % _BLOCK


def _trim(folder: str, limit: int) -> None:
    files = []
    for name in os.listdir(folder):
        # Remove only files named like ours: the folder may also hold the user's.
        if len(stem := name.partition(".")[0]) == 40 and not stem.strip("0123456789abcdef"):
            with suppress(OSError):  # another process may be trimming too
                status = os.lstat(path := os.path.join(folder, name))
                files.append((status.st_mtime_ns, _on_disk(status.st_size), path))
    for _, size, path in sorted(files, reverse=True):
        limit -= size
        if limit < 0:
            with suppress(OSError):
                os.remove(path)

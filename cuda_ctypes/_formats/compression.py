"""Unpacks compressed images. Only this module imports the extra `[binaries]`, on first need."""

from __future__ import annotations

import io
import sys

from .regions import Region

MAX_UNPACKED = 2**30
_BEST_LZ4_RATIO = 255


def unpack(packed: Region, method: str, size: int) -> bytes:
    """Unpack to exactly `size` bytes. A stream that holds more is refused, and not read on."""
    if size > MAX_UNPACKED:
        limit = f"the limit of {MAX_UNPACKED >> 30} GiB"
        raise ValueError(f"{packed.title} would unpack to {size} bytes, which is past {limit}")
    try:
        data = _zstd(packed, size) if method == "zstd" else _lz4(packed, size)
    except ImportError as error:
        advice = "install the extra: pip install 'cuda-ctypes[binaries]'"
        message = f"{packed.title} is compressed with {method}; to unpack it, {advice}"
        raise ModuleNotFoundError(message, name=error.name) from None
    if data is None or len(data) != size:
        raise packed.damaged(f"it does not unpack to its {size} bytes")
    return data


def _zstd(packed: Region, size: int) -> bytes | None:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        import zstandard as zstd  # type: ignore[import-not-found, unused-ignore]

    try:
        with zstd.open(io.BytesIO(packed.read()), "rb") as stream:
            data: bytes = stream.read(size + 1)
    except (zstd.ZstdError, EOFError):
        return None
    return data


def _lz4(packed: Region, size: int) -> bytes | None:
    from lz4 import block  # type: ignore[import-not-found, import-untyped, unused-ignore]

    if not 0 < size <= packed.size * _BEST_LZ4_RATIO:
        return None
    try:
        data: bytes = block.decompress(packed.read(), uncompressed_size=size)
    except block.LZ4BlockError:
        return None
    return data

"""Handing PTX, a cubin or a fatbin to the driver."""

from __future__ import annotations

import ctypes

from ..._lifetime import constants
from ..._support.errors import CudaError
from ...cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._lifetime.ledger import Ledger

CUBIN_MAGIC, _FATBIN_MAGIC = b"\x7fELF", b"\x50\xed\x55\xba"
_LOG_SIZE = 2**16
# The driver's compiler stops at a NUL and refuses what is not ASCII, even in a comment.
_TO_ASCII = bytes([ord(" "), *range(1, 128), *[ord("?")] * 128])


def is_ptx(image: bytes) -> bool:
    return not image.startswith((CUBIN_MAGIC, _FATBIN_MAGIC))


def to_image(code: str | bytes) -> bytes:
    """Machine code as it is, and PTX as ASCII with the same lines."""
    if isinstance(code, str):
        code = code.removeprefix("\ufeff").encode("ascii", "replace")
    if not isinstance(code, (bytes, bytearray, memoryview)):
        raise TypeError(f"code must be PTX, a cubin, a fatbin or a Path, not {type(code).__name__}")
    image = bytes(code)
    if is_ptx(image):
        return image.removeprefix(b"\xef\xbb\xbf").translate(_TO_ASCII) + b"\n"
    if image.startswith(_FATBIN_MAGIC):
        header, body = (int.from_bytes(part, "little") for part in (image[6:8], image[8:16]))
        if len(image) < max(header + body, 16):  # the driver would read past the end
            raise ValueError(f"the fatbin is cut short ({len(image)} bytes)")
    return image


def load(image: bytes, ledger: Ledger, filename: str) -> driver.CUmodule:
    log = ctypes.create_string_buffer(_LOG_SIZE)
    options = [constants.CU_JIT_ERROR_LOG_BUFFER, constants.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]
    try:
        return ledger.run_or_reclaim(driver.cuModuleLoadDataEx, image, options, [log, _LOG_SIZE])
    except CudaError as failure:
        from .load_errors import explain

        text = image.decode("ascii") if is_ptx(image) else None
        said = log.value.decode(errors="replace").strip()
        raise explain(failure, said, text, filename, ledger) from None

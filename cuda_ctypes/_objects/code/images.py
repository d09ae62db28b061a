"""Handing PTX, a cubin or a fatbin to the driver."""

from __future__ import annotations

import ctypes

from ..._lifetime import calls, constants
from ..._support.debugging import DEBUG
from ..._support.errors import CudaError
from ...cu11.checked import driver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..._formats.images import Image
    from ..._lifetime.allocator import Allocator
    from ..._lifetime.ledger import Ledger

# How ELF, a fatbin, LTO IR, an archive and Windows' files start. The modules that read them have
# these bytes too, but are slow to import, and loading PTX needs none of them.
_BINARIES = (b"\x7fELF", b"P\xedU\xba", b"\xedCN\x7f", b"!<arch>\n", b"MZ", b"d\x86", b"d\xaa")
_LOG_SIZE = 2**16
# The driver's compiler stops at a NUL and refuses what is not ASCII, even in a comment.
_TO_ASCII = bytes([ord(" "), *range(1, 128), *[ord("?")] * 128])


def is_ptx(image: bytes) -> bool:
    return not image.startswith(_BINARIES)


def to_image(code: str | bytes) -> bytes:
    """What the driver gets: machine code as it is, or PTX as ASCII with the same lines."""
    if isinstance(code, str):
        code = code.removeprefix("\ufeff").encode("ascii", "replace")
    if not isinstance(code, (bytes, bytearray, memoryview)):
        raise TypeError(f"code must be PTX, a cubin, a fatbin or a Path, not {type(code).__name__}")
    image = bytes(code)
    if is_ptx(image):
        return image.removeprefix(b"\xef\xbb\xbf").translate(_TO_ASCII) + b"\n"
    return image


def load(image: bytes, parts: list[Image], ledger: Ledger, filename: str) -> driver.CUmodule:
    """Load the code. `parts` are the images of a cubin or a fatbin, to explain a refusal with."""
    log = ctypes.create_string_buffer(_LOG_SIZE)
    try:
        ledger.releases.release_stalling()  # loading code may wait for the whole device anyway
        allocator: Allocator = ledger.allocator
        return allocator.retrying(0, lambda: ledger.run(_load_with_log, image, log))
    except CudaError as failure:
        from .load_errors import explain  # `re` is slow to import

        said = log.value.decode(errors="replace").strip()
        raise explain(failure, said, image if is_ptx(image) else parts, filename, ledger) from None


def _load_with_log(image: bytes, log: ctypes.Array[ctypes.c_char]) -> driver.CUmodule:
    """Load through the raw call: the checked one imports `enum`, which is slow."""
    asked = {
        constants.CU_JIT_ERROR_LOG_BUFFER: ctypes.addressof(log),
        constants.CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES: len(log),
    }
    if DEBUG:  # or the driver's compiler would drop the lines that the PTX has
        asked[constants.CU_JIT_GENERATE_LINE_INFO] = 1
    options = (ctypes.c_int * len(asked))(*asked)
    values = (ctypes.c_void_p * len(asked))(*asked.values())
    module = driver.CUmodule()
    status = calls.cuModuleLoadDataEx(ctypes.byref(module), image, len(asked), options, values)
    calls.check(status, "cuModuleLoadDataEx")
    return module

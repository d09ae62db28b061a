"""What can be learnt of a module that no parser has read."""

from __future__ import annotations

import ctypes
import re

from ..._lifetime import constants

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAME = r"([A-Za-z_$%][\w$]*)"
_LINKAGE = r"(?:\.(?:visible|weak|common)\s+)?"
_DECLARATIONS = {
    ".entry": rf"\.entry\s+{_NAME}",
    ".global": rf"(?m)^[ \t]*{_LINKAGE}\.(?:global|const)\s[^;=]*?\s{_NAME}\s*[\[;=]",
}


def declared_names(ptx: str, kind: str) -> list[str]:
    """For lists and hints only: a look-up still asks the driver about a name that is not here."""
    code = re.sub(r'//[^\n]*|/\*.*?\*/|"[^"]*"', " ", ptx, flags=re.DOTALL)
    return list(dict.fromkeys(re.findall(_DECLARATIONS[kind], code)))


def parameter_sizes(function: Any) -> list[int] | None:
    """None where the driver cannot tell. The function's context is current."""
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

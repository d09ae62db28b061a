"""The header of PTX and the names that it defines: what a list needs, found without parsing.

Each pattern takes linear time on any text.
"""

from __future__ import annotations

import re

_NAME = r"[A-Za-z_$%][\w$]*"
_NOT_CODE = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"[^"]*"?|\.pragma[^;]*;?', re.DOTALL)
_HEADER = re.compile(
    r"\s*\.version\s+(\d{1,9})\.(\d{1,9})"
    r"(?:\s*\.target\s+(?:\w+\s*,\s*){0,8}(?:sm|compute)_(\d{2,4}[af]?)\b)?",
    re.ASCII,
)
_KERNEL = re.compile(rf"\.entry\s+({_NAME})[^{{;]*(\{{)?", re.ASCII)
_VARIABLE = re.compile(
    r"[;}\n][ \t]*(?:\.(?:visible|weak|common)\s+)?\.(?:global|const)\s([^;=\[]*)", re.ASCII
)
_LAST_NAME = re.compile(rf"(?<!\S){_NAME}(?=\s*(?:,|\Z))", re.ASCII)


class PtxText:
    """`version` and `arch` are None if the text does not start as PTX does."""

    def __init__(self, image: bytes) -> None:
        text = image.removeprefix(b"\xef\xbb\xbf").decode("latin-1")
        self._code = _NOT_CODE.sub(" ", text if "\n" in text else text.replace("\r", "\n"))
        header = _HEADER.match(self._code)
        self.version = (int(header[1]), int(header[2])) if header else None
        self.arch = f"sm_{header[3]}" if header and header[3] else None

    def kernels(self) -> list[str]:
        """Those that have a body."""
        return list(dict.fromkeys(name for name, body in _KERNEL.findall(self._code) if body))

    def variables(self) -> list[str]:
        """For lists and hints only: a look-up still asks the driver about a name not in here."""
        heads = _VARIABLE.findall(self._code)
        return list(dict.fromkeys(name for head in heads for name in _LAST_NAME.findall(head)))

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
_TYPE = re.compile(r"\.((?:[busf]|bf)\d+)\b", re.ASCII)
_BOUNDS = re.compile(r"(?:\[[\w\s]*\]\s*)*", re.ASCII)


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

    def kernel_heads(self) -> dict[str, str]:
        """For each kernel that has a body, its text from `.entry` up to that."""
        return {found[1]: found[0] for found in _KERNEL.finditer(self._code) if found[2]}

    def declared_type(self, variable: str) -> tuple[str, tuple[int, ...]] | None:
        """Such as ("f32", (4, 2)) for `.global .v2 .f32 x[4]`. A length that is left out is 0."""
        for found in _VARIABLE.finditer(self._code):
            if variable in _LAST_NAME.findall(found[1]) and (kind := _TYPE.search(found[1])):
                is_last = found[1].split()[-1].rpartition(",")[2] == variable
                bounds = _BOUNDS.match(self._code, found.end()) if is_last else None
                lengths = re.findall(r"\[\s*(\d{0,18})", bounds[0] if bounds else "")
                lengths += re.findall(r"\.v(\d)\b", found[1])
                return kind[1], tuple(int(length or 0) for length in lengths)
        return None

    def variables(self) -> list[str]:
        """For lists and hints only: a look-up still asks the driver about a name not in here."""
        heads = _VARIABLE.findall(self._code)
        return list(dict.fromkeys(name for head in heads for name in _LAST_NAME.findall(head)))

"""The header of PTX and the names that it defines, found without parsing all of it.

Each pattern takes linear time on any text.
"""

from __future__ import annotations

import re
from functools import cached_property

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
_BARE_KERNEL = re.compile(rf"\.entry\s+({_NAME})\s*\(\s*\)", re.ASCII)
_VISIBLE = re.compile(r"\.visible\s+\.(entry|func|global|const)\b([^;={]*)(\{)?", re.ASCII)
_BRACKETS = re.compile(r"\([^()]*\)|\[[^\[\]]*\]")
_FIRST_NAME = re.compile(rf"(?<!\S){_NAME}", re.ASCII)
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
        """The kernels that have a body."""
        return list(dict.fromkeys(name for name, body in _KERNEL.findall(self._code) if body))

    def kernel_heads(self) -> dict[str, str]:
        """For each kernel that has a body, its text from `.entry` to the opening brace."""
        return {found[1]: found[0] for found in _KERNEL.finditer(self._code) if found[2]}

    def kernels_without_parameters(self) -> list[str]:
        return _BARE_KERNEL.findall(self._code)

    def visible_definitions(self) -> set[str]:
        """The functions and variables that other code may link to, and may not define again."""
        names = set()
        for kind, head, body in _VISIBLE.findall(self._code):
            # Twice, for the nested parentheses of `.attribute(.unified(1, 2))`.
            words = _FIRST_NAME.findall(_BRACKETS.sub(" ", _BRACKETS.sub(" ", head)))
            names.update(words if kind in ("global", "const") else words[: len(body)])
        return names

    @cached_property
    def declared_types(self) -> dict[str, tuple[str, tuple[int, ...]]]:
        """Type and shape: ("f32", (4, 2)) for `.global .v2 .f32 x[4]`. A missing length is 0."""
        declared: dict[str, tuple[str, tuple[int, ...]]] = {}
        for found in _VARIABLE.finditer(self._code):
            if (kind := _TYPE.search(found[1])) and (names := _LAST_NAME.findall(found[1])):
                vector = re.findall(r"\.v(\d)\b", found[1])
                bounds = _BOUNDS.match(self._code, found.end())
                of_last = re.findall(r"\[\s*(\d{0,18})", bounds[0] if bounds else "")
                for name in names:
                    lengths = of_last * (name == names[-1]) + vector
                    declared.setdefault(name, (kind[1], tuple(int(n or 0) for n in lengths)))
        return declared

    def variables(self) -> list[str]:
        """The module's variables. The pattern may miss some, so a look-up still asks the driver."""
        heads = _VARIABLE.findall(self._code)
        return list(dict.fromkeys(name for head in heads for name in _LAST_NAME.findall(head)))

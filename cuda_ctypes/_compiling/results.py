"""What compiling and linking give."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PACKAGE = __name__.rsplit(".", 2)[0]
MARK = "__cuda_ctypes_"  # prefixes the names that we add to a source


class CompiledText(str):
    """PTX. `log` is what the compiler said, and `names` has the symbol of each name asked for."""

    __module__ = PACKAGE
    log: str
    names: dict[str, str]


class CompiledBytes(bytes):
    """A cubin, a fatbin or LTO IR, with `log` and `names` as in `CompiledText`."""

    __module__ = PACKAGE
    log: str
    names: dict[str, str]


class Build:
    """All that is kept of one compilation. The kernels' types are inside `code`.

    `with_names()` gives the types again with the names of all parameters, and may have to compile.
    """

    with_names: Callable[[], str]

    def __init__(self, code: str | bytes, log: str, names: dict[str, str]) -> None:
        self.code, self.log, self.names = code, log, names

    def result(self) -> CompiledText | CompiledBytes:
        result = CompiledText(self.code) if isinstance(self.code, str) else CompiledBytes(self.code)
        result.log, result.names = self.log, self.names
        return result

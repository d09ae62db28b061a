"""What a user asks to have compiled, checked and in one form."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    Source = str | bytes | os.PathLike[str]

DEFAULT_NAME = "kernel.cu"
_BOM, _UTF16_BOMS = b"\xef\xbb\xbf", (b"\xff\xfe", b"\xfe\xff")


class Request:
    def __init__(
        self,
        source: Source,
        options: Iterable[str],
        name: str | None,
        headers: Mapping[str, str] | None,
        names: Iterable[str],
    ) -> None:
        if isinstance(source, os.PathLike):
            name = os.fspath(source) if name in (None, DEFAULT_NAME) else name
            with open(source, "rb") as file:
                source = file.read()
        self.name = os.fsdecode(name or DEFAULT_NAME)
        self.source = _code(source, "source")
        self.options = texts(options, "options")
        self.headers = {
            os.fsdecode(key): _code(text, f"the header {key}")
            for key, text in (headers or {}).items()
        }
        self.names = list(dict.fromkeys(texts(names, "names")))
        for each in self.names:
            # NVRTC writes each into one line of a header.
            if not each.strip() or not each.isprintable() or each.endswith("\\"):
                raise ValueError(f"a name is one line of C++, such as 'axpy<float>', not {each!r}")

    def values(self, short: str, long: str) -> list[str]:
        """What the options give to one of them, in each spelling that NVRTC takes."""
        found, rest = [], (option.strip() for option in self.options)
        for option in rest:
            if option in (short, long):
                found.append(next(rest, ""))
            elif option.startswith((f"{short}=", f"{long}=")):
                found.append(option.partition("=")[2].strip())
            elif len(short) == 2 and option.startswith(short):
                found.append(option[2:].strip())
        return found

    def has(self, *options: str) -> bool:
        return any(option.strip() in options for option in self.options)

    @property
    def include_folders(self) -> list[str]:
        return self.values("-I", "--include-path")

    @property
    def pre_includes(self) -> list[str]:
        return self.values("-include", "--pre-include")

    @property
    def asks_for_ltoir(self) -> bool:
        return self.has("-dlto", "--dlink-time-opt")


def texts(values: Iterable[str], what: str) -> list[str]:
    if isinstance(values, (str, bytes)):
        raise TypeError(f"{what} must be a list of {what}, not one text")
    try:
        return [os.fsdecode(value) for value in values]
    except TypeError:
        raise TypeError(f"{what} must be a list of texts, not {values!r}") from None


def architecture_number(arch: object) -> str:
    """The "90a" of "sm_90a" or "compute_90a"."""
    kind, _, number = str(arch).partition("_")
    if kind not in ("sm", "compute") or not number[:1].isdigit() or not number.isalnum():
        raise ValueError(f"arch must be like 'sm_90', not {arch!r}")
    return number


def _code(text: object, what: str) -> bytes:
    if not isinstance(text, (str, bytes)):
        raise TypeError(f"{what} must be the text of CUDA C++, not {type(text).__name__}")
    code = text.encode() if isinstance(text, str) else bytes(text)
    if code.startswith(_UTF16_BOMS):
        raise ValueError(f"{what} is in UTF-16: save it as UTF-8")
    if b"\0" in code:
        raise ValueError(f"{what} holds a NUL, at which C would end it")
    code = code if b"\n" in code else code.replace(b"\r", b"\n")  # NVRTC would see one line
    return code.removeprefix(_BOM)

"""What a user asks to have compiled, checked and in one form."""

from __future__ import annotations

import os

from .._formats.architectures import split

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    Source = str | bytes | os.PathLike[str]

DEFAULT_NAME = "kernel.cu"
_BOM, _UTF16_BOMS = b"\xef\xbb\xbf", (b"\xff\xfe", b"\xfe\xff")


class Request:
    """The arguments of `compile`. `is_file` tells whether `name` is the file that holds `source`.

    `stand_ins` are the host's headers that NVRTC is to take as nearly empty.
    """

    def __init__(
        self,
        source: Source,
        options: Iterable[str],
        name: str | None,
        headers: Mapping[str, str] | None,
        names: Iterable[str],
        compiler: str = "nvrtc",
    ) -> None:
        if compiler not in ("nvrtc", "nvcc"):
            raise ValueError(f"compiler must be 'nvrtc' or 'nvcc', not {compiler!r}")
        self.compiler, self.is_file = compiler, False
        self.stand_ins: list[str] = []
        if isinstance(source, os.PathLike):
            name = os.fspath(source) if name in (None, DEFAULT_NAME) else name
            self.is_file = name == os.fspath(source)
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
            # Each is written into one line of C++.
            if not each.strip() or not each.isprintable() or each.endswith("\\"):
                raise ValueError(f"a name is one line of C++, such as 'axpy<float>', not {each!r}")

    def values(self, short: str, long: str) -> list[str]:
        """The values that the options give to one option, in any of its spellings."""
        return take_values(self.options, short, long)[0]

    def has(self, *options: str) -> bool:
        return any(option.strip() in options for option in self.options)

    @property
    def include_folders(self) -> list[str]:
        return self.values("-I", "--include-path")

    @property
    def pre_includes(self) -> list[str]:
        return self.values("-include", "--pre-include")

    @property
    def has_line_information(self) -> bool:
        return self.has("-G", "--device-debug", "-lineinfo", "--generate-line-info")

    @property
    def asks_for_ltoir(self) -> bool:
        return self.has("-dlto", "--dlink-time-opt")


def take_values(options: list[str], short: str, long: str) -> tuple[list[str], list[str]]:
    """The values of one option, in each spelling that NVRTC takes, and the other options."""
    found, others, rest = [], [], (option.strip() for option in options)
    for option in rest:
        if option in (short, long):
            found.append(next(rest, ""))
        elif option.startswith((f"{short}=", f"{long}=")):
            found.append(option.partition("=")[2].strip())
        elif len(short) == 2 and option.startswith(short):
            found.append(option[2:].strip())
        elif option in ("-Xcompiler", "--compiler-options"):  # its value may look like ours
            others += [option, next(rest, "")]
        else:
            others.append(option)
    return found, others


def line_directive(name: str) -> bytes:
    """The line after which messages and line information name this file."""
    escaped = name.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    return os.fsencode(f'#line 1 "{escaped}"\n')


def texts(values: Iterable[str], what: str) -> list[str]:
    if isinstance(values, (str, bytes)):
        raise TypeError(f"{what} must be a list of {what}, not one text")
    try:
        return [os.fsdecode(value) for value in values]
    except TypeError:
        raise TypeError(f"{what} must be a list of texts, not {values!r}") from None


def architecture_number(arch: object) -> str:
    """The "90a" of "sm_90a" or "compute_90a"."""
    if not isinstance(arch, str) or not arch.startswith(("sm_", "compute_")):
        raise ValueError(f"arch must be like 'sm_90', not {arch!r}")
    return "{}{}".format(*split(arch))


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

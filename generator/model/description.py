"""A library's description: what one file in `apis/` says. docs/descriptions.md has each key."""

import fnmatch
import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from .roles import Returns, Role


@dataclass(frozen=True)
class Headers:
    files: tuple[str, ...]  # the first must be there; the others are read if they are
    parts: tuple[str, ...] = ()  # other files of this library, which a header may include alone
    needs: tuple[str, ...] = ()  # described libraries whose headers these include
    needs_cuda: bool = False  # they include CUDA's, as those do whose library `opens` the driver
    defines: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    history: tuple[str, ...] = ()  # tell which release added each symbol
    version_macro: str = ""
    version_unit: int = 1000  # what one major version counts for in that macro
    wheels: tuple[str, ...] = ()  # the projects on PyPI that have the files, less any `-cu12`
    wheel_version: str = ""  # of the first, where it does not follow CUDA's releases
    prefix: str = ""  # of every name, in lower case, where they share one
    linux_only: bool = False


@dataclass(frozen=True)
class Library:
    files: tuple[str, ...]  # `{}` is the major version
    others: tuple[str, ...] = ()  # files of more libraries, which have the symbols that it lacks
    install: str = "the package that has it"  # ends the sentence "Install ..."
    majors: tuple[int, ...] = ()  # that it may have, where that is not just the headers'
    with_driver: bool = False  # it is installed with the driver, and not with a toolkit
    folders: tuple[str, ...] = ()  # of a toolkit, besides the usual ones
    package: str = ""  # that its wheel installs, if that is not `nvidia`
    version_function: str = ""
    version_form: Literal["thousands", "ten_thousands", "pair", "property", "text"] = "thousands"
    unasked_major: int = 0  # of a library that starts the driver when it is asked its version
    stub_status: str = ""  # what a stub's version function answers
    companion: str = ""  # in the names of libraries that it opens from its own folder
    opens: tuple[str, ...] = ()  # described libraries that it opens by their bare names
    errno: bool = False


@dataclass(frozen=True)
class Status:
    type: str = ""
    member: str = ""  # that has the enum, where the status is a struct
    name_function: str = ""
    text_function: str = ""
    no_failure: tuple[str, ...] = ()  # besides zero
    too_small: str = ""  # answers a call that asks for a count
    out_of_memory: tuple[str, ...] = ("*OUT_OF_MEMORY", "*MemoryAllocation", "*ALLOC_FAILED")
    after_fork: str = ""
    sticky: tuple[str, ...] = ()  # statuses that earlier work caused, and that end the context
    debug_variable: str = ""  # the environment variable that helps to find that work
    advice: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Api:
    """Every key of a mapping here is globs, separated by spaces. The first that fits wins."""

    name: str  # of its module
    title: str
    headers: Headers
    library: Library
    status: Status = field(default_factory=Status)
    shipped: Literal["", "pinned", "once"] = ""
    conventions: bool = False  # its names say what a pointer is for; see roles/conventions.py
    rare: tuple[str, ...] = ()  # checked calls that load when the first of them is looked up
    roles: Mapping[str, Mapping[str, Role]] = field(default_factory=dict)  # function, parameter
    types: Mapping[str, Role] = field(default_factory=dict)  # by a parameter's typedef
    returns: Mapping[str, Returns] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, int | str]] = field(default_factory=dict)
    fields: Mapping[str, Literal["text", "binary", "storage"]] = field(default_factory=dict)
    counts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # struct, pointer
    # struct, the field that says which member of its union is in use, member
    unions: Mapping[str, Mapping[str, Mapping[str, str]]] = field(default_factory=dict)
    unknown: Mapping[str, str] = field(default_factory=dict)  # struct, its fields that may be None
    added: Mapping[str, str] = field(default_factory=dict)  # in a release that no header tells
    fallbacks: Mapping[str, str] = field(default_factory=dict)  # the ending of the older symbol
    starts: Mapping[str, str | Mapping[str, str]] = field(default_factory=dict)
    source: str = ""  # what `--api` takes to find it; empty where there is only a header
    opened: tuple["Api", ...] = ()  # the descriptions that `library.opens` names

    @property
    def header(self) -> str:
        return self.headers.files[0]

    @property
    def variable(self) -> str:
        return f"CUDA_CTYPES_{self.name.upper()}"

    @property
    def stands_on_cuda(self) -> bool:
        return bool(self.library.opens) or self.headers.needs_cuda

    @property
    def is_ours(self) -> bool:
        return self.source == self.name

    @property
    def identifier(self) -> str:
        """The name of the library's global in generated code. It must never be `_api`."""
        return f"_{self.name}" if self.is_ours else "_library"

    @property
    def loader(self) -> str:
        """The support code's class that loads the library."""
        if self.library.with_driver:
            return "DriverLibrary"
        return "SplitLibrary" if self.library.others else "ToolkitLibrary"

    @property
    def versions_of(self) -> str:
        """What its version numbers count: CUDA's releases, or its own."""
        return "CUDA" if self.shipped == "pinned" or self.library.majors else self.title

    @property
    def changes_with_major(self) -> bool:
        return any("{}" in name for name in self.library.files) and not self.library.majors


@functools.cache
def _pattern(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs.split())) or "(?!)")


def matches(name: str, globs: str | Iterable[str]) -> bool:
    return bool(_pattern(globs if isinstance(globs, str) else " ".join(globs)).match(name))

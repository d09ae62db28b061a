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
    needs_cuda: bool = False  # whether they include CUDA's. Implied if the library opens the driver
    defines: tuple[str, ...] = ()
    leave_out: tuple[str, ...] = ()
    history: tuple[str, ...] = ()  # files that tell which release added each symbol
    version_macro: str = ""
    version_unit: int = 1000  # what one major version counts for in that macro
    wheels: tuple[str, ...] = ()  # the projects on PyPI that have the files, less any `-cu12`
    wheel_version: str = ""  # the first wheel's version, if it does not follow CUDA's
    prefix: str = ""  # the prefix that all names share, if any, in lower case
    linux_only: bool = False


@dataclass(frozen=True)
class Library:
    files: tuple[str, ...]  # `{}` is the major version
    others: tuple[str, ...] = ()  # files of more libraries, which have the symbols that it lacks
    install: str = "the package that has it"  # ends the sentence "Install ..."
    majors: tuple[int, ...] = ()  # its major versions, if not only that of the headers
    with_driver: bool = False  # it is installed with the driver, and not with a toolkit
    folders: tuple[str, ...] = ()  # more folders to search inside a toolkit
    package: str = ""  # the folder that its wheel installs, if that is not `nvidia`
    version_function: str = ""
    version_form: Literal["thousands", "ten_thousands", "pair", "property", "text"] = "thousands"
    unasked_major: int = 0  # a major whose version function starts the driver, so is not called
    stub_status: str = ""  # what a stub's version function answers
    companion: str = ""  # occurs in the names of the libraries that it opens from its own folder
    opens: tuple[str, ...] = ()  # described libraries that it opens by their bare names
    errno: bool = False


@dataclass(frozen=True)
class Status:
    type: str = ""
    member: str = ""  # the field with the enum, where the status is a struct
    name_function: str = ""
    text_function: str = ""
    no_failure: tuple[str, ...] = ()  # the statuses besides zero that mean success
    too_small: str = ""  # the status of a call that only asks for a count
    out_of_memory: tuple[str, ...] = ("*OUT_OF_MEMORY", "*MemoryAllocation", "*ALLOC_FAILED")
    after_fork: str = ""
    sticky: tuple[str, ...] = ()  # statuses that earlier work caused, and that end the context
    debug_variable: str = ""  # the environment variable that helps to find that work
    advice: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Api:
    """A description. Its mappings' keys are globs, separated by spaces; the first match wins."""

    name: str  # the name of its module
    title: str
    headers: Headers
    library: Library
    status: Status = field(default_factory=Status)
    shipped: Literal["", "pinned", "once"] = ""
    conventions: bool = False  # its names say what a pointer is for; see roles/conventions.py
    rare: tuple[str, ...] = ()  # checked calls that load when the first of them is looked up
    roles: Mapping[str, Mapping[str, Role]] = field(default_factory=dict)  # [function][parameter]
    types: Mapping[str, Role] = field(default_factory=dict)  # by a parameter's typedef
    returns: Mapping[str, Returns] = field(default_factory=dict)
    tables: Mapping[str, Mapping[str, int | str]] = field(default_factory=dict)
    fields: Mapping[str, Literal["text", "binary", "storage"]] = field(default_factory=dict)
    counts: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # [struct][pointer]
    # [struct][the enum field that selects a member of its union][member] -> the enumerator
    unions: Mapping[str, Mapping[str, Mapping[str, str]]] = field(default_factory=dict)
    unknown: Mapping[str, str] = field(default_factory=dict)  # [struct] -> fields that may be None
    added: Mapping[str, str] = field(default_factory=dict)  # [function] -> its first release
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

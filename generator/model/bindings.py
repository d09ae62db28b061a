"""What the stages pass on about one library: where its headers are, and what they declare."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from .declarations import Header
from .description import Api


@dataclass(frozen=True)
class Row:
    name: str  # an enumerator's name
    key: int  # its value
    value: int | str  # a number, or the name of a type


@dataclass(frozen=True)
class ResolvedTable:
    rows: tuple[Row, ...]
    default: int | str


@dataclass(frozen=True)
class Located:
    """Where a library's headers are."""

    api: Api
    paths: tuple[Path, ...]  # the main header, then those of the others that are there
    folders: tuple[Path, ...]  # the folders that `#include` searches
    stand_ins: tuple[Path, ...]  # searched before `folders`
    last_resorts: tuple[Path, ...]  # searched after `folders`
    foreign: frozenset[str]  # the names of files that belong to other libraries
    release: str = ""  # the CUDA release whose headers are in `folders`

    def in_order(self) -> list[Path | str]:
        """The description's headers in order: a path for each that was found, else its name."""
        pending = list(self.paths)
        return [
            pending.pop(0) if pending and pending[0].name == PurePath(name).name else name
            for name in self.api.headers.files
        ]


@dataclass(frozen=True)
class Bindings:
    """What a library's headers declare."""

    api: Api
    version: str  # the headers' version, such as "13.5", if it is known
    headers: tuple[Header, ...]  # Linux on x86-64, then the platforms that may differ from it
    status: str  # the enum or struct that its functions return, if they have one
    tables: Mapping[str, ResolvedTable] = field(default_factory=dict)

    @property
    def header(self) -> Header:
        return self.headers[0]

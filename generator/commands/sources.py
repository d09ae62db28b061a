"""The options that say where the headers are, which all commands share."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import apis
from ..headers.locating import locate_described, locate_header, locate_release
from ..model.bindings import Located
from ..model.description import Api


@dataclass(frozen=True)
class Sources:
    release: str | None = None
    includes: Sequence[Path] = ()
    header: str | None = None
    libraries: Sequence[str] = ()  # of that header
    api: str | None = None
    installed: bool = True  # whether that library's header may be the one beside an installed copy

    def locate(self, of_release: Sequence[Api] | None = None) -> list[Located]:
        """`of_release` are the libraries to look for where none is named."""
        if self.api:
            api = apis.named(self.api)
            return [locate_described(api, self.release, self.includes, installed=self.installed)]
        if self.header:
            api = apis.of_header(self.header, list(self.libraries))
            return [locate_header(api, self.header, self.release, self.includes)]
        return locate_release(self.release, self.includes, of_release or apis.pinned())

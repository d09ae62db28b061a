"""The options that say where the headers are, which all commands share."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import apis
from ..headers.download import wheel_of
from ..headers.locating import locate_described, locate_headers, locate_release
from ..model.bindings import Located
from ..model.description import Api


@dataclass(frozen=True)
class Sources:
    release: str | None = None
    includes: Sequence[Path] = ()
    headers: Sequence[str] = ()
    libraries: Sequence[str] = ()  # the files that export what those headers declare
    api: str | None = None
    installed: bool = True  # whether to look for the header beside the installed library
    defines: Sequence[str] = ()  # as gcc's -D takes them
    wheels: Mapping[str, str] = field(default_factory=dict)  # versions given with --wheel

    def locate(self, of_release: Sequence[Api] | None = None) -> list[Located]:
        """`of_release` are the libraries to look for where none is named."""
        return [replace(each, api=self._with_defines(each.api)) for each in self._find(of_release)]

    def _find(self, of_release: Sequence[Api] | None) -> list[Located]:
        if self.api:
            api = apis.named(self.api)
            return [
                locate_described(
                    api, self.release, self.includes, self.wheels, installed=self.installed
                )
            ]
        if self.headers:
            api = apis.of_headers(self.headers, self.libraries)
            return [locate_headers(api, self.headers, self.release, self.includes)]
        return locate_release(self.release, self.includes, of_release or apis.pinned(), self.wheels)

    def downloaded(self, located: Sequence[Located]) -> dict[str, str]:
        """The exact version of each wheel whose headers these are."""
        folders = (f for each in located for f in each.folders if f not in self.includes)
        return dict(filter(None, map(wheel_of, folders)))

    def _with_defines(self, api: Api) -> Api:
        defines = (*api.headers.defines, *self.defines)
        return replace(api, headers=replace(api.headers, defines=defines))

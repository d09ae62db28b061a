"""Which headers some bindings were made from, by their own account."""

import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path, PurePath

from ...apis import pinned
from ...errors import BindgenError
from ...headers.download import minor_of
from ...model.bindings import Located
from ...parse import read_api
from ..catalog import catalogs
from ..first_line import options_of
from ..sources import Sources


class Origin:
    def __init__(self, output: Path) -> None:
        main_file = output / "__init__.py" if output.is_dir() else output
        if not main_file.is_file():
            raise BindgenError(f"there are no bindings at {output}")
        self._output, self._said = output, options_of(main_file)
        files = [main_file, *(output / f"{api.name}.py" for api in pinned())]
        self._catalogs = {each.api: each for f in files if f.is_file() for each in catalogs(f)}
        self.is_whole = self._said.keys().isdisjoint(("--only", "--exclude"))
        # Bindings that do not list their headers are from before 0.3, which also did not bind
        # variables and constants of struct type, nor say which constants it had left out.
        self.with_values = all(each.headers is not None for each in self._catalogs.values())

    def locate(self, given: Sources) -> list[Located]:
        """Finds the headers. The bindings' first line fills in what the user has not said."""
        sources = self._with_version(self._with_library(given))
        apis = [api for api in pinned() if api.name in self._catalogs]
        if not (apis or sources.headers or sources.api):
            raise BindgenError(f"{self._output} does not say what it binds: give --api or --header")
        if not (sources.release or sources.includes or sources.headers or sources.api):
            raise BindgenError("say where the headers are: --cuda X.Y or --include DIR")
        located = sources.locate(apis)
        for each in (each for each in located if each.api.shipped == "pinned" and each.release):
            own = self._catalogs.get(each.api.name)
            if own and own.release not in ("", each.release):
                mismatch = f"made from CUDA {own.release}, and these headers are of {each.release}"
                print(f"The bindings for {own.title} were {mismatch}", file=sys.stderr)
        return located

    def _with_library(self, sources: Sources) -> Sources:
        if not sources.headers and not sources.api:
            [api, *_] = self._said.get("--api", [None])
            sources = replace(sources, headers=self._said.get("--header", []), api=api)
        return replace(sources, defines=[*self._said.get("-D", []), *sources.defines])

    def _with_version(self, sources: Sources) -> Sources:
        """`--cuda 13.5` means the patch of 13.5 that the bindings are from, and not the newest."""
        [exact, *_] = self._said.get("--cuda", [""])
        if not exact or sources.release not in (None, exact, minor_of(exact)):
            return sources
        # Before 0.3, the first line said `--cuda X.Y` even if the headers came from `--include`.
        if sources.includes and not sources.release and "--include" not in self._said:
            return sources
        pairs = (each.partition("==") for each in self._said.get("--wheel", []))
        wheels = {project: version for project, _, version in pairs}
        return replace(sources, release=exact, wheels={**wheels, **sources.wheels})

    def narrowed(self, located: Located) -> Located:
        """Drops the headers that were missing, or not yet read, when the bindings were made."""
        api, own = located.api, self._catalogs.get(located.api.name)
        if not own or not api.source:
            return located
        read = {PurePath(name).name for name in own.headers or _sources_of(own.names, located)}
        files = (api.header, *(f for f in api.headers.files[1:] if PurePath(f).name in read))
        paths = (located.paths[0], *(path for path in located.paths[1:] if path.name in read))
        return replace(
            located, api=replace(api, headers=replace(api.headers, files=files)), paths=paths
        )


def _sources_of(names: Collection[str], located: Located) -> set[str]:
    """For bindings that do not list their headers: those that declare any of their names."""
    declarations = read_api(located, quick=True).header.declarations.values()
    return {each.position.file for each in declarations if each.name in names}

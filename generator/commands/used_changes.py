"""Which changes between two releases concern the names that some code uses."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from ..apis import all_described
from ..model.declarations import Function, Header
from ..model.selection import reached
from .changes import Change, called_alike, lost_fields
from .usage import Gap, Place, Use, scan
from .usage.providers import Provider

# A change of these kinds also concerns each function and type that leads to what changed. A name
# that is removed or moved concerns only the code that spells it.
_INHERITED = ("signature", "prototype", "size", "layout", "alignment", "fields")
Spelt = tuple[Place, str]  # where, and the name that stands there


class UsedChanges:
    def __init__(
        self,
        files: Sequence[Path],
        old: Mapping[str, Header],
        new: Mapping[str, Header],
        changes: Iterable[tuple[str, Change]],
    ) -> None:
        """Reads the code in `files`. The other arguments are keyed by library name."""
        self._old, self._new = old, new
        known = {api: _names(old[api]) | _names(new[api]) for api in old.keys() & new.keys()}
        self._lost_fields = {
            (api, change.name): lost_fields(change.name, old[api], new[api])
            for api, change in changes
            if change.kind == "layout"
        }
        usage = scan(files, known, set[str]().union(*self._lost_fields.values()))
        self.gaps, self._fields = usage.gaps, usage.fields
        self._named: dict[tuple[str, str], list[Use]] = {}
        self._led_to: dict[tuple[str, str], list[Use]] = {}
        by_name: dict[tuple[Provider, str], list[Use]] = {}
        for use in usage.uses:
            by_name.setdefault((use.provider, use.name), []).append(use)
        for api, names in known.items():
            self._index(api, names, by_name)
        others = {use.provider.apis: use.place for use in reversed(usage.uses)}
        self.gaps += [
            Gap(place, f"{apis[0]} is used, and is not among the libraries that are compared")
            for apis, place in others.items()
            if not known.keys() & set(apis)
        ]

    def _index(
        self, api: str, known: set[str], by_name: Mapping[tuple[Provider, str], list[Use]]
    ) -> None:
        before = _names(self._old[api])
        for (provider, spelling), uses in by_name.items():
            if api not in provider.apis:
                continue
            if name := provider.c_name(spelling, known):
                self._named.setdefault((api, name), []).extend(uses)
                for inner in reached(self._new[api], [name]).declarations if name in before else ():
                    self._led_to.setdefault((api, inner), []).extend(uses)
            elif provider.respells and provider.may_be_cudas(spelling):
                self.gaps += [Gap(use.place, f"{spelling} has no match in C") for use in uses]

    def as_used(self, api: str, change: Change) -> tuple[Change, list[Spelt]]:
        """The change as it is for this code, and the places that it breaks or else concerns."""
        index = self._led_to if change.kind in _INHERITED else self._named
        uses = index.get((api, change.name), [])
        spared = {
            each for each in {use.provider for use in uses} if self._spares(api, change, each)
        }
        broken = {(use.place, use.name) for use in uses if use.provider not in spared}
        if spared and change.kind == "layout":
            lost = self._lost_fields[api, change.name]
            broken |= {(place, name) for name in lost for place in self._fields.get(name, [])}
        if change.kind == "moved" and (symbol := self._new[api].follow(change.name)):
            # cuda-bindings drops `cuMemAdvise_v2` once `cuMemAdvise` means that symbol.
            spelt = self._named.get((api, symbol.name), []) if symbol.name != change.name else []
            broken |= {(u.place, u.name) for u in spelt if u.provider.kind == "cuda-bindings"}
        if change.breaks and broken:
            return change, sorted(broken)
        return replace(change, breaks=False), sorted({(use.place, use.name) for use in uses})

    def _spares(self, api: str, change: Change, provider: Provider) -> bool:
        """Whether code that goes through these bindings runs as before."""
        old, new = self._old[api], self._new[api]
        if provider.kind == "cuda-bindings":
            # It is compiled against the new headers, so only what shows in Python can break.
            if change.kind in ("signature", "moved"):
                return called_alike(change.name, old, new)
            return change.kind != "removed"
        is_driver = any(each.name == api and each.library.with_driver for each in all_described())
        if not (provider.calls_symbols and is_driver):
            return False
        # A driver keeps `cuCtxCreate_v2` after its header has moved on to `cuCtxCreate_v4`.
        if change.kind == "removed":
            return isinstance(new.follow(re.sub(r"_v\d+$", "", change.name)), Function)
        # The code may still reach the new symbol, by cuGetProcAddress or by trying each suffix.
        return change.kind == "moved" and called_alike(change.name, old, new)


def _names(header: Header) -> set[str]:
    return {*header.declarations, *header.enumerators()}

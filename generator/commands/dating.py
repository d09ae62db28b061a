"""Which release of a library each name in some code needs."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..apis import NEWEST, all_described
from ..model.declarations import unrevised
from ..model.description import matches
from ..model.expressions import spoken_of
from .catalog import Catalog, catalogs
from .usage import Gap, Place, Usage, Use
from .usage.providers import installed_providers

HISTORY_FILE = Path(__file__).with_name("added.toml")
# For each library, the names that each CUDA release added to its headers.
ADDED: dict[str, dict[str, list[str]]] = tomllib.loads(HISTORY_FILE.read_text(encoding="utf-8"))
# What the names of `cuda_ctypes` itself need. Any NVRTC will do.
_OBJECTS = {"Device": ("driver", "11.8"), "compile": ("nvrtc", ""), "link": ("nvjitlink", "12.3")}


def as_numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split("."))) if version else ()


@dataclass(frozen=True)
class Date:
    version: str  # the oldest release known to work. Empty if the library's headers name none
    or_older: bool = False  # nothing is known of older releases, which may work too

    @property
    def order(self) -> tuple[tuple[int, ...], bool]:
        return as_numbers(self.version), not self.or_older


@dataclass(frozen=True)
class Need:
    api: str
    date: Date
    name: str  # as the code spells it
    symbol: str  # the one that the name calls. Empty if it is no function
    place: Place
    # Why it does not decide the version, if it does not: "optional" or "constant".
    excuse: str = ""


class Dating:
    def __init__(self, usage: Usage) -> None:
        self.needs: list[Need] = []
        self.gaps = list(usage.gaps)
        self.titles = {api.name: api.title for api in all_described()}
        self.majors: dict[str, set[str]] = {}  # for each library, the only majors that will do
        by_files: dict[tuple[tuple[Path, ...], bool], list[Use]] = {}
        for use in usage.uses:
            by_files.setdefault((use.provider.files, use.provider.calls_symbols), []).append(use)
        found = {use for (files, _), uses in by_files.items() for use in self._date(files, uses)}
        # A name may have two providers, as after two `import *`. It is enough that one knows it.
        understood = {(use.place, use.name) for use in found}
        self.gaps += [
            Gap(use.place, f"{use.name} is not in the bindings")
            for use in usage.uses
            if (use.place, use.name) not in understood and use.provider.may_be_cudas(use.name)
        ]
        for name, (api, version) in _OBJECTS.items():
            date = Date(version) if version else Date(next(iter(ADDED[api])), or_older=True)
            self.needs += [Need(api, date, name, "", each) for each in usage.objects.get(name, [])]
        self.needs += list(self._of_the_driver())
        # A constant's name alone, with no call and no bindings, shows no use of its library.
        used = {need.api for need in self.needs if need.excuse != "constant"}
        used.update(*(use.provider.apis for use in usage.uses if use.provider.kind != "ctypes"))
        self.needs = [need for need in self.needs if need.api in used]

    def _date(self, files: Sequence[Path], uses: list[Use]) -> list[Use]:
        """Notes what the uses of one set of bindings need. Returns those whose name is known."""
        choices = [{name: c for c in reversed(catalogs(f)) for name in c.names} for f in files]
        known = set[str]().union(*choices)
        names = {use: name for use in uses if (name := use.provider.c_name(use.name, known))}
        # Importing a function needs no library, so an import counts only if nothing calls it.
        called = {name for use, name in names.items() if not use.is_import}
        counted = {u: name for u, name in names.items() if not u.is_import or name not in called}
        # pynvml and CDLL users define their own types and constants: only calls limit the major.
        pinning = {
            use
            for use, name in counted.items()
            if not use.provider.calls_symbols
            or any(each[name].is_function(name) for each in choices if name in each)
        }
        required = {counted[use] for use in pinning if not use.is_optional}
        fitting = [choice for choice in choices if required <= choice.keys()]
        for use, name in counted.items():
            oldest = next(choice for choice in choices if name in choice)
            catalog = next(choice for choice in (*fitting, oldest) if name in choice)[name]
            self.titles.setdefault(catalog.api, catalog.title)
            self.needs += _needs_of(use, name, catalog, oldest[name].major * (use in pinning))
            if use not in pinning:
                continue
            if name not in choices[-1] and not fitting and not use.provider.calls_symbols:
                reason = f"{name} is gone from the major that other names in the code need"
                self.gaps.append(Gap(use.place, reason))
            if catalog.major and not use.is_optional:
                majors = {choice[name].major for choice in choices if name in choice}
                self.majors[catalog.api] = self.majors.get(catalog.api, majors) & majors
        return list(names)

    def _of_the_driver(self) -> Iterator[Need]:
        """Each runtime call also needs the driver of its release, any part of which it may use."""
        for api in all_described():
            if api.shipped == "pinned":
                own = [need for need in self.needs if need.api == api.name and need.symbol]
                yield from (replace(need, api=each) for need in own for each in api.library.opens)


def _needs_of(use: Use, name: str, catalog: Catalog, major: str) -> Iterator[Need]:
    """`major` is the oldest whose bindings have the name, where the major matters."""
    floor = [Date(f"{major}.0")] if major else []
    excuse, target = "optional" if use.is_optional else "", catalog.follow(name)
    if target not in catalog.functions:
        yield from (Need(catalog.api, each, use.name, "", use.place, excuse) for each in floor)
        if added := _release_that_added(target, catalog):
            yield Need(catalog.api, Date(added), use.name, "", use.place, "constant")
        return
    for symbol in (target, *(_also_called(target, catalog) if use.provider.is_checked else ())):
        date = max([date_of(symbol, catalog), *floor], key=lambda each: each.order)
        yield Need(catalog.api, date, use.name, symbol, use.place, excuse)


def date_of(symbol: str, catalog: Catalog) -> Date:
    """The later of the header's date and added.toml's, because the header's may be too early."""
    told = [catalog.functions[symbol], _release_that_added(symbol, catalog)]
    if any(told):
        return Date(max(told, key=as_numbers))
    if catalog.api in ADDED and _is_shipped(symbol, catalog.api):
        return Date(next(iter(ADDED[catalog.api])), or_older=True)
    return Date(catalog.release, or_older=True)


def _release_that_added(name: str, catalog: Catalog) -> str:
    """The last release that added the name, since a name may go and come back."""
    history = ADDED.get(catalog.api, {})
    limit = as_numbers(catalog.release or NEWEST)  # NVML's header, for one, names no release
    so_far = (each for each in history if as_numbers(each) <= limit)
    return max((each for each in so_far if name in history[each]), key=as_numbers, default="")


def _is_shipped(symbol: str, api: str) -> bool:
    """A symbol that is not shipped comes from a release that is newer than the history."""
    files = {f for p in installed_providers().values() if p.apis == (api,) for f in p.files}
    return any(symbol in each.functions for file in files for each in catalogs(file))


def _also_called(symbol: str, catalog: Catalog) -> list[str]:
    """The functions that a checked call asks first, as for the length of an array."""
    entries = (
        entry
        for api in all_described()
        if api.name == catalog.api
        for globs, entry in api.roles.items()
        if matches(unrevised(symbol), globs)
    )
    words = {word for entry in entries for role in entry.values() for word in spoken_of(role)}
    return sorted({catalog.follow(word) for word in words} & catalog.functions.keys())

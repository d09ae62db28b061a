"""Telling the user what the bindings leave out, or leave as it is in C."""

import shlex
import sys
from collections.abc import Iterable, Mapping

from ..apis import all_described
from ..errors import BindgenError
from ..model.bindings import Bindings
from ..model.declarations import Header, Record, Typedef
from ..model.roles import Plan
from ..model.selection import all_names, dependents, globs_for, reached
from ..roles import unused_entries


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def report(
    all_bindings: list[Bindings], planned: Mapping[str, list[Plan]], *, verbose: bool = False
) -> None:
    """Prints what is left out or left as in C. Raises if a type or a function cannot be bound."""
    headers = [header for bindings in all_bindings for header in bindings.headers]
    omissions = dict.fromkeys(each for header in headers for each in header.omissions)
    if fatal := [omission for omission in omissions if omission.fatal]:
        listed = "".join(f"\n  {omission}" for omission in fatal)
        advice = _how_to_exclude({omission.name for omission in fatal}, headers)
        raise BindgenError(f"these cannot be bound:{listed}\n{advice}")
    for header in (bindings.header for bindings in all_bindings):
        for omission in header.omissions:
            if verbose or not omission.minor:
                _say(f"Left out {omission}")
    for api in (bindings.api for bindings in all_bindings):
        doubtful = [plan for plan in planned.get(api.name, []) if plan.doubtful]
        if api.source or verbose:
            for plan in doubtful:
                function = plan.function
                _say(f"As in C {function.position}: {function.name}: {', '.join(plan.doubtful)}")
        elif doubtful:  # without a description, nearly every pointer is doubtful
            count = f"{len(doubtful)} function{'s' * (len(doubtful) > 1)}"
            _say(f"As in C: parameters of {count}; --verbose lists them")


def _how_to_exclude(names: set[str], headers: list[Header]) -> str:
    """What needs one of the names must be excluded too, or it would bring that name back."""
    lost = {name for header in headers for name in dependents(header, names)}
    spared: set[str] = set()  # all but the types that nothing else needs
    for header in headers:
        types = (n for n, each in header.declarations.items() if isinstance(each, Record | Typedef))
        wanted = set(all_names(header)).difference(types, lost)
        spared.update(all_names(reached(header, wanted)))
    options = " ".join(f"--exclude {shlex.quote(glob)}" for glob in globs_for(lost, spared))
    return f"To get past them, add: {options}"


def report_kept(header: Header, excluded: Iterable[str]) -> None:
    """Report the excluded names that had to stay. A glob's matches are not listed."""
    for found in filter(None, map(header.declarations.get, dict.fromkeys(excluded))):
        _say(f"Kept {found.position}: {found.name}: it is excluded, but the bindings need it")


def report_renamed(all_bindings: list[Bindings], taken: set[str]) -> None:
    for header in (bindings.header for bindings in all_bindings):
        for name, found in {**header.declarations, **header.enumerators()}.items():
            if name in taken:
                _say(f"Renamed {found.position}: {name}: the bindings need that name; use {name}_")


def report_on_description(bindings: Bindings) -> None:
    """Reports unused entries, but not in our own descriptions, which serve many releases."""
    api = bindings.api
    if not api.source:
        for known in (each for each in all_described() if each.header == api.header):
            _say(f"{api.header} has a description: --api {known.name} gives its pointers roles")
    elif not api.is_ours:
        for entry in unused_entries(bindings):
            _say(f"Unused {api.source}: {entry}: no parameter has that name and a fitting type")

"""Telling the user what the bindings leave out, or leave as it is in C."""

import sys
from collections.abc import Mapping

from ..apis import all_described
from ..errors import BindgenError
from ..model.bindings import Bindings
from ..model.roles import Plan
from ..roles import unused_entries


def _say(line: str) -> None:
    print(line, file=sys.stderr)


def report(
    all_bindings: list[Bindings], planned: Mapping[str, list[Plan]], *, verbose: bool = False
) -> None:
    """A type or a function that is missing ends the run."""
    headers = [header for bindings in all_bindings for header in bindings.headers]
    omissions = dict.fromkeys(each for header in headers for each in header.omissions)
    if fatal := [f"\n  {omission}" for omission in omissions if omission.fatal]:
        raise BindgenError(f"these cannot be bound (--only can leave them out):{''.join(fatal)}")
    for header in (bindings.header for bindings in all_bindings):
        for omission in header.omissions:
            if verbose or not omission.minor:
                _say(f"Left out {omission}")
    for plan in (plan for plans in planned.values() for plan in plans if plan.doubtful):
        _say(f"As in C {plan.function.position}: {plan.function.name}: {', '.join(plan.doubtful)}")


def report_renamed(all_bindings: list[Bindings], taken: set[str]) -> None:
    for header in (bindings.header for bindings in all_bindings):
        for name, found in {**header.declarations, **header.enumerators()}.items():
            if name in taken:
                _say(f"Renamed {found.position}: {name}: the bindings need that name; use {name}_")


def report_on_description(bindings: Bindings) -> None:
    """Ours also serve other releases, and so have entries that fit nothing in this one."""
    api = bindings.api
    if not api.source:
        for known in (each for each in all_described() if each.header == api.header):
            _say(f"{api.header} has a description: --api {known.name} gives its pointers roles")
    elif not api.is_ours:
        for entry in unused_entries(bindings):
            _say(f"Unused {api.source}: {entry}: no parameter has that name and a fitting type")

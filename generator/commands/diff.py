"""The `diff` command."""

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from pathlib import Path

from ..errors import BindgenError
from ..headers.download import LATEST, RELEASE
from ..headers.locating import resolve_latest
from ..model.bindings import Located
from ..model.declarations import Header
from ..parse import read_api
from .changes import Change, changes
from .sources import Sources
from .usage.findings import gaps_as_json, gaps_as_text
from .usage.project import files_of
from .used_changes import Spelt, UsedChanges

FORMAT_VERSION = 1
# In the order of the report.
_HEADINGS = {
    "signature": "Symbols that kept their name and changed their signature",
    "size": "Structs that changed size",
    "layout": "Structs whose fields moved, changed or went",
    "alignment": "Structs that changed alignment",
    "moved": "Names that moved to another symbol",
    "type": "Names that stand for another type",
    "value": "Changed values",
    "removed": "Removed",
    "deprecated": "Deprecated",
    "prototype": "Prototypes that read differently and are called alike",
    "fields": "Structs with new fields that move no other",
    "added": "Added",
}


@dataclass(frozen=True)
class _Row:
    api: str
    change: Change
    uses: Sequence[Spelt] = ()


def diff(
    old: str, new: str, library: Sources, used_by: Sequence[Path], *, as_json: bool, verbose: bool
) -> int:
    """`library` says what to compare, and `old` and `new` where its headers are."""
    files = files_of(used_by)  # first, so that a wrong path fails before anything is downloaded
    sides = _locate(old, library), _locate(new, library)
    # A header that one side lacks, such as the profiler's, tells nothing about a change.
    on_both = set.intersection(*({p.name for each in side for p in each.paths} for side in sides))
    before, after = (_read(side, on_both) for side in sides)
    shared = [name for name in before if name in after]
    if not shared:
        raise BindgenError(f"{old} and {new} have no header in common")
    found = [_Row(name, each) for name in shared for each in changes(before[name], after[name])]
    gaps = None
    if used_by:
        used = UsedChanges(files, before, after, [(row.api, row.change) for row in found])
        gaps = used.gaps
        found = [_Row(row.api, *used.as_used(row.api, row.change)) for row in found]
        found = [row for row in found if row.uses]
    found.sort(key=lambda row: (not row.change.breaks, list(_HEADINGS).index(row.change.kind)))
    breaks = sum(row.change.breaks for row in found)
    if as_json:
        report = {"format_version": FORMAT_VERSION, "old": old, "new": new, "breaks": breaks}
        more = {} if gaps is None else {"not_followed": gaps_as_json(gaps)}
        print(json.dumps({**report, "changes": list(map(_as_json, found)), **more}, indent=2))
    else:
        print(f"{old} -> {new}: {breaks} breaks, {len(found) - breaks} other changes")
        for (broken, kind), rows in groupby(
            found, lambda row: (row.change.breaks, row.change.kind)
        ):
            print(f"\n{'BREAK: ' * broken}{_HEADINGS[kind]}", *map(_as_text, rows), sep="\n")
        for line in gaps_as_text(gaps or [], verbose=verbose):
            print(line)
    return int(bool(breaks))


def _locate(source: str, library: Sources) -> list[Located]:
    is_release = (RELEASE.fullmatch(source) or source == LATEST) and not Path(source).is_dir()
    release, includes = (resolve_latest(source), []) if is_release else (None, [Path(source)])
    return replace(library, release=release, includes=includes, installed=False).locate()


def _read(located: list[Located], names: set[str]) -> dict[str, Header]:
    all_bindings = [
        read_api(replace(each, paths=tuple(p for p in each.paths if p.name in names)), quick=True)
        for each in located
        if each.paths[0].name in names
    ]
    for bindings in all_bindings:
        for omission in (each for each in bindings.header.omissions if each.fatal):
            print(f"Not compared: {omission}", file=sys.stderr)
    return {bindings.api.name: bindings.header for bindings in all_bindings}


def _as_json(row: _Row) -> dict[str, object]:
    uses = [{**asdict(place), "name": name} for place, name in row.uses]
    return {"api": row.api, **asdict(row.change), **({"uses": uses} if uses else {})}


def _as_text(row: _Row) -> str:
    change = row.change
    lines = [f"  {row.api}: {change.name}"]
    if change.old is not None and len(f"{change.old}{change.new}") < 50:
        lines[0] += f": {change.old or 'nothing'} -> {change.new or 'nothing'}"
    elif change.old is not None:
        lines += [f"      was {change.old or 'nothing'}", f"      now {change.new or 'nothing'}"]
    if change.functions and not row.uses:
        lines.append(f"      reached by {', '.join(change.functions)}")
    return "\n".join(lines + [f"      {place}: {name}" for place, name in row.uses])

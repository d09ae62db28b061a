"""The `diff` command."""

import json
import sys
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from .changes import Change, changes
from .download import RELEASE
from .errors import BindgenError
from .model import Header
from .reading import read_api
from .sources import locate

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


def diff(old: str, new: str, header: str | None, *, as_json: bool) -> int:
    before, after = _read(old, header), _read(new, header)
    shared = [name for name in before if name in after]
    if not shared:
        raise BindgenError(f"{old} and {new} have no header in common")
    found = [(api, change) for api in shared for change in changes(before[api], after[api])]
    found.sort(key=lambda item: (not item[1].breaks, list(_HEADINGS).index(item[1].kind)))
    breaks = sum(change.breaks for _, change in found)
    if as_json:
        listed = [{"api": api, **asdict(change)} for api, change in found]
        report = {"format_version": FORMAT_VERSION, "old": old, "new": new, "breaks": breaks}
        print(json.dumps({**report, "changes": listed}, indent=2))
    else:
        print(f"{old} -> {new}: {breaks} breaks, {len(found) - breaks} other changes")
        for (broken, kind), group in groupby(found, lambda item: (item[1].breaks, item[1].kind)):
            print(f"\n{'BREAK: ' * broken}{_HEADINGS[kind]}")
            for api, change in group:
                print(_as_text(api, change))
    return int(bool(breaks))


def _read(source: str, header: str | None) -> dict[str, Header]:
    is_release = RELEASE.fullmatch(source) and not Path(source).is_dir()
    located = locate(source, [], header) if is_release else locate(None, [Path(source)], header)
    all_bindings = [read_api(each.api, each.path, each.folders, quick=True) for each in located]
    for bindings in all_bindings:
        for omission in (each for each in bindings.header.omissions if each.fatal):
            print(f"Not compared: {omission}", file=sys.stderr)
    return {bindings.api.name: bindings.header for bindings in all_bindings}


def _as_text(api: str, change: Change) -> str:
    lines = [f"  {api}: {change.name}"]
    if change.old is not None and len(f"{change.old}{change.new}") < 50:
        lines[0] += f": {change.old or 'nothing'} -> {change.new or 'nothing'}"
    elif change.old is not None:
        lines += [f"      was {change.old or 'nothing'}", f"      now {change.new or 'nothing'}"]
    lines += [f"      reached by {', '.join(change.functions)}"] * bool(change.functions)
    return "\n".join(lines)

"""The `needs` command."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from .dating import Date, Dating, Need, as_numbers
from .usage import Place, scan
from .usage.findings import gaps_as_json, gaps_as_text
from .usage.project import files_of

FORMAT_VERSION = 1
_MOST_LINES = 10  # The text shows this many names or places of a list. The JSON has them all.
_HEADINGS = {
    "optional": "Newer, and the code goes on without them",
    "constant": "Newer constants, which an older library refuses if it is given them",
}


@dataclass(frozen=True)
class _Reason:
    name: str
    symbol: str | None
    version: str | None
    uses: list[Place]


@dataclass(frozen=True)
class _Library:
    name: str
    title: str
    version: str | None
    or_older: bool
    majors: list[int] | None
    decided_by: list[_Reason]
    optional: list[_Reason]
    newer_constants: list[_Reason]


def needs(paths: Sequence[Path], *, as_json: bool, verbose: bool) -> int:
    dating = Dating(scan(files_of(paths)))
    used = {need.api for need in dating.needs}
    apis = sorted(used, key=lambda api: (api != "driver", api))
    libraries = [_library(api, dating) for api in apis]
    if as_json:
        report = {"format_version": FORMAT_VERSION, "libraries": list(map(asdict, libraries))}
        print(json.dumps({**report, "not_followed": gaps_as_json(dating.gaps)}, indent=2))
    else:
        blocks = ["\n".join(_as_text(library)) for library in libraries]
        print(
            "\n\n".join(blocks) or "No call of a CUDA library was found.",
            *gaps_as_text(dating.gaps, verbose=verbose),
            sep="\n",
        )
    return 0


def _library(api: str, dating: Dating) -> _Library:
    own = [need for need in dating.needs if need.api == api]
    firm = [need for need in own if not need.excuse]
    date = max((need.date for need in firm), key=lambda each: each.order, default=Date("", True))
    newer = [need for need in own if as_numbers(need.date.version) > as_numbers(date.version)]
    return _Library(
        api,
        dating.titles[api],
        date.version or None,
        date.or_older,
        sorted(map(int, dating.majors[api])) if api in dating.majors else None,
        _reasons(need for need in firm if need.date == date),
        _reasons(need for need in newer if need.excuse == "optional"),
        _reasons(need for need in newer if need.excuse == "constant"),
    )


def _reasons(found: Iterable[Need]) -> list[_Reason]:
    places: dict[tuple[str, str, str], set[Place]] = {}
    for need in found:
        places.setdefault((need.name, need.symbol, need.date.version), set()).add(need.place)
    calls_first = sorted(places, key=lambda key: (not key[1], key))
    return [
        _Reason(key[0], key[1] or None, key[2] or None, sorted(places[key])) for key in calls_first
    ]


def _as_text(library: _Library) -> Iterator[str]:
    line = f"{library.title}: {library.version} or later" if library.version else library.title
    if library.majors is not None:
        majors = " or ".join(map(str, library.majors))
        line += f", of major {majors}" if majors else ", but no one major has all that is used"
    yield line + " (an older one may do)" * (library.or_older and bool(library.version))
    yield from _listed(library.decided_by, with_version=False)
    for key, reasons in (("optional", library.optional), ("constant", library.newer_constants)):
        yield from [f"  {_HEADINGS[key]}:"] * bool(reasons)
        yield from (f"  {line}" for line in _listed(reasons, with_version=True))


def _listed(reasons: list[_Reason], *, with_version: bool) -> Iterator[str]:
    for reason in reasons[:_MOST_LINES]:
        notes = [f"calls {reason.symbol}"] if reason.symbol not in (None, reason.name) else []
        notes += [reason.version] if with_version and reason.version else []
        places = [*map(str, reason.uses[:_MOST_LINES]), *_more(reason.uses)]
        name = f"{reason.name} ({', '.join(notes)})" if notes else reason.name
        yield f"  {name}: {', '.join(places)}"
    yield from (f"  {line}" for line in _more(reasons))


def _more(items: Sequence[object]) -> list[str]:
    return [f"and {len(items) - _MOST_LINES} more"] if len(items) > _MOST_LINES else []

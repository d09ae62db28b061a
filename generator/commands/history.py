"""Records which release added each function and enumerator. `scripts/history` runs it."""

import json
import sys
from pathlib import Path

from cuda_ctypes._support.files import write_whole

from ..apis import all_described
from ..errors import BindgenError
from ..headers.download import NoSuchWheel, wheel_headers
from ..headers.locating import locate_described
from ..model.bindings import Bindings
from ..model.description import Api, matches
from ..parse import read_api
from ..render.modules import MARK
from .dating import ADDED, HISTORY_FILE

RELEASES = (
    *("11.7", "11.8", "12.0", "12.1", "12.2", "12.3", "12.4", "12.5", "12.6", "12.8", "12.9"),
    *("13.0", "13.1", "13.2", "13.3", "13.4", "13.5"),
)


def history_of(api: Api) -> dict[str, list[str]]:
    """The names that each release has and the one before it lacks. The first has none."""
    added: dict[str, list[str]] = {}
    before: dict[str, str] = {}
    files: set[str] = set()
    for release in RELEASES:
        try:
            wheel_headers(api.headers.wheels[0], release)
        except NoSuchWheel as failure:
            if added:  # skipping this release would credit its names to the next one
                raise
            print(f"Skipped {api.name} {release}: {failure}", file=sys.stderr)
            continue
        located = locate_described(api, release, [], installed=False)
        names = _dated_names(read_api(located, quick=True))
        # A header's names are not new just because it had no wheel before, like the profiler's.
        new_files = {path.name for path in located.paths} - files
        new = (name for name in names.keys() - before if Path(names[name]).name not in new_files)
        added[release] = sorted(new) if added else []
        files |= new_files
        before = names
    return _corrected(added, api)


def _dated_names(bindings: Bindings) -> dict[str, str]:
    """Each name with its file. Statuses are left out, since code only compares with them."""
    header = bindings.header
    enumerators = header.enumerators().items() if bindings.api.shipped == "pinned" else ()
    names = {name: enum.position.file for name, enum in enumerators if enum.name != bindings.status}
    functions = (each for each in header.functions() if not each.name.startswith("_"))
    return names | {each.name: each.position.file for each in functions}


def _corrected(added: dict[str, list[str]], api: Api) -> dict[str, list[str]]:
    """Applies the description's `[added]`, for names exported before a header declared them."""
    corrected: dict[str, list[str]] = {release: [] for release in added}
    for release, names in added.items():
        for name in names:
            told = (each for globs, each in api.added.items() if matches(name, globs))
            corrected[next(told, release)].append(name)
    return corrected


def _as_toml(histories: dict[str, dict[str, list[str]]]) -> str:
    lines = [
        f"{MARK}. Do not edit; to regenerate, run: scripts/history",
        "# For each library, the names that each CUDA release added to its headers.",
    ]
    for api, history in histories.items():
        lines += ["", f"[{api}]"]
        lines += [f'"{each}" = {json.dumps(names, indent=2)}' for each, names in history.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    try:
        dated = [api for api in all_described() if api.shipped and not api.headers.wheel_version]
        anew = sys.argv[1:] or [api.name for api in dated]
        if unknown := {*anew} - {api.name for api in dated}:
            raise BindgenError(f"there is no history of {', '.join(sorted(unknown))}")
        kept = {name: history for name, history in ADDED.items() if name not in anew}
        text = _as_toml({api.name: kept.get(api.name) or history_of(api) for api in dated})
        write_whole(str(HISTORY_FILE), text.encode())
    except BindgenError as error:
        sys.exit(str(error))

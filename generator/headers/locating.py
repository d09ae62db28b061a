"""From what a user names (a release, folders, a header, a description) to headers on disk."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath
from types import MappingProxyType

from ..apis import NEWEST, all_described, described, pinned
from ..errors import BindgenError
from ..model.bindings import Located
from ..model.description import Api
from .download import LATEST, NoSuchWheel, latest_version, minor_of, wheel_headers
from .folders import find_header, include_folders, installed_folder, release_in

STAND_INS = Path(__file__).parent / "stand_ins"
Chosen = Mapping[str, str]  # the version of each wheel that the user has named
_NONE_CHOSEN: Chosen = MappingProxyType({})


def locate_release(
    release: str | None,
    includes: Sequence[Path],
    apis: Sequence[Api],
    chosen: Chosen = _NONE_CHOSEN,
) -> list[Located]:
    """Find the headers of a CUDA release's libraries, and skip those that are not there."""
    folders = _named_folders(release, includes)
    if release:
        folders += [_wheel(api.headers.wheels[0], release, chosen) for api in apis]
        others = dict.fromkeys(wheel for api in apis for wheel in api.headers.wheels[1:])
        folders += [folder for wheel in others for folder in _if_there(wheel, release, chosen)]
    where = " or ".join(map(str, includes or dict.fromkeys(folders)))
    paths = {api: find_header(api.header, folders) for api in apis}
    if not any(paths.values()):
        raise BindgenError(f"no {' or '.join(api.header for api in apis)} in {where}")
    for api in (api for api, path in paths.items() if not path):
        print(f"Skipped {api.name}: {api.header} is not in {where}", file=sys.stderr)
    return [_located(api, path, folders, release) for api, path in paths.items() if path]


def locate_headers(
    api: Api, headers: Sequence[str], release: str | None, includes: Sequence[Path]
) -> Located:
    """Finds headers that have no description. A missing one is an error."""
    folders = _named_folders(release, includes)
    paths = []
    for header in headers:
        path = find_header(header, [*folders, Path()])
        if path is None:
            where = " or ".join(map(str, includes or folders)) or "the current folder"
            raise BindgenError(f"{header} is not in {where}")
        paths.append(path)
    return replace(_located(api, paths[0], folders, release), paths=tuple(paths))


def locate_described(
    api: Api,
    release: str | None,
    includes: Sequence[Path],
    chosen: Chosen = _NONE_CHOSEN,
    *,
    installed: bool = True,
) -> Located:
    """Looks in the named folders, then the release's wheels, then beside the installed library."""
    folders = _named_folders(release, includes)
    if release and (api.shipped == "pinned" or not find_header(api.header, folders)):
        folders += _wheel_folders(api, release, chosen) if api.shipped else []
    if installed and not find_header(api.header, folders) and (found := installed_folder(api)):
        # Before CUDA 13, each wheel has a folder of its own.
        is_wheel = found.parent.parent.name == "nvidia"
        folders += [found, *sorted(found.parents[1].glob("*/include") if is_wheel else [])]
    path = find_header(api.header, folders)
    if path is None:
        places = [
            *(f"in {each}" for each in includes),
            *["beside an installed library"] * installed,
        ]
        where = " or ".join(places) or f"in the wheels of CUDA {release}"
        advice = f"Install {api.library.install.replace(' {}', '')}, or use --include DIR"
        raise BindgenError(f"{api.header} is not {where}. {advice}")
    for needed in map(described, api.headers.needs):
        if not find_header(needed.header, folders):
            folders += locate_described(
                needed, release, includes, chosen, installed=installed
            ).folders
    if api.stands_on_cuda and not release_in(folders):
        # The library's header includes CUDA's, which its own wheel does not bring.
        folders += _named_folders(NEWEST, [])
    return _located(api, path, folders, release)


def main_wheel() -> str:
    """The wheel with cuda.h, which any header may include. `--cuda X.Y.Z` is its version."""
    return pinned()[0].headers.wheels[0]


def resolve_latest(release: str | None) -> str | None:
    """Turns "latest" into the exact version that it means today."""
    if release == LATEST:
        release = latest_version(main_wheel())
        print(f"The latest CUDA is {release}", file=sys.stderr)
    return release


def _named_folders(release: str | None, includes: Sequence[Path]) -> list[Path]:
    folders = [folder for root in includes for folder in include_folders(root)]
    return [*folders, wheel_headers(main_wheel(), release)] if release else folders


def _wheel_folders(api: Api, release: str, chosen: Chosen) -> list[Path]:
    main, *others = api.headers.wheels
    folders = [_wheel(main, api.headers.wheel_version or release, chosen)]
    return folders + [folder for wheel in others for folder in _if_there(wheel, release, chosen)]


def _wheel(project: str, version: str, chosen: Chosen) -> Path:
    """A wheel's headers. Patch numbers differ by project, so the newest patch is the fallback."""
    return wheel_headers(project, chosen.get(project, version), or_newest=project not in chosen)


def _if_there(project: str, release: str, chosen: Chosen) -> list[Path]:
    """A project's wheel in a list, which is empty if this release has no such wheel."""
    try:
        return [_wheel(project, release, chosen)]
    except NoSuchWheel as failure:
        if project in chosen:
            raise
        print(f"Skipped the headers of {project}: {failure}", file=sys.stderr)
        return []


def _located(api: Api, path: Path, folders: Sequence[Path], release: str | None) -> Located:
    folders = list(dict.fromkeys(folders))
    near = [path.parent, *folders, *[STAND_INS / "additions"] * api.is_ours]
    others = (find_header(name, near) for name in api.headers.files[1:])
    # A described library's bindings are the same whichever graphics headers a machine has.
    graphics = (STAND_INS / "graphics",)
    first, last = (graphics, ()) if api.is_ours else ((), graphics)
    paths = (path, *(each for each in others if each and not _stands_in(each, first)))
    stand_ins = (STAND_INS / "system", STAND_INS / "cuda", *first)
    release = release_in(folders) or (minor_of(release) if release else "")
    return Located(api, paths, tuple(folders), stand_ins, last, _foreign_files(api), release)


def _stands_in(path: Path, folders: Sequence[Path]) -> bool:
    return any((folder / path.parent.name / path.name).is_file() for folder in folders)


def _foreign_files(api: Api) -> frozenset[str]:
    """When a header includes one of these, what that declares belongs to another library."""
    own = {PurePath(name).name for name in (*api.headers.files, *api.headers.parts)}
    others = (each for each in all_described() if each.header != PurePath(api.header).name)
    names = {name for each in others for name in (each.header, *each.headers.parts)}
    return frozenset(names - own)

"""Finding headers in the folders that a user names, and beside an installed library."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cuda_ctypes._support.search import toolkit_folders

from ..apis import pinned
from ..errors import BindgenError
from ..model.declarations import release_of
from ..model.description import Api

# Where the headers lie in a toolkit, a conda environment, and unpacked wheels.
_INSIDE = ("include", "targets/*/include", "Library/include", "nvidia/*/include", "*/include")


def include_folders(root: Path) -> list[Path]:
    if not root.is_dir():
        raise BindgenError(
            f"{root} is not a folder" if root.exists() else f"no such folder: {root}"
        )
    for pattern in _INSIDE:
        inside = sorted(folder for folder in root.glob(pattern) if folder.is_dir())
        if inside:
            _refuse_several_releases(inside)
            return [root, *inside, *filter(Path.is_dir, [root / "nvvm/include"])]
    return [root]


def _refuse_several_releases(folders: list[Path]) -> None:
    releases = {release: folder for folder in folders if (release := release_in([folder]))}
    if len(releases) > 1:
        choices = ", ".join(f"{folder} ({release})" for release, folder in releases.items())
        raise BindgenError(f"several CUDA releases are there; name one of {choices}")


def installed_folder(api: Api) -> Path | None:
    """The first folder with the library's header, in the order that the loader would search."""
    named = Path(os.environ.get(api.variable) or "")
    libraries = [named.parent, named.resolve().parent] if named.is_file() else []
    libraries += map(Path, filter(None, toolkit_folders(api.library.folders, api.library.package)))
    libraries += [Path(each) for each in os.environ.get("LD_LIBRARY_PATH", "").split(":") if each]
    # `include` is one folder up from lib, and two from bin/x64 or lib/x86_64-linux-gnu.
    roots = [root for each in libraries for root in each.absolute().parents[:2]]
    header = find_header(api.header, [root / "include" for root in (*roots, Path("/usr"))])
    return header.parent if header else None


def find_header(name: str, folders: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def release_in(folders: Sequence[Path]) -> str:
    """The CUDA release of these headers, such as "12.9". Empty if none of them tells."""
    for api in pinned():
        if api.headers.version_macro and (path := find_header(api.header, folders)):
            pattern = rf"#\s*define\s+{api.headers.version_macro}\s+(\d+)".encode()
            if match := re.search(pattern, path.read_bytes()):
                return release_of(int(match[1]))
    return ""

"""Finding headers in the folders that a user names."""

import re
from collections.abc import Sequence
from pathlib import Path

from .apis import APIS
from .errors import BindgenError

# A toolkit's root, a conda environment, and unpacked wheels.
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
            return [root, *inside]
    return [root]


def _refuse_several_releases(folders: list[Path]) -> None:
    releases = {release: folder for folder in folders if (release := release_in([folder]))}
    if len(releases) > 1:
        choices = ", ".join(f"{folder} ({release})" for release, folder in releases.items())
        raise BindgenError(f"several CUDA releases are there; name one of {choices}")


def find_header(name: str, folders: Sequence[Path]) -> Path | None:
    return next((folder / name for folder in folders if (folder / name).is_file()), None)


def release_in(folders: Sequence[Path]) -> str:
    """The CUDA release of these headers, such as "12.9". Empty if none of them tells."""
    for api in APIS:
        if api.version_macro and (path := find_header(api.header, folders)):
            pattern = rf"#\s*define\s+{api.version_macro}\s+(\d+)".encode()
            if match := re.search(pattern, path.read_bytes()):
                return release_of(int(match[1]))
    return ""


def release_of(version: int) -> str:
    return f"{version // 1000}.{version % 1000 // 10}"

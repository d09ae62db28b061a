"""Which of our own short headers takes the place of one that is included."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path


@functools.cache
def _without_comments(file: Path) -> str:
    return re.sub("#.*", "", file.read_text()) if file.is_file() else ""


@functools.cache
def _listed_in(listed: Path) -> re.Pattern[str]:
    return re.compile("|".join(_without_comments(listed).split()) or "(?!)")


def stand_in_for(wanted: str, folders: Sequence[Path]) -> tuple[Path, str] | None:
    """The stand-in for the header `wanted`, if any: its path, and its name inside its folder."""
    for folder in folders if ".." not in wanted and not Path(wanted).is_absolute() else []:
        name = "posix.h" if _listed_in(folder / "headers.txt").fullmatch(wanted) else wanted
        if (folder / name).is_file():
            return folder / name, name
    return None


def is_lacking_on_windows(wanted: str, folders: Sequence[Path]) -> bool:
    return any(_listed_in(each / "not-on-windows.txt").fullmatch(wanted) for each in folders)


def parts_of(wanted: str, folder: Path) -> list[str]:
    """The stand-ins that a system header brings, besides the one that takes its place."""
    lines = (line.split() for line in _without_comments(folder / "also.txt").splitlines() if line)
    return [name for name, headers in lines if re.fullmatch(headers, wanted)]


def is_gccs_feature(name: str, folders: Sequence[Path]) -> bool:
    return any(_listed_in(each / "features.txt").fullmatch(name) for each in folders)


def may_be_the_systems(macro: str, folders: Sequence[Path]) -> bool:
    return any(_listed_in(each / "unknown-macros.txt").fullmatch(macro) for each in folders)

"""Which of our own short headers takes the place of one that is included."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path


@functools.cache
def _listed_in(listed: Path) -> re.Pattern[str]:
    words = re.sub("#.*", "", listed.read_text()).split() if listed.is_file() else ["(?!)"]
    return re.compile("|".join(words))


def stand_in_for(wanted: str, folders: Sequence[Path]) -> tuple[Path, str] | None:
    """The file, and its name inside its folder."""
    for folder in folders if ".." not in wanted and not Path(wanted).is_absolute() else []:
        name = "posix.h" if _listed_in(folder / "headers.txt").fullmatch(wanted) else wanted
        if (folder / name).is_file():
            return folder / name, name
    return None


def is_lacking_on_windows(wanted: str, folders: Sequence[Path]) -> bool:
    return any(_listed_in(each / "not-on-windows.txt").fullmatch(wanted) for each in folders)

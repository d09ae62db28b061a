"""Where the cache is. What is read from it runs on the GPU, so nobody else may write there."""

from __future__ import annotations

import os
import stat
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    Cache = bool | str | os.PathLike[str] | None

VARIABLE = "CUDA_CTYPES_CACHE"
_OFF = ("0", "off", "false", "no")


def home_of(cache: Cache) -> str | None:
    """The folder for a `cache` argument, which may not exist yet."""
    if isinstance(cache, (str, os.PathLike)):
        if not os.fspath(cache):
            raise ValueError("cache must name a folder; pass False for no cache")
        return os.path.abspath(os.path.expanduser(cache))
    if cache is not None and not isinstance(cache, bool):
        raise TypeError(f"cache must be a folder, True or False, not {type(cache).__name__}")
    named = os.environ.get(VARIABLE, "")
    if cache is False or named.lower() in _OFF:
        return None
    if named:
        return home_of(named)
    base = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser(os.path.join("~", ".cache"))
    return os.path.join(base, "cuda-ctypes") if os.path.isabs(base) else None


def is_private(status: os.stat_result) -> bool:
    if sys.platform == "win32":  # where the folder's access list decides
        return True
    return status.st_uid == os.geteuid() and not status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)


def private_folder(home: str | None, name: str) -> str | None:
    """A folder in the cache, made if need be. None where it cannot be had or trusted."""
    if home is None:
        return None
    folder = os.path.join(home, name)
    try:
        if not os.path.isdir(folder):
            os.makedirs(home, 0o700, exist_ok=True)
            os.makedirs(folder, 0o700, exist_ok=True)
        mode = os.stat(home).st_mode if sys.platform != "win32" else 0
        can_be_swapped = mode & stat.S_IWOTH and not mode & stat.S_ISVTX
        return folder if is_private(os.lstat(folder)) and not can_be_swapped else None
    except OSError:
        return None

"""Telling whether the files that a compilation read, or looked for in vain, are as they were."""

from __future__ import annotations

import os
import stat
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    Stamp = tuple[int, ...]

ABSENT: Stamp = ()
FOLDER: Stamp = (0,)
# A file system's clock may tick as seldom as every two seconds.
_SETTLED_NANOSECONDS = 3 * 10**9
_TICK_NANOSECONDS = 10**7  # a tick of the operating system's coarse clock


def digest(data: bytes) -> bytes:
    import hashlib  # takes 3 ms, and a cache hit seldom needs it

    return hashlib.blake2b(data, digest_size=20).digest()


def stamp_of(path: str) -> Stamp:
    """A file's times, size and inode. The ctime moves even if a tool restores the mtime."""
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ABSENT
    if not stat.S_ISREG(status.st_mode):
        return FOLDER if stat.S_ISDIR(status.st_mode) else (status.st_mode,)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


def is_file(stamp: Stamp) -> bool:
    return len(stamp) > 1


def changed_since(stamp: Stamp, nanoseconds: int) -> bool:
    return stamp[0 if os.name == "nt" else 1] > nanoseconds - _TICK_NANOSECONDS


def could_change_unseen(stamp: Stamp) -> bool:
    """Whether a write could keep this stamp: within one tick, or on Windows with no change time."""
    return os.name == "nt" or max(stamp[:2]) > time.time_ns() - _SETTLED_NANOSECONDS


def are_current(stamps: dict[str, Stamp], digests: dict[str, bytes]) -> bool:
    if list(map(stamp_of, stamps)) != list(stamps.values()):
        return False
    try:
        for path, known in digests.items():
            with open(path, "rb") as file:
                if digest(file.read()) != known:
                    return False
    except OSError:
        return False
    return True

"""Headers that have to be put on disk first: NVRTC's bundle, and the short ones of our own."""

from __future__ import annotations

import atexit
import ctypes
import os
from contextlib import suppress

from ..cu13 import nvrtc as declarations
from .folders import private_folder
from .stamps import digest, stamp_of
from .system_headers import FIRST, LAST

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .compilers import Nvrtc
    from .stamps import Stamp

_PREFIX = "cuda-ctypes-"
_SEAL = ".seal"  # a file that is written last, with a digest of the sizes and times of all others
_MOST_KEPT = 6
_scratch: dict[int, str] = {}  # temporary folders by pid: a child must not remove its parent's


def own_headers(home: str | None) -> str | None:
    """The folder of our own headers, in `first` and `last`. None if nothing can be written."""

    def fill(folder: str) -> None:
        for place, headers in (("first", FIRST), ("last", LAST)):
            for name, text in headers.items():
                os.makedirs(
                    os.path.dirname(path := os.path.join(folder, place, name)), exist_ok=True
                )
                with open(path, "wb") as file:
                    file.write(text.encode())

    return _unpacked(home, "system-" + digest(repr((FIRST, LAST)).encode()).hex()[:12], fill)


def has_bundle(nvrtc: Nvrtc) -> bool:
    if not nvrtc.has("nvrtcGetBundledHeadersInfo"):
        return False
    info = declarations.nvrtcBundledHeadersInfo()
    return not nvrtc.call("nvrtcGetBundledHeadersInfo", info, None) and bool(info.available)


def bundled_headers(home: str | None, nvrtc: Nvrtc) -> str | None:
    def fill(folder: str) -> None:
        if nvrtc.call("nvrtcInstallBundledHeaders", os.fsencode(folder), 0, ctypes.c_char_p()):
            raise OSError(f"cannot unpack into {folder}")

    if not has_bundle(nvrtc):
        return None
    # The sizes tell the patches of a release apart, and let copies of one patch share a folder.
    sizes = sorted({os.path.getsize(file) for file in [nvrtc.path, *nvrtc.builtins]})
    name = "nvrtc-{}.{}-".format(*nvrtc.version) + digest(repr(sizes).encode()).hex()[:12]
    return _unpacked(home, name, fill)


def edition(folder: str) -> Stamp:
    """A stamp that changes when the unpacked folder is discarded or made again."""
    return stamp_of(os.path.join(folder, _SEAL))


def discard_if_damaged(folder: str) -> None:
    before = edition(folder)
    with suppress(OSError), open(os.path.join(folder, _SEAL), "rb") as seal:
        if seal.read() == _seal_of(folder):
            return
    if before and edition(folder) == before:
        _discard(folder)


def _unpacked(home: str | None, name: str, fill: Callable[[str], None]) -> str | None:
    for in_cache in (True, False):
        with suppress(OSError):
            if parent := private_folder(home, "headers") if in_cache else _scratch_folder():
                folder = os.path.join(parent, _PREFIX + name)
                if not _is_sealed(folder):
                    _make(folder, fill)
                with suppress(OSError):
                    os.utime(folder)  # a trim removes the folders that were used longest ago
                return folder
    return None


def _is_sealed(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, _SEAL))


def _make(folder: str, fill: Callable[[str], None]) -> None:
    """Fill and seal a folder so that other processes see all of it or nothing."""
    os.mkdir(new := f"{folder}.{os.urandom(6).hex()}", 0o700)
    try:
        fill(new)
        with open(os.path.join(new, _SEAL), "wb") as seal:
            seal.write(_seal_of(new))
        if os.path.lexists(folder) and not _is_sealed(folder):
            _discard(folder)
        os.rename(new, folder)
    except OSError:
        if not _is_sealed(folder):  # or else another process got there first
            raise
    finally:
        _discard(new)
    with suppress(OSError), os.scandir(os.path.dirname(folder)) as entries:
        ours = [
            (each.stat().st_mtime, each.path) for each in entries if each.name.startswith(_PREFIX)
        ]
        # Another process may still be filling a folder with no seal, so that gets an hour.
        newest = max(ours)[0]
        ours = [each for each in ours if _is_sealed(each[1]) or each[0] < newest - 3600]
        for _, old in sorted(ours, reverse=True)[_MOST_KEPT:]:
            _discard(old)


def _seal_of(folder: str) -> bytes:
    files = []
    for parent, _, names in os.walk(folder):
        for name in set(names) - {_SEAL}:
            status = os.stat(path := os.path.join(parent, name))
            files.append((path[len(folder) :], status.st_size, status.st_mtime_ns))
    return digest(ascii(sorted(files)).encode())


def _discard(folder: str) -> None:
    import shutil  # which takes milliseconds, and is seldom needed

    with suppress(OSError):
        os.rename(folder, gone := f"{folder}.{os.urandom(6).hex()}")
        shutil.rmtree(gone, ignore_errors=True)


def _scratch_folder() -> str:
    process = os.getpid()
    if process not in _scratch:
        import tempfile  # which takes milliseconds, and is seldom needed

        folder = tempfile.mkdtemp(prefix=_PREFIX)
        atexit.register(lambda: _discard(folder) if os.getpid() == process else None)
        _scratch.setdefault(process, folder)
    return _scratch[process]

"""Writing generated files: all or none, and never over a file that somebody else wrote."""

import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from ..errors import BindgenError
from ..render.modules import MARK


def is_generated(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(MARK)) == MARK


def write_files(folder: Path, files: Mapping[str, str], outdated: Iterable[str] = ()) -> None:
    """Write the files, and remove each `outdated` one that only an earlier run wrote."""
    for path in (folder / name for name in files):
        if os.path.lexists(path) and not is_generated(path):
            raise BindgenError(f"{path} is in the way, and cuda-bindgen did not write it")
        for parent in path.parents:
            if parent.exists() and not parent.is_dir():
                raise BindgenError(f"{parent} is in the way: it is not a folder")
    stale = [folder / name for name in outdated if name not in files]
    with _signals_held():
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".cuda-bindgen-") as scratch:
            staged = {folder / name: Path(scratch, str(i)) for i, name in enumerate(files)}
            for stage, text in zip(staged.values(), files.values(), strict=True):
                stage.write_text(text, encoding="utf-8", newline="\n")
            _swap_in(staged, list(filter(is_generated, stale)), Path(scratch))


def differences(folder: Path, files: Mapping[str, str], outdated: Iterable[str]) -> Iterator[str]:
    """What `write_files` would change. The line ends that a checkout chose do not count."""
    for path, text in ((folder / name, text) for name, text in files.items()):
        if not path.is_file():
            yield f"{path}: missing"
        elif path.read_text(encoding="utf-8-sig", errors="replace") != text:
            yield f"{path}: differs"
    for path in (folder / name for name in outdated if name not in files):
        if is_generated(path):
            yield f"{path}: is no longer generated"


@contextmanager
def _signals_held() -> Iterator[None]:
    """Ctrl-C, `kill` and a closed terminal take effect once the files are whole."""
    names = ("SIGINT", "SIGTERM", "SIGHUP")
    in_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name) and in_main_thread]
    caught: list[int] = []
    handlers = {n: signal.signal(n, lambda number, _: caught.append(number)) for n in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        for number in caught[:1]:
            signal.raise_signal(number)


def _swap_in(staged: Mapping[Path, Path], stale: list[Path], scratch: Path) -> None:
    """Moves the staged files into place. After a failure, it puts every earlier file back."""
    earlier = [path for path in (*staged, *stale) if path.exists()]
    copies = {path: shutil.copy2(path, scratch / f"earlier-{i}") for i, path in enumerate(earlier)}
    try:
        for path, stage in staged.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            stage.replace(path)
        for path in stale:
            path.unlink()
    except BaseException:
        for path in staged.keys() - copies.keys():
            path.unlink(missing_ok=True)
        for path, copy in copies.items():
            Path(copy).replace(path)
        raise

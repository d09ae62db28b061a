"""The files that a compilation may read, or look for in vain.

NVRTC lists neither, and nvcc only the files that it read. So the compiler's search is redone here.
Conditions are not evaluated: every `#include` counts. That finds too many files, and never too few.
"""

from __future__ import annotations

import os
import threading
import time
from contextlib import contextmanager

from .directives import ALL, FIRST_FOUND, UNREAD, references_in
from .stamps import ABSENT, FOLDER, changed_since, could_change_unseen, digest, is_file, stamp_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from .directives import Reference
    from .request import Request
    from .stamps import Stamp

_MOST_REMEMBERED = 10_000
_remembered: dict[tuple[str, Stamp], list[Reference] | None] = {}


class Includes:
    """The `stamps` and `digests` of the files that a build depends on: of all, if `is_complete`.

    The constructor reads the user's files. For NVRTC, `finishing` adds CUDA's headers in `folders`,
    which may be a thousand. The files under `fixed` never change, so they get no stamps.
    For nvcc, `add_listed` adds the files that nvcc says it read.
    """

    def __init__(self, request: Request, folders: Sequence[str], fixed: Sequence[str]) -> None:
        self.stamps: dict[str, Stamp] = {}
        self.digests: dict[str, bytes] = {}
        self.users_names: set[str] = set()  # as `#include` names the user's own files
        self.users_texts = [request.source, *request.headers.values()]
        self._is_readable = _has_usual_search(request)
        self._with_macro_includes: list[str] = []
        self._given = set(request.headers)
        self._folders = [*request.include_folders, *folders]
        self._theirs = tuple(each + os.sep for each in folders)
        self._fixed = tuple(each + os.sep for each in fixed)
        self._known: dict[str, Stamp] = {}
        self._sought: set[tuple[str | None, str, str]] = set()
        self._queued: set[str] = set()
        self._users_files: list[str] = []
        self._their_files: list[str] = []
        options = [("", os.fsencode(option)) for option in request.options]
        for path, text in [(request.name, request.source), *request.headers.items(), *options]:
            self._follow(path, references_in(text))
        for name in request.pre_includes:
            for beside in ("", os.path.dirname(request.name)):
                self._seek(beside, name, FIRST_FOUND)
        while self._users_files:
            self._read(self._users_files.pop())
        self.names = {name for _, name, _ in self._sought}  # all that the user's files include
        self.quoted_names = {name for beside, name, _ in self._sought if beside is not None}

    @property
    def is_complete(self) -> bool:
        return self._is_readable and not self._with_macro_includes

    def add_listed(self, files: list[str] | None, began: int) -> None:
        """Add the files that a compiler has read since `began`. None if it could not list them."""
        before = set(self.stamps)
        self._is_readable &= files is not None and all(is_file(self._stamp(f)) for f in files)
        while self._with_macro_includes:
            # An `#include MACRO` named one of `files`. Stamp the paths that could hide it.
            beside = os.path.dirname(self._with_macro_includes.pop())
            for folder in (os.path.join(os.path.abspath(f), "") for f in [beside, *self._folders]):
                for file in map(os.path.abspath, files or []):
                    if file.startswith(folder):
                        self._seek(beside, file[len(folder) :], FIRST_FOUND)
            while self._users_files:
                self._read(self._users_files.pop())
        self._refuse_late_changes(before, began)

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """Read CUDA's headers on a second thread while the block runs NVRTC."""
        if not self._their_files or not self.is_complete:
            yield
            return
        began, before = time.time_ns(), set(self.stamps)
        thread = threading.Thread(target=self._finish, name="cuda_ctypes includes")
        try:
            thread.start()
        except RuntimeError:  # no thread is to be had
            self._finish()
            yield
            return
        try:
            yield
        finally:
            thread.join()
        self._refuse_late_changes(before, began)

    def _refuse_late_changes(self, before: set[str], began: int) -> None:
        late = [stamp for path, stamp in self.stamps.items() if path not in before]
        if any(is_file(stamp) and changed_since(stamp, began) for stamp in late):
            self._is_readable = False  # the compiler may have read the old text, and we the new

    def _finish(self) -> None:
        try:
            while self.is_complete and (files := self._users_files or self._their_files):
                self._read(files.pop())
        except BaseException:
            self._is_readable = False
            raise

    def _follow(self, path: str, references: list[Reference] | None) -> None:
        self._is_readable &= references is not None
        for name, is_quoted, reach in references or ():
            if name:
                self._seek(os.path.dirname(path) if is_quoted else None, name, reach)
            else:
                self._with_macro_includes.append(path)

    def _seek(self, beside: str | None, name: str, reach: str) -> None:
        if (beside, name, reach) in self._sought or (name in self._given and reach != ALL):
            return
        self._sought.add((beside, name, reach))
        for folder in self._folders if beside is None else [beside, *self._folders]:
            path = os.path.join(folder, name)
            stamp = self._stamp(path)
            if is_file(stamp):
                if not path.startswith(self._theirs):
                    self.users_names.add(name)
                if reach != UNREAD:
                    self._queue(path)
                if reach != ALL:
                    return
            elif stamp not in (ABSENT, FOLDER):  # a pipe or a device
                self._is_readable = False

    def _stamp(self, path: str) -> Stamp:
        """Note a path's stamp. An absent folder stands for all the files that were sought in it."""
        if path not in self._known:
            parent = os.path.dirname(path)
            if parent not in ("", path) and path not in self._folders and not self._stamp(parent):
                self._known[path] = ABSENT
            else:
                stamp = self._known[path] = stamp_of(path)
                if not path.startswith(self._fixed):
                    self.stamps[path] = stamp
        return self._known[path]

    def _queue(self, path: str) -> None:
        # Take `a/../a/x.h` as `a/x.h`, or headers that include each other that way would loop.
        folder, name = os.path.split(path)
        is_roundabout = "./" in path or ".\\" in path
        identity = os.path.join(os.path.realpath(folder), name) if is_roundabout else path
        if identity not in self._queued:
            self._queued.add(identity)
            (self._their_files if path.startswith(self._theirs) else self._users_files).append(path)

    def _read(self, path: str) -> None:
        stamp, is_theirs = self._known[path], path.startswith(self._theirs)
        if is_theirs and (path, stamp) in _remembered:
            return self._follow(path, _remembered.get((path, stamp)))
        try:
            with open(path, "rb") as file:
                text = file.read()
        except OSError:
            return self._follow(path, None)
        references = references_in(text)
        self.users_texts += [] if is_theirs else [text]
        if path in self.stamps and could_change_unseen(stamp):
            self.digests[path] = digest(text)
        elif is_theirs and len(_remembered) < _MOST_REMEMBERED:
            _remembered[path, stamp] = references
        return self._follow(path, references)


def _has_usual_search(request: Request) -> bool:
    """False if an option drops the including file's folder from the search, or is `-I-`."""
    skips_beside = any("no-source-include" in option for option in request.options)
    return not skips_beside and "-" not in request.include_folders

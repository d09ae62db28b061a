"""`cuda-ctypes vendor`: a copy of the package with only what a program needs.

What is needed is read from the imports, so no list of files has to be kept up.
"""

from __future__ import annotations

import ast
import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from .. import __version__
from .._pins import LIBRARIES
from .._support.files import write_whole

PARTS = (*LIBRARIES, "ptx", "command", "stubs")

_HOME = Path(__file__).resolve().parents[1]
_ROOT = _HOME.parent
_RECORD = "cuda_ctypes/vendored.txt"
_HEADING = "# The files that `cuda-ctypes vendor` wrote, and may replace."
# A record may have been edited, so no name in it may lead out of the two packages, as `..` would.
_RECORD_LINE = re.compile(r"(?m)^([0-9a-f]{16}) ((?:cuda_ctypes|ptx)(?:/\w+)+\.(?:pyi?|typed))\r?$")
_LEFT_OUT = '''\
"""`cuda-ctypes vendor` left this part out."""

raise ModuleNotFoundError(
    f"{{__spec__.name}} was left out of this copy. To add it, run the command that wrote the "
    "copy again: cuda-ctypes vendor -o FOLDER {options}"
)
'''


def vendor(folder: Path, parts: Iterable[str]) -> str:
    """Write the copy, and return a summary. Nothing is written if any file is in the way."""
    files, record = _files_for(sorted(set(parts))), folder / _RECORD
    ours = _recorded(record)
    stale = {name for _, name in ours} - set(files)
    for name in [*files, *stale]:
        _refuse_if_not_ours(folder, name, ours)
    new = {(_digest(data), name) for name, data in files.items()}
    # Write the list of our files first, so that a run after an interrupted one may replace them.
    _write(record, _as_record(ours | new))
    for name in [*files, *stale]:
        _remove_bytecode(folder / name)
    for name, data in files.items():
        _write(folder / name, data)
    for name in stale:
        (folder / name).unlink(missing_ok=True)
    # Python would import an empty folder as a namespace package.
    parents = {each for name in stale for each in Path(name).parents if each.name}
    for parent in sorted(parents | {each / "__pycache__" for each in parents}, reverse=True):
        with suppress(OSError):  # it is gone already, or it is not empty
            (folder / parent).rmdir()
    _write(record, _as_record(new))
    packages = " and ".join(sorted({str(folder / name.partition("/")[0]) for name in files}))
    megabytes = sum(map(len, files.values())) / 1e6
    return f"Wrote {packages}: version {__version__}, {len(files)} files, {megabytes:.1f} MB."


def _remove_bytecode(source: Path) -> None:
    """Python imports the `.pyc` of `compileall -b` even when its source is gone."""
    if source.suffix == ".py":
        cached = source.parent.glob(f"__pycache__/{source.stem}.*.pyc")
        for path in [source.with_suffix(".pyc"), *cached]:
            path.unlink(missing_ok=True)


def _files_for(parts: list[str]) -> dict[str, bytes]:
    """The name and the contents of each file of the copy."""
    packages = ["cuda_ctypes", *["ptx"] * ("ptx" in parts)]
    for package in packages:
        if not (_ROOT / package / "__init__.py").is_file():
            raise ValueError(f"{_ROOT} has no source of {package}: pip install cuda-ctypes")
    every = {path for package in packages for path in (_ROOT / package).rglob("*.py")}
    # Start from `ptx` and the private folders, which hold the objects and the compiler.
    wanted = {path for path in every if _HOME not in path.parents or _is_private(path)}
    wanted |= {_HOME / "__init__.py", *(path for path in every if _part_of(path) in parts)}
    kept = _with_imports(wanted, every)
    if "stubs" in parts:
        folders = {path.parent / inner for path in kept for inner in ("", "_types")}
        beside = [stub for folder in folders for stub in folder.glob("*.pyi")]
        stubs = {s for s in beside if _module_of_stub(s) in kept or _module_of_stub(s) not in every}
        kept |= stubs | {_ROOT / package / "py.typed" for package in packages}
    files = {path: path.read_bytes() for path in kept}
    for path in every - kept:
        if part := _part_of(path):
            options = " ".join(f"--with {each}" for each in [*parts, part])
            files[path] = _LEFT_OUT.format(options=options).encode()
        elif path.name == "__init__.py":
            files[path] = path.read_bytes()
    return {path.relative_to(_ROOT).as_posix(): files[path] for path in sorted(files)}


def _module_of_stub(stub: Path) -> Path:
    """`_types/nvml.pyi` belongs to `nvml.py`, as `nvml.pyi` does."""
    folder = stub.parents[1] if stub.parent.name == "_types" else stub.parent
    return folder / f"{stub.stem}.py"


def _is_private(path: Path) -> bool:
    """Whether a file of `cuda_ctypes` is in a private folder, other than the command's."""
    top, *rest = path.relative_to(_HOME).parts
    return bool(rest) and top.startswith("_") and top != "_cli"


def _part_of(path: Path) -> str | None:
    """The `--with` that adds this file, if it is a module that users import or run."""
    if _HOME not in path.parents or _is_private(path):
        return None
    return "command" if path.stem == "__main__" else path.stem if path.stem in LIBRARIES else None


def _with_imports(wanted: set[Path], every: set[Path]) -> set[Path]:
    found, unread = set(wanted), list(wanted)
    while unread:
        path = unread.pop()
        new = ({path.with_name("__init__.py"), *_imported_by(path)} & every) - found
        found |= new
        unread += new
    return found


def _imported_by(path: Path) -> Iterator[Path]:
    """Each file that a relative import may mean. What only annotations need does not count."""
    nodes: list[ast.AST] = [ast.parse(path.read_bytes())]
    for node in nodes:
        is_for_types = isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
        # An `__init__.py` lists under TYPE_CHECKING what it imports on first use.
        if isinstance(node, ast.If) and is_for_types and path.name != "__init__.py":
            nodes += node.orelse
        elif isinstance(node, ast.ImportFrom) and node.level:
            base = path.parents[node.level - 1].joinpath(*(node.module or "").split("."))
            for module in [base, *(base / alias.name for alias in node.names)]:
                yield from (module.with_name(f"{module.name}.py"), module / "__init__.py")
        elif not isinstance(node, ast.expr):
            nodes += ast.iter_child_nodes(node)


def _digest(data: bytes) -> str:
    """A digest that ignores CRLF, since Git may change the line ends of a checked-in copy."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _as_record(entries: set[tuple[str, str]]) -> bytes:
    lines = [" ".join(entry) for entry in sorted(entries, key=lambda entry: entry[::-1])]
    return "\n".join([_HEADING, *lines, ""]).encode()


def _recorded(record: Path) -> set[tuple[str, str]]:
    if not os.path.lexists(record):
        return set()
    text = record.read_text("utf-8-sig", "replace")
    if record.is_symlink() or not text.startswith(_HEADING):
        raise ValueError(f"{record} is in the way, and this command did not write it")
    return set(_RECORD_LINE.findall(text))


def _refuse_if_not_ours(folder: Path, name: str, ours: set[tuple[str, str]]) -> None:
    path = folder / name
    for parent in (folder / each for each in PurePosixPath(name).parents):
        if os.path.lexists(parent) and not parent.is_dir():
            raise ValueError(f"{parent} is in the way: it is not a folder")
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_file() or (_digest(path.read_bytes()), name) not in ours:
        is_known = any(name == each for _, each in ours)
        why = "it has been changed" if is_known else "this command did not write it"
        raise ValueError(f"{path} is in the way, and {why}: move it away. Nothing was written")


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(os.fspath(path), data)

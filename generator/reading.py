"""Reads one API: its header on each platform, and the facts that lie beside the declarations."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .apis import HEADERS_OF_OTHER_LIBRARIES, PER_THREAD_MACRO, Api
from .errors import BindgenError
from .folders import find_header, release_in, release_of
from .model import CHAR, Constant, Declaration, Enum, Header, Omission, Pointer, Position
from .parse import Source, parse_header, preprocess
from .primitives import LINUX, LINUX_ARM, WINDOWS
from .selection import reached

_SAID_ARRAY = re.compile(r"[\\@]param(?:\[.*?\])?\s+(\w+)\b.*\b(?:[Aa]rray|[Ll]ist) (?:of|to|in)\b")
_SAID_IN_OUT = re.compile(r"[\\@]param\s*\[in[, /]*out\]\s*(\w+)")


@dataclass(frozen=True)
class Bindings:
    api: Api
    release: str
    headers: tuple[Header, ...]  # Linux on x86-64, then the platforms that may differ from it
    status: str  # the enum that its functions return, if they have one

    @property
    def header(self) -> Header:
        return self.headers[0]


def read_api(api: Api, path: Path, folders: Sequence[Path], *, quick: bool = False) -> Bindings:
    """`quick` reads Linux alone."""
    source = preprocess(path, folders, [*LINUX.macros, *api.defines])
    header = parse_header(source, LINUX)
    _add_history(header, find_header(api.history_header, folders) if api.history_header else None)
    _add_what_comments_say(header, source)
    others = []
    if not quick:
        if source.mentions(PER_THREAD_MACRO):
            per_thread = preprocess(path, folders, [*LINUX.macros, PER_THREAD_MACRO])
            _add_per_thread_symbols(header, parse_header(per_thread, LINUX))
        others.append(_read_for_windows(api, path, folders, source, header))
        if source.mentions("__x86_64__", "__aarch64__"):
            others.append(parse_header(preprocess(path, folders, LINUX_ARM.macros), LINUX_ARM))
    for each in (header, *others) if api.defines else ():
        each.declarations = {k: v for k, v in each.declarations.items() if k[:2] != "__"}
    own_files = source.texts.keys() - _files_of_other_libraries(source)
    headers = tuple(
        _own_part(_with_facts_of(header, each), own_files) for each in (header, *others)
    )
    if not headers[0].declarations and not headers[0].omissions:
        raise BindgenError(f"{path} declares nothing")
    status = _status_enum(headers[0])
    text_function = api.text_function or _text_function(headers[0], status)
    release = _release(api, header, folders)
    return Bindings(replace(api, text_function=text_function), release, headers, status)


def _release(api: Api, header: Header, folders: Sequence[Path]) -> str:
    version = header.declarations.get(api.version_macro)
    if isinstance(version, Constant) and isinstance(version.value, int):
        return release_of(version.value)
    if api.version_macro and api.changes_with_major:
        raise BindgenError(f"{api.header} does not define {api.version_macro}")
    return release_in(folders) if api.wheel else ""


def _read_for_windows(
    api: Api, path: Path, folders: Sequence[Path], linux: Source, header: Header
) -> Header:
    try:
        return parse_header(preprocess(path, folders, [*WINDOWS.macros, *api.defines]), WINDOWS)
    except BindgenError as error:
        reason = f"cannot be read, so Windows gets Linux's declarations ({error})"
        header.omissions.append(Omission("the Windows branch", Position(path.name, 1), reason))
        return parse_header(linux, WINDOWS)


def _with_facts_of(linux: Header, other: Header) -> Header:
    """A function that is the same on Linux has the same history and per-thread symbol."""
    same = {f.name: f for f in linux.functions() if other.declarations.get(f.name) == f}
    return replace(other, declarations={**other.declarations, **same})


def _add_per_thread_symbols(header: Header, per_thread: Header) -> None:
    """One line declares a function in both modes, under a name that macros choose."""
    by_line: dict[Position, list[str]] = {}
    for function in per_thread.functions():
        by_line.setdefault(function.position, []).append(function.name)
    for function in header.functions():
        symbols = by_line.get(function.position) or [function.name]
        symbol = symbols.pop(0)
        if symbol != function.name:
            header.declarations[function.name] = replace(function, per_thread_symbol=symbol)
    known = {omission.name for omission in header.omissions}
    header.omissions += [
        replace(omission, reason=f"with a per-thread default stream, {omission.reason}")
        for omission in per_thread.omissions
        if omission.name not in known and "inline" in omission.reason
    ]


def _add_history(header: Header, history: Path | None) -> None:
    """`PFN_cuX_v3020` is listed once for each of cuX, cuX_v2 and so on."""
    text = history.read_text(errors="replace") if history else ""
    versions: dict[str, set[int]] = {}
    for name, version in re.findall(r"\*\s*PFN_(\w+?)_v(\d{4,})\s*\)", text):
        versions.setdefault(name, set()).add(int(version))
    for function in header.functions():
        name, _, revision = re.split(r"(_v)(?=\d+$)|$", function.name, maxsplit=1)
        known = sorted(versions.get(name, ()))[int(revision or 1) - 1 :]
        if known:
            header.declarations[function.name] = replace(function, since=release_of(known[0]))


def _add_what_comments_say(header: Header, source: Source) -> None:
    lines = {name: text.split("\n") for name, text in source.texts.items()}
    previous: dict[str, int] = {}
    for function in header.functions():
        file, line = function.position.file, function.position.line
        comment = "\n".join(lines[file][previous.get(file, 0) : line]).rpartition("/**")[2]
        previous[file] = line
        arrays, in_out = (frozenset(said.findall(comment)) for said in (_SAID_ARRAY, _SAID_IN_OUT))
        header.declarations[function.name] = replace(
            function, said_arrays=arrays, said_in_out=in_out
        )


def _files_of_other_libraries(source: Source) -> set[str]:
    root = next(iter(source.texts))
    files: set[str] = set()
    pending = [name for name in HEADERS_OF_OTHER_LIBRARIES if name != root]
    while pending:
        name = pending.pop()
        pending += source.includes.get(name, set()) - files - {root}
        files.add(name)
    return files


def _own_part(header: Header, own_files: set[str]) -> Header:
    """What the header's own files declare, and the types that this needs."""
    everything: list[Declaration | Omission] = [*header.declarations.values(), *header.omissions]
    return reached(header, [each.name for each in everything if each.position.file in own_files])


def _status_enum(header: Header) -> str:
    results = (header.declaration_of(function.signature.result) for function in header.functions())
    counts = Counter(result for result in results if isinstance(result, Enum))
    for enum, _ in counts.most_common(1):
        if any(
            value == 0 and re.search(r"success|_ok$", name, re.I) for name, value in enum.members
        ):
            return enum.name
    return ""


def _text_function(header: Header, status: str) -> str:
    for function in header.functions():
        taken = [header.declaration_of(each.type) for each in function.signature.parameters]
        if (
            header.resolve(function.signature.result) == Pointer(CHAR, const=True)
            and [getattr(each, "name", None) for each in taken] == [status]
            and function.name.endswith("String")
        ):
            return function.name
    return ""

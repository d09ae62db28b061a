"""Reads one library: its headers on each platform, and what lies beside the declarations."""

import os
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path, PurePath

from ..errors import BindgenError
from ..model.bindings import Bindings, Located
from ..model.declarations import (
    CHAR,
    Declaration,
    Enum,
    Header,
    Named,
    Omission,
    Platform,
    Pointer,
    Position,
    release_of,
)
from ..model.description import Api, matches
from ..model.primitives import LINUX, LINUX_ARM, PER_THREAD_MACRO, WINDOWS
from ..model.selection import reached
from .annotating import resolved_tables, with_described_records
from .header import parse_header
from .preprocess import Source, preprocess

_SAID_ARRAY = re.compile(r"[\\@]param(?:\[.*?\])?\s+(\w+)\b.*\b(?:[Aa]rray|[Ll]ist) (?:of|to|in)\b")
_SAID_IN_OUT = re.compile(r"[\\@]param\s*\[in[, /]*out\]\s*(\w+)")


def read_api(located: Located, *, quick: bool = False) -> Bindings:
    """`quick` reads Linux on x86-64 alone."""
    api = located.api
    source = _source(located, LINUX)
    header = parse_header(source, LINUX)
    _add_history(header, located)
    _add_what_comments_say(header, source)
    own_files = source.texts.keys() - _files_of_other_libraries(source, located)
    others = []
    if not quick:
        if PER_THREAD_MACRO in source.tested:
            per_thread = _source(located, LINUX, PER_THREAD_MACRO)
            _add_per_thread_symbols(header, per_thread)
        if not api.headers.linux_only:
            others.append(_read_for_windows(located, header))
        arm = _source(located, LINUX_ARM)
        if header.may_differ_on_arm or not arm.declares_the_same_as(source):
            others.append(parse_header(arm, LINUX_ARM))
    # A description's numbers may be another library's, such as those of the runtime's data types.
    tables = resolved_tables(api, header)
    version = _version(located, header)
    headers = tuple(
        with_described_records(_own_part(_with_facts_of(header, each), own_files, api), api)
        for each in (header, *others)
    )
    if not headers[0].declarations and not headers[0].omissions:
        raise BindgenError(f"{located.paths[0]} declares nothing")
    status = _status_type(headers[0], api)
    text_function = api.status.text_function or _text_function(headers[0], status)
    api = replace(api, status=replace(api.status, text_function=text_function))
    if not api.is_ours and not api.library.package:
        api = replace(api, library=replace(api.library, package=_wheel_folder(located.paths[0])))
    return Bindings(api, version, headers, status, tables)


def _wheel_folder(header: Path) -> str:
    """The folder inside `site-packages` that has the header's `include`, and so has its `lib`."""
    folders = Path(os.path.abspath(header)).parents
    for root in (each.parent for each in folders if each.name == "include"):
        for site in root.parents[:3]:
            if site.name.endswith("-packages") or any(site.glob("*.dist-info")):
                inside = root.relative_to(site)
                is_searched = inside.parent.name == "nvidia"  # the loader always looks there
                return "" if is_searched else inside.as_posix()
    return ""


def _source(located: Located, platform: Platform, *more: str) -> Source:
    return preprocess(located, [*located.api.headers.defines, *more], platform)


def _version(located: Located, header: Header) -> str:
    api, described = located.api, located.api.headers
    number = header.number(described.version_macro)
    if number is not None:
        return release_of(number, described.version_unit)
    if described.version_macro and api.changes_with_major:
        raise BindgenError(f"{api.header} does not define {described.version_macro}")
    return located.release if api.shipped and api.versions_of == "CUDA" else ""


def _read_for_windows(located: Located, header: Header) -> Header:
    try:
        return parse_header(_source(located, WINDOWS), WINDOWS)
    except BindgenError as error:
        cause = str(error).removesuffix(". Add its folder with --include")
        reason = f"cannot be read, so Windows gets Linux's declarations ({cause})"
        where = Position(located.paths[0].name, 1)
        header.omissions.append(Omission("the Windows branch", where, reason, valueless=True))
        name, size = WINDOWS.wide_character  # Linux's declarations still get Windows' own types
        own_types = f"__WCHAR_TYPE__={name}", f"__SIZEOF_WCHAR_T__={size}"
        return parse_header(_source(located, LINUX, *own_types), WINDOWS)


def _with_facts_of(linux: Header, other: Header) -> Header:
    """Gives `other`'s functions Linux's history and per-thread symbols, where the two agree."""
    same = {f.name: f for f in linux.functions() if other.declarations.get(f.name) == f}
    return replace(other, declarations={**other.declarations, **same})


def _add_per_thread_symbols(header: Header, source: Source) -> None:
    """Add each function's symbol for per-thread streams, found by the line that declares it."""
    per_thread = parse_header(source, LINUX)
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
        replace(
            omission, reason=f"with a per-thread default stream, {omission.reason}", valueless=True
        )
        for omission in per_thread.omissions
        if omission.name not in known and omission.name not in source.macros.defined
    ]


def _add_history(header: Header, located: Located) -> None:
    """Sets `since` from typedefs like `PFN_cuX_v3020`. The oldest is cuX's, the next cuX_v2's."""
    paths = (located.paths[0].with_name(name) for name in located.api.headers.history)
    text = "".join(path.read_text(errors="replace") for path in paths if path.is_file())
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


def _files_of_other_libraries(source: Source, located: Located) -> set[str]:
    named = {path.name for path in located.paths}
    roots = {name for name in source.texts if PurePath(name).name in named}
    files: set[str] = set()
    pending = [name for name in source.texts if PurePath(name).name in located.foreign]
    while pending:
        name = pending.pop()
        pending += source.includes.get(name, set()) - files - roots
        files.add(name)
    return files


def _own_part(header: Header, own_files: set[str], api: Api) -> Header:
    """What the library's own files declare, and the types that this needs."""
    everything: list[Declaration | Omission] = [*header.declarations.values(), *header.omissions]
    own = [each for each in everything if each.position.file in own_files]
    unwanted = [each for each in own if matches(each.name, api.headers.leave_out)]
    part = reached(header, {each.name for each in own} - {each.name for each in unwanted})
    part.omissions = [
        replace(each, minor=each.minor or (each.name.startswith("_") and not each.fatal))
        for each in part.omissions
    ]
    reason = "the description leaves it out"
    part.omissions += [
        Omission(each.name, each.position, reason, minor=True, valueless=True) for each in unwanted
    ]
    return part


def _status_type(header: Header, api: Api) -> str:
    """The status type: the description's, or else a returned enum whose zero means success."""
    if found := header.declaration_of(Named(api.status.type)):
        return found.name
    if api.status.type and not api.is_ours:  # our descriptions allow partial headers
        raise BindgenError(f"{api.header} does not declare the status type {api.status.type}")
    functions = header.functions()
    in_main = [each for each in functions if each.position.file == PurePath(api.header).name]
    results = (header.declaration_of(each.signature.result) for each in in_main or functions)
    for enum, _ in Counter(each for each in results if isinstance(each, Enum)).most_common():
        zeros = (name for name, value in enum.members if value == 0)
        if any(re.search(r"success|_ok$", name, re.IGNORECASE) for name in zeros):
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

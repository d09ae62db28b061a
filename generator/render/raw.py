"""The declarations of a raw module."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import chain

from ..apis import Api
from ..layout import holds_floats, record_layout
from ..model import (
    Alias,
    Constant,
    Declaration,
    Enum,
    Function,
    Header,
    Named,
    Opaque,
    Primitive,
    Record,
    Typedef,
)
from ..primitives import LINUX_ARM, WINDOWS
from ..reading import Bindings
from .spelling import Spelling, is_binary
from .templating import literal

_CONDITIONS = {
    WINDOWS: 'sys.platform == "win32"',
    LINUX_ARM: 'sys.platform != "win32" and os.uname().machine == "aarch64"',
}

OlderSymbols = Mapping[str, Mapping[str, str]]  # symbol -> older package -> its symbol


@dataclass(frozen=True)
class Entry:
    """One call on `Declarations`. All but `kind` and `name` is Python source."""

    kind: str
    name: str
    value: str = ""
    items: tuple[str, ...] = ()
    options: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    """One API's part of a module."""

    api: Api
    library: Mapping[str, str]
    status: str
    status_options: Mapping[str, str]
    entries: list[Entry]
    elsewhere: Mapping[str, list[Entry]]  # condition -> what differs there

    def signatures(self) -> list[str]:
        """The code that stands in the module as text."""
        everywhere = chain(self.entries, *self.elsewhere.values())
        return [entry.items[0] for entry in everywhere if entry.kind == "function"]


def raw_section(bindings: Bindings, handles: Mapping[str, str], older: OlderSymbols) -> Section:
    api = bindings.api
    major = int(bindings.release.split(".")[0]) if bindings.release else None
    library = {
        "variable": api.variable,
        "files": api.files,
        "install": api.install.replace(" {}", f" {major}" if major else ""),
        "release": bindings.release,
        "major": major if api.changes_with_major else None,
        "version_function": api.version_function,
        "unasked_major": api.unasked_major,
        "companion": api.companion,
    }
    statuses = {
        "name_function": api.name_function,
        "text_function": api.text_function,
        "advise": api.has_cuda_statuses,
    }
    entries, *others = (_entries(header, handles, older) for header in bindings.headers)
    elsewhere = {
        _CONDITIONS[header.platform]: [e for e in found.values() if e != entries.get(e.name)]
        for header, found in zip(bindings.headers[1:], others, strict=True)
    }
    return Section(
        api,
        _options(library),
        bindings.status,
        _options(statuses),
        list(entries.values()),
        {condition: found for condition, found in elsewhere.items() if found},
    )


def handle_names(headers: Iterable[Header]) -> dict[str, str]:
    """What each opaque tag's handle class is called: its first typedef."""
    names: dict[str, str] = {}
    for header in headers:
        for found in header.declarations.values():
            if isinstance(found, Typedef) and (tag := header.handle_tag(found.type)):
                names.setdefault(tag, found.name)
    return names


def handle_name(tag: str, handles: Mapping[str, str]) -> str:
    return handles.get(tag, f"_{tag.lstrip('_')}_pointer")


def _options(values: Mapping[str, object]) -> dict[str, str]:
    return {name: literal(value) for name, value in values.items() if value}


def _entries(header: Header, handles: Mapping[str, str], older: OlderSymbols) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    spelling = Spelling(header, defined=entries)
    for found in header.declarations.values():
        entries[found.name] = _entry(found, header, spelling, handles, older)
    return entries


def _entry(
    found: Declaration,
    header: Header,
    spelling: Spelling,
    handles: Mapping[str, str],
    older: OlderSymbols,
) -> Entry:
    match found:
        case Constant(name, value, None):
            return Entry("constant", name, literal(value))
        case Constant(name, value, handle) if handle:
            return Entry("define", name, f"lambda c: {spelling.ctype(handle)}({value!r})")
        # A lambda takes longer to load than all else on a line, so these do without.
        case Alias(name, target) | Typedef(name, Named(target)):
            return Entry("alias", name, literal(target))
        case Typedef(name, Primitive() as type):
            return Entry("constant", name, spelling.ctype(type))
        case Typedef(name, type):
            return Entry("define", name, f"lambda c: {spelling.ctype(type)}")
        case Opaque(name):
            return Entry("opaque", name, literal(handle_name(name, handles)))
        case Enum(name, type, members):
            items = tuple(f"{literal(member)}: {value}" for member, value in members)
            return Entry("enum", name, spelling.ctype(type), items)
        case Record():
            return _record(found, header, spelling)
        case Function(name, signature):
            facts = {"per_thread": found.per_thread_symbol, "since": found.since}
            options = _options({**facts, "older": older.get(name)})
            types = f"[{spelling.signature(signature)}]"
            return Entry("function", name, literal(found.prototype), (types,), options)
    raise AssertionError(found)


def _record(record: Record, header: Header, spelling: Spelling) -> Entry:
    layout = record_layout(record, header)
    items = []
    for member, gap in zip((*record.fields, None), layout.padding, strict=True):
        if gap:
            items.append(f"(None, c_ubyte * {gap})")
        if member:
            width = f", {member.width}" if member.width else ""
            items.append(f"({literal(member.name)}, {spelling.field(member)}{width})")
    traits = {
        "align": layout.align if layout.align > layout.natural_align else 0,
        "pack": record.pack,
        "floats": holds_floats(Named(record.name), header),
        "binary": any(is_binary(member, header) for member in header.members(record)),
    }
    kind = "union" if record.is_union else "struct"
    return Entry(kind, record.name, items=tuple(items), options=_options(traits))

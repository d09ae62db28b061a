"""The declarations of a raw module."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from ..model.bindings import Bindings
from ..model.declarations import (
    CHAR,
    Alias,
    Constant,
    Declaration,
    Enum,
    Field,
    Function,
    Header,
    Named,
    Opaque,
    Pointer,
    Primitive,
    Record,
    Typedef,
    Variable,
)
from ..model.description import Api, matches
from ..model.layout import record_layout
from ..model.primitives import LINUX_ARM, WINDOWS
from ..model.roles import DeviceMemory
from ..model.shapes import Shape, shape_of
from .spelling import Spelling
from .templating import literal

_CONDITIONS = {
    WINDOWS: 'sys.platform == "win32"',
    LINUX_ARM: 'sys.platform != "win32" and os.uname().machine == "aarch64"',
}
_MODULES_IN_CONDITION = {WINDOWS: {"sys"}, LINUX_ARM: {"sys", "os"}}


@dataclass(frozen=True)
class Older:
    """What the packages for older CUDA majors (the older pins) have, and this one does not."""

    symbols: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # [our symbol][pin]
    names: Mapping[str, list[str]] = field(default_factory=dict)  # pin -> names that we lack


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
    statuses: Mapping[str, str]
    entries: list[Entry]
    elsewhere: Mapping[str, list[Entry]]  # condition -> what differs there
    older: Older
    needs: set[str]


def raw_section(bindings: Bindings, handles: Mapping[str, str], older: Older) -> Section:
    needs: set[str] = {bindings.api.loader}
    api = bindings.api
    entries, *others = (_entries(each, api, handles, older, needs) for each in bindings.headers)
    elsewhere = {}
    for header, found in zip(bindings.headers[1:], others, strict=True):
        differing = [each for key, each in found.items() if each != entries.get(key)]
        if differing := [*differing, *_absent(bindings.header, header)]:
            elsewhere[_CONDITIONS[header.platform]] = differing
            needs |= _MODULES_IN_CONDITION[header.platform]
    loading, statuses = _options(_library(bindings)), _options(_statuses(bindings))
    return Section(bindings.api, loading, statuses, [*entries.values()], elsewhere, older, needs)


def _library(bindings: Bindings) -> dict[str, object]:
    api, described = bindings.api, bindings.api.library
    major = bindings.version.partition(".")[0]
    own_major = [int(major)] if major and api.changes_with_major else []
    shared = {
        "variable": api.variable,
        "files": described.files,
        "install": described.install.replace(" {}", f" {major}" if major else ""),
        "release": bindings.version,
        "versions_of": api.versions_of if api.versions_of != "CUDA" else "",
        "version_function": described.version_function,
        "version_form": described.version_form if described.version_form != "thousands" else "",
    }
    if described.with_driver:
        return {**shared, "stub_status": bindings.header.number(described.stub_status)}
    return {
        **shared,
        "others": described.others,
        "majors": described.majors or own_major,
        "unasked_major": described.unasked_major,
        "folders": described.folders,
        "package": described.package,
        "companion": described.companion,
        "opens": {each.variable: each.library.files for each in api.opened},
        "errno": described.errno,
    }


def _status_enum(bindings: Bindings) -> Enum | None:
    codes = bindings.header.declarations.get(bindings.status)
    if isinstance(codes, Record):
        types = {member.name: member.type for member in codes.fields}
        codes = bindings.header.declaration_of(types[bindings.api.status.member])
    return codes if isinstance(codes, Enum) else None


def failure_names(bindings: Bindings) -> list[str]:
    """The statuses that have a class in `errors`."""
    codes, passing = _status_enum(bindings), bindings.api.status.no_failure
    members = codes.members if codes else ()
    return [name for name, code in members if code and name not in passing]


def _statuses(bindings: Bindings) -> dict[str, object]:
    status, header, codes = bindings.api.status, bindings.header, _status_enum(bindings)
    names = failure_names(bindings)
    advice = {
        text: [n for n in names if matches(n, globs)] for globs, text in status.advice.items()
    }
    return {
        "enum": codes.name if codes else "",
        "member": status.member,
        "name_function": status.name_function,
        "text_function": status.text_function,
        "no_failure": list(filter(None, map(header.number, status.no_failure))),
        "out_of_memory": [name for name in names if matches(name, status.out_of_memory)],
        "after_fork": status.after_fork,
        "sticky": [name for name in names if matches(name, status.sticky)],
        "debug_variable": status.debug_variable,
        "advice": {text: named for text, named in advice.items() if named},
    }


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


def _entries(
    header: Header, api: Api, handles: Mapping[str, str], older: Older, needs: set[str]
) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    spelling = Spelling(header, defined=entries)
    for found in header.declarations.values():
        entries[found.name] = (
            _variable(found, api.identifier, spelling)
            if isinstance(found, Variable)
            else _entry(found, header, api, spelling, handles, older)
        )
    needs |= spelling.needs
    bound = {*header.declarations, *header.enumerators()}
    notes = (
        Entry("unchecked" if each.name in bound else "left_out", each.name, literal(each.reason))
        for each in header.omissions
        if not each.valueless or each.name in bound
    )
    return {**entries, **{f"#{note.name}": note for note in notes}}


def _absent(linux: Header, other: Header) -> Iterator[Entry]:
    """Entries for Linux-only names. Values are dropped; the rest stays, for the checked calls."""
    named = {*other.declarations, *other.enumerators(), *(each.name for each in other.omissions)}
    reason = literal("the header does not declare it on this platform")
    for name in (name for name in [*linux.declarations, *linux.enumerators()] if name not in named):
        is_value = isinstance(linux.follow(name), Constant | Variable)
        yield Entry("left_out" if is_value else "unchecked", name, reason)


def _values(value: object) -> str:
    """Python source for a Compound. It stands inside double quotes, so it has single ones."""
    if not isinstance(value, dict):
        return literal(value) if isinstance(value, float) else ascii(value)
    return "{" + ", ".join(f"{key!a}: {_values(item)}" for key, item in value.items()) + "}"


def _variable(found: Variable, library: str, spelling: Spelling) -> Entry:
    arguments = [library, ascii(found.symbol or found.name), spelling.ctype(found.type)]
    arguments += ["const=True"] * found.const
    recipe = f"{spelling.named('ExportedVariable')}({', '.join(arguments)})"
    return Entry("variable", found.name, literal(recipe))


def _entry(
    found: Declaration,
    header: Header,
    api: Api,
    spelling: Spelling,
    handles: Mapping[str, str],
    older: Older,
) -> Entry:
    match found:
        case Constant(name, value, None):
            return Entry("constant", name, literal(value))
        case Constant(name, dict(values), type) if type:
            recipe = (
                f"{spelling.named('CompoundConstant')}({spelling.ctype(type)}, {_values(values)})"
            )
            return Entry("define", name, literal(recipe))
        case Constant(name, value, handle) if handle:
            return Entry("define", name, literal(f"{spelling.ctype(handle)}({value!r})"))
        case Alias(name, target) | Typedef(name, Named(target)):
            return Entry("alias", name, literal(target))
        case Typedef(name, Primitive() as type):
            kind = "integer" if is_integer_class(found, header, api) else "constant"
            return Entry(kind, name, spelling.ctype(type))
        case Typedef(name, type):
            return Entry("define", name, literal(spelling.ctype(type)))
        case Opaque(name):
            return Entry("opaque", name, literal(handle_name(name, handles)))
        case Enum(name, type, members):
            items = tuple(f"{literal(member)}: {value}" for member, value in members)
            return Entry("enum", name, spelling.ctype(type), items)
        case Record():
            return _record(found, header, spelling)
        case Function(name, signature):
            facts = {"per_thread": found.per_thread_symbol, "since": found.since}
            options = _options({**facts, "older": older.symbols.get(name), "symbol": found.symbol})
            addresses = [key for key, role in api.types.items() if isinstance(role, DeviceMemory)]
            taken = (spelling.parameter(each.type, addresses) for each in signature.parameters)
            types = f"[{', '.join([spelling.ctype(signature.result), *taken])}]"
            return Entry("function", name, literal(found.prototype), (types,), options)
    raise AssertionError(found)


def is_integer_class(found: Typedef, header: Header, api: Api) -> bool:
    """Whether the typedef gets a class that `int()` converts, as cuda-bindings' users expect."""
    is_letter = header.resolve(found.type) in (CHAR, Primitive("bool"))
    return api.is_ours and shape_of(found.type, header) is Shape.INTEGER and not is_letter


def _record(record: Record, header: Header, spelling: Spelling) -> Entry:
    laid_out = record_layout(record, header)
    items: list[str] = []
    for member, bit, padding in zip(record.fields, laid_out.bits, laid_out.padding, strict=False):
        items += [f"(None, {spelling.named('c_ubyte')} * {padding})"] if padding else []
        if member.width is None:
            items.append(f"({literal(member.name)}, {spelling.field(member)})")
        elif member.name:
            type = member.type
            if header.resolve(type) == CHAR:  # a `char` bit-field is a number, not a character
                signed = header.platform.char_is_signed
                type = Primitive("signed char" if signed else "unsigned char")
            items.append(f"({literal(member.name)}, {spelling.ctype(type)}, {member.width}, {bit})")
    if laid_out.padding[-1]:
        items.append(f"(None, {spelling.named('c_ubyte')} * {laid_out.padding[-1]})")
    uses = {member.name: _use(member, header) for member in header.members(record)}
    traits = {
        "align": laid_out.align if laid_out.align > laid_out.natural_align else 0,
        "pack": laid_out.pack,
        "floats": laid_out.has_floats,
        "start": dict(record.start),
        "counts": dict(record.counts),
        "unknown": () if record.is_union else record.unknown,
        "uses": {name: use for name, use in uses.items() if use},
    }
    kind = "union" if record.is_union else "struct"
    options = _options(traits)
    if traits["unknown"]:
        options["mixin"] = spelling.named("WithUnknowns")
    if any(member.width for member in header.members(record)):
        options["fill"] = spelling.named("set_fields_and_bits")
    return Entry(kind, record.name, items=tuple(items), options=options)


def _use(member: Field, header: Header) -> str:
    pointer = header.resolve(member.type)
    if not isinstance(pointer, Pointer):
        return ""
    return "storage" if member.use == "storage" else "read" if pointer.const else ""

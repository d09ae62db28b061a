"""The declarations of a raw module's type stub."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..model.bindings import Bindings
from ..model.declarations import (
    CHAR,
    VOID,
    Alias,
    Array,
    Constant,
    Declaration,
    Enum,
    Function,
    Header,
    Named,
    Opaque,
    Pointer,
    Record,
    Typedef,
    Variable,
)
from .hints import Hints
from .naming import EXPORTS, python_name
from .raw import failure_names, handle_name, handle_names
from .wrapping import docstring


@dataclass(frozen=True)
class Stub:
    kind: str  # which of the template's forms
    name: str
    hint: str = ""
    items: tuple[str, ...] = ()
    parameters: tuple[str, ...] = ()
    doc: tuple[str, ...] = ()


def handle_homes(
    all_bindings: Sequence[Bindings], handles: Mapping[str, str], package: str
) -> dict[str, str]:
    """For each handle class, the first of these modules to have it."""
    return {
        handle_name(name, handles): f"{package}.{bindings.api.name}"
        for bindings in reversed(all_bindings)
        for name, found in bindings.header.declarations.items()
        if isinstance(found, Opaque)
    }


def error_names(all_bindings: Sequence[Bindings]) -> list[str]:
    """The attributes of `errors`."""
    names = dict.fromkeys(name for bindings in all_bindings for name in failure_names(bindings))
    return [name for name in names if python_name(name) == name]


def raw_stubs(
    bindings: Bindings, handles: Mapping[str, str], homes: Mapping[str, str]
) -> list[Stub]:
    """`homes` tells which other module has the class of a handle that is shared."""
    header, hints = bindings.header, Hints(bindings.header, handles)
    classes = {handles[tag] for tag in handles.keys() & header.declarations.keys()}
    stubs = (
        stub
        for found in header.declarations.values()
        if found.name not in classes
        for stub in _stubs(found, header, hints, handles, homes)
    )
    usable = (stub for stub in stubs if python_name(stub.name) == stub.name not in EXPORTS)
    # Aliases go last: a C typedef may name a struct that is defined later, but an alias may not.
    return sorted(usable, key=lambda stub: stub.kind == "alias")


def _stubs(
    found: Declaration,
    header: Header,
    hints: Hints,
    handles: Mapping[str, str],
    homes: Mapping[str, str],
) -> Iterator[Stub]:
    match found:
        case Constant(name, value, own):
            yield Stub("value", name, hints.ctype(own) if own else type(value).__name__)
        case Variable():
            yield Stub("value", found.name, _variable_hint(found, header, hints))
        case Alias(name, target):
            enum = header.enumerators().get(target)
            yield Stub("value", name, enum.name) if enum else Stub("alias", name, target)
        case Typedef(name, aliased):
            tag = header.handle_tag(aliased)
            yield Stub("alias", name, handle_name(tag, handles) if tag else hints.alias(aliased))
        case Opaque(name):
            handle_class = handle_name(name, handles)
            yield Stub("class", name, "_t.Opaque")
            if handle_class in homes:
                private = header.handle_tag(Named(handle_class)) is None and name in handle_names(
                    [header]
                )
                yield Stub("import" if private else "export", handle_class, homes[handle_class])
            else:
                yield Stub("class", handle_class, "_t.Handle")
        case Enum(name, _, members):
            usable = [(member, value) for member, value in members if python_name(member) == member]
            items = tuple(f"{member} = {value}" for member, value in usable)
            yield Stub("class", name, "_t.OpenEnum", items)
            yield from (Stub("value", member, name) for member, _ in usable)
        case Record():
            yield _record(found, header, hints)
        case Function(name, signature):
            parameters = [
                f"{python_name(each.name)}: {hints.argument(each.type)}"
                for each in signature.parameters
            ]
            parameters += ["/"] * bool(parameters) + ["*more: object"] * signature.variadic
            result, doc = hints.read(signature.result), tuple(docstring(found.prototype))
            yield Stub("function", name, result, (), tuple(parameters), doc)


def _variable_hint(found: Variable, header: Header, hints: Hints) -> str:
    resolved = header.resolve(found.type)
    if isinstance(resolved, Array) and header.resolve(resolved.element) == CHAR and found.const:
        return "_t.Text"
    if isinstance(resolved, Array) and not resolved.length:
        return hints.ctype(Pointer(resolved.element))
    if resolved == VOID or isinstance(header.declaration_of(resolved), Opaque):
        return hints.ctype(Pointer(resolved))
    return hints.read(found.type) if found.const else hints.ctype(found.type)


def _record(record: Record, header: Header, hints: Hints) -> Stub:
    items, parameters = [], ["_self", "/"]
    for member in header.members(record):
        if python_name(member.name) == member.name:
            read, written = hints.field(member)
            read += " | None" * (read == "int" and member.name in record.unknown)
            hint = read if read == written else f"_t.Field[{read}, {written}]"
            items.append(f"{member.name}: {hint}")
            parameters.append(f"{member.name}: {written} = ...")
    base = "_t.Union" if record.is_union else "_t.Struct"
    return Stub("class", record.name, base, tuple(items), tuple(parameters))

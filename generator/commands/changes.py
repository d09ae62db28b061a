"""What differs between two readings of a header."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from ..model.declarations import (
    Array,
    Constant,
    Declaration,
    Enum,
    Function,
    Header,
    Named,
    Pointer,
    Primitive,
    Record,
    Signature,
    Type,
    Typedef,
    Variable,
)
from ..model.layout import record_layout
from ..model.primitives import traits
from ..model.selection import reached

_RESERVED = re.compile(r"reserved|pad|unused|oversize", re.IGNORECASE)
_SENTINEL = re.compile(r"(_MAX|Max|_COUNT|Count|_NUM_\w+)$")
_VERSION = re.compile(r"_VERSION$")


@dataclass(frozen=True)
class Change:
    kind: str
    name: str
    breaks: bool = False
    old: str | None = None
    new: str | None = None
    functions: list[str] = field(default_factory=list)  # those that reach a changed struct


def changes(old: Header, new: Header) -> Iterator[Change]:
    old = _with_new_tags(old, new)
    before, after = _meanings(old), _meanings(new)
    reaching = _functions_by_record(old, new)
    for name in {**before, **after}:
        was, now = before.get(name), after.get(name)
        if name.startswith("_") and not isinstance(was or now, Function):
            continue  # it is a private macro, or an untagged struct that counts with its owner
        if was is None or now is None:
            yield Change("added" if was is None else "removed", name, breaks=now is None)
            continue
        if now.deprecated and not was.deprecated:
            yield Change("deprecated", name)
        if isinstance(was, Function) and isinstance(now, Function):
            yield from _function_changes(name, was, now, old, new)
        elif isinstance(was, Constant) and isinstance(now, Constant):
            if was.value != now.value:
                expected = _VERSION.search(name) or (
                    _is_sentinel(name, old) and _is_sentinel(name, new)
                )
                yield Change("value", name, not expected, repr(was.value), repr(now.value))
        elif isinstance(was, Record) and isinstance(now, Record) and was.name == now.name == name:
            yield from _record_changes(was, now, old, new, reaching.get(name, []))
        elif (shapes := (_shape_of(was, old), _shape_of(now, new)))[0] != shapes[1]:
            yield Change("type", name, True, *shapes)


def _with_new_tags(old: Header, new: Header) -> Header:
    """A struct whose tag went, while a typedef of it stayed, is the same struct under a new tag."""
    declarations = dict(old.declarations)
    for name in old.declarations:
        was, now = old.declaration_of(Named(name)), new.declaration_of(Named(name))
        if not (isinstance(was, Record) and isinstance(now, Record)):
            continue
        if was.name not in new.declarations and now.name not in declarations:
            declarations[now.name] = replace(was, name=now.name)
            declarations[was.name] = Typedef(was.name, Named(now.name), position=was.position)
    return replace(old, declarations=declarations)


def _meanings(header: Header) -> dict[str, Declaration]:
    """What each name stands for, through aliases. An enumerator counts as a constant."""
    meanings: dict[str, Declaration] = {
        name: Constant(name, dict(enum.members)[name], position=enum.position)
        for name, enum in header.enumerators().items()
    }
    for name, found in header.declarations.items():
        meanings[name] = header.follow(name) or meanings[getattr(found, "target", name)]
    return meanings


def called_alike(name: str, old: Header, new: Header) -> bool:
    """Whether a function takes and returns the same Python values in both versions."""
    was, now = old.follow(name), new.follow(name)
    if not (isinstance(was, Function) and isinstance(now, Function)):
        return False
    return _in_python(_shape(was.signature, old)) == _in_python(_shape(now.signature, new))


def lost_fields(name: str, old: Header, new: Header) -> set[str]:
    """The fields of a struct that went, or that hold another kind of Python value."""
    kinds = []
    for header in (_with_new_tags(old, new), new):
        record = header.declarations[name]
        assert isinstance(record, Record)
        places = _places(record, header).items()
        kinds.append({(path, _in_python(place.partition(" at ")[0])) for path, place in places})
    lost = (path for path, _ in kinds[0] - kinds[1] if not _RESERVED.search(path))
    return {path.rpartition(".")[2] for path in lost}


def _in_python(shape: str) -> str:
    """A shape without the widths of its numbers and the lengths of its arrays."""
    return re.sub(r"\bu?(int|float)\d+(:\d+)?|\[\d+\]", lambda match: match[1] or "[]", shape)


def _is_sentinel(name: str, header: Header) -> bool:
    """The last enumerator of a list that grows, such as CU_DEVICE_ATTRIBUTE_MAX."""
    enum = header.enumerators().get(name)
    return bool(enum and enum.members[-1][0] == name and _SENTINEL.search(name))


def _shape(type: Type, header: Header) -> str:
    """A type as the ABI sees it: without typedefs, qualifiers and the names of enums."""
    declared = header.declaration_of(type)
    match header.resolve(declared.type if isinstance(declared, Enum) else type):
        case Primitive(name) as primitive if name not in ("void", "char"):
            own = traits(primitive, header.platform)
            family = "float" if own.is_float else "int" if own.signed else "uint"
            return f"{'enum' if declared else family}{own.size * 8}"
        case Pointer(target):
            return f"{_shape(target, header)}*"
        case Array(element, length):
            return f"{_shape(element, header)}[{length}]"
        case Signature(result, parameters):
            taken = ", ".join(_shape(each.type, header) for each in parameters)
            return f"{_shape(result, header)}({taken})"
        case Primitive(name) | Named(name):
            return name
    raise AssertionError(type)


def _shape_of(found: Declaration, header: Header) -> str:
    if isinstance(found, Function | Constant):
        return type(found).__name__.lower()
    if isinstance(found, Variable):
        return f"{'const ' * found.const}variable {_shape(found.type, header)}"
    return _shape(found.type if isinstance(found, Typedef) else Named(found.name), header)


def _function_changes(
    name: str, was: Function, now: Function, old: Header, new: Header
) -> Iterator[Change]:
    if was.name != now.name:
        yield Change("moved", name, True, was.prototype, now.prototype)
    elif name == now.name and was.prototype != now.prototype:
        breaks = _shape(was.signature, old) != _shape(now.signature, new)
        yield Change(
            "signature" if breaks else "prototype", name, breaks, was.prototype, now.prototype
        )
    elif (
        name == now.name
        and (shapes := (_shape(was.signature, old), _shape(now.signature, new)))[0] != shapes[1]
    ):
        yield Change("signature", name, True, *shapes)  # one of its typedefs changed


def _places(record: Record, header: Header, prefix: str = "", start: int = 0) -> dict[str, str]:
    """Each field's type and offset, down through untagged members."""
    places: dict[str, str] = {}
    for member, offset in zip(record.fields, record_layout(record, header).offsets, strict=True):
        inner = header.declaration_of(member.type)
        if isinstance(inner, Record) and inner.name.startswith("_"):
            places |= _places(
                inner, header, f"{prefix}{member.name}." if member.name else prefix, start + offset
            )
        else:
            width = f":{member.width}" if member.width else ""
            places[prefix + member.name] = (
                f"{_shape(member.type, header)}{width} at {start + offset}"
            )
    return places


def _record_changes(
    was: Record, now: Record, old: Header, new: Header, functions: list[str]
) -> Iterator[Change]:
    first, second = record_layout(was, old), record_layout(now, new)
    if first.size != second.size:
        yield Change("size", now.name, True, str(first.size), str(second.size), functions)
    if first.align != second.align:
        yield Change("alignment", now.name, True, str(first.align), str(second.align), functions)
    before, after = _places(was, old), _places(now, new)
    differing = [name for name in {**before, **after} if before.get(name) != after.get(name)]
    # A new field in reserved space breaks no old program.
    upset = [name for name in differing if name in before and not _RESERVED.search(name)]
    if differing:
        old_text, new_text = (
            "; ".join(f"{name}: {places[name]}" for name in upset or differing if name in places)
            for places in (before, after)
        )
        yield Change(
            "layout" if upset else "fields",
            now.name,
            bool(upset),
            old_text,
            new_text,
            functions * bool(upset),
        )


def _functions_by_record(old: Header, new: Header) -> dict[str, list[str]]:
    """For each type, the symbols of both versions that reach it."""
    reaching: dict[str, list[str]] = {}
    for function in new.functions():
        if isinstance(old.declarations.get(function.name), Function):
            for name in reached(new, [function.name]).declarations:
                reaching.setdefault(name, []).append(function.name)
    return reaching

"""What a description adds to a header: its tables' numbers, and facts about structs."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ..errors import BindgenError
from ..model.bindings import ResolvedTable, Row
from ..model.declarations import Array, Header, Named, Record
from ..model.description import Api, matches
from ..model.shapes import Shape, shape_of


def resolved_tables(api: Api, header: Header) -> dict[str, ResolvedTable]:
    """Enumerators become their numbers. The key "default" stands for all others."""
    numbers = {name: dict(enum.members)[name] for name, enum in header.enumerators().items()}
    tables = {}
    for name, table in api.tables.items():
        rows: dict[int, Row] = {}
        for globs, value in table.items():
            for member in (member for member in numbers if matches(member, globs)):
                row = Row(member, numbers[member], numbers.get(str(value), value))
                rows.setdefault(row.key, row)
        tables[name] = ResolvedTable(tuple(rows.values()), table.get("default", ""))
    return tables


def with_described_records(header: Header, api: Api) -> Header:
    starts = dict(_starts(header, api))
    declarations = dict(header.declarations)
    for name, found in header.declarations.items():
        if isinstance(found, Record):
            fields = tuple(replace(each, use=_use(each.name, api)) for each in found.fields)
            counts = tuple(_counts(found, header, api))
            globs = [own for records, own in api.unknown.items() if matches(name, records)]
            unknown = tuple(each.name for each in fields if matches(each.name, globs))
            declarations[name] = replace(
                found, fields=fields, start=starts.get(name, ()), counts=counts, unknown=unknown
            )
    return replace(header, declarations=declarations)


def _counts(record: Record, header: Header, api: Api) -> Iterator[tuple[str, str]]:
    """Pairs each list field with its count field. Entries of the wrong types are skipped."""
    types = {member.name: member.type for member in header.members(record)}
    numbers = [name for name in types if shape_of(types[name], header) is Shape.INTEGER]
    for entry in (entry for globs, entry in api.counts.items() if matches(record.name, globs)):
        for name, type in types.items():
            is_pointer = shape_of(type, header) in (Shape.POINTER, Shape.VOID_POINTER, Shape.CHARS)
            if is_pointer or isinstance(header.resolve(type), Array):
                counts = (count for globs, count in entry.items() if matches(name, globs))
                yield from ((name, count) for count in counts if count in numbers)


def _use(member: str, api: Api) -> str:
    return next((use for globs, use in api.fields.items() if matches(member, globs)), "")


def _starts(header: Header, api: Api) -> Iterator[tuple[str, tuple[tuple[str, int | float], ...]]]:
    """A `*` in the name of a macro stands for what the `*` in the struct's name matched."""
    for glob, start in api.starts.items():
        pattern = re.compile(re.escape(glob).replace(r"\*", "(.*)") + "()")
        for match in filter(None, map(pattern.fullmatch, header.declarations)):
            record = header.declaration_of(Named(match[0]))
            if isinstance(record, Record) and (values := _values(record, start, match[1], header)):
                yield record.name, values


def _values(
    record: Record, start: str | Mapping[str, str], starred: str, header: Header
) -> tuple[tuple[str, int | float], ...]:
    members = [member.name for member in record.fields]
    if isinstance(start, str):
        numbers = header.initializers.get(start.replace("*", starred))
        if numbers is None:
            raise BindgenError(f"{start} is no initializer of numbers, so {record.name} has none")
        pairs = zip(members, numbers, strict=False)
        return tuple((member, number) for member, number in pairs if number)
    found = (
        (member, header.number(macro.replace("*", starred))) for member, macro in start.items()
    )
    return tuple((member, number) for member, number in found if number and member in members)

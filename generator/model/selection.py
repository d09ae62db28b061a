"""Choosing part of a header."""

import difflib
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase

from ..errors import BindgenError
from .declarations import Header, references


def reached(header: Header, names: Iterable[str]) -> Header:
    """These names and all that they need, in the header's order."""
    enumerators = header.enumerators()
    wanted: set[str] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in wanted:
            wanted.add(name)
            if name in header.declarations:
                pending += references(header.declarations[name])
            elif name in enumerators:
                pending.append(enumerators[name].name)
    return Header(
        header.platform,
        {name: found for name, found in header.declarations.items() if name in wanted},
        [omission for omission in header.omissions if omission.name in wanted],
        header.initializers,
    )


def all_names(header: Header) -> list[str]:
    omitted = (omission.name for omission in header.omissions)
    return [*header.declarations, *header.enumerators(), *omitted]


def matching(patterns: Sequence[str], headers: Sequence[Header]) -> list[list[str]]:
    """The names that each header gives to the patterns. A name goes to the first that has it."""
    owners: dict[str, int] = {}
    for index, header in enumerate(headers):
        for name in all_names(header):
            owners.setdefault(name, index)
    chosen: list[list[str]] = [[] for _ in headers]
    for pattern in patterns:
        names = [name for name in owners if fnmatchcase(name, pattern)]
        if not names:
            near = difflib.get_close_matches(pattern.replace("*", ""), owners, n=5)
            hint = f" Near names: {', '.join(near)}" if near else ""
            raise BindgenError(f"--only {pattern!r} matches nothing.{hint}")
        for name in names:
            chosen[owners[name]].append(name)
    return chosen

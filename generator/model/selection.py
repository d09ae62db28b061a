"""Choosing part of a header, as `--only` and `--exclude` do."""

import difflib
import fnmatch
from collections.abc import Collection, Iterable, Sequence

from ..errors import BindgenError
from .bindings import Bindings
from .declarations import Function, Header, references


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


def dependents(header: Header, names: Iterable[str]) -> set[str]:
    """These names, and every declaration that needs one of them."""
    users: dict[str, list[str]] = {}
    for name, declaration in header.declarations.items():
        for needed in references(declaration):
            users.setdefault(needed, []).append(name)
    found: set[str] = set()
    pending = list(names)
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += users.get(name, [])
    return found


def with_other_names(header: Header, names: Collection[str]) -> set[str]:
    """Adds each function's other names: `cuMemAlloc` goes with `cuMemAlloc_v2`."""
    symbols = {each.name for each in map(header.follow, names) if isinstance(each, Function)}
    followed = {name: header.follow(name) for name in header.declarations}
    return {*names, *(name for name, each in followed.items() if each and each.name in symbols)}


def globs_for(names: Collection[str], spared: Collection[str]) -> list[str]:
    """Few globs that together match all of `names`, and nothing in `spared`."""
    globs, left = [], sorted(names)
    while left:
        name = left[0]
        # Try globs of the form: the name up to an underscore, `*`, then its ending or any digit.
        starts = [name[: i + 1] for i, letter in enumerate(name) if letter == "_"]
        ends = [name[i:] for i in range(1, len(name))] + ["[0-9]", ""]
        wild = (f"{start}*{end}" for start in reversed(starts) for end in ends)
        safe = [name, *(glob for glob in wild if not fnmatch.filter(spared, glob))]
        globs.append(max(safe, key=lambda glob: len(fnmatch.filter(left, glob))))
        left = [each for each in left if not fnmatch.fnmatchcase(each, globs[-1])]
    return globs


def all_names(header: Header) -> list[str]:
    omitted = (omission.name for omission in header.omissions)
    return [*header.declarations, *header.enumerators(), *omitted]


def matching(option: str, patterns: Sequence[str], apis: Sequence[Bindings]) -> list[list[str]]:
    """Each API's names that match, on any platform. A shared name counts for the first API."""
    owners: dict[str, int] = {}
    for index, bindings in enumerate(apis):
        for name in (name for header in bindings.headers for name in all_names(header)):
            owners.setdefault(name, index)
    chosen: list[list[str]] = [[] for _ in apis]
    for pattern in patterns:
        names = [name for name in owners if fnmatch.fnmatchcase(name, pattern)]
        if not names:
            near = difflib.get_close_matches(pattern.replace("*", ""), owners, n=5)
            hint = f" Near names: {', '.join(near)}" if near else ""
            raise BindgenError(f"{option} {pattern!r} matches nothing.{hint}")
        for name in names:
            chosen[owners[name]].append(name)
    return chosen

"""Putting statements into a tree and taking them out, in place and by identity."""

from __future__ import annotations

import copy
from collections.abc import Iterable

from ._nodes.base import Statement
from ._nodes.functions import Function
from ._nodes.module import Module
from ._nodes.statements import Block
from ._parser.module import parse_statements
from ._positions import find, holder_of, splice, statements_in


def insert(
    tree: Function | Module,
    statements: str | Statement | Iterable[Statement],
    *,
    before: Statement | None = None,
    after: Statement | None = None,
) -> list[Statement]:
    """Put `statements`, which may be PTX text, just `before` or just `after` one of the tree's.

    The tree's statement is found by identity, in nested blocks too. Returns the new statements as
    inserted. Any that is in a tree already is copied, so that no object stands in two places.
    """
    anchor = after if before is None else before
    if anchor is None or (before is not None and after is not None):
        raise TypeError("insert takes exactly one of before= and after=")
    holder, index = find(tree, anchor)
    new = _not_yet_placed(_listed(statements), tree)
    start = index + (before is None)
    splice(holder, start, start, new)
    return new


def replace(
    tree: Function | Module, old: Statement, statements: str | Statement | Iterable[Statement]
) -> list[Statement]:
    """Put `statements` in the place of `old`, which may be among them. Otherwise as `insert`."""
    holder, index = find(tree, old)
    new = _not_yet_placed(_listed(statements), tree, leaving=statements_in([old]))
    splice(holder, index, index + 1, new)
    return new


def remove(tree: Function | Module, statement: Statement) -> None:
    """Take this very statement out of the tree, and not another that is equal to it."""
    replace(tree, statement, [])


def _listed(statements: str | Statement | Iterable[Statement]) -> list[Statement]:
    if isinstance(statements, str):
        return parse_statements(statements)
    listed = [statements] if isinstance(statements, Statement) else list(statements)
    return Block(listed).body  # the constructor refuses what cannot stand in a body


def _not_yet_placed(
    statements: list[Statement], tree: Function | Module, leaving: Iterable[Statement] = ()
) -> list[Statement]:
    """The statements, with a copy for each that would otherwise stand in the tree twice."""
    free, taken, result = set(leaving), set[Statement](), []
    for statement in statements:
        parts = list(statements_in([statement]))
        # Copy the statement if it, or one inside it, is already held by a body outside it.
        holders = filter(None, (holder_of(tree, part) for part in parts if part not in free))
        if taken.intersection(parts) or set(map(id, holders)) - set(map(id, parts)):
            statement = copy.deepcopy(statement)
        else:
            taken.update(parts)
        result.append(statement)
    return result

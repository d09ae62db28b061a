"""The kinds of rule that a node's field can have.

A rule takes a value and gives the one to store, or raises `Refused`. It asks what the value prints
as, not only what type it has: "%r1" in place of a `Register` makes good PTX, so programs pass it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from enum import Enum
from functools import lru_cache
from typing import Any

from .base import Node

Rule = Callable[[Any], Any]

_CONTAINERS = (list, tuple, set, frozenset, dict, bytes)


class Refused(Exception):
    """`value` is not as `wanted`. `error` is ValueError for the `usual` type, else TypeError."""

    def __init__(self, wanted: str, value: object, usual: type | tuple[type, ...] = ()) -> None:
        self.wanted, self.value = wanted, value
        is_usual = isinstance(value, usual) and not isinstance(value, bool)
        self.error = ValueError if is_usual else TypeError


def printing_as(wanted: str, pattern: str, *classes: type, usual: type = str) -> Rule:
    """A rule for an instance of the `classes`, or for any single value whose text fits."""

    def rule(value: Any) -> Any:
        if isinstance(value, classes):
            return value
        if value is not None and not isinstance(value, (bool, *_CONTAINERS)):
            text = value if isinstance(value, str) else str(value)
            if _fits(pattern, text) and _is_balanced(text):
                return value
        raise Refused(wanted, value, usual)

    return rule


@lru_cache(maxsize=1024)  # a tree spells few distinct words
def _fits(pattern: str, text: str) -> bool:
    return re.fullmatch(pattern, text, re.ASCII) is not None


def _is_balanced(text: str) -> bool:
    return text.isalnum() or all(text.count(a) == text.count(b) for a, b in ("()", "[]", "{}"))


def word(wanted: str, pattern: str) -> Rule:
    """A rule for a str that fits. Another value that prints as one is stored as its text."""
    otherwise = printing_as(wanted, pattern)

    def rule(value: Any) -> Any:
        if isinstance(value, str) and _fits(pattern, value):
            return value
        return str(otherwise(value))

    return rule


def string(wanted: str, pattern: str) -> Rule:
    """A rule for a str that fits, and for nothing else."""

    def rule(value: Any) -> Any:
        if isinstance(value, str) and _fits(pattern, value):
            return value
        raise Refused(wanted, value, str)

    return rule


def instance(wanted: str, cls: type, but_not: type | tuple[type, ...] = ()) -> Rule:
    def rule(value: Any) -> Any:
        if isinstance(value, cls) and not isinstance(value, but_not):
            return value
        raise Refused(wanted, value)

    return rule


def keyword(members: Iterable[Enum], otherwise: Rule | None = None) -> Rule:
    """A rule for one of these members of an enumeration, or for its text."""
    by_text = {member.value: member for member in members}

    def rule(value: Any) -> Any:
        if isinstance(value, str) and value in by_text:
            return by_text[value]
        if otherwise:
            return otherwise(value)
        raise Refused(f"one of {', '.join(by_text)}", value, str)

    return rule


def flag(value: Any) -> Any:
    if isinstance(value, (Node, *_CONTAINERS)) and value:
        raise Refused("True or False", value)
    return value


def optional(rule: Rule) -> Rule:
    return lambda value: None if value is None else rule(value)


def omissible(rule: Rule) -> Rule:
    """A rule for an optional field, in which an empty value prints nothing, as None does."""
    return lambda value: rule(value) if value else value


def several(
    rule: Rule, container: type, *, may_be_empty: bool = True, length: int | None = None
) -> Rule:
    """A rule for a list or a tuple. It is not copied, since the caller may go on filling it."""

    def each(values: Any) -> Any:
        if not isinstance(values, (list, tuple)):
            if isinstance(values, Iterable) and not isinstance(values, str):
                values = container(values)
            elif values:
                raise Refused(f"a {container.__name__}", values)
            else:
                values = container()
        for value in values:
            rule(value)
        if length is not None and len(values) != length:
            raise Refused(f"{length} items", values, (list, tuple))
        if not (values or may_be_empty or isinstance(values, list)):
            raise Refused("at least one item", values, tuple)
        return values

    return each

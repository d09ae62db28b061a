"""The driver's attributes, by number, by enum member or by name."""

from __future__ import annotations


def attribute_number(attribute: int | str, enum: str, prefix: str) -> int:
    """A name may be in lower case and go without its prefix."""
    if not isinstance(attribute, str):
        return attribute
    from ..cu13 import driver as newest
    from .names import unknown_name

    members = getattr(newest, enum).__members__
    known = {name.removeprefix(prefix).lower(): int(number) for name, number in members.items()}
    name = attribute.upper().removeprefix(prefix).lower()
    if name not in known:
        raise ValueError(unknown_name("attribute", name, known))
    return known[name]

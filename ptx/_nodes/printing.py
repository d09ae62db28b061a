"""What nodes use to print themselves."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from .base import Statement

INDENT = "    "


def write_statements(statements: Iterable[Statement], lines: list[str], indent: str) -> None:
    previous = None
    shared: list[str] = []
    for statement in statements:
        continuation = statement._continuation(previous) if previous else None
        if continuation:
            shared.append(continuation)
        else:
            _close_shared(shared, lines)
            statement._write(lines, indent)
        previous = statement
    _close_shared(shared, lines)


def _close_shared(shared: list[str], lines: list[str]) -> None:
    if shared:
        lines[-1] = f"{lines[-1].removesuffix(';')}, {commas(shared)};"
        shared.clear()


def write_braced(statements: Iterable[Statement], lines: list[str], indent: str) -> None:
    lines.append(indent + "{")
    write_statements(statements, lines, indent + INDENT)
    lines.append(indent + "}")


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def words(*parts: object) -> str:
    """The parts that are present, with a space between them."""
    return " ".join([str(part) for part in parts if part is not None and part != ""])


def literal(value: int | str) -> str:
    """A directive's argument. Strings in PTX have no escapes."""
    return f'"{value}"' if isinstance(value, str) else str(value)

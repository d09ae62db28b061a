"""The base of enums. It has a module to itself because `enum` is slow to import."""

from __future__ import annotations

import enum

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class OpenEnum(enum.IntEnum):
    """An enum that also carries a value that it does not list, such as one from a newer driver."""

    ctype: Any

    @classmethod
    def _missing_(cls, value: object) -> Any:
        if not isinstance(value, int):
            return None
        unlisted: Any = int.__new__(cls, value)
        unlisted._name_, unlisted._value_ = None, int(value)
        return unlisted

    def __repr__(self) -> str:
        kind = type(self).__name__
        return (
            f"<{kind}.{self._name_}: {self._value_}>" if self._name_ else f"{kind}({self._value_})"
        )

    def __str__(self) -> str:
        return str(self._value_)  # as from Python 3.11

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return type(self), (self._value_,)


def usable_members(enum_name: str, members: dict[str, int]) -> dict[str, int]:
    """Renames the members that `enum` reserves: `mro` becomes `mro_`. The module keeps `mro`."""
    usable: dict[str, int] = {}
    for name, value in members.items():
        own = name
        if (
            name in ("mro", "ctype")
            or name[0] == name[-1] == "_"
            or name.startswith(f"_{enum_name}__")
        ):
            own = f"{name.strip('_') or 'member'}_"
            while own in members or own in usable:
                own += "_"
        usable[own] = value
    return usable

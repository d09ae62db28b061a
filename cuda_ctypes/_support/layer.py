"""Checked calls: what ties a checked module to its raw one."""

from __future__ import annotations

from .declarations import Lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .declarations import Declarations


def raw_views(api: Declarations) -> tuple[Any, Any, Any]:
    """By name: the raw declarations, functions that convert no argument, and their argtypes."""
    return (
        Lookup(api.value),
        Lookup(lambda name: api.build(name).bind_untyped()),
        Lookup(lambda name: api.build(name).argtypes),
    )


def inherit_names(namespace: dict[str, Any], api: Declarations) -> None:
    """Give a checked module the raw one's types and constants."""

    def module_attribute(name: str) -> Any:
        if name == "__all__":
            return api.public_names()
        value = api.namespace[name] if name in api.exports else api.value(name)
        return namespace.setdefault(name, value)

    namespace.update(__getattr__=module_attribute, __dir__=api.names)

"""Checked calls: what ties a checked module to its raw one."""

from __future__ import annotations

import types

from .declarations import Lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .declarations import Declarations


class Link:
    """Looks up the module's `_call_SYMBOL` and `_handle_TAG` globals when they are first needed."""

    def __init__(self, namespace: dict[str, Any], api: Declarations) -> None:
        self._namespace, self._api = namespace, api
        self.values = Lookup(api.value)
        self.argtypes = Lookup(lambda name: api.build(name).argtypes)
        # A method bound to the symbol is the lightest thing that can remember it.
        first_call = self._bind_and_call
        for name, found in api.declared.items():
            if found[0] == "function":
                namespace["_call_" + name] = types.MethodType(first_call, name)

    def _bind_and_call(self, symbol: str, *arguments: object) -> Any:
        function = self._namespace["_call_" + symbol] = self._api.build(symbol).bind_untyped()
        return function(*arguments)

    def find_handle(self, tag: str) -> Any:
        handle = self._namespace[f"_handle_{tag}"] = self._api.build(tag).handle
        return handle

    def inherit_names(self) -> None:
        """Give the checked module the raw one's types and constants."""
        self._namespace.update(__getattr__=self._inherited, __dir__=self._api.names)

    def _inherited(self, name: str) -> Any:
        if name == "__all__":
            return self._api.public_names()
        exported = name in self._api.exports
        value = self._api.namespace[name] if exported else self._api.value(name)
        return self._namespace.setdefault(name, value)

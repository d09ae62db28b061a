"""Checked calls: what ties a checked module to its raw one."""

from __future__ import annotations

import types

from .declarations import Lookup

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .declarations import Declarations


class Link:
    """Looks up the module's `_call_SYMBOL` and `_handle_TAG` globals when they are first needed."""

    def __init__(self, namespace: dict[str, Any], api: Declarations) -> None:
        self._namespace, self._api = namespace, api
        self.values = Lookup(api.value)
        self.argtypes = Lookup(lambda name: api.build(name).argtypes)

    def define_calls(self) -> None:
        """Gives each function of the module a `_call_SYMBOL`, which binds itself on first use."""
        namespace, first_call = self._namespace, self._bind_and_call
        for name in list(namespace):
            symbol = name if name in self._api.declared else name[:-1]  # `def_` is C's `def`
            if self._api.declared.get(symbol, "-")[0] == "function":
                # A method bound to the symbol is the lightest thing that can remember it.
                namespace["_call_" + symbol] = types.MethodType(first_call, symbol)

    def _bind_and_call(self, symbol: str, *arguments: object) -> Any:
        function = self._namespace["_call_" + symbol] = self._api.build(symbol).bind_untyped()
        return function(*arguments)

    def import_late(self, names: list[str]) -> Callable[[Callable[[], object]], None]:
        """Decorates a function that imports a module, to run when one of `names` is called."""

        def define(importing: Callable[[], object]) -> None:
            def first_call(name: str, /, *arguments: object, **options: object) -> Any:
                module = importing()
                self._namespace.update({each: getattr(module, each) for each in names})
                return getattr(module, name)(*arguments, **options)

            self._namespace.update({name: types.MethodType(first_call, name) for name in names})

        return define

    def find_handle(self, tag: str) -> Any:
        handle = self._namespace[f"_handle_{tag}"] = self._api.build(tag).handle
        return handle

    def inherit_names(self, more: Callable[[], object] | None = None) -> None:
        """Give the checked module the raw one's types and constants.

        `more` imports the module that has the rest of its functions.
        """
        namespace, api = self._namespace, self._api

        def attribute(name: str) -> Any:
            if more and api.is_function(name):
                return namespace.setdefault(name, getattr(more(), name))
            return api.attribute(name, namespace)

        namespace.update(__getattr__=attribute, __dir__=api.names)

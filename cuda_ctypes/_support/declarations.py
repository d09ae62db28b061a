"""The names of a generated module. Each is built on first use, which keeps imports quick."""

from __future__ import annotations

import _thread

from .functions import Function
from .pointers import ctype_of, opaque_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .library import Library

    Recipe = Callable[[Any], Any]

_building = _thread.RLock()


class EnumType:
    """An enum, or an array of them, as far as fields and signatures need it."""

    def __init__(self, name: str, ctype: Any, members: dict[str, int]) -> None:
        self.name, self.ctype, self.members = name, ctype, members
        self.python_class: Any = None

    def __mul__(self, length: int) -> EnumType:
        return EnumType(self.name, self.ctype * length, self.members)


class Lookup:
    """Attributes that `find` computes once."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self.__find = find

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, self.__find(name))


class Declarations:
    """A recipe is `lambda c: ...`, where `c.name` is another declaration of the module."""

    def __init__(self, namespace: dict[str, Any], exports: list[str]) -> None:
        self.namespace, self.exports = namespace, exports
        self._recipes: dict[str, tuple[Any, ...]] = {}
        self._enums: dict[str, EnumType] = {}
        self._built: dict[str, Any] = {}
        self._incomplete: dict[str, Any] = {}
        self._depth = 0
        self._c = Lookup(self.build)
        namespace.update(__getattr__=self._module_attribute, __dir__=self.names)

    def link(self, library: Library) -> Library:
        """The functions declared from here on are in `library`."""
        self._library = library
        return library

    def constant(self, name: str, value: object) -> None:
        self._recipes[name] = (lambda: value,)

    def alias(self, name: str, target: str) -> None:
        self._recipes[name] = (self.build, target)

    def define(self, name: str, recipe: Recipe) -> None:
        self._recipes[name] = (recipe, self._c)

    def opaque(self, tag: str, handle: str) -> None:
        self._recipes[tag] = (opaque_type, tag, handle)

    def enum(self, name: str, ctype: Any, members: dict[str, int]) -> None:
        self._enums[name] = EnumType(name, ctype, members)
        self._recipes[name] = (self._enums.get, name)

    def struct(self, name: str, fields: Recipe, **traits: Any) -> None:
        self._recipes[name] = (self._record, name, fields, False, traits)

    def union(self, name: str, fields: Recipe, **traits: Any) -> None:
        self._recipes[name] = (self._record, name, fields, True, traits)

    def function(self, name: str, prototype: str, types: Recipe, **facts: Any) -> None:
        self._recipes[name] = (self._function, name, self._library, prototype, types, facts)

    def later(self, name: str) -> Any:
        """A struct that is pointed to before it is defined. It gets its fields afterwards."""
        from .records import record_type

        if name not in self._built and name not in self._incomplete:
            *_, is_union, traits = self._recipes[name]
            module = self.namespace["__name__"]
            self._incomplete[name] = record_type(name, module, is_union, **traits)
        return self._built.get(name) or self._incomplete[name]

    def _record(self, name: str, fields: Recipe, *_: object) -> Any:
        from .records import set_fields

        record = self.later(name)
        set_fields(record, fields(self._c))
        return self._incomplete.pop(name)

    def _function(self, name: str, library: Library, text: str, types: Recipe, facts: Any) -> Any:
        signature = list(map(ctype_of, types(self._c)))
        return Function(library, signature, text, **{"symbol": name, **facts})

    def build(self, name: str) -> Any:
        with _building:
            if name not in self._built:
                self._depth += 1
                try:
                    make, *arguments = self._recipes.get(name) or (self._enumerator, name)
                    self._built[name] = make(*arguments)
                    while self._depth == 1 and self._incomplete:
                        self.build(next(iter(self._incomplete)))
                finally:
                    self._depth -= 1
            return self._built[name]

    def _enumerator(self, name: str) -> Any:
        for owner in self._enums.values():
            if name in owner.members:
                return self.value(owner.name)(owner.members[name])
        raise AttributeError(f"module {self.namespace['__name__']!r} has no attribute {name!r}")

    def value(self, name: str) -> Any:
        """What users get under this name."""
        with _building:
            built = self.build(name)
            if isinstance(built, Function):
                return built.try_bind(search_again=False) or built
            if not isinstance(built, EnumType):
                return built
            if isinstance(built.ctype._type_, type):  # a typedef of an array
                return built.ctype
            if built.python_class is None:
                from .enums import OpenEnum

                make: Any = OpenEnum
                module = self.namespace["__name__"]
                built.python_class = make(built.name, built.members, module=module)
                built.python_class.ctype = built.ctype
            return built.python_class

    def _module_attribute(self, name: str) -> Any:
        if name == "__all__":
            return self.public_names()
        value = self.value(name)
        if not isinstance(value, Function):  # a stand-in is looked up again next time
            self.namespace[name] = value
        return value

    def names(self) -> list[str]:
        members = (name for enum in self._enums.values() for name in enum.members)
        return sorted({*self.exports, *self._recipes, *members})

    def public_names(self) -> list[str]:
        return [name for name in self.names() if not name.startswith("_")]

    def available(self, name: str) -> bool:
        """Whether this machine's library exports the function of this name."""
        with _building:
            built = self.build(name) if name in self._recipes else None
            return isinstance(built, Function) and built.try_bind(search_again=True) is not None

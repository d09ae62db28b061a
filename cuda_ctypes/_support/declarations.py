"""The names of a generated module. Each is built on first use, which keeps imports quick."""

from __future__ import annotations

import _thread
import builtins

from .functions import Function
from .pointers import ctype_of, opaque_type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .library import Library

_building = _thread.RLock()


class EnumType:
    """An enum, or an array of them, as far as fields and signatures need it."""

    def __init__(self, name: str, ctype: Any, members: dict[str, int]) -> None:
        self.name, self.ctype, self.members = name, ctype, members
        self.python_class: Any = None

    def __mul__(self, length: int) -> EnumType:
        return EnumType(self.name, self.ctype * length, self.members)


class Computed:
    """A declaration whose value is worked out anew at each use."""

    def compute(self) -> Any:
        raise NotImplementedError


class Lookup:
    """Attributes that `find` computes once."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self.__find = find

    def __getattr__(self, name: str) -> Any:
        return vars(self).setdefault(name, self.__find(name))


class Declarations:
    """The declarations of one module, each of which has a recipe.

    A recipe is an expression, in which `c.name` is another declaration of the module.
    It is kept as text, which loads in a fraction of the time that a lambda takes.
    """

    def __init__(self, namespace: dict[str, Any], exports: list[str]) -> None:
        self.namespace, self.exports = namespace, exports
        # name -> (kind, details...). Plain tuples keep the import quick.
        self.declared: dict[str, tuple[Any, ...]] = {}
        self._members: dict[str, dict[str, int]] = {}  # of each enum
        self._built: dict[str, Any] = {}
        self._incomplete: dict[str, Any] = {}
        self._elsewhere: dict[str, list[str]] = {}
        self.reasons: dict[str, str] = {}  # why a name is not what it is in C
        self._depth = 0
        self._c = Lookup(self.build)
        namespace.update(__getattr__=self.attribute, __dir__=self.names)

    def link(self, library: Library) -> Library:
        """The functions declared from here on are in `library`."""
        self._library = library
        return library

    def constant(self, name: str, value: object) -> None:
        self.declared[name] = ("constant", value)

    def integer(self, name: str, ctype: Any) -> None:
        self.declared[name] = ("integer", ctype)

    def alias(self, name: str, target: str) -> None:
        self.declared[name] = ("alias", target)

    def define(self, name: str, recipe: str) -> None:
        self.declared[name] = ("define", recipe)

    def variable(self, name: str, recipe: str) -> None:
        self.declared[name] = ("variable", recipe)

    def left_out(self, name: str, reason: str) -> None:
        self.reasons[name] = reason
        self.declared.pop(name, None)  # declared for another platform

    def unchecked(self, name: str, reason: str) -> None:
        """The name is bound, but `verify` must skip it: this platform's compiler differs on it."""
        self.reasons[name] = reason

    def opaque(self, tag: str, handle: str) -> None:
        self.declared[tag] = ("opaque", handle)

    def enum(self, name: str, ctype: Any, members: dict[str, int]) -> None:
        self.declared[name], self._members[name] = ("enum", ctype, members), members

    def struct(self, name: str, fields: str, fill: Any = None, **traits: Any) -> None:
        self.declared[name] = ("struct", fields, traits, fill)

    def union(self, name: str, fields: str, fill: Any = None, **traits: Any) -> None:
        self.declared[name] = ("union", fields, traits, fill)

    def function(
        self,
        name: str,
        prototype: str,
        types: str,
        per_thread: str = "",
        since: str = "",
        older: dict[str, str] | None = None,
        symbol: str = "",
    ) -> None:
        library = self._library
        self.declared[name] = (
            "function",
            types,
            symbol,
            library,
            prototype,
            per_thread,
            since,
            older,
        )

    def elsewhere(self, package: str, names: list[str]) -> None:
        """Note the names that only the older pin `package` has, for an error's message."""
        self._elsewhere[package] = names

    def later(self, name: str) -> Any:
        """A struct that is pointed to before it is defined. It gets its fields afterwards."""
        from .records import record_type

        if name not in self._built and name not in self._incomplete:
            kind, _, traits, _ = self.declared[name]
            module = self.namespace["__name__"]
            self._incomplete[name] = record_type(name, module, kind == "union", **traits)
        return self._built.get(name) or self._incomplete[name]

    def build(self, name: str) -> Any:
        with _building:
            if name not in self._built:
                self._depth += 1
                try:
                    found = self.declared.get(name)
                    self._built[name] = self._make(name, *found) if found else self._member(name)
                    while self._depth == 1 and self._incomplete:
                        self.build(next(iter(self._incomplete)))
                finally:
                    self._depth -= 1
            return self._built[name]

    def _cook(self, recipe: str) -> Any:
        return eval(recipe, self.namespace, {"c": self._c})

    def _make(self, name: str, kind: str, first: Any, *rest: Any) -> Any:
        if kind in ("constant", "integer"):
            return first
        if kind == "alias":
            return self.build(first)
        if kind in ("define", "variable"):
            return self._cook(first)
        if kind == "opaque":
            return opaque_type(name, first)
        if kind == "enum":
            return EnumType(name, first, *rest)
        if kind == "function":
            types = self._cook(first)
            return Function(rest[0] or name, list(map(ctype_of, types)), *rest[1:])
        from .records import set_fields

        (rest[1] or set_fields)(self.later(name), self._cook(first))
        return self._incomplete.pop(name)

    def _enums(self) -> dict[str, dict[str, int]]:
        return self._members

    def _member(self, name: str) -> Any:
        for owner, members in self._enums().items():
            if name in members:
                return self.value(owner)(members[name])
        if name.endswith("_") and not name.startswith("__"):  # `def_`, `check_`
            return self.build(name[:-1]) if self._has(name[:-1]) else self._missing(name)
        return self._missing(name)

    def _has(self, name: str) -> bool:
        return name in self.declared or any(name in each for each in self._enums().values())

    def _missing(self, name: str) -> Any:
        pins = [package for package, names in self._elsewhere.items() if name in names]
        hint = f". The older bindings in {' and '.join(pins)} have it" if pins else ""
        hint += f". It is left out: {self.reasons[name]}" if name in self.reasons else ""
        if name.partition("_")[0].endswith("Error") and not hint:  # such as pynvml's `NVMLError`
            hint = ". Catch CudaError, or a class in this module's `errors`"
        raise AttributeError(
            f"module {self.namespace['__name__']!r} has no attribute {name!r}{hint}"
        )

    def value(self, name: str) -> Any:
        """What users get under this name."""
        with _building:
            built = self.build(name)
            if isinstance(built, Function):
                return built.try_bind(search_again=False) or built
            if self.kind_of(name) == "integer":
                from .integers import integer_type

                return integer_type(built)
            if not isinstance(built, EnumType):
                return built.compute() if isinstance(built, Computed) else built
            if isinstance(built.ctype._type_, type):  # a typedef of an array
                return built.ctype
            if built.python_class is None:
                from .enums import OpenEnum, usable_members

                make: Any = OpenEnum
                module = self.namespace["__name__"]
                members = usable_members(built.name, built.members)
                built.python_class = make(built.name, members, module=module)
                built.python_class.ctype, built.python_class.__doc__ = (
                    built.ctype,
                    f"enum {built.name}",
                )
            return built.python_class

    def attribute(self, name: str, namespace: dict[str, Any] | None = None) -> Any:
        """The raw module's `__getattr__`. The checked module passes its own `namespace`."""
        namespace = namespace or self.namespace
        if name == "__all__":
            return self.public_names()
        if name in self.exports:
            return self.namespace[name]
        if f"{name}_" in namespace and f"{name}_" not in self.declared:  # a checked `def` or `open`
            return namespace[f"{name}_"]
        value = self.value(name)
        # Do not cache a missing function, which may turn up later, nor hide a built-in name.
        is_final = not isinstance(value, Function) and not isinstance(self.build(name), Computed)
        if is_final and not hasattr(builtins, name):
            namespace[name] = value
        return value

    def is_function(self, name: str) -> bool:
        return self.kind_of(name) == "function"

    def kind_of(self, name: str) -> str:
        kind, first, *_ = self.declared.get(name, ("", ""))
        return self.kind_of(first) if kind == "alias" else str(kind)

    def names(self) -> list[str]:
        """All names but missing variables, on which `import *` and `help` would fail."""
        names = {*self.exports, *self.declared}.union(*self._enums().values())
        return sorted(n for n in names if self.kind_of(n) != "variable" or self.available(n))

    def public_names(self) -> list[str]:
        return [name for name in self.names() if not name.startswith("_")]

    def available(self, name: str) -> bool:
        """Whether this machine's library exports the function or the variable of this name."""
        with _building:
            built: Any = self.build(name) if name in self.declared else None
            if self.kind_of(name) == "variable":
                return bool(built.is_there())
            return isinstance(built, Function) and built.try_bind(search_again=True) is not None

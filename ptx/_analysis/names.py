"""Resolves the names in a tree, and makes fresh names that clash with none of them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable

from .._nodes.base import Statement
from .._nodes.debug import Section
from .._nodes.functions import Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.module import Module
from .._nodes.operands import Name
from .._nodes.spelling import IDENTIFIER
from .._nodes.statements import Instruction, Label
from .._nodes.variables import Variable
from .._publishing import publish
from .mentions import names_used_by
from .scopes import (
    END,
    Place,
    Scope,
    declared_name,
    function_scope,
    module_scope,
    places_of,
)


@publish
class Names:
    """The names in a module or a function, as it is now. Make one for a whole pass.

    Given a function alone, it knows nothing of the module's variables and functions.
    """

    def __init__(self, tree: Module | Function) -> None:
        if not isinstance(tree, (Module, Function)):
            raise TypeError(f"expected a Module or a Function, not {type(tree).__name__}")
        self._places: dict[int, Place] = {}  # a Place keeps its statement, and so its id, alive
        self._taken: set[str | None] = set()
        self._next_index: Counter[str] = Counter()
        module = tree if isinstance(tree, Module) else Module([tree])
        outer = module_scope(module)
        for node in module.body:
            if isinstance(node, Function):
                self._add_function(node, outer)
            else:
                nodes = node.body if isinstance(node, Section) else []
                self._add(Place(each, outer, END) for each in [node, *nodes])
        self._top = outer if tree is module else self._places[id(tree)].scope

    def resolve(self, name: str | Name, at: Statement | None = None) -> Statement | None:
        """The node that declares `name` for the statement `at`, or at the top of the tree.

        That is a `Variable`, `Parameter`, `Function`, `Label`, `TargetList` or `CallPrototype`.
        `%r3` gives the variable `%r<9>`, and an alias the function that it stands for. A special
        register, like any name that is not declared, gives None.
        """
        word = name.name if isinstance(name, Name) else name
        if not isinstance(word, str):
            raise TypeError(f"expected a str or a Name, not {type(name).__name__}")
        word = word.partition(".")[0]
        if at is None:
            return self._top.find(word)
        place = self._places.get(id(at))
        if place is None:
            raise ValueError(
                f"{_outline(at)} is not in the tree that these Names were made from; it may be "
                "newer, or a copy such as rewrite makes"
            )
        found = place.find(word)
        return place.find_label(word)[1] if found is None or isinstance(found, Label) else found

    def fresh(self, hint: str = "fresh") -> str:
        """A name, such as `fresh_0`, that the tree does not have and that was not given before."""
        prefix = hint + "_"
        if not re.fullmatch(IDENTIFIER, prefix, re.ASCII):
            raise ValueError(f"a name in PTX cannot start with {hint!r}")
        while True:
            name = f"{prefix}{self._next_index[prefix]}"
            self._next_index[prefix] += 1
            if name not in self._taken:
                return name

    def fresh_register(self, type: str, hint: str = "%fresh") -> Variable:
        """The declaration of a new register of a `type` such as ".b32", to put before its uses."""
        return Variable(Kind.REG, type, self.fresh(hint))

    def fresh_label(self, hint: str = "$L__fresh") -> Label:
        """A new label, to put into a body."""
        return Label(self.fresh(hint))

    def _add_function(self, function: Function, outer: Scope) -> None:
        scope = function_scope(function, outer)
        head = [function, *function.return_params, *function.parameters]
        self._add(places_of(function.body or (), scope))
        self._add(Place(node, scope, END) for node in head)

    def _add(self, places: Iterable[Place]) -> None:
        for place in places:
            node = place.statement
            self._places.setdefault(id(node), place)
            self._taken.add(declared_name(node))
            self._taken.update(names_used_by(node))
            if isinstance(node, Variable) and node.count:
                self._next_index[node.name] = max(self._next_index[node.name], node.count)


def _outline(node: object) -> str:
    return f"'{node}'" if isinstance(node, Instruction) else f"this {type(node).__name__}"

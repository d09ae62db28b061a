"""Cuts a module down to some of its kernels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from .._nodes.base import Statement
from .._nodes.debug import Data, Section
from .._nodes.expressions import Integer
from .._nodes.functions import Alias, Function
from .._nodes.module import Module
from .._nodes.statements import Instruction
from .._nodes.variables import Variable
from .mentions import names_in, names_used_by
from .scopes import declared_name, names_labels, places_in, split_index

_S = TypeVar("_S", bound=Statement)
_SYMBOLS = (Function, Variable, Alias)
_MOST_NAMES_SHOWN = 8


def extract(module: Module, names: Iterable[str] | str) -> Module:
    """A new module with the kernels of these `names`, and all that they need.

    That is each function, variable and alias that they name, and all that those name in turn.
    `names` may also hold functions and variables to keep. One that the module lacks is a KeyError.
    On a lazy module, this reads only the bodies that it keeps.
    """
    if not isinstance(module, Module):
        raise TypeError(f"expected a Module, as ptx.parse gives, not {type(module).__name__}")
    symbols = _Symbols(module)
    wanted = [names] if isinstance(names, str) else list(names)
    for name in wanted:
        if not isinstance(name, str):
            raise TypeError(f"a kernel is chosen by its name, not by a {type(name).__name__}")
        if not symbols.declaring(name):
            raise KeyError(no_such_kernel(name, module))
    body = [_copy(node) for node in symbols.needed_for(wanted)]
    _clear_lost_addresses(body)
    return module.replace(body=body)


class _Symbols:
    """The statements that declare each name of a module, by their index in its body."""

    def __init__(self, module: Module) -> None:
        self._body = module.body
        self._indices: defaultdict[str, list[int]] = defaultdict(list)
        self._ranges: defaultdict[str, list[int]] = defaultdict(list)
        self._nested: defaultdict[str, list[tuple[int, Statement]]] | None = None
        for index, node in enumerate(self._body):
            if isinstance(node, Variable) and node.count is not None:
                self._ranges[node.name].append(index)
            elif isinstance(node, _SYMBOLS):
                self._indices[node.name].append(index)

    def declaring(self, name: str) -> list[int]:
        prefix, index = split_index(name)
        return self._indices.get(name) or (index is not None and self._ranges.get(prefix)) or []

    def needed_for(self, names: Iterable[str]) -> Iterator[Statement]:
        """The statements that these names need, with the header, files and sections, in order."""
        kept = {n for n, node in enumerate(self._body) if not isinstance(node, _SYMBOLS)}
        hoisted: defaultdict[int, list[Statement]] = defaultdict(list)
        pending = [(name, len(self._body)) for name in names]
        seen = set()
        for name, user in pending:
            declarations = self.declaring(name)
            if self._is_incomplete(name, declarations, user):
                for index, node in self._take_nested(name):
                    hoisted[index].append(node)
                    pending += [(needed, index) for needed in _outer_names(node)]
            if name not in seen:
                seen.add(name)
                for index in set(declarations) - kept:
                    kept.add(index)
                    pending += [(needed, index) for needed in _outer_names(self._body[index])]
        for index, node in enumerate(self._body):
            yield from [node] if index in kept else hoisted.get(index, ())

    def _is_incomplete(self, name: str, declarations: list[int], user: int) -> bool:
        """Whether the top level leaves the name undeclared at `user`, or never defines it."""
        if not declarations:
            return not name.startswith("%")  # a special register
        last = self._body[declarations[-1]]
        is_promise = isinstance(last, Function) and last.is_prototype
        is_extern = getattr(last, "link_directive", None) == ".extern"
        return declarations[0] > user or (is_promise and not is_extern and len(declarations) == 1)

    def _take_nested(self, name: str) -> list[tuple[int, Statement]]:
        """The prototypes and aliases of this name inside bodies, each with its function's index.

        Inline assembly puts them there, and ptxas lets all later functions use them.
        """
        if self._nested is None:
            self._nested = defaultdict(list)
            for index, function in enumerate(self._body):
                for node, _, _ in places_in(function) if isinstance(function, Function) else ():
                    if isinstance(node, (Function, Alias)):
                        self._nested[node.name].append((index, node))
        return self._nested.pop(name, [])


def _outer_names(node: Statement) -> set[str]:
    """The names that a statement uses and leaves to the module to declare."""
    if not isinstance(node, Function):
        return set(_used_names(node))
    return {
        name
        for place in places_in(node)
        for name in _used_names(place.statement)
        if isinstance(place.find(name), (Function, type(None)))
    }


def _used_names(node: Statement) -> Iterable[str]:
    if names_labels(node):
        return names_in([node.guard]) if isinstance(node, Instruction) else ()
    return names_used_by(node)


def _copy(node: _S) -> _S:
    """Operands are immutable, so only statements and lists are copied."""
    changes: dict[str, object] = {}
    for field, value in node.fields().items():
        if isinstance(value, Statement):
            changes[field] = _copy(value)
        elif isinstance(value, list):
            changes[field] = [_copy(v) if isinstance(v, Statement) else v for v in value]
    return node.replace(**changes)


def _clear_lost_addresses(body: list[Statement]) -> None:
    """In debug data, replace the address of each dropped symbol with 0, as a linker does."""
    statements = [*body, *(n for node in body if isinstance(node, Section) for n in node.body)]
    rows = [node for node in statements if isinstance(node, Data)]
    if not rows:
        return
    for function in body:
        if isinstance(function, Function):
            statements += [*function.return_params, *function.parameters]
            statements += [place.statement for place in places_in(function)]
    present = set(map(declared_name, statements))

    def is_lost(value: object) -> bool:
        return any(name not in present and name[0] != "." for name in names_in([value]))

    for row in rows:
        row.values = tuple([Integer(0) if is_lost(value) else value for value in row.values])


def no_such_kernel(name: str, module: Module) -> str:
    kernels = list(module.kernels)
    shown = [kernel for kernel in kernels if name in kernel] or kernels  # a part of a C++ name
    more = f" and {len(kernels) - len(shown[:_MOST_NAMES_SHOWN])} more"
    listed = ", ".join(shown[:_MOST_NAMES_SHOWN]) + more * (shown[:_MOST_NAMES_SHOWN] != kernels)
    return f"the module has no kernel {name!r}; it has {listed or 'none'}"

"""Finds a statement in a tree without a search from the top, while a pass edits the tree.

Each statement notes its own *place*: the module, function or block that holds it, and its *rank*
there. So an edit through a module and an edit through one of its functions see each other. Ranks
rise along a body, which allows a binary search. Unlike indices, they have gaps in which new
statements fit, so an edit need not renumber what follows it.

A program may also edit a body as a plain list, which nothing here sees. So each place is checked
before it is used, and a wrong one makes us note the places of the whole tree again.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Union
from weakref import ref

from ._nodes.base import Statement
from ._nodes.functions import Function
from ._nodes.module import Module
from ._nodes.statements import Block, Instruction

Tree = Union[Function, Module]
Holder = Union[Function, Module, Block]

_GAP = 2**48


def statements_in(body: Iterable[Statement]) -> Iterator[Statement]:
    """The statements of a body, and those inside them at any depth."""
    for node in body:
        yield node
        if isinstance(node, (Function, Block)):
            yield from statements_in(node.body or ())


def find(tree: Tree, node: Statement) -> tuple[Holder, int]:
    """What holds the statement, and its index in that body."""
    if not isinstance(tree, (Function, Module)):
        raise TypeError(f"expected a Function or a Module, not {type(tree).__name__}")
    if not isinstance(node, Statement):
        hint = "; for a BasicBlock, give block.instructions[0]" * hasattr(node, "successors")
        raise TypeError(f"expected a Statement of the tree, not {type(node).__name__}{hint}")
    if found := _located_in(tree, node):
        return found
    _note_places(tree, tree.body or (), set())
    if found := _located_in(tree, node):
        return found
    what = f"'{node}'" if isinstance(node, Instruction) else f"this {type(node).__name__}"
    where = tree.name if isinstance(tree, Function) else "the module"
    if any(each is node for each in statements_in(tree.body or ())):
        raise ValueError(f"{what} is one object that stands in several places in {where}")
    raise ValueError(
        f"{what} is not in {where}. A statement is found by identity, so an equal one "
        "will not do, nor will a copy such as rewrite makes"
    )


def holder_of(tree: Tree, node: Statement) -> Holder | None:
    """What holds the statement, if anything: in `tree`, or in any tree whose places were noted."""
    if not hasattr(node, "_place"):
        return None
    if found := _located(node):
        return found[0]
    for holder in filter(None, [node._place[0](), tree]):
        seen: set[Statement] = set()
        _note_places(holder, holder.body or (), seen)
        if node in seen:
            return holder
    del node._place
    return None


def splice(holder: Holder, start: int, stop: int, new: list[Statement]) -> None:
    """Do `holder.body[start:stop] = new`, and note the places."""
    for node in statements_in(holder.body[start:stop]):
        with suppress(AttributeError):  # no place if the program added it to the list itself
            del node._place
    holder.body[start:stop] = new
    _note_places(holder, new, set())
    _make_room(holder, start, start + len(new))


def _note_places(holder: Holder, body: Iterable[Statement], seen: set[Statement]) -> None:
    """A statement that stands in several places gets the rank 0, and so is never located."""
    holder._noted_length = len(holder.body or ())
    for number, node in enumerate(body, start=1):
        node._place = ref(holder), 0 if node in seen else number * _GAP
        seen.add(node)
        if isinstance(node, (Function, Block)):
            _note_places(node, node.body or (), seen)


def _rank(node: Statement) -> int:
    return node._place[1] if hasattr(node, "_place") else 0


def _located_in(tree: Tree, node: Statement) -> tuple[Holder, int] | None:
    found = _located(node)
    if not found or found[0] is tree:
        return found
    return found if isinstance(found[0], Statement) and _located_in(tree, found[0]) else None


def _located(node: Statement) -> tuple[Holder, int] | None:
    """The statement's holder and index, if its noted place is still right."""
    rank = _rank(node)
    holder = node._place[0]() if rank else None
    if holder is None or len(body := holder.body or []) != holder._noted_length:
        return None
    low, high = 0, len(body)
    while low < high:
        middle = (low + high) // 2
        if body[middle] is node:
            return holder, middle
        if _rank(body[middle]) < rank:
            low = middle + 1
        else:
            high = middle
    return None


def _make_room(holder: Holder, start: int, stop: int) -> None:
    """Rank `body[start:stop]` between its neighbours, or else spread a wider stretch evenly.

    A stretch is wide enough once its gap is the square of its length. That keeps the work for
    each new statement logarithmic on average (Dietz and Sleator's order maintenance).
    """
    body = holder.body
    while True:
        slots = stop - start + 1
        low = _rank(body[start - 1]) if start else 0
        high = _rank(body[stop]) if stop < len(body) else low + slots * _GAP
        if high - low >= slots * slots:
            break
        start, stop = max(start - slots, 0), min(stop + slots, len(body))
    for number, node in enumerate(body[start:stop], start=1):
        if _rank(node):
            node._place = ref(holder), low + number * ((high - low) // slots)

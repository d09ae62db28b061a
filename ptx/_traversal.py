"""Walking over a tree, and rewriting it."""

from __future__ import annotations

from ._nodes.base import Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Sequence
    from typing import Any

    Change = Callable[[Node], Node | Sequence[Node] | None]


def walk(node: Node) -> Iterator[Node]:
    """The node and all that it holds, each before its children."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        pending += reversed([*node.children()])


def rewrite(node: Node, change: Change) -> Any:
    """A new tree, made by calling `change` on a copy of each node, children first.

    `change` returns the node to put in its place, or None to keep it. For a node in a list it may
    return a list, which is spliced in; an empty one removes the node. The old tree is untouched.
    """
    copies: dict[str, object] = {}
    for field, value in node.fields().items():
        if isinstance(value, Node):
            copies[field] = rewrite(value, change)
            if not isinstance(copies[field], Node):
                raise TypeError(f"{type(node).__name__}.{field} holds one node, not a list")
        elif isinstance(value, (list, tuple)):
            copies[field] = type(value)(_rewrite_items(value, change))
    copy = node.replace(**copies)
    result = change(copy)
    return copy if result is None else result


def _rewrite_items(items: Sequence[object], change: Change) -> list[object]:
    rewritten: list[object] = []
    for item in items:
        result = rewrite(item, change) if isinstance(item, Node) else item
        if isinstance(result, (list, tuple)):
            rewritten += result
        else:
            rewritten.append(result)
    return rewritten

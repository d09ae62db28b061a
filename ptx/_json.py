"""Trees as JSON."""

from __future__ import annotations

import json
import math
from typing import Any

from ._nodes.base import Node, Statement
from ._nodes.expressions import Float

FORMAT_VERSION = 1


def to_json(node: Node) -> str:
    """The node as JSON text: `{"format_version": 1, "tree": ...}`, with an object for each node."""
    return document({"tree": node})


def document(content: dict[str, Any], indent: int | None = None) -> str:
    """`content`, in which nodes may stand, under the format's version."""
    return json.dumps({"format_version": FORMAT_VERSION, **content}, default=_plain, indent=indent)


def _plain(node: Node) -> dict[str, Any]:
    plain: dict[str, Any] = {"node": type(node).__name__}
    if isinstance(node, Statement):
        plain.update(line=node.line, column=node.column, kind=node.kind)
    plain.update(node.fields())
    if isinstance(node, Float) and not math.isfinite(node.value):  # JSON has no such numbers
        plain.update(value=None, spelling=str(node))
    return plain

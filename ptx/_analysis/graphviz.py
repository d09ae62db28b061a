"""Boxes of text and arrows between them, in Graphviz's language."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Graphviz refuses a string of over 16 kB in one piece, and a box wider than 65,535 points.
_WIDEST_LINE = 1000
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


class Edge(NamedTuple):
    source: int
    target: int
    caption: str


def digraph(title: str, boxes: Iterable[Sequence[str]], edges: Iterable[Edge]) -> str:
    """A graph in Graphviz's language. A box is its lines, and edges count boxes from 0."""
    lines = [
        "digraph {",
        f"    label={_label([title])};",
        '    labelloc="t";',
        '    node [shape="box", fontname="monospace"];',
    ]
    lines += [f"    b{index} [label={_label(box)}];" for index, box in enumerate(boxes)]
    for source, target, caption in edges:
        attributes = f" [label={_label([caption])}]" if caption else ""
        lines.append(f"    b{source} -> b{target}{attributes};")
    return "\n".join([*lines, "}", ""])


def _label(lines: Sequence[str]) -> str:
    """A label with these lines flush left, and with Graphviz's special characters escaped."""
    rows = [
        line[start : start + _WIDEST_LINE]
        for line in map(_printable, lines)
        for start in range(0, len(line), _WIDEST_LINE)
    ]
    return "\n        + ".join([f'"{row.translate(_ESCAPES)}\\l"' for row in rows]) or '""'


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)

"""Facts as aligned text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from .output import printable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from cuda_ctypes import Image

    Report = dict[str, Any]

_WIDEST_PADDED = 80  # one long cell must not widen every row


def aligned(rows: Sequence[Sequence[object]], indent: str) -> Iterator[str]:
    texts = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [
        max((len(cell) for cell in column if len(cell) <= _WIDEST_PADDED), default=0)
        for column in zip(*texts)
    ]
    for row in texts:
        yield (indent + "  ".join(map(str.ljust, row, widths))).rstrip()


def dotted(version: tuple[int, int] | None) -> str | None:
    return "{}.{}".format(*version) if version else None


def listed(items: Iterable[str]) -> str:
    return ", ".join(items) or "none"


def in_order(archs: Iterable[str]) -> list[str]:
    return sorted(set(archs), key=lambda arch: (len(arch.rstrip("af")), arch))


def architectures(images: Iterable[Image], kind: str) -> str:
    return listed(in_order(image.arch for image in images if image.kind == kind))

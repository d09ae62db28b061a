"""The C++ types that code from `cuda_ctypes.compile` carries: as plain data, and as a table."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from . import cxx
from .output import printable
from .tables import aligned, in_order, listed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cuda_ctypes import Image

    from .tables import Report


def types_report(image: Image) -> Report:
    """The key `types` for the image's entry, or no key if it carries none."""
    try:
        types = image.types
    except ValueError as error:
        raise ValueError(f"{image.kind} for {image.arch}: {error}") from None
    return {"types": types} if any(types.values()) else {}


def types_tables(entries: Iterable[Report]) -> Iterator[str]:
    """Entries have an `arch`, and perhaps `types`. Those with the same types share one table."""
    archs: dict[tuple[str, ...], list[str]] = {}
    for entry in entries:
        if "types" in entry:
            archs.setdefault(tuple(_lines(entry["types"])), []).append(entry["arch"])
    for lines, users in archs.items():
        yield from ["", printable(f"C++ types for {listed(in_order(users))}"), *lines]


def _lines(types: Report) -> Iterator[str]:
    """The lines are sorted, as PTX and a cubin of one source list symbols in different orders."""
    kernels = [
        f"{kernel['name']}({', '.join(map(_declared, kernel['parameters']))})"
        for kernel in types["kernels"].values()
    ]
    variables = [
        f"{cxx.signature(symbol) or symbol}: {type}" for symbol, type in types["variables"].items()
    ]
    for title, texts in [("kernel", kernels), ("variable", variables)]:
        yield from (printable(f"  {title} {text}") for text in sorted(texts))
    for name, struct in sorted(types["structs"].items()):
        yield printable(f"  {struct['kind']} {name}, {struct['size']} bytes")
        rows = [(f"at {field['offset']}", _declared(field)) for field in struct["fields"]]
        yield from aligned(rows, "    ")


def _declared(field: Report) -> str:
    text = f"{field['type']} {field['name']}".rstrip()
    return f"{text} : {field['bits']}" if field.get("bits") else text

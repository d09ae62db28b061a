"""A description's tables, each as a function from an enumerator's number to its entry."""

from dataclasses import dataclass

from ..model.bindings import Bindings
from ..model.primitives import PRIMITIVES
from .spelling import attribute
from .templating import literal

_CODES = {1: "b", 2: "h", 4: "i", 8: "q"}
# For the `struct` module. `long` has none, as its size is the platform's.
FORMATS = {
    **{
        name: _CODES[own.size] if own.signed else _CODES[own.size].upper()
        for name, own in PRIMITIVES.items()
        if name not in ("long", "unsigned long")
    },
    "half": "e",
    "float": "f",
    "double": "d",
    "complex float": "ff",
    "complex double": "dd",
}


@dataclass(frozen=True)
class TableFunction:
    name: str
    rows: list[tuple[int, str, str]]  # an enumerator's number, what it gets, and its name
    default: str
    needs: set[str]


def table_function(bindings: Bindings, name: str, use: str) -> TableFunction:
    needs: set[str] = set()

    def spelt(value: int | str) -> str:
        """Empty for a type that this release does not have."""
        if use == "format":
            return literal(FORMATS.get(str(value), ""))
        if isinstance(value, int) or (use == "type" and value in ("str", "list")):
            return str(value)
        if use == "type" and value in PRIMITIVES:
            needs.add(PRIMITIVES[value].ctype)
            return PRIMITIVES[value].ctype
        return attribute("_raw", value) if value in bindings.header.declarations else ""

    table = bindings.tables[name]
    rows = [(row.key, spelt(row.value), row.name) for row in table.rows if spelt(row.value)]
    default = spelt(table.default) or spelt("uint64_t" if use == "type" else -1)
    return TableFunction(f"{bindings.api.identifier}_{name}", rows, default, needs)

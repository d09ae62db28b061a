"""The types that code carries, as the plain data of `Image.types`."""

from __future__ import annotations

from .type_table import TypeTable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from .cxx_types import CxxType, Field


def listing(table: TypeTable, kernels: Iterable[str], variables: Iterable[str]) -> dict[str, Any]:
    structs: dict[str, Any] = {}

    def name_of(whole: CxxType) -> str:
        """The type's name. The structs that it reaches are added to `structs`."""
        inner = whole
        while inner.target:
            inner = inner.target
        if inner.fields and inner.name not in structs:
            entry = structs[inner.name] = {"kind": inner.kind, "size": inner.size}
            entry["fields"] = [member(each) for each in inner.fields]
        return whole.name

    def parameter(field: Field) -> dict[str, Any]:
        return {"name": field.name, "type": name_of(field.type)}

    def member(field: Field) -> dict[str, Any]:
        return {**parameter(field), "offset": field.offset, "bits": field.bits and field.bits[1]}

    return {
        "kernels": {
            symbol: {"name": found.name, "parameters": list(map(parameter, found.parameters))}
            for symbol in kernels
            if (found := table.kernel(symbol))
        },
        "variables": {each: name_of(kind) for each in variables if (kind := table.variable(each))},
        "structs": structs,
    }

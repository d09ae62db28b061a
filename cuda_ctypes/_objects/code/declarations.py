"""The types that the text of PTX declares for a kernel's parameters."""

from __future__ import annotations

import re

from ..parameters import Parameter

_PARAMETER = re.compile(r"\s*\.param((?:\s*\.align\s+\w+|\s*\.\w+)+)\s+([\w$%]+)([\s\d\[\]]*)")
_TYPE = re.compile(r"\.(?:([bsu](?:8|16|32|64)|b128|f16|f32|f64)|(texref|samplerref|surfref))\b")


def declared_parameters(head: str) -> list[Parameter] | None:
    """Parse the text between `.entry` and the body. None for a form left to the driver."""
    listed = head.partition("(")[2].rpartition(")")[0].strip()
    parameters = []
    for text in listed.split(",") if listed else ():
        if not (found := _PARAMETER.fullmatch(text)) or not (kind := _TYPE.search(found[1])):
            return None
        words, name, lengths = found[1], found[2], re.findall(r"\d+", found[3])
        if ".v" in words or len(lengths) > 1 or any(n[0] == "0" or n[9:] for n in lengths):
            return None
        spelling = kind[1] or "b8[0]"  # a texture reference takes no value
        if lengths:
            spelling = f"b8[{Parameter(spelling).size * int(lengths[0])}]"
        elif ".ptr" in words and spelling.endswith("64"):
            spelling = "ptr"
        parameters.append(Parameter(spelling, name))
    return parameters

"""Asks the compiler about each name, and holds its answers against the bindings."""

import re

from .compiler import Compiler, Entry
from .inventory import Inventory
from .types import Description, TypeComparison, bare, is_complete

_POINTER_CLASS, _REAL_CLASS = 5, 8  # of __builtin_classify_type


def _initial_values(
    compiler: Compiler, type: str, expressions: dict[str, str]
) -> tuple[dict[str, str], str]:
    """What the assembly gives a variable for each expression, and that assembly. Nothing is run."""
    code = "".join(
        f"{type} answer_{i} = ({type})({text});\n" for i, text in enumerate(expressions.values())
    )
    assembly = compiler.run(code, "-S", "-w", "-O1", "-o", "-").stdout
    found = dict(re.findall(r"^answer_(\d+):\s+\.(?:quad|xword)\s+(\S+)", assembly, re.MULTILINE))
    return {key: found.get(str(i), "0") for i, key in enumerate(expressions)}, assembly


def _ask(compiler: Compiler, questions: dict[str, str]) -> dict[str, int]:
    answers, _ = _initial_values(compiler, "unsigned long long", questions)
    return {key: int(answer) % 2**64 for key, answer in answers.items()}


def check_types(
    compiler: Compiler, inventory: Inventory, ours: Description, names: list[str]
) -> list[str]:
    """Sizes, alignments, offsets, signatures and the members of enums."""
    code = "".join(
        f"__typeof__({inventory.types.get(name, name)}) *probe_{name};\n" for name in names
    )
    probes = {entry.name: entry.type for entry in compiler.debug_entries(code)}
    comparison = TypeComparison(ours["records"], inventory.system_types)
    alignments = {}
    for name in names:
        pointer, own = probes[f"probe_{name}"], ours["names"][name]
        theirs = pointer.type if pointer else None
        comparison.compare(name, theirs, own["type"])
        if own["type"]["kind"] == "record" and is_complete(theirs):
            alignments[name] = f"_Alignof({inventory.types[name]})"
        if own["is"] == "type":
            comparison.expect(
                name, "the list of members", _members(theirs), list(own.get("members", []))
            )
    for name, alignment in _ask(compiler, alignments).items():
        record = ours["records"][ours["names"][name]["type"]["name"]]
        comparison.expect(name, "alignment", alignment, record["align"])
    return comparison.faults


def _members(entry: Entry | None) -> list[str]:
    entry = bare(entry)
    return [each.name for each in entry.children if each.tag == "enumerator"] if entry else []


def check_constants(
    compiler: Compiler, inventory: Inventory, ours: Description, names: list[str]
) -> list[str]:
    questions, numbers = {}, []
    for name in names:
        own, is_string = ours["names"][name], inventory.constants[name].lstrip("( ").startswith('"')
        if is_string or own["is"] == "string":
            text = (
                "".join(f"\\{byte:03o}" for byte in own["value"]) if own["is"] == "string" else None
            )
            same = f'sizeof({name}) == sizeof("{text}")'
            same += f' && !__builtin_memcmp({name}, "{text}", sizeof({name}))'
            questions[name] = same if is_string and text is not None else "0"
        elif isinstance(own["value"], float):
            questions[name] = f"({name}) == {own['value'].hex()}"
        else:
            numbers.append(name)
            questions[name] = f"__builtin_classify_type({name}) != {_REAL_CLASS}"
            questions[f"{name} bits"] = name
            is_number = f"__builtin_classify_type({name}) != {_POINTER_CLASS}"
            questions[f"{name} negative"] = f"{is_number} && ({name}) < 0"
    answers = _ask(compiler, questions)
    comparison = TypeComparison({})
    for name in names:
        if not answers[name]:
            comparison.expect(
                name, "value", inventory.constants[name], ours["names"][name]["value"]
            )
        elif name in numbers:
            value = answers[f"{name} bits"] - (answers[f"{name} negative"] << 64)
            comparison.expect(name, "value", value, ours["names"][name]["value"])
    return comparison.faults


def check_symbols(
    compiler: Compiler, inventory: Inventory, ours: Description, names: list[str], what: str
) -> list[str]:
    """The symbol is the one in the assembly, or for an inline function the one that it calls."""
    symbols, assembly = _initial_values(compiler, "void *", {name: name for name in names})
    comparison = TypeComparison({})
    for name in names:
        symbol = symbols[name]
        pattern = rf"^{re.escape(symbol)}:(.*?)\.(size|seh_endproc)"
        body = re.search(pattern, assembly, re.MULTILINE | re.DOTALL)
        if body and symbol not in inventory.exported:
            called = (word.removeprefix("__imp_") for word in re.findall(r"\w+", body[1]))
            symbol = next((word for word in called if word in inventory.exported), "none")
        comparison.expect(name, what, symbol, ours["names"][name]["symbol"])
    return comparison.faults

"""Asks the compiler about each name, and holds its answers against the bindings."""

import math
import re
from collections.abc import Mapping

from .compiler import Compiler, Entry
from .inventory import Inventory
from .types import Description, TypeComparison, bare, is_complete, is_const

_POINTER_CLASS, _REAL_CLASS = 5, 8  # of __builtin_classify_type


def _initial_values(
    compiler: Compiler, type: str, expressions: Mapping[str, str], before: str = ""
) -> tuple[dict[str, str], str]:
    """Compiles each expression as an initializer. Returns the values and the whole assembly."""
    code = before + "".join(
        f"{type} __answer_{i} = ({type})({text});\n" for i, text in enumerate(expressions.values())
    )
    assembly = compiler.run(code, "-S", "-w", "-O1", "-o", "-").stdout
    found = dict(re.findall(r"^__answer_(\d+):\s+\.(?:quad|xword)\s+(\S+)", assembly, re.MULTILINE))
    return {key: found.get(str(i), "0") for i, key in enumerate(expressions)}, assembly


def _ask(compiler: Compiler, questions: Mapping[str, str], before: str = "") -> dict[str, int]:
    answers, _ = _initial_values(compiler, "unsigned long long", questions, before)
    return {key: int(answer) % 2**64 for key, answer in answers.items()}


def _false_ones(compiler: Compiler, claims: Mapping[str, str]) -> list[str]:
    """The claims that the compiler finds false.

    Each claim chooses between two calls, and the optimiser keeps only one in the assembly.
    """
    code = "".join(
        f"void __true_{i}(void), __false_{i}(void);"
        f" void __claim_{i}(void) {{ if ({claim}) __true_{i}(); else __false_{i}(); }}\n"
        for i, claim in enumerate(claims.values())
    )
    assembly = compiler.run(code, "-S", "-w", "-O1", "-o", "-").stdout if claims else ""
    calls = set(re.findall(r"__(?:true|false)_\d+", assembly))
    doubted = {
        key: f"__true_{i}" in calls for i, key in enumerate(claims) if f"__false_{i}" in calls
    }
    if undecided := [key for key, may_hold in doubted.items() if may_hold]:
        print(f"not checked, as only a running program could tell: {', '.join(undecided)}")
    return [key for key, may_hold in doubted.items() if not may_hold]


def _pointer_to(name: str, inventory: Inventory) -> str:
    """Declares `__probe_NAME`. A later macro may have taken the name of a typedef or a tag."""
    spelt = inventory.types.get(name, name)
    declaration, word = f"__typeof__({spelt}) *__probe_{name};\n", spelt.split()[-1]
    if name not in inventory.declared_types or word not in inventory.macros:
        return declaration
    return (
        f'#pragma push_macro("{word}")\n#undef {word}\n{declaration}#pragma pop_macro("{word}")\n'
    )


def check_types(
    compiler: Compiler, inventory: Inventory, ours: Description, names: list[str]
) -> list[str]:
    """Sizes, alignments, offsets, signatures and the members of enums."""
    declarations = {name: _pointer_to(name, inventory) for name in names}
    entries = compiler.debug_entries("".join(declarations.values()))
    probes = {entry.name: entry.type for entry in entries}
    comparison = TypeComparison(ours, inventory.system_types)
    alignments = {}
    for name in names:
        pointer, own = probes[f"__probe_{name}"], ours["names"][name]
        theirs = pointer.type if pointer else None
        comparison.compare(name, theirs, own["type"])
        if own["is"] == "variable":
            comparison.expect(name, "being const", is_const(theirs), own["const"])
        elif own["is"] == "type":
            comparison.expect(
                name, "the list of members", _members(theirs), list(own.get("members", []))
            )
            if own["type"]["kind"] == "record" and is_complete(theirs):
                alignments[name] = f"_Alignof(__typeof__(*__probe_{name}))"
    before = "".join(declarations[name] for name in alignments)
    for name, alignment in _ask(compiler, alignments, before).items():
        record = ours["records"][ours["names"][name]["type"]["name"]]
        comparison.expect(name, "alignment", alignment, record["align"])
    return comparison.faults


def _members(entry: Entry | None) -> list[str]:
    entry = bare(entry)
    return [each.name for each in entry.children if each.tag == "enumerator"] if entry else []


def _in_quotes(data: list[int]) -> str:
    return '"' + "".join(f"\\{byte:03o}" for byte in data) + '"'


def _equality(expression: str, value: int | float | str | list[int]) -> str:
    """A C test that `expression` has this value. A list is a text's bytes, and a str a `char`."""
    if isinstance(value, list):
        return f"!__builtin_strcmp((const char *){expression}, {_in_quotes(value)})"
    if isinstance(value, str):
        return f"(unsigned char){expression} == {ord(value)}"
    if isinstance(value, float):
        number = value.hex() if math.isfinite(value) else f"{'-' * (value < 0)}__builtin_inf()"
        return f"{expression} == {number}" if value == value else f"{expression} != {expression}"
    return f"(unsigned long long){expression} == {value % 2**64}ull"


def _is_text(name: str, data: list[int]) -> str:
    """A C test that `name` is this text. An array may have extra NULs at its end, or no NUL."""
    size = f"sizeof({name})"
    is_array = f"!__builtin_types_compatible_p(__typeof__({name}), __typeof__(&*({name})))"
    letters = [
        f"(unsigned char)((const char *)({name}))[{index}] == {byte}"
        for index, byte in enumerate(data)
    ]
    end = f"(({is_array} && {size} == {len(data)}) || !((const char *)({name}))[{len(data)}])"
    return " && ".join([*letters, end])


def check_constants(
    compiler: Compiler, inventory: Inventory, ours: Description, names: list[str]
) -> list[str]:
    owns = {name: ours["names"][name] for name in names}
    kinds = _ask(compiler, {name: f"__builtin_classify_type({name})" for name in names})
    comparison = TypeComparison(ours)
    claims, questions, shown = {}, {}, {}
    for name, own in owns.items():
        kind, value = kinds[name], own.get("value")
        shown[name] = bytes(value) if own["is"] == "string" else value
        if own["is"] == "compound":
            for path, leaf in own["leaves"].items():
                claims[name + path], shown[name + path] = _equality(f"({name}){path}", leaf), leaf
        elif own["is"] == "string":
            claims[name] = _is_text(name, value) if kind == _POINTER_CLASS else "0"
        elif isinstance(value, float):
            claims[name] = _equality(f"({name})", value) if kind == _REAL_CLASS else "0"
        elif kind >= _REAL_CLASS or name in inventory.texts:
            claims[name] = "0"
        elif "{" in inventory.constants[name]:  # `(int){1}` is a constant only to the optimiser
            claims[name] = _equality(f"({name})", value)
        else:
            questions[name] = name
            questions[f"-{name}"] = "0" if kind == _POINTER_CLASS else f"({name}) < 0"
    for key in _false_ones(compiler, claims):
        theirs = inventory.constants.get(key, key)
        comparison.expect(key, "value", theirs if theirs != key else "otherwise", shown[key])
    answers = _ask(compiler, questions)
    for name in (name for name in names if name in questions):
        comparison.expect(name, "value", answers[name] - (answers[f"-{name}"] << 64), shown[name])
    return comparison.faults


def check_symbols(
    compiler: Compiler, inventory: Inventory, ours: Description, names: list[str], what: str
) -> list[str]:
    """The symbol is the one in the assembly, or for an inline function the one that it calls."""
    # The address of what Windows imports is no constant, so a variable's is taken in a function.
    variables = [name for name in names if ours["names"][name]["is"] == "variable"]
    takers = {name: f"__address_of_{i}" for i, name in enumerate(variables)}
    code = "".join(
        f"void *{taker}(void) {{ return &({name}); }}\n" for name, taker in takers.items()
    )
    wanted = {name: takers.get(name, name) for name in names}
    symbols, assembly = _initial_values(compiler, "void *", wanted, code)
    pattern = r"^([\w$]+):\n(?!\s+\.(?:quad|xword|zero|space))(.*?)\.(?:size|seh_endproc)"
    bodies = dict(re.findall(pattern, assembly, re.MULTILINE | re.DOTALL))
    comparison = TypeComparison(ours)
    for name in names:
        symbol, own = symbols[name], ours["names"][name]["symbol"]
        if symbol in bodies and symbol not in inventory.exported:
            used = [word.removeprefix("__imp_") for word in re.findall(r"[\w$]+", bodies[symbol])]
            known = inventory.symbols if name in takers else inventory.exported | inventory.symbols
            symbol = own if own in known and own in used else "another"
        comparison.expect(name, what, symbol, own)
    return comparison.faults

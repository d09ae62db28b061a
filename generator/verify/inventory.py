"""What a header declares, by the compiler's account."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..apis import HEADERS_OF_OTHER_LIBRARIES
from .compiler import Compiler

_LINE_MARK = re.compile(r'# \d+ "(.*)"(.*)')
_TAGS = {"structure_type": "struct", "union_type": "union", "enumeration_type": "enum"}


@dataclass(frozen=True)
class Inventory:
    functions: set[str]  # macros for them too
    exported: set[str]  # those that are declared without a body
    types: dict[str, str]  # name in a module -> how C spells it
    constants: dict[str, str]  # name -> its expansion
    required: set[str]  # the header's own, as against the C library's and other libraries'


def take_inventory(compiler: Compiler, *, functions_only: bool = False) -> Inventory:
    own, macros = _own_names(compiler)
    expansions = _expansions(compiler, macros)
    listing = compiler.scratch / "functions.txt"
    compiler.run("", "-fsyntax-only", "-aux-info", str(listing))
    listed = re.findall(
        r"\*/ (extern|static) .*?(\w+) \((?!\*)", listing.read_text(errors="replace")
    )
    declared = {name for _, name in listed} - {m for m in expansions if expansions[m] != m}
    exported = {name for storage, name in listed if storage == "extern"}
    aliases = {name: text for name, text in expansions.items() if text.strip("( )") in declared}
    functions = declared | aliases.keys()
    if functions_only:
        return Inventory(functions, exported, {}, {}, set())
    types, constants = _types_and_enumerators(compiler, functions)
    rest = {name: text for name, text in expansions.items() if name not in functions}
    as_value = [
        f"void p{i}(void) {{ static const __typeof__({name}) v = {name}; }}"
        for i, name in enumerate(rest)
    ]
    as_type = [f"void p{i}(void) {{ (void)({name} *)0; }}" for i, name in enumerate(rest)]
    answers = zip(
        rest,
        compiler.lines_that_compile(as_value),
        compiler.lines_that_compile(as_type),
        strict=True,
    )
    for name, is_value, is_type in answers:
        constants |= {name: rest[name]} if is_value else {}
        types |= {name: name} if is_type else {}
    needed = {
        *types,
        *constants,
        *exported,
        *(name for name in aliases if aliases[name] in exported),
    }
    required = {name for name in needed if types.get(name, name).split()[-1] in own}
    return Inventory(functions, exported, types, constants, required)


def _files(compiler: Compiler, code: str) -> dict[str, list[str]]:
    """The preprocessed lines of each file that is not the system's, and under "" of the rest."""
    lines: dict[str, list[str]] = {"": []}
    system = {"<built-in>", "<command-line>"}
    current = lines[""]
    for line in compiler.run(code, "-E", "-dD").stdout.split("\n"):
        if mark := _LINE_MARK.fullmatch(line):
            if mark[2].startswith(" 1 3") or "/crt/" in mark[1]:
                system.add(mark[1])
            current = lines.setdefault("" if mark[1] in system else mark[1], [])
        else:
            current.append(line)
    return lines


def _own_names(compiler: Compiler) -> tuple[set[str], list[str]]:
    """The identifiers that only the header's own files use, and their macros without arguments."""
    files = _files(compiler, "")
    foreign = {""}
    for file in map(Path, files):
        if file.name in HEADERS_OF_OTHER_LIBRARIES and file.name != compiler.header.name:
            foreign |= _files(
                Compiler(compiler.command, file, compiler.folders, compiler.scratch), ""
            ).keys()
    text, others = (
        "\n".join(line for name in names for line in files.get(name, []))
        for names in (files.keys() - foreign, foreign)
    )
    macros = re.findall(
        r"^#define (\w+) ",
        "\n".join(line for lines in files.values() for line in lines),
        re.MULTILINE,
    )
    words = set(re.findall(r"\w+", text))
    return words - set(re.findall(r"\w+", others)), sorted(words.intersection(macros))


def _expansions(compiler: Compiler, macros: list[str]) -> dict[str, str]:
    code = "".join(f'#ifdef {name}\n@@ "{name}" {name}\n#endif\n' for name in macros)
    pieces = compiler.run(code, "-E", "-P").stdout.split("@@")[1:]
    found = dict(re.findall(r'"(\w+)"(.*)', " ".join(piece.split()))[0] for piece in pieces)
    # Anything else could throw the compiler off for the lines after it.
    return {
        name: text.strip()
        for name, text in found.items()
        if text
        and (
            text.strip()[0] == '"'
            or (not re.search("[{};#]", text) and text.count("(") == text.count(")"))
        )
    }


def _types_and_enumerators(
    compiler: Compiler, functions: set[str]
) -> tuple[dict[str, str], dict[str, str]]:
    entries = compiler.debug_entries("")
    typedefs = {entry.name: entry for entry in entries if entry.tag == "typedef"}
    types = {name: name for name in typedefs}
    for entry in (entry for entry in entries if entry.tag in _TAGS and entry.name):
        same = entry.name in typedefs and typedefs[entry.name].type is entry
        taken = not same and (entry.name in typedefs or entry.name in functions)
        keyword = _TAGS[entry.tag]
        types[f"{keyword}_{entry.name}" if taken else entry.name] = f"{keyword} {entry.name}"
    enumerators = (each for entry in entries for each in entry.children if each.tag == "enumerator")
    variables = (
        entry for entry in entries if entry.tag == "variable" and "external" not in entry.attributes
    )
    return types, {each.name: each.name for each in (*enumerators, *variables)}

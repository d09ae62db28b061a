"""What a header declares, by the compiler's account."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from ...headers.locating import STAND_INS
from ...model.stand_ins import stand_in_for
from .compiler import Compiler

_LINE_MARK = re.compile(r'# \d+ "(.*)"(.*)')
_PORTABLE = re.compile(r"NULL|U?(INT|LONG|LLONG|SHRT)\d*_(MAX|MIN|C)|SIZE_MAX|true|false|bool")
_TAGS = {"structure_type": "struct", "union_type": "union", "enumeration_type": "enum"}


@dataclass(frozen=True)
class Inventory:
    functions: set[str]  # macros for them too
    exported: set[str]  # those that are declared without a body
    types: dict[str, str]  # name in a module -> how C spells it
    constants: dict[str, str]  # name -> its expansion
    required: set[str]  # the header's own, as against the C library's and other libraries'
    mentioned: set[str]  # macros, and the tags that debug information has only if they are used
    system_types: set[str]  # of which the bindings know at most the size


def take_inventory(
    compiler: Compiler, foreign: Container[str], *, functions_only: bool = False
) -> Inventory:
    """`foreign` are the names of files that belong to other libraries."""
    files = _files(compiler)
    own, macros = _own_names(compiler, files, foreign)
    expansions = _expansions(compiler, macros)
    listing = compiler.scratch / "functions.txt"
    compiler.run("", "-fsyntax-only", "-aux-info", str(listing))
    # C marks a declaration, and F a definition.
    pattern = r"/\* (.*):\d+:\w([CF]) \*/ (extern|static) .*?([\w$]+)(?: \((?!\*)|;)"
    found = re.findall(pattern, listing.read_text(errors="replace"))
    listed = [entry for file, *entry in found if file in files]
    declared = {name for *_, name in listed} - {m for m in expansions if expansions[m] != m}
    exported = {name for *form, name in listed if form == ["C", "extern"]}
    aliases = {
        name: text
        for name, text in expansions.items()
        if text.lstrip("( ").rstrip(") ") in declared
    }
    functions = declared | aliases.keys()
    if functions_only:
        return Inventory(functions, exported, {}, {}, set(), set(), set())
    types, constants = _types_and_enumerators(compiler, functions)
    rest = {name: text for name, text in expansions.items() if name not in functions}
    values = _passing(compiler, rest, "static const __typeof__(@) v = @;")
    constants |= values
    types |= {name: name for name in _passing(compiler, rest, "(void)(@ *)0;")}
    # Bindings have no address, no struct and no wide text, and know few of the system's values.
    is_number = '_Static_assert(sizeof(@) <= 8 && __builtin_constant_p((long long)(@)), "");'
    texts = {name for name, text in values.items() if text.lstrip("( ").startswith('"')}
    optional = values.keys() - _passing(compiler, values, is_number).keys() - texts
    optional |= _leaning_on_the_system(files)
    needed = {*types, *constants, *exported, *(n for n in aliases if aliases[n] in exported)}
    needed -= optional
    required = {name for name in needed if types.get(name, name).split()[-1] in own}
    text = "\n".join(line for lines in files.values() for line in lines)
    mentioned = {*macros, *re.findall(r"\b(?:struct|union)\s+(\w+)", text)}
    return Inventory(
        functions, exported, types, constants, required, mentioned, _system_types(files)
    )


def _passing(compiler: Compiler, macros: dict[str, str], statement: str) -> dict[str, str]:
    """Those for which the statement compiles, with the macro in the place of each @."""
    lines = [f"void p{i}(void) {{ {statement.replace('@', n)} }}" for i, n in enumerate(macros)]
    answers = zip(macros.items(), compiler.lines_that_compile(lines), strict=True)
    return dict(item for item, compiles in answers if compiles)


def _leaning_on_the_system(files: dict[str, list[str]]) -> set[str]:
    """The header's macros that are made of the system's, such as one for O_RDONLY."""

    def bodies(lines: Iterable[str]) -> dict[str, set[str]]:
        found = filter(None, (re.match(r"#define (\w+)(.*)", line) for line in lines))
        return {match[1]: set(re.findall(r"\w+", match[2])) for match in found}

    own = bodies(line for name, lines in files.items() if name for line in lines)
    leaning = {name for name in bodies(files[""]) if not _PORTABLE.fullmatch(name)} - own.keys()
    leaning |= {"__LINE__", "__FILE__", "__COUNTER__"}
    while more := {name for name, words in own.items() if words & leaning} - leaning:
        leaning |= more
    return leaning


def _system_types(files: dict[str, list[str]]) -> set[str]:
    pattern = r"(?:struct|union)\s+(\w+)\s*\{|(?:\}|typedef[^;{]*\W)\s*(\w+)(?:\[.*\])?\s*;"
    found = re.findall(pattern, "\n".join(files[""]))
    return {"__va_list_tag", "__builtin_va_list", *(tag or name for tag, name in found)}


def _files(compiler: Compiler) -> dict[str, list[str]]:
    """The preprocessed lines of each file that is not the system's, and under "" of the rest."""
    lines: dict[str, list[str]] = {"": []}
    system = {"<built-in>", "<command-line>"}
    current, file = lines[""], ""
    for line in compiler.run("", "-E", "-dD").stdout.split("\n"):
        if mark := _LINE_MARK.fullmatch(line):
            from_system, file = file in system and file[0] != "<", mark[1]
            is_flagged = mark[2].startswith(" 1 3")
            if "/crt/" in file or (is_flagged and (from_system or not _is_named(file, compiler))):
                system.add(file)
            current = lines.setdefault("" if mark[1] in system else mark[1], [])
        else:
            current.append(line)
    return lines


def _is_named(file: str, compiler: Compiler) -> bool:
    """gcc takes all in /usr/include for the system's, even where the user names that folder."""
    path, folders = Path(file), (Path(compiler.headers[0]).parent, *compiler.folders)
    names = [path.relative_to(f) for f in map(Path.absolute, folders) if path.is_relative_to(f)]
    stand_ins = list(STAND_INS.iterdir())
    return bool(names) and not any(stand_in_for(name.as_posix(), stand_ins) for name in names)


def _own_names(
    compiler: Compiler, files: dict[str, list[str]], names: Container[str]
) -> tuple[set[str], list[str]]:
    """The identifiers that only the header's own files use, and their macros without arguments."""
    foreign = {""}
    if theirs := [file for file in files if Path(file).name in names]:
        foreign |= _files(replace(compiler, headers=theirs)).keys()
    text, others = (
        "\n".join(line for name in group for line in files.get(name, []))
        for group in (files.keys() - foreign, foreign)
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

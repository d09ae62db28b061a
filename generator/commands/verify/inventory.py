"""What a header declares, by the compiler's account."""

import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...headers.locating import STAND_INS
from ...model.stand_ins import stand_in_for
from .compiler import Compiler
from .types import bare, is_const

_LINE_MARK = re.compile(r'# \d+ "(.*)"(.*)')
_PORTABLE = re.compile(r"NULL|U?(INT|LONG|LLONG|SHRT)\d*_(MAX|MIN|C)|SIZE_MAX|true|false|bool")
_TAGS = {"structure_type": "struct", "union_type": "union", "enumeration_type": "enum"}


@dataclass
class Inventory:
    functions: set[str]  # macros for them too
    exported: set[str]  # those that are declared without a body
    symbols: set[str]  # of the variables, and of the functions that an `asm` label renames
    types: dict[str, str] = field(default_factory=dict)  # name in a module -> how C spells it
    declared_types: set[str] = field(default_factory=set)  # those that are no macros
    system_types: set[str] = field(default_factory=set)  # the bindings know at most their size
    constants: dict[str, str] = field(default_factory=dict)  # name -> its expansion
    texts: set[str] = field(default_factory=set)  # those that are literal texts
    enumerators: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)  # that a library exports, and macros for them
    macros: set[str] = field(default_factory=set)
    required: set[str] = field(default_factory=set)  # the header's own, and no other library's
    mentioned: set[str] = field(default_factory=set)  # macros, and tags, even undefined ones


def take_inventory(
    compiler: Compiler, foreign: Container[str], *, functions_only: bool = False
) -> Inventory:
    """`foreign` are the names of files that belong to other libraries."""
    files = _files(compiler)
    own, macros = _own_names(compiler, files, foreign)
    defined = _expansions(compiler, macros)
    expansions = {name: text for name, text in defined.items() if _is_harmless(text)}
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
    text = "\n".join(line for lines in files.values() for line in lines)
    labels = re.findall(r'(?:__)?asm(?:__)?\s*\(((?:\s*"[\w$]*")+)\s*\)', text)
    inventory = Inventory(functions, exported, {re.sub(r'[\s"]', "", each) for each in labels})
    if functions_only:
        return inventory
    inventory.macros = {name for name in defined if defined[name] != name}
    _add_declarations(inventory, compiler)
    rest = {name: text for name, text in expansions.items() if name not in functions}
    optional = _add_macros(inventory, compiler, rest) | _leaning_on_the_system(files)
    needed = {*inventory.types, *inventory.constants, *inventory.variables, *exported}
    needed |= {name for name in aliases if aliases[name] in exported}
    spelt = {name: inventory.types.get(name, name).split()[-1] for name in needed - optional}
    inventory.required = {name for name in spelt if spelt[name] in own}
    inventory.mentioned = {*macros, *re.findall(r"\b(?:struct|union|enum)\s+(\w+)", text)}
    inventory.system_types = _system_types(files)
    return inventory


def _add_macros(inventory: Inventory, compiler: Compiler, macros: dict[str, str]) -> set[str]:
    """Adds the macros, and returns the optional ones: addresses, wide texts and structs."""
    targets = {name: text.lstrip("( ").rstrip(") ") for name, text in macros.items()}
    variables = {name for name in macros if targets[name] in inventory.variables}
    inventory.variables = (inventory.variables - macros.keys()) | variables
    values = _passing(compiler, macros, "static const __typeof__(@) __value = @;")
    values |= {name: text for name, text in macros.items() if targets[name] in inventory.constants}
    # Inside a function, `(type){...}` is no constant.
    values |= _passing(compiler, {n: t for n, t in macros.items() if "{" in t}, "(void)sizeof(@);")
    inventory.constants |= values
    inventory.types |= {name: name for name in _passing(compiler, macros, "(void)(@ *)0;")}
    inventory.texts = {name for name in values if targets[name].startswith(('"', 'u8"'))}
    is_number = '_Static_assert(sizeof(@) <= 8 && __builtin_constant_p((long long)(@)), "");'
    return {"NULL", *values} - _passing(compiler, values, is_number).keys() - inventory.texts


def _passing(compiler: Compiler, macros: dict[str, str], statement: str) -> dict[str, str]:
    """The macros for which `statement` compiles, with the macro in the place of each @."""
    lines = [f"void __p{i}(void) {{ {statement.replace('@', n)} }}" for i, n in enumerate(macros)]
    answers = zip(macros.items(), compiler.lines_that_compile(lines), strict=True)
    return dict(item for item, compiles in answers if compiles)


def _leaning_on_the_system(files: dict[str, list[str]]) -> set[str]:
    """The system's non-portable macros, such as O_RDONLY, and the header's that use them."""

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
    """Whether a file is the library's, though gcc marks all of /usr/include as the system's."""
    path, folders = Path(file), (Path(compiler.headers[0]).parent, *compiler.folders)
    names = [path.relative_to(f) for f in map(Path.absolute, folders) if path.is_relative_to(f)]
    stand_ins = list(STAND_INS.iterdir())
    # Debian keeps some of the system's in a folder such as x86_64-linux-gnu.
    included_as = (re.sub(r"^\w+-linux-\w+/", "", name.as_posix()) for name in names)
    return bool(names) and not any(stand_in_for(name, stand_ins) for name in included_as)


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
    # The brackets stop a macro that ends in `OTHER(` from swallowing the ones after it.
    code = "".join(f'#ifdef {name}\n@<@ "{name}" {name} @>@ ))))\n#endif\n' for name in macros)
    # A macro that cannot be expanded by itself is an error here, and no reason to stop.
    output = compiler.run(code, "-E", "-P", check=False).stdout
    pieces = (piece.partition("@>@")[0].split(None, 1) for piece in output.split("@<@")[1:])
    return {name.strip('"'): " ".join(text[0].split()) for name, *text in pieces if text}


def _is_harmless(expansion: str) -> bool:
    """Whether an expansion is safe to compile without spoiling the lines after it."""
    code = re.sub(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'""", "0", expansion)
    is_balanced = all(code.count(left) == code.count(right) for left, right in ("()", "{}"))
    return is_balanced and not re.search(r"""[;#"']|^{""", code)


def _add_declarations(inventory: Inventory, compiler: Compiler) -> None:
    """The types, the enumerators and the variables."""
    entries = compiler.debug_entries("")
    enumerators = (each for entry in entries for each in entry.children if each.tag == "enumerator")
    inventory.enumerators = {each.name for each in enumerators}
    variables = [entry for entry in entries if entry.tag == "variable" and entry.name != "__probe"]
    defined = {
        entry.definition_of or entry for entry in variables if "location" in entry.attributes
    }
    constants = {
        entry.name
        for entry in variables
        if is_const(entry.type) and ("external" not in entry.attributes or entry in defined)
    }
    external = {entry.name for entry in variables if "external" in entry.attributes}
    inventory.variables = external
    inventory.symbols |= external
    inventory.constants = {name: name for name in (*inventory.enumerators, *constants) if name}
    typedefs = {entry.name: entry for entry in entries if entry.tag == "typedef"}
    inventory.types = {name: name for name in typedefs}
    others = {*inventory.functions, *inventory.enumerators, *(entry.name for entry in variables)}
    others |= inventory.macros
    for entry in (entry for entry in entries if entry.tag in _TAGS and entry.name):
        same = entry.name in typedefs and bare(typedefs[entry.name].type) is entry
        taken = entry.name in others or (entry.name in typedefs and not same)
        keyword = _TAGS[entry.tag]
        name = f"{keyword}_{entry.name}" if taken else entry.name
        inventory.types[name] = f"{keyword} {entry.name}"
    inventory.declared_types = set(inventory.types)

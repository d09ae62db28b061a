"""The support code in `cuda_ctypes`: imported by a package, and copied into a single file."""

import ast
import builtins
import functools
import re
import sys
from collections.abc import Iterable
from importlib import resources
from itertools import pairwise

ERRORS = [
    "CompileError",
    "CudaError",
    "FunctionNotAvailableError",
    "LibraryNotFoundError",
    "OutOfMemoryError",
]
# What generated code takes from the standard library.
_CTYPES_NAME = re.compile(r"c_[a-z0-9_]+|byref|create_string_buffer")
_MODULES = ("os", "sys")


@functools.cache
def support_files() -> dict[str, str]:
    folder = resources.files("cuda_ctypes") / "_support"
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    return {f.name: f.read_text("utf-8") for f in files if f.name.endswith((".py", ".pyi"))}


def _bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Assign(targets=[ast.Name(name)]) if name != "TYPE_CHECKING":
            return [name]
    return []


@functools.cache
def _definitions() -> dict[str, tuple[str, ast.stmt]]:
    """Each top-level name of the support code, with its module and its statement."""
    found: dict[str, tuple[str, ast.stmt]] = {}
    for file, text in support_files().items():
        for node in ast.parse(text).body if file.endswith(".py") else []:
            for name in _bound_by(node):
                assert name not in found, f"one file cannot hold two of {name}"
                found[name] = (file.removesuffix(".py"), node)
    return found


def global_names(code: str) -> set[str]:
    """The names that generated code reads and does not itself give a value."""
    names: set[str] = set()
    for statement in ast.parse(code).body:
        nodes = list(ast.walk(statement))
        own = {node.arg for node in nodes if isinstance(node, ast.arg)}
        own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        names |= {node.id for node in nodes if isinstance(node, ast.Name)} - own
    return names


def provided(names: set[str]) -> set[str]:
    """Those of these names that come from Python or from the support code."""
    known = {*vars(builtins), *sys.stdlib_module_names, *_definitions()}
    return {name for name in names if name in known or _CTYPES_NAME.fullmatch(name)}


def standard_imports(names: set[str]) -> list[str]:
    from_ctypes = sorted(filter(_CTYPES_NAME.fullmatch, names))
    lines = [f"import {module}" for module in _MODULES if module in names]
    return lines + [f"from ctypes import {', '.join(from_ctypes)}"] * bool(from_ctypes)


def support_imports(names: set[str], package: str) -> list[str]:
    by_module: dict[str, list[str]] = {}
    for name in sorted(names & _definitions().keys()):
        by_module.setdefault(_definitions()[name][0], []).append(name)
    return [
        f"from {package}.{module} import {', '.join(by_module[module])}"
        for module in sorted(by_module)
    ]


def inlined(names: Iterable[str]) -> tuple[list[str], str]:
    """The imports and the text of just the support code that these names need."""
    definitions = _definitions()
    needed: dict[str, str] = {}

    def need(name: str) -> None:
        if name in definitions and name not in needed:
            module, node = definitions[name]
            needed[name] = text = _without_typing(support_files()[f"{module}.py"], node)
            for used in sorted(global_names(text)):
                need(used)

    for name in sorted(names):
        need(name)
    modules = _in_import_order({definitions[name][0] for name in needed})
    texts = [
        needed[name]
        for module in modules
        for name in definitions
        if name in needed and definitions[name][0] == module
    ]
    code = "".join(
        ("\n\n" if text.startswith(("def ", "class ")) or "\n    " in before else "") + text
        for before, text in pairwise(["", *texts])
    )
    used = global_names(code)
    imports = {
        ast.unparse(node)
        for module in modules
        for node in ast.parse(support_files()[f"{module}.py"]).body
        if isinstance(node, ast.Import | ast.ImportFrom)
        and not getattr(node, "level", 0)
        and node.names[0].name in used
    }
    return sorted(imports), code


def _in_import_order(modules: set[str]) -> list[str]:
    order: dict[str, None] = {}

    def visit(module: str) -> None:
        for imported in re.findall(
            r"^from \.(\w+) import", support_files()[f"{module}.py"], re.MULTILINE
        ):
            visit(imported)
        order[module] = None

    for module in sorted(modules):
        visit(module)
    return [module for module in order if module in modules]


def _without_typing(source: str, statement: ast.stmt) -> str:
    """A statement's own text, less its annotations and its imports of other support modules."""
    assert source.isascii(), "columns count bytes"
    starts = [0, *(match.end() for match in re.finditer("\n", source))]

    def span(node: ast.stmt | ast.expr | ast.arg) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset
        return starts[node.lineno - 1] + node.col_offset, starts[
            node.end_lineno - 1
        ] + node.end_col_offset

    def lines(node: ast.stmt) -> tuple[int, int]:
        return starts[node.lineno - 1], starts[node.end_lineno or node.lineno]

    cuts = []
    for node in ast.walk(statement):
        match node:
            case ast.arg(name, ast.expr()):
                cuts.append((span(node)[0] + len(name), span(node)[1]))
            case ast.FunctionDef(returns=ast.expr() as returns):
                cuts.append((span(returns)[0] - len(" -> "), span(returns)[1]))
            case ast.AnnAssign(target, annotation, ast.expr()):
                cuts.append((span(target)[1], span(annotation)[1]))
            case ast.AnnAssign() | ast.ImportFrom(level=1):
                cuts.append(lines(node))
    position, end = lines(statement)
    text = ""
    for start, stop in sorted(cuts):
        text, position = text + source[position:start], stop
    text += source[position:end]
    text = re.sub(r"  # (type: ignore|noqa).*", "", text)
    return re.sub(r":\n\n+", ":\n", re.sub(r"\n{3,}", "\n\n", text))

"""The support code in `cuda_ctypes`, and what generated code needs of it."""

import ast
import functools
import symtable
from importlib import resources

from ..model.primitives import PRIMITIVES

ERRORS = [
    "CompileError",
    "CudaError",
    "FunctionNotAvailableError",
    "LibraryNotFoundError",
    "OutOfMemoryError",
]
# The modules whose helpers a checked call's body may use. No parameter may hide such a helper.
_MODULES_OF_CALLS = (
    *("arrays", "attributes", "callbacks", "counts", "layer", "memory"),
    *("owners", "parameters", "pointer_arrays", "rows", "scalars", "unknowns", "conversions"),
)
# What generated code takes from the standard library.
CTYPES_NAMES = {
    *(traits.ctype for traits in PRIMITIVES.values()),
    *("c_char_p", "c_void_p", "byref", "create_string_buffer"),
}
_MODULES = ("os", "sys")
# Only the rest of `cuda_ctypes` uses these, so generated code gets no copy.
_NOT_FOR_BINDINGS = ("debugging.py", "files.py")


@functools.cache
def support_files() -> dict[str, str]:
    folder = resources.files("cuda_ctypes") / "_support"
    files = sorted(folder.iterdir(), key=lambda file: file.name)
    files = [file for file in files if file.name not in _NOT_FOR_BINDINGS]
    return {f.name: f.read_text("utf-8") for f in files if f.name.endswith((".py", ".pyi"))}


@functools.cache
def _statements() -> dict[str, list[ast.stmt]]:
    """The top-level statements of each module."""
    files = support_files().items()
    return {name[:-3]: ast.parse(text).body for name, text in files if name.endswith(".py")}


def imports_of(module: str) -> tuple[list[str], list[str]]:
    """What it imports as it loads: modules of the standard library, and other support modules."""
    nodes = _statements()[module]
    standard = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    own = [node.module or "" for node in nodes if isinstance(node, ast.ImportFrom) and node.level]
    return standard, own


def _bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.Assign(targets=[ast.Name(name)]) if name != "TYPE_CHECKING":
            return [name]
    return []


@functools.cache
def definitions() -> dict[str, tuple[str, ast.stmt]]:
    """Each top-level name of the support code, with its module and its statement."""
    found: dict[str, tuple[str, ast.stmt]] = {}
    for module, statements in _statements().items():
        for node in statements:
            for name in _bound_by(node):
                assert name not in found, f"one file cannot hold two of {name}"
                found[name] = (module, node)
    return found


def module_of(name: str) -> str | None:
    return definitions()[name][0] if name in definitions() else None


def global_names(code: str) -> set[str]:
    """The module-level names that some code reads."""
    names = set()
    scopes = [symtable.symtable(code, "<generated>", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
        names |= {s.get_name() for s in scope.get_symbols() if s.is_referenced() and s.is_global()}
    return names


@functools.cache
def imported_modules() -> set[str]:
    return {name for module in _statements() for name in imports_of(module)[0]}


@functools.cache
def helpers_of_calls() -> set[str]:
    """The names that the body of a checked call may use."""
    return {name for name, (module, _) in definitions().items() if module in _MODULES_OF_CALLS}


def standard_imports(names: set[str]) -> list[str]:
    from_ctypes = sorted(names & CTYPES_NAMES)
    lines = [f"import {module}" for module in _MODULES if module in names]
    return lines + [f"from ctypes import {', '.join(from_ctypes)}"] * bool(from_ctypes)


def support_imports(names: set[str], package: str) -> list[str]:
    by_module: dict[str, list[str]] = {}
    for name in sorted(names & definitions().keys()):
        by_module.setdefault(definitions()[name][0], []).append(name)
    return [f"from {package}.{key} import {', '.join(by_module[key])}" for key in sorted(by_module)]

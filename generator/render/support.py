"""The support code in `cuda_ctypes`, and what generated code needs of it."""

import ast
import functools
import re
import symtable
from importlib import resources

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
def definitions() -> dict[str, tuple[str, ast.stmt]]:
    """Each top-level name of the support code, with its module and its statement."""
    found: dict[str, tuple[str, ast.stmt]] = {}
    for file, text in support_files().items():
        for node in ast.parse(text).body if file.endswith(".py") else []:
            for name in _bound_by(node):
                assert name not in found, f"one file cannot hold two of {name}"
                found[name] = (file.removesuffix(".py"), node)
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
    return set(re.findall(r"^import (\w+)", "".join(support_files().values()), re.MULTILINE))


@functools.cache
def helpers_of_calls() -> set[str]:
    """The names that the body of a checked call may use. Their modules say that they are for it."""
    modules = [f for f, text in support_files().items() if text.startswith('"""Checked calls')]
    return {name for name, (module, _) in definitions().items() if f"{module}.py" in modules}


def standard_imports(names: set[str]) -> list[str]:
    from_ctypes = sorted(filter(_CTYPES_NAME.fullmatch, names))
    lines = [f"import {module}" for module in _MODULES if module in names]
    return lines + [f"from ctypes import {', '.join(from_ctypes)}"] * bool(from_ctypes)


def support_imports(names: set[str], package: str) -> list[str]:
    by_module: dict[str, list[str]] = {}
    for name in sorted(names & definitions().keys()):
        by_module.setdefault(definitions()[name][0], []).append(name)
    return [f"from {package}.{key} import {', '.join(by_module[key])}" for key in sorted(by_module)]

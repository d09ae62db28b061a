"""Which bindings a dotted name in some file means, going by that file's imports."""

import ast
import builtins
import codecs
import functools
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from ..output import is_generated
from .guards import text_of
from .project import is_copy_of_ours
from .providers import Provider, generated_provider, installed_providers

_IMPORT = re.compile(rb"(?m)(?:^|[:;])[ \t]*((?:from|import)\b(?:\([^)]*\)|\\\r?\n|[^;#\r\n])*)")
# With one of these, a file may name bindings in a string, or reach them from their package.
_MODULE_WORDS = (b"cuda_ctypes", b"cuda.bindings", b"from cuda import", b"pynvml")


@dataclass(frozen=True)
class Dotted:
    """A full name, such as `cuda.bindings.driver.cuInit`."""

    parts: tuple[str, ...]
    level: int = 0  # the leading dots of a relative import

    def child(self, name: str) -> "Dotted":
        return replace(self, parts=(*self.parts, name))


@dataclass(frozen=True)
class Import:
    alias: ast.alias
    imported: Dotted
    local_name: str  # "*" for a star import
    bound: Dotted  # what the local name stands for: `import a.b` binds only `a`


# Some bindings, and the parts of a dotted name that follow their module's.
Found = tuple[Provider, tuple[str, ...]]


class Imports:
    """What the imports of one file say. Scopes are ignored: an import counts for the whole file."""

    def __init__(self, tree: ast.Module, path: Path, finder: "Finder") -> None:
        self.tree, self.statements = tree, list(_imports_in(tree))
        self._finder, self._folder = finder, path.resolve().parent
        self._bound: dict[str, list[Dotted]] = {}
        for each in self.statements:
            self._bound.setdefault(each.local_name, []).append(each.bound)

    def providers(self) -> set[Provider]:
        """The bindings that the file imports, reaches by attributes, or names in a string."""
        names = [each.imported for each in self.statements]
        for node in ast.walk(self.tree):
            names += self.meanings(node) if isinstance(node, ast.Attribute) else []
            if text_of(node) in installed_providers():
                names.append(Dotted(tuple(text_of(node).split("."))))
        return {provider for provider, _ in self.find(names)}

    def meanings(self, node: ast.AST) -> list[Dotted]:
        """The full names that `a` or `a.b.c` may stand for. Empty if `a` is not imported."""
        match node:
            case ast.Attribute(owner, name):
                return [each.child(name) for each in self.meanings(owner)]
            case ast.Name(name) if name in self._bound:
                return self._bound[name]
            case ast.Name(name) if "*" in self._bound and name not in self._defined:
                return [module.child(name) for module in self._bound["*"]]
        return []

    def find(self, names: Iterable[Dotted]) -> set[Found]:
        return {found for name in set(names) if (found := self._finder.find(name, self._folder))}

    @functools.cached_property
    def _defined(self) -> set[str]:
        """The names that do not come from a star import."""
        names = set(dir(builtins))
        for node in ast.walk(self.tree):
            match node:
                case ast.FunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                    names.add(name)
                case ast.Name(name, ast.Store()):
                    names.add(name)
        return names


def parse(source: bytes) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):
        return ast.parse(source)


def _imports_in(node: ast.AST) -> Iterator[Import]:
    """Every import statement, at any depth."""
    match node:
        case ast.Import(aliases):
            for alias in aliases:
                module = Dotted(tuple(alias.name.split(".")))
                bound = module if alias.asname else Dotted(module.parts[:1])
                yield Import(alias, module, alias.asname or module.parts[0], bound)
        case ast.ImportFrom(name, aliases, level):
            module = Dotted(tuple(name.split(".")) if name else (), level)
            for alias in aliases:
                imported = module if alias.name == "*" else module.child(alias.name)
                yield Import(alias, imported, alias.asname or alias.name, imported)
    for block in ("body", "handlers", "orelse", "finalbody", "cases"):
        for statement in getattr(node, block, ()):
            yield from _imports_in(statement)


class Finder:
    """Finds bindings by their name, or on disk. It remembers what it saw there."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._roots_of = functools.cache(_roots_of)
        self._module = functools.cache(_module)
        self._leads_to_bindings = functools.cache(self._check_import)
        self._roots_with = functools.cache(self._find_roots_with)
        folders = dict.fromkeys(file.resolve().parent for file in files)
        own_roots = (root for folder in folders for root in self._roots_of(folder))
        others = (Path(entry).absolute() for entry in ("", *sys.path))
        self._all_roots = list(dict.fromkeys([*own_roots, *others]))

    def may_import_bindings(self, source: bytes, path: Path) -> bool:
        """A quick look at the import lines alone, which spares parsing most files."""
        folder = path.resolve().parent
        statements = _IMPORT.findall(source.removeprefix(codecs.BOM_UTF8))
        has_word = any(word in source for word in _MODULE_WORDS)
        return has_word or any(self._leads_to_bindings(each, folder) for each in statements)

    def _check_import(self, statement: bytes, folder: Path) -> bool:
        try:
            imports = list(_imports_in(parse(statement)))
        except (SyntaxError, ValueError):  # prose, or a statement that was cut short at a comment
            return b"(" in statement and b"import" in statement
        return any(self.find(each.imported, folder) for each in imports)

    def find(self, name: Dotted, folder: Path) -> Found | None:
        """The bindings that `name` means, or lies in, for a file in `folder`."""
        parts = name.parts
        for package in ("cuda_ctypes", "pynvml"):  # a copy may lie inside any package
            if package in parts:
                return _installed(parts[parts.index(package) :])
        if name.level:
            return self._descend([folder, *folder.parents][: name.level][-1], parts)
        if found := _installed(parts):
            return found
        roots = self._roots_with(parts[0])
        near = (root for root in self._roots_of(folder) if root in roots)
        root = next(near, roots[0] if roots else None)
        return self._descend(root, parts) if root else None

    def _find_roots_with(self, name: str) -> list[Path]:
        """As in Python, a folder that is no package comes after every real module."""
        if name in sys.stdlib_module_names:
            return []
        modules = [root for root in self._all_roots if _file_of(root / name)]
        return modules or [root for root in self._all_roots if os.path.isdir(root / name)]

    def _descend(self, path: Path, parts: tuple[str, ...]) -> Found | None:
        found = None
        for depth, part in enumerate(parts, start=1):
            path /= part
            exists, is_ours, provider = self._module(path)
            if is_ours:
                return _installed(("cuda_ctypes", *parts[depth:]))
            if not exists:
                break
            found = (provider, parts[depth:]) if provider else found
        return found


def _installed(parts: tuple[str, ...]) -> Found | None:
    for depth in range(len(parts), 0, -1):
        if provider := installed_providers().get(".".join(parts[:depth])):
            return provider, parts[depth:]
    return None


def _roots_of(folder: Path) -> list[Path]:
    """The folders that may be on `sys.path` when a file in this one runs, nearest first."""
    return [each for each in (folder, *folder.parents) if not (each / "__init__.py").is_file()]


def _file_of(module: Path) -> Path | None:
    files = (module / "__init__.py", module.parent / f"{module.name}.py")
    return next(filter(os.path.isfile, files), None)


def _module(path: Path) -> tuple[bool, bool, Provider | None]:
    """Whether the module exists, whether it is a copy of `cuda_ctypes`, and its bindings."""
    if not (file := _file_of(path)):
        return os.path.isdir(path), False, None
    return True, is_copy_of_ours(path), generated_provider(file) if is_generated(file) else None

"""Notes each place where a program names something of CUDA's.

A first pass finds the bindings that each file imports, and a second finds the uses of their names.
A file is parsed only if its text may hold either, and no syntax tree is kept.
"""

import ast
import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from ...errors import BindgenError
from .findings import Gap, Place, Usage, Use
from .guards import Guards, last_name, text_of
from .imports import Dotted, Finder, Imports, parse
from .project import UNREADABLE
from .providers import OBJECTS, Origins, Provider

_WORD = re.compile(r"\w+", re.ASCII)
_LOADERS = (b"CDLL", b"WinDLL", b"PyDLL", b"cdll", b"windll", b"load_library", b"dlopen")
_IMPORTERS = ("import_module", "importorskip", "__import__")
# The start of a string from which code builds the name of a function, or of bindings.
_COMPUTED = re.compile(
    r"""["'](cuda_ctypes|cuda\.bindings|(cu|cuda|nvml|nvrtc|nccl)([A-Z]\w*)?(\{|%s|["'] *\+))"""
)
_QUESTIONS = ("available", "hasattr")  # to ask whether a function is there is not to use it
_OF_CUDA_CORE = "cuda.core makes calls of its own"


def scan(
    files: Sequence[Path], more: Mapping[str, Collection[str]] = {}, fields: Collection[str] = ()
) -> Usage:
    """Looks for the names of the shipped libraries, and of the bindings that the code imports.

    `more` has further names for each library. `fields` are fields of structs to look for too.
    """
    usage, finder = Usage(), Finder(files)
    imported: dict[Path, set[Provider]] = {}
    loads_a_library = False
    for path in _with_progress(files, "Reading imports"):
        source = path.read_bytes()
        loads_a_library = loads_a_library or any(word in source for word in _LOADERS)
        # One file at least is parsed, so that a path with no readable code is an error.
        if (
            imported
            and path.suffix not in UNREADABLE
            and not finder.may_import_bindings(source, path)
        ):
            imported[path] = set()
        elif tree := _parse(path, source, usage.gaps):
            imported[path] = Imports(tree, path, finder).providers()
    if usage.gaps and not imported:
        raise BindgenError(f"{usage.gaps[0].place}: {usage.gaps[0].reason}")
    origins = Origins(set().union(*imported.values()), more, loads_a_library)
    wanted = origins.names | {*fields}
    for path in _with_progress(list(imported), "Reading names"):
        source = path.read_bytes()
        text = source.decode("latin-1")
        has_name = (
            not wanted.isdisjoint(_WORD.findall(text))
            or _COMPUTED.search(text)
            or "cuda.core" in text
        )
        if (imported[path] or has_name) and (tree := _parse(path, source, usage.gaps)):
            imports = Imports(tree, path, finder)
            _FileScan(str(path), imports, imported[path], origins, usage).run(fields)
    return usage


def _with_progress(files: Sequence[Path], doing: str) -> Iterator[Path]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield from files
        return
    line = ""
    for count, file in enumerate(files, start=1):
        line = f"{doing}: {count} of {len(files)} files"
        print(f"\r{line}", end="", file=sys.stderr, flush=True)
        yield file
    print(f"\r{' ' * len(line)}\r", end="", file=sys.stderr, flush=True)


def _parse(path: Path, source: bytes, gaps: list[Gap]) -> ast.Module | None:
    """Adds a gap for a file that cannot be read."""
    if kind := UNREADABLE.get(path.suffix):
        if b"cuda" in source.lower():
            gaps.append(Gap(Place(str(path), 1), f"it is {kind}, which is not read"))
        return None
    try:
        return parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        why = getattr(error, "msg", str(error)) or "it is nested too deeply"
        place = Place(str(path), getattr(error, "lineno", None) or 1)
        gaps.append(Gap(place, f"this Python cannot parse the file: {why}"))
        return None


class _FileScan:
    def __init__(
        self, file: str, imports: Imports, nearby: set[Provider], origins: Origins, usage: Usage
    ) -> None:
        """`nearby` are the bindings that this file imports."""
        self._file, self._imports, self._nearby = file, imports, nearby
        self._origins, self._usage = origins, usage
        self._parents = _parents_in(imports.tree)
        self._guards = Guards(self._parents)

    def run(self, fields: Collection[str]) -> None:
        for each in self._imports.statements:
            self._note(each.alias, [each.imported])
            is_core = each.imported.parts[:2] == ("cuda", "core") and not each.imported.level
            # Report cuda.core only once, since a program may import it in every file.
            if is_core and all(gap.reason != _OF_CUDA_CORE for gap in self._usage.gaps):
                self._gap(each.alias, _OF_CUDA_CORE)
        unused: set[ast.AST] = set()  # strings that use nothing, though they may spell a name
        for node in self._parents:
            match node:
                case ast.Name(ctx=ast.Load()) if meanings := self._imports.meanings(node):
                    self._note(node, meanings)
                case ast.Attribute(attr=name):
                    self._note(node, self._imports.meanings(node), name)
                case ast.Constant(str() | bytes()) if node not in unused:
                    self._note(node, [], text_of(node))
                case ast.Expr(docstring):
                    unused.add(docstring)
                case ast.JoinedStr(pieces) if len(pieces) > 1:
                    unused.update(pieces)
                case ast.Call(callee, arguments):
                    unused.update(arguments if last_name(callee) in _QUESTIONS else ())
                    self._note_computed(node)
            if (
                isinstance(node, ast.Attribute | ast.Constant)
                and (name := last_name(node) or text_of(node)) in fields
            ):
                self._usage.fields.setdefault(name, []).append(self._place(node))

    def _note(self, node: ast.expr | ast.alias, meanings: list[Dotted], name: str = "") -> None:
        """`meanings` are the full names that the imports give to the node, if any."""
        found = self._imports.find(meanings)
        for provider, rest in found:
            if provider == OBJECTS and len(rest) == 1:
                self._usage.objects.setdefault(rest[0], []).append(self._place(node))
            elif provider.apis and len(rest) in (1, 2):  # 2 for an enumerator inside its enum
                self._use(node, provider, rest[-1])
        if any(provider.apis for provider, _ in found):
            return
        if name == "compile" and not meanings and OBJECTS in self._nearby:  # a device's method
            self._usage.objects.setdefault(name, []).append(self._place(node))
        for each in {name, *(meaning.parts[-1] for meaning in meanings if meaning.parts)}:
            for provider in self._origins.of(each, self._nearby):
                self._use(node, provider, each)

    def _use(self, node: ast.expr | ast.alias, provider: Provider, name: str) -> None:
        is_optional = self._guards.is_optional(node, name, is_cdll=provider.kind == "ctypes")
        is_import = isinstance(node, ast.alias)
        self._usage.uses.append(Use(provider, name, self._place(node), is_import, is_optional))

    def _note_computed(self, call: ast.Call) -> None:
        match last_name(call.func), call.args:
            case "getattr", [owner, name, *_] if not text_of(name):
                found = self._imports.find(self._imports.meanings(owner))
                if any(each.apis for each, _ in found) or _COMPUTED.search(ast.unparse(name)):
                    self._gap(call, f"`{_short(call)}` looks up a name that is computed")
            case callee, [name, *_] if callee in _IMPORTERS and not text_of(name):
                if _COMPUTED.search(ast.unparse(name)):
                    self._gap(call, f"`{_short(call)}` imports a module whose name is computed")

    def _place(self, node: ast.expr | ast.alias) -> Place:
        # In a chain that is broken over lines, an attribute's name is on the last.
        line = node.end_lineno if isinstance(node, ast.Attribute) else None
        return Place(self._file, line or node.lineno)

    def _gap(self, node: ast.expr | ast.alias, reason: str) -> None:
        self._usage.gaps.append(Gap(self._place(node), reason))


def _parents_in(tree: ast.Module) -> dict[ast.AST, ast.AST]:
    """Each node's parent. A node is listed before its children."""
    parents: dict[ast.AST, ast.AST] = {}
    nodes: list[ast.AST] = [tree]
    for node in nodes:
        for child in ast.iter_child_nodes(node):
            parents[child] = node
            nodes.append(child)
    return parents


def _short(node: ast.expr) -> str:
    text = ast.unparse(node)
    return text if len(text) <= 60 else f"{text[:57]}..."

"""Copying into a single file just the support code that it needs, in a short form."""

import ast
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

from .support import definitions, global_names, imports_of, support_files

_Edit = tuple[int, int, str]  # replace from, up to, with
# The real `_converted` would bring most of the checked calls' support, and double the file.
_IN_A_RAW_FILE = {
    "_converted": "def _converted(value, kind, label, use):\n"
    '    return value.__index__() if hasattr(value, "__index__") else value\n'
}


def inlined(names: Iterable[str], *, raw: bool) -> tuple[list[str], str, set[str]]:
    """The imports and the support code that `names` need, and the globals that those define."""
    needed: dict[str, str] = {}
    pending = list(names)
    while pending:
        name = pending.pop()
        if name in definitions() and name not in needed:
            module, node = definitions()[name]
            needed[name] = _Shortener(_source(module)).text(node)
            if raw and name in _IN_A_RAW_FILE:
                needed[name] = _IN_A_RAW_FILE[name]
            pending += global_names(needed[name])
    modules = _in_import_order({definitions()[name][0] for name in needed})
    texts = [
        needed[name]
        for module in modules
        for name, (home, _) in definitions().items()
        if home == module and name in needed
    ]
    code = texts[0] + "".join(
        "\n\n" * any(each.startswith(("def ", "class ")) for each in pair) + pair[1]
        for pair in pairwise(texts)
    )
    imported = {name for module in modules for name in imports_of(module)[0]}
    used = sorted(imported & global_names(code))
    return [f"import {name}" for name in used], code, {*used, *needed}


def _source(module: str) -> str:
    return support_files()[f"{module}.py"]


def _in_import_order(modules: set[str]) -> list[str]:
    def after_its_imports(module: str) -> Iterator[str]:
        for imported in imports_of(module)[1]:
            yield from after_its_imports(imported)
        yield module

    order = dict.fromkeys(each for module in sorted(modules) for each in after_its_imports(module))
    return [module for module in order if module in modules]


class _Shortener:
    """Drops annotations, comments, most docstrings, and imports of other support modules.

    It edits the text, because what `ast.unparse` writes differs between Python versions.
    """

    def __init__(self, source: str) -> None:
        assert source.isascii(), "the columns of `ast` count bytes"
        self._source = source
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", source))]

    def text(self, statement: ast.stmt) -> str:
        position, end = self._lines(statement)
        text = ""
        for start, stop, new in sorted(
            edit for node in ast.walk(statement) for edit in self._edits(node)
        ):
            text, position = text + self._source[position:start] + new, stop
        text = re.sub(r"(?m)^ *# .*\n|  # .*", "", text + self._source[position:end])
        return re.sub(r":\n\n+", ":\n", re.sub(r"\n{3,}", "\n\n", text))

    def _span(self, node: ast.stmt | ast.expr) -> tuple[int, int]:
        assert node.end_lineno and node.end_col_offset
        start, end = self._line_starts[node.lineno - 1], self._line_starts[node.end_lineno - 1]
        return start + node.col_offset, end + node.end_col_offset

    def _lines(self, node: ast.stmt) -> tuple[int, int]:
        return self._line_starts[node.lineno - 1], self._line_starts[node.end_lineno or node.lineno]

    def _edits(self, node: ast.AST) -> Iterator[_Edit]:
        match node:
            case ast.FunctionDef(name, arguments, body, returns=ast.expr() as returns):
                yield (
                    self._span(node)[0],
                    self._span(returns)[1],
                    f"def {name}({self._parameters(arguments)})",
                )
                if ast.get_docstring(node):
                    yield *self._lines(body[0]), ""
            case ast.ClassDef(name, body=[first, *rest]) if ast.get_docstring(node):
                if any(isinstance(each, ast.FunctionDef) for each in rest) and "Error" not in name:
                    yield *self._lines(first), ""
            case ast.AnnAssign(target, annotation, ast.expr()):
                yield self._span(target)[1], self._span(annotation)[1], ""
            case ast.AnnAssign() | ast.ImportFrom(level=1):
                yield *self._lines(node), ""

    def _parameters(self, node: ast.arguments) -> str:
        def spell(names: list[ast.arg], defaults: Iterable[ast.expr | None]) -> list[str]:
            values = [
                f"={self._source[slice(*self._span(each))]}" if each else "" for each in defaults
            ]
            values = [""] * (len(names) - len(values)) + values
            return [name.arg + value for name, value in zip(names, values, strict=True)]

        parts = spell([*node.posonlyargs, *node.args], node.defaults)
        if node.posonlyargs:
            parts.insert(len(node.posonlyargs), "/")
        if node.vararg or node.kwonlyargs:
            parts.append(f"*{node.vararg.arg if node.vararg else ''}")
        parts += spell(node.kwonlyargs, node.kw_defaults)
        return ", ".join(parts + ([f"**{node.kwarg.arg}"] if node.kwarg else []))

"""The C preprocessor, set up as gcc reading C11."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pcpp

from ..errors import BindgenError
from ..model import Position

STAND_INS = Path(__file__).parent.parent / "stand_ins"
STAND_IN_PREFIX = "<stand-in>/"
# Headers of the C library that a declaration needs no more of than stdint.h gives.
_LIBC = {
    *("assert.h", "ctype.h", "errno.h", "float.h", "inttypes.h", "math.h", "stdalign.h"),
    *("stdarg.h", "stdbool.h", "stdio.h", "stdlib.h", "string.h", "sys/types.h", "time.h"),
}
_PREDEFINED = (
    *("__STDC__ 1", "__STDC_VERSION__ 201112L", "__GNUC__ 12", "__GNUC_MINOR__ 0"),
    *("__inline inline", "__inline__ inline", "__restrict", "__restrict__", "__extension__"),
    *("__stdcall", "__cdecl", "__signed__ signed", "__alignof__ _Alignof", "_Bool bool"),
    "__declspec(attribute) __attribute__((attribute))",
    "__dv(value) __attribute__((default_value(value)))",
)
_COMMENT_OR_LITERAL = re.compile(
    r"""/\*.*?\*/|//(?:\\\n|[^\n])*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.DOTALL
)
_PACK_PRAGMA = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+(pack[ \t]*\([^)\n]*\))", re.MULTILINE)
_MAX_INCLUDE_DEPTH = 100


class Token(NamedTuple):
    text: str
    position: Position


@dataclass(frozen=True)
class Macro:
    name: str
    position: Position
    expansion: str | None  # None if it takes arguments


@dataclass(frozen=True)
class Source:
    tokens: list[Token]
    macros: list[Macro]
    texts: dict[str, str]  # every file read, by name, comments and all
    includes: dict[str, set[str]]  # file -> the files that it includes

    def mentions(self, *words: str) -> bool:
        return any(word in text for text in self.texts.values() for word in words)


def preprocess(path: Path, folders: Sequence[Path], defines: Sequence[str]) -> Source:
    reader = _Preprocessor([path.parent, *folders])
    for definition in (*_PREDEFINED, *(f"{name} 1" for name in defines)):
        reader.define(definition)
    predefined = dict(reader.macros)
    try:
        tokens = reader.join(list(reader.read(path, path.name)))
        macros = [
            reader.describe(macro)
            for name, macro in list(reader.macros.items())
            if macro is not predefined.get(name) and macro.source in reader.texts
        ]
    except RecursionError:
        raise BindgenError(f"{path.name}: macros are nested too deeply") from None
    return Source(tokens, macros, reader.texts, reader.includes)


def _blank_comment(match: re.Match[str]) -> str:
    """Comments are most of a header, and pcpp is slow to read them. The lines stay."""
    text = match[0]
    return "/*" + "\n" * text.count("\n") + "*/" if text[0] == "/" else text


class _Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    def __init__(self, folders: Sequence[Path]) -> None:
        self._expanding: list[str] = []
        super().__init__()
        self.rewrite_paths: list[object] = []
        self.expand_filemacro = False
        self.texts: dict[str, str] = {}
        self.includes: dict[str, set[str]] = {}
        self._folders = folders
        self._open: list[tuple[Path, str]] = []

    def read(self, path: Path, name: str) -> Iterator[Any]:
        if name in self.include_once:
            return
        # Comments may be in any encoding; what matters is ASCII.
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if "\0" in text:
            raise BindgenError(f"{name} holds NUL bytes: it is binary or UTF-16. Save it as UTF-8")
        if not name.startswith(STAND_IN_PREFIX):
            self.texts[name] = text
        code = _PACK_PRAGMA.sub(r'_Pragma("\1")', _COMMENT_OR_LITERAL.sub(_blank_comment, text))
        self._open.append((path, name))
        yield from self.parsegen(code.replace("\f", " ") + "\n", name, name)
        self._open.pop()

    def include(self, tokens: list[Any], original_line: list[Any]) -> Iterator[Any]:
        wanted = "".join(token.value for token in tokens)[1:-1]
        here, including = self._open[-1]
        where = f"{including}:{original_line[-1].lineno}"
        if len(self._open) > _MAX_INCLUDE_DEPTH:
            raise BindgenError(f"{where}: includes are nested more than {_MAX_INCLUDE_DEPTH} deep")
        stand_in = "stdint.h" if wanted in _LIBC else wanted
        # Stand-ins come first, so that a toolkit and a wheel give the same output.
        for folder in (STAND_INS / "libc", STAND_INS / "cuda"):
            if ".." not in stand_in and (folder / stand_in).is_file():
                return self.read(folder / stand_in, STAND_IN_PREFIX + stand_in)
        for folder in (here.parent, *self._folders):
            path = folder / wanted
            if path.is_file():
                name = self._name(path)
                self.includes.setdefault(including, set()).add(name)
                return self.read(path, name)
        raise BindgenError(f"{where}: cannot find {wanted}. Add its folder with --include")

    def _name(self, path: Path) -> str:
        """A name that is the same on every machine."""
        path = path.parent.resolve() / path.name
        for folder in map(Path.resolve, self._folders):
            if path.is_relative_to(folder):
                return path.relative_to(folder).as_posix()
        return f"{path.parent.name}/{path.name}"

    def expand_macros(self, tokens: list[Any], expanding_from: Sequence[str] = ()) -> Any:
        # pcpp forgets the macros in progress when it expands an argument, and then
        # recurses for ever on `#define f PTSZ(f)`.
        outer, self._expanding = self._expanding, [*self._expanding, *expanding_from]
        try:
            return super().expand_macros(tokens, self._expanding)
        finally:
            self._expanding = outer

    def on_error(self, file: str, line: int, message: str) -> None:
        raise BindgenError(f"{file}:{line}: {message}")

    def on_unknown_macro_function_in_expr(self, name: str) -> Any:
        return lambda argument: 0  # __has_attribute and the like

    def on_directive_unknown(self, directive: Any, tokens: list[Any], *_: object) -> bool:
        if directive.value not in ("pragma", "warning", "line", "ident"):
            text = "".join(token.value for token in tokens)
            self.on_error(directive.source, directive.lineno, f"#{directive.value} {text}")
        return True

    def on_directive_handle(self, directive: Any, tokens: list[Any], *_: object) -> bool:
        if not tokens and directive.value in ("define", "undef", "ifdef", "ifndef", "if", "elif"):
            self.on_error(directive.source, directive.lineno, f"empty #{directive.value}")
        return True

    def describe(self, macro: Any) -> Macro:
        expansion = None
        if macro.arglist is None:
            use = self.tokenize(macro.name)
            use[0].source, use[0].lineno = macro.source, macro.lineno
            expansion = " ".join(token.text for token in self.join(self.expand_macros(use)))
        return Macro(macro.name, Position(macro.source, macro.lineno), expansion)

    def join(self, pieces: list[Any]) -> list[Token]:
        """C's tokens. pcpp cuts some, such as `1ULL`, `1.5f` and `...`, into pieces."""
        tokens: list[Token] = []
        adjacent = False
        for piece in pieces:
            text = piece.value.strip()
            if text and adjacent and _continues(tokens[-1].text, text):
                tokens[-1] = Token(tokens[-1].text + text, tokens[-1].position)
            elif text:
                tokens.append(Token(text, Position(piece.source, piece.lineno)))
            adjacent = bool(text)
        return tokens


def _continues(token: str, piece: str) -> bool:
    if token.lstrip(".")[:1].isdigit():
        return piece[0].isalnum() or piece[0] == "." or (token[-1] in "eEpP" and piece in "+-")
    if token in ("L", "u", "U", "u8"):
        return piece[0] in "\"'"
    return token in (".", "..") and (piece == "." or piece[0].isdigit())

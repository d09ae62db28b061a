"""The C preprocessor, set up as gcc reading C11."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

from ..errors import BindgenError, Inexpressible
from ..model.bindings import Located
from ..model.declarations import VOID, Header, Platform, Position, Primitive
from ..model.primitives import LINUX
from ..model.stand_ins import (
    is_gccs_feature,
    is_lacking_on_windows,
    may_be_the_systems,
    parts_of,
    stand_in_for,
)
from .expressions import Evaluator, integer_literal
from .literals import character, is_character
from .macros import Macro, Macros, Operator, quote, read_definition
from .syntax import parse_fragment
from .tokens import Token, is_identifier, lines_of, spell, tokenize

STAND_IN_PREFIX = "<stand-in>/"
COMMAND_LINE = Position(STAND_IN_PREFIX, 0)
_POSIX = f"{STAND_IN_PREFIX}posix.h"
MAX_INCLUDE_DEPTH = 200  # as gcc's
_MAX_INCLUDES = 20_000
_DIRECTIVE = re.compile(r"#\s*(\w*)(.*)", re.DOTALL)
_IGNORED = ("", "warning", "ident", "sccs", "assert", "unassert")
_QUESTIONS = (
    *("__has_include", "__has_include_next"),
    *("__has_attribute", "__has_c_attribute", "__has_builtin"),
)
# For these, gcc answers with the month in which C took them up.
_STANDARD_ATTRIBUTES = {
    **dict.fromkeys(["deprecated", "fallthrough", "maybe_unused"], 201904),
    "nodiscard": 202003,
}
_MACRO_STACK = re.compile(r'\s*(push|pop)_macro\s*\(\s*"(\w+)"\s*\)')


@dataclass(frozen=True)
class Source:
    tokens: list[Token]
    macros: Macros
    texts: dict[str, str]  # every file read, by name, comments and all; no stand-in
    includes: dict[str, set[str]]  # file -> the files that it includes
    tested: set[str]  # the names on which a condition depended, or could have
    has_system_headers: bool
    guessed: dict[str, Position]  # what an `#if` took as absent, though the system may have it

    def macros_with_values(self) -> set[str]:
        """The headers' own macros that would become names of the bindings."""
        own = (each for each in self.macros.defined.values() if each.position.file in self.texts)
        return {
            macro.name
            for macro in own
            if macro.parameters is None and spell(macro.body) not in ("", macro.name)
        }

    def has_wide_characters(self) -> bool:
        bodies = (token for macro in self.macros.defined.values() for token in macro.body)
        return any(token.text.startswith("L'") for token in chain(self.tokens, bodies))

    def declares_the_same_as(self, other: "Source") -> bool:
        def own_macros(source: Source) -> list[Macro]:
            macros = source.macros.defined.values()
            return [macro for macro in macros if macro.position.file in source.texts]

        return self.tokens == other.tokens and own_macros(self) == own_macros(other)


@dataclass
class _Condition:
    position: Position
    active: bool
    decided: bool  # no later branch can be taken


def preprocess(located: Located, defines: Sequence[str], platform: Platform = LINUX) -> Source:
    """`defines` are as gcc's -D takes them."""
    reader = _Preprocessor(located, platform)
    reader.define_all(platform.macros)
    reader.include("predefined.h", None)
    reader.define_all(defines)
    for file in located.in_order():
        if isinstance(file, Path):
            reader.read(file, reader.name_of(file))
        elif _stand_in(file, located.stand_ins):
            reader.include(file, None)
    reader.macros.on_pragma = None  # from here on, macros are expanded only to be looked at
    return Source(
        _without_unused_stand_ins(reader.tokens, reader.macros),
        reader.macros,
        reader.texts,
        reader.includes,
        reader.tested,
        reader.has_system_headers,
        reader.guessed,
    )


def _without_unused_stand_ins(tokens: list[Token], macros: Macros) -> list[Token]:
    """Drops unused stand-in declarations, which vary by platform and might clash with names."""
    own = [token for token in tokens if not token.position.file.startswith(STAND_IN_PREFIX)]
    bodies = (token for macro in macros.defined.values() for token in macro.body)
    used = {token.text for token in (*own, *bodies)}
    declarations: list[list[Token]] = [[]]
    depth = 0
    for token in (each for each in tokens if each.position.file.startswith(STAND_IN_PREFIX)):
        declarations[-1].append(token)
        depth += (token.text == "{") - (token.text == "}")
        declarations += [[]] if token.text == ";" and not depth else []
    kept: list[Token] = []
    for declaration in reversed(declarations):  # a declaration can need only earlier ones
        texts = [token.text for token in declaration]
        if used.intersection(_declared_by(texts)):
            kept[:0] = declaration
            used.update(texts)
    return kept + own


def _declared_by(texts: list[str]) -> Iterator[str]:
    """The tags and the type names of one of the stand-ins' declarations."""
    depth = 0
    for text, following in pairwise(texts):
        depth += (text == "{") - (text == "}")
        if not depth and following in ",;{[(" and is_identifier(text):
            yield from {text} - {"struct", "union"}


@functools.lru_cache(maxsize=256)  # a header is read once for each platform
def _lines(text: str) -> list[tuple[int, str]]:
    return list(lines_of(text))


@functools.cache
def _is_true(condition: str) -> bool:
    evaluator = Evaluator(Header(LINUX), lambda _: VOID, int_type=Primitive("long long"))
    return bool(evaluator.integer(parse_fragment(condition, ())))


class _Preprocessor:
    def __init__(self, located: Located, platform: Platform) -> None:
        self.macros = Macros()
        self.macros.on_pragma = self._pragma
        self._platform = platform
        self._pushed: dict[str, list[Macro | None]] = {}
        self.tokens: list[Token] = []
        self.texts: dict[str, str] = {}
        self.includes: dict[str, set[str]] = {}
        self.tested: set[str] = set()
        self.has_system_headers = False
        self.guessed: dict[str, Position] = {}
        self._located = located
        self._folders = [folder.resolve() for folder in (located.paths[0].parent, *located.folders)]
        self._open: list[tuple[Path, str]] = []
        self._named: dict[str, Path] = {}
        self._once: set[str] = set()
        self._files_read = 0
        self._waiting: list[Token] = []  # a macro's arguments may go on over lines
        self._depth = 0  # how many brackets are open in `_waiting`

    def read(self, path: Path, name: str) -> None:
        if name in self._once:
            return
        # As for gcc, bytes that are not UTF-8 mean nothing in a comment, and themselves in a text.
        text = self.texts.get(name) or path.read_text("utf-8-sig", "surrogateescape")
        if "\0" in text:
            raise BindgenError(f"{name} holds NUL bytes: it is binary or UTF-16. Save it as UTF-8")
        if not name.startswith(STAND_IN_PREFIX):
            self.texts[name] = text
        self._open.append((path, name))
        outer_shift, self.macros.line_shift = self.macros.line_shift, 0
        conditions: list[_Condition] = []
        for number, line in _lines(text):
            active = not conditions or conditions[-1].active
            if directive := _DIRECTIVE.match(line):
                word, rest, where = directive[1], directive[2], Position(name, number)
                if self._can_flush():
                    self._flush()  # a waiting `_Pragma` or `__COUNTER__` may affect an `#if`
                if word.startswith(("if", "el", "endif")):
                    self._branch(word, rest, where, conditions)
                elif active:
                    self._directive(word, tokenize(rest, where), where)
            elif active:
                tokens = tokenize(f" {line}", Position(name, number))
                self._waiting += tokens
                self._depth += sum((each.text == "(") - (each.text == ")") for each in tokens)
        if conditions:
            raise BindgenError(f"{conditions[-1].position}: Unterminated #if")
        self._flush()
        self._open.pop()
        self.macros.line_shift = outer_shift

    def _can_flush(self) -> bool:
        """Whether the waiting tokens can be expanded: no macro's call may be cut in two."""
        return bool(self._waiting) and self._depth == 0 and self._waiting[-1].text in ");}"

    def _flush(self) -> None:
        self.tokens += self.macros.expand(self._waiting)
        self._waiting, self._depth = [], 0

    def _branch(self, word: str, rest: str, where: Position, conditions: list[_Condition]) -> None:
        if word.startswith("if"):
            skipped = bool(conditions) and not conditions[-1].active
            conditions.append(_Condition(where, False, decided=skipped))
        elif not conditions:
            raise BindgenError(f"{where}: #{word} without #if")
        if word == "endif":
            conditions.pop()
            return
        last = conditions[-1]
        last.active = not last.decided and (word == "else" or self._holds(word, rest, where))
        last.decided |= last.active

    def _holds(self, word: str, rest: str, where: Position) -> bool:
        tokens = tokenize(rest, where)
        if not tokens:
            raise BindgenError(f"{where}: empty #{word}")
        if self.has_system_headers and where.file in self.texts:
            for name in sorted({token.text for token in tokens} - self.macros.defined.keys()):
                if may_be_the_systems(name, self._located.stand_ins):
                    self.guessed.setdefault(name, where)
        if word.endswith("def"):
            return self._is_defined(tokens[:1]) != word.endswith("ndef")
        operators: dict[str, Operator] = {
            "defined": self._is_defined,
            **{each: functools.partial(self._has, each, where) for each in _QUESTIONS},
        }
        texts = [token.text for token in self.macros.expand(tokens, operators=operators)]
        self.tested.update(texts, (token.text for token in tokens))
        try:
            return _is_true(" ".join(map(self._in_condition, texts)))
        except Inexpressible:
            raise BindgenError(f"{where}: cannot evaluate #{word} {rest.strip()}") from None

    def _in_condition(self, text: str) -> str:
        """A token as an `#if` reads it: every number has 64 bits, and any name left is 0."""
        if is_character(text):
            number, type = character(text, self._platform)
            is_unsigned = not self._platform.char_is_signed if type == "char" else type != "int"
            return f"({number}{'u' * is_unsigned}ll)"
        if is_identifier(text):
            return "0ll"
        if not text[0].isdigit():
            return text
        number, _ = integer_literal(text)
        return f"{number}{'u' * ('u' in text.lower() or number >= 2**63)}ll"

    def _has(self, question: str, where: Position, operand: list[Token]) -> int:
        """Answers `__has_include` and its kin. A no is a guess: a real system may have more."""
        name = spell(operand)
        answer: int
        if question.startswith("__has_include"):
            answer = self._has_include(operand, onward=question.endswith("next"))
        elif question == "__has_c_attribute" or name.strip("_") in _STANDARD_ATTRIBUTES:
            answer = _STANDARD_ATTRIBUTES.get(name.strip("_"), 0)
        else:
            bare = name if question == "__has_builtin" else name.strip("_")
            answer = is_gccs_feature(bare, self._located.stand_ins)
        if not answer and where.file in self.texts:
            self.guessed.setdefault(f"{question}({name})", where)
        return answer

    def _has_include(self, name: list[Token], onward: bool) -> bool:
        if name and name[0].text in self.macros.defined:
            name = [each for token in name for each in self.macros.defined[token.text].body]
        wanted, here = spell(name), self._open[-1][0]
        return bool(self.find(wanted[1:-1], here, bracketed=wanted[:1] == "<", onward=onward))

    def _is_defined(self, name: list[Token]) -> bool:
        self.tested.add(spell(name))
        return spell(name) in self.macros.defined

    def _directive(self, word: str, tokens: list[Token], where: Position) -> None:
        if word in _IGNORED:
            return
        if not tokens and word in ("define", "undef", "include"):
            raise BindgenError(f"{where}: empty #{word}")
        self._flush()
        if word == "define":
            self.define(tokens)
        elif word == "undef":
            self.macros.defined.pop(tokens[0].text, None)
        elif word in ("include", "include_next", "import"):
            is_literal = tokens[0].text[0] in '<"'
            written = spell(tokens if is_literal else self.macros.expand(tokens))
            written = f'"{self._open[-1][0].name}"' if written == "__FILE__" else written
            wanted = re.split(r'[>"]', written[1:])[0]
            self.include(wanted, where, bracketed=written[:1] == "<", onward=word.endswith("next"))
        elif word == "pragma":
            self._pragma(spell(tokens), where)
            self.tokens += tokenize(f'_Pragma("{quote(spell(tokens))}")', where)
        elif word == "line" or word.isdigit():
            number = word if word.isdigit() else spell(self.macros.expand(tokens)[:1])
            if not number.isdecimal():
                raise BindgenError(f"{where}: #line needs a number")
            self.macros.line_shift = int(number) - where.line - 1
        else:
            raise BindgenError(f"{where}: #{word} {spell(tokens)}")

    def _pragma(self, text: str, where: Position) -> None:
        """Obeys the pragmas that are meant for the preprocessor."""
        defined = self.macros.defined
        if text.strip() == "once":
            self._once.add(where.file)
        elif stacking := _MACRO_STACK.match(text):
            verb, name = stacking.groups()
            stack = self._pushed.setdefault(name, [])
            if verb == "push":
                stack.append(defined.get(name))
            elif stack:
                defined.pop(name, None)
                defined.update({name: macro} if (macro := stack.pop()) else {})
        elif "_WIN32" in defined and re.match(r"\s*pack\b", text):
            for name in defined.keys() & re.findall(r"\w+", text):
                raise BindgenError(f"{where}: MSVC expands {name} in #pragma pack; gcc does not")

    def define_all(self, defines: Sequence[str]) -> None:
        for name, equals, value in (each.partition("=") for each in defines):
            self.define(tokenize(f"{name} {value if equals else 1}", COMMAND_LINE))

    def define(self, tokens: list[Token]) -> None:
        macro = read_definition(tokens)
        self.macros.defined[macro.name] = macro

    def include(
        self, wanted: str, where: Position | None, *, bracketed: bool = True, onward: bool = False
    ) -> None:
        self._files_read += 1
        if len(self._open) > MAX_INCLUDE_DEPTH or self._files_read > _MAX_INCLUDES:
            limits = f"{MAX_INCLUDE_DEPTH} deep, or more than {_MAX_INCLUDES:,} in all"
            raise BindgenError(f"{where}: includes are nested more than {limits}")
        here = self._open[-1][0] if self._open else None
        found = self.find(wanted, here, bracketed=bracketed, onward=onward)
        if found is None:
            raise BindgenError(f"{where}: cannot find {wanted}. Add its folder with --include")
        if where:
            self.includes.setdefault(where.file, set()).add(found[1])
            self.has_system_headers |= found[1].startswith(STAND_IN_PREFIX)
        self.read(*found)
        for part in parts_of(wanted, found[0].parent) if found[1] == _POSIX else ():
            self.read(found[0].parent / part, STAND_IN_PREFIX + part)

    def find(
        self, wanted: str, here: Path | None, *, bracketed: bool = True, onward: bool = False
    ) -> tuple[Path, str] | None:
        """A file and its name. Stand-ins come first, so that every machine gives one output."""

        def real(folders: Sequence[Path]) -> tuple[Path, str] | None:
            for path in (folder / wanted for folder in folders):
                if path.is_file() and not (onward and any(path.samefile(p) for p, _ in self._open)):
                    return path, self.name_of(path)
            return None

        on_windows = "_WIN32" in self.macros.defined
        if on_windows and is_lacking_on_windows(wanted, self._located.stand_ins):
            return None
        beside = [here.parent] if here else []
        # A library's own "time.h" is not the system's. A toolkit's crt/ counts as the system's.
        return (
            real([] if bracketed or wanted.startswith("crt/") else beside)
            or _stand_in(wanted, self._located.stand_ins)
            or real([*self._folders, *beside])
            or _stand_in(wanted, self._located.last_resorts)
        )

    def name_of(self, path: Path) -> str:
        """A name that is the same on every machine, and short."""
        path = path.parent.resolve() / path.name
        names = [path.relative_to(each) for each in self._folders if path.is_relative_to(each)]
        shortest = min(names, key=lambda name: len(name.parts), default=Path(*path.parts[-2:]))
        name, real = shortest.as_posix(), path.resolve()
        for count in range(len(shortest.parts) + 1, len(path.parts) + 1):
            if self._named.setdefault(name, real) == real:
                break
            name = Path(*path.parts[-count:]).as_posix()  # another file has the shorter name
        return name


def _stand_in(wanted: str, folders: Sequence[Path]) -> tuple[Path, str] | None:
    found = stand_in_for(wanted, folders)
    return found and (found[0], STAND_IN_PREFIX + found[1])

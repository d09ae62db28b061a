"""What a header's macros stand for: constants, other names, types and initializers."""

from collections.abc import Iterator
from dataclasses import replace

from pycparser import c_ast

from ..errors import BindgenError, Inexpressible
from ..model.declarations import CHAR, Alias, Array, Constant, Header, Omission, Position, Typedef
from .dialect import bracketed
from .expressions import Value
from .literals import with_plain_literals
from .macros import MAX_TOKENS, TOO_LONG, Macro, TooLong
from .preprocess import COMMAND_LINE, Source
from .syntax import parse_fragment
from .tokens import Token
from .types import TypeReader

MAX_TOKENS_IN_ALL = 500_000
_VARYING = {
    *("__LINE__", "__FILE__", "__FILE_NAME__", "__BASE_FILE__", "__COUNTER__", "__INCLUDE_LEVEL__"),
    *("__DATE__", "__TIME__", "__TIMESTAMP__", "__VERSION__", "__GLIBC_MINOR__"),
    *("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"),
}
_DECORATIONS = {"__attribute__", "_Pragma", "extern", "static", "inline", "const", "restrict"}


def constant(name: str, value: Value, where: Position, header: Header) -> Constant:
    array = header.resolve(value.type)
    if isinstance(value.number, int) and not -(2**63) <= value.number < 2**64:
        raise Inexpressible("it needs more than 64 bits")
    if not isinstance(value.number, dict):
        handle = value.type if header.handle_tag(value.type) else None
        if handle and isinstance(value.number, bytes):
            raise Inexpressible("it is the address of a text")
        return Constant(name, value.number, handle, position=where)
    if isinstance(array, Array) and header.resolve(array.element) == CHAR and array.length < 2**20:
        data = bytes(value.number.get(index, 0) % 256 for index in range(array.length))
        return Constant(name, data.rstrip(b"\0"), position=where)
    return Constant(name, value.number, value.type, position=where)


class MacroReader:
    """Turns macros into constants and aliases.

    A macro that is one number, or one bracketed expression, is not expanded again where another
    uses it: its value is reused, so a chain of macros takes linear time.
    """

    def __init__(self, source: Source, reader: TypeReader) -> None:
        self._source, self._reader, self._header = source, reader, reader.header
        self._declared = {*self._header.declarations, *self._header.enumerators()}
        aliases = (each for each in self._header.declarations.values() if isinstance(each, Alias))
        self._called = {alias.target for alias in aliases}  # what inline functions call
        self._sizes: dict[str, int] = {}  # each constant's tokens, had it been expanded
        self._macros = source.macros_with_values()
        self._before_macros = dict(self._header.declarations)
        self._too_long: set[str] = set()
        self._spent = 0

    def read_all(self) -> None:
        for macro in self._after_what_they_use():
            tokens = self._expansion(macro)
            if macro.name in self._too_long:
                omission = Omission(macro.name, macro.position, f"it {TOO_LONG}", fatal=True)
                self._header.omissions.append(omission)
                continue
            try:
                self._read(macro, tokens)
            except Inexpressible as reason:
                texts = [
                    token.text for token in (tokens if macro.parameters is None else macro.body)
                ]
                minor = not texts or texts[0] in _DECORATIONS
                omission = Omission(macro.name, macro.position, str(reason))
                valueless = minor or macro.parameters is not None
                if macro.name in self._macros and macro.name in self._declared:
                    self._reader.hidden.add(macro.name)
                self._header.omissions.append(replace(omission, minor=minor, valueless=valueless))

    def _after_what_they_use(self) -> Iterator[Macro]:
        """The macros in the header's order, except that each follows those that it uses."""
        defined = self._source.macros.defined
        seen: set[str] = set()
        pending = [(name, False) for name in reversed(defined)]
        while pending:
            name, ready = pending.pop()
            if ready and defined[name].position.file in self._source.texts:
                yield defined[name]
            elif name in defined and name not in seen:
                seen.add(name)
                pending += [(name, True), *((each.text, False) for each in defined[name].body)]

    def _expansion(self, macro: Macro) -> list[Token]:
        macros = self._source.macros
        tokens: list[Token] = []
        if macro.parameters is not None:
            return tokens
        try:
            if self._too_long.intersection(token.text for token in macro.body):
                raise TooLong
            tokens = macros.expand([Token(macro.name, macro.position)], kept=self._sizes)
        except TooLong:
            self._too_long.add(macro.name)
            return tokens
        except BindgenError:  # gcc reports a macro that cannot be expanded only where it is used
            return macro.body
        if self._size(tokens) > MAX_TOKENS:
            self._too_long.add(macro.name)
        self._spent += macros.spent
        if self._spent > MAX_TOKENS_IN_ALL:
            raise BindgenError(
                f"{macro.position}: the macros up to {macro.name} expand to more than "
                f"{MAX_TOKENS_IN_ALL:,} tokens in all, which is the limit"
            )
        return tokens

    def _size(self, tokens: list[Token]) -> int:
        return sum(self._sizes.get(token.text, 1) for token in tokens)

    def _read(self, macro: Macro, tokens: list[Token]) -> None:
        name, where, reader = macro.name, macro.position, self._reader
        if macro.parameters is not None:
            raise Inexpressible("it is a macro with arguments")
        if not tokens:
            raise Inexpressible("it is a macro without a value")
        plain = with_plain_literals(tokens, self._header.platform)
        text = " ".join("bool" if token.text == "_Bool" else token.text for token in plain)
        target = text.lstrip("( ").rstrip(") ") if text.count("(") == text.count(")") else text
        if target == name and name in self._declared:
            return
        if name in self._declared and (name in reader.type_names or name in self._called):
            raise Inexpressible("it is a macro that hides a declaration, which keeps the name")
        self._refuse_what_varies()
        if target in self._declared and target not in self._sizes:
            if self._header.declarations.get(target) is not self._before_macros.get(target):
                raise Inexpressible(f"it names {target}, which a macro hides")
            reader.declare(Alias(name, target, position=where))
            return
        if text[0] == "{" and text[-1] == "}":
            self._header.initializers[name] = self._numbers(text[1:-1].rstrip(" ,"))
            raise Inexpressible("it is an initializer")
        node = parse_fragment(text, reader.type_names)
        if isinstance(node, c_ast.Typename):
            reader.declare(Typedef(name, reader.read(node), position=where))
            return
        value = reader.constants.evaluate(node)
        reader.declare(constant(name, value, where, self._header))
        is_whole = len(bracketed(tokens[0], iter(tokens[1:]))) == len(tokens)
        # Reuse neither a string, which joins adjacent ones, nor a name that is also declared.
        if is_whole and not isinstance(value.number, bytes) and name not in self._declared:
            reader.constants.known[name], self._sizes[name] = value, self._size(tokens)

    def _refuse_what_varies(self) -> None:
        """Refuses the macro that was just expanded if its value depends on the compiler."""
        macros = self._source.macros
        varying = macros.met & _VARYING
        if macros.has_quoted:  # `#` shows a macro's spelling, which our stand-ins do not match
            places = ((name, macros.defined[name].position) for name in macros.met)
            varying |= {
                name
                for name, where in places
                if where.file not in self._source.texts and where != COMMAND_LINE
            }
        if varying:
            raise Inexpressible(f"it depends on {min(varying)}")

    def _numbers(self, text: str) -> tuple[int | float, ...]:
        node = parse_fragment(text, self._reader.type_names)
        items = node.exprs if isinstance(node, c_ast.ExprList) else [node]
        return tuple(self._reader.constants.evaluate(item).number for item in items)

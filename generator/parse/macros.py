"""Defining and expanding macros, in time that is linear in the expansion."""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass

from ..errors import BindgenError
from ..model.declarations import Position
from .tokens import Token, is_identifier, spell, tokenize

MAX_TOKENS = 100_000  # the most tokens that expanding one macro may handle
TOO_LONG = f"expands to more than {MAX_TOKENS:,} tokens, which is the limit"
Operator = Callable[[list[Token]], int]  # such as `defined`, in a condition
# What is still to be read, last first. A bare name marks the end of that macro's expansion.
_Pending = list[Token | str]


class TooLong(BindgenError):
    pass


@dataclass(frozen=True)
class Macro:
    name: str
    position: Position
    parameters: tuple[str, ...] | None  # None if it takes no arguments
    variadic: bool
    body: list[Token]


def read_definition(tokens: list[Token]) -> Macro:
    name, *rest = tokens
    if not is_identifier(name.text):
        raise BindgenError(f"{name.position}: {name.text} cannot be the name of a macro")
    if not rest or rest[0].text != "(" or rest[0].spaced:
        return Macro(name.text, name.position, None, False, rest)
    texts = [token.text for token in rest]
    if ")" not in texts:
        raise BindgenError(f"{name.position}: the parameters of {name.text} do not end")
    end = texts.index(")")
    listed = "".join(texts[1:end])
    names = [each.removesuffix("...") or "__VA_ARGS__" for each in listed.split(",") if each]
    return Macro(name.text, name.position, tuple(names), listed.endswith("..."), rest[end + 1 :])


def pragma_in(literal: str) -> str:
    """What `_Pragma` makes of its operand."""
    return re.sub(r'\\(["\\])', r"\1", literal.partition('"')[2][:-1])


class Macros:
    def __init__(self) -> None:
        self.defined: dict[str, Macro] = {}
        self._active: set[str] = set()
        self._use: Token | None = None  # the outermost macro that is being expanded
        self.spent = 0  # the tokens that its expansion has handled so far
        self.met: set[str] = set()  # the macros that its expansion has used
        self.has_quoted = False  # whether it made a text with `#`
        self.line_shift = 0  # what `#line` has added to the numbers of the lines being read
        self.on_pragma: Callable[[str, Position], None] | None = None
        self._counter = 0

    def expand(
        self,
        tokens: list[Token],
        kept: Container[str] = (),
        operators: dict[str, Operator] | None = None,
    ) -> list[Token]:
        """Macros in `kept` stay as names, unless they are an argument of another."""
        self._active.clear()
        return self._expand(tokens, kept, operators or {}, outermost=True)

    def _expand(
        self,
        tokens: list[Token],
        kept: Container[str],
        operators: dict[str, Operator],
        outermost: bool = False,
    ) -> list[Token]:
        output: list[Token] = []
        pending: _Pending = [*reversed(tokens)]
        while pending:
            token = pending.pop()
            if isinstance(token, str):
                self._active.remove(token)
            elif token.text in operators:
                operand = self._operand(token, pending)
                output.append(token._replace(text=str(int(operators[token.text](operand)))))
            elif token.text not in self.defined or token.final or token.text in kept:
                output.append(token)
                # A pragma may change what the very next token expands to.
                if token.text == ")" and outermost and self.on_pragma and _ends_pragma(output):
                    self.on_pragma(pragma_in(output[-2].text), token.position)
            elif token.text in self._active:
                output.append(token._replace(final=True))
            elif self.defined[token.text].parameters is None or _opens_next(pending):
                if outermost and not self._active:
                    self._use, self.spent, self.met, self.has_quoted = token, 0, set(), False
                self.met.add(token.text)
                body = self._replacement(token, pending, operators)
                self._active.add(token.text)
                pending += [token.text, *reversed(body)]
            else:
                output.append(token)
        return output

    def _operand(self, operator: Token, pending: _Pending) -> list[Token]:
        if _opens_next(pending):
            return self._arguments(operator, pending, 1)[0]
        name = pending.pop() if pending else ""
        if isinstance(name, str):
            raise BindgenError(f"{operator.position}: {operator.text} needs a name")
        return [name]

    def _arguments(self, use: Token, pending: _Pending, most: int) -> list[list[Token]]:
        """Reads a macro's arguments. Past `most` of them, commas are part of the last."""
        arguments: list[list[Token]] = []
        depth = 0
        while pending:
            token = pending.pop()
            if isinstance(token, str):
                self._active.remove(token)
                continue
            depth += (token.text == "(") - (token.text == ")")
            if not depth:
                return arguments
            if not arguments or (depth == 1 and token.text == "," and len(arguments) < most):
                arguments.append([])
            else:
                in_progress = token.text in self._active
                arguments[-1].append(token._replace(final=True) if in_progress else token)
        raise BindgenError(f"{use.position}: the arguments of {use.text} do not end")

    def _replacement(
        self, use: Token, pending: _Pending, operators: dict[str, Operator]
    ) -> list[Token]:
        macro, given = self.defined[use.text], {}
        if macro.parameters is not None:
            count = len(macro.parameters)
            arguments = self._arguments(use, pending, count if macro.variadic else count + 1)
            arguments += [[]] * (macro.variadic and len(arguments) == count - 1)
            if len(arguments) != count and (count or arguments != [[]]):
                raise BindgenError(f"{use.position}: {use.text} takes {count} arguments")
            given = dict(zip(macro.parameters, arguments, strict=False))
            self._spend(sum(map(len, arguments)))
        body = self._built_in(use) or self._substituted(macro, given, operators)
        return [
            Token(each.text, use.position, each.spaced if index else use.spaced, each.final)
            for index, each in enumerate(body)
        ]

    def _spend(self, tokens: int) -> None:
        self.spent += tokens
        if self.spent > MAX_TOKENS and self._use:
            raise TooLong(f"{self._use.position}: {self._use.text} {TOO_LONG}")

    def _built_in(self, use: Token) -> list[Token]:
        match use.text:
            case "__LINE__":
                return tokenize(str(use.position.line + self.line_shift), use.position)
            case "__COUNTER__":
                self._counter += 1
                return tokenize(str(self._counter - 1), use.position)
        return []

    def _substituted(
        self, macro: Macro, given: dict[str, list[Token]], operators: dict[str, Operator]
    ) -> list[Token]:
        rest = macro.parameters[-1] if macro.parameters and macro.variadic else ""
        body = _with_optional_parts(macro.body, bool(given[rest])) if rest else macro.body
        texts = ["", *(token.text for token in body), ""]
        expanded: dict[str, list[Token]] = {}
        output: list[Token] = []
        has_left = False  # whether a `##` here has anything to paste onto
        for index, (token, before, after) in enumerate(zip(body, texts, texts[2:], strict=False)):
            if token.text == "##" or (token.text == "#" and after in given):
                continue
            if token.text not in given:
                piece = [token]
            elif before == "#":
                piece = [token._replace(text=_stringified(given[token.text]))]
                self.has_quoted = True
                token, before = body[index - 1], texts[index - 1]  # as in `L ## #name`
            elif "##" in (before, after):
                piece = given[token.text]
            else:
                if token.text not in expanded:
                    expanded[token.text] = self._expand(given[token.text], (), operators)
                piece = expanded[token.text]
            self._spend(len(piece) or 1)
            if before != "##" or not has_left:
                output += [piece[0]._replace(spaced=token.spaced), *piece[1:]] if piece else []
                has_left = bool(piece)
            elif token.text == rest and output[-1].text == ",":  # gcc's `, ## __VA_ARGS__`
                output[-1:] = [output[-1], *piece] if piece else []
            elif piece:
                self._spend(len(output[-1].text) // 64)  # charged by length: `##` can double a name
                pasted = output[-1]._replace(text=output[-1].text + piece[0].text, final=False)
                output[-1:] = [pasted, *piece[1:]]
        return output


def _opens_next(pending: _Pending) -> bool:
    following = (token for token in reversed(pending) if not isinstance(token, str))
    return getattr(next(following, None), "text", "") == "("


def _ends_pragma(output: list[Token]) -> bool:
    return len(output) >= 4 and output[-4].text == "_Pragma"


def _stringified(tokens: list[Token]) -> str:
    """The text that `#` makes. A backslash is doubled only inside a literal."""
    quoted = (each._replace(text=quote(each.text)) if each.text[1:] else each for each in tokens)
    return f'"{spell(list(quoted))}"'


def quote(text: str) -> str:
    return re.sub(r'["\\]', r"\\\g<0>", text)


def _with_optional_parts(body: list[Token], wanted: bool) -> list[Token]:
    """The body with the contents of each `__VA_OPT__(...)` if `wanted`, or else without them."""
    output, depth = [], 0
    tokens = iter(body)
    for token in tokens:
        if token.text == "__VA_OPT__":
            depth = int(bool(next(tokens, None)))
        elif not depth:
            output.append(token)
        else:
            depth += (token.text == "(") - (token.text == ")")
            output += [token] * (wanted and depth > 0)
    return output

"""The heads of functions, and the directives that go with them."""

from __future__ import annotations

from .._nodes.declaring import unchecked
from .._nodes.functions import Alias, CallPrototype, Function
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.kinds import LinkingDirective
from .._nodes.statements import Directive
from .expressions import natural
from .lexer import STRING, Lexer
from .variables import attribute_list, parameter_list

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Container

LINKING_DIRECTIVES = {directive.value: directive for directive in LinkingDirective}

# The most integers that each directive takes.
_KERNEL_TUNING = {
    Kind.BLOCKSARECLUSTERS: 0,
    Kind.EXPLICITCLUSTER: 0,
    Kind.LOCAL_MAXNREG: 1,
    Kind.MAXCLUSTERRANK: 1,
    Kind.MAXNCTAPERSM: 1,
    Kind.MAXNREG: 1,
    Kind.MAXNTID: 3,
    Kind.MAXSMEM: 1,
    Kind.MINNCTAPERSM: 1,
    Kind.MINPERCTAMEMORY: 1,
    Kind.REQNCTAPERCLUSTER: 3,
    Kind.REQNTID: 3,
}
_REGISTER_PRESERVING = {Kind.ABI_PRESERVE: 1, Kind.ABI_PRESERVE_CONTROL: 1}
_MOST_INTEGERS = {
    **_KERNEL_TUNING,
    **_REGISTER_PRESERVING,
    Kind.NORETURN: 0,
    Kind.METADATA_DOMAIN: 1,
}
_BEFORE_KERNEL_BODY = frozenset({*_KERNEL_TUNING, Kind.LANGUAGE, Kind.PRAGMA})
_BEFORE_FUNC_BODY = frozenset({Kind.LOCAL_MAXNREG, Kind.MAXSMEM, Kind.LANGUAGE})


def directive(lexer: Lexer) -> Directive:
    kind = Kind(lexer.take())
    values: list[int | str] = []
    if kind is Kind.PRAGMA:
        values += lexer.separated(Lexer.string)
        lexer.expect(";")
    elif kind is Kind.LANGUAGE:
        values += lexer.separated(_string_or_natural)
    elif most := _MOST_INTEGERS[kind]:
        values.append(natural(lexer))
        while len(values) < most and lexer.accept(","):
            values.append(natural(lexer))
    return unchecked(Directive)(kind, tuple(values))


def function_head(lexer: Lexer, link_directive: LinkingDirective | None) -> Function:
    """Everything up to the body or the semicolon."""
    if link_directive is LinkingDirective.COMMON:
        raise lexer.error("only a variable can be .common")
    if lexer.take() == ".entry":
        function = unchecked(Function)(
            lexer.name(), True, link_directive, None, [], parameter_list(lexer)
        )
        needs_body = _directives(lexer, _BEFORE_KERNEL_BODY)
    else:
        attribute = lexer.placed(attribute_list) if lexer.token == ".attribute" else None
        results = parameter_list(lexer)
        name = lexer.name()
        function = unchecked(Function)(
            name, False, link_directive, attribute, results, parameter_list(lexer)
        )
        function.directives = _calling_convention(lexer)
        needs_body = _directives(lexer, _BEFORE_FUNC_BODY)
    if needs_body and lexer.token != "{":
        raise lexer.unexpected("'{'")
    function.directives += needs_body
    return function


def call_prototype(lexer: Lexer, label: str) -> CallPrototype:
    lexer.expect(".callprototype")
    results = parameter_list(lexer)
    lexer.expect("_")
    prototype = unchecked(CallPrototype)(
        label, results, parameter_list(lexer), _calling_convention(lexer)
    )
    lexer.expect(";")
    return prototype


def alias(lexer: Lexer) -> Alias:
    lexer.expect(".alias")
    name = lexer.name()
    lexer.expect(",")
    aliasee = lexer.name()
    lexer.expect(";")
    return unchecked(Alias)(name, aliasee)


def _calling_convention(lexer: Lexer) -> list[Directive]:
    noreturn = [lexer.placed(directive)] if lexer.token == ".noreturn" else []
    return noreturn + _directives(lexer, _REGISTER_PRESERVING)


def _directives(lexer: Lexer, allowed: Container[str]) -> list[Directive]:
    found = []
    while lexer.token in allowed:
        found.append(lexer.placed(directive))
    return found


def _string_or_natural(lexer: Lexer) -> int | str:
    return lexer.string() if lexer.kind == STRING else natural(lexer)

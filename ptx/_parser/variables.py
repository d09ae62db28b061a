"""Declarations of variables and parameters."""

from __future__ import annotations

from .._layout import TYPE_SIZES
from .._nodes.declaring import unchecked
from .._nodes.kinds import FunctionDeclarationKind as Kind
from .._nodes.kinds import LinkingDirective
from .._nodes.statements import Directive
from .._nodes.variables import Attribute, AttributeList, Parameter, Pointee, Variable
from .expressions import natural
from .initializers import initializer
from .lexer import Lexer

STATE_SPACES = {
    kind.value: kind
    for kind in (Kind.CONST, Kind.GLOBAL, Kind.LOCAL, Kind.PARAM, Kind.REG, Kind.SHARED, Kind.TEX)
}
_MOST_QUALIFIERS = 16  # each name in a declaration gets a copy of them all
_BANKED = ".const["
_VECTORS = {".v2": 2, ".v4": 4}
_POINTEE_SPACES = frozenset(
    {".const", ".global", ".local", ".shared", ".texref", ".samplerref", ".surfref"}
)


def starts_variable(token: str) -> bool:
    return token in STATE_SPACES or token in (".align", ".attribute") or token.startswith(_BANKED)


def variables(lexer: Lexer, link_directive: LinkingDirective | None = None) -> list[Variable]:
    """One declaration, up to its semicolon: a node for each name in it."""
    position = lexer.position()
    space, qualifiers, vector, element_type = _storage_and_type(lexer)
    bank = int(space[len(_BANKED) : -1]) if space.startswith(_BANKED) else None
    kind = STATE_SPACES.get(space, Kind.CONST)
    found: list[Variable] = []
    while True:
        # ptxas takes a declaration that declares nothing.
        name = "" if lexer.token == ";" and not found else lexer.name()
        variable = unchecked(Variable)(kind, element_type, name, (), qualifiers, vector)
        variable.link_directive, variable.bank = link_directive, bank
        variable.line, variable.column = position
        if found:
            variable._join_previous()
        _shape_and_value(lexer, variable)
        found.append(variable)
        if not lexer.accept(","):
            lexer.expect(";")
            return found
        position = lexer.position()
        qualifiers = [qualifier.replace() for qualifier in qualifiers]


def parameter_list(lexer: Lexer) -> list[Parameter]:
    """Parameters in parentheses; none if no parenthesis opens here."""
    if not lexer.accept("(") or lexer.accept(")"):
        return []
    found = lexer.separated(lambda lexer: lexer.placed(_parameter))
    if not lexer.accept(")"):
        raise lexer.unexpected("',' or ')'")
    return found


def attribute_list(lexer: Lexer) -> AttributeList:
    lexer.expect(".attribute")
    lexer.expect("(")
    attributes = lexer.separated(_attribute)
    lexer.expect(")")
    return unchecked(AttributeList)(tuple(attributes))


def _attribute(lexer: Lexer) -> Attribute:
    name = lexer.expect_one_of((".managed", ".unified"), ".managed or .unified")
    if name == ".managed":
        return unchecked(Attribute)(name)
    lexer.expect("(")
    upper = natural(lexer)
    lexer.expect(",")
    lower = natural(lexer)
    lexer.expect(")")
    return unchecked(Attribute)(name, (upper, lower))


def _align(lexer: Lexer) -> Directive:
    lexer.expect(".align")
    return unchecked(Directive)(Kind.ALIGN, (natural(lexer),))


def _storage_and_type(lexer: Lexer) -> tuple[str, list[Directive | AttributeList], int, str]:
    """The state space and the qualifiers, which come in any order, then the vector and type."""
    space = None
    qualifiers: list[Directive | AttributeList] = []
    while True:
        if len(qualifiers) > _MOST_QUALIFIERS:
            raise lexer.error(f"more .align and .attribute than the limit of {_MOST_QUALIFIERS}")
        if lexer.token == ".align":
            qualifiers.append(lexer.placed(_align))
        elif lexer.token == ".attribute":
            qualifiers.append(lexer.placed(attribute_list))
        elif space is not None:
            break
        elif starts_variable(lexer.token):
            space = lexer.take()
        else:
            raise lexer.unexpected("a state space")
    vector = _VECTORS[lexer.take()] if lexer.token in _VECTORS else 1
    return space, qualifiers, vector, lexer.expect_one_of(TYPE_SIZES, "a type such as .b32")


def _shape_and_value(lexer: Lexer, variable: Variable) -> None:
    if lexer.accept("<"):
        variable.count = natural(lexer)
        lexer.expect(">")
        return
    dimensions: list[int | None] = []
    while lexer.token == "[":
        dimensions.append(_dimension(lexer, may_be_empty=not dimensions))
    variable.dimensions = tuple(dimensions)
    if lexer.accept("="):
        variable.initializer = initializer(lexer)


def _dimension(lexer: Lexer, *, may_be_empty: bool) -> int | None:
    lexer.expect("[")
    length = None if may_be_empty and lexer.token == "]" else natural(lexer)
    lexer.expect("]")
    return length


def _parameter(lexer: Lexer) -> Parameter:
    space, qualifiers, vector, element_type = _storage_and_type(lexer)
    if space not in (".param", ".reg"):
        raise lexer.error(f"a parameter lies in .param or .reg, not {space}")
    pointee = _pointee(lexer) if lexer.token in (".ptr", ".align") else None
    name = lexer.take() if lexer.token == "_" else lexer.name()
    dimensions = (_dimension(lexer, may_be_empty=True),) if lexer.token == "[" else ()
    kind = STATE_SPACES[space]
    return unchecked(Parameter)(kind, element_type, name, dimensions, qualifiers, vector, pointee)


def _pointee(lexer: Lexer) -> Pointee:
    explicit = lexer.accept(".ptr")
    has_space = explicit and (lexer.token in _POINTEE_SPACES or lexer.token.startswith(_BANKED))
    space = lexer.take() if has_space else None
    return unchecked(Pointee)(space, natural(lexer) if lexer.accept(".align") else None, explicit)

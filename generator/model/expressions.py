"""The expressions of a description. They become code, so only a few forms are let through."""

import ast
from collections.abc import Iterator
from dataclasses import fields

from .roles import Expression, Name, Role, Table

_FORMS = (
    *(ast.Name, ast.Load, ast.Call, ast.Attribute, ast.Subscript, ast.Tuple, ast.Compare),
    *(ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.cmpop, ast.boolop, ast.unaryop),
    *(ast.Add, ast.Sub, ast.Mult, ast.FloorDiv, ast.Mod, ast.IfExp),
)
SUPPORT_FUNCTIONS = frozenset({"items_spanned", "note_of"})  # the support code has these
BUILT_IN = frozenset({"len", "max", "abs", *SUPPORT_FUNCTIONS})


def parse_expression(text: str) -> ast.expr:
    """Raises ValueError for all but arithmetic, comparisons and calls, on names and integers."""
    try:
        tree = ast.parse(text.strip(), mode="eval").body
    except SyntaxError:
        raise ValueError(f"{text!r} is not an expression") from None
    if not all(map(_is_allowed, ast.walk(tree))):
        raise ValueError(f"{text!r} may hold only names, integers, arithmetic and calls")
    return tree


def _is_allowed(node: ast.AST) -> bool:
    match node:
        case ast.Constant(value):
            return isinstance(value, int)
        case ast.Call(callee):
            return isinstance(callee, ast.Name)
        case ast.Attribute(attr=name):
            return not name.startswith("_")
    return isinstance(node, _FORMS)


def names_in_expression(text: str) -> Iterator[str]:
    nodes = ast.walk(parse_expression(text)) if text else ()
    return (node.id for node in nodes if isinstance(node, ast.Name))


def partners(role: Role) -> set[str]:
    """The parameters that a role names outright."""
    return {getattr(role, each.name) for each in fields(role) if each.type is Name} - {""}


def spoken_of(role: Role) -> set[str]:
    """All that a role names: its partners, and the names in its expressions."""
    texts = (getattr(role, each.name) for each in fields(role) if each.type is Expression)
    tables = {getattr(role, each.name) for each in fields(role) if each.type is Table} - {""}
    return (partners(role) | tables).union(*map(names_in_expression, texts))

"""What each node's fields may hold. It is imported when a program first builds a node.

Only spelling is checked, so that a node prints as what it stands for. Whether the PTX makes
sense is ptxas's business. All that the parser makes must pass, since copies are checked too.
"""

from __future__ import annotations

import re
import reprlib
from collections.abc import Callable
from typing import Any

from .._layout import TYPE_SIZES
from . import debug, expressions, functions, module, operands, statements, variables
from .base import Node, Statement
from .kinds import FunctionDeclarationKind as Kind
from .kinds import LinkingDirective
from .rules import (
    Refused,
    Rule,
    flag,
    instance,
    keyword,
    omissible,
    optional,
    printing_as,
    several,
    string,
    word,
)
from .spelling import AFTER_DOT, FLOAT_LITERAL, IDENTIFIER, INTEGER_LITERAL, SELECTOR, UNRESERVED

_DOTTED = rf"\.{AFTER_DOT}"
_SHAPED_NAME = rf"({UNRESERVED})(?:<(\d+)>|((?:\[\d*\])+))"
_TYPES = "|".join(map(re.escape, TYPE_SIZES))
_SPACES = (Kind.CONST, Kind.GLOBAL, Kind.LOCAL, Kind.PARAM, Kind.REG, Kind.SHARED, Kind.TEX)


def _expression_text(brackets: str) -> str:
    """A pattern for an expression's text: no comment, and no operator missing or left over."""
    broken = r"(?s:.*)(?://|/\*|[\w$]\s+[%.]?[\w$])"
    return rf"(?!{broken})[-+*/%~!&|^<>=?:.$()\w\s{brackets}]*[\w$)\]}}.]\s*"


_SCALARS = (
    operands.Name,
    operands.Offset,
    operands.Sink,
    expressions.Number,
    expressions.Binary,
    expressions.Cast,
    expressions.Conditional,
    expressions.Group,
    expressions.Unary,
)
_COMPOUNDS = (
    operands.Address,
    operands.ArrayElement,
    operands.CallList,
    operands.CompositeAddress,
    operands.Pair,
    operands.Vector,
)
_INITIALIZERS = (operands.Aggregate, operands.Field, operands.Generic, operands.Mask)
_ANY_TEXT = _expression_text(r",\[\]{}")

_scalar = printing_as("a name, a number or an expression", _expression_text(","), *_SCALARS)
_operand = printing_as("an operand", _ANY_TEXT, *_SCALARS, *_COMPOUNDS)
_initializer = printing_as("an initial value", _ANY_TEXT, *_SCALARS, *_INITIALIZERS)
_name_node = printing_as("a Register or a Symbol", IDENTIFIER, operands.Name)
_name = word("a name, such as 'total' or '%r1'", UNRESERVED)
_section = word("a name with its dot, such as '.debug_info'", _DOTTED)
_type = word("a type with its dot, such as '.b32'", _TYPES)
_unsigned = printing_as("an integer that is not negative", INTEGER_LITERAL, usual=int)
_signed = printing_as("an integer", rf"[-+]?(?:{INTEGER_LITERAL})", usual=int)
_string = string("a str without a '\"', for which PTX has no escape", '[^"]*')
_modifier = string("a modifier with its dot, such as '.s32'", f"(?:{_DOTTED})*")
_modifier_tuple = several(_modifier, tuple)
_statement = instance(
    "a Statement (parse_statements makes them of text)",
    Statement,
    but_not=(variables.Parameter, variables.AttributeList),
)
_body = several(_statement, list)
_linkage = omissible(keyword(LinkingDirective))
_parameters = several(
    printing_as("a Parameter", r"\s*\.(?:param|reg)\s[^;]+", variables.Parameter), list
)
_attributes = printing_as("an AttributeList", r"\.attribute.*", variables.AttributeList)
_directive = printing_as("a Directive", rf"{_DOTTED}(?:\s[^;]*;?)?", statements.Directive)
_qualifier = printing_as("an .align Directive or an AttributeList", r"\.(?:align |attribute).+")


def _natural(value: Any) -> Any:
    return value if type(value) is int and value >= 0 else _unsigned(value)


def _integer(value: Any) -> Any:
    return value if type(value) is int else _signed(value)


def _unquoted(value: Any) -> Any:
    """The rule for a number in a place where a str would be printed in quotes."""
    if isinstance(value, str):
        raise Refused("an integer", value)
    return _natural(value)


def _vector(value: Any) -> Any:
    if value not in (0, 1, 2, 4):  # 0 and 1 both mean no vector
        raise Refused("1, 2 or 4", value, int)
    return value if value < 2 else _natural(value)


def _literal(value: Any) -> Any:
    return _string(value) if isinstance(value, str) else _natural(value)


def _modifiers(value: Any) -> Any:
    return _modifier(value) if isinstance(value, str) else _modifier_tuple(value)


def _real(value: Any) -> Any:
    if isinstance(value, bool) or not hasattr(value, "__float__"):
        raise Refused("a float", value)
    return value


_DECLARATION = {
    "kind": keyword(_SPACES),
    "type": _type,
    "dimensions": several(optional(_natural), tuple),
    "qualifiers": several(omissible(_qualifier), list),
    "vector": _vector,
}
_SIGNATURE = {
    "return_params": _parameters,
    "parameters": _parameters,
    "directives": several(omissible(_directive), list),
}
_NAME = {
    "name": word("a name, such as '%r1'", rf"{IDENTIFIER}(?:{SELECTOR})?|{_DOTTED}|_"),
    "selector": omissible(string("a selector with its dot, such as '.x'", SELECTOR)),
}
_LOC = {
    "file": _natural,
    "source_line": _natural,
    "source_column": _natural,
    "function_name": omissible(_scalar),
    "inlined_at": optional(several(_natural, tuple, length=3)),
}
_DATA = {
    "type": word("a type with its dot, such as '.b8'", rf"{_TYPES}|\.byte|\.4byte|\.quad"),
    "values": several(_scalar, tuple, may_be_empty=False),
}

_RULES: dict[type[Node], dict[str, Rule]] = {
    module.Module: {"body": _body},
    module.Version: {"major": _natural, "minor": _natural},
    module.Target: {
        "name": word("a name, such as 'sm_90'", rf"{IDENTIFIER}(?:, ?{IDENTIFIER})*"),
        "options": several(_name, tuple),
    },
    module.AddressSize: {"bits": _natural},
    functions.Function: {
        **_SIGNATURE,
        "name": _name,
        "entry": flag,
        "link_directive": _linkage,
        "attribute": omissible(_attributes),
        "body": optional(_body),
        "parameters_in_body": flag,
    },
    functions.CallPrototype: {**_SIGNATURE, "label": _name},
    functions.Alias: {"name": _name, "aliasee": _name},
    variables.Parameter: {
        **_DECLARATION,
        "kind": keyword((Kind.PARAM, Kind.REG)),
        "name": word("a name, or '_'", rf"{UNRESERVED}(?:\[\d*\])?|_"),
        "pointee": omissible(printing_as("a Pointee", r"\.(?:ptr|align).*", variables.Pointee)),
    },
    variables.Variable: {
        **_DECLARATION,
        "name": word("a name, such as 'total' or '%r'", f"{UNRESERVED}|{_SHAPED_NAME}|"),
        "count": optional(_natural),
        "initializer": optional(_initializer),
        "link_directive": _linkage,
        "bank": optional(_natural),
    },
    variables.Attribute: {
        "name": word("a word with its dot, such as '.managed'", _DOTTED),
        "arguments": several(_natural, tuple),
    },
    variables.AttributeList: {
        "attributes": several(
            printing_as("an Attribute", rf"{_DOTTED}(?:\(.*\))?"), tuple, may_be_empty=False
        )
    },
    variables.Pointee: {
        "space": omissible(word("a state space, such as '.global'", _DOTTED)),
        "align": optional(_natural),
        "explicit": flag,
    },
    statements.Instruction: {
        "opcode": string("an opcode, such as 'add'", f"{UNRESERVED}(?:{_DOTTED})*"),
        "modifiers": _modifiers,
        "operands": several(_operand, list),
        "guard": omissible(printing_as("a Guard", f"@!?{IDENTIFIER}", operands.Guard)),
    },
    statements.Label: {"name": _name},
    statements.Block: {"body": _body},
    statements.Directive: {
        "kind": keyword(Kind, word("a directive with its dot, such as '.maxntid'", _DOTTED)),
        "values": several(_literal, tuple),
    },
    statements.TargetList: {
        "kind": keyword((Kind.BRANCH_TARGETS, Kind.CALL_TARGETS)),
        "label": _name,
        "targets": several(printing_as("a Symbol or a Range", rf"{IDENTIFIER}(?:<\d+>)?"), list),
    },
    operands.Name: _NAME,
    operands.Register: _NAME,
    operands.Symbol: _NAME,
    operands.Guard: {"predicate": printing_as("a Register", f"!?{IDENTIFIER}"), "negated": flag},
    operands.Offset: {"base": _scalar, "offset": _scalar},
    operands.Address: {"base": optional(_scalar), "offset": optional(_scalar), "unified": flag},
    operands.CompositeAddress: {"elements": several(_operand, tuple, may_be_empty=False)},
    operands.ArrayElement: {"array": _name_node, "index": _scalar, "unified": flag},
    operands.Vector: {"elements": several(_scalar, tuple, may_be_empty=False)},
    operands.Pair: {"first": _operand, "second": _scalar},
    operands.CallList: {"elements": several(_scalar, tuple)},
    operands.Aggregate: {"elements": several(_initializer, tuple)},
    operands.Generic: {"symbol": _name_node},
    operands.Mask: {"mask": _integer, "operand": _scalar},
    operands.Field: {"name": _name, "value": _scalar},
    operands.Range: {"prefix": _name, "count": _natural},
    operands.Tagged: {"tag": omissible(word("a tag, such as '.b32'", _DOTTED)), "value": _literal},
    expressions.Integer: {
        "value": optional(_integer),
        "spelling": omissible(string("an integer's text", rf"[-+]?(?:{INTEGER_LITERAL})")),
    },
    expressions.Float: {
        "value": optional(_real),
        "spelling": omissible(string("a float's text", rf"[-+]?(?:{FLOAT_LITERAL}|\d+)")),
    },
    expressions.Group: {"inner": _scalar},
    expressions.Unary: {"operator": string("one of + - ! ~", "[-+!~]"), "operand": _scalar},
    expressions.Cast: {"type": _type, "operand": _scalar},
    expressions.Binary: {
        "operator": string("an operator", "|".join(map(re.escape, expressions.BINARY_PRECEDENCE))),
        "left": _scalar,
        "right": _scalar,
    },
    expressions.Conditional: {"condition": _scalar, "if_true": _scalar, "if_false": _scalar},
    debug.File: {
        "index": _natural,
        "path": _string,
        "timestamp": optional(_unquoted),
        "size": optional(_unquoted),
    },
    debug.Loc: _LOC,
    debug.IntermediateLoc: _LOC,
    debug.Section: {"name": _section, "body": _body},
    debug.Data: _DATA,
    debug.DwarfData: _DATA,
    debug.DwarfSection: {"name": _section, "flags": _string},
    debug.Container: {
        "kind": keyword((Kind.METADATA_SECTION, Kind.INTERMEDIATE_SOURCE_SECTION)),
        "body": _body,
    },
    debug.Metadata: {
        "index": _natural,
        "name": _string,
        "values": several(
            printing_as("a Tagged", rf'"[^"]*"|{_DOTTED} \w+', operands.Tagged),
            tuple,
            may_be_empty=False,
        ),
    },
    debug.CodeBlock: {
        "ir_name": _string,
        "file": _natural,
        "source": string(
            "whole lines, none of them .source_end", r"(?:(?![ \t]*\.source_end[ \t]*\n).*\n)*"
        ),
    },
}


def _declaration(node: Any) -> str | None:
    if shaped := re.fullmatch(_SHAPED_NAME, node.name):  # "%r<4>" or "tile[32]"
        node.name, count, lengths = shaped.groups()
        if count:
            node.count = int(count)
        lengths = re.findall(r"\[(\d*)\]", lengths or "")
        node.dimensions = (*(int(n) if n else None for n in lengths), *node.dimensions)
    if not isinstance(node, variables.Variable):
        return None
    if node.count is not None and node.dimensions:
        return "cannot have both a count and dimensions"
    if node.bank is not None and node.kind is not Kind.CONST:
        return "has a bank only in .const"
    return None


def _directive_values(node: statements.Directive) -> str | None:
    strings = sum(isinstance(value, str) for value in node.values)
    if node.kind is Kind.PRAGMA:
        return "of .pragma takes only strings" if strings < len(node.values) else None
    takes_strings = node.kind is Kind.LANGUAGE or not isinstance(node.kind, Kind)
    return f"of {node.kind} takes no string" if strings and not takes_strings else None


def _number(node: Any) -> str | None:
    return "needs a value" if node.value is None and not node.spelling else None


def _address(node: operands.Address) -> str | None:
    return "needs a base or an offset" if node.base is None and node.offset is None else None


def _function(node: functions.Function) -> str | None:
    return "that is a kernel has no return_params" if node.entry and node.return_params else None


def _loc(node: debug.Loc) -> str | None:
    is_nameless = node.inlined_at is not None and not node.function_name
    return "with inlined_at needs a function_name" if is_nameless else None


# Checks across a node's fields. Each returns what is wrong, or None.
_RULES_OF_THE_WHOLE: dict[type[Node], Callable[[Any], str | None]] = {
    variables.Parameter: _declaration,
    variables.Variable: _declaration,
    statements.Directive: _directive_values,
    expressions.Integer: _number,
    expressions.Float: _number,
    operands.Address: _address,
    functions.Function: _function,
    debug.Loc: _loc,
}


def check(node: Node) -> None:
    """Check a new node's fields. A program's own subclass is skipped, as it prints its own way."""
    cls = type(node)
    for field, rule in _RULES.get(cls, {}).items():
        given = getattr(node, field)
        try:
            value = rule(given)
        except Refused as refused:
            found = reprlib.repr(refused.value)
            message = f"{cls.__name__}.{field}: expected {refused.wanted}, not {found}"
            raise refused.error(message) from None
        if value is not given:
            object.__setattr__(node, field, value)
    if cls in _RULES_OF_THE_WHOLE and (fault := _RULES_OF_THE_WHOLE[cls](node)):
        raise ValueError(f"{cls.__name__} {fault}")

"""From TOML's tables to the dataclasses of a description. A mistake is a ValueError."""

import re
from collections.abc import Mapping
from dataclasses import MISSING, fields, is_dataclass
from types import UnionType
from typing import Any, Literal, TypeVar, get_args, get_origin

from ..model.expressions import parse_expression
from ..model.roles import Expression, Role, Supplied

_T = TypeVar("_T")
_ROLES = {
    re.sub(r"\B([A-Z])", r"_\1", kind.__name__).lower(): kind
    for kind in Role.__subclasses__()
    if kind is not Supplied
}
_WORDS = {str: "a text", int: "an integer", bool: "true or false", dict: "a table", list: "a list"}


def decode(kind: type[_T], data: Any, where: str = "", **given: object) -> _T:
    """`given` are fields that the file may not set."""
    known = {each.name: each for each in fields(kind) if each.name not in given}  # type: ignore[arg-type]
    for key in _require(data, dict, where):
        if key not in known:
            raise ValueError(f"{_inside(where, key)} is unknown; there are {', '.join(known)}")
    for key, each in known.items():
        if key not in data and each.default is MISSING and each.default_factory is MISSING:
            raise ValueError(f"{_inside(where, key)} is missing")
    values = {key: _value(known[key].type, data[key], _inside(where, key)) for key in data}
    return kind(**values, **given)


def _inside(where: str, key: str) -> str:
    return f"{where}.{key}" if where else key


def _require(value: Any, kind: type, where: str) -> Any:
    if type(value) is not kind:
        raise ValueError(f"{where} must be {_WORDS[kind]}")
    return value


def _value(kind: Any, value: Any, where: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Role:
        return _role(value, where)
    if kind is Expression:
        return _expression(value, where)
    if isinstance(kind, type) and is_dataclass(kind):
        return decode(kind, value, where)
    if origin is tuple:
        return tuple(_value(arguments[0], item, where) for item in _require(value, list, where))
    if origin is Mapping:
        items = _require(value, dict, where).items()
        return {key: _value(arguments[1], item, _inside(where, key)) for key, item in items}
    if origin is UnionType:
        return value if type(value) in arguments else _value(arguments[-1], value, where)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{where} must be one of {', '.join(map(repr, arguments))}")
        return value
    return _require(value, getattr(kind, "__supertype__", kind), where)


def _role(value: Any, where: str) -> Role:
    options = dict(value) if isinstance(value, dict) else {"is": value}
    name = options.pop("is", None)
    if not isinstance(name, str) or name not in _ROLES:
        raise ValueError(f"{where} must be one of the roles {', '.join(_ROLES)}")
    return decode(_ROLES[name], options, where)


def _expression(value: Any, where: str) -> str:
    text = str(value) if isinstance(value, int) else _require(value, str, where)
    try:
        parse_expression(text)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    return text

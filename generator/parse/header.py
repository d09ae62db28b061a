"""A header's top-level declarations and macros."""

from typing import Any

from pycparser import c_ast

from ..errors import Inexpressible
from ..layout import layout
from ..model import (
    Alias,
    Constant,
    Function,
    Header,
    Named,
    Platform,
    Pointer,
    Position,
    Signature,
    Typedef,
)
from ..primitives import PRIMITIVES
from .expressions import Value
from .extensions import standard_c
from .preprocess import STAND_IN_PREFIX, Macro, Source
from .syntax import declarator_attributes, parse_fragment, parse_unit, position, prototype
from .types import TAGGED, TypeReader, specifier


def parse_header(source: Source, platform: Platform) -> Header:
    unit = parse_unit(standard_c(source.tokens), next(iter(source.texts)))
    header = Header(platform)
    reader = TypeReader(header, unit)
    for node in unit.ext:
        if isinstance(node, c_ast.FuncDef):
            with reader.declaring(node.decl.name, position(node.decl), fatal=False):
                _inline_function(node, reader)
        elif isinstance(node, c_ast.Typedef):
            with reader.declaring(node.name, position(node)):
                _typedef(node, reader)
        elif isinstance(node, c_ast.Decl):
            exported = "static" not in node.storage
            with reader.declaring(node.name or "", position(node), fatal=exported):
                _declaration(node, reader)
    declared = {*header.declarations, *header.enumerators()}
    for macro in source.macros:
        with reader.declaring(macro.name, macro.position, fatal=False):
            _macro(macro, declared, reader)
    return header


def _typedef(node: Any, reader: TypeReader) -> None:
    if node.name in PRIMITIVES and node.coord.file.startswith(STAND_IN_PREFIX):
        return
    direct = isinstance(specifier(node), TAGGED)
    type = reader.read(node, node.name if direct else f"_{node.name}_target")
    attributes = declarator_attributes(node)
    if "aligned" in dict(attributes) and (
        reader.alignment(attributes) != layout(type, reader.header).align
    ):
        raise Inexpressible("ctypes cannot give a typedef an alignment of its own")
    if reader.is_const(node.type):
        reader.const_typedefs.add(node.name)
    if type != Named(node.name):
        deprecated = "deprecated" in dict(attributes)
        reader.declare(Typedef(node.name, type, position=position(node), deprecated=deprecated))


def _declaration(node: Any, reader: TypeReader) -> None:
    type = reader.read(node)
    signature = reader.header.resolve(type)
    if not node.name:
        return
    if isinstance(signature, Signature):
        if "static" not in node.storage:
            deprecated = "deprecated" in dict(declarator_attributes(node))
            text, where = prototype(node), position(node)
            reader.declare(
                Function(node.name, signature, text, position=where, deprecated=deprecated)
            )
    elif node.init is not None and reader.is_const(node.type):
        value = reader.constants.convert(reader.constants.evaluate(node.init).number, type)
        reader.constants.known[node.name] = value
        reader.declare(_constant(node.name, value, position(node), reader.header))
    else:
        raise Inexpressible("it is a variable")


def _inline_function(node: Any, reader: TypeReader) -> None:
    """One that only passes its arguments on is another name for what it calls."""
    match node.body.block_items:
        case [c_ast.Return(expr=c_ast.FuncCall() as call) | (c_ast.FuncCall() as call)]:
            own = reader.read(node.decl)
            callee = reader.header.follow(getattr(call.name, "name", ""))
            passed = [
                getattr(each, "name", None) for each in (call.args.exprs if call.args else [])
            ]
            if (
                isinstance(callee, Function)
                and isinstance(own, Signature)
                and passed == [parameter.name for parameter in own.parameters]
                and _shape(own, reader.header) == _shape(callee.signature, reader.header)
            ):
                reader.declare(Alias(node.decl.name, callee.name, position=position(node.decl)))
                return
    raise Inexpressible("it is an inline function, which no library exports")


def _shape(signature: Signature, header: Header) -> list[object]:
    """The types of a call, as far as passing them goes: one pointer is as good as another."""
    types = [signature.result, *(parameter.type for parameter in signature.parameters)]
    return ["*" if isinstance(each, Pointer) else each for each in map(header.resolve, types)]


def _macro(macro: Macro, declared: set[str], reader: TypeReader) -> None:
    if macro.expansion is None:
        raise Inexpressible("it is a macro with arguments")
    if not macro.expansion:
        raise Inexpressible("it is a macro without a value")
    target = macro.expansion.strip("( )")
    if target in declared:
        if target != macro.name:
            reader.declare(Alias(macro.name, target, position=macro.position))
        return
    node = parse_fragment(macro.expansion, reader.type_names)
    if isinstance(node, c_ast.Typename):
        reader.declare(Typedef(macro.name, reader.read(node), position=macro.position))
    else:
        value = reader.constants.evaluate(node)
        reader.declare(_constant(macro.name, value, macro.position, reader.header))


def _constant(name: str, value: Value, where: Position, header: Header) -> Constant:
    handle = value.type if header.handle_tag(value.type) else None
    return Constant(name, value.number, handle, position=where)
